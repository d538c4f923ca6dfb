#include "tools/load/soak/pace.h"

/* The broker's clock may run a little faster than ours, and be read a little before it sends. */
#define CLOCK_RATIO 0.999
#define TOLERANCE (20 * MILLISECOND)

bool pace_allows(mono_ns *paid_at, double cost, double slack, struct sending sent)
{
    mono_ns turn = max_u64(*paid_at, sent.after);
    bool is_allowed = (double)turn <= (double)(sent.before + TOLERANCE) + slack;
    /* A fault leaves no debt, which would make faults of the lawful messages after it. */
    if (is_allowed)
        *paid_at = turn + (uint64_t)(cost * CLOCK_RATIO);
    return is_allowed;
}

const char *pace_take(struct pace *pace, const struct rates *rates, size_t bytes,
                      struct sending sent)
{
    double burst = (double)rates->burst;
    pace->largest_bytes = max_u64(pace->largest_bytes, bytes);
    if (rates->messages_per_second) {
        double each = (double)SECOND * RATE_ONE / (double)rates->messages_per_second;
        if (!pace_allows(&pace->messages, each, burst, sent))
            return "messages_per_second";
    }
    if (rates->bytes_per_second) {
        double each = (double)SECOND / (double)rates->bytes_per_second;
        double slack = burst + each * (double)(pace->largest_bytes - bytes);
        if (!pace_allows(&pace->bytes, each * (double)bytes, slack, sent))
            return "bytes_per_second";
    }
    if (rates->message_interval &&
        !pace_allows(&pace->spacing, (double)rates->message_interval, 0, sent))
        return "message_interval";
    if (rates->buffer_interval) {
        /* A span may catch the end of one interval and the start of another. */
        double interval = (double)rates->buffer_interval;
        double share = (double)min_u64(bytes, rates->buffer_size) / (double)rates->buffer_size;
        if (!pace_allows(&pace->buffer, share * interval, 2 * interval, sent))
            return "buffer_interval";
    }
    return NULL;
}
