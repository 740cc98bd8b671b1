/* sender.h: what delivery asks of a destination type.
 * Threads: a Sender lives on one delivery loop, and no call blocks. */
#pragma once

#include "base/loop.h"
#include "model/event.h"
#include "model/tenant.h"
#include "net/client/outbound.h"

typedef enum {
    SEND_DELIVERED,   /* The far side acknowledged it. */
    SEND_REFUSED,     /* This message failed, which says nothing of the destination's capacity. */
    SEND_THROTTLED,   /* It is up, and asked to be sent less. */
    SEND_UNREACHABLE, /* No connection, no answer in time, or an answer that it is down. */
    SEND_GONE,        /* It asked never to be sent anything again. */
    SEND_POSTPONED,   /* Nothing was sent, through a fault on our side: no attempt is spent. */
} SendStatus;

static inline bool send_status_is_congestion(SendStatus status)
{
    return status == SEND_THROTTLED || status == SEND_UNREACHABLE;
}

/* Its text is static or in the message's arena. */
typedef struct {
    SendStatus status;
    Str code;
    Str cause;          /* Unless delivered: why, in plain words. */
    Str response_data;  /* JSON object, or empty. */
    Micros retry_after; /* 0 unless the destination asked for a wait. */
} SendResult;

typedef struct {
    Op op; /* Its home is the sender's loop, where it may be resumed directly. */
    Arena *arena;
    const Event *event;
    Micros time; /* Of this attempt, by the wall clock. */
    Micros timeout;
    SendResult result;
} Message;

/* The first member of each type's own struct. One serves one version of one destination. */
typedef struct Sender {
    /* Fills in the result and resumes the Op, exactly once and never from inside this call.
     * Messages come in runs, so a type with a batch call can gather them until the loop's turn
     * ends. All that it needs for a message it takes from the message's arena. */
    void (*send)(struct Sender *sender, Message *message);
    /* Called with no message in progress, or at shutdown. Then the HTTP clients and the messages
     * have been freed already, and nothing may be resumed. The loop turns once more after it. */
    void (*close)(struct Sender *sender);
} Sender;

/* The result for a message that could not be built or sent at all: code "ERR". */
SendResult send_result_error(Arena *arena, Str reason);
/* The same, for a failure of any status. It copies the reason. */
SendResult send_result_failure(Arena *arena, SendStatus status, Str reason);
SendResult send_result_ok(Str response_data); /* Code "OK". */
/* What a failure to reach the far side, or to hear from it, means for a delivery. */
SendStatus send_status_of_outcome(HttpOutcome outcome);

/* From inside send(), having sent nothing: ends the message with send_result_error(). */
void send_refuse(Message *message, Str reason);
