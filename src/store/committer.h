/* committer.h: the thread that writes a store's changes. It commits whatever arrived during the
 * previous commit as one batch, so batches grow with the load and need no timer.
 * Threads: any may call it. */
#pragma once

#include "base/error.h"
#include "store/change.h"

typedef struct Committer Committer;

typedef struct {
    /* Commits all of the changes or none. With an empty batch it must still find out whether the
     * store can be written. ERR_INTERNAL means that one of the changes may be to blame. */
    bool (*commit)(void *context, const List *batch, Error *err);
    /* Runs once a batch has been answered. Returns the monotonic time by which it wants another,
     * even an empty one, or TIME_NEVER. */
    Micros (*follow_up)(void *context);
    void (*rest)(void *context); /* Runs once, when batches have stopped coming. May be NULL. */
    void *context;
} CommitterOptions;

Committer *committer_start(CommitterOptions options);
void committer_stop(Committer *committer); /* Commits what was submitted first. NULL is fine. */

void committer_submit(Committer *committer, Change *change);
/* Submits the change and waits for it. */
MUST_USE bool committer_run(Committer *committer, Change *change, Error *err);
/* Has it find out now whether the store can be written. Does not block. */
void committer_probe(Committer *committer);
bool committer_is_healthy(Committer *committer);
