/* The unixODBC driver. It asks which database it has reached, and picks the dialect. */
#pragma once

#include "tools/source/db/db.h"

struct db *odbc_open(const struct source_config *config, struct fault *fault);
