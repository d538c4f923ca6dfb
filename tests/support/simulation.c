#include "tests/support/simulation.h"

#include "broker/session/tuning.h"
#include "tests/support/script.h"
#include "tests/support/stage.h"

#define LIMITS                                                                               \
    "limits: {max_queued_bytes: 200KB, max_stored_bytes: 100KB, max_retained_bytes: 40KB,\n" \
    "         max_topic_depth: 4, max_subscriptions: 6}\n"

/* A reload goes from one to the other. */
static const char *const configs[] = {
    LIMITS "policies:\n"
           "- {name: a, match: {client_id: conflated}, priority: [p/urgent],\n"
           "   conflate: ['p/#', {filter: p/slow, interval: 1s}]}\n"
           "- {name: b, match: {client_id: throttled}, throttle: {bytes_per_second: 3KB}}\n"
           "- {name: c, match: {client_id: tight}, conflate: [p/aa],\n"
           "   queue: {max_messages: 3, overflow: drop_oldest}}\n",
    LIMITS "anonymous: {publish: ['#'], subscribe: ['p/#', probe], deny_subscribe: [p/bb]}\n"
           "policies:\n"
           "- {name: a, match: {client_id: 't*'}, conflate: [{filter: 'p/+', interval: 2s}],\n"
           "   queue: {max_bytes: 8KB, max_stored_bytes: 8KB, overflow: drop_newest}}\n"
           "- {name: d, match: {client_id: plain}, priority: [p/aa],\n"
           "   throttle: {message_interval: 100ms}, queue: {max_messages: 4}}\n",
};

struct peer {
    struct actor actor;
    size_t max_packet_size;
    struct buf acks; /* not yet sent */
};

struct simulation {
    struct stage stage;
    size_t reloads, deliveries;
    struct peer peers[4];
};

static void leave(struct peer *peer)
{
    actor_close(&peer->actor);
    buf_fini(&peer->acks);
}

static void arrive(struct simulation *sim, struct peer *peer)
{
    leave(peer);
    actor_open(&peer->actor, &sim->stage, MQTT_V311, NULL);
    peer->max_packet_size = MQTT_MAX_PACKET;
}

static void hear(struct simulation *sim, struct peer *peer)
{
    actor_read(&peer->actor);
    for (struct mqtt_packet packet; actor_next(&peer->actor, &packet, peer->max_packet_size);) {
        sim->deliveries += packet.type == MQTT_PUBLISH;
        actor_acknowledge(&peer->acks, &packet);
    }
}

static void run_broker(struct simulation *sim)
{
    stage_pass(&sim->stage); /* reads */
    stage_pass(&sim->stage); /* ends that pass */
}

/* What an operator may do to a client, whether or not it is connected. */
static void operate(struct simulation *sim, struct bytes *script)
{
    static const char *const overrides[] = {
        "", /* removes it */
        "{\"conflate\": []}",
        "{\"conflate\": [{\"filter\": \"#\", \"interval\": \"1s\"}]}",
        "{\"queue\": {\"max_messages\": 2, \"overflow\": \"drop_oldest\"}}",
    };
    struct hub *hub = &sim->stage.hub;
    struct session *session = hub->sessions;
    for (unsigned skipped = script_pick(script, 4); session && skipped; skipped--)
        session = session->hh.next;
    size_t choice = script_pick(script, COUNT_OF(overrides) + 1);
    struct buf error = {0};
    if (session && choice == COUNT_OF(overrides))
        session_disconnect(session, MQTT_ADMINISTRATIVE_ACTION, "an operator said so");
    else if (session)
        tuning_set_override(hub, session_id(session),
                            config_parse_patch(hub->config, bytes_str(overrides[choice]),
                                               PATCH_BY_OPERATOR, &error));
    buf_fini(&error);
}

static void take_step(struct simulation *sim, struct bytes *script)
{
    struct peer *peer = &sim->peers[script_pick(script, COUNT_OF(sim->peers))];
    unsigned action = script_pick(script, 64);
    if (!peer->actor.is_open || action < 3) {
        arrive(sim, peer);
        script_connect(script, &peer->actor.out, &peer->actor.version, &peer->max_packet_size);
    } else if (action < 5) {
        leave(peer);
    } else if (action < 6) {
        stage_reload(&sim->stage, configs[++sim->reloads % COUNT_OF(configs)]);
    } else if (action < 10) {
        sim->stage.loop.now += script_pick(script, 256) * (10 * MILLISECOND);
    } else if (action < 11) {
        operate(sim, script);
    } else if (action < 13) {
        stage_check_counters(&sim->stage); /* not at every step, as looking settles them */
    } else if (action < 24) {
        hear(sim, peer);
        buf_append(&peer->actor.out, buf_bytes(&peer->acks));
        buf_clear(&peer->acks);
    } else if (action < 26) {
        hear(sim, peer);
    } else {
        script_packet(script, &peer->actor.out, peer->actor.version);
    }
    /* Now and then a packet is cut in two, or shares its pass with the next step. */
    actor_write(&peer->actor, action % 8 == 7 && action > 48 ? 3 : SIZE_MAX);
    if (action % 4)
        run_broker(sim);
}

/* Left alone, the broker comes to rest and still serves a newcomer. */
static void check_still_serves(struct simulation *sim)
{
    for (int passes = 0; stage_pass(&sim->stage); passes++)
        ASSERT(passes < 10000);
    struct peer *peer = sim->peers;
    arrive(sim, peer);
    buf_append(&peer->actor.out, BYTES("\x10\x0c\0\4MQTT\4\2\0\0\0\0" /* CONNECT */
                                       "\x82\x0a\0\1\0\5probe\0"      /* SUBSCRIBE */
                                       "\x30\x07\0\5probe"));         /* PUBLISH */
    size_t before = sim->deliveries;
    actor_write(&peer->actor, SIZE_MAX);
    run_broker(sim);
    hear(sim, peer);
    ASSERT(sim->deliveries == before + 1);
}

struct simulation_result simulate(struct bytes script, size_t failing)
{
    struct simulation sim = {0};
    stage_init(&sim.stage, configs[0]);
    sim.stage.failing = failing;
    while (script.len)
        take_step(&sim, &script);
    struct simulation_result result = {sim.deliveries, failing && !sim.stage.failing};
    sim.stage.failing = 0;
    stage_check_counters(&sim.stage);
    check_still_serves(&sim);
    stage_fini(&sim.stage);
    for (size_t i = 0; i < COUNT_OF(sim.peers); i++)
        leave(&sim.peers[i]);
    return result;
}
