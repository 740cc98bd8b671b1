/* bulk.h: the embedded store's part of store/bulk.h. The indexer takes its rows in like any others.
 */
#pragma once

#include "store/sql/bulk_ops.h"

extern const BulkOps sqlite_bulk;
