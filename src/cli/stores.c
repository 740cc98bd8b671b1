#include "cli/stores.h"

#include "cli/wiring.h"
#include "config/secrets.h"
#include "store/move/move.h"
#include "store/sqlite/sqlite_store.h"

bool check_nothing_is_left_behind(Arena *arena, const Settings *settings, Error *err)
{
    DataDir dir;
    bool is_due;
    if (!data_dir_find(arena, settings->data_dir, &dir, &(Error){0}))
        return true;
    return move_is_due(&dir, wire_postgres(settings), &is_due, err) &&
           (!is_due || fail(err, ERR_CONFLICT,
                            "the store at POSTGRES_URL is empty, but %s is not. Bring its tenants "
                            "and waiting work along with \"postern import postern\", or move "
                            "DATA_DIR away to start afresh",
                            dir.store_path));
}

bool open_store(Arena *arena, Settings *settings, DataDir *dir, Store **store, Error *err)
{
    if (settings->postgres_url.len)
        return check_nothing_is_left_behind(arena, settings, err) &&
               secrets_require(settings, err) &&
               postgres_store_open(wire_postgres(settings), store, err);
    if (!data_dir_lock(arena, settings->data_dir, dir, err) ||
        !secrets_complete(settings, !dir->has_store, err) ||
        !sqlite_store_open(dir, wire_encryption(settings), store, err))
        return false;
    log_info("store opened", LOG_TEXT("path", dir->store_path));
    return true;
}
