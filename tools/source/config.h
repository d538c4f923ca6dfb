/* The config file of weir-source. docs/sources.md describes each setting. */
#pragma once

#include "base/buf.h"
#include "settings/arena.h"

enum mode_id {
    MODE_FULL_LOAD,
    MODE_APPEND_ONLY,
    MODE_DELTA_TIMESTAMP,
    MODE_CHANGE_DATA_CAPTURE,
    MODE_XMIN,
    MODE_CHANGE_TRACKING,
    MODE_LOGICAL_REPLICATION,
    MODE_COUNT,
};

extern const char *const mode_names[MODE_COUNT + 1];

struct names {
    const char *const *items;
    size_t count;
};

struct weir_config {
    const char *url, *user, *password, *password_file, *ca;
    uint64_t batch_size, timeout;
};

struct quota_config {
    uint64_t per_day, per_month; /* one of them, or neither */
};

struct source_config {
    const char *table, *topic;
    const char *odbc, *postgres, *password, *password_file;
    const char *from, *where;
    const char *from_schema, *from_table; /* `from` taken apart; the schema may be "" */
    struct names columns, key;
    enum mode_id mode;
    const char *timestamp_column, *incrementing_column;
    const char *slot, *publication;
    uint64_t every, overlap, reconcile_every;
    struct quota_config events_quota;
};

struct sources_config {
    struct weir_config weir;
    const struct source_config *sources;
    size_t source_count;
    struct arena arena;
};

/* On failure `error` gets one line. Either way, call sources_config_fini(). */
bool sources_config_load(struct sources_config *config, const char *path, bool needs_modes,
                         struct buf *error);
void sources_config_fini(struct sources_config *config);
