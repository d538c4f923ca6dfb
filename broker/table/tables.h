/* All the tables, and what they share. While there is none, the router knows nothing of them. */
#pragma once

#include "broker/session/hub.h"
#include "broker/table/crew.h"
#include "broker/table/table.h"

struct tables {
    struct annex annex;
    struct hub *hub;
    struct store *store;
    struct list all;
    struct tree prefixes;
    size_t memory; /* what limits.max_table_bytes bounds */

    struct errands errands;
    struct crew crew;
    struct list dropped; /* whose rows are being freed */
    struct errand sweeper;
    struct timer housekeeping;

    struct sieve sieve;
    struct buf scratch, topic, spare_undo;
};

/* Reads them back from the store. Call tables_fini() either way. */
bool tables_open(struct tables *tables, struct hub *hub, struct store *store, struct buf *error);
/* After the hub has finished, and before the store closes. It accepts all zeros. */
void tables_fini(struct tables *tables);

/* These return NULL if there is none. */
struct table *tables_find(const struct tables *tables, const char *name, bool ignores_case);
/* The table that a topic is a row of. */
struct table *tables_match(const struct tables *tables, struct bytes topic);

/* Adding in two steps, so that the second cannot fail. */
struct tree_node *tables_hold_prefix(struct tables *tables, const struct table *table);
void tables_add(struct tables *tables, struct table *table, struct tree_node *prefix);
/* Its rows and history go, on disk too. Nothing is published. */
void tables_drop(struct table *table);
