#include "store/inspection.h"

#include "base/encoding.h"
#include "store/sql/keys.h"
#include "store/sqlite/schema.h"

#include <unistd.h>

/* Even a reader would create a log where there is none. Without one, the file is all there is. */
static const char *name_for_reading(Arena *arena, const char *path)
{
    if (access(arena_printf(arena, "%s-wal", path).ptr, F_OK) == 0)
        return path;
    Str escaped = percent_encode_except(arena, str_from(path), "/");
    return ARENA_CONCAT(arena, STR("file:"), escaped, STR("?immutable=1")).ptr;
}

static bool inspect(Db *db, EncryptionSecrets secrets, StoreFacts *facts, Error *err)
{
    size_t version;
    if (!schema_read_version(db, &version, err))
        return false;
    facts->exists = version > 0;
    db_begin(db, TIME_NEVER);
    facts->needs_rekey = facts->exists && keys_read(db, secrets, &(Keyring){0}) == KEYS_NEED_REKEY;
    return db_end(db, err);
}

bool sqlite_store_inspect(const DataDir *dir, EncryptionSecrets secrets, StoreFacts *facts,
                          Error *err)
{
    Arena scratch = {0};
    Db *db = NULL;
    *facts = (StoreFacts){0};
    bool ok = sqlite_open(name_for_reading(&scratch, dir->store_path), DB_READ, &db, err) &&
              inspect(db, secrets, facts, err);
    db_close(db);
    arena_release(&scratch);
    return ok || fail_within(err, "cannot open %s", dir->store_path);
}
