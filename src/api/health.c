/* The probes. Both answer from memory, so they work when nothing else does. */
#include "api/health.h"

#include "api/handlers.h"
#include "api/reply.h"
#include "telemetry/meter.h"

typedef enum { HEALTHY, DEGRADED, FAILED } Health;

static const char *const health_names[] = {"healthy", "degraded", "failed"};

/* The names are Outpost's, which monitors already know, for the parts that do the same work. */
typedef struct {
    const char *name; /* NULL for a part that this node does not have. */
    Health health;
} Worker;

static Health failed_unless(bool is_well)
{
    return is_well ? HEALTHY : FAILED;
}

static Health add_workers(JsonOut out, const Worker *workers, size_t count)
{
    Health worst = HEALTHY;
    for (size_t i = 0; i < count; i++)
        worst = MAX(worst, workers[i].health);

    json_add_text(out, "status", health_names[worst]);
    JsonOut by_name = json_add_object(out, "workers");
    for (size_t i = 0; i < count; i++)
        if (workers[i].name)
            json_add_text(json_add_object(by_name, workers[i].name), "status",
                          health_names[workers[i].health]);
    return worst;
}

static void answer(Call *call, JsonOut body, Health health)
{
    json_add_time(body, "timestamp", clock_wall());
    http_respond(call->request, reply_json(health == FAILED ? 503 : 200, json_write(body)));
}

static Worker delivery_worker(const ApiServices *services, const char *name)
{
    ServiceRole role = services->settings->service;
    if (role == SERVICE_API || role == SERVICE_LOG)
        return (Worker){0};
    return (Worker){name, failed_unless(engine_is_delivering(services->engine))};
}

static Worker store_worker(const ApiServices *services, const char *name)
{
    return services->store ? (Worker){name, failed_unless(store_is_writable(services->store))}
                           : (Worker){0};
}

/* Deliveries go on, and so do the calls that make room, so the node should keep its traffic. */
static Worker disk_worker(const ApiServices *services)
{
    bool is_low = services->store && services->store->is_low_on_space;
    return is_low ? (Worker){"disk-space", DEGRADED} : (Worker){0};
}

/* Without Redis a node still accepts and delivers, so it should keep its traffic. */
static Worker redis_worker(const ApiServices *services)
{
    if (!services->schedule || !services->settings->redis.host.len)
        return (Worker){0};
    return (Worker){"redis", schedule_is_healthy(services->schedule) ? HEALTHY : DEGRADED};
}

/* Its messages are safe with the broker meanwhile, and HTTP still works. */
static Worker queue_worker(const ApiServices *services)
{
    if (!services->intake)
        return (Worker){0};
    return (Worker){"publishmq-consumer",
                    intake_is_receiving(services->intake) ? HEALTHY : DEGRADED};
}

static Health add_all_workers(JsonOut out, const ApiServices *services, bool draining)
{
    Worker workers[] = {
        {"http-server", failed_unless(!draining)},
        delivery_worker(services, "deliverymq-consumer"),
        delivery_worker(services, "retrymq-consumer"),
        store_worker(services, "logmq-consumer"),
        store_worker(services, "store"),
        disk_worker(services),
        redis_worker(services),
        queue_worker(services),
    };
    return add_workers(out, workers, COUNT_OF(workers));
}

void health_describe(JsonOut out, const ApiServices *services, bool draining)
{
    add_all_workers(out, services, draining);
}

void health_list_dependencies(JsonOut list, const ApiServices *services, bool store_answers)
{
    Worker store =
        store_worker(services, store_is_shared(services->store) ? "postgresql" : "sqlite");
    store.health = MAX(store.health, failed_unless(store_answers));
    Worker queue = queue_worker(services);
    queue.name = queue.name ? "publish-queue" : NULL;
    Worker dependencies[] = {store, disk_worker(services), redis_worker(services), queue};
    for (size_t i = 0; i < COUNT_OF(dependencies); i++) {
        if (!dependencies[i].name)
            continue;
        JsonOut out = json_add_object(list, NULL);
        json_add_text(out, "name", dependencies[i].name);
        json_add_text(out, "status", health_names[dependencies[i].health]);
    }
}

void health_set_gauges(void *api_services)
{
    const ApiServices *services = api_services;
    bool has_disk = services->store && !store_is_shared(services->store);
    Worker queue = queue_worker(services);
    Worker parts[] = {
        store_worker(services, "store"),
        {has_disk ? "disk_space" : NULL, disk_worker(services).health},
        delivery_worker(services, "delivery"),
        redis_worker(services),
        {queue.name ? "publish_queue" : NULL, queue.health},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].name)
            meter_set(METRIC_HEALTHY, LABELS(str_from(parts[i].name)), parts[i].health == HEALTHY);
}

void answer_healthz(Call *call)
{
    JsonOut body = json_new_object(call->arena);
    answer(call, body, add_all_workers(body, call->services, call->draining));
}

/* Fails only for what a restart would cure. */
void answer_livez(Call *call)
{
    Worker workers[] = {
        {"http-server", HEALTHY},
        delivery_worker(call->services, "deliverymq-consumer"),
    };
    JsonOut body = json_new_object(call->arena);
    answer(call, body, add_workers(body, workers, COUNT_OF(workers)));
}
