#include "tests/support/stage.h"

#include "broker/flow/ledger.h"
#include "broker/mqtt/client.h"
#include "mqtt/encode.h"
#include "tests/support/allocation.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <unistd.h>

enum { READ_BYTES = 16 * 1024, SOCKET_BYTES = 4096 };

static void begin_trouble(struct stage *stage)
{
    allocation_fail_at(stage->failing);
    sockets_trouble(&stage->trouble);
}

static void end_trouble(struct stage *stage)
{
    stage->failing = allocation_fail_at(0);
    sockets_trouble(NULL);
}

static void use_config(struct stage *stage, const char *yaml)
{
    struct buf error = {0};
    struct config *config = stage->config = config_parse(bytes_str(yaml), NULL, &error);
    if (!config)
        fprintf(stderr, "%.*s\n", BYTES_ARG(buf_bytes(&error)));
    ASSERT(config);
    access_use(stage->access, config, access_keys_load(config, &error));
    stage->listener.config = &config->listeners[0];
    stage->listener.limits = &config->limits;
}

void stage_init(struct stage *stage, const char *yaml)
{
    signal(SIGPIPE, SIG_IGN);
    *stage = (struct stage){.listener.loop = &stage->loop};
    stage->log = (struct log){fopen("/dev/null", "we"), .max_lines_per_second = UNLIMITED};
    ASSERT(loop_init(&stage->loop, &stage->log));
    stage->loop.has_virtual_time = true;
    stage->loop.now = SECOND;
    stage->access = access_new(&stage->loop);
    use_config(stage, yaml);
    ASSERT(hub_init(&stage->hub, &stage->loop, stage->access, stage->config));
}

void stage_fini(struct stage *stage)
{
    loop_close_all(&stage->loop);
    hub_fini(&stage->hub);
    access_free(stage->access);
    loop_fini(&stage->loop);
    config_free(stage->config);
    fclose(stage->log.file);
}

void stage_reload(struct stage *stage, const char *yaml)
{
    struct config *old = stage->config;
    use_config(stage, yaml);
    struct tally *tallies = hub_prepare(stage->config);
    begin_trouble(stage);
    hub_reconfigure(&stage->hub, stage->config, tallies);
    end_trouble(stage);
    config_free(old);
}

bool stage_pass(struct stage *stage)
{
    struct loop *loop = &stage->loop;
    size_t calls = stage->trouble.calls;
    begin_trouble(stage);
    ev_run(loop->ev, EVRUN_NOWAIT);
    end_trouble(stage);
    return calls != stage->trouble.calls || !list_is_empty(&loop->marked) ||
           !list_is_empty(&loop->marked_little) || !list_is_empty(&loop->closed) ||
           !list_is_empty(&loop->resumed) || !list_is_empty(&loop->chores) ||
           timers_next(&loop->timers) <= loop->now;
}

static bool count_waiting(struct flow *flow, struct ring_entry *entry, void *count)
{
    (void)flow;
    *(uint64_t *)count += ledger_owed(entry);
    return true;
}

void stage_check_counters(struct stage *stage)
{
    for (struct session *session = stage->hub.sessions; session; session = session->hh.next) {
        struct flow *flow = session_flow(session);
        flow_settle(flow);
        struct flow_counters c = flow->counters;
        ASSERT(c.matched == c.sent + c.conflated + c.expired + c.dropped + flow->queued);
        uint64_t waiting = 0;
        ledger_sift(flow, count_waiting, &waiting);
        ASSERT(waiting == flow->queued);
        ASSERT(waiting || !(flow->bytes || flow->stored_bytes || flow->stored_count));
        /* A queue that has gone to sleep with something in it would never be woken. */
        ASSERT(flow->state != FLOW_IDLE || !flow->queue.len);
    }
}

void actor_open(struct actor *actor, struct stage *stage, enum mqtt_version version, SSL_CTX *tls)
{
    int ends[2];
    ASSERT(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    *actor = (struct actor){.is_open = true, .fd = ends[0], .version = version};
    if (tls) {
        actor->ssl = SSL_new(tls);
        SSL_set_mode(actor->ssl,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        SSL_set_fd(actor->ssl, actor->fd);
        SSL_set_connect_state(actor->ssl);
    }
    begin_trouble(stage);
    struct conn *conn = conn_new(&stage->loop, &stage->listener, ends[1]);
    if (conn && !client_accept(&stage->hub, conn))
        conn_abort(conn, "out of memory");
    end_trouble(stage);
}

void actor_close(struct actor *actor)
{
    if (actor->is_open)
        close(actor->fd);
    SSL_free(actor->ssl);
    buf_fini(&actor->in);
    buf_fini(&actor->out);
    *actor = (struct actor){0};
}

void actor_queue(struct actor *actor, struct mqtt_packet packet)
{
    if (actor->is_open)
        mqtt_encode(&actor->out, actor->version, &packet);
}

void actor_acknowledge(struct buf *out, const struct mqtt_packet *packet)
{
    if (packet->type == MQTT_PUBLISH && packet->publish.qos)
        mqtt_encode_bare_ack(out, packet->publish.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC,
                             packet->publish.packet_id);
    else if (packet->type == MQTT_PUBREC && !mqtt_reason_is_failure(packet->ack.reason))
        mqtt_encode_bare_ack(out, MQTT_PUBREL, packet->ack.packet_id);
    else if (packet->type == MQTT_PUBREL)
        mqtt_encode_bare_ack(out, MQTT_PUBCOMP, packet->ack.packet_id);
}

bool actor_write(struct actor *actor, size_t most)
{
    size_t len = min_u64(actor->out.len, most);
    if (!actor->is_open || !len)
        return false;
    ssize_t count = actor->ssl ? SSL_write(actor->ssl, actor->out.data, (int)len)
                               : write(actor->fd, actor->out.data, len);
    ERR_clear_error();
    if (count > 0)
        buf_consume(&actor->out, (size_t)count);
    return count > 0;
}

bool actor_read(struct actor *actor)
{
    if (!actor->is_open || actor->has_ended)
        return false;
    buf_consume(&actor->in, actor->used);
    actor->used = 0;
    uint8_t *room = buf_reserve(&actor->in, READ_BYTES);
    ssize_t count =
        actor->ssl ? SSL_read(actor->ssl, room, READ_BYTES) : read(actor->fd, room, READ_BYTES);
    if (count > 0) {
        actor->in.len += (size_t)count;
    } else if (actor->ssl) {
        int error = SSL_get_error(actor->ssl, (int)count);
        actor->has_ended = error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE;
        ERR_clear_error();
    } else {
        actor->has_ended = !count || errno != EAGAIN;
    }
    return count > 0;
}

bool actor_next(struct actor *actor, struct mqtt_packet *packet, size_t max_bytes)
{
    struct mqtt_decoder decoder = {.version = actor->version, .max_bytes = max_bytes};
    size_t size;
    enum decode outcome =
        mqtt_decode(&decoder, bytes_skip(buf_bytes(&actor->in), actor->used), packet, &size);
    if (outcome == DECODE_REFUSED)
        fprintf(stderr, "the broker sent a bad packet: %s\n", decoder.why);
    ASSERT(outcome != DECODE_REFUSED);
    if (outcome == DECODE_NEED_MORE)
        return false;
    actor->used += size;
    ASSERT(!actor->has_goodbye && actor->has_connack == (packet->type != MQTT_CONNACK));
    actor->has_connack = true;
    actor->has_goodbye =
        packet->type == MQTT_DISCONNECT || (packet->type == MQTT_CONNACK && packet->connack.reason);
    return true;
}
