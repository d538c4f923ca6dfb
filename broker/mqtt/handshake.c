#include "broker/mqtt/handshake.h"

#include "broker/mqtt/held.h"
#include "broker/mqtt/resend.h"
#include "broker/session/seats.h"
#include "broker/session/tuning.h"
#include "broker/session/will.h"
#include "mqtt/props.h"

#include <inttypes.h>
#include <sys/random.h>

enum { ASSIGNED_ID_SIZE = 32 };

struct handshake *handshake_new(const struct conn *conn, struct bytes token, bool is_forwarded)
{
    struct handshake *handshake = malloc(sizeof *handshake + token.len);
    if (!handshake)
        return NULL;
    *handshake = (struct handshake){
        .is_over_limit = listener_is_over_limit(conn->listener),
        .is_forwarded = is_forwarded,
        .token_len = token.len,
    };
    bytes_copy(handshake->token, token);
    return handshake;
}

void handshake_free(struct handshake *handshake)
{
    if (!handshake)
        return;
    if (handshake->answer.verdict == ACCESS_PENDING)
        access_cancel(handshake->answer.job);
    else
        identity_fini(&handshake->answer.identity);
    free(handshake);
}

static void on_answer(void *context, struct access_answer answer)
{
    struct client *client = context;
    client->handshake->answer = answer;
    conn_resume(client_conn(client));
    conn_offer_held_input(client_conn(client)); /* at once: a reload would outdate the answer */
}

static bool authenticate(struct client *client, const struct mqtt_connect *connect)
{
    struct handshake *handshake = client->handshake;
    struct conn *conn = client_conn(client);
    if (!handshake->has_answer) {
        char *certificate_name = conn_certificate_name(conn);
        struct credentials credentials = {
            .listener = conn->listener->config,
            .user = connect->user,
            .password = connect->password,
            .token = bytes_of(handshake->token, handshake->token_len),
            .certificate_name = certificate_name,
            .source = conn_source(conn),
            .is_forwarded = handshake->is_forwarded,
        };
        handshake->answer = access_check(client->hub->access, &credentials, on_answer, client);
        handshake->has_answer = true;
        free(certificate_name);
    }
    enum access_verdict verdict = handshake->answer.verdict;
    if (verdict != ACCESS_PENDING && verdict != ACCESS_GRANTED)
        client_close(client,
                     verdict == ACCESS_BAD_CREDENTIALS  ? MQTT_BAD_CREDENTIALS
                     : verdict == ACCESS_NOT_AUTHORIZED ? MQTT_NOT_AUTHORIZED
                                                        : MQTT_SERVER_BUSY,
                     "%s", handshake->answer.why);
    return verdict == ACCESS_GRANTED;
}

/* What was asked for, and what the broker makes of it. */
struct arrival {
    const struct mqtt_connect *connect;
    struct identity *identity;
    struct bytes id;
    uint32_t asked_expiry_seconds, expiry_seconds;
    struct policy_patch *request;
    bool is_resumed;
};

static bool refuse(struct client *client, uint8_t reason, const char *why)
{
    client_close(client, reason, "%s", why);
    return false;
}

static bool is_acceptable(struct client *client, const struct mqtt_connect *connect)
{
    if (client->handshake->is_over_limit)
        return refuse(client, MQTT_QUOTA_EXCEEDED,
                      "the broker is at limits.max_connections, or at its limit of open files");
    if (mqtt_props_have(connect->props, MQTT_PROP_AUTH_METHOD))
        return refuse(client, MQTT_BAD_AUTH_METHOD,
                      "no authentication method is offered; use a password, token or certificate");
    if (connect->version == MQTT_V311 && !connect->client_id.len && !connect->clean_start)
        return refuse(client, MQTT_CLIENT_ID_NOT_VALID, "a persistent session needs a client id");
    if (connect->has_will && hub_is_too_deep(client->hub, connect->will.topic))
        return refuse(client, MQTT_TOPIC_INVALID,
                      "the will topic has more levels than limits.max_topic_depth");
    return true;
}

static bool is_permitted(struct client *client, const struct arrival *arrival)
{
    const struct hub *hub = client->hub;
    const struct identity *identity = arrival->identity;
    const struct session *existing = session_find(hub, arrival->id);
    struct rights rights = {identity->role, arrival->id, bytes_str(identity->user)};

    if (existing && !bytes_equal(bytes_str(existing->identity.user), rights.user))
        return refuse(client, MQTT_NOT_AUTHORIZED, "that client id belongs to another user");
    if (arrival->connect->has_will && !session_may_publish(&rights, arrival->connect->will.topic))
        return refuse(client, MQTT_NOT_AUTHORIZED, "its role may not publish to its will topic");
    if (!(existing && existing->attachment) &&
        seats_count(hub, identity->user) >= identity->role->max_connections)
        return refuse(client, MQTT_QUOTA_EXCEEDED, "its user is at the role's max_connections");
    if (arrival->expiry_seconds && !(existing && existing->expiry_seconds) &&
        HASH_COUNT(hub->sessions) - hub->online_count >= hub->config->limits.max_offline_sessions)
        return refuse(client, MQTT_QUOTA_EXCEEDED, "the broker is at limits.max_offline_sessions");
    /* A stored session can be resumed without the disk, but neither begun nor wiped. */
    bool is_stored = existing && session_journal(existing);
    if (keeper_fault(&hub->keeper) &&
        (is_stored ? arrival->connect->clean_start ||
                         !keeper_has_synced(&hub->keeper, session_journal(existing)->birth_ticket)
                   : arrival->expiry_seconds > 0))
        return refuse(client, MQTT_SERVER_UNAVAILABLE, keeper_fault(&hub->keeper));
    return true;
}

static bool read_request(struct client *client, struct arrival *arrival)
{
    struct bytes json;
    if (!mqtt_props_find_user(arrival->connect->props, BYTES("weir-policy"), &json))
        return true;
    struct buf error = {0};
    arrival->request = config_parse_patch(client->hub->config, json, PATCH_BY_CLIENT, &error);
    if (!arrival->request)
        client_close(client, MQTT_IMPLEMENTATION_ERROR, "weir-policy: %.*s",
                     BYTES_ARG(buf_bytes(&error)));
    buf_fini(&error);
    return arrival->request != NULL;
}

static struct session *find_session(struct hub *hub, struct arrival *arrival)
{
    struct session *session = session_find(hub, arrival->id);
    if (session) {
        session_disconnect(session, MQTT_SESSION_TAKEN_OVER, "its client id connected again");
        session = session_find(hub, arrival->id);
    }
    if (session && (arrival->connect->clean_start || session->must_end)) {
        session_end(session);
        session = NULL;
    }
    arrival->is_resumed = session != NULL;
    return session ? session : session_new(hub, arrival->id);
}

static void agree_limits(struct client *client, const struct mqtt_connect *connect)
{
    const struct limits *limits = &client->hub->config->limits;
    struct mqtt_props props = connect->props;
    uint64_t max_keepalive = max_u64(limits->max_keepalive / SECOND, 1);
    uint16_t keepalive = connect->keepalive_seconds;
    /* 3.1.1 has no way to tell a client of another keepalive, so it keeps its own. */
    if (connect->version == MQTT_V5 && max_keepalive <= UINT16_MAX &&
        (!keepalive || keepalive > max_keepalive))
        keepalive = (uint16_t)max_keepalive;

    client->keepalive_seconds = keepalive;
    client->max_packet_size = (uint32_t)min_u64(
        mqtt_props_number(props, MQTT_PROP_MAXIMUM_PACKET_SIZE, UINT32_MAX), MQTT_MAX_PACKET);
    client->max_receipts = connect->version == MQTT_V5
                               ? (uint16_t)min_u64(limits->receive_maximum, UINT16_MAX)
                               : UINT16_MAX;
    client->max_aliases_in = (uint16_t)min_u64(limits->max_topic_aliases, UINT16_MAX);
    client->max_aliases_out = (uint16_t)min_u64(
        mqtt_props_number(props, MQTT_PROP_TOPIC_ALIAS_MAXIMUM, 0), client->max_aliases_in);
    client->wants_problem_info = mqtt_props_number(props, MQTT_PROP_REQUEST_PROBLEM_INFO, 1);
}

static void send_connack(struct client *client, const struct arrival *arrival)
{
    uint64_t max_packet_size = client->hub->config->limits.max_packet_size;
    struct buf block = {0};
    if (!arrival->connect->client_id.len)
        mqtt_props_add_bytes(&block, MQTT_PROP_ASSIGNED_CLIENT_ID, arrival->id);
    if (client->keepalive_seconds != arrival->connect->keepalive_seconds)
        mqtt_props_add_number(&block, MQTT_PROP_SERVER_KEEPALIVE, client->keepalive_seconds);
    if (arrival->expiry_seconds != arrival->asked_expiry_seconds)
        mqtt_props_add_number(&block, MQTT_PROP_SESSION_EXPIRY, arrival->expiry_seconds);
    mqtt_props_add_number(&block, MQTT_PROP_RECEIVE_MAXIMUM, client->max_receipts);
    mqtt_props_add_number(&block, MQTT_PROP_TOPIC_ALIAS_MAXIMUM, client->max_aliases_in);
    if (max_packet_size < MQTT_MAX_PACKET)
        mqtt_props_add_number(&block, MQTT_PROP_MAXIMUM_PACKET_SIZE, (uint32_t)max_packet_size);

    struct mqtt_connack connack = {.session_present = arrival->is_resumed,
                                   .props.raw = buf_bytes(&block)};
    client_send(client, (struct mqtt_packet){.type = MQTT_CONNACK, .connack = connack});
    client->control.failed |= block.failed;
    buf_fini(&block);
}

static bool prepare_session(struct session *session, struct arrival *arrival)
{
    const struct mqtt_connect *connect = arrival->connect;
    struct policy_patch *request = arrival->request;
    arrival->request = NULL;
    session->receive_maximum =
        (uint16_t)mqtt_props_number(connect->props, MQTT_PROP_RECEIVE_MAXIMUM, UINT16_MAX);
    will_discard(session); /* the client is back within the delay (MQTT-3.1.3-9) */
    return (!request || tuning_set_request(session, request)) &&
           session_set_expiry(session, arrival->expiry_seconds) &&
           (!connect->has_will ||
            will_set(session, &connect->will,
                     mqtt_props_number(connect->will.props, MQTT_PROP_WILL_DELAY, 0)));
}

static bool admit(struct client *client, struct arrival *arrival)
{
    struct hub *hub = client->hub;
    hub->keeper.owes_sync = false;
    struct session *session = find_session(hub, arrival);
    struct identity identity = *arrival->identity;
    if (!session || !prepare_session(session, arrival) || !seats_take(hub, identity.user)) {
        if (session) {
            will_discard(session);
            session_end(session);
        }
        return refuse(client, MQTT_UNSPECIFIED_ERROR, "out of memory");
    }
    *arrival->identity = (struct identity){0};
    handshake_free(client->handshake);
    client->handshake = NULL;
    hub->counters.connections++;
    if (!keeper_fault(&hub->keeper))
        held_if_owed(client, HELD_CONNACK);
    send_connack(client, arrival);
    session_attach(session, &client->attachment, identity);
    resend_releases(client);
    client_watch_time(client);
    session_log(session, LOG_LEVEL_DEBUG, "connected", "connected with policy %s",
                session->tally->policy->name);
    return true;
}

/* Random, so that nobody can guess it and take the session over. */
static struct bytes assign_id(char text[ASSIGNED_ID_SIZE])
{
    uint64_t random[2];
    ASSERT(getrandom(random, sizeof random, 0) == sizeof random);
    snprintf(text, ASSIGNED_ID_SIZE, "weir%016" PRIx64 "%03x", random[0],
             (unsigned)(random[1] & 0xFFF));
    return bytes_str(text);
}

static bool arrive(struct client *client, const struct mqtt_connect *connect)
{
    char assigned[ASSIGNED_ID_SIZE];
    uint32_t v311_expiry = connect->clean_start ? 0 : SESSION_NEVER_EXPIRES;
    struct arrival arrival = {
        .connect = connect,
        .identity = &client->handshake->answer.identity,
        .id = connect->client_id.len ? connect->client_id : assign_id(assigned),
        .asked_expiry_seconds = mqtt_props_number(connect->props, MQTT_PROP_SESSION_EXPIRY,
                                                  connect->version == MQTT_V5 ? 0 : v311_expiry),
    };
    arrival.expiry_seconds = hub_cap_expiry(client->hub, arrival.asked_expiry_seconds);
    bool is_connected =
        is_permitted(client, &arrival) && read_request(client, &arrival) && admit(client, &arrival);
    policy_patch_free(arrival.request);
    return is_connected;
}

bool handshake_connect(struct client *client, const struct mqtt_connect *connect)
{
    client->handshake->is_well_formed = true;
    client->handshake->client_id = connect->client_id;
    agree_limits(client, connect);
    if (is_acceptable(client, connect) && authenticate(client, connect) && arrive(client, connect))
        return true;
    client->handshake->client_id = BYTES("");
    return false;
}
