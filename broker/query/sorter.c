#include "broker/query/sorter.h"

#include <stdlib.h>

/* A value for each ordering, then the row's key, which settles ties; then what they borrow. */
struct item {
    size_t size;
    struct bytes line;
    struct value values[];
};

static struct item **items_of(const struct sorter *sorter)
{
    return (struct item **)sorter->items.data;
}

static size_t item_count(const struct sorter *sorter)
{
    return sorter->items.len / sizeof(void *);
}

static bool comes_after(const struct statement *statement, const struct value *a,
                        const struct value *b)
{
    for (size_t i = 0; i < statement->ordering_count; i++, a++, b++) {
        const struct ordering *ordering = &statement->orderings[i];
        if ((a->kind == VALUE_NULL) != (b->kind == VALUE_NULL))
            return (a->kind == VALUE_NULL) == ordering->has_nulls_last;
        int order = value_order(a, b);
        if (order)
            return (order < 0) == ordering->is_descending;
    }
    return value_order(a, b) > 0;
}

static void set_cutoff(struct sorter *sorter)
{
    enum sql_type type = sorter->statement->orderings[0].operand.type;
    const struct value *top = items_of(sorter)[0]->values;
    sorter->has_cutoff = type != SQL_JSON && top->kind != VALUE_NULL;
    if (sorter->has_cutoff)
        value_rank(type, top, &sorter->cutoff);
}

static bool is_past_cutoff(const struct sorter *sorter, const struct block *block, size_t slot)
{
    const struct ordering *first = &sorter->statement->orderings[0];
    const struct vector *vector = &block->vectors[first->operand.vector];
    return sorter->has_cutoff && mask_has(&vector->present, slot) &&
           (first->is_descending ? vector->ranks[slot] < sorter->cutoff
                                 : vector->ranks[slot] > sorter->cutoff);
}

bool sorter_wants(struct sorter *sorter, const struct block *block, size_t slot,
                  struct value *values)
{
    const struct statement *statement = sorter->statement;
    size_t count = statement->ordering_count;
    if (is_past_cutoff(sorter, block, slot))
        return false;
    for (size_t i = 0; i < count; i++) {
        values[i] = operand_value(&statement->orderings[i].operand, block, slot, &sorter->texts[i]);
        sorter->items.failed |= sorter->texts[i].failed;
    }
    values[count] = (struct value){VALUE_TEXT, .text = row_key(block->rows[slot])};
    return sorter->heap_count < statement->limit ||
           comes_after(statement, items_of(sorter)[0]->values, values);
}

static struct bytes *borrowed_by(struct value *value)
{
    if (value->kind == VALUE_TEXT || value->kind == VALUE_NESTED)
        return &value->text;
    return value->kind == VALUE_NUMBER ? &value->number.digits : NULL;
}

static uint8_t *keep(uint8_t *at, struct bytes *bytes)
{
    uint8_t *end = bytes_copy(at, *bytes);
    bytes->data = at;
    return end;
}

static struct item *item_new(const struct value *values, size_t count, struct bytes line)
{
    size_t size = sizeof(struct item) + count * sizeof *values + line.len;
    for (size_t i = 0; i < count; i++) {
        const struct bytes *borrowed = borrowed_by((struct value *)&values[i]);
        size += borrowed ? borrowed->len : 0;
    }
    struct item *item = malloc(size);
    if (!item)
        return NULL;
    *item = (struct item){size, line};
    uint8_t *at = keep(mempcpy(item->values, values, count * sizeof *values), &item->line);
    for (size_t i = 0; i < count; i++)
        if (borrowed_by(&item->values[i]))
            at = keep(at, borrowed_by(&item->values[i]));
    return item;
}

static void item_free(struct sorter *sorter, struct item *item)
{
    sorter->memory -= item->size;
    *sorter->account -= item->size;
    free(item);
}

static void sink_from_top(struct sorter *sorter, struct item *item)
{
    const struct statement *statement = sorter->statement;
    struct item **heap = items_of(sorter);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < sorter->heap_count; at = child) {
        child += child + 1 < sorter->heap_count &&
                 comes_after(statement, heap[child + 1]->values, heap[child]->values);
        if (!comes_after(statement, heap[child]->values, item->values))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

bool sorter_add(struct sorter *sorter, const struct value *values, struct bytes line)
{
    const struct statement *statement = sorter->statement;
    struct item *item = buf_reserve(&sorter->items, sizeof(void *)) && !sorter->items.failed
                            ? item_new(values, statement->ordering_count + 1, line)
                            : NULL;
    if (!item)
        return false;
    struct item **heap = items_of(sorter);
    sorter->memory += item->size;
    *sorter->account += item->size;
    if (sorter->heap_count == statement->limit) {
        item_free(sorter, heap[0]);
        sink_from_top(sorter, item);
        set_cutoff(sorter);
        return true;
    }
    size_t at = sorter->heap_count++;
    sorter->items.len += sizeof(void *);
    for (; at && comes_after(statement, values, heap[(at - 1) / 2]->values); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
    return true;
}

bool sorter_settle(struct sorter *sorter)
{
    if (sorter->heap_count < 2)
        return false;
    struct item **heap = items_of(sorter), *displaced = heap[--sorter->heap_count];
    heap[sorter->heap_count] = heap[0];
    sink_from_top(sorter, displaced);
    return true;
}

bool sorter_peek(const struct sorter *sorter, struct bytes *key, struct bytes *line)
{
    if (sorter->taken_count == item_count(sorter))
        return false;
    const struct item *item = items_of(sorter)[sorter->taken_count];
    *key = item->values[sorter->statement->ordering_count].text;
    *line = item->line;
    return true;
}

void sorter_take(struct sorter *sorter)
{
    item_free(sorter, items_of(sorter)[sorter->taken_count++]);
}

void sorter_fini(struct sorter *sorter)
{
    while (sorter->taken_count < item_count(sorter))
        sorter_take(sorter);
    buf_fini(&sorter->items);
    for (size_t i = 0; i < SQL_MAX_ORDERINGS; i++)
        buf_fini(&sorter->texts[i]);
    *sorter = (struct sorter){0};
}
