/* A table's definition: an item of `tables:`, or the body of a PUT. */
#pragma once

#include "sql/block.h"

struct json_object;

enum { TABLE_MAX_PARTITIONS = 4096, TABLE_MAX_NAME = 128, TABLE_MAX_TOPIC = 1024 };

struct history_config {
    uint64_t max_age;   /* ns; 24h */
    uint64_t max_bytes; /* 1GiB */
};

struct table_config {
    const char *name;
    const char *topic; /* its rows are the topics below this one */
    struct schema columns;
    uint64_t partitions; /* 16 */
    struct history_config history;
    const char *source; /* that alone may write to it; NULL for none */
};

/* Reads JSON with the rows that read the file. `name`, unless NULL, is the name it must have. */
struct table_config *table_config_parse(struct bytes json, const char *name, struct buf *error);
/* NULL if memory runs out. */
struct table_config *table_config_copy(const struct table_config *config);
void table_config_free(struct table_config *config);
/* Appends the JSON that reads back to it. */
void table_config_write(const struct table_config *config, struct buf *out);

/* Whether some topic would be a row of both. */
bool table_configs_overlap(const struct table_config *a, const struct table_config *b);
