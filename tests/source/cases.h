/* Every mode on every database that it fits. */
#pragma once

#include "tests/source/rig.h"

#define BY_COLUMN(CASE, name, product)   \
    CASE(name, product, full_load)       \
    CASE(name, product, append_only)     \
    CASE(name, product, delta_timestamp) \
    CASE(name, product, change_data_capture)

#define EACH_CASE(CASE)                        \
    BY_COLUMN(CASE, postgres, POSTGRES_ODBC)   \
    BY_COLUMN(CASE, mariadb, MARIADB)          \
    BY_COLUMN(CASE, sqlite, SQLITE)            \
    CASE(postgres, POSTGRES_ODBC, xmin)        \
    CASE(libpq, POSTGRES, change_data_capture) \
    CASE(libpq, POSTGRES, xmin)                \
    CASE(libpq, POSTGRES, logical_replication) \
    CASE(sqlserver, SQLSERVER, change_tracking)

static inline bool is_mode(const char *mode, const char *names)
{
    return strstr(names, mode);
}
