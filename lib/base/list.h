/*
 * A circular list whose links live inside its items, so that an item can leave without knowing
 * which list it is on. A link of all zeros is on no list; a head needs list_init().
 */
#pragma once

#include "base/check.h"

struct list {
    struct list *next, *prev;
};

/* The loop body may remove `item`, and no other. */
#define LIST_EACH(item, head, type, member)                                   \
    for (type *item = CONTAINER_OF((head)->next, type, member), *item##_next; \
         &item->member != (head) &&                                           \
         (item##_next = CONTAINER_OF(item->member.next, type, member), true); \
         item = item##_next)

static inline void list_init(struct list *head)
{
    head->next = head->prev = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_is_linked(const struct list *link)
{
    return link->next != NULL;
}

static inline void list_append(struct list *head, struct list *link)
{
    *link = (struct list){.next = head, .prev = head->prev};
    head->prev->next = link;
    head->prev = link;
}

/* Does nothing if the link is on no list. */
static inline void list_remove(struct list *link)
{
    if (!list_is_linked(link))
        return;
    link->prev->next = link->next;
    link->next->prev = link->prev;
    *link = (struct list){0};
}

/* Removes and returns the first link, or NULL. */
static inline struct list *list_shift(struct list *head)
{
    if (list_is_empty(head))
        return NULL;
    struct list *first = head->next;
    list_remove(first);
    return first;
}

/* Makes `to` the head of everything on `from`, which is left empty. */
static inline void list_take(struct list *to, struct list *from)
{
    list_append(from, to);
    list_remove(from);
    list_init(from);
}
