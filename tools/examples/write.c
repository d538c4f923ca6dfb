/* Defines the table `orders`, and writes three rows to it. Usage: example-write [URL] */
#include <stdio.h>
#include <string.h>
#include <weir.h>

static const struct weir_column columns[] = {{"status", "STRING"}, {"amount", "DECIMAL"}};

static const struct order {
    const char *key, *json;
} orders[] = {
    {"1", "{\"status\": \"open\", \"amount\": 120.50}"},
    {"2", "{\"status\": \"paid\", \"amount\": 19.99}"},
    {"3", "{\"status\": \"open\", \"amount\": 12345678901234567890.01}"},
};

static enum weir_status fill(struct weir_client *client, struct weir_batch *batch,
                             struct weir_error *error)
{
    struct weir_definition definition = {.columns = columns, .column_count = 2};
    enum weir_status status = weir_table_define(client, "orders", &definition, NULL, error);
    for (size_t i = 0; status == WEIR_OK && i < sizeof orders / sizeof *orders; i++)
        status =
            weir_batch_put(batch, orders[i].key, orders[i].json, strlen(orders[i].json), error);

    struct weir_written written;
    if (status == WEIR_OK)
        status = weir_write(client, "orders", batch, NULL, &written, error);
    if (status == WEIR_OK)
        printf("on disk, up to watermark %s\n", written.watermark);
    return status;
}

int main(int argc, char **argv)
{
    struct weir_client_options options = {.url = argc > 1 ? argv[1] : NULL};
    struct weir_client *client = NULL;
    struct weir_error error = {.message = "out of memory"};
    struct weir_batch *batch = weir_batch_new();
    bool is_done = batch && weir_client_new(&options, &client, &error) == WEIR_OK &&
                   fill(client, batch, &error) == WEIR_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    weir_batch_free(batch);
    weir_client_free(client);
    return !is_done;
}
