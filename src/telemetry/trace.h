/* trace.h: W3C trace context, and which traces are kept. Pure, but for making up ids. */
#pragma once

#include "base/arena.h"

/* Names one span. It is zeroed when there is none. */
typedef struct {
    unsigned char trace_id[16];
    uint64_t span_id; /* Its bytes are the id, whatever their order means to this machine. */
    bool is_sampled;
} TraceContext;

typedef struct {
    bool follows_parent; /* If there is one. */
    double ratio;        /* Of the other traces, from 0 to 1. */
} Sampler;

TraceContext trace_parse(Str traceparent); /* None if it is malformed. */
Str trace_format(Arena *arena, TraceContext context);

/* A new span in the parent's trace or, with no parent, in a new one. */
TraceContext trace_child(Sampler sampler, TraceContext parent);
/* A child that anyone who knows the parent and the number can name again. */
TraceContext trace_numbered_child(TraceContext parent, int64_t number);
