#include "store/roster.h"

bool roster_join(Store *store, const RosterMember *member, Error *err)
{
    return !store_is_shared(store) || store->ops->sharing->join(store, member, err);
}

void roster_leave(Store *store)
{
    if (store_is_shared(store))
        store->ops->sharing->leave(store);
}

bool roster_list(Store *store, Arena *arena, RosterEntry **entries, size_t *count, Error *err)
{
    *entries = NULL;
    *count = 0;
    return !store_is_shared(store) ||
           store->ops->sharing->list_nodes(store, arena, entries, count, err);
}
