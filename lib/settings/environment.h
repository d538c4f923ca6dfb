#pragma once

#include "settings/reader.h"

/* Replaces each `${NAME}` in the node's text from the environment; `$${` stands for `${`. */
bool environment_expand(struct reader *reader, struct node *node);
