#include "api/routes.h"

#include "api/handlers.h"

#define API(path) STR_INIT("/api/v1" path)
#define TENANT(path) API("/tenants/:tenant_id" path)
#define DESTINATION(path) TENANT("/destinations/:destination_id" path)
#define EVENT(path) API("/events/:event_id" path)
#define DEAD_LETTER(path) API("/dead-letters/:dead_letter_id" path)

/* Searched in order, so the busiest comes first. */
static const ApiRoute routes[] = {
    {"POST", API("/publish"), ACCESS_ADMIN, WORK_ON_LOOP, .start = start_publish,
     .body = BODY_EVENT},
    {"POST", API("/publish/batch"), ACCESS_ADMIN, WORK_ON_LOOP, .start = start_publish_batch,
     .body = BODY_BATCH},

    {"GET", STR_INIT("/healthz"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_healthz},
    {"GET", STR_INIT("/livez"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_livez},
    {"GET", STR_INIT("/metrics"), ACCESS_ADMIN, WORK_ON_LOOP, .start = answer_metrics,
     .is_for_scrapers = true},
    {"GET", API("/healthz"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_healthz},
    {"GET", API("/livez"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_livez},

    {"GET", API("/openapi.json"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_openapi},
    {"GET", API("/topics"), ACCESS_TENANT, WORK_READ, .run = list_topics},
    {"GET", API("/destination-types"), ACCESS_TENANT, WORK_READ, .run = list_destination_types},
    {"GET", API("/destination-types/:type"), ACCESS_TENANT, WORK_READ, .run = get_destination_type},

    {"GET", API("/tenants"), ACCESS_TENANT, WORK_READ, .run = list_tenants},
    {"GET", TENANT(""), ACCESS_TENANT, WORK_READ, .run = get_tenant},
    {"PUT", TENANT(""), ACCESS_ADMIN, WORK_WRITE, .run = put_tenant, .allows_no_tenant = true},
    {"DELETE", TENANT(""), ACCESS_ADMIN, WORK_WRITE, .run = delete_tenant,
     .allows_no_tenant = true},
    {"PUT", TENANT("/pause"), ACCESS_TENANT, WORK_WRITE, .run = pause_tenant},
    {"PUT", TENANT("/resume"), ACCESS_TENANT, WORK_WRITE, .run = resume_tenant},
    {"GET", TENANT("/token"), ACCESS_ADMIN, WORK_READ, .run = get_tenant_token},
    {"GET", TENANT("/portal"), ACCESS_ADMIN, WORK_READ, .run = get_portal_link},

    {"GET", TENANT("/destinations"), ACCESS_TENANT, WORK_READ, .run = list_destinations},
    {"POST", TENANT("/destinations"), ACCESS_TENANT, WORK_WRITE, .run = create_destination},
    {"GET", DESTINATION(""), ACCESS_TENANT, WORK_READ, .run = get_destination},
    {"PATCH", DESTINATION(""), ACCESS_TENANT, WORK_WRITE, .run = patch_destination},
    {"DELETE", DESTINATION(""), ACCESS_TENANT, WORK_WRITE, .run = delete_destination},
    {"PUT", DESTINATION("/enable"), ACCESS_TENANT, WORK_WRITE, .run = enable_destination},
    {"PUT", DESTINATION("/disable"), ACCESS_TENANT, WORK_WRITE, .run = disable_destination},
    {"PUT", DESTINATION("/pause"), ACCESS_TENANT, WORK_WRITE, .run = pause_destination},
    {"PUT", DESTINATION("/resume"), ACCESS_TENANT, WORK_WRITE, .run = resume_destination},
    {"POST", DESTINATION("/test"), ACCESS_TENANT, WORK_READ, .run = send_test_event},

    {"GET", DESTINATION("/deliveries"), ACCESS_TENANT, WORK_HISTORY,
     .run = list_destination_deliveries},
    {"GET", DESTINATION("/attempts"), ACCESS_TENANT, WORK_HISTORY, .run = list_attempts},
    {"GET", DESTINATION("/attempts/:attempt_id"), ACCESS_TENANT, WORK_HISTORY, .run = get_attempt},
    {"GET", API("/attempts"), ACCESS_TENANT, WORK_HISTORY, .run = list_attempts},
    {"GET", API("/attempts/:attempt_id"), ACCESS_TENANT, WORK_HISTORY, .run = get_attempt},
    {"GET", API("/events"), ACCESS_TENANT, WORK_HISTORY, .run = list_events},
    {"GET", EVENT(""), ACCESS_TENANT, WORK_HISTORY, .run = get_event},
    {"GET", EVENT("/deliveries"), ACCESS_TENANT, WORK_HISTORY, .run = list_deliveries},
    {"DELETE", EVENT("/schedule"), ACCESS_ADMIN, WORK_HISTORY, .run = cancel_schedule},
    {"POST", API("/retry"), ACCESS_TENANT, WORK_HISTORY, .run = retry_delivery},

    {"GET", API("/metrics/events"), ACCESS_TENANT, WORK_HISTORY, .run = get_event_metrics},
    {"GET", API("/metrics/attempts"), ACCESS_TENANT, WORK_HISTORY, .run = get_attempt_metrics},

    {"POST", API("/replays"), ACCESS_TENANT, WORK_HISTORY, .run = start_replay},
    {"GET", API("/replays/:replay_id"), ACCESS_TENANT, WORK_READ, .run = get_job},
    {"DELETE", API("/replays/:replay_id"), ACCESS_TENANT, WORK_READ, .run = stop_job},
    {"POST", API("/cancellations"), ACCESS_TENANT, WORK_HISTORY, .run = start_cancellation},
    {"GET", API("/cancellations/:cancellation_id"), ACCESS_TENANT, WORK_READ, .run = get_job},
    {"DELETE", API("/cancellations/:cancellation_id"), ACCESS_TENANT, WORK_READ, .run = stop_job},

    {"GET", API("/dead-letters"), ACCESS_ADMIN, WORK_HISTORY, .run = list_dead_letters},
    {"GET", DEAD_LETTER(""), ACCESS_ADMIN, WORK_HISTORY, .run = get_dead_letter},
    {"DELETE", DEAD_LETTER(""), ACCESS_ADMIN, WORK_HISTORY, .run = delete_dead_letter},
    {"POST", DEAD_LETTER("/replay"), ACCESS_ADMIN, WORK_HISTORY, .run = replay_dead_letter},

    {"GET", API("/system/backlog"), ACCESS_ADMIN, WORK_HISTORY, .run = get_backlog},
    {"GET", API("/system/destinations"), ACCESS_ADMIN, WORK_HISTORY,
     .run = list_worst_destinations},
    {"GET", API("/system/nodes"), ACCESS_ADMIN, WORK_READ, .run = list_nodes},
};

const ApiRoute *route_find(Str method, Str path, PathParams *params)
{
    if (str_eq(method, STR("HEAD")))
        method = STR("GET");
    for (const ApiRoute *route = routes; route < routes + COUNT_OF(routes); route++)
        if (str_eq(method, str_from(route->method)) && path_match(route->path, path, params))
            return route;
    return NULL;
}

const ApiRoute *route_find_page(Str method, Str path, PathParams *params)
{
    static const ApiRoute pages[] = {
        {"GET", STR_INIT("/assets/:file"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_asset},
        {"GET", STR_INIT("/*"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_portal},
        {"GET", STR_INIT("/console/*"), ACCESS_PUBLIC, WORK_ON_LOOP, .start = answer_console,
         .is_for_operator = true},
    };
    enum { ASSET, PORTAL, CONSOLE };
    static const Str reserved[] = {STR_INIT("api"), STR_INIT("assets"), STR_INIT("healthz"),
                                   STR_INIT("livez"), STR_INIT("metrics")};
    if (!str_eq(method, STR("GET")) && !str_eq(method, STR("HEAD")))
        return NULL;
    if (path_match(pages[ASSET].path, path, params))
        return &pages[ASSET];

    /* A dot marks a file only at the top. Further down it is part of an id. */
    str_drop_prefix(&path, STR("/"));
    Str top = str_cut(&path, '/');
    if (str_contains(top, STR(".")) || str_list_has((StrList){reserved, COUNT_OF(reserved)}, top))
        return NULL;
    return &pages[str_eq(top, STR("console")) ? CONSOLE : PORTAL];
}

bool route_is_on_port(const ApiRoute *route, Port port)
{
    if (port == PORT_PUBLIC)
        return route->access != ACCESS_ADMIN && !route->is_for_operator;
    return port == PORT_MAIN || route->is_for_scrapers;
}
