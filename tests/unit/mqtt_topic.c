/* Topic names and filters, against a naive matcher, over every short name and filter. */
#include "mqtt/topic.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static bool naive_match_from(const char *filter, const char *name)
{
    if (*filter == '#' || (!*name && !strcmp(filter, "/#")))
        return true;
    if (*filter == '+')
        return naive_match_from(filter + 1, name + strcspn(name, "/"));
    return *filter == *name && (!*name || naive_match_from(filter + 1, name + 1));
}

static bool naive_match(const char *filter, const char *name)
{
    return (*name != '$' || *filter == '$') && naive_match_from(filter, name);
}

struct texts {
    const char *items[1000];
    size_t count;
};

/* Adds every text of up to `depth` more of these levels. */
static void add_all(struct texts *texts, const char *prefix, const char *const *levels, int depth)
{
    for (const char *const *level = levels; depth && *level; level++) {
        const char *text = textf("%s%s", prefix, *level);
        ASSERT(texts->count < COUNT_OF(texts->items));
        if (*text)
            texts->items[texts->count++] = text;
        if (**level != '#')
            add_all(texts, textf("%s/", text), levels, depth - 1);
    }
}

struct universe {
    struct texts names, filters;
    bool matches[200][1000];
};

/* Names go a level deeper than filters, and have a level that no filter spells. */
static const struct universe *make_universe(void)
{
    struct universe *all = scratch_alloc(sizeof *all);
    add_all(&all->names, "", WORDS("a", "ab", "", "$a"), 4);
    add_all(&all->filters, "", WORDS("a", "", "$a", "+", "#"), 3);
    for (size_t f = 0; f < all->filters.count; f++)
        for (size_t n = 0; n < all->names.count; n++)
            all->matches[f][n] = naive_match(all->filters.items[f], all->names.items[n]);
    return all;
}

Test(topic, matching_agrees_with_a_naive_matcher)
{
    const struct universe *all = make_universe();
    for (size_t f = 0; f < all->filters.count; f++) {
        for (size_t n = 0; n < all->names.count; n++) {
            const char *filter = all->filters.items[f], *name = all->names.items[n];
            cr_assert_eq(topic_covers(bytes_str(filter), bytes_str(name)), all->matches[f][n],
                         "%s and %s", filter, name);
        }
    }
}

Test(topic, covering_and_overlapping_agree_with_the_sets_of_names)
{
    const struct universe *all = make_universe();
    for (size_t a = 0; a < all->filters.count; a++) {
        for (size_t b = 0; b < all->filters.count; b++) {
            bool covers = true, overlaps = false;
            for (size_t n = 0; n < all->names.count; n++) {
                covers &= all->matches[a][n] || !all->matches[b][n];
                overlaps |= all->matches[a][n] && all->matches[b][n];
            }
            const char *wide = all->filters.items[a], *narrow = all->filters.items[b];
            cr_assert_eq(topic_covers(bytes_str(wide), bytes_str(narrow)), covers, "%s over %s",
                         wide, narrow);
            cr_assert_eq(topic_overlaps(bytes_str(wide), bytes_str(narrow)), overlaps, "%s with %s",
                         wide, narrow);
        }
    }
}

Test(topic, names_and_filters_are_told_from_other_text)
{
    const char *longest = text_repeat("a", 65535);
    for (const char *const *text = WORDS("a", "/", " ", "$SYS/a", longest); *text; text++)
        cr_assert(topic_is_name(bytes_str(*text)) && topic_is_filter(bytes_str(*text)), "%s",
                  *text);
    for (const char *const *text = WORDS("#", "+", "/+/", "a/+/#"); *text; text++)
        cr_assert(!topic_is_name(bytes_str(*text)) && topic_is_filter(bytes_str(*text)), "%s",
                  *text);
    for (const char *const *text =
             WORDS("", "a#", "#/", "a/#/b", "+a", "a/++", textf("%sa", longest));
         *text; text++)
        cr_assert(!topic_is_name(bytes_str(*text)) && !topic_is_filter(bytes_str(*text)), "%s",
                  *text);
    cr_assert_eq(topic_depth(BYTES("/a//")), 4);
}

Test(topic, a_shared_filter_has_a_plain_name_and_a_filter)
{
    struct bytes name, filter;
    cr_assert_eq(topic_split_share(BYTES("$share/team//#"), &name, &filter), TOPIC_SHARED);
    cr_assert(bytes_equal(name, BYTES("team")) && bytes_equal(filter, BYTES("/#")));
    cr_assert_eq(topic_split_share(BYTES("$shared/a/b"), &name, &filter), TOPIC_NOT_SHARED);
    cr_assert(!name.len && bytes_equal(filter, BYTES("$shared/a/b")));
    for (const char *const *text =
             WORDS("$share/", "$share/a", "$share/a/", "$share//a", "$share/+/a");
         *text; text++)
        cr_assert_eq(topic_split_share(bytes_str(*text), &name, &filter), TOPIC_BADLY_SHARED, "%s",
                     *text);
}
