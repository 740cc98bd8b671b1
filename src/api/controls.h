/* controls.h: what requests may do to the Controls of a tenant or a destination.
 * Each change replaces them with a copy, in the call's arena. */
#pragma once

#include "api/call.h"

/* Applies the body's `delivery_policy`, if it has one. */
MUST_USE bool controls_read_policy(Call *call, const Controls **controls, Error *err);
/* Refuses a token's attempt to loosen the operator's limits. */
MUST_USE bool controls_check_policy(Call *call, const Destination *destination, Error *err);

void controls_pause(Call *call, const Controls **controls);
MUST_USE bool controls_resume(Call *call, const Controls **controls, Error *err);

/* If so, the save must begin a new epoch. */
bool controls_differ(Call *call, const Controls *before, const Controls *after);
