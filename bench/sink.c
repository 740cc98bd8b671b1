/* bench-sink: receives webhooks on loopback and counts the events in them.
 *
 * It listens on a run of addresses, so that each destination can be a host of its own. Standard
 * input takes one command per line: "report" prints the figures as JSON, and "reset" prints and
 * then clears them. The sink exits when its input ends, so it cannot outlive whoever started it.
 * With AUTHORITY_FILE set it serves HTTPS, and writes there the certificate to trust. */
#include "options.h"
#include "tally.h"
#include "tls.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

enum { MAX_HOSTS = 10000, MAX_DESCRIPTORS = 1 << 16, HOUR_MS = 3600 * 1000 };

static const char success[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

typedef struct {
    uint64_t port, first_host, hosts, fan_out, hang, delay_ms, outage_ms, outage_percent;
} Settings;

typedef enum { SOURCE_COMMANDS, SOURCE_LISTENER, SOURCE_CLIENT } SourceKind;

typedef struct Source {
    SourceKind kind;
    HttpStream stream;
    X509 *certificate; /* A listener's, for HTTPS. */
    SSL *tls;          /* A client's. */
    Nanos answer_at;   /* Not zero while it is among the delayed. */
    TAILQ_ENTRY(Source) link;
} Source;

typedef struct {
    Settings settings;
    int epoll;
    bool stopping;
    Source sources[MAX_DESCRIPTORS]; /* By descriptor. */
    TAILQ_HEAD(, Source) delayed;    /* Soonest first. */
    Nanos outage_ends_at;
    TlsServer https;
    Tally tally;
} Sink;

static Settings read_settings(int argc, char **argv)
{
    Settings s = {.hosts = 1, .fan_out = 1};
    const Option options[] = {
        {"--port", &s.port, 1, UINT16_MAX, "The port to listen on"},
        {"--first-host", &s.first_host, 0, MAX_HOSTS, "The first address, counted from 127.0.0.1"},
        {"--hosts", &s.hosts, 1, MAX_HOSTS, "How many addresses to listen on"},
        {"--hang", &s.hang, 0, 1, "Whether to read requests and never answer"},
        {"--fan-out", &s.fan_out, 1, 100, "How many URLs each event goes to"},
        {"--delay-ms", &s.delay_ms, 0, HOUR_MS, "How long each answer takes"},
        {"--outage-ms", &s.outage_ms, 0, HOUR_MS, "An outage, which begins at the first request"},
        {"--outage-percent", &s.outage_percent, 0, 100, "The share of requests that fail in it"},
        {0},
    };
    options_parse(options, argc, argv);
    return s;
}

static Source *add_source(Sink *sink, SourceKind kind, int fd)
{
    if (fd >= MAX_DESCRIPTORS)
        errx(EXIT_FAILURE, "more than %d sockets are open", MAX_DESCRIPTORS);
    Source *source = &sink->sources[fd];
    *source = (Source){.kind = kind, .stream.fd = fd};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    if (epoll_ctl(sink->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        err(EXIT_FAILURE, "cannot watch descriptor %d", fd);
    return source;
}

static void listen_on(Sink *sink, uint64_t host)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)sink->settings.port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK + (uint32_t)host),
    };
    const int on = 1;

    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        err(EXIT_FAILURE, "cannot listen on %s:%d", inet_ntoa(address.sin_addr),
            ntohs(address.sin_port));
    Source *listener = add_source(sink, SOURCE_LISTENER, fd);
    if (sink->https.context)
        listener->certificate = tls_certify(&sink->https, address.sin_addr);
}

static void accept_clients(Sink *sink, const Source *listener)
{
    int fd, flags = listener->certificate ? SOCK_NONBLOCK : 0;
    while ((fd = accept4(listener->stream.fd, NULL, NULL, flags)) >= 0) {
        Source *client = add_source(sink, SOURCE_CLIENT, fd);
        if (listener->certificate)
            client->tls = tls_accept(&sink->https, listener->certificate, fd);
        tally_connected(&sink->tally);
    }
    if (errno != EAGAIN && errno != ECONNABORTED)
        err(EXIT_FAILURE, "accept");
}

static bool answer(Source *client, const char *text)
{
    return client->tls ? tls_send(client->tls, text, strlen(text))
                       : http_send(&client->stream, text, strlen(text));
}

static void begin_delay(Sink *sink, Source *client)
{
    if (client->answer_at)
        errx(EXIT_FAILURE, "a request came before the last was answered");
    client->answer_at = clock_now() + sink->settings.delay_ms * MILLISECOND;
    TAILQ_INSERT_TAIL(&sink->delayed, client, link);
    sink->tally.unanswered++;
}

static void end_delay(Sink *sink, Source *client)
{
    client->answer_at = 0;
    TAILQ_REMOVE(&sink->delayed, client, link);
    sink->tally.unanswered--;
}

static void drop_client(Sink *sink, Source *client)
{
    if (client->answer_at)
        end_delay(sink, client);
    SSL_free(client->tls);
    http_close(&client->stream);
    tally_disconnected(&sink->tally);
}

/* Returns the milliseconds until the next is due, or -1 if none is left. */
static int answer_delayed(Sink *sink)
{
    Nanos now = clock_now();
    for (Source *client; (client = TAILQ_FIRST(&sink->delayed));) {
        if (client->answer_at > now)
            return (int)((client->answer_at - now) / MILLISECOND) + 1;
        end_delay(sink, client);
        if (!answer(client, success))
            drop_client(sink, client);
    }
    return -1;
}

/* If this request is to fail, the seconds until the outage ends. Otherwise 0. */
static uint64_t draw_failure(Sink *sink)
{
    if (!sink->settings.outage_ms)
        return 0;
    Nanos now = clock_now();
    if (!sink->outage_ends_at)
        sink->outage_ends_at = now + sink->settings.outage_ms * MILLISECOND;
    bool fails =
        now < sink->outage_ends_at && (uint64_t)random() % 100 < sink->settings.outage_percent;
    return fails ? (sink->outage_ends_at - now) / SECOND + 1 : 0;
}

/* Every failure names the end of the outage, so all the retries fall due within one second. */
static bool answer_failure(Source *client, uint64_t retry_after)
{
    char text[128];
    (void)snprintf(text, sizeof text,
                   "HTTP/1.1 500 Internal Server Error\r\nRetry-After: %" PRIu64
                   "\r\nContent-Length: 0\r\n\r\n",
                   retry_after);
    return answer(client, text);
}

static void serve_client(Sink *sink, Source *client)
{
    HttpStream *stream = &client->stream;
    HttpMessage request;

    bool alive = client->tls ? tls_receive(client->tls, stream) : http_receive(stream);
    while (alive && http_next(stream, &request)) {
        uint64_t retry_after = draw_failure(sink);
        tally_request(&sink->tally, &request, retry_after > 0);
        if (retry_after)
            alive = answer_failure(client, retry_after);
        else if (sink->settings.delay_ms)
            begin_delay(sink, client);
        else if (!sink->settings.hang)
            alive = answer(client, success);
    }
    if (!alive)
        drop_client(sink, client);
}

static void obey_command(Sink *sink)
{
    char command[32];
    if (!fgets(command, sizeof command, stdin)) {
        sink->stopping = true;
    } else if (strcmp(command, "report\n") == 0) {
        tally_print(&sink->tally);
    } else if (strcmp(command, "reset\n") == 0) {
        tally_print(&sink->tally);
        tally_reset(&sink->tally);
    } else {
        errx(EXIT_FAILURE, "the commands are \"report\" and \"reset\"");
    }
}

static void start(Sink *sink)
{
    /* A command waiting in stdio's buffer would be invisible to epoll. */
    if (setvbuf(stdin, NULL, _IONBF, 0) != 0 || setvbuf(stdout, NULL, _IOLBF, 0) != 0)
        err(EXIT_FAILURE, "setvbuf");
    sink->epoll = epoll_create1(0);
    if (sink->epoll < 0)
        err(EXIT_FAILURE, "epoll_create1");
    TAILQ_INIT(&sink->delayed);
    sink->tally.fan_out = sink->settings.fan_out;
    const char *authority_file = getenv("AUTHORITY_FILE");
    if (authority_file)
        sink->https = tls_server_new(authority_file);
    add_source(sink, SOURCE_COMMANDS, STDIN_FILENO);
    for (uint64_t i = 0; i < sink->settings.hosts; i++)
        listen_on(sink, sink->settings.first_host + i);
}

static void handle(Sink *sink, Source *source)
{
    switch (source->kind) {
    case SOURCE_COMMANDS:
        obey_command(sink);
        break;
    case SOURCE_LISTENER:
        accept_clients(sink, source);
        break;
    case SOURCE_CLIENT:
        serve_client(sink, source);
        break;
    }
}

int main(int argc, char **argv)
{
    enum { BATCH = 256 };
    struct epoll_event ready[BATCH];
    static Sink sink;

    sink.settings = read_settings(argc, argv);
    start(&sink);
    while (!sink.stopping) {
        int count = epoll_wait(sink.epoll, ready, BATCH, answer_delayed(&sink));
        for (int i = 0; i < count; i++)
            handle(&sink, ready[i].data.ptr);
    }
    return EXIT_SUCCESS;
}
