#include "broker/table/follower.h"

#include "broker/table/tables.h"

struct fetch {
    struct store_job job;
    struct errand *owner; /* NULL once it has lost interest */
    struct store_range range;
    struct buf changes;
    struct bytes rest;
    uint64_t last; /* the number of the last change */
    uint64_t next; /* and of the first in `rest` */
    bool is_done, has_failed;
};

static bool copy_record(void *context, struct store_key key, struct bytes value)
{
    struct fetch *fetch = context;
    buf_append(&fetch->changes, value);
    fetch->last = key.b;
    return fetch->changes.len < HISTORY_RECORD_BYTES && !fetch->changes.failed;
}

static void read_records(struct store_job *job, struct view *view)
{
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    view_scan(view, fetch->range, copy_record, fetch);
    fetch->has_failed = view_has_failed(view) || fetch->changes.failed;
    fetch->rest = buf_bytes(&fetch->changes);
    fetch->next = fetch->last + 1;
    for (struct bytes log = fetch->rest; change_take(&log);)
        fetch->next--;
}

static void fetch_free(struct fetch *fetch)
{
    buf_fini(&fetch->changes);
    free(fetch);
}

static void on_fetched(struct store_job *job)
{
    struct fetch *fetch = CONTAINER_OF(job, struct fetch, job);
    fetch->is_done = true;
    if (fetch->owner)
        errand_wake(fetch->owner);
    else
        fetch_free(fetch);
}

static void drop_fetch(struct follower *follower)
{
    struct fetch *fetch = follower->fetch;
    follower->fetch = NULL;
    if (fetch && fetch->is_done)
        fetch_free(fetch);
    else if (fetch)
        fetch->owner = NULL;
}

static struct excerpt *fail(struct follower *follower, const struct failure *failure)
{
    table_reader_stop(&follower->reader);
    follower->reader.failure = failure;
    return NULL;
}

static struct excerpt *start_fetch(struct follower *follower, const struct table *table)
{
    struct fetch *fetch = follower->fetch = malloc(sizeof *fetch);
    if (!fetch)
        return fail(follower, &failure_no_memory);
    *fetch = (struct fetch){
        .job = {.run = read_records, .done = on_fetched},
        .owner = &follower->reader.errand,
        .range = {{SPACE_CHANGES, table->id, follower->done + 1, 0},
                  {SPACE_CHANGES, table->id, table->history.durable, 0}},
    };
    store_read_later(table->tables->store, &fetch->job);
    return NULL;
}

static struct excerpt *cut_from_fetch(struct follower *follower)
{
    struct fetch *fetch = follower->fetch;
    if (fetch->has_failed)
        return fail(follower, &failure_disk);
    for (; fetch->rest.len && fetch->next <= follower->done; fetch->next++)
        change_take(&fetch->rest);
    if (!fetch->rest.len || fetch->next != follower->done + 1)
        return fail(follower, &failure_too_old);
    size_t count;
    const struct change *last;
    struct excerpt *excerpt =
        excerpt_new(changes_take(&fetch->rest, SIZE_MAX, &count, &last), fetch->next);
    fetch->next += count;
    if (!fetch->rest.len)
        drop_fetch(follower);
    return excerpt ? excerpt : fail(follower, &failure_no_memory);
}

static struct excerpt *find_excerpt(struct follower *follower, struct table *table)
{
    if (follower->fetch)
        return follower->fetch->is_done ? cut_from_fetch(follower) : NULL;
    if (follower->done >= history_durable(&table->history))
        return NULL;
    struct excerpt *excerpt = history_recent(&table->history, follower->done + 1);
    if (!excerpt)
        return start_fetch(follower, table);
    excerpt->refs++;
    return excerpt;
}

static struct matches candidates(const struct excerpt *excerpt, uint64_t done,
                                 const struct predicate *where)
{
    struct matches all = {excerpt->after->live, excerpt->before->live, excerpt->last};
    uint64_t cost = excerpt->size * predicate_readings(where);
    if (cost <= ERRAND_PIECE_BYTES)
        return all;
    uint64_t last = min_u64(all.last, done + errand_piece(all.last + 1 - excerpt->first, cost));
    struct mask piece = mask_between(done + 1 - excerpt->first, last + 1 - excerpt->first);
    return (struct matches){mask_both(all.after, piece), mask_both(all.before, piece), last};
}

struct excerpt *follower_next(struct follower *follower, const struct predicate *where,
                              struct matches *matches)
{
    struct table *table = follower->reader.table;
    if (!table)
        return NULL;
    table->history.has_readers = true;
    table->read_at = table->tables->errands.loop->now;
    if (!follower->excerpt || follower->excerpt->last <= follower->done) {
        excerpt_unref(follower->excerpt);
        follower->excerpt = find_excerpt(follower, table);
    }
    struct excerpt *excerpt = follower->excerpt;
    if (!excerpt)
        return NULL;
    if (!excerpt_decode(excerpt, table->rows.schema, table->columns_version))
        return fail(follower, &failure_no_memory);
    struct sieve *sieve = &table->tables->sieve;
    *matches = candidates(excerpt, follower->done, where);
    return predicate_sift(where, excerpt->after, &matches->after, sieve) &&
                   predicate_sift(where, excerpt->before, &matches->before, sieve)
               ? excerpt
               : fail(follower, &failure_too_costly);
}

void follower_stop(struct follower *follower)
{
    table_reader_stop(&follower->reader);
    drop_fetch(follower);
    excerpt_unref(follower->excerpt);
    follower->excerpt = NULL;
}
