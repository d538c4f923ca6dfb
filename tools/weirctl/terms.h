/* A throttle, conflation and a queue: from flags to JSON, and from JSON to the screen. */
#pragma once

#include "tools/weirctl/command.h"

#include <json-c/json.h>

/* What a client may ask for, and what only an operator may set. The broker checks the values. */
extern const struct flag terms_request_flags[], terms_queue_flags[];

/* An object with those of `throttle`, `conflate` and `queue` that flags set; NULL on failure. */
struct json_object *terms_from_flags(struct job *job);
/* Sets one key of the throttle or the queue in such an object. */
bool terms_set(struct job *job, struct json_object *terms, const char *key, const char *value);
/* Sets a member, and takes `value`, where NULL is a failed allocation. */
bool terms_put(struct job *job, struct json_object *object, const char *key,
               struct json_object *value);

/* Of a policy or a client. */
void terms_print(struct json_object *terms);
