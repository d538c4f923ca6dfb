#include "tools/load/order.h"

#include <stdlib.h>

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

bool order_init(struct order *order, const struct shape *shape, uint64_t subscriber)
{
    uint64_t step = shape->is_unicast ? shape->topics : 1;
    uint64_t period = shape->publishers;
    bool may_skip = shape->mode == MODE_THINNED || shape->mode == MODE_SLOW;
    if (may_skip)
        period *= shape->topics / common_divisor(period, shape->topics);
    *order = (struct order){
        .first = subscriber % step,
        .step = step,
        .lane_count = period / common_divisor(period, step),
        .may_skip = may_skip,
    };
    order->passed = calloc(order->lane_count, sizeof *order->passed);
    return order->passed;
}

void order_fini(struct order *order)
{
    free(order->passed);
}

enum order_verdict order_take(struct order *order, uint64_t number)
{
    if (number % order->step != order->first)
        return ORDER_STRAY;
    uint64_t index = number / order->step;
    uint64_t place = index / order->lane_count;
    uint64_t *passed = &order->passed[index % order->lane_count];
    if (place < *passed)
        return ORDER_REPEAT;
    if (place > *passed && !order->may_skip)
        return ORDER_GAP;
    order->skipped += place - *passed;
    order->received++;
    *passed = place + 1;
    return ORDER_OK;
}

void order_take_run(struct order *order, uint64_t count)
{
    ASSERT(order->lane_count == 1);
    order->passed[0] += count;
    order->received += count;
}

const char *order_explain(enum order_verdict verdict)
{
    static const char *const words[] = {
        [ORDER_OK] = "is in order",
        [ORDER_GAP] = "came before an earlier one, which was lost or overtaken",
        [ORDER_REPEAT] = "came twice, or after a later one",
        [ORDER_STRAY] = "was meant for another subscriber",
    };
    return words[verdict];
}

uint64_t order_lanes_at_end(const struct order *order, uint64_t published)
{
    uint64_t due = order_due(order, published), count = 0;
    for (uint64_t lane = 0; lane < order->lane_count; lane++)
        count += order->passed[lane] * order->lane_count + lane >= due;
    return count;
}

uint64_t order_due(const struct order *order, uint64_t published)
{
    return (published + order->step - 1 - order->first) / order->step;
}
