/* The overflow policies, at one client's limits and at the broker's. */
#pragma once

#include "broker/flow/flow.h"

/* Brings a queue that was just pushed to back within its limits, or cuts it. */
void overflow_enforce(struct flow *flow);
/*
 * Brings flows->memory some way below `max_bytes`: the largest queues overflow first. It may end
 * flows, so it must not run during routing.
 */
void overflow_shed(struct flows *flows, uint64_t max_bytes);
/* The same for flows->stored, and the largest backlogs. */
void overflow_shed_stored(struct flows *flows, uint64_t max_bytes);
