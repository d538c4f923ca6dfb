#include "tools/load/feed.h"

#include "mqtt/encode.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ID_SIZE = 2 };

static void name_topics(struct feed *feed, char separator)
{
    const struct shape *shape = feed->shape;
    int digits = snprintf(NULL, 0, "%" PRIu64, shape->topics - 1);
    for (uint64_t i = 0; i < shape->topics; i++)
        buf_printf(&feed->topics, "%s%c%0*" PRIu64, shape->prefix, separator, digits, i);
    feed->topic_len = strlen(shape->prefix) + sizeof separator + (size_t)digits;
}

static size_t offset_of(struct bytes part, const struct buf *whole)
{
    ASSERT(part.data);
    const uint8_t *at = memmem(whole->data, whole->len, part.data, part.len);
    return at ? (size_t)(at - whole->data) : 0;
}

static bool pattern_init(struct pattern *pattern, const struct feed *feed, dialect_frame *encode,
                         bool has_id)
{
    struct bytes topic = feed_topic(feed, 0), payload = buf_bytes(&feed->payload);
    encode(&pattern->frame, feed->shape, topic, payload);
    if (pattern->frame.failed)
        return false;
    pattern->topic_at = offset_of(topic, &pattern->frame);
    pattern->id_at = has_id ? pattern->topic_at + topic.len : 0;
    pattern->stamp_at = offset_of(payload, &pattern->frame);
    return true;
}

bool feed_init(struct feed *feed, const struct shape *shape, const struct dialect *dialect)
{
    *feed = (struct feed){.shape = shape};
    name_topics(feed, dialect->separator);
    /* Bytes that no name holds, in a cycle that no power of two is a multiple of. */
    for (size_t i = 0; i < shape->payload_bytes; i++)
        buf_append_byte(&feed->payload, (uint8_t)(0x80 + i % 127));
    bool has_id = dialect->has_packet_ids && shape->qos;
    if (feed->topics.failed || feed->payload.failed ||
        !pattern_init(&feed->published, feed, dialect->publish, has_id) ||
        !pattern_init(&feed->delivered, feed, dialect->deliver, has_id))
        return false;
    if (shape->mode != MODE_STREAM || shape->publishers > 1 || shape->is_unicast ||
        shape->rate != UNLIMITED)
        return true;
    feed->expected = calloc(shape->window, feed->delivered.frame.len);
    return feed->expected;
}

void feed_fini(struct feed *feed)
{
    buf_fini(&feed->topics);
    buf_fini(&feed->payload);
    buf_fini(&feed->published.frame);
    buf_fini(&feed->delivered.frame);
    free(feed->expected);
}

struct bytes feed_topic(const struct feed *feed, uint64_t number)
{
    size_t topic = number % feed->shape->topics;
    return bytes_of(feed->topics.data + topic * feed->topic_len, feed->topic_len);
}

static void pattern_fill(const struct pattern *pattern, uint8_t *to, struct bytes topic,
                         struct stamp stamp)
{
    bytes_copy(to, buf_bytes(&pattern->frame));
    if (pattern->topic_at)
        bytes_copy(to + pattern->topic_at, topic);
    memcpy(to + pattern->stamp_at, &stamp, sizeof stamp);
}

static uint8_t *expected_frame(const struct feed *feed, uint64_t number)
{
    return feed->expected + number % feed->shape->window * feed->delivered.frame.len;
}

void feed_publish(struct feed *feed, struct buf *out, struct stamp stamp, uint16_t packet_id)
{
    const struct pattern *published = &feed->published;
    struct bytes topic = feed_topic(feed, stamp.number);
    uint8_t *to = buf_reserve(out, published->frame.len);
    if (!to)
        return;
    pattern_fill(published, to, topic, stamp);
    if (published->id_at)
        wire_put_uint(to + published->id_at, packet_id, ID_SIZE);
    out->len += published->frame.len;
    if (feed->expected)
        pattern_fill(&feed->delivered, expected_frame(feed, stamp.number), topic, stamp);
    feed->count = max_u64(feed->count, stamp.number + 1);
}

bool feed_recognize(const struct feed *feed, const struct event *message, struct stamp *stamp)
{
    if (message->payload.len != feed->payload.len)
        return false;
    memcpy(stamp, message->payload.data, sizeof *stamp);
    return stamp->number < feed->count &&
           (!feed->published.topic_at ||
            bytes_equal(message->topic, feed_topic(feed, stamp->number))) &&
           bytes_equal(bytes_skip(message->payload, sizeof *stamp),
                       bytes_skip(buf_bytes(&feed->payload), sizeof *stamp));
}

size_t feed_match(struct feed *feed, struct bytes in, uint64_t number, struct buf *out)
{
    if (!feed->expected)
        return 0;
    size_t size = feed->delivered.frame.len, id_at = feed->delivered.id_at;
    uint64_t until_wrap = feed->shape->window - number % feed->shape->window;
    size_t count = min_u64(min_u64(in.len / size, feed->count - number), until_wrap);
    uint8_t *expected = expected_frame(feed, number);
    uint8_t *ack = id_at ? buf_reserve(out, count * MQTT_BARE_ACK_SIZE) : NULL;

    /* The broker chooses packet ids, so whatever it chose is what we expect. */
    for (size_t at = id_at; ack && at < count * size; at += size) {
        memcpy(expected + at, in.data + at, ID_SIZE);
        ack = wire_put_uint(ack, MQTT_PUBACK << 12 | ID_SIZE, MQTT_BARE_ACK_SIZE - ID_SIZE);
        ack = mempcpy(ack, in.data + at, ID_SIZE);
    }
    if (!bytes_start_with(in, bytes_of(expected, count * size)))
        return 0;
    if (ack)
        out->len += count * MQTT_BARE_ACK_SIZE;
    return count;
}
