/* LIKE, ILIKE and REGEX, with a bound on the work that they may do. */
#pragma once

#include "base/bytes.h"

enum pattern_kind { PATTERN_LIKE, PATTERN_ILIKE, PATTERN_REGEX };

struct pattern;

/* One thread's state. All zeros is a new one, with no steps to spend. */
struct matcher {
    int64_t steps_left; /* below 0 once they have run out: then no answer counts */
    size_t position;
    void *match_data, *match_context;
};

/* `escape` is LIKE's, or empty. Returns NULL, and says why in `problem`, if it is malformed. */
struct pattern *pattern_new(enum pattern_kind kind, struct bytes text, struct bytes escape,
                            char *problem, size_t problem_size);
void pattern_free(struct pattern *pattern);
/* What every match starts with; perhaps nothing. */
struct bytes pattern_prefix(const struct pattern *pattern);

/* `text` is well-formed UTF-8. Each call earns steps in proportion to its length. */
bool pattern_matches(const struct pattern *pattern, struct bytes text, struct matcher *matcher);
void matcher_fini(struct matcher *matcher);
