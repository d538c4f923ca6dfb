#include "tools/load/soak/checks.h"

#include <stdarg.h>
#include <stdio.h>

const struct promise checks_promises[CHECKS] = {
    [CHECK_ORDER] = {"order", "No message follows a later one of its topic"},
    [CHECK_LOSS] = {"loss", "Every message that is due arrives"},
    [CHECK_DUPLICATES] = {"duplicates", "Only a QoS 1 message marked as re-sent comes twice"},
    [CHECK_INTEGRITY] = {"integrity", "Each message is unchanged, and was subscribed to"},
    [CHECK_LAST_VALUE] = {"last_value", "Subscribers and tables end on each topic's last value"},
    [CHECK_THROTTLE] = {"throttle", "No client is sent more than its throttle or interval allows"},
    [CHECK_CONNECTIONS] = {"connections", "The broker drops no connection and forgets no session"},
    [CHECK_COUNTERS] = {"counters", "Weir's counters balance, and agree with what arrived"},
    [CHECK_MEMORY] = {"memory", "The broker's memory levels off"},
    [CHECK_API] = {"api", "Weir answers every call, reloads and retunings included"},
};

void finding_add(struct finding *finding, uint64_t faults, const char *who, const char *format, ...)
{
    finding->faults += faults;
    if (finding->example_count == COUNT_OF(finding->examples))
        return;
    char *text = finding->examples[finding->example_count++];
    int len = snprintf(text, sizeof finding->examples[0], "%.64s: ", who);
    va_list values;
    va_start(values, format);
    vsnprintf(text + len, sizeof finding->examples[0] - (size_t)len, format, values);
    va_end(values);
}

void finding_retract(struct finding *finding)
{
    if (!--finding->faults)
        finding->example_count = 0;
}

const char *finding_verdict(const struct finding *finding)
{
    return finding->faults ? "failed" : finding->examined ? "passed" : "skipped";
}

uint64_t checks_faults(const struct finding findings[CHECKS])
{
    uint64_t faults = 0;
    for (enum check check = 0; check < CHECKS; check++)
        faults += findings[check].faults;
    return faults;
}
