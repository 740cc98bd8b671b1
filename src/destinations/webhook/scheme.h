/* scheme.h: the headers that the operator's settings put on every webhook, worked out once.
 * Threads: read-only once made, so any thread may share it. */
#pragma once

#include "destinations/webhook/signer.h"

typedef struct {
    Str name;
    const Template *value;
} PlainHeader;

/* A signature, with the headers that a receiver needs to check it. */
typedef struct {
    const PlainHeader *headers;
    size_t header_count;
    Str signature_name; /* Empty: no signature, and no signer. */
    Signer signer;
} HeaderGroup;

typedef enum {
    GROUP_PRIMARY,
    GROUP_COMPAT,
    GROUP_STANDARD, /* The Standard Webhooks headers that go beside default mode's. */
    GROUP_COUNT,
} GroupKind;

typedef struct {
    const WebhookSettings *settings;
    Str prefix;
    HeaderGroup groups[GROUP_COUNT]; /* One that is not in use is zeroed. */
    size_t header_count;             /* In all groups, signatures included. */
    const Template *secret_template;
} WebhookScheme;

/* An error names the setting. The scheme lives in the arena and borrows the settings. */
MUST_USE bool webhook_scheme_new(Arena *arena, const DestinationSettings *settings,
                                 const WebhookScheme **out, Error *err);

bool header_group_has(const HeaderGroup *group, Str name);
bool webhook_scheme_has(const WebhookScheme *scheme, Str name); /* In any group. */

/* Whether the primary signature can be made with it. */
bool webhook_secret_is_usable(const WebhookScheme *scheme, Arena *arena, Str secret);
MUST_USE bool webhook_secret_generate(const WebhookScheme *scheme, Arena *arena, Str *secret,
                                      Error *err);
