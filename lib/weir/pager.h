/*
 * A call that is made over and over with a token from the answer before: a scan with its cursor,
 * or a continuous query with its watermark. Asking twice with one token gives the same rows.
 */
#pragma once

#include "weir/channel.h"
#include "weir/json.h"

struct pager_kind {
    const char *after_table; /* the end of the path */
    const char *list;        /* the member that holds the items */
    size_t item_size;
    /* Reads the members of an object into a zeroed item. False if they do not make one. */
    bool (*read_item)(struct jtext_walk *members, void *item);
};

struct pager {
    const struct pager_kind *kind;
    struct channel channel;
    char *table;
    struct buf options; /* the start of every request: an object that is not yet closed */

    /* The last answer that was whole, and what points into it. */
    struct buf text;
    struct buf items;
    size_t count;
    const char *cursor, *watermark;
    struct buf spare_items;
};

/* `pager` is all zeros at first, and needs pager_fini() even if this fails. */
enum weir_status pager_init(struct pager *pager, const struct pager_kind *kind,
                            struct weir_client *client, const char *table,
                            struct weir_error *error);
void pager_fini(struct pager *pager);

/* The body of the next request, to add members to; then pager_send(). */
struct buf *pager_begin(struct pager *pager);
void pager_send(struct pager *pager);
/* Replaces the page. After a failure the old one stands. */
enum weir_status pager_receive(struct pager *pager, mono_ns deadline, struct weir_error *error);
