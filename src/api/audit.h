/* audit.h: the log of who changed what. It names objects, and never shows their contents. */
#pragma once

#include "api/call.h"
#include "telemetry/record.h"

static inline LogField audit_actor(const Call *call)
{
    return LOG_TEXT("actor", call->by_admin ? "admin" : "tenant");
}

/* Logs it, and exports it to OpenTelemetry. It takes a log line's fields. */
#define audit(call, action, ...)                       \
    (log_info(action, __VA_ARGS__, audit_actor(call)), \
     audit_export((call)->span, action, __VA_ARGS__, audit_actor(call)))

static inline void audit_tenant(const Call *call, const char *action)
{
    audit(call, action, LOG_STR("tenant_id", call->tenant_id));
}

static inline void audit_destination(const Call *call, const char *action,
                                     const Destination *destination)
{
    audit(call, action, LOG_STR("tenant_id", destination->tenant_id),
          LOG_STR("destination_id", destination->id),
          LOG_STR("destination_type", destination->type));
}
