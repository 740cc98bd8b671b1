/* `postern rekey`: ends a change of AES_ENCRYPTION_SECRET. */
#include "cli/commands.h"

#include "cli/stores.h"
#include "cli/wiring.h"
#include "config/secrets.h"
#include "store/postgres/inspect.h"
#include "store/rekey.h"
#include "store/sqlite/inspect.h"

static bool rekey_postgres(const Settings *settings, size_t *count, Error *err)
{
    if (!settings->aes_encryption_secret.len)
        return fail(err, ERR_INVALID, "AES_ENCRYPTION_SECRET must be set");
    PostgresOptions options = wire_postgres(settings);
    StoreFacts facts;
    if (!postgres_store_inspect(options, &facts, err))
        return false;
    if (!facts.exists)
        return fail(err, ERR_INVALID, "there is no store at this POSTGRES_URL and DEPLOYMENT_ID");
    Store *store = NULL;
    bool ok = !facts.needs_rekey ||
              (postgres_store_open(options, &store, err) && store_rekey(store, count, err));
    store_close(store);
    return ok;
}

/* Only the server may write to its store, and it rekeys as it starts. */
static bool check_running_server(Settings *settings, const DataDir *dir, Error *err)
{
    StoreFacts facts;
    return secrets_preview(settings, false, err) &&
           sqlite_store_inspect(dir, wire_encryption(settings), &facts, err) &&
           (!facts.needs_rekey ||
            fail(err, ERR_CONFLICT,
                 "a server is using DATA_DIR: restart it with these settings, and it will rekey"));
}

static bool rekey_embedded(Settings *settings, size_t *count, Error *err)
{
    DataDir found, dir = {0};
    if (!data_dir_find(&settings->arena, settings->data_dir, &found, err))
        return false;
    Store *store = NULL;
    bool ok = open_store(&settings->arena, settings, &dir, &store, err)
                  ? store_rekey(store, count, err)
                  : !dir.store_path && err->kind == ERR_CONFLICT &&
                        check_running_server(settings, &found, err);
    store_close(store);
    data_dir_unlock(&dir);
    return ok;
}

static bool run(const Arguments *arguments, Error *err)
{
    Settings settings;
    size_t count = 0;
    bool ok = settings_load(&settings, settings_flags(arguments), err) &&
              (settings.postgres_url.len ? rekey_postgres(&settings, &count, err)
                                         : rekey_embedded(&settings, &count, err));
    if (ok)
        printf(
            "Re-encrypted %zu destination%s. The store needs only AES_ENCRYPTION_SECRET now.\n%s",
            count, count == 1 ? "" : "s",
            settings.aes_encryption_secret_previous.len
                ? "Remove AES_ENCRYPTION_SECRET_PREVIOUS, but keep it with any earlier backup.\n"
                : "");
    settings_free(&settings);
    return ok;
}

const Command rekey_command = {
    .name = "rekey",
    .summary = "Re-encrypt the store under a new secret",
    .forms = "[--config FILE]",
    .description = "Re-encrypts what AES_ENCRYPTION_SECRET_PREVIOUS protects, under "
                   "AES_ENCRYPTION_SECRET. First restart every node with both. It is safe beside "
                   "them, and to run again if it is interrupted.",
    .flags = (const Flag[]){CONFIG_FLAG, {0}},
    .run = run,
};
