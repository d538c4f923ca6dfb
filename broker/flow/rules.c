#include "broker/flow/rules.h"

#include "base/hash.h"
#include "mqtt/topic.h"

/* The text of a set of rules is these, each followed by its filter. */
struct rule {
    uint64_t interval_ns;
    uint32_t kind;
    uint32_t filter_len;
};

struct rules {
    UT_hash_handle hh;
    struct rulebook *book;
    size_t refs;
    unsigned kinds;
    bool has_intervals;
    size_t len;
    uint8_t text[];
};

static bool next_rule(struct bytes *text, struct rule *rule, struct bytes *filter)
{
    if (!text->len)
        return false;
    memcpy(rule, text->data, sizeof *rule);
    *filter = bytes_of(text->data + sizeof *rule, rule->filter_len);
    *text = bytes_skip(*text, sizeof *rule + rule->filter_len);
    return true;
}

void rules_draft(struct buf *draft, enum rule_kind kind, const char *filter, uint64_t interval_ns)
{
    struct rule rule = {interval_ns, kind, (uint32_t)strlen(filter)};
    buf_append(draft, bytes_of(&rule, sizeof rule));
    buf_append(draft, bytes_of(filter, rule.filter_len));
}

static struct rules *rules_new(struct rulebook *book, struct bytes text)
{
    struct rules *rules = calloc(1, sizeof *rules + text.len);
    if (!rules)
        return NULL;
    rules->book = book;
    rules->len = text.len;
    bytes_copy(rules->text, text);
    struct bytes filter;
    for (struct rule rule; next_rule(&text, &rule, &filter);) {
        rules->kinds |= 1U << rule.kind;
        rules->has_intervals |= rule.interval_ns != 0;
    }
    HASH_ADD_KEYPTR(hh, book->by_text, rules->text, rules->len, rules);
    if (HASH_ADDED(rules))
        return rules;
    free(rules);
    return NULL;
}

bool rules_intern(struct rulebook *book, const struct buf *draft, struct rules **rules)
{
    *rules = NULL;
    if (draft->failed || !draft->len)
        return !draft->failed;
    struct rules *found;
    HASH_FIND(hh, book->by_text, draft->data, draft->len, found);
    *rules = rules_ref(found ? found : rules_new(book, buf_bytes(draft)));
    return *rules != NULL;
}

struct rules *rules_ref(struct rules *rules)
{
    if (rules)
        rules->refs++;
    return rules;
}

void rules_unref(struct rules *rules)
{
    if (!rules || --rules->refs)
        return;
    HASH_DEL(rules->book->by_text, rules);
    free(rules);
}

struct treatment rules_treat(const struct rules *rules, struct bytes topic)
{
    struct treatment treatment = {0};
    struct bytes text = rules ? bytes_of(rules->text, rules->len) : BYTES(""), filter;
    for (struct rule rule; next_rule(&text, &rule, &filter);) {
        if (!topic_covers(filter, topic))
            continue;
        treatment.interval_ns = max_u64(treatment.interval_ns, rule.interval_ns);
        treatment.is_conflated |= rule.kind == RULE_CONFLATE;
        treatment.is_priority |= rule.kind == RULE_PRIORITY;
        treatment.is_denied |= rule.kind == RULE_DENY;
    }
    return treatment;
}

bool rules_have(const struct rules *rules, enum rule_kind kind)
{
    return rules && rules->kinds >> kind & 1;
}

bool rules_have_intervals(const struct rules *rules)
{
    return rules && rules->has_intervals;
}

uint64_t rules_digest(const struct rules *rules, enum rule_kind kind)
{
    uint64_t digest = 0;
    struct bytes text = rules ? bytes_of(rules->text, rules->len) : BYTES(""), filter;
    for (struct rule rule; next_rule(&text, &rule, &filter);)
        if (rule.kind == kind)
            digest = XXH3_64bits_withSeed(filter.data, filter.len, digest);
    return digest;
}
