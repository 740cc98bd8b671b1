/* The data folder or PostgreSQL, the secrets that go with it, and Redis. */
#include "cli/doctor/checks.h"

#include "cli/stores.h"
#include "config/secrets.h"
#include "schedule/board.h"
#include "store/postgres/inspect.h"
#include "store/sqlite/disk_watch.h"
#include "store/sqlite/inspect.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define HARMLESS_SKEW SECONDS(1)

static void judge_clock(Checkup *checkup, const char *peer, Micros ahead)
{
    if (llabs(ahead) <= HARMLESS_SKEW)
        report(checkup, FINE, "clock", "is within a second of %s's", peer);
    else
        report(checkup, DOUBTFUL, "clock",
               "is %" PRId64 " s %s %s's, and nodes that disagree retry early or late; "
               "keep every machine in time with NTP",
               (int64_t)llabs(ahead) / SECONDS(1), ahead > 0 ? "behind" : "ahead of", peer);
}

static void judge_secrets(Checkup *checkup, StoreFacts facts)
{
    const Settings *settings = &checkup->settings;
    if (facts.needs_rekey)
        report(checkup, DOUBTFUL, "secrets",
               "the store still needs AES_ENCRYPTION_SECRET_PREVIOUS; %s",
               settings->postgres_url.len ? "once every node has the new secret, run postern rekey"
                                          : "restart the server, or run postern rekey");
    else if (settings->aes_encryption_secret_previous.len)
        report(checkup, DOUBTFUL, "secrets",
               "the store does not need AES_ENCRYPTION_SECRET_PREVIOUS; remove it");
    else if (facts.exists)
        report(checkup, FINE, "secrets", "AES_ENCRYPTION_SECRET opens the store");

    if (settings->api_key_previous.len)
        report(checkup, DOUBTFUL, "secrets",
               "API_KEY_PREVIOUS still has full access; remove it once no caller uses it");
    if (settings->api_jwt_secret_previous.len)
        report(checkup, DOUBTFUL, "secrets",
               "API_JWT_SECRET_PREVIOUS is still accepted; remove it a day after the change");
}

static void check_postgres(Checkup *checkup)
{
    Error err = {0};
    StoreFacts facts;
    if (!check_nothing_is_left_behind(&checkup->settings.arena, &checkup->settings, &err)) {
        report_error(checkup, "PostgreSQL", &err);
        return;
    }
    if (!secrets_require(&checkup->settings, &err)) {
        report_error(checkup, "secrets", &err);
        return;
    }
    if (!postgres_store_inspect(wire_postgres(&checkup->settings), &facts, &err)) {
        report_error(checkup, "PostgreSQL", &err);
        return;
    }
    report(checkup, FINE, "PostgreSQL", "%s",
           facts.exists ? "holds the store"
                        : "is ready for the store that the first start creates");
    if (facts.can_lose_commits)
        report(checkup, DOUBTFUL, "PostgreSQL",
               "runs with fsync off, so a power cut can lose accepted events; turn it on");
    judge_secrets(checkup, facts);
    judge_clock(checkup, "PostgreSQL", facts.clock_ahead);
}

/* The path itself or, if that has yet to be made, the folder that it will be made in. */
static const char *nearest_existing(Arena *arena, Str path)
{
    char *nearest = (char *)arena_copy(arena, path).ptr;
    while (access(nearest, F_OK) != 0 && errno == ENOENT && strcmp(nearest, ".") != 0)
        nearest = dirname(nearest);
    return nearest;
}

static bool check_folder(Checkup *checkup, const char *folder)
{
    const char *path = checkup->settings.data_dir.ptr;
    struct stat status;
    if (access(arena_printf(&checkup->arena, "%s/.", folder).ptr, W_OK | X_OK) != 0 ||
        stat(folder, &status) != 0) {
        report(checkup, BROKEN, "data folder",
               "cannot write to %s: %s; give it to this user, or set DATA_DIR", folder,
               strerror(errno));
        return false;
    }
    if (strcmp(folder, path) != 0)
        report(checkup, FINE, "data folder", "%s will be made at the first start", path);
    else if (status.st_mode & S_IWOTH)
        report(checkup, DOUBTFUL, "data folder", "anyone may change %s; chmod it to 700", path);
    else
        report(checkup, FINE, "data folder", "%s is writable", path);
    return true;
}

static void check_disk(Checkup *checkup, const char *folder)
{
    struct statfs disk = {0};
    statfs(folder, &disk);
    if (disk.f_type == NFS_SUPER_MAGIC || disk.f_type == CIFS_SUPER_MAGIC ||
        disk.f_type == SMB2_SUPER_MAGIC)
        report(checkup, BROKEN, "disk", "is on the network; put DATA_DIR on a local one");
    else if (disk.f_type == TMPFS_MAGIC)
        report(checkup, DOUBTFUL, "disk", "is memory, which a reboot empties; move DATA_DIR");

    const StorageSettings *limits = &checkup->settings.storage;
    DiskState state = disk_look_once((DiskWatchOptions){.path = folder,
                                                        .alert_below = limits->alert_free_bytes,
                                                        .refuse_below = limits->min_free_bytes});
    report(checkup,
           state.refuses_events ? BROKEN
           : state.is_low       ? DOUBTFUL
                                : FINE,
           "disk", "has %" PRId64 " MiB free%s%s", state.free_bytes / (int64_t)MIB(1),
           state.refuses_events ? ", too little to accept events" : "",
           state.is_low ? "; make room, or set LOG_RETENTION_MAX_BYTES" : "");
}

static void check_embedded_store(Checkup *checkup)
{
    Settings *settings = &checkup->settings;
    const char *folder = nearest_existing(&checkup->arena, settings->data_dir);
    if (!check_folder(checkup, folder))
        return;
    check_disk(checkup, folder);

    Error err = {0};
    DataDir dir;
    StoreFacts facts = {0};
    bool has_store = data_dir_find(&checkup->arena, settings->data_dir, &dir, &(Error){0});
    if (!secrets_preview(settings, !has_store, &err))
        report_error(checkup, "secrets", &err);
    else if (has_store && !sqlite_store_inspect(&dir, wire_encryption(settings), &facts, &err))
        report_error(checkup, "store", &err);
    else
        judge_secrets(checkup, facts);
}

void check_store(Checkup *checkup)
{
    if (checkup->settings.postgres_url.len)
        check_postgres(checkup);
    else
        check_embedded_store(checkup);
}

void check_redis(Checkup *checkup)
{
    const Settings *settings = &checkup->settings;
    if (!settings->redis.host.len)
        return;
    RedisOptions options = wire_redis(settings);
    RedisClient *client = redis_client_new(options);
    Board *board = board_new(client, settings->deployment_id, options.database,
                             SECONDS(settings->retry.visibility_timeout_seconds));
    Error err = {0};
    BoardFacts facts;
    if (!board_examine(board, &facts, &err)) {
        report(checkup, BROKEN, "Redis", "%s%s", err.message,
               redis_error_is_transient(&err) ? "; check that it runs at REDIS_HOST and REDIS_PORT"
                                              : "");
    } else {
        report(checkup, facts.may_evict ? DOUBTFUL : FINE, "Redis", "%s",
               facts.may_evict ? "may evict the schedule; set its maxmemory-policy to noeviction"
                               : "allows the commands that the schedule needs");
        judge_clock(checkup, "Redis", facts.clock_ahead);
    }
    board_free(board);
    redis_client_free(client);
}
