/* services.h: the rest of the node, as the API's handlers reach it. */
#pragma once

#include "api/memo.h"
#include "sources/intake.h"

typedef struct Membership Membership;

/* route_is_on_port() says which routes each has. */
typedef enum {
    PORT_MAIN,
    PORT_PUBLIC,  /* For tenants, who may be anywhere. It takes their tokens, and nothing else. */
    PORT_METRICS, /* For scrapers, which need no key there. */
    PORT_COUNT,
} Port;

/* All borrowed until api_free(). With SERVICE=log there are only the settings. */
typedef struct {
    const Settings *settings;
    const Registry *registry;
    Store *store;
    Catalog *catalog;
    Schedule *schedule;
    Engine *engine;
    Publisher *publisher;
    Intake *intake; /* NULL without a publish queue. */

    /* The API fills these in itself. */
    int public_port; /* As bound, or 0. */
    Memo *backlog, *worst_destinations;
    Membership *membership;
    struct Pages *pages;
} ApiServices;
