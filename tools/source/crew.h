/* Runs every source on a thread of its own, so that one blocked driver holds up no other. */
#pragma once

#include "tools/source/source.h"

/* Returns when all have ended, at SIGTERM or SIGINT, or once one is refused. True if none failed.
 */
bool crew_run(const struct sources_config *config, struct errand errand);
