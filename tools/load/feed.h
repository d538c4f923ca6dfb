/*
 * The bytes of each message. A payload is a stamp and a fixed filler, and topic names have one
 * length, so every frame is a copy of one pattern with a few bytes changed.
 *
 * With one publisher and wildcard subscribers, everybody is due the same bytes. The feed then keeps
 * the last window of them, and checking a whole read is one comparison.
 */
#pragma once

#include "tools/load/dialect.h"

struct stamp {
    uint64_t number;
    mono_ns due; /* when it was meant to be sent */
};

struct pattern {
    struct buf frame;
    size_t topic_at, id_at, stamp_at; /* 0 for a part that it lacks */
};

struct feed {
    const struct shape *shape;
    struct buf topics; /* their names, end to end */
    size_t topic_len;
    struct buf payload;
    struct pattern published, delivered;
    uint8_t *expected; /* a ring of `window` delivered frames, or NULL */
    uint64_t count;    /* one more than the highest number so far */
};

/* Returns false if memory runs out. The feed needs feed_fini() even then. */
bool feed_init(struct feed *feed, const struct shape *shape, const struct dialect *dialect);
void feed_fini(struct feed *feed);

/* The topic of a message. */
struct bytes feed_topic(const struct feed *feed, uint64_t number);
void feed_publish(struct feed *feed, struct buf *out, struct stamp stamp, uint16_t packet_id);
/* Returns false unless this is, byte for byte, a message that could have been published. */
bool feed_recognize(const struct feed *feed, const struct event *message, struct stamp *stamp);
/*
 * Returns a count of frames at the start of `in` that are exactly the messages from `number` on,
 * and adds their acks to `out`. It may be fewer than there are: 0 only means "parse these".
 */
size_t feed_match(struct feed *feed, struct bytes in, uint64_t number, struct buf *out);
