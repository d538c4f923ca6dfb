/* The broker-wide limits: the largest queues overflow first. Neither may run during routing. */
#pragma once

#include "broker/flow/flow.h"

/* Brings flows->memory some way below `max_bytes`. It may end flows at once. */
void shed_memory(struct flows *flows, uint64_t max_bytes);
/* Starts taking an eighth off the largest stored backlogs, until their shares add up to `bytes`. */
void shed_backlogs(struct flows *flows, uint64_t bytes);
bool shed_is_under_way(const struct flows *flows);
