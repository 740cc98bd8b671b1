#include "api/nodes.h"

#include "api/handlers.h"
#include "api/health.h"
#include "store/roster.h"

#include <limits.h>
#include <unistd.h>

#define SILENT_AFTER SECONDS(150) /* It has missed two sweeps. */

struct Membership {
    RosterMember member;
    const ApiServices *services;
    Micros started_at;
    Arena arena;
};

static Str describe(const Membership *self, bool draining, Arena *arena)
{
    static const char *const roles[] = {"all", "api", "delivery", "log"};
    JsonOut out = json_new_object(arena);
    json_add_text(out, "service", roles[self->services->settings->service]);
    json_add_text(out, "version", POSTERN_VERSION);
    json_add_time(out, "started_at", self->started_at);
    health_describe(out, self->services, draining);
    return json_write(out);
}

static Str describe_for_roster(void *self, Arena *arena)
{
    return describe(self, false, arena);
}

Membership *membership_begin(const ApiServices *services, int port)
{
    if (!services->store)
        return NULL;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);

    Membership *self = NEW(Membership);
    self->services = services;
    self->started_at = clock_wall();
    self->member =
        (RosterMember){id_generate(&self->arena, ID_UUIDV7, STR("")),
                       arena_printf(&self->arena, "%s:%d", host, port), describe_for_roster, self};
    Error err;
    if (!roster_join(services->store, &self->member, &err))
        log_warn("other nodes cannot list this one for now", LOG_TEXT("error", err.message));
    return self;
}

void membership_end(Membership *self)
{
    if (!self)
        return;
    roster_leave(self->services->store);
    arena_release(&self->arena);
    free(self);
}

static void add_node(JsonOut list, const RosterEntry *entry, bool is_self)
{
    JsonOut out = json_add_object(list, NULL);
    json_add_str(out, "id", entry->id);
    json_add_str(out, "name", entry->name);
    json_add_bool(out, "self", is_self);
    json_add_bool(out, "silent", entry->age > SILENT_AFTER);
    json_add_time(out, "reported_at", clock_wall() - MAX(entry->age, 0));
    json_add_raw(out, "report", entry->description);
}

/* It is most needed when the store is down, so then it tells of this node alone. */
bool list_nodes(Call *call, Error *err)
{
    const Membership *self = call->services->membership;
    RosterEntry *entries;
    size_t count;
    bool has_roster = roster_list(call->services->store, call->arena, &entries, &count, err);

    JsonOut out = json_new_object(call->arena);
    JsonOut nodes = json_add_array(out, "nodes");
    Str description = describe(self, call->draining, call->arena);
    add_node(nodes, &(RosterEntry){self->member.id, self->member.name, description, 0}, true);
    for (size_t i = 0; has_roster && i < count; i++)
        if (!str_eq(entries[i].id, self->member.id))
            add_node(nodes, &entries[i], false);
    json_add_bool(out, "complete", has_roster);
    health_list_dependencies(json_add_array(out, "dependencies"), call->services, has_roster);
    return call_reply(call, 200, json_write(out));
}
