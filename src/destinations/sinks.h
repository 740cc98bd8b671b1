/* sinks.h: senders for the operator's own events. Each sends the payload alone, with no metadata.
 * Opening one contacts nothing, and fails only for a setting that is wrong, which it names. */
#pragma once

#include "config/settings.h"
#include "destinations/sender.h"

typedef bool SinkOpener(const OperatorEventSettings *settings, const Outbound *outbound,
                        Sender **out, Error *err);

typedef enum { SINK_NONE, SINK_HTTP, SINK_SQS, SINK_PUBSUB, SINK_RABBITMQ } SinkKind;

SinkKind sink_kind(const OperatorEventSettings *settings); /* The first that is set up. */
bool sink_is_set_up(const OperatorEventSettings *settings);
MUST_USE SinkOpener sink_open;

MUST_USE SinkOpener sqs_sink_open, pubsub_sink_open, rabbitmq_sink_open;
