/* token.h: the JWT that lets a tenant act for itself. Pure: callers pass the wall clock in. */
#pragma once

#include "config/settings.h"

/* ERR_UNSUPPORTED when there is no secret to sign with. */
MUST_USE bool token_issue(Arena *arena, const Settings *settings, Str tenant_id, Micros now,
                          Str *token, Error *err);
/* Whether it has this server's signature, though it may have expired. */
bool token_is_signed(Arena *arena, const Settings *settings, Str token);
MUST_USE bool token_verify(Arena *arena, const Settings *settings, Str token, Micros now,
                           Str *tenant_id);
