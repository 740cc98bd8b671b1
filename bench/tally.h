/* tally.h: what the sink has received. Set fan_out and zero the rest.
 * An event goes to fan_out URLs, which end in /0, /1 and so on, and counts once at each. */
#pragma once

#include "histogram.h"
#include "http.h"
#include "stamp.h"

#include <limits.h>

typedef struct {
    uint64_t requests, signed_requests; /* Each is one of the next four. */
    uint64_t events, duplicates, refused, strays;
    uint64_t new_connections, peak_connections;
    Nanos first_at, last_at; /* Of new events, as is the latency. */
    Histogram latency;
} TallyFigures;

typedef struct {
    TallyFigures figures;
    uint64_t fan_out;
    uint64_t connections;
    uint64_t unanswered;                           /* The sink keeps this count. */
    uint8_t seen[STAMP_MAX_NUMBER / CHAR_BIT + 1]; /* Large, but only touched pages take memory. */
} Tally;

void tally_request(Tally *tally, const HttpMessage *request, bool refused);
void tally_connected(Tally *tally);
void tally_disconnected(Tally *tally);
/* Remembers which events came, so a late copy from the warm-up cannot stand in for a lost one. */
void tally_reset(Tally *tally);
void tally_print(const Tally *tally); /* As one line of JSON. */
