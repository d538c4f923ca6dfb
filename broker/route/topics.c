#include "broker/route/topics.h"

#include "broker/route/waiting.h"

enum {
    MAX_MEMORY = 16 * 1024 * 1024,
    /* A full cache takes in one new topic of this many, so a stream of unique ones costs little. */
    ADMIT_ONE_IN = 64,
};

struct matching {
    struct buf *links;
    struct bytes name;
    bool has_conflation;
};

static void link_groups(struct tree_node *node, void *context)
{
    struct matching *matching = context;
    for (struct group *group = ((struct filter_node *)node)->groups; group; group = group->next) {
        struct treatment treatment = rules_treat(group->rules, matching->name);
        struct link link = {
            .group = group,
            .is_conflated = treatment.is_conflated,
            .is_priority = treatment.is_priority,
        };
        if (treatment.is_denied)
            continue;
        matching->has_conflation |= link.is_conflated;
        buf_append(matching->links, bytes_of(&link, sizeof link));
    }
}

static void drop_links(struct router *router, struct topic *topic)
{
    for (size_t i = 0; i < topic->link_count; i++) {
        waiting_forget(&topic->links[i]);
        group_unref(topic->links[i].group);
    }
    router->topic_memory -= topic->link_count * sizeof(struct link);
    free(topic->links);
}

static bool relink(struct router *router, struct topic *topic, struct bytes matched)
{
    size_t count = matched.len / sizeof(struct link);
    struct link *links = count ? malloc(matched.len) : NULL;
    if (count && !links)
        return false;
    bytes_copy(links, matched);

    /* The groups that still have members come in the same order as before. */
    for (size_t i = 0, old = 0; i < count; i++) {
        links[i].group->refs++;
        while (old < topic->link_count && !topic->links[old].group->count)
            old++;
        if (old < topic->link_count && topic->links[old].group == links[i].group) {
            links[i].waiting = topic->links[old].waiting;
            topic->links[old++].waiting = NULL;
        }
    }
    drop_links(router, topic);
    topic->links = links;
    topic->link_count = count;
    topic->generation = router->generation;
    router->topic_memory += matched.len;
    return true;
}

static void evict(struct router *router, struct topic *topic)
{
    drop_links(router, topic);
    router->topic_memory -= sizeof *topic + topic->hh.keylen;
    list_remove(&topic->age);
    router->shortcuts[topic->hh.hashv % ROUTER_SHORTCUTS] = NULL;
    HASH_DEL(router->topics, topic);
    free(topic);
}

void topics_trim(struct router *router, size_t count)
{
    while (count-- && router->topic_memory > MAX_MEMORY) {
        struct topic *oldest = CONTAINER_OF(list_shift(&router->topic_ages), struct topic, age);
        if (list_is_empty(&oldest->cells))
            evict(router, oldest);
        else
            list_append(&router->topic_ages, &oldest->age);
    }
}

void topics_clear(struct router *router)
{
    LIST_EACH (topic, &router->topic_ages, struct topic, age)
        evict(router, topic);
}

static struct topic *admit(struct router *router, struct bytes name)
{
    topics_trim(router, 4);
    struct topic *topic = calloc(1, sizeof *topic + name.len);
    if (!topic)
        return NULL;
    bytes_copy(topic->name, name);
    HASH_ADD_KEYPTR(hh, router->topics, topic->name, name.len, topic);
    if (!HASH_ADDED(topic)) {
        free(topic);
        return NULL;
    }
    list_init(&topic->cells);
    list_append(&router->topic_ages, &topic->age);
    router->topic_memory += sizeof *topic + name.len;
    return topic;
}

struct topic *topics_find(const struct router *router, struct bytes name)
{
    struct topic *topic;
    HASH_FIND(hh, router->topics, name.data, name.len, topic);
    return topic;
}

static struct topic *refresh(struct router *router, struct topic *topic, struct bytes name,
                             struct topic *passing)
{
    struct matching matching = {.links = &router->matched, .name = name};
    buf_clear(matching.links);
    tree_match(&router->filters, name, link_groups, &matching);
    if (matching.links->failed)
        return NULL;
    if (!topic && !matching.has_conflation && router->topic_memory > MAX_MEMORY &&
        ++router->misses % ADMIT_ONE_IN) {
        passing->links = (struct link *)matching.links->data;
        passing->link_count = matching.links->len / sizeof(struct link);
        list_init(&passing->cells);
        return passing;
    }
    if (!topic && !(topic = admit(router, name)))
        return NULL;
    return relink(router, topic, buf_bytes(matching.links)) ? topic : NULL;
}

/* Names are short and nearly always match, so comparing words beats calling memcmp(). */
static inline bool is_named(const struct topic *topic, struct bytes name)
{
    const size_t word = sizeof(uint64_t);
    if (name.len != topic->hh.keylen || name.len < word)
        return bytes_equal(bytes_of(topic->name, topic->hh.keylen), name);
    for (size_t at = 0; at + word < name.len; at += word)
        if (memcmp(topic->name + at, name.data + at, word) != 0)
            return false;
    return !memcmp(topic->name + name.len - word, name.data + name.len - word, word);
}

struct topic *topics_get(struct router *router, struct bytes name, struct topic *passing)
{
    unsigned hash = hash_bytes(name.data, name.len);
    struct topic **shortcut = &router->shortcuts[hash % ROUTER_SHORTCUTS], *topic = *shortcut;
    if (UNLIKELY(!topic || topic->hh.hashv != hash || !is_named(topic, name))) {
        HASH_FIND_BYHASHVALUE(hh, router->topics, name.data, name.len, hash, topic);
        *shortcut = topic;
    }
    if (LIKELY(topic && topic->generation == router->generation))
        return topic;
    return refresh(router, topic, name, passing);
}

void topics_outdate(struct router *router, const struct tree_node *filter)
{
    buf_clear(&router->path);
    if (!filter->is_wild)
        tree_append_path(filter, &router->path);
    if (filter->is_wild || router->path.failed) {
        router->generation++;
        return;
    }
    struct topic *topic = topics_find(router, buf_bytes(&router->path));
    if (topic)
        topic->generation = 0;
}
