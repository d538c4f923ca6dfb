#include "broker/table/define.h"

#include "broker/table/checkpoint.h"
#include "broker/table/row_replay.h"
#include "broker/table/write.h"

#include <sys/random.h>

struct plan {
    struct plan *next;
    struct table *old; /* of the same name */

    /* Either a new table, which takes over the retained messages below its topic, */
    struct table *fresh;
    struct tree_node *prefix;
    struct write adoption;
    struct buf adopted; /* pointers to those messages */

    /* or a new definition for the old one, with a new block for each shelf if its columns differ.
     */
    struct table_config *config;
    struct buf blocks;
    bool has_new_columns;
};

static bool no_memory(struct buf *error)
{
    buf_printf(error, "out of memory");
    return false;
}

static bool starts_with_columns(const struct schema *schema, const struct schema *start)
{
    for (size_t i = 0; i < start->count; i++)
        if (i == schema->count || schema->columns[i].type != start->columns[i].type ||
            !bytes_equal(schema->columns[i].name, start->columns[i].name))
            return false;
    return true;
}

static bool have_same_columns(const struct table_config *a, const struct table_config *b)
{
    return a->columns.count == b->columns.count && starts_with_columns(&a->columns, &b->columns);
}

static bool have_same_layout(const struct table_config *a, const struct table_config *b)
{
    return !strcmp(a->topic, b->topic) && a->partitions == b->partitions;
}

static bool have_same_source(const struct table_config *a, const struct table_config *b)
{
    return bytes_equal(bytes_str(a->source), bytes_str(b->source));
}

bool define_is_same(const struct table *table, const struct table_config *config)
{
    const struct table_config *own = table->config;
    return have_same_layout(own, config) && have_same_columns(own, config) &&
           have_same_source(own, config) &&
           !memcmp(&own->history, &config->history, sizeof own->history);
}

static bool adopt(struct plan *plan, struct msg *msg, struct buf *error)
{
    struct table *table = plan->fresh;
    struct buf *note = &table->tables->scratch;
    struct bytes key = bytes_skip(msg_topic(msg), table->prefix.len + 1);
    row_note_of(msg, note);
    buf_append(&plan->adopted, bytes_of(&msg, sizeof(void *)));
    if (note->failed || plan->adopted.failed)
        return no_memory(error);
    enum write_outcome outcome = write_put(&plan->adoption, key, msg_payload(msg), buf_bytes(note));
    if (outcome == WRITE_DONE && key.len)
        return true;
    buf_printf(error, "the retained message on %.*s cannot become a row: ",
               BYTES_ARG(log_brief(msg_topic(msg))));
    if (key.len)
        write_explain(&plan->adoption, outcome, error);
    else
        buf_printf(error, "it has no key");
    return false;
}

/* The depth of this recursion is bounded by max_topic_depth. */
static bool adopt_below(struct plan *plan, const struct tree_node *parent, struct buf *error)
{
    for (struct tree_node *node = parent ? parent->children : NULL; node; node = node->hh.next) {
        struct msg *msg = retained_node_of(node)->msg;
        if ((msg && !adopt(plan, msg, error)) || !adopt_below(plan, node, error))
            return false;
    }
    return true;
}

static bool plan_fresh(struct plan *plan, struct tables *tables, struct buf *error)
{
    LIST_EACH (other, &tables->all, struct table, link)
        if (other != plan->old && table_configs_overlap(other->config, plan->config)) {
            buf_printf(error, "its topics overlap those of the table \"%s\"", other->config->name);
            return false;
        }
    uint64_t id;
    ASSERT(getrandom(&id, sizeof id, 0) == sizeof id);
    plan->fresh = table_new(tables, id, plan->config);
    plan->config = NULL;
    if (!plan->fresh)
        return no_memory(error);
    plan->adoption = write_begin(plan->fresh);
    if (!(plan->prefix = tables_hold_prefix(tables, plan->fresh)))
        return no_memory(error);
    return adopt_below(plan, tree_find(&tables->hub->router.retained.tree, plan->fresh->prefix),
                       error);
}

static bool refit(const struct block *old, struct block *block, const struct schema *schema,
                  struct buf *error)
{
    struct misfit misfit;
    EACH_SLOT (slot, &old->live)
        __builtin_prefetch(old->rows[slot]);
    EACH_SLOT (slot, &old->live)
        if (!block_put(block, slot, schema, old->rows[slot], &misfit)) {
            buf_printf(error, "the row \"%.*s\" does not fit: ",
                       BYTES_ARG(log_brief(row_key(old->rows[slot]))));
            misfit_explain(&misfit, error);
            return false;
        }
    return true;
}

static bool plan_columns(struct plan *plan, struct buf *error)
{
    const struct table *table = plan->old;
    const struct schema *schema = &plan->config->columns;
    size_t memory = table->tables->memory;
    size_t most = max_u64(memory, table->tables->hub->config->limits.max_table_bytes);
    row_place place = 0;
    plan->has_new_columns = true;
    EACH_SHELF (shelf, place, &table->rows) {
        struct block *block = buf_reserve(&plan->blocks, sizeof(void *)) ? block_new(schema) : NULL;
        if (!block)
            return no_memory(error);
        buf_append(&plan->blocks, bytes_of(&block, sizeof(void *)));
        if (!refit(shelf->block, block, schema, error))
            return false;
        if ((memory += block_size(schema) - block_size(table->rows.schema)) > most) {
            buf_printf(error, "the new columns would pass limits.max_table_bytes");
            return false;
        }
    }
    return true;
}

static bool plan_one(struct plan *plan, struct tables *tables, struct buf *error)
{
    const struct table_config *new = plan->config, *old = plan->old ? plan->old->config : NULL;
    if (old && strcmp(old->name, new->name) != 0)
        buf_printf(error, "its name differs only in case from that of \"%s\"", old->name);
    else if (old && old->source && new->source && !have_same_source(old, new))
        buf_printf(error, "the source \"%s\" owns it; first define it with no source", old->source);
    else if (old && have_same_layout(old, new))
        return have_same_columns(old, new) || plan_columns(plan, error);
    else if (old && plan->old->rows.count)
        buf_printf(error, "it has rows, so its topic stays \"%s\" and its partitions stay %zu",
                   old->topic, (size_t)old->partitions);
    else
        return plan_fresh(plan, tables, error);
    return false;
}

bool define_plan(struct plan **plan, struct tables *tables, const struct table_config *config,
                 struct buf *error)
{
    struct table *old = tables_find(tables, config->name, true);
    if (old && !strcmp(old->config->name, config->name) && define_is_same(old, config))
        return true;
    struct buf why = {0};
    struct plan *first = calloc(1, sizeof *first);
    if (first) {
        *first = (struct plan){.next = *plan, .old = old, .config = table_config_copy(config)};
        *plan = first;
    }
    bool is_planned = first && first->config ? plan_one(first, tables, &why) : no_memory(&why);
    if (!is_planned)
        buf_printf(error, "cannot define the table \"%s\": %.*s", config->name,
                   BYTES_ARG(buf_bytes(&why)));
    buf_fini(&why);
    return is_planned;
}

bool define_plan_all(struct plan **plan, struct tables *tables, const struct config *config,
                     struct buf *error)
{
    *plan = NULL;
    for (size_t i = 0; i < config->table_count; i++)
        if (!define_plan(plan, tables, &config->tables[i], error)) {
            define_give_up(*plan);
            return false;
        }
    return true;
}

static void install(struct plan *plan)
{
    struct table *table = plan->fresh;
    struct retained *retained = &table->tables->hub->router.retained;
    if (plan->old)
        tables_drop(plan->old);
    tables_add(table->tables, table, plan->prefix);
    write_commit(&plan->adoption);
    for (size_t i = 0; i < plan->adopted.len / sizeof(void *); i++)
        retained_remove(retained, msg_topic(((struct msg **)plan->adopted.data)[i]));
    checkpoint_save_definition(table);
    plan->fresh = NULL;
}

/* Readers go on if their columns are still there; the plan is left with what was replaced. */
static void swap_blocks(struct plan *plan)
{
    struct table *table = plan->old;
    const struct schema *schema = &plan->config->columns;
    struct block **blocks = (struct block **)plan->blocks.data;
    row_place place = 0;
    EACH_SHELF (shelf, place, &table->rows) {
        struct block *old = shelf->block;
        shelf->block = *blocks;
        *blocks++ = old;
        table->tables->memory += block_size(schema) - block_size(table->rows.schema);
    }
    table->columns_version++;
    table->reshaped_before = table->history.last + 1;
    if (!starts_with_columns(schema, table->rows.schema))
        table_end_readers(table, &failure_redefined);
}

static void redefine(struct plan *plan)
{
    struct table *table = plan->old;
    struct table_config *config = plan->config;
    if (plan->has_new_columns)
        swap_blocks(plan);
    if (!have_same_source(table->config, config))
        table_set_source_state(table, (struct bytes){0});
    plan->config = table->config;
    table->config = config;
    table->prefix = bytes_str(config->topic);
    table->rows.schema = &config->columns;
    table->history.limits = &config->history;
    checkpoint_save_definition(table);
}

void define_carry_out(struct plan *plan)
{
    for (struct plan *at = plan; at; at = at->next)
        (at->fresh ? install : redefine)(at);
    define_give_up(plan);
}

void define_give_up(struct plan *plan)
{
    for (struct plan *next; plan; plan = next) {
        next = plan->next;
        if (plan->fresh) {
            write_abort(&plan->adoption);
            if (plan->prefix)
                tree_release(&plan->fresh->tables->prefixes, plan->prefix);
            table_close(plan->fresh);
            table_free(plan->fresh);
        }
        for (size_t i = 0; i < plan->blocks.len / sizeof(void *); i++)
            free(((void **)plan->blocks.data)[i]);
        buf_fini(&plan->blocks);
        buf_fini(&plan->adopted);
        table_config_free(plan->config);
        free(plan);
    }
}
