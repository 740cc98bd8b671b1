/* catalog.h: the tenants in use, cached in bounded memory for publishing and delivery.
 * Those that are missing at the same time are read together.
 * Threads: any. No call blocks. */
#pragma once

#include "store/store.h"

typedef struct Catalog Catalog;

Catalog *catalog_new(Store *store, size_t max_bytes);
void catalog_free(Catalog *catalog); /* Finishes the loads in progress first. NULL is fine. */

/* The tenant, which need not exist, for the caller to release. NULL if it is not cached. */
Tenant *catalog_peek(Catalog *catalog, Str id);

/* The caller keeps it alive, and the id too, until `done` resumes. */
typedef struct {
    Link link; /* The catalog's, as is the next. */
    Op *done;
    Tenant *tenant; /* Out: for the caller to release. NULL if the store failed. */
} CatalogLoad;

void catalog_load(Catalog *catalog, Str id, CatalogLoad *load, Op *done);
/* The same, unless it is cached: then it is true, sets the tenant, and leaves `done` alone. */
bool catalog_get(Catalog *catalog, Str id, CatalogLoad *load, Op *done);

/* Call after every attempt to change the tenant, and before telling anyone of the change. */
void catalog_forget(Catalog *catalog, Str id);
/* Call with each committed change. Forgets its tenant if another node has changed it. */
void catalog_check(Catalog *catalog, const Change *change);
