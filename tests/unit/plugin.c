#include "broker/config/plugin.h"

#include "broker/config/config.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <unistd.h>

#define PLUGIN PROGRAM_FOLDER "/bytes_per_day.so"
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

static struct config *load(const char *yaml, struct buf *error)
{
    return config_load(file_write(scratch_folder(), "weir.yaml", yaml), error);
}

static void expect_error(struct buf *error, const char *part)
{
    expect_contains(scratch_copy(scratch_take(error)), part);
}

/* A client with a budget of 1,000 bytes, whose monotonic clock read 0 at 23:00 UTC. */
struct metered {
    struct throttle_spec spec;
    struct throttlers known;
    struct throttle *throttle;
};

static struct metered metered_client(void)
{
    struct config *config = load("policies: [{throttle: {bytes_per_day: 1kB}}]\n"
                                 "plugins: ['" PLUGIN "']",
                                 &(struct buf){0});
    cr_assert(config);
    struct metered client = {config->policies[0].throttle, config->throttlers, NULL};
    config_free(config);
    uint64_t date = clock_now() + client.spec.clock_offset;
    cr_assert(date + HOUR > clock_wall() && date < clock_wall() + HOUR);
    client.spec.clock_offset = 20000 * DAY + 23 * HOUR;
    cr_assert(throttle_tune(&client.throttle, &client.spec, 0));
    return client;
}

Test(bytes_per_day, holds_what_does_not_fit_until_midnight)
{
    struct throttle *throttle = metered_client().throttle;
    throttle_charge(throttle, 600, 0);
    cr_assert_eq(throttle_ready_at(throttle, 400, SECOND), SECOND);
    cr_assert_eq(throttle_ready_at(throttle, 401, SECOND), HOUR);
    throttle_charge(throttle, 401, HOUR);
    cr_assert_eq(throttle_ready_at(throttle, 599, HOUR), HOUR);
    cr_assert_eq(throttle_ready_at(throttle, 600, HOUR), HOUR + DAY);
    throttle_free(throttle);
}

Test(bytes_per_day, a_message_larger_than_the_budget_has_a_day_to_itself)
{
    struct throttle *throttle = metered_client().throttle;
    cr_assert_eq(throttle_ready_at(throttle, 5000, 0), 0);
    throttle_charge(throttle, 5000, 0);
    cr_assert_eq(throttle_ready_at(throttle, 1, 0), HOUR);
    throttle_free(throttle);
}

Test(bytes_per_day, neither_retuning_nor_a_restart_refills_it)
{
    struct metered client = metered_client();
    throttle_charge(client.throttle, 1000, 0);
    cr_assert(throttle_tune(&client.throttle, &(struct throttle_spec){0}, 0));
    struct buf saved = {0};
    throttle_save(client.throttle, 0, &saved);
    cr_assert_eq(throttle_restore(&client.throttle, scratch_take(&saved), &client.known, 5 * DAY,
                                  client.spec.clock_offset + HOUR / 2),
                 THROTTLE_RESTORED);
    cr_assert(throttle_tune(&client.throttle, &client.spec, 5 * DAY));
    cr_assert_eq(throttle_ready_at(client.throttle, 1, 5 * DAY), 5 * DAY + HOUR / 2);
    throttle_free(client.throttle);
}

Test(plugin, is_found_beside_the_config_and_is_for_operators_only)
{
    const char *folder = scratch_folder();
    cr_assert(!symlink(PLUGIN, textf("%s/budget.so", folder)) && !chdir(folder));
    file_write(folder, "weir.yaml", "plugins: [budget.so]");
    struct buf error = {0};
    struct config *config = config_load("weir.yaml", &error);
    struct bytes json = BYTES("{\"throttle\": {\"bytes_per_day\": \"1MB\"}}");
    struct policy_patch *patch = config_parse_patch(config, json, PATCH_BY_OPERATOR, &error);
    cr_assert_eq(patch->throttle->limits[0].value, 1000000);
    cr_assert_null(config_parse_patch(config, json, PATCH_BY_CLIENT, &error));
    expect_error(&error, "unknown setting \"bytes_per_day\"");
    policy_patch_free(patch);
    config_free(config);
}

Test(plugin, a_file_that_will_not_load_is_named_with_its_line)
{
    struct buf error = {0};
    cr_assert_null(load("\nplugins: [none.so]", &error));
    expect_error(&error, "none.so: cannot open shared object file");
    cr_assert_null(load("\nplugins: [weir.yaml]", &error));
    expect_error(&error, "weir.yaml:2: cannot load a plug-in");
    cr_assert_null(load("plugins: ['" PLUGIN "', '" PLUGIN "']", &error));
    expect_error(&error, "\"bytes_per_day\" has a name that is already taken");
}

static void expect_unfit(const struct weir_plugin *plugin, const char *part)
{
    struct buf error = {0};
    struct reader reader = {.error = &error};
    struct throttlers set = throttlers_built_in;
    cr_assert_not(plugin_adopt(&reader, 1, "a.so", plugin, &set));
    expect_error(&error, part);
    reader_fini(&reader);
}

Test(plugin, an_unfit_one_is_told_why)
{
    struct weir_throttler throttler = throttler_message_interval;
    const struct weir_plugin plugin = {WEIR_THROTTLER_VERSION, 1, &throttler};
    expect_unfit(NULL, "must define the symbol weir_plugin");
    expect_unfit(&(struct weir_plugin){.version = 99}, "version 99");
    expect_unfit(&(struct weir_plugin){.version = WEIR_THROTTLER_VERSION}, "no throttlers");
    expect_unfit(&plugin, "already taken");
    throttler.name = "burst";
    expect_unfit(&plugin, "already taken");
    throttler.name = "Per Day";
    expect_unfit(&plugin, "needs a name made of");
    throttler.name = "fine";
    throttler.state_words = WEIR_MAX_STATE_WORDS + 1;
    expect_unfit(&plugin, "more state");
    throttler.charge = NULL;
    expect_unfit(&plugin, "both ready_at and charge");
}
