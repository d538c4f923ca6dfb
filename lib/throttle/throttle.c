#include "throttle/stack.h"

#include <stdlib.h>

/* The longest that a message is held just so that others can share its write. */
#define MAX_BATCH_DELAY (5 * MILLISECOND)

static bool spec_has(const struct throttle_spec *spec, const struct weir_throttler *throttler)
{
    for (size_t i = 0; i < spec->count; i++)
        if (spec->limits[i].throttler == throttler)
            return true;
    return false;
}

static bool can_delay(const struct throttle_limit *limit)
{
    return limit->throttler != &throttler_unthrottled && limit->value != UNLIMITED;
}

/* The spec with only the limits that can delay a message. */
static struct throttle_spec in_force(const struct throttle_spec *spec)
{
    struct throttle_spec kept = *spec;
    kept.count = 0;
    for (size_t i = 0; i < spec->count; i++) {
        if (can_delay(&spec->limits[i])) {
            ASSERT(spec->limits[i].value > 0);
            kept.limits[kept.count++] = spec->limits[i];
        }
    }
    return kept;
}

static size_t words_needed(const struct throttle *old, const struct throttle_spec *spec)
{
    size_t words = 0;
    for (size_t i = 0; i < spec->count; i++)
        words += stack_slot_words(spec->limits[i].throttler);
    if (old)
        EACH_SLOT (slot, old, words)
            words += spec_has(spec, slot->throttler) ? 0 : stack_slot_words(slot->throttler);
    return words;
}

static struct weir_limit without_burst(struct weir_limit limit)
{
    limit.burst_ns = 0;
    return limit;
}

/* Gives a new slot what its throttler knew in the old stack. A newcomer starts with no credit. */
static void carry_over(struct slot *slot, const struct throttle *old, mono_ns now)
{
    struct weir_limit before = without_burst(slot->limit);
    EACH_SLOT (past, old, words) {
        if (past->throttler == slot->throttler) {
            memcpy(slot->state, past->state, slot->throttler->state_words * sizeof(uint64_t));
            before = past->limit;
            break;
        }
    }
    if (slot->throttler->retune)
        slot->throttler->retune(slot->state, &before, &slot->limit, now + old->clock_offset);
}

bool throttle_tune(struct throttle **throttle, const struct throttle_spec *spec, mono_ns now)
{
    struct throttle *old = *throttle;
    struct throttle_spec wanted = in_force(spec);
    if (!wanted.count && !throttle_is_active(old))
        return true;
    struct throttle *tuned =
        stack_new(words_needed(old, &wanted), old ? old->clock_offset : spec->clock_offset);
    if (!tuned)
        return false;
    for (size_t i = 0; i < wanted.count; i++)
        stack_push(tuned, wanted.limits[i].throttler,
                   (struct weir_limit){wanted.limits[i].value, spec->burst_ns, spec->buffer_bytes});
    tuned->active_words = tuned->words;
    if (old) {
        EACH_SLOT (slot, old, words)
            if (!spec_has(&wanted, slot->throttler))
                stack_push(tuned, slot->throttler, without_burst(slot->limit));
        EACH_SLOT (slot, tuned, words)
            carry_over(slot, old, now);
    }
    free(old);
    *throttle = tuned;
    return true;
}

void throttle_free(struct throttle *throttle)
{
    free(throttle);
}

bool throttle_is_active(const struct throttle *throttle)
{
    return throttle && throttle->active_words;
}

mono_ns throttle_ready_at(const struct throttle *throttle, size_t bytes, mono_ns now)
{
    if (!throttle)
        return now;
    uint64_t time = now + throttle->clock_offset, ready = time;
    EACH_SLOT (slot, throttle, active_words)
        ready = max_u64(ready, slot->throttler->ready_at(slot->state, &slot->limit, bytes, time));
    return ready == NEVER ? NEVER : clock_after(now, ready - time);
}

void throttle_charge(struct throttle *throttle, size_t bytes, mono_ns now)
{
    if (!throttle)
        return;
    EACH_SLOT (slot, throttle, active_words)
        slot->throttler->charge(slot->state, &slot->limit, bytes, now + throttle->clock_offset);
}

mono_ns throttle_wake_at(const struct throttle *throttle, mono_ns ready_at, mono_ns now)
{
    if (!throttle_is_active(throttle) || ready_at <= now)
        return ready_at;
    /* Most of the burst is left to make up for a timer that fires late. */
    uint64_t delay = MAX_BATCH_DELAY;
    EACH_SLOT (slot, throttle, active_words)
        delay = slot->throttler->forgives_lateness ? min_u64(delay, slot->limit.burst_ns / 4) : 0;
    return max_u64(ready_at, clock_after(now, delay));
}
