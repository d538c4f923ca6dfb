#include "broker/access/rights.h"

#include "mqtt/topic.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static struct strings only(const char *filter)
{
    const char **items = scratch_alloc(sizeof *items);
    *items = filter;
    return (struct strings){items, filter != NULL};
}

static struct rights *rights_of(const char *granted, const char *denied, const char *id,
                                const char *user)
{
    struct role *role = scratch_alloc(sizeof *role);
    *role = (struct role){
        .publish = only(granted), .subscribe = only(granted), .deny_subscribe = only(denied)};
    struct rights *rights = scratch_alloc(sizeof *rights);
    *rights = (struct rights){role, bytes_str(id), bytes_str(user)};
    return rights;
}

static const char *denied_for(const char *filter, const char *id)
{
    struct buf list = {0};
    rights_list_denied(rights_of(NULL, filter, id, NULL), &list);
    for (size_t i = 0; i + 1 < list.len; i++)
        list.data[i] = list.data[i] ? list.data[i] : ' ';
    return (const char *)scratch_take(&list).data;
}

Test(rights, names_stand_in_for_their_marks)
{
    const struct rights *rights = rights_of("of/%u/dev-%c/#", NULL, "7", "ada");
    cr_assert(rights_may_publish(rights, BYTES("of/ada/dev-7/heat")));
    cr_assert(rights_may_publish(rights, BYTES("of/ada/dev-7")));
    cr_assert(rights_may_subscribe(rights, BYTES("of/ada/dev-7/+")));
    cr_assert(!rights_may_publish(rights, BYTES("of/ada/dev-70/heat")));
    cr_assert(!rights_may_publish(rights, BYTES("of/%u/dev-%c/heat")));
    cr_assert(!rights_may_subscribe(rights, BYTES("of/+/dev-7/#")));
}

Test(rights, an_odd_name_grants_nothing)
{
    for (const char *const *id = WORDS("", "+", "#", "a/b", "/", "a/#"); *id; id++) {
        const struct rights *rights = rights_of("dev/%c", NULL, *id, NULL);
        cr_assert(!rights_may_subscribe(rights, bytes_str(textf("dev/%s", *id))), "%s", *id);
        cr_assert(!rights_may_publish(rights, BYTES("dev/a/b")), "%s", *id);
        cr_assert(!rights_may_publish(rights, BYTES("dev/a")), "%s", *id);
    }
    cr_assert(!rights_may_publish(rights_of("of/%u", NULL, "a", NULL), BYTES("of/")));
    cr_assert(!rights_may_subscribe(rights_of("%c/#", NULL, "$SYS", NULL), BYTES("$SYS/#")));
}

Test(rights, an_odd_name_denies_its_whole_level)
{
    cr_assert_str_eq(denied_for("dev/%c/key", "7"), "dev/7/key");
    cr_assert_str_eq(denied_for("dev/%c/key", "%u"), "dev/%u/key");
    for (const char *const *id = WORDS("", "+", "#", "a/b"); *id; id++)
        cr_assert_str_eq(denied_for("dev/x-%c/key", *id), "dev/#");
    cr_assert_str_eq(denied_for("of/%u", "7"), "of/#");
    cr_assert_str_eq(denied_for("%c/key", "a/b"), "#");
    cr_assert_str_eq(denied_for("%c/key", "$a/b"), "$a/# #");
}

Test(rights, a_filter_is_refused_only_if_all_of_it_is_denied)
{
    const struct rights *rights = rights_of("prices/#", "prices/internal/#", "a", NULL);
    cr_assert(rights_may_subscribe(rights, BYTES("prices/#")));
    cr_assert(rights_may_subscribe(rights, BYTES("prices/+/tea")));
    cr_assert(!rights_may_subscribe(rights, BYTES("prices/internal/+")));
    cr_assert(!rights_may_subscribe(rights, BYTES("prices/internal")));
    cr_assert(!rights_may_subscribe(rights, BYTES("#")));
}

Test(rights, dollar_topics_are_set_apart)
{
    const struct rights all = {.role = &role_with_all_rights},
                        none = {.role = &role_with_no_rights};
    cr_assert(rights_may_publish(&all, BYTES("$app/a")));
    cr_assert(rights_may_publish(&all, BYTES("$SYSTEM")));
    cr_assert(rights_may_subscribe(&all, BYTES("$SYS/#")));
    cr_assert(!rights_may_publish(&all, BYTES("$SYS")));
    cr_assert(!rights_may_publish(&none, BYTES("a")));
    cr_assert(!rights_may_publish(rights_of("$SYS/#", NULL, "a", NULL), BYTES("$SYS/a")));
    cr_assert(!rights_may_publish(rights_of("#", NULL, "a", NULL), BYTES("$app/a")));
    cr_assert(rights_may_publish(rights_of("$app/#", NULL, "a", NULL), BYTES("$app/a")));
}

/* Counts through every filter of up to three levels, with `word` as one of the levels. */
static const char *nth_filter(unsigned n, const char *word)
{
    const char *levels[] = {"a", "$", "", "+", "#", word};
    const char *level = levels[n % COUNT_OF(levels)];
    n /= COUNT_OF(levels);
    return n ? textf("%s/%s", level, nth_filter(n - 1, word)) : level;
}

Test(rights, matching_in_place_agrees_with_matching_the_written_out_filter)
{
    enum { FILTERS = 6 + 6 * 6 + 6 * 6 * 6 };
    struct bytes filters[FILTERS];
    for (unsigned i = 0; i < FILTERS; i++)
        filters[i] = bytes_str(nth_filter(i, "ab"));
    for (unsigned i = 0; i < FILTERS; i++) {
        const struct rights *rights = rights_of(nth_filter(i, "%c"), NULL, "ab", NULL);
        for (unsigned j = 0; topic_is_filter(filters[i]) && j < FILTERS; j++)
            if (topic_is_filter(filters[j]) &&
                rights_may_subscribe(rights, filters[j]) != topic_covers(filters[i], filters[j]))
                cr_assert_fail("%s and %s", filters[i].data, filters[j].data);
    }
}
