#include "broker/flow/cell.h"

#include <stdlib.h>

/* The cell and, roughly, the router's record of its topic. */
enum { CELL_MEMORY = 320 };

struct cell *cell_new(size_t *account, struct msg *value)
{
    struct cell *cell = malloc(sizeof *cell);
    if (!cell)
        return NULL;
    *cell = (struct cell){.refs = 1, .is_open = true, .account = account};
    *account += CELL_MEMORY;
    cell_put(cell, value);
    return cell;
}

struct cell *cell_copy(const struct cell *cell)
{
    struct cell *copy = cell_new(cell->account, cell->reliable ? cell->reliable : cell->newest);
    if (!copy)
        return NULL;
    cell_put(copy, cell->newest);
    copy->count = cell->count;
    copy->reliable_at = cell->reliable_at;
    copy->reliable_count = cell->reliable_count;
    return copy;
}

void cell_seal(struct cell *cell)
{
    list_remove(&cell->link);
    cell->is_open = false;
    cell->topic = NULL;
    if (cell->keeper)
        cell->keeper->changed(cell->keeper);
}

void cell_unref(struct cell *cell)
{
    if (!cell || --cell->refs)
        return;
    cell_seal(cell);
    msg_unref(cell->newest);
    msg_unref(cell->reliable);
    *cell->account -= CELL_MEMORY;
    free(cell);
}
