#include "broker/session/walk.h"

#include "broker/session/session.h"

void walk_begin(struct walk *walk, struct session *sessions)
{
    walk->next = sessions;
    walk->last = sessions ? CONTAINER_OF(sessions->hh.tbl->tail, struct session, hh) : NULL;
}

struct session *walk_next(struct walk *walk)
{
    struct session *session = walk->next;
    if (session == walk->last)
        *walk = (struct walk){0};
    else
        walk->next = session->hh.next;
    return session;
}

void walk_forget(struct walk *walk, const struct session *session)
{
    if (session == walk->next)
        walk_next(walk);
    else if (session == walk->last)
        walk->last = session->hh.prev;
}
