#include "weir/client.h"

#include "base/version.h"
#include "weir/error.h"
#include "weir/json.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 30000 };

const char *weir_version(void)
{
    return WEIR_VERSION;
}

static enum weir_status check_options(const struct weir_client_options *options,
                                      struct weir_error *error)
{
    const char *url = options->url, *scheme_end = strstr(url, "://");
    if (scheme_end && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return error_set(error, WEIR_MISUSE, "the URL must start with http:// or https://");
    /* The URL stands in error messages, so it must hold no secret. */
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    if (strpbrk(url, "?#") || host[strcspn(host, "@/")] == '@')
        return error_set(error, WEIR_MISUSE, "the URL may have only a host, a port and a path");
    if (options->token && strpbrk(options->token, "\r\n"))
        return error_set(error, WEIR_MISUSE, "the token has a line break in it");
    return WEIR_OK;
}

/* Copies the options, with their texts, into one allocation that starts with the client. */
static struct weir_client *allocate(struct weir_client_options options)
{
    const char **texts[] = {&options.url, &options.user, &options.password, &options.token,
                            &options.ca,  &options.cert, &options.key};
    size_t size = sizeof(struct weir_client);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += bytes_str(*texts[i]).len + 1;
    struct weir_client *client = calloc(1, size);
    if (!client)
        return NULL;
    char *at = (char *)(client + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct bytes text = bytes_str(*texts[i]);
        while (texts[i] == &options.url && text.len && text.data[text.len - 1] == '/')
            text.len--;
        *texts[i] = *texts[i] ? at : NULL;
        at = (char *)bytes_copy(at, text) + 1;
    }
    client->options = options;
    return client;
}

enum weir_status weir_client_new(const struct weir_client_options *given, struct weir_client **out,
                                 struct weir_error *error)
{
    *out = NULL;
    struct weir_client_options options = given ? *given : (struct weir_client_options){0};
    if (!options.url)
        options.url = WEIR_DEFAULT_URL;
    if (options.timeout_ms <= 0)
        options.timeout_ms = DEFAULT_TIMEOUT_MS;
    enum weir_status status = check_options(&options, error);
    if (status != WEIR_OK)
        return status;
    struct weir_client *client = allocate(options);
    /* libcurl counts these calls, and locks around them. */
    if (!client || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(client);
        return error_no_memory(error);
    }
    status = channel_init(&client->channel, &client->options, error);
    if (status == WEIR_OK)
        *out = client;
    else
        weir_client_free(client);
    return status;
}

void weir_client_free(struct weir_client *client)
{
    if (!client)
        return;
    channel_fini(&client->channel);
    buf_fini(&client->watermark);
    free(client);
    curl_global_cleanup();
}

enum weir_status client_check_table(const char *table, struct weir_error *error)
{
    return table && *table ? WEIR_OK : error_set(error, WEIR_MISUSE, "the table's name is empty");
}

enum weir_status client_begin(struct weir_client *client, struct weir_error *error)
{
    if (client->channel.state != CHANNEL_IDLE)
        return error_set(error, WEIR_MISUSE, "a write is waiting for weir_write_finish()");
    buf_clear(&client->channel.body);
    return WEIR_OK;
}

enum weir_status client_finish(struct weir_client *client, struct weir_value *answer,
                               struct weir_error *error)
{
    enum weir_status status = channel_finish(&client->channel, NEVER, error);
    if (status != WEIR_OK)
        return status;
    bool is_empty = channel_http_status(&client->channel) == 204;
    struct bytes text = is_empty ? BYTES("{}") : buf_bytes(&client->channel.received);
    struct jtext_walk walk = jtext_walk(text, '{');
    const uint8_t *inside = walk.at;
    for (struct bytes name; jtext_step(&walk, &name);)
        json_take(&walk);
    if (!jtext_is_whole(&walk))
        return error_broken_answer(error, text);
    if (answer)
        *answer = json_value(bytes_of(inside - 1, (size_t)(walk.at - inside) + 1));
    return WEIR_OK;
}

enum weir_status weir_call(struct weir_client *client, const struct weir_request *request,
                           struct weir_value *answer, struct weir_error *error)
{
    if (!request->path || *request->path != '/')
        return error_set(error, WEIR_MISUSE, "the path must start with /");
    enum weir_status status = client_begin(client, error);
    if (status != WEIR_OK)
        return status;
    buf_append(&client->channel.body, bytes_str(request->body));
    channel_start(&client->channel, request);
    return client_finish(client, answer, error);
}
