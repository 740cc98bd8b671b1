#include "schedule/board.h"

#include "base/crypto.h"
#include "base/log.h"
#include "schedule/board_scripts.h"
#include "schedule/server_check.h"

#include <inttypes.h>

#define CLAIM_BATCH "128"                     /* Small enough that nodes share a burst. */
#define SCORE_NEVER INT64_C(1000000000000000) /* The scripts' NEVER. */
#define LATEST_DUE SECONDS(253402300799)      /* The end of the year 9999. */

/* The sentinel: an empty member, which at this score sorts before anything else. Redis never drops
 * it alone, so where it is missing, lanes may be. */
#define SENTINEL STR("")
#define SENTINEL_SCORE STR("-inf")

struct Board {
    RedisClient *client;
    Arena arena;
    Str due_key, leases_key, channel, lease_millis;
    Micros clock_offset; /* Redis's clock less the monotonic one. */
    int64_t head;        /* A score. */
    bool backlog;        /* The last claim left lanes that were due. */
    uint64_t connection_count;
    bool emptied, warned_of_eviction, warned_of_channel;
};

static int64_t millis_rounded_up(Micros time)
{
    return time / 1000 + (time % 1000 > 0);
}

Board *board_new(RedisClient *client, Str deployment_id, int database, Micros lease)
{
    Board *board = NEW(Board);
    Arena *arena = &board->arena;
    Str prefix = ARENA_CONCAT(arena, deployment_id, str_from(deployment_id.len ? ":" : ""),
                              STR("postern:{schedule}:"));
    board->client = client;
    board->due_key = ARENA_CONCAT(arena, prefix, STR("due"));
    board->leases_key = ARENA_CONCAT(arena, prefix, STR("leases"));
    /* Channels are common to all databases. */
    board->channel = arena_printf(arena, "%swake:%d", prefix.ptr, database);
    board->lease_millis = arena_printf(arena, "%" PRId64, millis_rounded_up(lease));
    board->head = SCORE_NEVER;
    return board;
}

void board_free(Board *board)
{
    arena_release(&board->arena);
    free(board);
}

static Str member_for(Arena *arena, LaneRef lane)
{
    return arena_printf(arena, "%" PRId64 ":%.*s", lane.id, STR_ARG(lane.tenant_id));
}

/* Only the one spelling will do, since the lane is released under that one. */
static bool parse_member(Arena *arena, Str member, LaneRef *lane)
{
    lane->tenant_id = member;
    return str_to_int(str_cut(&lane->tenant_id, ':'), &lane->id) &&
           str_eq(member, member_for(arena, *lane));
}

static Str token_text(Arena *arena, LeaseToken token)
{
    return arena_printf(arena, "%" PRIu64, token);
}

/* The scripts round their clock down, which the extra millisecond makes up for. */
static Str delay_text(Arena *arena, Micros due, Micros now)
{
    if (due == TIME_NEVER)
        return STR("");
    int64_t delay = millis_rounded_up(CLAMP(due, 0, LATEST_DUE) - now);
    return arena_printf(arena, "%" PRId64, delay > 0 ? delay + 1 : delay);
}

static int64_t clamp_score(double score)
{
    return score > 0 ? (int64_t)MIN(score, (double)SCORE_NEVER) : 0;
}

/* Measured from when the command left, so that one sent when a lane seems due arrives when it is.
 * If that errs, it errs towards a claim that finds nothing and reads the clock again. */
static void set_clock(Board *board, int64_t redis_millis, Micros sent_at)
{
    board->clock_offset = MILLIS(clamp_score((double)redis_millis)) - sent_at;
}

static bool run(Board *board, const char *script, StrList arguments, Arena *arena,
                RedisReply *reply, Error *err)
{
    StrList keys = REDIS_WORDS(board->due_key, board->leases_key);
    Micros sent_at = clock_monotonic();
    if (!redis_run_script(board->client, str_from(script), keys, arguments, arena, reply, err))
        return false;
    set_clock(board, redis_item(*reply, 0).integer, sent_at);
    return true;
}

static bool call(Board *board, StrList command, Arena *arena, Error *err)
{
    RedisReply ignored;
    return redis_call(board->client, command, arena, &ignored, err);
}

/* While a slot migrates, a cluster refuses scripts for which only some keys exist. */
static bool keep_leases_key(Board *board, Arena *arena, Error *err)
{
    return call(board, REDIS_WORDS(STR("HSET"), board->leases_key, SENTINEL, STR("")), arena, err);
}

/* Tries, to no effect, each command that the scripts use. Inside a script a refusal would come only
 * when some lane needed that command, and in different words from each version of Redis. */
static bool try_commands(Board *board, Arena *arena, Error *err)
{
    Str due = board->due_key, leases = board->leases_key, nobody = STR("-");
    StrList commands[] = {
        REDIS_WORDS(STR("ZRANGE"), due, STR("0"), STR("0")),
        REDIS_WORDS(STR("ZMSCORE"), due, nobody),
        REDIS_WORDS(STR("ZADD"), due, STR("XX"), STR("0"), nobody),
        REDIS_WORDS(STR("ZREM"), due, nobody),
        REDIS_WORDS(STR("HMGET"), leases, nobody),
        REDIS_WORDS(STR("HDEL"), leases, nobody),
        REDIS_WORDS(STR("EVAL"), STR("return 0"), STR("0")),
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!call(board, commands[i], arena, err))
            return false;
    RedisReply ignored;
    return redis_run_script(board->client, STR("return 0"), (StrList){0}, (StrList){0}, arena,
                            &ignored, err);
}

static bool read_clock(Board *board, Arena *arena, Error *err)
{
    RedisReply reply;
    int64_t seconds, micros;
    Micros sent_at = clock_monotonic();
    if (!redis_call(board->client, REDIS_WORDS(STR("TIME")), arena, &reply, err))
        return false;
    if (!str_to_int(redis_item(reply, 0).text, &seconds) ||
        !str_to_int(redis_item(reply, 1).text, &micros))
        return fail(err, ERR_UNAVAILABLE, "Redis did not tell the time");
    set_clock(board, clamp_score((double)seconds * 1000 + (double)micros / 1000), sent_at);
    return true;
}

bool board_examine(Board *board, BoardFacts *facts, Error *err)
{
    Arena arena = {0};
    facts->may_evict = false;
    bool ok =
        server_check(board->client, &facts->may_evict, err) && try_commands(board, &arena, err);
    Micros asked_at = clock_wall(), asked_at_monotonic = clock_monotonic();
    ok = ok && read_clock(board, &arena, err);
    Micros theirs = board->clock_offset + asked_at_monotonic;
    facts->clock_ahead = theirs - CLAMP(theirs, asked_at, clock_wall());
    arena_release(&arena);
    return ok;
}

bool board_greet(Board *board, Error *err)
{
    Arena arena = {0};
    bool ok = server_check(board->client, &board->warned_of_eviction, err) &&
              try_commands(board, &arena, err) && keep_leases_key(board, &arena, err) &&
              read_clock(board, &arena, err);
    arena_release(&arena);
    board->connection_count = redis_client_connection_count(board->client);
    return ok;
}

static void hear_of_score(Board *board, int64_t score)
{
    board->head = CLAMP(score, 0, board->head);
}

bool board_write(Board *board, Notes notes, Error *err)
{
    Arena arena = {0};
    Str *words = ARENA_ARRAY(&arena, Str, 1 + 3 * notes.count);
    size_t count = 0;
    Micros now = clock_wall();
    words[count++] = board->channel;
    for (size_t i = 0; i < notes.count; i++) {
        words[count++] = member_for(&arena, notes.items[i].lane);
        words[count++] = delay_text(&arena, notes.items[i].due, now);
        words[count++] = token_text(&arena, notes.items[i].token);
    }
    RedisReply reply;
    bool ok = run(board, write_script, (StrList){words, count}, &arena, &reply, err);
    if (ok)
        hear_of_score(board, redis_item(reply, 1).integer);
    arena_release(&arena);
    return ok;
}

bool board_renew(Board *board, Notes leases, Error *err)
{
    Arena arena = {0};
    Str *words = ARENA_ARRAY(&arena, Str, 1 + 2 * leases.count);
    size_t count = 0;
    words[count++] = board->lease_millis;
    for (size_t i = 0; i < leases.count; i++) {
        words[count++] = member_for(&arena, leases.items[i].lane);
        words[count++] = token_text(&arena, leases.items[i].token);
    }
    RedisReply reply;
    bool ok = run(board, renew_script, (StrList){words, count}, &arena, &reply, err);
    arena_release(&arena);
    return ok;
}

/* The front is the first two members with their scores: normally the sentinel and the head. */
static bool read_front(Board *board, RedisReply front, Arena *arena, Error *err)
{
    bool intact = front.count > 0 && str_eq(front.items[0].text, SENTINEL);
    Str score = redis_item(front, intact ? 3 : 1).text;
    board->head = score.len ? clamp_score(strtod(score.ptr, NULL)) : SCORE_NEVER;
    if (intact)
        return true;
    log_info("the schedule in Redis is new or was emptied; filling it");
    board->emptied = true;
    StrList restore = REDIS_WORDS(STR("ZADD"), board->due_key, SENTINEL_SCORE, SENTINEL);
    return keep_leases_key(board, arena, err) && call(board, restore, arena, err);
}

static bool probe(Board *board, Arena *arena, Error *err)
{
    StrList command =
        REDIS_WORDS(STR("ZRANGE"), board->due_key, STR("0"), STR("1"), STR("WITHSCORES"));
    RedisReply front;
    return redis_call(board->client, command, arena, &front, err) &&
           read_front(board, front, arena, err);
}

static bool discard(Board *board, Str member, Arena *arena, Error *err)
{
    log_warn("removing a malformed member from the schedule in Redis",
             LOG_STR("member", ((Str){member.ptr, MIN(member.len, 200)})));
    return call(board, REDIS_WORDS(STR("ZREM"), board->due_key, member), arena, err) &&
           call(board, REDIS_WORDS(STR("HDEL"), board->leases_key, member), arena, err);
}

static bool head_is_due(const Board *board)
{
    return board_head_due(board) <= clock_monotonic();
}

bool board_claim(Board *board, Arena *arena, Notes *leases, Error *err)
{
    *leases = (Notes){0};
    if (!board->backlog && !probe(board, arena, err))
        return false;
    board->backlog = false;
    if (!head_is_due(board))
        return true;

    LeaseToken token = 1 + random_below(INT64_MAX);
    StrList arguments =
        REDIS_WORDS(board->lease_millis, token_text(arena, token), STR(CLAIM_BATCH));
    RedisReply reply;
    if (!run(board, claim_script, arguments, arena, &reply, err))
        return false;
    RedisReply taken = redis_item(reply, 1);
    for (size_t i = 0; i < taken.count; i++) {
        Note lease = {.due = TIME_NEVER, .token = token};
        if (parse_member(arena, taken.items[i].text, &lease.lane))
            ARENA_APPEND(arena, leases->items, leases->count, lease);
        else if (!discard(board, taken.items[i].text, arena, err))
            return false;
    }
    bool ok = read_front(board, redis_item(reply, 2), arena, err);
    board->backlog = head_is_due(board);
    return ok;
}

bool board_subscribe(Board *board, Error *err)
{
    if (redis_subscribe(board->client, board->channel, err))
        return true;
    if (err->kind != ERR_FORBIDDEN)
        return false;
    if (!board->warned_of_channel)
        log_warn("cannot subscribe, so work from other nodes may wait for one idle sleep",
                 LOG_STR("channel", board->channel), LOG_TEXT("error", err->message));
    board->warned_of_channel = true;
    return true;
}

/* "now head". The message may be old, so it can only prove that Redis's clock is further on. */
static void hear_message(Board *board, Str message)
{
    int64_t now, head;
    if (!str_to_int(str_cut(&message, ' '), &now) || !str_to_int(message, &head))
        return;
    Micros offset = MILLIS(clamp_score((double)now)) - clock_monotonic();
    board->clock_offset = MAX(board->clock_offset, offset);
    hear_of_score(board, head);
}

bool board_read_news(Board *board, Error *err)
{
    Arena arena = {0};
    Str message;
    bool ok;
    while ((ok = redis_next_message(board->client, &arena, &message, err)) && message.ptr)
        hear_message(board, message);
    arena_release(&arena);
    return ok;
}

Micros board_head_due(const Board *board)
{
    return board->head == SCORE_NEVER ? TIME_NEVER : MILLIS(board->head) - board->clock_offset;
}

bool board_take_doubt(Board *board)
{
    uint64_t connection_count = redis_client_connection_count(board->client);
    bool doubt = board->emptied || connection_count != board->connection_count;
    board->emptied = false;
    board->connection_count = connection_count;
    return doubt;
}
