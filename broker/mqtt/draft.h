/* A PUBLISH as it would go to one client now. Drafting changes nothing; writing commits to it. */
#pragma once

#include "broker/mqtt/client.h"

/* From this size a payload is lent to the socket rather than copied. */
enum { DRAFT_LENT_PAYLOAD = 4 * 1024 };

struct draft {
    struct mqtt_publish publish; /* its properties are good until the next draft */
    struct msg *msg;
    size_t body_size, size;
    uint16_t new_alias;
};

/* These two return false, and fail the batch, if memory runs out. */
bool draft_make(struct draft *draft, struct client *client, struct delivery delivery, mono_ns now,
                struct batch *batch);
bool draft_write(const struct draft *draft, struct client *client, struct batch *batch);
/* Whether the client's Maximum Packet Size allows it. If not, that is logged. */
bool draft_fits(const struct draft *draft, struct client *client);

/* All that does not depend on the connection or the time. */
static inline struct mqtt_publish draft_publish_of(struct delivery delivery)
{
    const struct msg *msg = delivery.msg;
    return (struct mqtt_publish){
        .topic = msg_topic(msg),
        .props.raw = msg_props(msg),
        .payload = msg_payload(msg),
        .qos = delivery.grant.qos,
        .retain = delivery.grant.keeps_retain & msg->retain,
    };
}
