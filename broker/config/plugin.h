/* Throttlers from shared objects. */
#pragma once

#include "settings/reader.h"
#include "throttle/throttlers.h"

/* The object stays loaded for good, since sessions and patches point into it. */
bool plugin_load(struct reader *reader, unsigned line, const char *path, struct throttlers *set);
/* The part of that which checks the object's symbol, NULL if missing, and adds its throttlers. */
bool plugin_adopt(struct reader *reader, unsigned line, const char *path,
                  const struct weir_plugin *plugin, struct throttlers *set);
