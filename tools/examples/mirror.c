/*
 * Prints a table and then its changes, with no gap between them, until it is stopped. It carries
 * on when the broker restarts. Usage: example-mirror [URL]
 */
#include <stdio.h>
#include <weir.h>

static void follow(struct weir_client *client, const char *watermark, struct weir_error *error)
{
    struct weir_changes_options options = weir_changes_defaults();
    options.watermark = watermark;
    options.poll_interval_ms = 0;
    struct weir_changes *changes;
    if (weir_changes_open(client, "orders", &options, &changes, error) != WEIR_OK)
        return;
    for (struct weir_page page; weir_changes_next(changes, 0, &page, error) == WEIR_OK;)
        for (const struct weir_event *event = page.events; event < page.events + page.count;
             event++)
            printf("%s %s %.*s\n", weir_event_type_name(event->type), event->key,
                   (int)event->entry.len, event->entry.json);
    weir_changes_free(changes);
}

static void mirror(struct weir_client *client, struct weir_error *error)
{
    struct weir_scan *scan;
    if (weir_scan_open(client, "orders", NULL, &scan, error) != WEIR_OK)
        return;
    for (struct weir_entry entry; weir_scan_next(scan, &entry, error) == WEIR_OK;)
        printf("found %s %.*s\n", entry.key, (int)entry.row.len, entry.row.json);
    if (error->status == WEIR_END)
        follow(client, weir_scan_watermark(scan), error);
    weir_scan_free(scan);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct weir_client *client;
    struct weir_error error;
    struct weir_client_options options = {.url = argc > 1 ? argv[1] : NULL};
    if (weir_client_new(&options, &client, &error) == WEIR_OK)
        mirror(client, &error);
    fprintf(stderr, "%s\n", error.message);
    weir_client_free(client);
    return 1;
}
