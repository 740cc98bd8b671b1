#include "import/outpost/retry_queue.h"

#include "base/json.h"
#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

#define QUEUE "rsmq:deliverymq-retry"
#define RETRIES_PER_STEP "500"
#define IDLE_TIME_ERROR SECONDS(2) /* Redis counts in whole seconds, and a little late. */
#define LONGEST_WATCH SECONDS(60)

bool retry_queue_count(RetryQueue *queue, int64_t *count, Error *err)
{
    Arena scratch = {0};
    RedisReply reply;
    Str key = outpost_key(queue->source, &scratch, STR(QUEUE));
    bool ok = keyspace_read(queue->keyspace, REDIS_WORDS(STR("ZCARD"), key), &scratch, &reply, err);
    *count = reply.integer;
    arena_release(&scratch);
    return ok;
}

/* PostgreSQL cannot be asked about any other text, and has no attempt with it. */
static bool read_id(Json *task, const char *name, Str *id)
{
    *id = json_str(json_field(task, name));
    return id->len && strlen(id->ptr) == id->len;
}

static void add_retry(Arena *arena, Str text, Str score, OutpostRetries *retries)
{
    double millis = score.len ? strtod(score.ptr, NULL) : 0;
    OutpostRetry retry = {.due = MILLIS(millis > 0 ? MIN(millis, (double)LAST_MILLISECOND) : 0)};
    Json *task;
    if (json_parse(arena, text, &task, &(Error){0}) &&
        read_id(task, "TenantID", &retry.tenant_id) && read_id(task, "EventID", &retry.event_id) &&
        read_id(task, "DestinationID", &retry.destination_id))
        ARENA_APPEND(arena, retries->items, retries->count, retry);
    else if (text.ptr) /* Otherwise it has just been sent. */
        log_warn("leaving out a pending retry that cannot be read");
}

bool retry_queue_next(RetryQueue *queue, Arena *arena, OutpostRetries *retries, Error *err)
{
    Str key = outpost_key(queue->source, arena, STR(QUEUE));
    RedisReply reply, tasks;
    if (!keyspace_read(queue->keyspace,
                       REDIS_WORDS(STR("ZSCAN"), key, key_scan_cursor(&queue->scan), STR("COUNT"),
                                   STR(RETRIES_PER_STEP)),
                       arena, &reply, err))
        return false;
    queue->scan.is_over = !key_scan_advance(&queue->scan, reply);

    RedisReply scored = redis_item(reply, 1); /* A member, its score, a member... */
    size_t count = scored.count / 2;
    Str *words = ARENA_ARRAY(arena, Str, 2 + count);
    words[0] = STR("HMGET");
    words[1] = ARENA_CONCAT(arena, key, STR(":Q"));
    for (size_t i = 0; i < count; i++)
        words[2 + i] = scored.items[2 * i].text;
    *retries = (OutpostRetries){0};
    if (count && !keyspace_read(queue->keyspace, (StrList){words, 2 + count}, arena, &tasks, err))
        return false;
    for (size_t i = 0; i < count; i++)
        add_retry(arena, redis_item(tasks, i).text, scored.items[2 * i + 1].text, retries);
    return true;
}

/* TIME_NEVER if the queue is empty. Asking does not count as a use. */
static bool ask_idle_time(RetryQueue *queue, Micros *idle, Error *err)
{
    Arena scratch = {0};
    RedisReply reply;
    Str key = outpost_key(queue->source, &scratch, STR(QUEUE));
    bool ok = keyspace_read(queue->keyspace, REDIS_WORDS(STR("OBJECT"), STR("IDLETIME"), key),
                            &scratch, &reply, err);
    *idle = reply.kind == REPLY_INTEGER ? SECONDS(reply.integer) : TIME_NEVER;
    if (!ok && (redis_objects(reply) || redis_said(reply, "NOPERM"))) {
        log_warn("cannot check that Outpost has stopped", LOG_STR("redis_says", reply.text));
        ok = true;
    }
    arena_release(&scratch);
    return ok;
}

bool retry_queue_await_quiet(RetryQueue *queue, Error *err)
{
    Micros enough = MIN(queue->source->poll_interval, LONGEST_WATCH) + IDLE_TIME_ERROR, idle;
    if (!ask_idle_time(queue, &idle, err))
        return false;
    Micros quiet_since = clock_monotonic() - MIN(idle, enough);
    if (idle < enough)
        fprintf(stderr, "Watching for %lld s, to be sure that Outpost has stopped\n",
                (long long)howmany(enough - idle, SECONDS(1)));
    while (idle < enough) {
        usleep(MILLIS(250));
        Micros expected = clock_monotonic() - quiet_since;
        if (!ask_idle_time(queue, &idle, err))
            return false;
        if (idle < expected - IDLE_TIME_ERROR)
            return fail(err, ERR_CONFLICT,
                        "Outpost is still polling its retries, and both would send them; stop "
                        "all of its services before --finalize");
    }
    return true;
}
