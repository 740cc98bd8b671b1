/* reporting.h: the metrics and spans of an event's way in. Any thread. */
#pragma once

#include "publish/publish.h"

/* Gives the event the trace context that is stored with it, if its trace is to be kept. */
void report_event_read(Arena *arena, const PublishRequest *request, Event *event);
void report_event_answered(Arena *arena, const PublishRequest *request, const Event *event,
                           const PublishResult *result);
