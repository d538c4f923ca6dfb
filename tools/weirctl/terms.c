#include "tools/weirctl/terms.h"

#include "tools/weirctl/print.h"
#include "tools/weirctl/words.h"

const struct flag terms_request_flags[] = {
    {"messages_per_second", "N", .doc = "A rate, which may have a fraction"},
    {"bytes_per_second", "SIZE", .doc = "A rate such as 20KiB"},
    {"message_interval", "DURATION", .doc = "The least time between two messages"},
    {"buffer_interval", "DURATION", .doc = "Send at most buffer_size in each interval"},
    {"buffer_size", "SIZE", .doc = "16KiB by default"},
    {"burst", "DURATION", .doc = "How much of a rate may be saved up; 20ms by default"},
    {"conflate", "FILTER", "Keep only the newest value of these topics; may repeat",
     .repeats = true},
    {"interval", "DURATION", "For the last --conflate: each topic at most this often",
     .repeats = true},
    {0},
};

const struct flag terms_queue_flags[] = {
    {"max_bytes", "SIZE", .doc = "Most bytes waiting in memory"},
    {"max_messages", "N", .doc = "Most messages waiting"},
    {"max_stored_bytes", "SIZE", .doc = "Most bytes in a persistent backlog"},
    {"max_in_flight", "N", .doc = "Most messages not yet acknowledged"},
    {"overflow", "WHAT", .doc = "disconnect, drop_oldest or drop_newest"},
    {"high_mark", "PERCENT", .doc = "Where the queue's alarm is raised"},
    {"low_mark", "PERCENT", .doc = "Where it is cleared"},
    {0},
};

static bool is_among(const struct flag *flags, const char *name)
{
    while (flags->name && strcmp(flags->name, name) != 0)
        flags++;
    return flags->name;
}

bool terms_put(struct job *job, struct json_object *object, const char *key,
               struct json_object *value)
{
    if (object && value && !json_object_object_add(object, key, value))
        return true;
    json_object_put(value);
    return job_no_memory(job);
}

/* Makes it if need be; NULL on failure. */
static struct json_object *part_of(struct job *job, struct json_object *terms, const char *key,
                                   struct json_object *(*make)(void))
{
    if (!json_object_object_get(terms, key))
        terms_put(job, terms, key, make());
    return json_object_object_get(terms, key);
}

bool terms_set(struct job *job, struct json_object *terms, const char *key, const char *value)
{
    const char *part = is_among(terms_queue_flags, key) ? "queue" : "throttle";
    struct json_object *object = part_of(job, terms, part, json_object_new_object);
    if (json_object_object_get(object, key))
        return job_fail(job, EXIT_USAGE, "%s is given twice", key);
    return terms_put(job, object, key, json_object_new_string(value));
}

static bool add_filter(struct job *job, struct json_object *terms, const char *filter)
{
    struct json_object *rules = part_of(job, terms, "conflate", json_object_new_array);
    struct json_object *rule = json_object_new_object();
    if (rules && terms_put(job, rule, "filter", json_object_new_string(filter)) &&
        !json_object_array_add(rules, rule))
        return true;
    json_object_put(rule);
    return job_no_memory(job);
}

static bool add_interval(struct job *job, struct json_object *terms, const char *interval)
{
    struct json_object *rules = json_object_object_get(terms, "conflate");
    struct json_object *rule =
        rules ? json_object_array_get_idx(rules, array_count(rules) - 1) : NULL;
    if (!rule || json_object_object_get(rule, "interval"))
        return job_fail(job, EXIT_USAGE, "each --interval needs a --conflate FILTER before it");
    return terms_put(job, rule, "interval", json_object_new_string(interval));
}

struct json_object *terms_from_flags(struct job *job)
{
    struct json_object *terms = json_object_new_object();
    if (!terms)
        job_no_memory(job);
    for (size_t i = 0; i < job->given_count && !job->status; i++) {
        const char *name = job->given[i].flag->name, *value = job->given[i].value;
        if (!strcmp(name, "conflate"))
            add_filter(job, terms, value);
        else if (!strcmp(name, "interval"))
            add_interval(job, terms, value);
        else if (is_among(terms_request_flags, name) || is_among(terms_queue_flags, name))
            terms_set(job, terms, name, value);
    }
    if (!job->status)
        return terms;
    json_object_put(terms);
    return NULL;
}

void terms_print(struct json_object *terms)
{
    print_field("throttle", "%s", words_settings(json_object_object_get(terms, "throttle")).text);
    print_field("conflate", "%s", words_filters(json_object_object_get(terms, "conflate")).text);
    print_field("priority", "%s", words_filters(json_object_object_get(terms, "priority")).text);
    print_field("queue", "%s", words_settings(json_object_object_get(terms, "queue")).text);
}
