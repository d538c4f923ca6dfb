#include "weir/error.h"
#include "weir/pager.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ALL_TYPES = WEIR_CREATED | WEIR_UPDATED | WEIR_REMOVED };
#define FIRST_PAUSE (50 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)

struct weir_changes {
    struct pager pager;
    struct weir_changes_options options; /* but for its texts, which are in the pager */
    bool is_page_new;
    mono_ns ask_at;
    uint64_t pause_ns; /* after the last failure; 0 if the last attempt worked */
};

struct weir_changes_options weir_changes_defaults(void)
{
    return (struct weir_changes_options){
        .page_size = 1000, .poll_interval_ms = 1000, .long_poll_ms = 10000};
}

const char *weir_event_type_name(unsigned type)
{
    return type == WEIR_CREATED   ? "created"
           : type == WEIR_UPDATED ? "updated"
           : type == WEIR_REMOVED ? "removed"
                                  : NULL;
}

static enum weir_event_type type_named(const char *name)
{
    for (unsigned type = 1; name && type & ALL_TYPES; type <<= 1)
        if (!strcmp(name, weir_event_type_name(type)))
            return type;
    return 0;
}

static bool read_event(struct jtext_walk *members, void *item)
{
    struct weir_event *event = item;
    event->entry = event->old_entry = json_value(BYTES("null"));
    for (struct bytes name; jtext_step(members, &name);) {
        if (bytes_equal(name, BYTES("type")))
            event->type = type_named(json_string(json_take(members)));
        else if (bytes_equal(name, BYTES("key")))
            event->key = json_string(json_take(members));
        else if (bytes_equal(name, BYTES("entry")))
            event->entry = json_take(members);
        else if (bytes_equal(name, BYTES("old_entry")))
            event->old_entry = json_take(members);
        else if (bytes_equal(name, BYTES("watermark")))
            event->watermark = json_string(json_take(members));
        else
            json_take(members);
    }
    return event->type && event->key && event->watermark;
}

static const struct pager_kind changes_kind = {"/changes", "events", sizeof(struct weir_event),
                                               read_event};

static void put_options(struct buf *out, const struct weir_changes_options *options)
{
    json_put_texts(out, "columns", options->columns);
    json_put_text(out, "where", options->where);
    json_put_number(out, "page_size", options->page_size);
    const char *types[4] = {0}, **next = types;
    for (unsigned type = 1; type & ALL_TYPES; type <<= 1)
        if (options->event_types & type)
            *next++ = weir_event_type_name(type);
    json_put_texts(out, "event_types", options->event_types ? types : NULL);
}

static void ask(struct pager *pager, const char *watermark, const char *since, int64_t wait_ms)
{
    struct buf *body = pager_begin(pager);
    json_put_text(body, "watermark", watermark);
    json_put_text(body, "since", since);
    json_put_name(body, "long_poll");
    buf_printf(body, "\"%" PRId64 "ms\"", wait_ms > 0 ? wait_ms : 0);
    pager->channel.broker_wait_ns = channel_span_ns(wait_ms);
    pager_send(pager);
}

static enum weir_status receive(struct weir_changes *changes, mono_ns deadline,
                                struct weir_error *error)
{
    enum weir_status status = pager_receive(&changes->pager, deadline, error);
    if (status == WEIR_OK) {
        const struct weir_changes_options *options = &changes->options;
        changes->is_page_new = changes->pager.count || options->has_empty_pages;
        changes->ask_at = clock_after(clock_now(), channel_span_ns(options->poll_interval_ms));
        changes->pause_ns = 0;
    }
    return status;
}

enum weir_status weir_changes_open(struct weir_client *client, const char *table,
                                   const struct weir_changes_options *given,
                                   struct weir_changes **out, struct weir_error *error)
{
    *out = NULL;
    struct weir_changes_options options = given ? *given : weir_changes_defaults();
    if (options.event_types & ~(unsigned)ALL_TYPES)
        return error_set(error, WEIR_MISUSE, "event_types has an unknown type in it");
    struct weir_changes *changes = calloc(1, sizeof *changes);
    if (!changes)
        return error_no_memory(error);
    changes->options = options;
    enum weir_status status = pager_init(&changes->pager, &changes_kind, client, table, error);
    if (status == WEIR_OK) {
        put_options(&changes->pager.options, &options);
        /* "Now" has to become a watermark before any request can be safely repeated. */
        ask(&changes->pager, options.watermark, options.since, 0);
        status = receive(changes, NEVER, error);
    }
    if (status == WEIR_OK)
        *out = changes;
    else
        weir_changes_free(changes);
    return status;
}

static void plan_retry(struct weir_changes *changes, const struct weir_error *failure)
{
    if (changes->options.on_retry)
        changes->options.on_retry(changes->options.context, failure);
    changes->pause_ns = min_u64(max_u64(changes->pause_ns * 2, FIRST_PAUSE), LONGEST_PAUSE);
    /* Spread out, so that a restarted broker does not get all its readers at once. */
    mono_ns now = clock_now();
    changes->ask_at = now + changes->pause_ns - now % (changes->pause_ns / 2);
}

/* Waits, asks or receives, whichever is due. */
static enum weir_status advance(struct weir_changes *changes, mono_ns deadline,
                                struct weir_error *error)
{
    struct pager *pager = &changes->pager;
    if (pager->channel.state == CHANNEL_IDLE) {
        if (clock_now() < changes->ask_at) {
            channel_wait(&pager->channel, min_u64(changes->ask_at, deadline));
            return WEIR_OK;
        }
        ask(pager, pager->watermark, NULL, changes->options.long_poll_ms);
    }
    struct weir_error failure;
    if (receive(changes, deadline, &failure) == WEIR_OK)
        return WEIR_OK;
    if (!failure.is_transient)
        return error_copy(error, &failure);
    plan_retry(changes, &failure);
    return WEIR_OK;
}

enum weir_status weir_changes_next(struct weir_changes *changes, int64_t timeout_ms,
                                   struct weir_page *page, struct weir_error *error)
{
    struct pager *pager = &changes->pager;
    mono_ns deadline = channel_deadline(timeout_ms);
    enum weir_status status = channel_check(&pager->channel, NEVER, error);
    while (status == WEIR_OK && !changes->is_page_new) {
        status = advance(changes, deadline, error);
        if (status == WEIR_OK && !changes->is_page_new)
            status = channel_check(&pager->channel, deadline, error);
    }
    if (status != WEIR_OK)
        return status;
    changes->is_page_new = false;
    *page = (struct weir_page){(const struct weir_event *)pager->items.data, pager->count,
                               pager->watermark};
    return WEIR_OK;
}

void weir_changes_cancel(struct weir_changes *changes)
{
    channel_cancel(&changes->pager.channel);
}

void weir_changes_free(struct weir_changes *changes)
{
    if (changes)
        pager_fini(&changes->pager);
    free(changes);
}
