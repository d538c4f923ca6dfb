/* A place among the sessions that stays good while sessions begin and end. */
#pragma once

struct session;

/* It covers the sessions that there were when it began. All zeros is a finished walk. */
struct walk {
    struct session *next, *last;
};

void walk_begin(struct walk *walk, struct session *sessions);
/* NULL at the end. */
struct session *walk_next(struct walk *walk);
/* Call it before a session leaves the table. */
void walk_forget(struct walk *walk, const struct session *session);
