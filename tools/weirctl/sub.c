#include "base/escape.h"
#include "base/utf8.h"
#include "mqtt/encode.h"
#include "mqtt/topic.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/talk.h"
#include "tools/weirctl/terms.h"

#include <openssl/evp.h>
#include <stdio.h>

struct follower {
    struct talk talk;
    void (*format)(struct buf *line, const struct mqtt_publish *message);
    struct buf line;
    uint64_t wanted;
};

static void format_text(struct buf *line, const struct mqtt_publish *message)
{
    escape_text(line, message->topic);
    buf_append_byte(line, ' ');
    escape_text(line, message->payload);
}

static void format_raw(struct buf *line, const struct mqtt_publish *message)
{
    buf_append(line, message->payload);
}

static void format_json(struct buf *line, const struct mqtt_publish *message)
{
    struct bytes payload = message->payload;
    buf_printf(line, "{\"topic\":");
    escape_quoted(line, message->topic);
    if (utf8_is_text(payload)) {
        buf_printf(line, ",\"payload\":");
        escape_quoted(line, payload);
    } else {
        buf_printf(line, ",\"payload_base64\":\"");
        uint8_t *room = buf_reserve(line, (payload.len + 2) / 3 * 4 + 1);
        line->len += room ? (size_t)EVP_EncodeBlock(room, payload.data, (int)payload.len) : 0;
        buf_append_byte(line, '"');
    }
    buf_printf(line, ",\"qos\":%u,\"retain\":%s}", message->qos,
               message->retain ? "true" : "false");
}

static bool take_message(struct follower *follower, const struct mqtt_publish *message)
{
    buf_clear(&follower->line);
    follower->format(&follower->line, message);
    buf_append_byte(&follower->line, '\n');
    if (follower->line.failed)
        return job_no_memory(follower->talk.job);
    fwrite(follower->line.data, 1, follower->line.len, stdout);
    if (message->qos)
        mqtt_encode_bare_ack(&follower->talk.link.out,
                             message->qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, message->packet_id);
    follower->wanted--;
    return true;
}

static bool take_suback(struct talk *talk, const struct mqtt_list *suback)
{
    const struct job *job = talk->job;
    for (size_t i = 0; i < suback->items.len && i < job->operand_count; i++)
        if (mqtt_reason_is_failure(suback->items.data[i]))
            return talk_refused(talk, "cannot subscribe to", job->operands[i],
                                suback->items.data[i], suback->props);
    print_note("subscribed");
    return true;
}

static bool read_messages(struct follower *follower)
{
    struct talk *talk = &follower->talk;
    struct mqtt_packet packet;
    while (follower->wanted && !talk->job->status && talk_listen(talk, -1, &packet) == HEARD_PACKET)
        if (packet.type == MQTT_PUBLISH)
            take_message(follower, &packet.publish);
        else if (packet.type == MQTT_PUBREL)
            mqtt_encode_bare_ack(&talk->link.out, MQTT_PUBCOMP, packet.ack.packet_id);
        else if (packet.type == MQTT_SUBACK)
            take_suback(talk, &packet.list);
    return !talk->job->status;
}

static bool encode_filters(struct job *job, struct buf *items)
{
    uint64_t qos = 1;
    if (!job_number(job, "qos", UNIT_COUNT, 0, 2, &qos))
        return false;
    for (size_t i = 0; i < job->operand_count; i++) {
        struct mqtt_filter filter = {bytes_str(job->operands[i]), .qos = (uint8_t)qos};
        if (!topic_is_filter(filter.text) || !utf8_is_text(filter.text))
            return job_fail(job, EXIT_USAGE,
                            "\"%.200s\" is no filter: + or # fills a whole level, and # comes last",
                            job->operands[i]);
        mqtt_encode_filter(items, MQTT_SUBSCRIBE, &filter);
    }
    return !items->failed || job_no_memory(job);
}

static void subscribe(struct job *job, struct follower *follower, struct json_object *terms,
                      struct bytes filters)
{
    const char *policy =
        json_object_object_length(terms) ? json_object_to_json_string(terms) : NULL;
    if (talk_begin(&follower->talk, job, policy)) {
        talk_send(&follower->talk,
                  (struct mqtt_packet){MQTT_SUBSCRIBE, .list = {1, .items = filters}});
        read_messages(follower);
    }
    talk_end(&follower->talk);
}

static bool run(struct job *job)
{
    struct follower follower = {
        .format = job_flag(job, "json")  ? format_json
                  : job_flag(job, "raw") ? format_raw
                                         : format_text,
        .wanted = UNLIMITED,
    };
    struct buf filters = {0};
    struct json_object *terms = terms_from_flags(job);
    if (terms && job_number(job, "count", UNIT_COUNT, 1, UNLIMITED, &follower.wanted) &&
        encode_filters(job, &filters))
        subscribe(job, &follower, terms, buf_bytes(&filters));
    json_object_put(terms);
    buf_fini(&filters);
    buf_fini(&follower.line);
    return !job->status;
}

static const struct flag sub_flags[] = {
    {"count", "N", .doc = "Stop after this many messages"},
    {"raw", .doc = "Print payloads alone, byte for byte; not safe for a terminal"},
    {0},
};

const struct command command_sub = {
    "sub",
    "FILTER...",
    "Print messages, at a rate of your choosing",
    "weirctl sub 'prices/#' --messages_per_second 2 --conflate '#'",
    1,
    SIZE_MAX,
    {terms_request_flags, sub_flags, talk_flags},
    run,
};
