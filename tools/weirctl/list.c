#include "tools/weirctl/list.h"

#include <stdlib.h>

const char **list_split(struct job *job, const char *flag)
{
    const char *text = job_flag(job, flag);
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    const char **items = calloc(size + 1, sizeof *items + 1);
    if (!items) {
        job_no_memory(job);
        return NULL;
    }
    char *rest = memcpy(items + size + 1, text, size);
    for (const char **item = items; rest; item++) {
        rest += strspn(rest, " ");
        *item = strsep(&rest, ",");
        if (!**item)
            job_fail(job, EXIT_USAGE, "--%s is \"%s\", which has an empty item", flag, text);
    }
    return items;
}
