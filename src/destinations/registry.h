/* registry.h: the destination types, set up as the operator's settings say.
 * Threads: read-only once made, so any thread may share it. */
#pragma once

#include "base/json_writer.h"
#include "config/settings.h"
#include "destinations/sender.h"

typedef struct Registry Registry;

/* Checks templates, header names and the like; an error names the setting. The registry lives in
 * the arena, and borrows the settings and the rules. */
MUST_USE bool registry_new(Arena *arena, const Settings *settings, const OutboundRules *rules,
                           const Registry **out, Error *err);

/* The bodies of GET /destination-types and GET /destination-types/{type}; empty if unknown. */
Str registry_schemas(const Registry *registry);
Str registry_schema(const Registry *registry, Str type);

/* The `config` and `credentials` of a request, each NULL when absent. */
typedef struct {
    Json *config, *credentials;
    bool by_admin;
    bool is_trial; /* Nothing will be saved, so no service is asked about the credentials. */
} ConfigEdit;

/* Applies the edit to the destination's config and credentials, and checks the result. A
 * destination with no lane is being created; any other is being patched. May block on DNS. */
MUST_USE bool registry_configure(const Registry *registry, Arena *arena, const ConfigEdit *edit,
                                 Destination *destination, Error *err);

/* What the API shows: sensitive values masked, expired ones left out. */
typedef struct {
    StrMap config, credentials;
    Str target, target_url;
} DestinationView;

DestinationView registry_view(const Registry *registry, Arena *arena,
                              const Destination *destination);

/* For outside the API: the config without the places where a tenant may have put a token. */
StrMap registry_discreet_config(const Registry *registry, Arena *arena,
                                const Destination *destination);

/* The destination and `outbound` must outlive the sender. Fails if its stored config is no longer
 * valid. */
MUST_USE bool registry_open_sender(const Registry *registry, const Outbound *outbound,
                                   const Destination *destination, Sender **out, Error *err);
