/* api_client.h: calls a running server's API, with the API key, and waits for each answer. */
#pragma once

#include "base/json.h"
#include "cli/command.h"

typedef struct ApiClient ApiClient;

// clang-format off
/* Those of every command that calls a server. */
#define CLIENT_FLAGS \
    {"url", "URL", .help = "The server. The default is the one that the settings describe."}, \
    CONFIG_FLAG
// clang-format on

/* `url` is such as http://127.0.0.1:3333. It borrows both. */
MUST_USE bool api_client_open(const Settings *settings, Str url, ApiClient **out, Error *err);
/* For a command: loads the settings, for the caller to free, and opens a client to the server that
 * they start, unless a URL was given. */
MUST_USE bool api_client_open_own(const Arguments *arguments, Settings *settings, ApiClient **out,
                                  Error *err);
void api_client_close(ApiClient *client); /* NULL is fine. */

/* The path follows /api/v1. Anything but a 2xx fails, with the server's own words: as
 * ERR_UNAVAILABLE if no other call would fare better. `answer` may be NULL. */
MUST_USE bool api_client_call(ApiClient *client, Arena *arena, const char *method, Str path,
                              Str body, Json **answer, Error *err);
