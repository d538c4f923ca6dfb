/*
 * What a soak does through Weir's API: it reads counters, reloads, retunes and keeps tables. Calls
 * block, so while clients run they are made on a thread, which reads nothing that clients change.
 * Each function accepts a NULL watcher, which is a broker with no such API.
 */
#pragma once

#include <stdbool.h>

struct soak;
struct watcher;

/* Sets soak->watcher, and makes the tables. Returns false, and logs why, if that fails. */
bool watcher_open(struct soak *soak);
void watcher_start(struct watcher *watcher);
/* Fills in the measures that it knows. */
void watcher_read(const struct watcher *watcher, double *values);
/* No more reloads or retunings, and the overrides are lifted. */
void watcher_stop_meddling(struct watcher *watcher);
void watcher_stop(struct watcher *watcher);
/* Once it has stopped: holds the counters and the tables to what the clients saw. */
void watcher_compare(struct watcher *watcher);
/* Removes the tables. */
void watcher_close(struct watcher *watcher);
