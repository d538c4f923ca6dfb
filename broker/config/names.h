/* Things in the config by name; all zeros is an empty index. */
#pragma once

#include "settings/reader.h"

struct names {
    struct name *entries;
};

/* Refuses a name that is taken. `kind` is for the message, such as "role". */
bool names_add(struct reader *reader, struct names *names, const char *kind, unsigned line,
               const char *name, const void *object);
/* NULL if there is none. */
const void *names_find(const struct names *names, struct bytes name);
/* Reports that no `kind` has this name, and which was likely meant. Always returns false. */
bool names_refuse(struct reader *reader, const struct names *names, const char *kind, unsigned line,
                  const char *name);
size_t names_count(const struct names *names);
void names_fini(struct names *names);
