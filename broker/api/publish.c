/* POST /v1/publish/TOPIC */
#include "broker/api/calls.h"
#include "broker/api/durable.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "mqtt/encode.h"
#include "mqtt/topic.h"

struct publish_query {
    uint64_t qos;
    bool retain;
};

static const struct setting query_rows[] = {
    {SETTING(struct publish_query, qos, setting_number), .max = 2, .may_be_zero = true},
    {SETTING(struct publish_query, retain, setting_flag)},
};

static const struct settings_table query_table =
    SETTINGS_TABLE(struct publish_query, query_rows, NULL);

static void answer(struct http_request *request)
{
    struct publish_query query = {0};
    if (!query_read(request, &query_table, &query))
        return;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_bytes(&out, "topic", request->params[0]);
    reply_number(&out, "qos", query.qos);
    reply_flag(&out, "retain", query.retain);
    reply_send(request, &out);
}

static void refuse(struct http_request *request, uint8_t reason, const char *why)
{
    static const struct {
        uint8_t reason;
        int status;
        const char *code;
    } refusals[] = {
        {MQTT_NOT_AUTHORIZED, 403, "forbidden"},
        {MQTT_TOPIC_INVALID, 400, "bad_topic"},
        {MQTT_PAYLOAD_FORMAT_INVALID, 400, "bad_payload"},
        {MQTT_PACKET_TOO_LARGE, 413, "body_too_large"},
        {MQTT_QUOTA_EXCEEDED, 429, "quota_exceeded"},
        {MQTT_UNSPECIFIED_ERROR, 503, "unavailable"}, /* and any other */
    };
    if (why == keeper_fault(&api_hub(request)->keeper) && !durable_is_possible(request))
        return;
    size_t i = 0;
    while (i + 1 < COUNT_OF(refusals) && refusals[i].reason != reason)
        i++;
    http_respond_error(request, refusals[i].status, refusals[i].code,
                       "cannot publish to \"%.200s\": %s", request->params[0].data, why);
}

/* What decoding and the role would say of the same message over MQTT. */
static uint8_t check(const struct http_request *request, const struct mqtt_publish *publish,
                     const char **why)
{
    struct rights rights = {.role = request->identity.role,
                            .user = bytes_str(request->identity.user)};
    uint64_t most = min_u64(api_hub(request)->config->limits.max_packet_size, MQTT_MAX_VARINT);
    if (!topic_is_name(publish->topic)) {
        *why = "a topic has at most 65,535 bytes, and no + or #";
        return MQTT_TOPIC_INVALID;
    }
    if (!session_may_publish(&rights, publish->topic)) {
        *why = "the caller's role may not publish there";
        return MQTT_NOT_AUTHORIZED;
    }
    if (mqtt_packet_size(mqtt_publish_body_size(MQTT_V311, publish)) > most) {
        *why = "the message is over limits.max_packet_size";
        return MQTT_PACKET_TOO_LARGE;
    }
    return MQTT_SUCCESS;
}

void publish_post(struct http_request *request)
{
    struct publish_query query = {0};
    if (!query_read(request, &query_table, &query))
        return;
    struct hub *hub = api_hub(request);
    const struct mqtt_publish publish = {
        .topic = request->params[0],
        .payload = request->body,
        .qos = (uint8_t)query.qos,
        .retain = query.retain,
    };
    const char *why = NULL;
    hub->keeper.owes_sync = false;
    uint8_t reason = check(request, &publish, &why);
    if (reason == MQTT_SUCCESS)
        reason = hub_publish(hub, &publish, NULL, &why);
    else
        hub->counters.messages_refused++;
    if (reason != MQTT_SUCCESS)
        refuse(request, reason, why);
    else if (publish.qos && hub->keeper.owes_sync)
        durable_answer(request, answer);
    else
        answer(request);
    hub_relieve(hub);
}
