#include "broker/mqtt/express.h"

#include "broker/mqtt/draft.h"
#include "mqtt/encode.h"

#define ALWAYS_INLINE __attribute__((always_inline)) inline

enum {
    MOST_FRAMING = 8, /* by which a packet can exceed msg->size */
    SHORT_FIELD = 8 * MSG_PADDING,
};

/* Short fields go in whole blocks, which both sides have padding for: that beats a call. */
static ALWAYS_INLINE uint8_t *copy_field(void *to, struct bytes from)
{
    if (UNLIKELY(from.len > SHORT_FIELD))
        return bytes_copy(to, from);
    size_t done = 0;
    do {
        memcpy((uint8_t *)to + done, from.data + done, MSG_PADDING);
        done += MSG_PADDING;
        __asm__("" : "+r"(done)); /* or the compiler turns the loop back into a call */
    } while (done < from.len);
    return (uint8_t *)to + from.len;
}

/* What one stretch of the queue may use, and what it has used. */
struct stretch {
    const struct ring_entry *next, *end;
    uint8_t *at, *full;
    size_t max_size, bytes;
    struct inflight *inflight;
    struct flow *flow;
};

/* Encodes messages that arrived together and go at the same QoS, so neither is looked up again. */
static ALWAYS_INLINE void send_alike(struct stretch *stretch, enum mqtt_version version,
                                     uint8_t qos)
{
    const struct ring_entry *entry = stretch->next, *const end = stretch->end;
    uint8_t *at = stretch->at, *const full = stretch->full;
    const size_t max_size = stretch->max_size;
    const mono_ns arrived = entry->msg->arrived;
    size_t bytes = 0;
    for (; entry < end && at < full; entry++) {
        if (UNLIKELY(entry->kind != ENTRY_MESSAGE || entry->tag))
            break;
        struct msg *msg = entry->msg;
        struct delivery delivery = pull_delivery_of(msg, entry->grant, 0);
        if (UNLIKELY(msg->arrived != arrived || delivery.grant.qos != qos ||
                     msg->expires != NEVER || msg->size > max_size ||
                     (version == MQTT_V5 && (delivery.grant.id || delivery.grant.has_many_ids))))
            break;
        struct mqtt_publish publish = draft_publish_of(delivery);
        publish.qos = qos;
        bytes += msg->size;
        if (qos) {
            publish.packet_id = inflight_id_at(stretch->inflight, stretch->inflight->len);
            inflight_add(stretch->inflight, stretch->flow, delivery);
        }
        at = mqtt_put_publish_head(at, version, &publish, mqtt_publish_body_size(version, &publish),
                                   copy_field);
        at = copy_field(at, publish.payload);
        if (!qos)
            msg_unref(msg);
    }
    stretch->next = entry;
    stretch->at = at;
    stretch->bytes += bytes;
}

/* Spelled out, so that each case gets a loop without the others' branches. */
static void send_some(struct stretch *stretch, enum mqtt_version version, uint8_t qos)
{
    if (version == MQTT_V5)
        qos ? send_alike(stretch, MQTT_V5, 1) : send_alike(stretch, MQTT_V5, 0);
    else
        qos ? send_alike(stretch, MQTT_V311, 1) : send_alike(stretch, MQTT_V311, 0);
}

/* A short queue of messages that no other client has read is scattered, and none is in the cache.
 */
static void warm_up(const struct ring_entry *first, size_t count)
{
    enum { SHORT_QUEUE = 128, LINE = 64 };
    if (count > SHORT_QUEUE || first->kind != ENTRY_MESSAGE || first->msg->refs > 1)
        return;
    for (const struct ring_entry *entry = first; entry < first + count; entry++)
        for (size_t offset = 0; offset < 3 * LINE; offset += LINE)
            __builtin_prefetch((const char *)entry->msg + offset);
    __asm__ volatile(""); /* or the compiler sees a function with no effect */
}

void express_send(struct client *client, struct pull *pull, struct batch *batch, size_t room)
{
    struct flow *flow = pull->flow;
    const struct ring_entry *first = NULL;
    size_t count = client->max_aliases_out ? 0 : pull_span(pull, &first);
    if (!count || client->max_packet_size <= MOST_FRAMING)
        return;
    uint8_t *start =
        buf_reserve(&batch->bytes, room + DRAFT_LENT_PAYLOAD + MOST_FRAMING + MSG_PADDING);
    if (!start)
        return;
    warm_up(first, count);
    struct stretch stretch = {
        .next = first,
        .at = start,
        .full = start + room,
        .max_size = min_u64(DRAFT_LENT_PAYLOAD, client->max_packet_size - MOST_FRAMING),
        .inflight = client_session(client)->inflight,
        .flow = flow,
    };
    for (const struct ring_entry *from = NULL; stretch.next != from &&
                                               stretch.next < first + count &&
                                               stretch.next->kind == ENTRY_MESSAGE;) {
        from = stretch.next;
        mono_ns arrived = from->msg->arrived;
        uint8_t qos = pull_delivery_of(from->msg, from->grant, 0).grant.qos;
        size_t most = !qos                  ? count
                      : flow->is_persistent ? 0
                                            : inflight_room(stretch.inflight, flow);
        stretch.end = from + min_u64(most, (size_t)(first + count - from));
        send_some(&stretch, client->version, qos);
        pull_note_wait(pull, arrived, (size_t)(stretch.next - from));
    }
    batch->bytes.len += (size_t)(stretch.at - start);
    pull_take_span(pull, (size_t)(stretch.next - first), stretch.bytes);
}
