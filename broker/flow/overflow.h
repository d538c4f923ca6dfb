/* The overflow policies, at one client's limits. */
#pragma once

#include "broker/flow/flow.h"

/* Brings a queue that was just pushed to back within its limits, or cuts it. */
void overflow_enforce(struct flow *flow);
/* Gives up one message that is in memory, if the policy allows that, and says whether it did. */
bool overflow_free_memory(struct flow *flow);
