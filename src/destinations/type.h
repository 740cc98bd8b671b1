/* type.h: what makes a destination type: two tables of fields and a few functions. Its schema,
 * validation and masking follow from the fields. To add one, list it in registry.c. */
#pragma once

#include "destinations/fields.h"
#include "destinations/registry.h"

/* What the set-up form shows. Files in DESTINATIONS_METADATA_PATH/<folder> override it. */
typedef struct {
    const char *folder;
    const char *label, *description;
    const char *icon;                   /* SVG. */
    const char *instructions;           /* Markdown. */
    const char *setup_href, *setup_cta; /* Optional: a link, and its text. */
} TypeDescription;

/* What a type's functions work with. Read-only after setup(), and shared by every thread. */
typedef struct {
    const DestinationSettings *settings;
    const OutboundRules *rules;
    const TypeDescription *description;
    const void *state; /* The type's own. */
} TypeContext;

/* A write to a destination. */
typedef struct {
    Arena *arena;
    bool by_admin, is_trial; /* As in ConfigEdit. */
    Micros now;
    const Destination *before;  /* NULL when it is being created. */
    StrMap request_credentials; /* Only those in the request, declared or not. */
    /* With the request merged in, undeclared keys dropped, and every field checked. */
    StrMap config, credentials;
} Revision;

typedef struct {
    const char *name;
    const Field *config_fields, *credential_fields;
    const TypeDescription *description;

    /* Optional; once, at start-up. May set the context's state and description. */
    bool (*setup)(TypeContext *context, Arena *arena, Error *err);
    /* Optional: the type's own rules, and values that it fills in. May block briefly. */
    bool (*configure)(const TypeContext *context, Revision *revision, Error *err);
    /* Gives the view, which is already masked, its target. */
    void (*view)(Arena *arena, const Destination *destination, DestinationView *view);
    /* Every required field is there, but may have been stored under other settings. */
    bool (*open)(const TypeContext *context, const Outbound *outbound,
                 const Destination *destination, Sender **out, Error *err);
} DestinationType;

extern const DestinationType webhook_type, hookdeck_type, aws_sqs_type, aws_kinesis_type,
    aws_s3_type, aws_eventbridge_type, gcp_pubsub_type, azure_servicebus_type, rabbitmq_type,
    kafka_type, cloudflare_queues_type;

/* Wraps the path of a 16 by 16 line drawing. */
#define ICON(path)                                                                                \
    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"16\" height=\"16\" viewBox=\"0 0 16 16\" " \
    "fill=\"none\" stroke=\"currentColor\" stroke-width=\"1.5\" stroke-linecap=\"round\" "        \
    "stroke-linejoin=\"round\"><path d=\"" path "\"/></svg>"

bool type_offers(const TypeContext *context, const Field *field);

/* An address that has since become refused must not block, say, rotating a leaked secret. So
 * configure() checks only those that the write changes. */
bool revision_changes(const Revision *revision, const char *config_key);

/* For configure(): fails, naming <section>.<key>, if the guard refuses the host. */
MUST_USE bool type_check_host(const TypeContext *context, const char *section, const char *key,
                              Str host, Error *err);
/* For configure(): if the write changes config.<key>, it must be a URL that the guard allows. */
MUST_USE bool type_check_url(const TypeContext *context, const Revision *revision, const char *key,
                             Error *err);
