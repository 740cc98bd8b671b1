/* POST /publish and /publish/batch: the routes that run for every event, so they never leave their
 * loop. */
#include "api/handlers.h"

#include "api/reply.h"
#include "api/views.h"
#include "base/json_scan.h"
#include "model/limits.h"

typedef struct {
    Op done;
    HttpRequest *request;
    PublishRequest *events;
    PublishResult *results;
    size_t count;
} Publishing;

static HttpReply reply_for(const Publishing *publishing, size_t index)
{
    Arena *arena = publishing->request->arena;
    const PublishResult *result = &publishing->results[index];
    if (result->error)
        return reply_error(arena, result->error);
    return reply_json(publishing->events[index].is_dry_run ? 200 : 202,
                      view_publish_result(arena, result));
}

static void answer_one(Op *op)
{
    Publishing *publishing = CONTAINER_OF(op, Publishing, done);
    http_respond(publishing->request, reply_for(publishing, 0));
}

/* Each result is what the event would have got by itself. An error has its status already. */
static void answer_batch(Op *op)
{
    enum { PARTS_EACH = 3 };
    Publishing *publishing = CONTAINER_OF(op, Publishing, done);
    Arena *arena = publishing->request->arena;
    Str *parts = ARENA_ARRAY(arena, Str, PARTS_EACH * publishing->count + 2), *part = parts;
    *part++ = STR("{\"results\":[");
    for (size_t i = 0; i < publishing->count; i++) {
        HttpReply reply = reply_for(publishing, i);
        *part++ = i ? STR(",") : STR("");
        *part++ = reply.status == 202   ? STR("{\"status\":202,")
                  : reply.status == 200 ? STR("{\"status\":200,")
                                        : STR("{");
        *part++ = str_skip(reply.body, 1);
    }
    *part++ = STR("]}");
    http_respond(publishing->request, reply_json(200, arena_join(arena, parts, part - parts)));
}

static void start(Call *call, JsonTexts events, void (*answer)(Op *))
{
    Arena *arena = call->arena;
    Error err;
    bool is_dry_run;
    if (!call_query_flag(call, "dry_run", &is_dry_run, &err)) {
        http_respond(call->request, reply_error(arena, &err));
        return;
    }
    Publishing *publishing = arena_alloc(arena, sizeof *publishing);
    *publishing = (Publishing){
        .done = {.home = call->request->loop, .resume = answer},
        .request = call->request,
        .events = arena_alloc(arena, events.count * sizeof(PublishRequest)),
        .results = arena_alloc(arena, events.count * sizeof(PublishResult)),
        .count = events.count,
    };
    for (size_t i = 0; i < events.count; i++)
        publishing->events[i] = (PublishRequest){.json = events.items[i].text,
                                                 .parsed = events.items[i].root,
                                                 .is_dry_run = is_dry_run,
                                                 .parent_span = call->span};
    publish(call->services->publisher, arena, publishing->events, events.count, publishing->results,
            &publishing->done);
}

void start_publish(Call *call)
{
    start(call, (JsonTexts){&(JsonText){.text = call->request->body}, 1}, answer_one);
}

void start_publish_batch(Call *call)
{
    JsonTexts events;
    Error err = {0};
    if (json_scan_items(call->arena, call->request->body, "events", MAX_BATCH_EVENTS, &events,
                        &err))
        start(call, events, answer_batch);
    else
        http_respond(call->request, reply_error(call->arena, &err));
}
