#include "broker/access/access.h"

#include <stdlib.h>

bool identity_copy(struct identity *to, const struct identity *from)
{
    *to = *from;
    to->user = from->user ? strdup(from->user) : NULL;
    to->evidence = from->evidence ? strdup(from->evidence) : NULL;
    if (!to->user == !from->user && !to->evidence == !from->evidence)
        return true;
    identity_fini(to);
    return false;
}

void identity_fini(struct identity *identity)
{
    free(identity->user);
    free(identity->evidence);
    *identity = (struct identity){0};
}
