/*
 * Creating and redefining tables. A plan does all that can fail and changes nothing, so a reload
 * takes every definition or none. It must be carried out or given up before anything else runs.
 */
#pragma once

#include "broker/table/tables.h"

/* NULL is an empty one. */
struct plan;

/* Adds a definition to *plan. If it cannot be had, says why and returns false. */
bool define_plan(struct plan **plan, struct tables *tables, const struct table_config *config,
                 struct buf *error);
/* Plans every table in a config; on failure, *plan is given up. */
bool define_plan_all(struct plan **plan, struct tables *tables, const struct config *config,
                     struct buf *error);
void define_carry_out(struct plan *plan);
void define_give_up(struct plan *plan);

/* Whether a table has this definition already. */
bool define_is_same(const struct table *table, const struct table_config *config);
