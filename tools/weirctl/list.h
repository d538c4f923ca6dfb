/* A flag whose value is a list with commas. */
#pragma once

#include "tools/weirctl/command.h"

/* The items, up to a NULL, for the caller to free; NULL if the flag is absent or the job failed. */
const char **list_split(struct job *job, const char *flag);
