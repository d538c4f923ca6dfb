/*
 * Follows a push query, asking for one row at a time, until an order is removed.
 * Usage: example-subscribe [URL]
 */
#include <stdio.h>
#include <weir.h>

static void on_subscribe(void *context, struct weir_result *result)
{
    fprintf(context, "following query %s\n", weir_result_query_id(result));
    weir_result_request(result, 1);
}

static void on_row(void *context, struct weir_result *result, const struct weir_row *row)
{
    if (row->type == WEIR_ROW_REMOVED) {
        fprintf(context, "order %s is gone\n", row->key);
        weir_result_cancel(result);
        return;
    }
    char status[64];
    weir_value_text(row->values[0], status, sizeof status);
    fprintf(context, "order %s is %s\n", row->key, status);
    fflush(context);
    weir_result_request(result, 1);
}

int main(int argc, char **argv)
{
    struct weir_subscriber subscriber = {on_subscribe, on_row, .context = stdout};
    struct weir_client *client;
    struct weir_result *result = NULL;
    struct weir_error error;
    enum weir_status status = weir_client_new(
        &(struct weir_client_options){.url = argc > 1 ? argv[1] : NULL}, &client, &error);
    if (status == WEIR_OK)
        status =
            weir_query(client, "SELECT status FROM orders EMIT CHANGES", NULL, &result, &error);
    if (status == WEIR_OK)
        status = weir_result_subscribe(result, &subscriber, &error);
    weir_result_free(result);
    weir_client_free(client);
    if (status == WEIR_CANCELLED || status == WEIR_END)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
