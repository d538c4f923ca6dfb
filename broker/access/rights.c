#include "broker/access/rights.h"

#include "mqtt/topic.h"

const struct role role_with_all_rights = {
    .name = "anonymous", .admin = true, .max_connections = UNLIMITED};
const struct role role_with_no_rights = {.name = "", .max_connections = UNLIMITED};

static bool is_wildcard(uint8_t c)
{
    return c == '+' || c == '#';
}

/* The name that `pattern` starts by asking for, or NULL. */
static const struct bytes *name_at(const struct rights *rights, const char *pattern)
{
    if (pattern[0] != '%')
        return NULL;
    return pattern[1] == 'c' ? &rights->client_id : pattern[1] == 'u' ? &rights->user : NULL;
}

static bool fits_in_level(struct bytes name)
{
    for (size_t i = 0; i < name.len; i++)
        if (name.data[i] == '/' || is_wildcard(name.data[i]))
            return false;
    return name.len > 0;
}

/* topic_covers() for a filter with names in it, which are compared in place. */
static bool pattern_covers(const struct rights *rights, const char *pattern, struct bytes subject)
{
    if (topic_is_reserved(subject) && pattern[0] != '$')
        return false;
    const uint8_t *at = subject.data, *end = at + subject.len;
    for (;; pattern++) {
        const struct bytes *name;
        if (*pattern == '#')
            return true;
        if (!*pattern)
            return at == end;
        if (*pattern == '+') {
            for (; at < end && *at != '/'; at++)
                if (*at == '#') /* "#" and "/#" have no parent, so "+/#" covers them */
                    return subject.len <= 2 && !strcmp(pattern, "+/#");
        } else if ((name = name_at(rights, pattern))) {
            if (!bytes_start_with(bytes_of(at, (size_t)(end - at)), *name) || !fits_in_level(*name))
                return false;
            at += name->len;
            pattern++;
        } else if (at == end) {
            return pattern[0] == '/' && pattern[1] == '#'; /* "a/#" covers "a" */
        } else if (*at++ != (uint8_t)*pattern) {
            return false;
        }
    }
}

static bool is_granted(const struct rights *rights, const struct strings *patterns,
                       struct bytes subject)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_covers(rights, patterns->items[i], subject))
            return true;
    return rights->role == &role_with_all_rights;
}

bool rights_may_publish(const struct rights *rights, struct bytes topic)
{
    if (UNLIKELY(topic_is_reserved(topic)) && topic_covers(BYTES("$SYS/#"), topic))
        return false;
    return is_granted(rights, &rights->role->publish, topic);
}

/* Appends `pattern` with its names. Returns where the first that does not fit went, or SIZE_MAX. */
static size_t expand(const struct rights *rights, const char *pattern, struct buf *out)
{
    size_t misfit = SIZE_MAX;
    while (*pattern) {
        const struct bytes *name = name_at(rights, pattern);
        if (name && !fits_in_level(*name))
            misfit = min_u64(misfit, out->len);
        buf_append(out, name ? *name : bytes_of(pattern, 1));
        pattern += name ? 2 : 1;
    }
    return misfit;
}

bool rights_grant_some_of(const struct rights *rights, struct bytes filter)
{
    const struct strings *patterns = &rights->role->subscribe;
    struct buf granted = {0};
    bool is_found = rights->role == &role_with_all_rights;
    for (size_t i = 0; !is_found && i < patterns->count; i++) {
        buf_clear(&granted);
        is_found = expand(rights, patterns->items[i], &granted) == SIZE_MAX && !granted.failed &&
                   topic_overlaps(buf_bytes(&granted), filter);
    }
    buf_fini(&granted);
    return is_found;
}

static void append_denied(const struct rights *rights, const char *pattern, struct buf *filters)
{
    size_t start = filters->len, cut = expand(rights, pattern, filters);
    if (cut != SIZE_MAX && !filters->failed) {
        while (cut > start && filters->data[cut - 1] != '/')
            cut--;
        struct topic_levels levels = {.rest = bytes_skip(buf_bytes(filters), start)};
        struct bytes first;
        topic_next_level(&levels, &first);
        filters->len = cut;
        if (cut == start && topic_is_reserved(first) && topic_is_name(first)) {
            filters->len += first.len; /* a lone `#` would not reach it */
            buf_append(filters, BYTES("/#\0"));
        }
        buf_append_byte(filters, '#');
    }
    buf_append_byte(filters, '\0');
}

void rights_list_denied(const struct rights *rights, struct buf *filters)
{
    const struct strings *patterns = &rights->role->deny_subscribe;
    for (size_t i = 0; i < patterns->count; i++)
        append_denied(rights, patterns->items[i], filters);
}

bool rights_may_subscribe(const struct rights *rights, struct bytes filter)
{
    if (!is_granted(rights, &rights->role->subscribe, filter))
        return false;
    struct buf denied = {0};
    rights_list_denied(rights, &denied);
    bool is_allowed = !denied.failed;
    for (size_t at = 0; is_allowed && at < denied.len;) {
        struct bytes one = bytes_str((const char *)denied.data + at);
        is_allowed = !topic_covers(one, filter);
        at += one.len + 1;
    }
    buf_fini(&denied);
    return is_allowed;
}
