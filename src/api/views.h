/* views.h: the JSON in which the API shows each kind of object. Pure; results are in the arena. */
#pragma once

#include "deliver/terms.h"
#include "publish/publish.h"
#include "store/dead_letters.h"
#include "store/progress.h"

Str view_tenant(Arena *arena, const Tenant *tenant);

typedef enum { WITH_CREDENTIALS, WITHOUT_CREDENTIALS } Disclosure;

Str view_destination(Arena *arena, const Registry *registry, const Destination *destination,
                     Disclosure disclosure, Str health);
/* For that last argument, which may otherwise be empty. */
Str view_health(Arena *arena, const LaneProgress *progress, const Terms *terms);

Str view_event(Arena *arena, const Event *event, Str deliveries); /* JSON, or empty. */

/* Shows the response and the payload if they were loaded. `event` may be NULL, and `destination`,
 * which is JSON, may be empty. */
Str view_attempt(Arena *arena, const Attempt *attempt, const Event *event, Str destination);

Str view_publish_result(Arena *arena, const PublishResult *result); /* Of one that was accepted. */
Str view_dead_letter(Arena *arena, const DeadLetter *letter);       /* With its body, if loaded. */
