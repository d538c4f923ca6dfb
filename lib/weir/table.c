#include "weir/client.h"
#include "weir/error.h"
#include "weir/json.h"

static enum weir_status call_table(struct weir_client *client, const char *method,
                                   const char *table, const struct buf *body,
                                   struct weir_value *answer, struct weir_error *error)
{
    struct weir_request request = {method, TABLE_PATH, table,
                                   .body = body ? (const char *)body->data : NULL};
    if (body && body->failed)
        return error_no_memory(error);
    enum weir_status status = client_check_table(table, error);
    return status == WEIR_OK ? weir_call(client, &request, answer, error) : status;
}

static void put_definition(struct buf *out, const struct weir_definition *definition)
{
    json_put_text(out, "topic", definition->topic);
    json_put_name(out, "columns");
    buf_append_byte(out, '{');
    for (size_t i = 0; i < definition->column_count; i++) {
        const struct weir_column *column = &definition->columns[i];
        json_put_text(out, column->name ? column->name : "", column->type ? column->type : "");
    }
    buf_append_byte(out, '}');
    json_put_number(out, "partitions", definition->partitions);
    json_put_name(out, "history");
    buf_append_byte(out, '{');
    json_put_text(out, "max_age", definition->history_max_age);
    json_put_text(out, "max_bytes", definition->history_max_bytes);
    buf_append_byte(out, '}');
    json_put_text(out, "source", definition->source);
}

enum weir_status weir_table_define(struct weir_client *client, const char *table,
                                   const struct weir_definition *definition,
                                   struct weir_value *answer, struct weir_error *error)
{
    struct buf body = {0};
    buf_append_byte(&body, '{');
    if (definition)
        put_definition(&body, definition);
    buf_append(&body, BYTES("}\0"));
    enum weir_status status = call_table(client, "PUT", table, &body, answer, error);
    buf_fini(&body);
    return status;
}

enum weir_status weir_table_get(struct weir_client *client, const char *table,
                                struct weir_value *answer, struct weir_error *error)
{
    return call_table(client, "GET", table, NULL, answer, error);
}

enum weir_status weir_table_drop(struct weir_client *client, const char *table,
                                 struct weir_error *error)
{
    return call_table(client, "DELETE", table, NULL, NULL, error);
}

enum weir_status weir_table_list(struct weir_client *client, struct weir_value *answer,
                                 struct weir_error *error)
{
    struct weir_value all;
    enum weir_status status =
        weir_call(client, &(struct weir_request){.path = "/v1/tables"}, &all, error);
    if (status != WEIR_OK)
        return status;
    struct weir_value tables = weir_value_member(all, "tables");
    if (answer)
        *answer = tables;
    return weir_value_kind(tables) == WEIR_ARRAY ? WEIR_OK : error_bad_answer(error);
}
