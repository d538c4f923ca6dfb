/*
 * How one client's queue treats each topic. Equal rules are one object, so that the router decides
 * once for all the clients that have them. NULL rules treat every topic plainly.
 */
#pragma once

#include "base/buf.h"

enum rule_kind { RULE_CONFLATE, RULE_PRIORITY, RULE_DENY };

struct treatment {
    uint64_t interval_ns; /* the longest that applies, or 0 */
    bool is_conflated, is_priority, is_denied;
};

struct rules;

/* All the rules in use. All zeros is an empty book. */
struct rulebook {
    struct rules *by_text;
};

/* Adds one rule to a draft, which starts as an empty buffer. */
void rules_draft(struct buf *draft, enum rule_kind kind, const char *filter, uint64_t interval_ns);
/* Sets *rules, with a reference for the caller. Returns false if memory ran out, now or before. */
bool rules_intern(struct rulebook *book, const struct buf *draft, struct rules **rules);
struct rules *rules_ref(struct rules *rules);
void rules_unref(struct rules *rules);

struct treatment rules_treat(const struct rules *rules, struct bytes topic);
bool rules_have(const struct rules *rules, enum rule_kind kind);
bool rules_have_intervals(const struct rules *rules);
/* Equal for rules whose filters of that kind are equal, in any run of the broker. */
uint64_t rules_digest(const struct rules *rules, enum rule_kind kind);
