/* docs/openapi.yaml, for tests that hold it to the broker. */
#pragma once

#include <json-c/json.h>

/* As JSON in which every scalar is a string. It lasts until the test ends. */
struct json_object *openapi_load(void);
/* Follows a $ref, if `part` is one. */
struct json_object *openapi_resolve(struct json_object *openapi, struct json_object *part);
