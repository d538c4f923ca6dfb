/*
 * One scenario that uses every feature, while sockets misbehave or an allocation fails. A fault may
 * cost one client its connection. Everyone else gets every message, whole and in order.
 */
#include "broker/net/tls.h"
#include "mqtt/encode.h"
#include "tests/support/certificates.h"
#include "tests/support/props.h"
#include "tests/support/scratch.h"
#include "tests/support/stage.h"

#include <criterion/criterion.h>
#include <openssl/ssl.h>

enum { MOST_MESSAGES = 64, SMALL = 10, LENT = 5000, LENT_WITH_TLS = 70000 };
enum part { FEED, OLD, PICKY, PACED, WORKER, MATE, PARTS };

static const char *const names[PARTS] = {"feed", "old", "picky", "paced", "worker", "mate"};
static const char *const topics[] = {"p/tea", "p/rice", "p/urgent", "p/slow/x"};
static const char config[] =
    "policies:\n"
    "- {name: paced, match: {client_id: paced}, throttle: {messages_per_second: 5},\n"
    "   conflate: ['p/+', {filter: 'p/slow/#', interval: 1s}], priority: [p/urgent]}\n";

struct member {
    struct actor actor;
    bool was_harmed; /* the broker closed on it, refused it or forgot it */
    bool is_returning;
    bool has[MOST_MESSAGES];
    uint8_t newest[COUNT_OF(topics)];
};

struct show {
    struct stage stage;
    struct member cast[PARTS];
    SSL_CTX *client_tls;
    size_t trial;

    struct {
        size_t topic, size;
        bool is_taken;
    } messages[MOST_MESSAGES]; /* by number, from 1. Each byte of a payload follows from that */
    uint8_t count;
    uint8_t payloads[LENT_WITH_TLS + MOST_MESSAGES];
};

#define EXPECT(show, condition) \
    if (!(condition))           \
    cr_assert_fail("%s, in trial %zu", #condition, (show)->trial)

static void check_message(struct show *show, struct member *member,
                          const struct mqtt_publish *publish)
{
    bool is_notice = bytes_start_with(publish->payload, BYTES("{"));
    if (is_notice || bytes_equal(publish->payload, BYTES("gone")))
        return;
    EXPECT(show, publish->payload.len && publish->payload.data[0] <= show->count);
    uint8_t number = publish->payload.data[0];
    size_t topic = show->messages[number].topic;
    EXPECT(show, bytes_equal(publish->payload,
                             bytes_of(show->payloads + number, show->messages[number].size)));
    EXPECT(show, bytes_equal(publish->topic, bytes_str(topics[topic])) ||
                     mqtt_props_have(publish->props, MQTT_PROP_TOPIC_ALIAS));
    /* A member of a share also takes over the older messages of one that has gone. */
    EXPECT(show, number > member->newest[topic] || publish->dup || publish->retain ||
                     member >= &show->cast[WORKER]);
    member->newest[topic] = (uint8_t)max_u64(member->newest[topic], number);
    member->has[number] = true;
}

static void hear(struct show *show, struct member *member, const struct mqtt_packet *packet)
{
    if (packet->type == MQTT_PUBLISH) {
        check_message(show, member, &packet->publish);
    } else if (packet->type == MQTT_CONNACK) {
        member->was_harmed |= packet->connack.session_present != member->is_returning;
    } else if (packet->type == MQTT_SUBACK) {
        member->was_harmed |= mqtt_reason_is_failure(packet->list.items.data[0]);
    } else if (packet->type == MQTT_PUBACK || packet->type == MQTT_PUBREC) {
        member->was_harmed |= mqtt_reason_is_failure(packet->ack.reason);
        show->messages[packet->ack.packet_id].is_taken = !packet->ack.reason;
    }
    actor_acknowledge(&member->actor.out, packet);
}

/* Runs the broker and the clients until nothing more happens. */
static void settle(struct show *show)
{
    for (int quiet = 0; quiet < 2;) {
        bool is_busy = stage_pass(&show->stage);
        for (struct member *member = show->cast; member < show->cast + PARTS; member++) {
            struct mqtt_packet packet;
            is_busy |= actor_write(&member->actor, SIZE_MAX);
            is_busy |= actor_read(&member->actor);
            while (actor_next(&member->actor, &packet, MQTT_MAX_PACKET))
                hear(show, member, &packet);
            member->was_harmed |= member->actor.has_ended;
        }
        quiet = is_busy ? 0 : quiet + 1;
    }
    stage_check_counters(&show->stage);
}

static void enter(struct show *show, enum part part, struct mqtt_connect connect)
{
    struct actor *actor = &show->cast[part].actor;
    connect.version = part == OLD ? MQTT_V311 : MQTT_V5;
    connect.client_id = bytes_str(names[part]);
    actor_open(actor, &show->stage, connect.version, show->client_tls);
    actor_queue(actor, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
}

static void leave(struct show *show, enum part part)
{
    actor_close(&show->cast[part].actor);
    show->cast[part].is_returning = true;
    settle(show);
}

static void list(struct show *show, enum part part, enum mqtt_type type, const char *text)
{
    struct buf items = {0};
    struct mqtt_filter filter = {.text = bytes_str(text), .qos = 2, .no_local = part == PICKY};
    mqtt_encode_filter(&items, type, &filter);
    struct mqtt_list list = {.packet_id = 1, .items = buf_bytes(&items)};
    if (type == MQTT_SUBSCRIBE)
        list.props = PROPS(NUMBER(SUBSCRIPTION_ID, 7));
    actor_queue(&show->cast[part].actor, (struct mqtt_packet){type, .list = list});
    buf_fini(&items);
}

static void feed(struct show *show, size_t topic, size_t size, uint8_t qos)
{
    uint8_t number = ++show->count;
    show->messages[number].topic = topic;
    show->messages[number].size = size;
    struct mqtt_publish publish = {
        .topic = bytes_str(topics[topic]),
        .payload = bytes_of(show->payloads + number, size),
        .props = PROPS(NUMBER(MESSAGE_EXPIRY, 600), NUMBER(TOPIC_ALIAS, 1 + topic % 2)),
        .packet_id = number,
        .qos = qos,
        .retain = number == 1 || topic == 1,
    };
    actor_queue(&show->cast[FEED].actor, (struct mqtt_packet){MQTT_PUBLISH, .publish = publish});
}

static void feed_every_topic(struct show *show, size_t size)
{
    for (size_t topic = 0; topic < COUNT_OF(topics); topic++)
        feed(show, topic, topic % 2 ? SMALL : size, 1);
    feed(show, 0, SMALL, 2);
    feed(show, 3, size, 1);
    settle(show);
}

static void gather(struct show *show)
{
    for (enum part part = FEED; part < PARTS; part++) {
        struct mqtt_connect connect = {.keepalive_seconds = 600, .has_will = part == MATE};
        connect.will = (struct mqtt_publish){.topic = BYTES("p/mate"), .payload = BYTES("gone")};
        connect.props =
            PROPS(NUMBER(SESSION_EXPIRY, part == PACED ? 600 : 0), NUMBER(TOPIC_ALIAS_MAXIMUM, 2),
                  NUMBER(RECEIVE_MAXIMUM, 4), USER(part == PICKY ? "weir-policy" : "colour", "{}"));
        enter(show, part, connect);
    }
    feed(show, 0, SMALL, 1); /* retained */
    settle(show);
    for (enum part part = OLD; part <= PACED; part++) {
        list(show, part, MQTT_SUBSCRIBE, "p/#");
        list(show, part, MQTT_SUBSCRIBE, "+/urgent");
        list(show, part, MQTT_SUBSCRIBE, "$weir/notices");
    }
    list(show, WORKER, MQTT_SUBSCRIBE, "$share/g/p/#");
    list(show, MATE, MQTT_SUBSCRIBE, "$share/g/p/#");
    settle(show);
}

static void perform(struct show *show, size_t large)
{
    gather(show);
    feed_every_topic(show, large);

    struct mqtt_publish request = {
        .topic = BYTES("$weir/policy"),
        .payload = BYTES("{\"throttle\": {\"message_interval\": \"1s\"}}"),
    };
    actor_queue(&show->cast[PICKY].actor, (struct mqtt_packet){MQTT_PUBLISH, .publish = request});
    list(show, PACED, MQTT_UNSUBSCRIBE, "+/urgent");
    feed_every_topic(show, SMALL);

    request.payload = BYTES("{\"conflate\": [\"p/slow/+\"]}");
    actor_queue(&show->cast[PICKY].actor, (struct mqtt_packet){MQTT_PUBLISH, .publish = request});
    leave(show, OLD);
    leave(show, PACED);
    leave(show, MATE);
    feed_every_topic(show, LENT);

    enter(show, OLD, (struct mqtt_connect){0});
    enter(show, PACED, (struct mqtt_connect){.props = PROPS(NUMBER(SESSION_EXPIRY, 600))});
    for (int second = 0; second < 20; second++) {
        settle(show);
        show->stage.loop.now += SECOND;
    }
}

/* Returns how many clients were harmed. */
static size_t judge(const struct show *show)
{
    const struct member *cast = show->cast;
    size_t harmed = 0;
    for (enum part part = FEED; part < PARTS; part++)
        harmed += cast[part].was_harmed;
    for (uint8_t number = 1; number <= show->count; number++) {
        size_t topic = show->messages[number].topic;
        EXPECT(show, show->messages[number].is_taken || cast[FEED].was_harmed);
        if (!show->messages[number].is_taken)
            continue;
        for (enum part part = OLD; part <= PACED; part++) {
            bool may_conflate = part == PACED || (part == PICKY && topic == 3);
            EXPECT(show, cast[part].was_harmed || cast[part].has[number] ||
                             (may_conflate && cast[part].newest[topic] > number));
        }
        EXPECT(show, cast[WORKER].was_harmed || cast[MATE].was_harmed ||
                         cast[WORKER].has[number] + cast[MATE].has[number] == (number > 1));
    }
    return harmed;
}

struct trial {
    size_t number, failing, large;
    struct socket_trouble trouble;
    SSL_CTX *server_tls, *client_tls;
};

/* Returns whether its one fault, if it has one, came before the end. */
static bool run(struct trial trial)
{
    struct show *show = calloc(1, sizeof *show);
    show->trial = trial.number;
    show->client_tls = trial.client_tls;
    for (size_t i = 0; i < sizeof show->payloads; i++)
        show->payloads[i] = (uint8_t)(i % 251);
    stage_init(&show->stage, config);
    show->stage.listener.tls = trial.server_tls;
    show->stage.failing = trial.failing;
    show->stage.trouble = trial.trouble;
    perform(show, trial.large);

    size_t breaking_call = trial.trouble.breaking_call;
    bool had_fault = trial.failing ? !show->stage.failing
                                   : breaking_call && show->stage.trouble.calls >= breaking_call;
    EXPECT(show, judge(show) <= had_fault);
    for (enum part part = FEED; part < PARTS; part++)
        actor_close(&show->cast[part].actor);
    stage_fini(&show->stage);
    free(show);
    return had_fault;
}

static struct trial trial_new(bool has_tls)
{
    if (!has_tls)
        return (struct trial){.large = LENT};
    const char *folder = scratch_folder();
    certificates_make(folder);
    struct tls_config files = {.cert = textf("%s/server.pem", folder),
                               .key = textf("%s/server.key", folder)};
    return (struct trial){.large = LENT_WITH_TLS,
                          .server_tls = tls_context_new(&files, &(struct buf){0}),
                          .client_tls = SSL_CTX_new(TLS_client_method())};
}

enum fault { ERRATIC_SOCKETS, BROKEN_SOCKET, FAILED_ALLOCATION };

/* Handshakes are slow, so with TLS only every `stride`th call is tried. */
static void run_trials(enum fault fault, bool has_tls, size_t stride)
{
    enum { ERRATIC_TRIALS = 20 };
    struct trial trial = trial_new(has_tls);
    bool has_more = true;
    for (trial.number = 1; has_more; trial.number += stride) {
        trial.failing = fault == FAILED_ALLOCATION ? trial.number : 0;
        trial.trouble = (struct socket_trouble){
            .is_erratic = fault == ERRATIC_SOCKETS,
            .seed = (unsigned)trial.number,
            .breaking_call = fault == BROKEN_SOCKET ? trial.number : 0,
        };
        has_more = run(trial) || (fault == ERRATIC_SOCKETS && trial.number < ERRATIC_TRIALS);
    }
    cr_assert_gt(trial.number, ERRATIC_TRIALS);
    SSL_CTX_free(trial.server_tls);
    SSL_CTX_free(trial.client_tls);
}

Test(faults, short_and_blocked_reads_and_writes_harm_nobody)
{
    run_trials(ERRATIC_SOCKETS, false, 1);
}

Test(faults, nor_do_they_under_tls)
{
    run_trials(ERRATIC_SOCKETS, true, 1);
}

Test(faults, a_broken_socket_harms_only_its_client)
{
    run_trials(BROKEN_SOCKET, false, 1);
}

Test(faults, a_broken_tls_socket_harms_only_its_client)
{
    run_trials(BROKEN_SOCKET, true, 5);
}

Test(faults, a_failed_allocation_harms_one_client_at_most)
{
    run_trials(FAILED_ALLOCATION, false, 1);
}

Test(faults, a_failed_allocation_under_tls_harms_one_client_at_most)
{
    run_trials(FAILED_ALLOCATION, true, 11);
}
