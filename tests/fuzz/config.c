/*
 * Reads each input as a config file and as a patch by either author. Only config_load() opens
 * plug-ins, so nothing that the fuzzer invents is ever loaded.
 */
#include "broker/config/config.h"

#include "base/utf8.h"

#include <json-c/json.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* There is an error if and only if there is no result, and it is one line of text. */
static void check_error(const void *result, struct buf *error)
{
    ASSERT(!result == (error->len > 0));
    ASSERT(result || (utf8_is_text(buf_bytes(error)) && !memchr(error->data, '\n', error->len)));
    buf_fini(error);
}

static struct json_object *to_json(const struct throttle_spec *throttle,
                                   const struct conflate_rules *conflate,
                                   const struct queue_policy *queue)
{
    struct json_object *json = json_object_new_object();
    json_object_object_add(json, "throttle", throttle ? policy_throttle_to_json(throttle) : NULL);
    json_object_object_add(json, "conflate", conflate ? policy_conflate_to_json(conflate) : NULL);
    json_object_object_add(json, "queue", queue ? policy_queue_to_json(queue) : NULL);
    return json;
}

/* What was written must read back as the same, unless aliases made it too large to send. */
static void check_round_trip(const struct config *config, struct json_object *json)
{
    struct bytes text = bytes_str(json_object_to_json_string(json));
    if (text.len <= 64 << 10) {
        struct buf error = {0};
        struct policy_patch *patch = config_parse_patch(config, text, PATCH_BY_OPERATOR, &error);
        ASSERT(patch);
        struct json_object *again = to_json(patch->throttle, patch->conflate, patch->queue);
        ASSERT(json_object_equal(json, again));
        json_object_put(again);
        policy_patch_free(patch);
    }
    json_object_put(json);
}

static void fuzz_file(struct bytes input)
{
    struct buf error = {0};
    struct config *config = config_parse(input, "fuzz/weir.yaml", &error);
    check_error(config, &error);
    if (!config)
        return;
    const struct policy_subject subject = {"phone", "ada", "public", "phone-7"};
    const struct policy *policy = config_match_policy(config, &subject);
    check_round_trip(config, to_json(&policy->throttle, &policy->conflate, &policy->queue));
    config_free(config);
}

static void fuzz_patch(const struct config *config, struct bytes input, enum patch_author author)
{
    struct buf error = {0};
    struct policy_patch *patch = config_parse_patch(config, input, author, &error);
    check_error(patch, &error);
    if (!patch)
        return;
    ASSERT(bytes_equal(patch->json, input));
    ASSERT(author == PATCH_BY_OPERATOR || !patch->queue);
    check_round_trip(config, to_json(patch->throttle, patch->conflate, patch->queue));
    policy_patch_free(patch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_of(data, size);
    fuzz_file(input);
    struct buf error = {0};
    struct config *defaults = config_parse(BYTES(""), NULL, &error);
    fuzz_patch(defaults, input, PATCH_BY_CLIENT);
    fuzz_patch(defaults, input, PATCH_BY_OPERATOR);
    config_free(defaults);
    return 0;
}
