/*
 * A throttle as bytes. No bytes stand for NULL. Otherwise, with every number a little-endian word:
 *
 *     format, the throttlers' clock, then for each slot, those in force first:
 *     name length, name, in force, value, burst, buffer, state length, state...
 */
#include "throttle/stack.h"

#include <endian.h>

enum { FORMAT = 1 };

static void put_word(struct buf *out, uint64_t word)
{
    word = htole64(word);
    buf_append(out, bytes_of(&word, sizeof word));
}

void throttle_save(const struct throttle *throttle, mono_ns now, struct buf *out)
{
    if (!throttle)
        return;
    put_word(out, FORMAT);
    put_word(out, now + throttle->clock_offset);
    EACH_SLOT (slot, throttle, words) {
        struct bytes name = bytes_str(slot->throttler->name);
        put_word(out, name.len);
        buf_append(out, name);
        put_word(out, (const uint64_t *)slot < throttle->slots + throttle->active_words);
        put_word(out, slot->limit.value);
        put_word(out, slot->limit.burst_ns);
        put_word(out, slot->limit.buffer_bytes);
        put_word(out, slot->throttler->state_words);
        for (size_t i = 0; i < slot->throttler->state_words; i++)
            put_word(out, slot->state[i]);
    }
}

struct input {
    struct bytes rest;
    bool is_damaged;
};

static struct bytes take_bytes(struct input *in, uint64_t len)
{
    in->is_damaged |= len > in->rest.len;
    struct bytes taken = bytes_of(in->rest.data, in->is_damaged ? 0 : len);
    in->rest = bytes_skip(in->rest, taken.len);
    return taken;
}

static uint64_t take_word(struct input *in)
{
    uint64_t word = 0;
    bytes_copy(&word, take_bytes(in, sizeof word));
    return le64toh(word);
}

static void restore_slot(struct throttle *throttle, struct input *in,
                         const struct throttlers *known)
{
    const struct weir_throttler *throttler = throttlers_find(known, take_bytes(in, take_word(in)));
    bool is_active = take_word(in);
    struct weir_limit limit;
    limit.value = take_word(in);
    limit.burst_ns = take_word(in);
    limit.buffer_bytes = take_word(in);
    uint64_t words = take_word(in);
    in->is_damaged |= !limit.value || words > WEIR_MAX_STATE_WORDS;
    struct input state = {.rest = take_bytes(in, words * sizeof(uint64_t))};
    /* State of another length is from another edition of the plug-in. */
    if (in->is_damaged || !throttler || throttler->state_words != words)
        return;
    struct slot *slot = stack_push(throttle, throttler, limit);
    for (size_t i = 0; i < words; i++)
        slot->state[i] = take_word(&state);
    if (is_active)
        throttle->active_words = throttle->words;
}

enum throttle_restored throttle_restore(struct throttle **throttle, struct bytes saved,
                                        const struct throttlers *known, mono_ns now,
                                        uint64_t wall_now)
{
    struct throttle *restored = NULL;
    if (saved.len) {
        struct input in = {.rest = saved};
        in.is_damaged = take_word(&in) != FORMAT;
        /* If the date has been set back, the clock carries on from where it stopped. */
        uint64_t time = max_u64(take_word(&in), wall_now);
        /* A slot takes less room in memory than it does here. */
        restored = stack_new(saved.len / sizeof(uint64_t), time - now);
        if (!restored)
            return THROTTLE_NO_MEMORY;
        while (in.rest.len && !in.is_damaged)
            restore_slot(restored, &in, known);
        if (in.is_damaged) {
            throttle_free(restored);
            return THROTTLE_DAMAGED;
        }
    }
    throttle_free(*throttle);
    *throttle = restored;
    return THROTTLE_RESTORED;
}
