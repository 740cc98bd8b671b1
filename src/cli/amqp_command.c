/* `postern amqp publish`: publishes each line of standard input to RabbitMQ. */
#include "cli/commands.h"

#include "base/buf.h"
#include "base/encoding.h"

#include <errno.h>
#include <postern/amqp.h>
#include <stdio.h>
#include <unistd.h>

#define READ_SIZE KIB(64)
#define MAX_LINE MIB(16)
#define SECOND_MS 1000
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"h", HOUR_MS}, {"ms", 1}, {"m", MINUTE_MS}, {"s", SECOND_MS}};

typedef struct {
    PosternAmqpOptions options;
    PosternAmqpMessage message; /* Lacks only a body. */
    int64_t timeout_ms;
} Flags;

typedef struct {
    const Flags *flags;
    PosternAmqp *client;
    size_t lines, confirmed, skipped;
} Run;

/* Takes one term, such as "1.5s", off the front of the text. */
static bool take_term(Str *text, double *ms)
{
    char *end;
    double number = strtod(text->ptr, &end);
    size_t length = end - text->ptr;
    if (!length || length != strspn(text->ptr, "0123456789."))
        return false;
    *text = str_skip(*text, length);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (str_drop_prefix(text, str_from(units[i].name))) {
            *ms += number * (double)units[i].ms;
            return true;
        }
    }
    return number == 0 && !text->len;
}

/* Rounds up, since a delay must not come out short. Leaves *out alone unless the flag was given. */
static bool read_time(const Arguments *arguments, const char *flag, int64_t *out, Error *err)
{
    const char *value = flag_value(arguments, flag);
    if (!value)
        return true;
    Str text = str_from(value);
    bool negative = str_drop_prefix(&text, STR("-"));
    double ms = 0;
    do {
        if (!take_term(&text, &ms))
            return fail(err, ERR_INVALID,
                        "--%s takes a time such as 500ms, 45s or 1m30s, not \"%s\"", flag, value);
    } while (text.len);
    ms = MIN(ms, INT32_MAX);
    int64_t whole = (int64_t)ms + (ms > (double)(int64_t)ms);
    *out = negative ? -whole : whole;
    return true;
}

static bool read_flags(const Arguments *arguments, Flags *flags, Error *err)
{
    const char *url = flag_value(arguments, "url");
    *flags = (Flags){
        .options = {.url = url ? url : getenv("AMQP_URL"),
                    .ca_file = flag_value(arguments, "ca-file"),
                    .name = "postern",
                    .max_message_size = MAX_LINE},
        .message = {.exchange = flag_value(arguments, "exchange"),
                    .routing_key = flag_value(arguments, "routing-key"),
                    .at_least_once = flag_value(arguments, "at-least-once")},
        .timeout_ms = 30 * SECOND_MS,
    };
    if (!read_time(arguments, "delay", &flags->message.delay_ms, err) ||
        !read_time(arguments, "timeout", &flags->timeout_ms, err))
        return false;
    if (!flags->options.url || !flags->message.routing_key)
        return fail(err, ERR_INVALID, "--url and --routing-key are required");
    if (flags->timeout_ms <= 0)
        return fail(err, ERR_INVALID, "--timeout must be above zero");
    return postern_amqp_rung_ms(flags->message.delay_ms) >= 0 ||
           fail(err, ERR_INVALID, "delay too long: the most is 1h");
}

/* The text holds whole lines, which are sent as one batch. */
static bool publish_lines(Run *run, Str text, Error *err)
{
    Arena arena = {0};
    PosternAmqpMessage *messages = NULL;
    size_t *line_numbers = NULL, count = 0, numbered = 0;
    for (Str rest = run->lines ? text : utf8_skip_bom(text); rest.len;) {
        Str line = str_cut(&rest, '\n');
        line.len -= str_ends_with(line, STR("\r"));
        run->lines++;
        run->skipped += !line.len;
        if (!line.len)
            continue;
        PosternAmqpMessage message = run->flags->message;
        message.body = line.ptr;
        message.size = line.len;
        ARENA_APPEND(&arena, messages, count, message);
        ARENA_APPEND(&arena, line_numbers, numbered, run->lines);
    }

    PosternAmqpError *outcomes = ARENA_ARRAY(&arena, PosternAmqpError, count);
    bool ok = postern_amqp_publish_batch(run->client, messages, count, (int)run->flags->timeout_ms,
                                         outcomes);
    for (size_t i = count; i-- > 0;) { /* Backwards, to end on the first failure. */
        if (outcomes[i].status == POSTERN_AMQP_OK)
            run->confirmed++;
        else
            error_set(err, ERR_UNAVAILABLE, "line %zu: %s", line_numbers[i], outcomes[i].message);
    }
    arena_release(&arena);
    return ok;
}

/* Publishes the lines that each read completes, so a slow producer's go out as they come. */
static bool publish_input(Run *run, Buf *pending, Error *err)
{
    for (;;) {
        buf_reserve(pending, READ_SIZE);
        ssize_t size = read(STDIN_FILENO, pending->ptr + pending->len, READ_SIZE);
        if (size < 0)
            return fail(err, ERR_INVALID, "cannot read standard input: %s", strerror(errno));
        if (size == 0)
            return publish_lines(run, buf_str(pending), err);

        const char *newline = memrchr(pending->ptr + pending->len, '\n', size);
        pending->len += size;
        if (newline) {
            size_t whole = newline + 1 - pending->ptr;
            if (!publish_lines(run, (Str){pending->ptr, whole}, err))
                return false;
            pending->len -= whole;
            memmove(pending->ptr, newline + 1, pending->len);
        } else if (pending->len > MAX_LINE + READ_SIZE) {
            return fail(err, ERR_TOO_LARGE, "line %zu is longer than 16 MiB", run->lines + 1);
        }
    }
}

static void print_summary(const Run *run)
{
    int64_t rung = postern_amqp_rung_ms(run->flags->message.delay_ms);
    printf("%zu confirmed, ", run->confirmed);
    if (run->skipped)
        printf("%zu empty skipped, ", run->skipped);
    if (rung >= HOUR_MS)
        printf("rung %dh\n", (int)(rung / HOUR_MS));
    else if (rung >= MINUTE_MS)
        printf("rung %dm\n", (int)(rung / MINUTE_MS));
    else if (rung)
        printf("rung %ds\n", (int)(rung / SECOND_MS));
    else
        puts("no delay");
    fflush(stdout);
}

static bool publish(const Arguments *arguments, Error *err)
{
    Flags flags;
    if (!read_flags(arguments, &flags, err))
        return false;

    PosternAmqpError error;
    int timeout_ms = flags.options.connect_timeout_ms = (int)flags.timeout_ms;
    Run run = {.flags = &flags, .client = postern_amqp_connect(&flags.options, timeout_ms, &error)};
    if (!run.client)
        return fail(err, ERR_UNAVAILABLE, "%s", error.message);

    Buf pending = {0};
    bool ok = publish_input(&run, &pending, err);
    print_summary(&run);
    /* The confirms have settled everything, so a farewell that goes unanswered is no failure. */
    postern_amqp_close(run.client, SECOND_MS, NULL);
    postern_amqp_free(run.client);
    buf_free(&pending);
    return ok;
}

static const Flag publish_flags[] = {
    {"url", "URL",
     .help = "The broker. Its form is amqp[s]://user:password@host:port/vhost, and "
             "the default is $AMQP_URL."},
    {"exchange", "E", .help = "Without one, the routing key names a queue."},
    {"routing-key", "K", .help = "Of every message."},
    {"delay", "TIME", .help = "Rounded up to 1s, 5s, 10s, 30s, 1m, 5m, 15m, 30m or 1h."},
    {"at-least-once", .help = "Wait in a quorum queue, which outlasts an absent target."},
    {"timeout", "TIME", .help = "For connecting, and for each confirm. The default is 30s."},
    {"ca-file", "FILE", .help = "Trust these authorities instead of the system's."},
    {0},
};

const Command amqp_command = {
    .name = "amqp",
    .summary = "Publish lines of standard input to RabbitMQ, now or after a delay",
    .forms = "publish --url URL [--exchange E] --routing-key K [OPTIONS]",
    .description = "Publishes each line of standard input to RabbitMQ, and fails unless all are "
                   "confirmed. Empty lines are skipped, and a line may be up to 16 MiB long.",
    .verbs = (const Verb[]){{"publish", "Publish the lines."}, {0}},
    .flags = publish_flags,
    .run = publish,
};
