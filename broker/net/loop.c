#include "broker/net/loop.h"

#include "broker/net/conn.h"
#include "broker/net/tls.h"

#include <sys/timerfd.h>
#include <unistd.h>

/* Timers that fall due this close together share one wake-up. */
#define ALARM_GRAIN (50 * MICROSECOND)
#define SHORTEST_SLICE MILLISECOND
/* Well within the default burst, so that a throttled client makes up for the wait. */
#define HANDSHAKE_SLICE (2 * MILLISECOND)

void loop_defer(struct loop *loop, struct chore *chore)
{
    if (!list_is_linked(&chore->link))
        list_append(&loop->chores, &chore->link);
}

static void run_chores(struct loop *loop)
{
    struct list due;
    list_take(&due, &loop->chores);
    for (struct list *link; (link = list_shift(&due));) {
        struct chore *chore = CONTAINER_OF(link, struct chore, link);
        chore->run(chore);
    }
}

/* Each handshake costs a signature, and thousands may come at once. */
static void shake_some_hands(struct loop *loop)
{
    if (list_is_empty(&loop->shaking_hands))
        return;
    mono_ns end = loop_tick(loop) + HANDSHAKE_SLICE;
    for (struct list *link; loop->now < end && (link = list_shift(&loop->shaking_hands));
         loop_tick(loop)) {
        list_append(&loop->conns, link);
        conn_read(CONTAINER_OF(link, struct conn, link));
    }
}

/* libev reports sockets in reverse, and clients expect what was sent first to be handled first. */
static void read_ready(struct ev_loop *ev, ev_check *watcher, int events)
{
    (void)ev, (void)events;
    struct loop *loop = CONTAINER_OF(watcher, struct loop, after_events);
    struct conn **readable = (struct conn **)loop->readable.data;
    for (size_t i = loop->readable.len / sizeof(struct conn *); i--;)
        conn_read(readable[i]);
    buf_clear(&loop->readable); /* any that did not fit are still ready in the next pass */
    shake_some_hands(loop);
}

static void offer_held_input(struct loop *loop)
{
    struct list resumed;
    list_take(&resumed, &loop->resumed);
    for (struct list *link; (link = list_shift(&resumed));) {
        list_append(&loop->conns, link);
        conn_offer_held_input(CONTAINER_OF(link, struct conn, link));
    }
}

static void flush_round(struct list *marked)
{
    struct list round;
    list_take(&round, marked);
    for (struct list *link; (link = list_shift(&round));)
        conn_flush(CONTAINER_OF(link, struct conn, marked));
}

static void flush_marked(struct loop *loop)
{
    /* Connections take turns, for enough rounds that a fast reader keeps up with all input. */
    size_t rounds = 1 + 2 * (loop->bytes_in - loop->bytes_in_flushed) / CONN_BATCH_BYTES;
    loop->bytes_in_flushed = loop->bytes_in;
    while (rounds-- && !list_is_empty(&loop->marked))
        flush_round(&loop->marked);
}

void loop_flush(struct loop *loop)
{
    flush_marked(loop);
    flush_round(&loop->marked_little);
}

/*
 * Writing to thousands of conflating clients takes long enough for their values to go stale. So it
 * takes turns with reading, in slices about as long as reading has lately taken.
 */
static void flush_slice(struct loop *loop)
{
    if (list_is_empty(&loop->marked_little))
        return;
    if (loop->has_virtual_time) {
        flush_round(&loop->marked_little);
        return;
    }
    loop->busy_time += (loop_tick(loop) - loop->pass_started) / 16 - loop->busy_time / 16;
    mono_ns end = loop->now + SHORTEST_SLICE + loop->busy_time;
    for (struct list *link; loop_tick(loop) < end && (link = list_shift(&loop->marked_little));)
        conn_flush(CONTAINER_OF(link, struct conn, marked));
}

static void reap(struct loop *loop)
{
    for (struct list *link; (link = list_shift(&loop->closed));)
        conn_reap(CONTAINER_OF(link, struct conn, marked));
}

static void set_alarm(struct loop *loop)
{
    mono_ns at = timers_next(&loop->timers);
    if (at >= loop->alarm_at || loop->has_virtual_time)
        return; /* waking early is harmless, and cheaper than moving the alarm */
    loop->alarm_at = at;
    at += ALARM_GRAIN - at % ALARM_GRAIN;
    struct itimerspec when = {.it_value = {(time_t)(at / SECOND), (long)(at % SECOND)}};
    timerfd_settime(loop->alarm.fd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_alarm(struct ev_loop *ev, ev_io *alarm, int events)
{
    (void)ev, (void)events;
    uint64_t expirations;
    if (read(alarm->fd, &expirations, sizeof expirations) > 0)
        CONTAINER_OF(alarm, struct loop, alarm)->alarm_at = NEVER;
}

static void finish_pass(struct ev_loop *ev, ev_prepare *watcher, int events)
{
    (void)events;
    struct loop *loop = CONTAINER_OF(watcher, struct loop, before_wait);
    timers_run(&loop->timers, loop->now);
    offer_held_input(loop);
    run_chores(loop);
    flush_marked(loop);
    flush_slice(loop);
    reap(loop);
    set_alarm(loop);
    if (list_is_empty(&loop->marked) && list_is_empty(&loop->marked_little) &&
        list_is_empty(&loop->chores) && list_is_empty(&loop->resumed) &&
        list_is_empty(&loop->shaking_hands))
        ev_idle_stop(ev, &loop->keep_awake);
    else
        ev_idle_start(ev, &loop->keep_awake);
}

static void start_pass(struct ev_loop *ev, ev_check *watcher, int events)
{
    (void)ev, (void)events;
    struct loop *loop = CONTAINER_OF(watcher, struct loop, after_wait);
    loop->pass_started = loop_tick(loop);
}

static void stay_awake(struct ev_loop *ev, ev_idle *watcher, int events)
{
    (void)ev, (void)watcher, (void)events;
}

bool loop_init(struct loop *loop, struct log *log)
{
    *loop = (struct loop){
        .ev = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV),
        .log = log,
        .now = clock_now(),
        .max_conns = SIZE_MAX,
        .batch = {.loans = loop->loans, .loan_capacity = BATCH_MAX_LOANS},
        .tls_plumbing = tls_plumbing_new(),
        .alarm_at = NEVER,
    };
    loop_follow_wall_clock(loop);
    list_init(&loop->chores);
    list_init(&loop->conns);
    list_init(&loop->resumed);
    list_init(&loop->shaking_hands);
    list_init(&loop->marked);
    list_init(&loop->marked_little);
    list_init(&loop->closed);
    int alarm = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    ev_io_init(&loop->alarm, on_alarm, alarm, EV_READ);
    if (!loop->ev || !loop->tls_plumbing || alarm < 0) {
        loop_fini(loop);
        return false;
    }
    ev_prepare_init(&loop->before_wait, finish_pass);
    ev_check_init(&loop->after_wait, start_pass);
    ev_set_priority(&loop->after_wait, EV_MAXPRI);
    ev_check_init(&loop->after_events, read_ready);
    ev_set_priority(&loop->after_events, EV_MINPRI);
    ev_check_start(loop->ev, &loop->after_events);
    ev_idle_init(&loop->keep_awake, stay_awake);
    ev_prepare_start(loop->ev, &loop->before_wait);
    ev_check_start(loop->ev, &loop->after_wait);
    ev_io_start(loop->ev, &loop->alarm);
    return true;
}

bool loop_has_unsent(const struct loop *loop)
{
    LIST_EACH (conn, &loop->conns, struct conn, link)
        if (conn_is_blocked(conn))
            return true;
    return false;
}

void loop_close_all(struct loop *loop)
{
    for (struct list *link;
         (link = list_shift(&loop->resumed)) || (link = list_shift(&loop->shaking_hands));)
        list_append(&loop->conns, link);
    LIST_EACH (conn, &loop->conns, struct conn, link)
        conn_abort(conn, "the broker is stopping");
    reap(loop);
}

void loop_fini(struct loop *loop)
{
    loop_close_all(loop);
    if (loop->ev)
        ev_loop_destroy(loop->ev);
    if (loop->alarm.fd >= 0)
        close(loop->alarm.fd);
    tls_plumbing_free(loop->tls_plumbing);
    buf_fini(&loop->batch.bytes);
    buf_fini(&loop->input);
    buf_fini(&loop->readable);
    buf_fini(&loop->ciphertext_in);
    buf_fini(&loop->ciphertext_out);
}

void loop_run(struct loop *loop)
{
    ev_run(loop->ev, 0);
}

void loop_stop(struct loop *loop)
{
    ev_break(loop->ev, EVBREAK_ALL);
}
