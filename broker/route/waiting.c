#include "broker/route/waiting.h"

#include <utlist.h>

static void set(struct waiting *waiting, uint32_t member, bool is_marked)
{
    if (waiting_has(waiting, member) == is_marked)
        return;
    waiting->words[member / 64] ^= UINT64_C(1) << member % 64;
    waiting->count += is_marked ? 1 : UINT32_MAX;
}

static bool grow(struct link *link)
{
    struct waiting *old = link->waiting;
    uint32_t word_count = link->group->capacity / 64 + 1;
    struct waiting *grown = calloc(1, sizeof *grown + word_count * sizeof *grown->words);
    if (!grown)
        return false;
    if (old) {
        grown->count = old->count;
        memcpy(grown->words, old->words, old->word_count * sizeof *old->words);
    }
    grown->word_count = word_count;
    waiting_forget(link);
    DL_APPEND(link->group->waitings, grown);
    link->waiting = grown;
    return true;
}

bool waiting_mark(struct link *link, uint32_t member)
{
    if ((!link->waiting || member / 64 >= link->waiting->word_count) && !grow(link))
        return false;
    set(link->waiting, member, true);
    return true;
}

bool waiting_mark_all(struct link *link)
{
    uint32_t count = link->group->count;
    if (!grow(link))
        return false;
    memset(link->waiting->words, UINT8_MAX, count / 64 * sizeof(uint64_t));
    link->waiting->words[count / 64] = (UINT64_C(1) << count % 64) - 1;
    link->waiting->count = count;
    return true;
}

void waiting_unmark(struct link *link, uint32_t member)
{
    if (!link->waiting)
        return;
    set(link->waiting, member, false);
    if (!link->waiting->count)
        waiting_forget(link);
}

void waiting_forget(struct link *link)
{
    if (!link->waiting)
        return;
    DL_DELETE(link->group->waitings, link->waiting);
    free(link->waiting);
    link->waiting = NULL;
}

void waiting_move_member(struct group *group, uint32_t from, uint32_t to)
{
    for (struct waiting *waiting = group->waitings; waiting; waiting = waiting->next) {
        set(waiting, to, waiting_has(waiting, from));
        set(waiting, from, false);
    }
}
