#include "broker/session/events.h"

#include "base/escape.h"
#include "broker/session/pressure.h"

#include <inttypes.h>

static void describe(struct buf *json, struct session *session, const char *event)
{
    const struct flow *flow = session_flow(session);
    const char *waiting_on = pressure_waiting_on(session);
    buf_printf(json, "{\"event\":\"%s\",\"client\":", event);
    escape_quoted(json, session_id(session));
    buf_printf(json, ",\"policy\":");
    escape_quoted(json, bytes_str(session->tally ? session->tally->policy->name : ""));
    buf_printf(json, waiting_on ? ",\"waiting_on\":\"%s\"" : ",\"waiting_on\":%s",
               waiting_on ? waiting_on : "null");
    buf_printf(json, ",\"queued\":%u,\"queued_bytes\":%" PRIu64 ",\"dropped\":%" PRIu64 "}",
               flow->queued, flow->bytes + flow->stored_bytes, flow->counters.dropped);
}

void events_post(struct session *session, const char *event)
{
    struct hub *hub = session_hub(session);
    struct buf json = {0};
    describe(&json, session, event);
    struct mqtt_publish publish = {
        .topic = BYTES("$SYS/weir/events"), .payload = buf_bytes(&json), .qos = 0};
    struct msg *msg = NULL;
    if (!json.failed && buf_reserve(&hub->events, sizeof(struct msg *)))
        msg = msg_new(&hub->router.flows.memory, &publish, hub->loop->now);
    if (msg) {
        msg->may_conflate = false; /* each is about a different client or moment */
        buf_append(&hub->events, bytes_of(&msg, sizeof(struct msg *)));
    }
    loop_defer(hub->loop, &hub->announcer);
    buf_fini(&json);
}

static void take_events(struct hub *hub, bool publishes)
{
    struct buf events = hub->events;
    hub->events = (struct buf){0};
    for (size_t i = 0; i < events.len / sizeof(struct msg *); i++) {
        struct msg *msg = ((struct msg **)events.data)[i];
        if (publishes)
            router_publish(&hub->router, msg, NULL);
        msg_unref(msg);
    }
    buf_fini(&events);
}

void events_announce(struct chore *chore)
{
    take_events(CONTAINER_OF(chore, struct hub, announcer), true);
}

void events_discard(struct hub *hub)
{
    list_remove(&hub->announcer.link);
    take_events(hub, false);
}
