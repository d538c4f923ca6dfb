/* A stack of throttlers for one client: a message goes when all of them allow it. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

struct throttlers;
struct weir_throttler;

enum { THROTTLE_MAX_LIMITS = 8 };

/* A `throttle:` setting. All zeros is unthrottled. */
struct throttle_spec {
    size_t count;
    struct throttle_limit {
        const struct weir_throttler *throttler;
        uint64_t value; /* in the throttler's own unit */
    } limits[THROTTLE_MAX_LIMITS];
    uint64_t burst_ns;
    uint64_t buffer_bytes;
    /* Wall time less monotonic time. A client's first spec sets its throttlers' clock by this. */
    uint64_t clock_offset;
};

/* Opaque. NULL is a client that was never throttled, and every function accepts it. */
struct throttle;

/*
 * Makes *throttle follow `spec`, which it copies. What the client has used carries over, so that
 * no sequence of retunings grants a fresh burst. Returns false, and changes nothing, if memory
 * runs out.
 */
bool throttle_tune(struct throttle **throttle, const struct throttle_spec *spec, mono_ns now);
void throttle_free(struct throttle *throttle);

/* Whether it can ever delay a message. If not, the calls below may be skipped. */
bool throttle_is_active(const struct throttle *throttle);
/* When a message of this size may go; `now` or earlier means at once. Changes nothing. */
mono_ns throttle_ready_at(const struct throttle *throttle, size_t bytes, mono_ns now);
void throttle_charge(struct throttle *throttle, size_t bytes, mono_ns now);
/*
 * When a client that must wait until `ready_at` should wake. For a high per-second rate that is a
 * little later, within the burst, so that several messages share one write.
 */
mono_ns throttle_wake_at(const struct throttle *throttle, mono_ns ready_at, mono_ns now);

/* Appends what the client has used, in a form that means the same on any machine. */
void throttle_save(const struct throttle *throttle, mono_ns now, struct buf *out);

enum throttle_restored { THROTTLE_RESTORED, THROTTLE_DAMAGED, THROTTLE_NO_MEMORY };

/*
 * Replaces *throttle with what throttle_save() wrote, or on failure changes nothing. The time in
 * between counts as quiet, and a throttler that is not among `known` is left out. The limits are
 * those that were saved, so call throttle_tune() next.
 */
enum throttle_restored throttle_restore(struct throttle **throttle, struct bytes saved,
                                        const struct throttlers *known, mono_ns now,
                                        uint64_t wall_now);
