/* disk_watch.h: sets Store.is_low_on_space for an embedded store. It looks at the disk shortly
 * after a write, and otherwise only while events are being refused. */
#pragma once

#include "store/store.h"

typedef struct DiskWatch DiskWatch;

typedef struct {
    int64_t free_bytes; /* With the pages that the store can use again. */
    int64_t total_bytes;
    bool is_low, refuses_events;
} DiskState;

typedef struct {
    Store *store;
    const char *path; /* Of any file on its disk. Borrowed. */
    /* Free bytes. 0 chooses by the size of the disk, and less than that is off. */
    int64_t alert_below, refuse_below;
    /* Called on the watch's thread when either is crossed, and again later if it fails. */
    bool (*alert)(void *context, DiskState state);
    void *context;
} DiskWatchOptions;

/* With no store, and so no count of the pages that it could use again. */
DiskState disk_look_once(DiskWatchOptions options);

DiskWatch *disk_watch_start(DiskWatchOptions options); /* Returns after a first look. */
void disk_watch_stop(DiskWatch *watch); /* Before the store is closed. NULL is fine. */
