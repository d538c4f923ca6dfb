/*
 * For one conflated topic and one group: which members already have a slot. A publish visits only
 * the others, so conflation costs input plus output rather than input times subscribers.
 *
 * A subscriber with a slot on an open cell is marked on every link that leads to it from that
 * topic, and on none otherwise.
 */
#pragma once

#include "broker/route/topics.h"

struct waiting {
    struct waiting *prev, *next; /* in its group */
    uint32_t count, word_count;
    uint64_t words[]; /* one bit for each member; those past the end are 0 */
};

/* Returns false if memory runs out. */
bool waiting_mark(struct link *link, uint32_t member);
/* The same for every member, of whom none is marked yet. */
bool waiting_mark_all(struct link *link);
void waiting_unmark(struct link *link, uint32_t member);
/* Unmarks every member. */
void waiting_forget(struct link *link);
/* In every topic: the member at `to` has left, and the one at `from`, the last, took its place. */
void waiting_move_member(struct group *group, uint32_t from, uint32_t to);

static inline uint64_t waiting_word(const struct waiting *waiting, uint32_t word)
{
    return waiting && word < waiting->word_count ? waiting->words[word] : 0;
}

static inline bool waiting_has(const struct waiting *waiting, uint32_t member)
{
    return waiting_word(waiting, member / 64) >> member % 64 & 1;
}

/* The first unmarked member from `member` on; at least group->count if there is none. */
static inline uint32_t waiting_next_unmarked(const struct link *link, uint32_t member)
{
    if (link->waiting && link->waiting->count == link->group->count)
        return link->group->count;
    uint32_t word = member / 64;
    uint64_t unmarked = ~waiting_word(link->waiting, word) & UINT64_MAX << member % 64;
    while (!unmarked)
        unmarked = ~waiting_word(link->waiting, ++word);
    return word * 64 + (uint32_t)__builtin_ctzll(unmarked);
}
