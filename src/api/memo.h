/* memo.h: an answer that can be costly to work out, shared by all who ask. It is kept for nine
 * times as long as it took, so however often they ask, the work takes a tenth of one thread at
 * most, and a cheap answer is always fresh. A failure is kept likewise. Threads: any worker.
 * Callers wait for the one that is doing the work. */
#pragma once

#include "base/error.h"

typedef struct Memo Memo;
typedef bool MemoWork(const void *context, Arena *arena, Str *answer, Error *err);

Memo *memo_new(MemoWork *work, const void *context);
void memo_free(Memo *memo);
MUST_USE bool memo_get(Memo *memo, Arena *arena, Str *answer, Error *err);
