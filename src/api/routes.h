/* routes.h: every route of the API: who may call it, where it runs, and its handler. */
#pragma once

#include "api/call.h"

typedef enum {
    ACCESS_PUBLIC,
    ACCESS_TENANT, /* The API key, or a tenant's token within that tenant. */
    ACCESS_ADMIN,
} Access;

typedef enum {
    WORK_ON_LOOP,
    WORK_READ,
    WORK_WRITE,   /* Changes the call's tenant. Runs again from the start after an ERR_CONFLICT. */
    WORK_HISTORY, /* Searches events or attempts, which can be slow. */
} Work;

typedef struct ApiRoute {
    const char *method;
    Str path;
    Access access;
    Work work;
    union {
        /* Runs on a worker, so it may block. It sets call->reply, or fails. */
        bool (*run)(Call *call, Error *err);
        /* For WORK_ON_LOOP. It must not block, and must lead to one http_respond(). */
        void (*start)(Call *call);
    };
    enum { BODY_ORDINARY, BODY_EVENT, BODY_BATCH } body; /* Which limit it is held to. */
    bool allows_no_tenant; /* The tenant in its path need not exist. */
    bool is_for_operator;  /* It needs no credential, and yet is kept off the public port. */
    bool is_for_scrapers;  /* Every SERVICE has it, and so does the metrics port. */
} ApiRoute;

/* NULL if there is none. The path and *params are percent-encoded. HEAD finds what GET does. */
const ApiRoute *route_find(Str method, Str path, PathParams *params);
/* The same for what browsers load, which is nearly any path that the API leaves over. */
const ApiRoute *route_find_page(Str method, Str path, PathParams *params);
bool route_is_on_port(const ApiRoute *route, Port port);
