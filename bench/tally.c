#include "tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool see_first_time(Tally *tally, uint64_t number)
{
    uint8_t *byte = &tally->seen[number / CHAR_BIT];
    uint8_t bit = (uint8_t)(1 << number % CHAR_BIT);
    bool is_new = !(*byte & bit);
    *byte |= bit;
    return is_new;
}

static void count_event(TallyFigures *figures, Stamp stamp)
{
    figures->last_at = clock_now();
    if (figures->events++ == 0)
        figures->first_at = figures->last_at;
    histogram_add(&figures->latency, figures->last_at - stamp.sent_at);
}

/* The number that ends the path, or 0 if there is none. */
static uint64_t read_copy(const HttpMessage *request)
{
    const char *path_end = memmem(request->head, request->body - request->head, " HTTP/", 6);
    const char *slash = path_end ? memrchr(request->head, '/', path_end - request->head) : NULL;
    return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

void tally_request(Tally *tally, const HttpMessage *request, bool refused)
{
    TallyFigures *figures = &tally->figures;
    figures->requests++;
    figures->signed_requests += request->has_signature;

    Stamp stamp;
    uint64_t copy = read_copy(request);
    if (!stamp_find(request->body, request->body_size, &stamp) || copy >= tally->fan_out ||
        stamp.number >= STAMP_MAX_NUMBER / tally->fan_out)
        figures->strays++;
    else if (refused)
        figures->refused++;
    else if (see_first_time(tally, stamp.number * tally->fan_out + copy))
        count_event(figures, stamp);
    else
        figures->duplicates++;
}

void tally_connected(Tally *tally)
{
    tally->figures.new_connections++;
    if (++tally->connections > tally->figures.peak_connections)
        tally->figures.peak_connections = tally->connections;
}

void tally_disconnected(Tally *tally)
{
    tally->connections--;
}

void tally_reset(Tally *tally)
{
    tally->figures = (TallyFigures){.peak_connections = tally->connections};
}

void tally_print(const Tally *tally)
{
    const TallyFigures *figures = &tally->figures;
    printf("{\"requests\":%" PRIu64 ",\"signed\":%" PRIu64 ",\"events\":%" PRIu64
           ",\"duplicates\":%" PRIu64 ",\"refused\":%" PRIu64 ",\"strays\":%" PRIu64 ",",
           figures->requests, figures->signed_requests, figures->events, figures->duplicates,
           figures->refused, figures->strays);
    printf("\"unanswered\":%" PRIu64 ",\"new_connections\":%" PRIu64
           ",\"peak_connections\":%" PRIu64 ",\"first_at\":%.6f,\"last_at\":%.6f,",
           tally->unanswered, figures->new_connections, figures->peak_connections,
           clock_seconds(figures->first_at), clock_seconds(figures->last_at));
    histogram_print(&figures->latency);
    puts("}");
}
