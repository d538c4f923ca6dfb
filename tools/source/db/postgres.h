/* The libpq driver. */
#pragma once

#include "tools/source/db/db.h"

#include <libpq-fe.h>

/* A connection for replication takes its commands too, but no bound values. */
struct db *postgres_open(const struct source_config *config, bool is_for_replication,
                         struct fault *fault);
PGconn *postgres_connection(struct db *db);
/* Puts the connection's last error in the fault. Always returns false. */
bool postgres_fail(struct db *db);
