/* Runs a pull query, and takes its rows one at a time. Usage: example-poll [URL] */
#include <stdio.h>
#include <weir.h>

static void print_rows(struct weir_result *result, struct weir_error *error)
{
    size_t count;
    const struct weir_column *columns = weir_result_columns(result, &count);
    for (struct weir_row row; weir_result_poll(result, 0, &row, error) == WEIR_OK;) {
        printf("%s:", row.key);
        for (size_t i = 0; i < count; i++)
            printf(" %s=%.*s", columns[i].name, (int)row.values[i].len, row.values[i].json);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    const char *sql = "SELECT status, amount FROM orders WHERE status = 'open' ORDER BY amount";
    struct weir_client_options options = {.url = argc > 1 ? argv[1] : NULL};
    struct weir_client *client;
    struct weir_result *result = NULL;
    struct weir_error error;
    if (weir_client_new(&options, &client, &error) == WEIR_OK &&
        weir_query(client, sql, NULL, &result, &error) == WEIR_OK)
        print_rows(result, &error);
    /* Only WEIR_END says that those were all the rows. */
    if (error.status != WEIR_END)
        fprintf(stderr, "%s\n", error.message);
    weir_result_free(result);
    weir_client_free(client);
    return error.status != WEIR_END;
}
