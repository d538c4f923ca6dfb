#include "broker/api/query.h"

#include "broker/api/reply.h"

static bool read_text(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    (void)reader, (void)row;
    *(const char **)field = node->text;
    return true;
}

const struct setting_type query_text = {.read = read_text};

static const struct node *load_query(struct reader *reader, const struct http_request *request)
{
    struct node *map = node_new(reader, NODE_MAP, 0);
    for (size_t i = 0; map && i < request->query_count; i++) {
        const struct http_pair *pair = &request->query[i];
        struct node *node = node_new(reader, pair->value.len ? NODE_TEXT : NODE_NULL, 0);
        if (!node)
            return NULL;
        node->key = (const char *)pair->name.data;
        node->text = (const char *)pair->value.data;
        node->is_unquoted = true;
        if (!node_add(reader, map, node))
            return NULL;
    }
    return map;
}

bool query_read(struct http_request *request, const struct settings_table *table, void *object)
{
    struct buf error = {0};
    struct reader reader = {.error = &error};
    reader.result = &reader.scratch;
    const struct node *map = load_query(&reader, request);
    bool is_read = map && settings_read(&reader, table, map, object);
    reader_fini(&reader);
    if (!is_read)
        reply_error(request, 400, "bad_request", &error);
    return is_read;
}

bool query_is_empty(struct http_request *request)
{
    if (!request->query_count)
        return true;
    http_respond_error(request, 400, "bad_request",
                       "unknown setting \"%s\"; this call has no query",
                       request->query[0].name.data);
    return false;
}
