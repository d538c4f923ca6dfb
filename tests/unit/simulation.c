/* Random scripts for the simulated broker, which checks its own promises. See simulation.h. */
#include "tests/support/simulation.h"

#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static struct bytes random_script(unsigned seed, size_t len)
{
    uint8_t *script = scratch_alloc(len);
    for (size_t i = 0; i < len; i++)
        script[i] = (uint8_t)(rand_r(&seed) >> 8);
    return bytes_of(script, len);
}

Test(simulation, short_blocked_and_broken_writes_break_no_promise)
{
    size_t deliveries = 0;
    for (unsigned seed = 1; seed <= 100; seed++)
        deliveries += simulate(random_script(seed, 4000), 0).deliveries;
    cr_assert_gt(deliveries, 1000);
}

Test(simulation, each_allocation_in_turn_may_fail)
{
    for (unsigned seed = 1; seed <= 2; seed++) {
        struct bytes script = random_script(seed, 1200);
        size_t failing = 1;
        while (simulate(script, failing).has_failed_allocation)
            failing++;
        cr_assert_gt(failing, 100);
    }
}
