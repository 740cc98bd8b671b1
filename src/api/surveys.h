/* surveys.h: the operator's views across all tenants, as JSON. Each is a MemoWork whose context is
 * the ApiServices. */
#pragma once

#include "api/memo.h"

MemoWork describe_backlog, describe_worst_destinations;
