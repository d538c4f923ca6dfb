#include "tests/support/openapi.h"

#include "settings/reader.h"
#include "tests/support/http.h"

#include <criterion/criterion.h>

static struct json_object *convert(const struct node *node)
{
    if (node->kind != NODE_MAP && node->kind != NODE_LIST)
        return json_object_new_string(node->text ? node->text : "null");
    struct json_object *json =
        node->kind == NODE_MAP ? json_object_new_object() : json_object_new_array();
    EACH_CHILD (child, node)
        if (node->kind == NODE_MAP)
            json_object_object_add(json, child->key, convert(child));
        else
            json_object_array_add(json, convert(child));
    return json;
}

struct json_object *openapi_load(void)
{
    struct buf error = {0};
    struct reader reader = {.path = source_path("docs/openapi.yaml"), .error = &error};
    const struct node *root = reader_load_file(&reader);
    cr_assert(root, "%.*s", BYTES_ARG(buf_bytes(&error)));
    struct json_object *converted = convert(root);
    struct json_object *lasting = json_of(json_object_to_json_string(converted));
    json_object_put(converted);
    reader_fini(&reader);
    return lasting;
}

struct json_object *openapi_resolve(struct json_object *openapi, struct json_object *part)
{
    const char *target = json_object_get_string(json_object_object_get(part, "$ref"));
    return target ? json_at(openapi, target + strlen("#")) : part;
}
