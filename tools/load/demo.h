/* `weir-load demo`: one fast feed, and a subscriber for each of Weir's throttlers. */
#pragma once

#include "tools/load/traffic.h"

extern const struct workload demo_workload;

/* NULL if the demo can show this shape; else the reason. */
const char *demo_objection(const struct shape *shape);
void demo_run(struct traffic *traffic, FILE *to);
