#include "broker/session/will.h"

#include "broker/session/saved.h"

static uint8_t *keep(uint8_t *at, struct bytes *field)
{
    uint8_t *end = bytes_copy(at, *field);
    field->data = at;
    return end;
}

bool will_set(struct session *session, const struct mqtt_publish *publish, uint32_t delay_seconds)
{
    size_t size = publish->topic.len + publish->props.raw.len + publish->payload.len;
    struct will *will = session_extras(session) ? malloc(sizeof *will + size) : NULL;
    if (!will)
        return false;
    *will = (struct will){.publish = *publish, .delay_seconds = delay_seconds};
    uint8_t *at = keep(will->data, &will->publish.topic);
    keep(keep(at, &will->publish.props.raw), &will->publish.payload);
    will_discard(session);
    session->extras->will = will;
    return true;
}

void will_discard(struct session *session)
{
    if (!session->extras)
        return;
    free(session->extras->will);
    session->extras->will = NULL;
}

void will_publish(struct session *session)
{
    struct will *will = session->extras ? session->extras->will : NULL;
    if (!will)
        return;
    session->extras->will = NULL;
    const char *why = "it no longer has the right to publish there";
    saved_touch(session);
    struct rights rights = session_rights(session);
    if (!session_may_publish(&rights, will->publish.topic) ||
        hub_route(session_hub(session), &will->publish, &session->subscriber, &why))
        session_log(session, LOG_LEVEL_WARNING, "will_refused", "its will to %.*s was not sent: %s",
                    BYTES_ARG(log_brief(will->publish.topic)), why);
    free(will);
}
