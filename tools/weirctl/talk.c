#include "tools/weirctl/talk.h"

#include "mqtt/decode.h"
#include "mqtt/encode.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>

enum { READ_BYTES = 64 * 1024 };

const struct flag talk_flags[] = {
    {"id", "ID", .doc = "The client id; by default the broker picks one"},
    {"qos", "0|1|2", .doc = "1 by default"},
    {0},
};

static bool find_broker(struct talk *talk)
{
    struct job *job = talk->job;
    struct bytes url = bytes_str(job_flag(job, "url"));
    if (!url.len)
        url = BYTES("mqtt://127.0.0.1:1883");
    url.len -= url.data[url.len - 1] == '/';
    if (bytes_start_with(url, BYTES("http")))
        buf_printf(&talk->url, "ws%.*s/mqtt", BYTES_ARG(bytes_skip(url, strlen("http"))));
    else
        buf_printf(&talk->url, "%.*s", BYTES_ARG(url));
    if (talk->url.failed)
        return job_no_memory(job);

    struct buf error = {0};
    if (!endpoint_parse(&talk->endpoint, (const char *)talk->url.data, &error) ||
        talk->endpoint.scheme->protocol != ENDPOINT_MQTT)
        job_fail(job, EXIT_USAGE,
                 "the URL is \"%.*s\"; expected SCHEME://HOST[:PORT], with one of http, https, "
                 "mqtt, mqtts, ws, wss",
                 BYTES_ARG(url));
    else if (!endpoint_resolve(&talk->endpoint, job_flag(job, "ca"), &error))
        job_fail(job, EXIT_FAILURE, "%.*s", BYTES_ARG(buf_bytes(&error)));
    buf_fini(&error);
    return !job->status;
}

static bool load_certificate(struct talk *talk)
{
    SSL_CTX *tls = talk->endpoint.tls;
    const char *cert = job_flag(talk->job, "cert"), *key = job_flag(talk->job, "key");
    return !tls || !cert ||
           (SSL_CTX_use_certificate_chain_file(tls, cert) == 1 &&
            SSL_CTX_use_PrivateKey_file(tls, key ? key : cert, SSL_FILETYPE_PEM) == 1) ||
           job_fail(talk->job, EXIT_FAILURE, "cannot use the certificate %s with the key in %s",
                    cert, key ? key : cert);
}

static bool send_connect(struct talk *talk, const char *policy)
{
    struct job *job = talk->job;
    const char *token = job_flag(job, "token");
    struct mqtt_connect connect = {
        .version = MQTT_V5,
        .clean_start = true,
        .client_id = bytes_str(job_flag(job, "id")),
        .user = bytes_str(token ? NULL : job_flag(job, "user")),
        .password = bytes_str(token ? token : job_flag(job, "password")),
    };
    if (max_u64(max_u64(connect.client_id.len, connect.user.len),
                max_u64(connect.password.len, bytes_str(policy).len)) > MQTT_MAX_STRING)
        return job_fail(job, EXIT_USAGE,
                        "an id, a user, a password or a policy has at most %d bytes",
                        MQTT_MAX_STRING);
    connect.has_user = connect.user.len;
    connect.has_password = connect.password.len;
    struct buf props = {0};
    if (policy)
        mqtt_props_add_user(&props, BYTES("weir-policy"), bytes_str(policy));
    connect.props.raw = buf_bytes(&props);
    talk_send(talk, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
    talk->link.out.failed |= props.failed;
    buf_fini(&props);
    return true;
}

bool talk_begin(struct talk *talk, struct job *job, const char *policy)
{
    *talk = (struct talk){.job = job, .link.fd = -1};
    if (!job_timeout(job, &talk->timeout_ns) || !find_broker(talk) || !load_certificate(talk))
        return false;
    link_init(&talk->link, &talk->endpoint);
    struct mqtt_packet packet;
    if (!send_connect(talk, policy) || talk_listen(talk, -1, &packet) != HEARD_PACKET)
        return false;
    if (packet.type != MQTT_CONNACK)
        return job_fail(job, EXIT_FAILURE, "%s does not speak MQTT", talk->url.data);
    struct mqtt_props props = packet.connack.props;
    if (packet.connack.reason == MQTT_NOT_AUTHORIZED ||
        packet.connack.reason == MQTT_BAD_CREDENTIALS)
        return job_fail(job, EXIT_FAILURE, "cannot connect to %s: %s" JOB_SIGN_IN_ADVICE,
                        talk->url.data, mqtt_reason_name(packet.connack.reason));
    if (mqtt_reason_is_failure(packet.connack.reason))
        return talk_refused(talk, "cannot connect to", (const char *)talk->url.data,
                            packet.connack.reason, props);
    talk->receive_maximum = mqtt_props_number(props, MQTT_PROP_RECEIVE_MAXIMUM, UINT16_MAX);
    talk->max_packet_size =
        mqtt_props_number(props, MQTT_PROP_MAXIMUM_PACKET_SIZE, MQTT_MAX_VARINT);
    talk->keepalive_ns = mqtt_props_number(props, MQTT_PROP_SERVER_KEEPALIVE, 0) * SECOND;
    talk->pinged_at = clock_now();
    talk->is_connected = true;
    return true;
}

void talk_end(struct talk *talk)
{
    if (talk->is_connected) {
        talk_send(talk, (struct mqtt_packet){.type = MQTT_DISCONNECT});
        link_flush(&talk->link);
    }
    link_fini(&talk->link);
    endpoint_fini(&talk->endpoint);
    buf_fini(&talk->in);
    buf_fini(&talk->url);
}

void talk_send(struct talk *talk, struct mqtt_packet packet)
{
    mqtt_encode(&talk->link.out, MQTT_V5, &packet);
}

bool talk_refused(struct talk *talk, const char *what, const char *subject, uint8_t reason,
                  struct mqtt_props props)
{
    struct bytes why = mqtt_props_bytes(props, MQTT_PROP_REASON_STRING);
    bool is_bad_policy = reason == MQTT_IMPLEMENTATION_ERROR && !talk->is_connected;
    if (is_bad_policy && why.len)
        return job_fail(talk->job, EXIT_USAGE, "%.*s", BYTES_ARG(why));
    return job_fail(talk->job, EXIT_FAILURE, "%s %.200s: %s%s%.*s", what, subject,
                    mqtt_reason_name(reason), why.len ? ": " : "", BYTES_ARG(why));
}

/* Returns whether there was a whole packet. */
static bool take_packet(struct talk *talk, struct mqtt_packet *packet)
{
    struct mqtt_decoder decoder = {.version = MQTT_V5, .max_bytes = MQTT_MAX_PACKET};
    size_t size;
    enum decode outcome =
        mqtt_decode(&decoder, bytes_skip(buf_bytes(&talk->in), talk->used), packet, &size);
    if (outcome == DECODE_REFUSED)
        return job_fail(talk->job, EXIT_FAILURE, "%s does not speak MQTT: %s", talk->url.data,
                        decoder.why);
    if (outcome != DECODE_OK)
        return false;
    talk->used += size;
    return packet->type != MQTT_DISCONNECT ||
           talk_refused(talk, "disconnected by", (const char *)talk->url.data, packet->ack.reason,
                        packet->ack.props);
}

/* Returns whether anything came. */
static bool read_more(struct talk *talk)
{
    buf_consume(&talk->in, talk->used);
    talk->used = 0;
    uint8_t *room = buf_reserve(&talk->in, READ_BYTES);
    if (!room)
        return job_no_memory(talk->job);
    size_t len = link_read(&talk->link, room, READ_BYTES);
    talk->in.len += len;
    return len;
}

/* A ping keeps the connection, and shows whether a silent broker is still there. */
static void ping_if_due(struct talk *talk, mono_ns now)
{
    uint64_t period =
        min_u64(talk->timeout_ns, talk->keepalive_ns ? talk->keepalive_ns : NEVER) / 2;
    if (!talk->is_connected || now < talk->pinged_at + period)
        return;
    talk->pinged_at = now;
    talk_send(talk, (struct mqtt_packet){.type = MQTT_PINGREQ});
}

/*
 * Returns whether `input` is readable. Only time spent here adds to *silence, so that being
 * suspended, or blocked on standard output, is not held against the broker.
 */
static bool wait_a_little(struct talk *talk, int input, uint64_t *silence)
{
    struct link *link = &talk->link;
    struct pollfd watched[] = {{link->fd, link->wants_write ? POLLIN | POLLOUT : POLLIN, 0},
                               {link_unsent(link) ? -1 : input, POLLIN, 0}};
    uint64_t span = link->has_more ? 0 : min_u64(talk->timeout_ns, SECOND) / 4;
    *silence = poll(watched, COUNT_OF(watched), (int)(span / MILLISECOND)) ? 0 : *silence + span;
    return watched[1].revents;
}

enum heard talk_listen(struct talk *talk, int input, struct mqtt_packet *packet)
{
    struct link *link = &talk->link;
    for (uint64_t silence = 0; !take_packet(talk, packet);) {
        if (talk->job->status || fflush(stdout))
            return HEARD_FAILURE;
        ping_if_due(talk, clock_now());
        bool has_read = read_more(talk);
        link_flush(link);
        if (has_read)
            continue;
        if (link->is_closed)
            job_fail(talk->job, EXIT_FAILURE, "%s: %s", talk->url.data,
                     link->error ? link->error : "the broker closed the connection");
        else if (silence > talk->timeout_ns)
            job_fail(talk->job, EXIT_FAILURE, "%s: no answer within --timeout", talk->url.data);
        else if (wait_a_little(talk, input, &silence))
            return HEARD_INPUT;
    }
    return HEARD_PACKET;
}
