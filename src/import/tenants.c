/* Postern may be in use before the import is over, so this is a merge. A note on each tenant has a
 * mark for it and for each of its destinations, as Outpost had them at the last run, and only what
 * has changed there since is applied. */
#include "import/stages.h"

#include "base/json_writer.h"
#include "base/log.h"
#include "import/outpost/directory.h"
#include "import/ticker.h"

#include <inttypes.h>

#define OWN_MARK STR("") /* The tenant's, which no destination's id can be. */
#define IDS_AT_ONCE 500

typedef struct {
    Run *run;
    Directory *directory;
    StrMap old_notes;
} Stage;

/* The changes for one commit. */
typedef struct {
    Arena *arena;
    TenantRevision *revisions;
    size_t count;
    StrPair *notes;
    size_t note_count;
    Tenant **loaded; /* The revisions borrow from these. */
    size_t loaded_count;
} Plan;

typedef struct {
    Run *run;
    Arena *arena;
    const OutpostTenant *source;
    const Tenant *stored;
    StrMap old_marks, new_marks;
    TenantRevision revision;
    bool is_changed;
} Merge;

static Str mark_in(const Merge *merge, StrMap marks, Str id)
{
    return strmap_get(marks, notes_alias(merge->arena, id));
}

static Str mark_of(Arena *arena, Micros updated_at, Str digest)
{
    return arena_printf(arena, "%" PRId64 " %.*s", updated_at, STR_ARG(digest));
}

/* What cannot be imported keeps the mark that it had, and so stays as it is. */
static StrMap marks_of(const Merge *merge)
{
    const OutpostTenant *tenant = merge->source;
    if (!tenant->exists || tenant->damage.len)
        return tenant->exists ? merge->old_marks : (StrMap){0};
    StrPair *marks = ARENA_ARRAY(merge->arena, StrPair, tenant->destination_count + 1);
    size_t count = 0;
    marks[count++] = (StrPair){notes_alias(merge->arena, OWN_MARK),
                               mark_of(merge->arena, tenant->updated_at, tenant->digest)};
    for (size_t i = 0; i < tenant->destination_count; i++) {
        const OutpostDestination *found = &tenant->destinations[i];
        const Destination *destination = &found->destination;
        bool is_usable = !found->damage.len &&
                         registry_schema(merge->run->options.registry, destination->type).len;
        Str mark = is_usable ? mark_of(merge->arena, destination->updated_at, found->digest)
                             : mark_in(merge, merge->old_marks, destination->id);
        if (mark.len)
            marks[count++] = (StrPair){notes_alias(merge->arena, destination->id), mark};
    }
    return strmap_from_pairs(marks, count);
}

static bool has_changed_there(const Merge *merge, Str id)
{
    return !str_eq(mark_in(merge, merge->old_marks, id), mark_in(merge, merge->new_marks, id));
}

/* The times alone would not do: Outpost's own nodes need not agree on them. */
static bool is_later_here(const Merge *merge, Str id, Micros here, Micros there)
{
    Str mark = mark_in(merge, merge->old_marks, id);
    Micros imported;
    if (here <= there || (str_to_int(str_cut(&mark, ' '), &imported) && imported == here))
        return false;
    log_warn("changed on both sides; keeping Postern's, which is later",
             LOG_STR("tenant_id", merge->source->id), LOG_STR("destination_id", id));
    return true;
}

static void remove_destination(Merge *merge, const Destination *stored)
{
    LaneList *removed = &merge->revision.removed;
    ARENA_APPEND(merge->arena, removed->ids, removed->count, stored->lane);
    merge->is_changed = true;
}

static void merge_destination(Merge *merge, Destination destination)
{
    ChangeCount *count = &merge->run->summary->destinations;
    const Destination *stored = tenant_find_destination(merge->stored, destination.id);
    bool was_deleted_here = !stored && mark_in(merge, merge->old_marks, destination.id).len;
    if (was_deleted_here || (stored && is_later_here(merge, destination.id, stored->updated_at,
                                                     destination.updated_at))) {
        count->kept++;
        return;
    }
    ++*(stored ? &count->changed : &count->added);
    if (stored && stored->created_at == destination.created_at &&
        str_eq(stored->type, destination.type)) {
        bool is_enabled_again =
            destination_is_disabled(stored) && !destination_is_disabled(&destination);
        destination.version = stored->version;
        destination.enablings = stored->enablings + is_enabled_again;
        destination.controls = stored->controls;
    } else if (stored) { /* Another has taken its id. */
        remove_destination(merge, stored);
    }
    ARENA_APPEND(merge->arena, merge->revision.saved, merge->revision.saved_count, destination);
    merge->is_changed = true;
}

static void merge_destinations(Merge *merge)
{
    for (size_t i = 0; i < merge->source->destination_count; i++) {
        const OutpostDestination *found = &merge->source->destinations[i];
        if (has_changed_there(merge, found->destination.id))
            merge_destination(merge, found->destination);
    }
    for (size_t i = 0; i < merge->stored->destination_count; i++) {
        const Destination *stored = &merge->stored->destinations[i];
        if (has_changed_there(merge, stored->id) &&
            !mark_in(merge, merge->new_marks, stored->id).len) {
            remove_destination(merge, stored);
            merge->run->summary->destinations.deleted++;
        }
    }
}

static void merge_own_fields(Merge *merge)
{
    const OutpostTenant *source = merge->source;
    ChangeCount *count = &merge->run->summary->tenants;
    Tenant *tenant = &merge->revision.tenant;
    bool exists = tenant_exists(merge->stored);
    if (!has_changed_there(merge, OWN_MARK))
        return;
    if (exists && is_later_here(merge, OWN_MARK, tenant->updated_at, source->updated_at)) {
        count->kept++;
        return;
    }
    ++*(exists ? &count->changed : &count->added);
    tenant->metadata = source->metadata;
    tenant->created_at = source->created_at;
    tenant->updated_at = source->updated_at;
    merge->is_changed = true;
}

static void merge_tenant(Merge *merge)
{
    const Tenant *stored = merge->stored;
    ImportSummary *summary = merge->run->summary;
    merge->revision.tenant = *stored;
    merge->revision.tenant.epoch++;
    if (!merge->source->exists) {
        merge->is_changed = merge->revision.is_deleted = tenant_exists(stored);
        summary->tenants.deleted += tenant_exists(stored);
        summary->destinations.deleted += (int64_t)stored->destination_count;
    } else if (!tenant_exists(stored) && merge->old_marks.count) {
        summary->tenants.kept++; /* It was deleted through Postern. */
    } else {
        merge_own_fields(merge);
        merge_destinations(merge);
    }
}

static bool load_stored(const Stage *stage, Plan *plan, Str id, const Tenant **out, Error *err)
{
    Tenant *tenant;
    if (!census_has_tenant(&stage->run->census, id))
        tenant = tenant_new(id);
    else if (!store_load_tenant(stage->run->options.store, id, &tenant, err))
        return false;
    ARENA_APPEND(plan->arena, plan->loaded, plan->loaded_count, tenant);
    *out = tenant;
    return true;
}

static bool plan_tenant(const Stage *stage, Plan *plan, const OutpostTenant *source, Error *err)
{
    Arena *arena = plan->arena;
    Str alias = notes_alias(arena, source->id), old_note = strmap_get(stage->old_notes, alias);
    Merge merge = {.run = stage->run, .arena = arena, .source = source};
    merge.old_marks = json_to_strmap(arena, json_parse_own(arena, old_note));
    merge.new_marks = marks_of(&merge);
    Str note = merge.new_marks.count ? json_from_strmap(arena, merge.new_marks) : STR("");
    if (str_eq(note, old_note))
        return true;

    if (!load_stored(stage, plan, source->id, &merge.stored, err))
        return false;
    merge_tenant(&merge);
    if (merge.is_changed)
        ARENA_APPEND(arena, plan->revisions, plan->count, merge.revision);
    ARENA_APPEND(arena, plan->notes, plan->note_count, ((StrPair){alias, note}));
    return true;
}

static bool apply(const Stage *stage, Arena *arena, OutpostTenants tenants, Error *err)
{
    Plan plan = {.arena = arena};
    bool ok = true;
    for (size_t i = 0; ok && i < tenants.count; i++)
        ok = plan_tenant(stage, &plan, &tenants.items[i], err);
    if (ok && plan.note_count)
        ok = bulk_revise_tenants(stage->run->bulk, plan.revisions, plan.count, NOTES_ON_TENANTS,
                                 strmap_from_pairs(plan.notes, plan.note_count), err);
    for (size_t i = 0; i < plan.loaded_count; i++)
        tenant_release(plan.loaded[i]);
    return ok;
}

static bool apply_those_listed(const Stage *stage, Error *err)
{
    Ticker ticker = {.what = "Tenants"};
    OutpostTenants tenants;
    do {
        Arena arena = {0};
        bool ok = directory_next(stage->directory, &arena, &tenants, err) &&
                  apply(stage, &arena, tenants, err);
        arena_release(&arena);
        if (!ok)
            return false;
        ticker_add(&ticker, (int64_t)tenants.count);
    } while (tenants.count);
    ticker_end(&ticker);
    return true;
}

/* Those that were imported and are no longer listed, not even as deleted. */
static bool find_missing(const Stage *stage, Arena *arena, StrList *missing, Error *err)
{
    StrList stored = stage->run->census.tenant_ids;
    size_t still_there = 0;
    for (size_t i = 0; i < stored.count; i++) {
        Arena scratch = {0};
        bool was_imported = strmap_has(stage->old_notes, notes_alias(&scratch, stored.items[i]));
        arena_release(&scratch);
        if (was_imported && directory_has_met(stage->directory, stored.items[i]))
            still_there++;
        else if (was_imported)
            ARENA_APPEND(arena, missing->items, missing->count, stored.items[i]);
    }
    return still_there || !missing->count ||
           fail(err, ERR_CONFLICT,
                "this Outpost has none of the %zu tenants that were imported before, so it may be "
                "another one; none was deleted. Check its settings, or import into an empty store",
                missing->count);
}

/* Each is looked up by name before it is deleted, since a scan can miss a key that is moving. */
static bool apply_those_missing(const Stage *stage, Arena *arena, Error *err)
{
    StrList missing = {0};
    bool ok = find_missing(stage, arena, &missing, err);
    for (size_t at = 0; ok && at < missing.count; at += IDS_AT_ONCE) {
        Arena scratch = {0};
        StrList ids = {missing.items + at, MIN(missing.count - at, IDS_AT_ONCE)};
        OutpostTenants tenants;
        ok = directory_find(stage->directory, ids, &scratch, &tenants, err) &&
             apply(stage, &scratch, tenants, err);
        arena_release(&scratch);
    }
    return ok;
}

bool import_tenants(Run *run, Error *err)
{
    Arena arena = {0};
    Stage stage = {.run = run};
    bool ok = notes_read(run->options.store, NOTES_ON_TENANTS, &arena, &stage.old_notes, err) &&
              directory_open(run->options.source, &stage.directory, err) &&
              apply_those_listed(&stage, err) && apply_those_missing(&stage, &arena, err);
    directory_close(stage.directory);
    arena_release(&arena);
    return ok;
}
