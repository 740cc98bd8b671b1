/* inspect.h: a look at an embedded store; see store/inspection.h. It blocks. */
#pragma once

#include "store/inspection.h"
#include "store/keyring.h"
#include "store/sqlite/data_dir.h"

MUST_USE bool sqlite_store_inspect(const DataDir *dir, EncryptionSecrets secrets, StoreFacts *facts,
                                   Error *err);
