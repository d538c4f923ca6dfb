#include "tests/support/simulation.h"

#include "broker/mqtt/client.h"
#include "broker/net/listener.h"
#include "tests/support/allocation.h"
#include "tests/support/script.h"

#include <unistd.h>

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
    int fd; /* -1 while it is away */
    struct mqtt_decoder decoder;
    struct buf in, out, acks;
};

struct simulation {
    struct log log;
    struct loop loop;
    struct hub hub;
    struct listener listener;
    struct access *access;
    struct config *configs[COUNT_OF(configs)];
    size_t config_index;
    struct peer peers[4];
    size_t failing, deliveries;
};

static void use_config(struct simulation *sim, size_t index)
{
    const struct config *config = sim->configs[sim->config_index = index];
    access_use(sim->access, config, access_keys_load(config, &(struct buf){0}));
    sim->listener = (struct listener){config->listeners, &config->limits, .loop = &sim->loop};
}

static void start(struct simulation *sim)
{
    sim->log = (struct log){fopen("/dev/null", "we"), .max_lines_per_second = UNLIMITED};
    ASSERT(loop_init(&sim->loop, &sim->log) && (sim->access = access_new(&sim->loop)));
    sim->loop.has_virtual_time = true;
    sim->loop.now = 1000 * SECOND;
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        ASSERT(
            (sim->configs[i] = config_parse(bytes_str(configs[i]), "weir.yaml", &(struct buf){0})));
    use_config(sim, 0);
    ASSERT(hub_init(&sim->hub, &sim->loop, sim->access, sim->configs[0]));
    for (size_t i = 0; i < COUNT_OF(sim->peers); i++)
        sim->peers[i].fd = -1;
}

static void leave(struct peer *peer)
{
    if (peer->fd >= 0)
        close(peer->fd);
    buf_fini(&peer->in);
    buf_fini(&peer->out);
    buf_fini(&peer->acks);
    peer->fd = -1;
}

static void stop(struct simulation *sim)
{
    loop_close_all(&sim->loop);
    hub_fini(&sim->hub);
    access_free(sim->access);
    loop_fini(&sim->loop);
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        config_free(sim->configs[i]);
    for (size_t i = 0; i < COUNT_OF(sim->peers); i++)
        leave(&sim->peers[i]);
    fclose(sim->log.file);
}

static void arrive(struct simulation *sim, struct peer *peer)
{
    leave(peer);
    int fds[2];
    ASSERT(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds));
    setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    peer->fd = fds[1];
    allocation_fail_at(sim->failing);
    struct conn *conn = conn_new(&sim->loop, &sim->listener, fds[0]);
    if (conn && !client_accept(&sim->hub, conn))
        conn_abort(conn, "out of memory");
    sim->failing = allocation_fail_at(0);
}

/* The broker may not have closed, or may have: the script goes on either way. */
static void speak(struct peer *peer, size_t most)
{
    ssize_t len = send(peer->fd, peer->out.data, min_u64(peer->out.len, most), MSG_NOSIGNAL);
    buf_consume(&peer->out, len > 0 ? (size_t)len : 0);
}

static void note_answer(struct peer *peer, const struct mqtt_packet *packet)
{
    if (packet->type == MQTT_PUBLISH && packet->publish.qos)
        mqtt_encode_bare_ack(&peer->acks, packet->publish.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC,
                             packet->publish.packet_id);
    else if (packet->type == MQTT_PUBREC || packet->type == MQTT_PUBREL)
        mqtt_encode_bare_ack(&peer->acks, packet->type + 1, packet->ack.packet_id);
}

static void hear(struct simulation *sim, struct peer *peer)
{
    enum { ROOM = 32 * 1024 };
    ssize_t len = read(peer->fd, buf_reserve(&peer->in, ROOM), ROOM);
    peer->in.len += len > 0 ? (size_t)len : 0;
    struct mqtt_packet packet;
    size_t size;
    for (enum decode result; (result = mqtt_decode(&peer->decoder, buf_bytes(&peer->in), &packet,
                                                   &size)) != DECODE_NEED_MORE;) {
        ASSERT(result == DECODE_OK);
        sim->deliveries += packet.type == MQTT_PUBLISH;
        note_answer(peer, &packet);
        buf_consume(&peer->in, size);
    }
}

static void run_broker(struct simulation *sim)
{
    allocation_fail_at(sim->failing);
    ev_run(sim->loop.ev, EVRUN_NOWAIT); /* reads */
    ev_run(sim->loop.ev, EVRUN_NOWAIT); /* ends that pass */
    sim->failing = allocation_fail_at(0);
}

static void check_counters(struct simulation *sim)
{
    for (struct session *session = sim->hub.sessions; session; session = session->hh.next) {
        struct flow *flow = session_flow(session);
        const struct flow_counters *count = &flow->counters;
        flow_settle(flow);
        ASSERT(count->matched ==
               count->sent + count->conflated + count->expired + count->dropped + flow->queued);
    }
}

static void reload(struct simulation *sim)
{
    use_config(sim, (sim->config_index + 1) % COUNT_OF(configs));
    const struct config *config = sim->configs[sim->config_index];
    struct tally *tallies = hub_prepare(config);
    allocation_fail_at(sim->failing);
    hub_reconfigure(&sim->hub, config, tallies);
    sim->failing = allocation_fail_at(0);
}

static void take_step(struct simulation *sim, struct bytes *script)
{
    struct peer *peer = &sim->peers[script_pick(script, COUNT_OF(sim->peers))];
    unsigned action = script_pick(script, 64);
    if (peer->fd < 0 || action < 3) {
        arrive(sim, peer);
        script_connect(script, &peer->out, &peer->decoder.version, &peer->decoder.max_bytes);
    } else if (action < 5) {
        leave(peer);
    } else if (action < 6) {
        reload(sim);
    } else if (action < 10) {
        sim->loop.now += script_pick(script, 256) * (10 * MILLISECOND);
    } else if (action < 12) {
        check_counters(sim); /* not at every step, as looking settles them */
    } else if (action < 24) {
        hear(sim, peer);
        buf_append(&peer->out, buf_bytes(&peer->acks));
        buf_clear(&peer->acks);
    } else if (action < 26) {
        hear(sim, peer);
    } else {
        script_packet(script, &peer->out, peer->decoder.version);
    }
    /* Now and then a packet is cut in two, or shares its pass with the next step. */
    if (peer->fd >= 0)
        speak(peer, action % 8 == 7 && action > 48 ? 3 : SIZE_MAX);
    if (action % 4)
        run_broker(sim);
}

static void check_still_serves(struct simulation *sim)
{
    struct peer *peer = sim->peers;
    arrive(sim, peer);
    peer->decoder = (struct mqtt_decoder){.version = MQTT_V311, .max_bytes = MQTT_MAX_PACKET};
    buf_append(&peer->out, BYTES("\x10\x0c\0\4MQTT\4\2\0\0\0\0" /* CONNECT */
                                 "\x82\x0a\0\1\0\5probe\0"      /* SUBSCRIBE */
                                 "\x30\x07\0\5probe"));         /* PUBLISH */
    size_t before = sim->deliveries;
    speak(peer, SIZE_MAX);
    run_broker(sim);
    hear(sim, peer);
    ASSERT(sim->deliveries == before + 1);
}

struct simulation_result simulate(struct bytes script, size_t failing)
{
    struct simulation sim = {.failing = failing};
    start(&sim);
    while (script.len)
        take_step(&sim, &script);
    struct simulation_result result = {sim.deliveries, failing && !sim.failing};
    sim.failing = 0;
    check_counters(&sim);
    check_still_serves(&sim);
    stop(&sim);
    return result;
}
