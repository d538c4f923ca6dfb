#include "broker/api/api.h"
#include "tests/support/openapi.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <ctype.h>

static struct json_object *operation_of(struct json_object *paths, const struct http_route *route)
{
    char *path = textf("%s", route->path), *method = textf("%s", route->method);
    char *dots = strstr(path, "...}");
    if (dots)
        memcpy(dots, "}", sizeof "}");
    for (char *c = method; *c; c++)
        *c = (char)tolower(*c);
    return json_object_object_get(json_object_object_get(paths, path), method);
}

Test(openapi, describes_every_route_and_no_other)
{
    struct json_object *paths = json_object_object_get(openapi_load(), "paths");
    for (const struct http_route *route = api_routes; route < api_routes + api_route_count;
         route++) {
        struct json_object *operation = operation_of(paths, route);
        cr_assert(operation, "%s %s is not in docs/openapi.yaml", route->method, route->path);
        struct json_object *security = json_object_object_get(operation, "security");
        cr_assert_eq(security && !json_object_array_length(security),
                     route->caller == HTTP_FOR_ANYONE, "%s %s has the wrong `security`",
                     route->method, route->path);
    }
    size_t described = 0;
    json_object_object_foreach (paths, path, item) {
        (void)path;
        for (const char *const *method = WORDS("get", "put", "post", "delete", "patch"); *method;
             method++)
            described += json_object_object_get(item, *method) != NULL;
    }
    cr_assert_eq(described, api_route_count, "docs/openapi.yaml has a call with no route");
}
