#include "broker/table/tables.h"

#include "broker/table/checkpoint.h"
#include "broker/table/row_replay.h"
#include "broker/table/write.h"
#include "mqtt/topic.h"

#include <strings.h>

#define HOUSEKEEPING_PERIOD SECOND
#define QUIET_TIME (5 * SECOND)

struct prefix_node {
    struct tree_node node;
    struct table *table;
};

static struct table **table_at(struct tree_node *node)
{
    return &((struct prefix_node *)node)->table;
}

struct table *tables_find(const struct tables *tables, const char *name, bool ignores_case)
{
    LIST_EACH (table, &tables->all, struct table, link)
        if (!(ignores_case ? strcasecmp : strcmp)(table->config->name, name))
            return table;
    return NULL;
}

struct table *tables_match(const struct tables *tables, struct bytes topic)
{
    struct tree_node *node = tables->prefixes.root;
    struct topic_levels levels = {.rest = topic};
    for (struct bytes level;
         topic_next_level(&levels, &level) && !levels.ended && (node = tree_child(node, level));)
        if (*table_at(node))
            return *table_at(node);
    return NULL;
}

static void keep_house(struct timer *timer, mono_ns now)
{
    struct tables *tables = CONTAINER_OF(timer, struct tables, housekeeping);
    LIST_EACH (table, &tables->all, struct table, link) {
        table_commit_soon(table);
        checkpoint_review(table);
        if (now - table->written_at > QUIET_TIME)
            history_rest(&table->history);
        if (now - table->read_at > QUIET_TIME && list_is_empty(&table->readers))
            table->history.has_readers = false;
    }
    buf_fini(&tables->scratch);
    buf_fini(&tables->spare_undo);
    if (!list_is_empty(&tables->all))
        timer_set(&tables->hub->loop->timers, timer, now + HOUSEKEEPING_PERIOD);
}

struct tree_node *tables_hold_prefix(struct tables *tables, const struct table *table)
{
    return tree_hold(&tables->prefixes, table->prefix);
}

void tables_add(struct tables *tables, struct table *table, struct tree_node *prefix)
{
    struct loop *loop = tables->hub->loop;
    *table_at(prefix) = table;
    list_append(&tables->all, &table->link);
    tables->hub->router.annex = &tables->annex;
    if (!timer_is_set(&tables->housekeeping))
        timer_set(&loop->timers, &tables->housekeeping, loop->now + HOUSEKEEPING_PERIOD);
}

static void retire(struct table *table)
{
    struct tables *tables = table->tables;
    struct tree_node *prefix = tree_find(&tables->prefixes, table->prefix);
    *table_at(prefix) = NULL;
    tree_release(&tables->prefixes, prefix);
    table_close(table);
    list_append(&tables->dropped, &table->link);
    if (list_is_empty(&tables->all))
        tables->hub->router.annex = NULL;
}

static void sweep_dropped(struct errand *errand, mono_ns deadline)
{
    struct tables *tables = CONTAINER_OF(errand, struct tables, sweeper);
    LIST_EACH (table, &tables->dropped, struct table, link) {
        while (rows_free_some(&table->rows))
            if (clock_now() >= deadline) {
                errand_wake(errand);
                return;
            }
        table_free(table);
    }
}

void tables_drop(struct table *table)
{
    checkpoint_erase(table);
    retire(table);
    errand_wake(&table->tables->sweeper);
}

struct opening {
    struct tables *tables;
    struct view *view;
    struct buf *error;
    bool has_failed;
};

static bool load_table(void *context, struct store_key key, struct bytes value)
{
    struct opening *opening = context;
    struct tables *tables = opening->tables;
    struct table *table = checkpoint_load(tables, opening->view, key.a, value, opening->error);
    struct tree_node *prefix = table ? tables_hold_prefix(tables, table) : NULL;
    if (prefix) {
        tables_add(tables, table, prefix);
    } else if (table) {
        table_close(table);
        table_free(table);
    }
    opening->has_failed = !prefix;
    return prefix != NULL;
}

static void load_tables(void *context, struct view *view)
{
    ((struct opening *)context)->view = view;
    view_scan(view, store_range_of_space(SPACE_TABLES), load_table, context);
}

bool tables_open(struct tables *tables, struct hub *hub, struct store *store, struct buf *error)
{
    *tables = (struct tables){.annex = {write_message, row_replay_start},
                              .hub = hub,
                              .store = store,
                              .sweeper = {.errands = &tables->errands, .run = sweep_dropped},
                              .housekeeping.fire = keep_house};
    list_init(&tables->all);
    list_init(&tables->dropped);
    errands_init(&tables->errands, hub->loop);
    crew_init(&tables->crew);
    struct buf why = {0};
    struct opening opening = {.tables = tables, .error = &why};
    bool is_open = tree_init(&tables->prefixes, sizeof(struct prefix_node)) &&
                   store_read_now(store, load_tables, &opening) && !opening.has_failed;
    if (!is_open)
        buf_printf(error, "cannot read the tables in %s: %.*s", hub->config->data_dir,
                   BYTES_ARG(why.len ? buf_bytes(&why) : BYTES("the store is damaged")));
    buf_fini(&why);
    return is_open;
}

void tables_fini(struct tables *tables)
{
    if (!tables->hub)
        return;
    LIST_EACH (table, &tables->all, struct table, link)
        retire(table);
    sweep_dropped(&tables->sweeper, NEVER);
    list_remove(&tables->errands.chore.link);
    timer_cancel(&tables->housekeeping);
    crew_fini(&tables->crew);
    tree_fini(&tables->prefixes);
    sieve_fini(&tables->sieve);
    buf_fini(&tables->scratch);
    buf_fini(&tables->topic);
    buf_fini(&tables->spare_undo);
}
