#include "tests/support/dialogue.h"
#include "tests/support/scratch.h"

#define DAY (86400 * SECOND)

/* A budget rightly refills at midnight, so a test must not straddle one. */
static void stay_clear_of_midnight(void)
{
    uint64_t left = DAY - clock_wall() % DAY;
    if (left < 10 * SECOND)
        let_time_pass(left + SECOND);
}

Test(plugin, reconnecting_does_not_refill_a_daily_budget)
{
    stay_clear_of_midnight();
    struct broker *broker = broker_start("plugins: ['" PROGRAM_FOLDER "/bytes_per_day.so']\n"
                                         "policies:\n"
                                         "  - match: {client_id: meter}\n"
                                         "    throttle: {bytes_per_day: 1kB}\n");
    struct client *feed = client_connect(broker, "feed");
    struct client *meter = client_connect(broker, "meter", .persistent = true);
    subscribe(meter, "settings", .qos = 1);
    const char *large = text_repeat("x", 600), *small = text_repeat("x", 200);
    publish(feed, "settings", large, .qos = 1);
    expect_message(meter, "settings", large, .qos = 1);
    disconnect(meter);

    /* What is left of the budget can still be spent, and no more. */
    meter = client_connect(broker, "meter", .persistent = true);
    publish(feed, "settings", small, .qos = 1);
    publish(feed, "settings", large, .qos = 1);
    expect_message(meter, "settings", small, .qos = 1);
    expect_nothing(meter);

    /* Nor does taking the session over help, or asking for no throttle. */
    meter = client_connect(broker, "meter", .persistent = true);
    publish(meter, "$weir/policy", "{\"throttle\": \"unthrottled\"}", .qos = 1);
    expect_nothing(meter);
    broker_stop(broker);
}
