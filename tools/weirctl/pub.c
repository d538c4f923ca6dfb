#include "base/utf8.h"
#include "mqtt/encode.h"
#include "mqtt/topic.h"
#include "tools/weirctl/talk.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };

struct publisher {
    struct talk talk;
    struct mqtt_publish model;
    bool is_by_line, has_input_ended, has_sent_all;
    struct buf input;
    size_t used; /* of `input` */
    uint32_t in_flight;
};

static bool refuse_size(struct publisher *publisher)
{
    return job_fail(publisher->talk.job, EXIT_FAILURE,
                    "the message is over the broker's limit of %s",
                    units_format(UNIT_SIZE, publisher->talk.max_packet_size).text);
}

static bool send_message(struct publisher *publisher, struct bytes payload)
{
    struct mqtt_publish *publish = &publisher->model;
    publish->payload = payload;
    publish->packet_id = publish->packet_id % MQTT_MAX_PACKET_ID + 1;
    if (mqtt_packet_size(mqtt_publish_body_size(MQTT_V5, publish)) >
        publisher->talk.max_packet_size)
        return refuse_size(publisher);
    talk_send(&publisher->talk, (struct mqtt_packet){MQTT_PUBLISH, .publish = *publish});
    publisher->in_flight += publish->qos > 0;
    return true;
}

static bool has_room(const struct publisher *publisher)
{
    return publisher->in_flight < publisher->talk.receive_maximum;
}

/* Sends the messages that are whole, as far as the broker's window allows. */
static bool send_input(struct publisher *publisher)
{
    while (!publisher->has_sent_all && has_room(publisher)) {
        struct bytes rest = bytes_skip(buf_bytes(&publisher->input), publisher->used);
        const uint8_t *newline =
            publisher->is_by_line && rest.len ? memchr(rest.data, '\n', rest.len) : NULL;
        if (!newline && !publisher->has_input_ended)
            return rest.len <= publisher->talk.max_packet_size || refuse_size(publisher);
        publisher->has_sent_all = !newline;
        if (newline)
            rest.len = (size_t)(newline - rest.data);
        else if (publisher->is_by_line && !rest.len)
            break;
        publisher->used += rest.len + (newline != NULL);
        if (!send_message(publisher, rest))
            return false;
    }
    return true;
}

static bool read_input(struct publisher *publisher)
{
    buf_consume(&publisher->input, publisher->used);
    publisher->used = 0;
    uint8_t *room = buf_reserve(&publisher->input, READ_BYTES);
    ssize_t len = room ? read(STDIN_FILENO, room, READ_BYTES) : -1;
    if (len < 0)
        return job_fail(publisher->talk.job, EXIT_FAILURE, "cannot read: %s", strerror(errno));
    publisher->input.len += (size_t)len;
    publisher->has_input_ended = !len;
    return true;
}

static bool take_ack(struct publisher *publisher, const struct mqtt_packet *packet)
{
    if (packet->type != MQTT_PUBACK && packet->type != MQTT_PUBREC && packet->type != MQTT_PUBCOMP)
        return true;
    if (mqtt_reason_is_failure(packet->ack.reason))
        return talk_refused(&publisher->talk, "cannot publish to", publisher->talk.job->operands[0],
                            packet->ack.reason, packet->ack.props);
    if (packet->type == MQTT_PUBREC)
        mqtt_encode_bare_ack(&publisher->talk.link.out, MQTT_PUBREL, packet->ack.packet_id);
    else
        publisher->in_flight--;
    return true;
}

/* QoS 0 has no ack, so another exchange must show that the broker has read everything. */
static bool await_reading(struct talk *talk)
{
    struct mqtt_list nothing = {.packet_id = 1, .items = BYTES("\0\1#")};
    talk_send(talk, (struct mqtt_packet){MQTT_UNSUBSCRIBE, .list = nothing});
    struct mqtt_packet packet;
    while (talk_listen(talk, -1, &packet) == HEARD_PACKET)
        if (packet.type == MQTT_UNSUBACK)
            return true;
    return false;
}

static bool publish_all(struct publisher *publisher)
{
    while (send_input(publisher)) {
        if (publisher->has_sent_all && !publisher->in_flight)
            return publisher->model.qos || await_reading(&publisher->talk);
        bool wants_input = !publisher->has_input_ended && has_room(publisher);
        struct mqtt_packet packet;
        enum heard heard = talk_listen(&publisher->talk, wants_input ? STDIN_FILENO : -1, &packet);
        if (heard == HEARD_FAILURE ||
            !(heard == HEARD_INPUT ? read_input(publisher) : take_ack(publisher, &packet)))
            break;
    }
    return false;
}

static bool run(struct job *job)
{
    uint64_t qos = 1;
    struct bytes topic = bytes_str(job->operands[0]);
    if (!job_number(job, "qos", UNIT_COUNT, 0, 2, &qos))
        return false;
    if (!topic_is_name(topic) || !utf8_is_text(topic))
        return job_fail(job, EXIT_USAGE, "\"%.200s\" is no topic: one is UTF-8 text with no + or #",
                        topic.data);
    struct publisher publisher = {
        .model = {topic, .qos = (uint8_t)qos, .retain = job_flag(job, "retain")},
        .is_by_line = job_flag(job, "lines"),
        .has_input_ended = job->operand_count > 1,
    };
    if (publisher.has_input_ended)
        buf_append(&publisher.input, bytes_str(job->operands[1]));
    if (publisher.input.failed)
        return job_no_memory(job);
    bool is_done = talk_begin(&publisher.talk, job, NULL) && publish_all(&publisher);
    talk_end(&publisher.talk);
    buf_fini(&publisher.input);
    return is_done;
}

static const struct flag pub_flags[] = {
    {"retain", .doc = "Keep it for later subscribers; an empty payload removes what is kept"},
    {"lines", .doc = "Publish each line as a message of its own"},
    {0},
};

const struct command command_pub = {
    "pub",
    "TOPIC [PAYLOAD]",
    "Publish the payload, or else standard input",
    "weirctl pub prices/tea 12.5 --retain",
    1,
    2,
    {pub_flags, talk_flags},
    run,
};
