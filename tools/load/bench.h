/* `weir-load bench`: one measured run. */
#pragma once

#include "tools/load/report.h"
#include "tools/load/traffic.h"

#include <sys/types.h>

/* Adds the figures to `report`, unless the run fails. A `broker` of 0 is not measured. */
void bench_run(struct traffic *traffic, pid_t broker, struct report *report);
