/* failure.h: what AWS's errors mean, in words that say what to fix. Pure. */
#pragma once

#include "brokers/aws/endpoint.h"
#include "brokers/aws/sigv4.h"
#include "net/client/http_client.h"

typedef enum {
    AWS_OK,
    AWS_UNANSWERED, /* See the outcome. */
    AWS_THROTTLED,
    AWS_DOWN,        /* For the moment. */
    AWS_BAD_CONTENT, /* Of a batch, one entry may be all that is wrong. */
    AWS_REFUSED,
} AwsFault;

typedef struct {
    AwsFault fault;
    HttpOutcome outcome;
    Str code;  /* AWS's own, if it gave one. */
    Str cause; /* Never holds a key. */
} AwsFailure;

/* What was asked, of whom, and with which keys. */
typedef struct {
    const AwsService *service;
    const char *action;
    AwsKeys keys;
} AwsAsked;

/* AWS_OK for any 2xx. */
AwsFailure aws_failure_of_response(Arena *arena, const AwsAsked *asked,
                                   const HttpResponse *response);
/* For an entry of a batch that the reply does not acknowledge. It may give no code either. */
AwsFailure aws_failure_of_entry(Arena *arena, const AwsAsked *asked, Str code, Str message);
/* For a 2xx that lacks what it should hold. */
AwsFailure aws_failure_of_nonsense(Arena *arena, const AwsAsked *asked);

/* The text of the first element of that name, or the zero Str. AWS's XML needs no more. */
Str aws_xml_text(Arena *arena, Str xml, const char *name);
