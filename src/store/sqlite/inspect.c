#include "store/sqlite/inspect.h"

#include "store/sql/keys.h"
#include "store/sqlite/schema.h"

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
    Db *db = NULL;
    *facts = (StoreFacts){0};
    bool ok = sqlite_open_to_look(dir->store_path, &db, err) && inspect(db, secrets, facts, err);
    db_close(db);
    return ok || fail_within(err, "cannot open %s", dir->store_path);
}
