#include "tools/source/target.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define OWNER "weir-source"

enum { SCAN_PAGE_ROWS = 10000 };

static bool check(struct target *target, enum weir_status status, const struct weir_error *error)
{
    if (status == WEIR_OK || status == WEIR_END)
        return true;
    bool is_final = status == WEIR_REFUSED && !error->is_transient && error->http_status != 409;
    if (error->http_status == 413)
        return fault_set(target->fault, FAULT_REFUSED,
                         "Weir: %s; raise its limits.max_packet_size, or lower batch_size. The "
                         "largest row is %s, of %zu bytes",
                         error->message, target->largest.key, target->largest.bytes);
    return fault_set(target->fault, is_final ? FAULT_REFUSED : FAULT_OUTAGE, "Weir: %s",
                     error->message);
}

static struct bytes bytes_of_value(struct weir_value value)
{
    return weir_value_kind(value) == WEIR_NULL ? BYTES("") : bytes_of(value.json, value.len);
}

static bool is_text(struct weir_value value, const char *word)
{
    char text[32];
    weir_value_text(value, text, sizeof text);
    return !strcmp(text, word);
}

/* Absent if there is no such table. */
static struct weir_value describe(struct target *target)
{
    struct weir_value table = {0};
    struct weir_error error;
    if (target->fault->kind)
        return table;
    enum weir_status status = weir_table_get(target->client, target->config->table, &table, &error);
    if (status != WEIR_REFUSED || error.http_status != 404)
        check(target, status, &error);
    return status == WEIR_OK ? table : (struct weir_value){0};
}

static uint64_t number_of(struct weir_value object, const char *name)
{
    int64_t number = 0;
    weir_value_int64(weir_value_member(object, name), &number);
    return (uint64_t)number;
}

struct target_found target_open(struct target *target, const struct weir_config *weir,
                                const struct source_config *config, struct fault *fault)
{
    *target = (struct target){config, fault, .batch = weir_batch_new()};
    struct weir_client_options options = {weir->url, weir->user, weir->password, .ca = weir->ca,
                                          .timeout_ms = (int64_t)(weir->timeout / MILLISECOND)};
    struct weir_error error;
    if (fault_need_memory(fault, target->batch))
        check(target, weir_client_new(&options, &target->client, &error), &error);
    struct weir_value table = describe(target);
    if (table.len && !is_text(weir_value_member(table, "source"), OWNER))
        fault_set(fault, FAULT_REFUSED,
                  "Weir has a table of this name whose source is not " OWNER
                  "; delete it, or choose another name");
    target->version = number_of(table, "source_version");
    return (struct target_found){bytes_of_value(weir_value_member(table, "source_state")),
                                 number_of(table, "changes")};
}

void target_close(struct target *target)
{
    weir_client_free(target->client);
    weir_batch_free(target->batch);
    *target = (struct target){0};
}

uint64_t target_count_rows(struct target *target)
{
    return number_of(describe(target), "rows");
}

void target_define(struct target *target, const struct shape *shape, bool has_old_rows)
{
    struct weir_value old = describe(target), history = weir_value_member(old, "history");
    struct weir_column *columns = calloc(shape->copied_count, sizeof *columns);
    char max_age[32], max_bytes[32];
    weir_value_text(weir_value_member(history, "max_age"), max_age, sizeof max_age);
    weir_value_text(weir_value_member(history, "max_bytes"), max_bytes, sizeof max_bytes);
    struct weir_definition definition = {
        .topic = target->config->topic,
        .columns = columns,
        .partitions = number_of(old, "partitions"),
        .history_max_age = old.len ? max_age : NULL,
        .history_max_bytes = old.len ? max_bytes : NULL,
        .source = OWNER,
    };
    for (size_t i = 0; columns && i < shape->copied_count; i++) {
        struct weir_column column = {shape->read[i]->name,
                                     sql_type_names[shape->read[i]->type->kind]};
        if (!has_old_rows ||
            is_text(weir_value_member(weir_value_member(old, "columns"), column.name), column.type))
            columns[definition.column_count++] = column;
    }
    struct weir_error error;
    if (fault_need_memory(target->fault, columns))
        check(target,
              weir_table_define(target->client, target->config->table, &definition, NULL, &error),
              &error);
    free(columns);
}

void target_put(struct target *target, const char *key, struct bytes row)
{
    if (row.len > target->largest.bytes) {
        target->largest.bytes = row.len;
        snprintf(target->largest.key, sizeof target->largest.key, "%s", key);
    }
    struct weir_error error;
    enum weir_status status =
        row.len ? weir_batch_put(target->batch, key, (const char *)row.data, row.len, &error)
                : weir_batch_remove(target->batch, key, &error);
    if (status != WEIR_OK)
        fault_set(target->fault, FAULT_OUTAGE, "row %.200s: %s", key, error.message);
}

void target_start_commit(struct target *target, const char *state)
{
    if (target->fault->kind)
        return;
    struct weir_write_options options = {.source = OWNER,
                                         .state = state,
                                         .source_version = target->version++,
                                         .skip_unchanged = true};
    struct weir_error error;
    target->is_committing = check(
        target,
        weir_write_start(target->client, target->config->table, target->batch, &options, &error),
        &error);
    weir_batch_clear(target->batch);
}

uint64_t target_finish_commit(struct target *target)
{
    struct weir_written written = {0};
    struct weir_error error;
    if (target->is_committing && !target->fault->kind)
        check(target, weir_write_finish(target->client, &written, &error), &error);
    target->is_committing = false;
    return written.changed;
}

void target_scan(struct target *target, const char *where, bool keys_only, target_visitor *visit,
                 void *context)
{
    if (target->fault->kind)
        return;
    const char *const no_columns[] = {NULL};
    struct weir_scan_options options = {where, keys_only ? no_columns : NULL,
                                        .fetch_size = SCAN_PAGE_ROWS};
    struct weir_scan *scan;
    struct weir_entry entry;
    struct weir_error error;
    enum weir_status status =
        weir_scan_open(target->client, target->config->table, &options, &scan, &error);
    while (status == WEIR_OK && !target->fault->kind &&
           (status = weir_scan_next(scan, &entry, &error)) == WEIR_OK)
        visit(context, entry.key, bytes_of_value(entry.row));
    check(target, status, &error);
    weir_scan_free(scan);
}
