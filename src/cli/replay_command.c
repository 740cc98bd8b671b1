/* `postern replay`: starts a replay on a running server, and follows it. */
#include "cli/api_client.h"
#include "cli/commands.h"

#include "base/encoding.h"
#include "base/json_writer.h"

#include <stdio.h>
#include <unistd.h>

#define BAR_WIDTH 30
#define POLL_INTERVAL MILLIS(250)

static void add_flag(JsonOut object, const char *key, const char *value)
{
    if (value)
        json_add_str(object, key, str_from(value));
}

static void add_flags(JsonOut object, const char *key, StrList values)
{
    if (values.count)
        json_add_strlist(object, key, values);
}

static Str request_body(Arena *arena, const Arguments *arguments)
{
    JsonOut body = json_new_object(arena);
    const char *since = flag_value(arguments, "since"), *before = flag_value(arguments, "before");
    add_flag(body, "tenant_id", flag_value(arguments, "tenant"));
    add_flag(body, "destination_id", flag_value(arguments, "destination"));
    if (since || before) {
        JsonOut time = json_add_object(body, "time");
        add_flag(time, "gte", since);
        add_flag(time, "lt", before);
    }
    add_flags(body, "topics", flag_values(arguments, arena, "topic"));
    add_flags(body, "states", flag_values(arguments, arena, "state"));
    json_add_bool(body, "dry_run", flag_value(arguments, "dry-run"));
    return json_write(body);
}

/* On a terminal each line takes the place of the last. Elsewhere only the final one is printed. */
static void show_progress(Json *job, bool is_over)
{
    bool is_live = isatty(STDOUT_FILENO);
    if (!is_live && !is_over)
        return;
    double done = json_number(json_field(job, "done")),
           total = json_number(json_field(job, "total"));
    bool is_whole = str_eq(json_str(json_field(job, "status")), STR("completed"));
    int filled = is_whole ? BAR_WIDTH : total > 0 ? (int)(BAR_WIDTH * MIN(done / total, 1)) : 0;
    printf("%s[", is_live ? "\r" : "");
    for (int i = 0; i < BAR_WIDTH; i++)
        putchar(i < filled ? '#' : '-');
    printf("] %.0f", done);
    if (json_is_number(json_field(job, "total")))
        printf(" of %.0f", total);
    printf(" queued%s", is_over ? "\n" : "");
    fflush(stdout);
}

static bool follow(ApiClient *client, Arena *arena, Str id, Error *err)
{
    Str path = ARENA_CONCAT(arena, STR("/replays/"), percent_encode(arena, id));
    for (;; usleep(POLL_INTERVAL)) {
        Arena scratch = {0};
        Json *job = NULL;
        bool ok = api_client_call(client, &scratch, "GET", path, STR(""), &job, err);
        Str status = json_str(json_field(job, "status"));
        bool is_running = str_eq(status, STR("running")),
             was_stopped = str_eq(status, STR("stopped"));
        if (ok)
            show_progress(job, !is_running);
        else if (isatty(STDOUT_FILENO))
            fputs("\n", stderr); /* The error is not to follow the bar on its line. */
        arena_release(&scratch);
        if (!ok || !is_running)
            return ok && (!was_stopped || fail(err, ERR_CONFLICT, "the replay was stopped"));
    }
}

static bool start(ApiClient *client, Arena *arena, const Arguments *arguments, Error *err)
{
    Json *job;
    if (!api_client_call(client, arena, "POST", STR("/replays"), request_body(arena, arguments),
                         &job, err))
        return false;
    if (flag_value(arguments, "dry-run")) {
        printf("%.0f deliveries would be replayed\n", json_number(json_field(job, "count")));
        return true;
    }
    Str id = json_str(json_field(job, "id"));
    printf("Replay %.*s\n", STR_ARG(id));
    fflush(stdout);
    return follow(client, arena, id, err);
}

static bool run(const Arguments *arguments, Error *err)
{
    Arena arena = {0};
    Settings settings;
    ApiClient *client = NULL;
    const char *job = flag_value(arguments, "follow");
    bool ok =
        api_client_open_own(arguments, &settings, &client, err) &&
        (job ? follow(client, &arena, str_from(job), err) : start(client, &arena, arguments, err));
    api_client_close(client);
    settings_free(&settings);
    arena_release(&arena);
    return ok;
}

static const Flag flags[] = {
    {"tenant", "ID", .help = "Whose deliveries."},
    {"destination", "ID", .help = "Only to this destination."},
    {"since", "TIME", .help = "Only events from this RFC 3339 time or date."},
    {"before", "TIME", .help = "Only events before this one."},
    {"topic", "TOPIC", .help = "Only this topic. May be repeated."},
    {"state", "STATE", .help = "Only failed, skipped, cancelled or delivered. May be repeated."},
    {"dry-run", .help = "Only count them."},
    {"follow", "JOB", .help = "Show the progress of a replay that has begun."},
    CLIENT_FLAGS,
    {0},
};

const Command replay_command = {
    .name = "replay",
    .summary = "Send a tenant's failed deliveries again",
    .forms = "--tenant ID [OPTIONS]\n--follow JOB",
    .description = "Sends a tenant's failed and skipped deliveries again. The replay goes on if "
                   "this is ended.",
    .flags = flags,
    .run = run,
};
