/* fixture.h: a real store, for tests. With POSTGRES_URL it is that one, and otherwise the embedded
 * one. */
#pragma once

#include "base/testing.h"
#include "store/postgres/postgres_store.h"
#include "store/sqlite/sqlite_store.h"

#include <ftw.h>
#include <stdio.h>

static char folder[64];
static DataDir data_dir;
static Store *store;
static Error err;

static inline bool try_open_with(EncryptionSecrets secrets)
{
    Str url = str_from(getenv("POSTGRES_URL"));
    Str unique = str_from(strrchr(folder, ' ') + 1);
    store = NULL;
    if (url.len)
        return postgres_store_open((PostgresOptions){url, unique, secrets, HOURS(1)}, &store, &err);
    CHECK(data_dir_lock(arena, str_from(folder), &data_dir, &err));
    return sqlite_store_open(&data_dir, secrets, &store, &err);
}

static inline bool try_open(Str secret)
{
    return try_open_with((EncryptionSecrets){.current = secret});
}

static inline void close_store(void)
{
    CHECK(!store || !store_is_shared(store) || store_retire(store, &err));
    store_close(store);
    data_dir_unlock(&data_dir);
}

/* Also leaves everything indexed, so that a test can see both sides of a watermark. */
static inline void restart(void)
{
    close_store();
    CHECK(try_open(STR("secret")) && store_adopt(store, &(Adoption){0}, &err));
}

static inline void begin(void)
{
    snprintf(folder, sizeof folder, P_tmpdir "/postern ?#%%41 XXXXXX");
    CHECK(mkdtemp(folder) && try_open(STR("secret")));
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline void end(void)
{
    close_store();
    CHECK(nftw(folder, remove_entry, 4, FTW_DEPTH) == 0);
}

static inline void commit(Change *change)
{
    Waiter waiter;
    store_submit(store, change, waiter_op(&waiter));
    waiter_wait(&waiter);
    CHECK(change->committed);
}
