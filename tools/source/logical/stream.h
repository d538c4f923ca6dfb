/*
 * The replication connection. The state's `cursor` is the end of the last transaction that Weir has
 * whole. Only a large one is split: then `next` is where it commits, and `after` counts its changes
 * that Weir has. The server is told of a place only once Weir has made it durable.
 */
#pragma once

#include "tools/source/logical/slot.h"

/*
 * Applies changes until all before `until` are in Weir, or until `deadline`. The stream is opened
 * if need be, and stays open. It may call mode_reload().
 */
void stream_follow(struct source *source, lsn until, mono_ns deadline);
void stream_close(struct source *source);
