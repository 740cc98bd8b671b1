#include "cli/node.h"

#include "api/api.h"
#include "base/json_writer.h"
#include "base/thread.h"
#include "cli/listeners.h"
#include "cli/stores.h"
#include "cli/wiring.h"
#include "deliver/retry.h"
#include "import/from_outpost.h"
#include "otlp/exporter.h"
#include "schedule/memory_schedule.h"
#include "schedule/redis_schedule.h"
#include "store/cleaner.h"
#include "store/rekey.h"
#include "store/rollups.h"
#include "store/sqlite/disk_watch.h"

#include <sys/resource.h>

#define CATALOG_BYTES MIB(48)
#define MAX_OUTBOUND_CONNECTIONS 16384
#define MAX_THREADS_PER_ROLE 8
/* Sending an event costs about three times as much as taking it in. */
#define INTAKE_CORES_EACH 3
#define DELIVERY_CORES_EACH 1

/* They leave some of NODE_STOP_SECONDS for handing work back. */
#define DELIVERY_DRAIN_TIME SECONDS(16)
#define HTTP_DRAIN_TIME SECONDS(4)

struct Node {
    Settings *settings;
    Arena arena;
    size_t max_files;
    WaysOut ways_out;
    Exporter *exporter;
    Listeners listeners;
    DataDir data_dir;
    Store *store;
    Catalog *catalog;
    Schedule *schedule;
    Engine *engine;
    Cleaner *cleaner;
    Rollups *rollups;
    DiskWatch *disk_watch;
    Publisher publisher;
    Intake *intake;
    Api *api;
};

static size_t threads_for(size_t cores_each)
{
    return MIN(howmany(thread_core_count(), cores_each), MAX_THREADS_PER_ROLE);
}

static size_t raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

static bool bind_ports(Node *node, Error *err)
{
    return listeners_bind(&node->listeners, node->settings, threads_for(INTAKE_CORES_EACH),
                          node->max_files / 8 * 3, &node->arena, err);
}

/* No other node can be waiting for the new secret, and no other process may write. */
static bool rekey(Store *store, Error *err)
{
    size_t count = 0;
    if (!store_rekey(store, &count, err))
        return fail_within(err, "cannot rekey the store");
    log_info("the store is rekeyed: AES_ENCRYPTION_SECRET_PREVIOUS can be removed",
             LOG_INT("destinations", (int64_t)count));
    return true;
}

static bool start_store(Node *node, Error *err)
{
    if (!open_store(&node->arena, node->settings, &node->data_dir, &node->store, err))
        return false;
    outpost_warn_if_unimported(node->store, node->settings->postgres_url);
    bool must_rekey =
        node->data_dir.store_path && node->settings->aes_encryption_secret_previous.len;
    return !must_rekey || rekey(node->store, err);
}

static bool open_schedule(Node *node, Error *err)
{
    const Settings *settings = node->settings;
    Micros longest_sleep = retry_longest_sleep(&settings->retry);
    if (!settings->redis.host.len) {
        node->schedule = memory_schedule_new(longest_sleep);
        return true;
    }
    RedisScheduleOptions options = {
        .redis = wire_redis(settings),
        .deployment_id = settings->deployment_id,
        .lease = SECONDS(settings->retry.visibility_timeout_seconds),
        .longest_sleep = longest_sleep,
    };
    return redis_schedule_open(options, &node->schedule, err);
}

static bool alert_low_disk(void *engine, DiskState state)
{
    Arena scratch = {0};
    JsonOut data = json_new_object(&scratch);
    json_add_int(data, "free_bytes", state.free_bytes);
    json_add_int(data, "total_bytes", state.total_bytes);
    json_add_bool(data, "refusing_events", state.refuses_events);
    bool ok = engine_notify_operator(engine, "alert.storage.low", json_write(data), &(Error){0});
    arena_release(&scratch);
    return ok;
}

static void start_upkeep(Node *node)
{
    const StorageSettings *storage = &node->settings->storage;
    RetentionLimits limits = {HOURS(24 * storage->retention_days), storage->retention_max_bytes};
    node->cleaner = cleaner_start(node->store, limits);
    node->rollups = rollups_start(node->store);
    if (node->data_dir.store_path)
        node->disk_watch = disk_watch_start((DiskWatchOptions){
            .store = node->store,
            .path = node->data_dir.store_path,
            .alert_below = storage->alert_free_bytes,
            .refuse_below = storage->min_free_bytes,
            .alert = alert_low_disk,
            .context = node->engine,
        });
}

static bool start_work(Node *node, Error *err)
{
    if (node->settings->service == SERVICE_LOG) {
        log_info("SERVICE=log has nothing to do: attempts are stored as they are made");
        return true;
    }
    if (!start_store(node, err) || !open_schedule(node, err))
        return false;
    node->catalog = catalog_new(node->store, CATALOG_BYTES);
    EngineOptions options = {
        .settings = node->settings,
        .registry = node->ways_out.registry,
        .store = node->store,
        .catalog = node->catalog,
        .schedule = node->schedule,
        .outbound = &node->ways_out.tenants,
        .operator_outbound = &node->ways_out.sink,
        .max_connections = MIN(node->max_files / 2, MAX_OUTBOUND_CONNECTIONS),
        .threads = node->settings->service == SERVICE_API ? 0 : threads_for(DELIVERY_CORES_EACH),
    };
    if (!engine_start(options, &node->engine, err))
        return false;
    start_upkeep(node);
    return true;
}

static bool start_publishing(Node *node, Error *err)
{
    const Settings *settings = node->settings;
    node->publisher =
        (Publisher){.settings = node->settings,
                    .store = node->store,
                    .catalog = node->catalog,
                    .engine = node->engine,
                    .quotas = quotas_new(node->store, settings->max_backlog_per_tenant),
                    .matchers = pool_new("filters", threads_for(INTAKE_CORES_EACH))};
    if (settings->service != SERVICE_ALL && settings->service != SERVICE_API)
        return true;

    RedisOptions redis = wire_redis(settings);
    IntakeOptions options = {&node->publisher, &node->ways_out.queue,
                             redis.host.len ? &redis : NULL};
    return intake_start(options, &node->intake, err);
}

static void start_api(Node *node)
{
    node->api = api_new((ApiServices){
        .settings = node->settings,
        .registry = node->ways_out.registry,
        .store = node->store,
        .catalog = node->catalog,
        .schedule = node->schedule,
        .engine = node->engine,
        .publisher = &node->publisher,
        .intake = node->intake,
    });
    listeners_serve(&node->listeners, node->api);
}

bool node_start(Settings *settings, Node **out, Error *err)
{
    Node *node = NEW(Node);
    node->settings = settings;
    node->max_files = raise_file_limit();
    if (!wire_ways_out(&node->arena, settings, &node->ways_out, err) ||
        !exporter_start(&settings->otel, &node->ways_out.sink, &node->exporter, err) ||
        !bind_ports(node, err) || !start_work(node, err) || !start_publishing(node, err)) {
        node_stop(node);
        return false;
    }
    start_api(node);
    *out = node;
    return true;
}

Str node_url(const Node *node)
{
    return node->listeners.urls[PORT_MAIN];
}

void node_stop(Node *node)
{
    if (!node)
        return;
    /* The API stays up while attempts finish, so that a load balancer can see the 503 from
     * /healthz. Events accepted meanwhile wait for another node, or the next start. */
    if (node->api)
        api_start_draining(node->api);
    intake_begin_drain(node->intake);
    engine_drain(node->engine, clock_monotonic() + DELIVERY_DRAIN_TIME);
    listeners_close(&node->listeners, clock_monotonic() + HTTP_DRAIN_TIME);
    api_free(node->api);
    intake_free(node->intake);
    exporter_begin_flush(node->exporter);
    pool_free(node->publisher.matchers);
    quotas_free(node->publisher.quotas);
    disk_watch_stop(node->disk_watch);
    engine_hand_over(node->engine);
    cleaner_stop(node->cleaner);
    rollups_stop(node->rollups);
    catalog_free(node->catalog);
    store_close(node->store);
    engine_free(node->engine);
    schedule_close(node->schedule);
    data_dir_unlock(&node->data_dir);
    exporter_free(node->exporter);
    arena_release(&node->arena);
    free(node);
}
