/*
 * Kills the broker at random moments under load. Publishers number their messages and, as MQTT
 * asks, send again only what was not acknowledged; so in the end every subscriber must have had
 * every number. WEIR_KILLS sets the count, and WEIR_SEED the seed.
 */
#include "mqtt/decode.h"
#include "tests/support/disk.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { WINDOW = 40, PUBLISHERS = 3 };

/* The first publisher's messages are retained too, and only the last one's are of QoS 2. */
static const uint8_t qos_of[PUBLISHERS] = {1, 1, 2};

enum step { STEP_SENT, STEP_RECEIVED, STEP_DONE };

/* How often each number has come from each publisher. Members of a share have one between them. */
struct tally {
    struct buf counts[PUBLISHERS];
    size_t distinct[PUBLISHERS], latest[PUBLISHERS];
};

struct actor {
    const char *id, *filter; /* a publisher has no filter */
    unsigned attendance;     /* the percentage of the broker's lives for which it connects */
    struct tally *tally;
    struct client *client;
    struct buf out;

    size_t first, next; /* a publisher's unfinished numbers */
    enum step steps[WINDOW];
    bool holds[MQTT_MAX_PACKET_ID + 1]; /* a subscriber's ids that await PUBREL */
};

enum { ACTORS = PUBLISHERS + 7 };

struct play {
    struct broker *broker;
    struct actor actors[ACTORS];
    unsigned seed;
    bool is_ending;
};

static unsigned chance(struct play *play, unsigned below)
{
    return (unsigned)rand_r(&play->seed) % below;
}

static uint16_t id_of(size_t number)
{
    return (uint16_t)(number % WINDOW + 1);
}

static void put_ack(struct actor *actor, enum mqtt_type type, uint16_t id)
{
    mqtt_encode_bare_ack(&actor->out, type, id);
}

static void put_message(struct play *play, size_t publisher, size_t number, bool dup)
{
    char topic[] = {'n', '/', (char)('0' + publisher)}, payload[6000];
    int len = snprintf(payload, sizeof payload, "%-*zu", number % 97 ? 20 : 5000, number);
    struct mqtt_publish publish = {
        .topic = bytes_of(topic, sizeof topic),
        .payload = bytes_of(payload, (size_t)len),
        .packet_id = id_of(number),
        .qos = qos_of[publisher],
        .retain = !publisher,
        .dup = dup,
    };
    mqtt_encode(&play->actors[publisher].out, MQTT_V5,
                &(struct mqtt_packet){MQTT_PUBLISH, .publish = publish});
}

static void publish_more(struct play *play, size_t publisher)
{
    struct actor *actor = &play->actors[publisher];
    while (actor->first < actor->next && actor->steps[actor->first % WINDOW] == STEP_DONE)
        actor->first++;
    for (; !play->is_ending && actor->next - actor->first < WINDOW; actor->next++) {
        actor->steps[actor->next % WINDOW] = STEP_SENT;
        put_message(play, publisher, actor->next, false);
    }
}

static bool is_conflated(const struct actor *actor, size_t publisher)
{
    return !strcmp(actor->id, "thinned") && qos_of[publisher] == 1;
}

static void count_message(struct actor *actor, const struct mqtt_publish *publish)
{
    size_t publisher = publish->topic.data[2] - '0';
    size_t number = strtoul((const char *)publish->payload.data, NULL, 10);
    struct tally *tally = actor->tally;
    struct buf *counts = &tally->counts[publisher];
    bool may_skip = actor->filter[0] == '$' || is_conflated(actor, publisher);
    if (number > counts->len && !may_skip)
        cr_assert_fail("%s: %zu of publisher %zu is lost", actor->id, counts->len, publisher);
    while (counts->len <= number)
        buf_append_byte(counts, 0);
    if (counts->data[number] && publish->qos == 2)
        cr_assert_fail("%s: %zu came twice at QoS 2", actor->id, number);
    tally->distinct[publisher] += !counts->data[number];
    tally->latest[publisher] = number;
    counts->data[number] = 1;
}

static void handle(struct actor *actor, const struct mqtt_packet *packet)
{
    uint16_t id = packet->type == MQTT_PUBLISH ? packet->publish.packet_id : packet->ack.packet_id;
    if (packet->type == MQTT_PUBLISH) {
        if (packet->publish.qos == 1 || !actor->holds[id])
            count_message(actor, &packet->publish);
        actor->holds[id] |= packet->publish.qos == 2;
        put_ack(actor, packet->publish.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, id);
    } else if (packet->type == MQTT_PUBREL) {
        actor->holds[id] = false;
        put_ack(actor, MQTT_PUBCOMP, id);
    } else if (packet->type != MQTT_PUBCOMP && packet->ack.reason) {
        cr_assert_fail("%s: %s says %s", actor->id, mqtt_type_name(packet->type),
                       mqtt_reason_name(packet->ack.reason));
    } else if (packet->type == MQTT_PUBREC) {
        actor->steps[id - 1] = STEP_RECEIVED;
        put_ack(actor, MQTT_PUBREL, id);
    } else {
        actor->steps[id - 1] = STEP_DONE;
    }
}

/* Returns whether anything came. */
static bool converse(struct actor *actor)
{
    enum { MOST = 65536 };
    struct buf *in = &actor->client->in;
    int fd = actor->client->stream.fd;
    ssize_t got = recv(fd, buf_reserve(in, MOST), MOST, MSG_DONTWAIT);
    in->len += got > 0 ? (size_t)got : 0;
    struct mqtt_decoder decoder = {.version = MQTT_V5, .max_bytes = SIZE_MAX};
    struct mqtt_packet packet;
    size_t used = 0;
    for (size_t size;
         mqtt_decode(&decoder, bytes_skip(buf_bytes(in), used), &packet, &size) == DECODE_OK;
         used += size)
        handle(actor, &packet);
    buf_consume(in, used);
    ssize_t sent = send(fd, actor->out.data, actor->out.len, MSG_DONTWAIT | MSG_NOSIGNAL);
    buf_consume(&actor->out, sent > 0 ? (size_t)sent : 0);
    return got > 0;
}

static void enter(struct play *play, size_t index)
{
    struct actor *actor = &play->actors[index];
    actor->client = resume(play->broker, actor->id);
    for (size_t number = actor->first; number < actor->next; number++)
        if (actor->steps[number % WINDOW] == STEP_SENT)
            put_message(play, index, number, true);
        else if (actor->steps[number % WINDOW] == STEP_RECEIVED)
            put_ack(actor, MQTT_PUBREL, id_of(number));
}

static void leave(struct actor *actor)
{
    if (actor->client)
        client_drop(actor->client);
    actor->client = NULL;
    buf_fini(&actor->out);
}

/* Returns whether anything came. */
static bool take_turns(struct play *play)
{
    struct pollfd fds[ACTORS];
    bool has_heard = false;
    for (size_t i = 0; i < ACTORS; i++) {
        struct actor *actor = &play->actors[i];
        if (i < PUBLISHERS && actor->client)
            publish_more(play, i);
        has_heard |= actor->client && converse(actor);
        fds[i] = (struct pollfd){actor->client ? actor->client->stream.fd : -1, POLLIN, 0};
    }
    poll(fds, ACTORS, has_heard ? 0 : 1);
    return has_heard;
}

static void expect_retained(struct play *play)
{
    size_t acknowledged = play->actors[0].first;
    if (!acknowledged)
        return;
    struct client *client = client_connect(play->broker, "checker");
    subscribe(client, "n/0");
    cr_assert_geq((size_t)receive_number(client), acknowledged - 1, "a retained value went back");
    client_drop(client);
}

static void live_and_die(struct play *play)
{
    for (size_t i = 0; i < ACTORS; i++)
        if (chance(play, 100) < play->actors[i].attendance)
            enter(play, i);
    struct actor *quitter = &play->actors[chance(play, ACTORS)];
    uint64_t span = (1 + chance(play, 60000)) * MICROSECOND;
    mono_ns end = clock_now() + span, quits_at = clock_now() + chance(play, 2 * (unsigned)span);
    while (clock_now() < end) {
        take_turns(play);
        if (clock_now() > quits_at)
            leave(quitter);
    }
    broker_kill(play->broker);
    while (take_turns(play)) /* an ack that was on its way is a promise too */
        continue;
    for (size_t i = 0; i < ACTORS; i++)
        leave(&play->actors[i]);
    if (!chance(play, 4)) { /* and again, in the middle of starting */
        struct process *brief =
            process_start(WORDS(program("weir"), "--config", play->broker->config_path));
        let_time_pass(chance(play, 20000) * MICROSECOND);
        expect_status(process_end(brief, SIGKILL), 128 + SIGKILL);
    }
    broker_restart(play->broker);
    expect_retained(play);
}

/* The first subscriber that lacks something, or NULL. */
static const char *who_waits(const struct play *play)
{
    for (size_t publisher = 0; publisher < PUBLISHERS; publisher++) {
        const struct actor *from = &play->actors[publisher];
        if (from->first < from->next)
            return from->id;
        for (const struct actor *to = play->actors + PUBLISHERS; to < play->actors + ACTORS; to++)
            if (is_conflated(to, publisher) ? to->tally->latest[publisher] + 1 < from->next
                                            : to->tally->distinct[publisher] < from->next)
                return to->id;
    }
    return NULL;
}

static void deliver_the_rest(struct play *play)
{
    play->is_ending = true;
    for (size_t i = 0; i < ACTORS; i++)
        enter(play, i);
    for (mono_ns heard = clock_now();
         who_waits(play) || store_figure(play->broker, "backlog_bytes");)
        if (take_turns(play))
            heard = clock_now();
        else
            cr_assert(keep_waiting(heard), "%s is still waiting",
                      who_waits(play) ? who_waits(play) : "a backlog");
}

static void cast(struct play *play, struct tally *tallies)
{
    const struct {
        const char *id, *filter;
        unsigned attendance;
    } roles[ACTORS] = {
        {"retaining", NULL, 100},      {"at-least-once", NULL, 90}, {"exactly-once", NULL, 100},
        {"online", "n/#", 100},        {"fitful", "n/#", 30},       {"offline", "n/#", 0},
        {"hurried", "n/#", 50},        {"thinned", "n/#", 50},      {"left", "$share/s/n/#", 60},
        {"right", "$share/s/n/#", 60},
    };
    for (size_t i = 0; i < ACTORS; i++) {
        struct actor *actor = &play->actors[i];
        actor->id = roles[i].id;
        actor->filter = roles[i].filter;
        actor->attendance = roles[i].attendance;
        actor->tally = &tallies[min_u64(i, ACTORS - 2)];
        leave_session(play->broker, actor->id, actor->filter ? actor->filter : "nothing");
    }
}

Test(crash, no_acknowledged_message_is_lost_and_none_of_qos_2_repeats)
{
    struct play *play = scratch_alloc(sizeof *play);
    struct tally tallies[ACTORS] = {0};
    play->seed = number_from_environment("WEIR_SEED", 1);
    play->broker = broker_start("policies:\n"
                                "- {name: a, match: {client_id: thinned}, conflate: ['#']}\n"
                                "- {name: b, match: {client_id: hurried}, priority: [n/2],\n"
                                "   throttle: {messages_per_second: 200000}}\n");
    cast(play, tallies);
    unsigned kills = number_from_environment("WEIR_KILLS", 15);
    /* On a busy machine, a life can be too short for anything to happen. */
    for (unsigned i = 0; i < kills || !play->actors[PUBLISHERS - 1].first; i++)
        live_and_die(play);
    deliver_the_rest(play);
    broker_stop(play->broker);
    cr_log_info("%u kills; %zu, %zu and %zu messages", kills, play->actors[0].next,
                play->actors[1].next, play->actors[2].next);
    for (size_t i = 0; i < ACTORS; i++) {
        leave(&play->actors[i]);
        for (size_t publisher = 0; publisher < PUBLISHERS; publisher++)
            buf_fini(&tallies[i].counts[publisher]);
    }
}
