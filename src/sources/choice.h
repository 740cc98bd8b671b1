/* choice.h: which broker, if any, the settings make the publish queue. */
#pragma once

#include "config/settings.h"

typedef enum { QUEUE_NONE, QUEUE_SQS, QUEUE_SERVICE_BUS, QUEUE_PUBSUB, QUEUE_RABBITMQ } QueueBroker;

/* Fails for a queue that is named with no broker, and for a broker with no queue. */
MUST_USE bool queue_choose_broker(const QueueSettings *settings, QueueBroker *broker, Error *err);
