#include "tools/load/soak/soak.h"

#include "tools/load/soak/watcher.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK (100 * MILLISECOND)

enum { MAX_HANDSHAKES = 64, LINGER_TICKS = 3 };

static void each_sender(struct soak *soak, void (*visit)(struct sender *))
{
    for (size_t g = 0; g < soak->scenario->publisher_count; g++)
        for (size_t i = 0; i < soak->sources[g].plan->group.count; i++)
            visit(&soak->sources[g].senders[i]);
}

static void each_receiver(struct soak *soak, void (*visit)(struct receiver *))
{
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++)
        for (size_t i = 0; i < soak->audiences[g].plan->group.count; i++)
            visit(&soak->audiences[g].receivers[i]);
}

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* The first signal ends publishing early. A second has its usual effect. */
static void look_for_signal(struct soak *soak)
{
    sigset_t signals = stop_signals();
    if (sigtimedwait(&signals, NULL, &(struct timespec){0}) < 0)
        return;
    soak->was_interrupted = true;
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    log_info(&soak->log, "interrupted", "waiting for what is owed; interrupt again to quit");
}

static void turn(struct soak *soak, mono_ns until)
{
    timers_run(&soak->timers, clock_now());
    soak->swarm.progressed = soak->swarm.now;
    swarm_poll(&soak->swarm, min_u64(until, timers_next(&soak->timers)));
}

/*
 * Runs until the condition holds, and returns false if the broker stops making progress first.
 * Patience is counted in ticks, so time for which this program is held up is not the broker's.
 */
static bool await(struct soak *soak, bool (*is_done)(const struct soak *), bool is_cheap)
{
    for (uint64_t idle = 0; idle < soak->scenario->patience && !soak->swarm.has_failed;) {
        uint64_t progress = soak->progress;
        for (mono_ns end = clock_now() + TICK; soak->swarm.now < end; turn(soak, end))
            if (is_cheap && is_done(soak))
                return true;
        if (is_done(soak))
            return true;
        idle = soak->progress == progress ? idle + TICK : 0;
    }
    return false;
}

static bool has_room(const struct soak *soak)
{
    return soak->awaited < MAX_HANDSHAKES;
}

static bool has_everybody(const struct soak *soak)
{
    return !soak->awaited;
}

static void await_answers(struct soak *soak, bool (*is_done)(const struct soak *))
{
    if (!await(soak, is_done, true))
        swarm_fail(&soak->swarm, NULL, "the broker does not answer clients that connect");
}

void soak_call(struct member *member)
{
    await_answers(member->soak, has_room);
    member->soak->awaited++;
    member_dial_at(member, 0);
}

static void call_sender(struct sender *sender)
{
    soak_call(&sender->member);
}

static void call_receiver(struct receiver *receiver)
{
    soak_call(&receiver->member);
}

static bool are_senders_settled(const struct soak *soak)
{
    for (size_t g = 0; g < soak->scenario->publisher_count; g++)
        for (size_t i = 0; i < soak->sources[g].plan->group.count; i++)
            if (!sender_is_settled(&soak->sources[g].senders[i]))
                return false;
    return true;
}

static bool is_settled(const struct soak *soak)
{
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++)
        for (size_t i = 0; i < soak->audiences[g].plan->group.count; i++)
            if (!receiver_is_settled(&soak->audiences[g].receivers[i]))
                return false;
    return are_senders_settled(soak);
}

static void run_for_a_tick(struct soak *soak, mono_ns at_most_until)
{
    for (mono_ns end = min_u64(clock_now() + TICK, at_most_until); soak->swarm.now < end;)
        turn(soak, end);
}

static void publish(struct soak *soak)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    soak->phase = PHASE_PUBLISHING;
    soak->started = clock_now();
    watcher_start(soak->watcher);
    timeline_start(soak);
    each_sender(soak, sender_start);
    each_receiver(soak, receiver_start);
    mono_ns end = soak->started + soak->scenario->duration;
    while (soak->swarm.now < end && !soak->swarm.has_failed && !soak->was_interrupted) {
        run_for_a_tick(soak, end);
        look_for_signal(soak);
    }
    soak->published_for = min_u64(soak->swarm.now, end) - soak->started;
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void close_sender(struct sender *sender)
{
    if (!sender_is_settled(sender))
        finding_add(&sender->member.soak->findings[CHECK_LOSS], max_u64(sender->unacked, 1),
                    sender->member.client.caller.id, "was left waiting for acknowledgements");
}

static void drain(struct soak *soak)
{
    soak->phase = PHASE_DRAINING;
    watcher_stop_meddling(soak->watcher);
    each_sender(soak, sender_stop);
    each_receiver(soak, receiver_stop);
    if (await(soak, is_settled, false)) {
        for (int i = 0; i < LINGER_TICKS; i++) /* for a duplicate of a last message */
            run_for_a_tick(soak, NEVER);
        await(soak, is_settled, false);
    }
    timeline_stop(soak);
    watcher_stop(soak->watcher);
}

static void judge(struct soak *soak)
{
    each_sender(soak, close_sender);
    each_receiver(soak, audit_close);
    timeline_judge_memory(soak);
    watcher_compare(soak->watcher);
}

static void clean_up(struct soak *soak)
{
    soak->phase = PHASE_ENDING;
    each_receiver(soak, receiver_end_session);
    await_answers(soak, has_everybody);
    if (!soak->swarm.has_failed)
        each_sender(soak, sender_clear_retained);
    await(soak, are_senders_settled, true);
}

bool soak_run(struct soak *soak)
{
    if (!timeline_can_measure(soak) || !watcher_open(soak))
        return false;
    each_sender(soak, call_sender);
    each_receiver(soak, call_receiver);
    await_answers(soak, has_everybody);
    if (!soak->swarm.has_failed) {
        publish(soak);
        drain(soak);
    }
    if (!soak->swarm.has_failed) {
        judge(soak);
        clean_up(soak);
    }
    if (soak->swarm.has_failed)
        finding_add(&soak->findings[CHECK_CONNECTIONS], 1, "the run was cut short", "%s",
                    soak->swarm.failure);
    watcher_close(soak->watcher);
    return soak->started;
}

bool soak_has_passed(const struct soak *soak)
{
    return !checks_faults(soak->findings);
}

static bool add_groups(struct soak *soak)
{
    const struct scenario *scenario = soak->scenario;
    soak->sources = arena_alloc(&soak->arena, scenario->publisher_count * sizeof *soak->sources);
    soak->audiences =
        arena_alloc(&soak->arena, scenario->subscriber_count * sizeof *soak->audiences);
    bool is_ready = soak->sources && soak->audiences && timeline_init(soak);
    for (size_t i = 0; is_ready && i < scenario->publisher_count; i++)
        is_ready = source_init(&soak->sources[i], soak, &scenario->publishers[i]);
    for (size_t i = 0; is_ready && i < scenario->subscriber_count; i++)
        is_ready = audience_init(&soak->audiences[i], soak, &scenario->subscribers[i]);
    return is_ready;
}

struct soak *soak_new(const struct scenario *scenario, const struct target *target)
{
    struct soak *soak = malloc(sizeof *soak);
    if (!soak)
        return NULL;
    *soak = (struct soak){
        .scenario = scenario,
        .target = target,
        .log = {.file = stderr, .level = LOG_LEVEL_INFO, .max_lines_per_second = UNLIMITED},
        .swarm = {.dialect = &dialect_mqtt, .log = &soak->log, .timeout = SECOND},
        .dice = scenario->seed,
    };
    uint64_t unique = clock_wall() ^ (uint64_t)getpid() << 32;
    snprintf(soak->run, sizeof soak->run, "%06x", (unsigned)dice_roll(&unique) & 0xffffff);
    swarm_init(&soak->swarm);
    if (add_groups(soak))
        return soak;
    soak_free(soak);
    return NULL;
}

void soak_free(struct soak *soak)
{
    for (size_t g = 0; soak->audiences && g < soak->scenario->subscriber_count; g++)
        audience_fini(&soak->audiences[g]);
    for (size_t g = 0; soak->sources && g < soak->scenario->publisher_count; g++)
        for (size_t i = 0; soak->sources[g].senders && i < soak->sources[g].plan->group.count; i++)
            client_fini(&soak->sources[g].senders[i].member.client);
    swarm_fini(&soak->swarm);
    buf_fini(&soak->topic);
    buf_fini(&soak->payload);
    arena_fini(&soak->arena);
    free(soak);
}
