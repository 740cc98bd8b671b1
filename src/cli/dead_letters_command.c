/* `postern dead-letters`: lists, replays and purges them, through a running server. */
#include "base/encoding.h"
#include "base/terminal.h"
#include "cli/api_client.h"
#include "cli/commands.h"

#include <stdio.h>

typedef struct {
    const char *name, *method, *suffix;
    const char *done; /* Said of each, unless its answer is printed. */
} Action;

static const Action actions[] = {
    {"list", NULL, NULL, NULL},
    {"show", "GET", "", NULL},
    {"replay", "POST", "/replay", "replayed"},
    {"purge", "DELETE", "", "purged"},
};

typedef struct {
    const Action *action;
    ApiClient *client;
    size_t refused;
} Run;

static void print_line(Json *letter)
{
    static const char *const columns[] = {"id", "created_at", "status", "reason", "error"};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        terminal_print(stdout, json_str(json_field(letter, columns[i])));
        putchar(i + 1 < COUNT_OF(columns) ? '\t' : '\n');
    }
}

/* One that the server refuses is reported, and does not stop the rest. */
static bool act_on(Run *run, Str id, Error *err)
{
    const Action *action = run->action;
    Arena arena = {0};
    Json *answer;
    Error problem = {0};
    Str path = ARENA_CONCAT(&arena, STR("/dead-letters/"), percent_encode(&arena, id),
                            str_from(action->suffix));
    if (!api_client_call(run->client, &arena, action->method, path, STR(""), &answer, &problem))
        run->refused++;
    else if (action->done)
        printf("%s %.*s\n", action->done, STR_ARG(id));
    else
        puts(json_text(&arena, answer).ptr);
    arena_release(&arena);

    if (problem.kind == ERR_UNAVAILABLE)
        *err = problem;
    else if (problem.kind)
        fprintf(stderr, "%.*s: %s\n", STR_ARG(id), problem.message);
    return problem.kind != ERR_UNAVAILABLE;
}

static bool act_on_all(Run *run, Error *err)
{
    bool ok = true;
    Arena arena = {0};
    for (Str next = STR(""); ok && next.ptr;) {
        Arena previous = arena;
        arena = (Arena){0};
        Str path = ARENA_CONCAT(&arena, STR("/dead-letters?dir=asc&next="), next);
        arena_release(&previous);
        Json *page = NULL;
        ok = api_client_call(run->client, &arena, "GET", path, STR(""), &page, err);
        JSON_EACH_ITEM(letter, json_field(page, "models")) {
            if (run->action->method)
                ok = ok && act_on(run, json_str(json_field(letter, "id")), err);
            else
                print_line(letter);
        }
        next = json_str(json_field(json_field(page, "pagination"), "next"));
    }
    arena_release(&arena);
    return ok;
}

static bool run_action(const Arguments *arguments, Error *err)
{
    Run run = {.action = actions};
    while (!str_eq(arguments->verb, str_from(run.action->name)))
        run.action++;
    StrList ids = arguments->operands;
    bool all = flag_value(arguments, "all") || !run.action->method;
    if (all == (ids.count > 0))
        return fail(err, ERR_INVALID, "%s takes %s", run.action->name,
                    run.action->method ? "either ids or --all" : "no ids");

    Settings settings;
    bool ok = api_client_open_own(arguments, &settings, &run.client, err) &&
              (!all || act_on_all(&run, err));
    for (size_t i = 0; ok && i < ids.count; i++)
        ok = act_on(&run, ids.items[i], err);
    api_client_close(run.client);
    settings_free(&settings);
    return ok && (!run.refused || fail(err, ERR_INVALID, "%zu refused", run.refused));
}

static const Verb verbs[] = {
    {"list", "One line for each, oldest first."},
    {"show", "Print each as JSON, with its body."},
    {"replay", "Publish each again, and remove it if it is accepted."},
    {"purge", "Remove each for good."},
    {0},
};
static_assert(COUNT_OF(verbs) == COUNT_OF(actions) + 1, "each verb has an action");

static const Flag flags[] = {
    {"all", .help = "Every dead letter, in place of ids."},
    CLIENT_FLAGS,
    {0},
};

const Command dead_letters_command = {
    .name = "dead-letters",
    .summary = "List, replay or purge what the publish queue refused",
    .forms = "[OPTIONS] list\n"
             "[OPTIONS] show ID...\n"
             "[OPTIONS] replay ID... | --all\n"
             "[OPTIONS] purge ID... | --all",
    .verbs = verbs,
    .operand = "ID",
    .flags = flags,
    .run = run_action,
};
