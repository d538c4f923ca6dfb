/* What `clients` and `top` share. */
#pragma once

#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"

extern const struct flag clients_filter_flags[];

/* A page of the list, under the job's filters. `sort` and `limit` may be NULL. */
struct json_object *clients_fetch(struct job *job, const char *sort, const char *limit);

/* A client's row starts and ends with these, and a command puts its own cells between them. */
#define CLIENTS_TITLES(own) "ID|LAG|WAITING ON|QUEUED|" own "|DROPPED|THROTTLE|POLICY|BYTES|USER"
#define CLIENTS_LAYOUT(own) "lrlr" own "rllrl"
void clients_start_row(struct grid *grid, struct json_object *client);
void clients_end_row(struct grid *grid, struct json_object *client);
