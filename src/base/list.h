/* list.h: an intrusive doubly linked list. A zeroed List is empty, and may be copied to move it. */
#pragma once

#include "base/core.h"

typedef struct Link {
    struct Link *prev, *next;
} Link;

typedef struct {
    Link *first, *last;
    size_t count;
} List;

static inline void list_push(List *list, Link *link)
{
    *link = (Link){.prev = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void list_append(List *list, List more)
{
    if (more.count == 0)
        return;
    more.first->prev = list->last;
    *(list->last ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
    list->count += more.count;
}

static inline void list_remove(List *list, Link *link)
{
    *(link->prev ? &link->prev->next : &list->first) = link->next;
    *(link->next ? &link->next->prev : &list->last) = link->prev;
    *link = (Link){0};
    list->count--;
}

static inline void list_move_to_end(List *list, Link *link)
{
    list_remove(list, link);
    list_push(list, link);
}

/* Removes and returns the first link, or NULL. */
static inline Link *list_pop(List *list)
{
    Link *link = list->first;
    if (!link)
        return NULL;
    list->first = link->next;
    *(link->next ? &link->next->prev : &list->last) = NULL;
    link->next = NULL;
    list->count--;
    return link;
}

/* Returns the whole list and leaves it empty. */
static inline List list_take(List *list)
{
    List taken = *list;
    *list = (List){0};
    return taken;
}

static inline void *link_owner(Link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and names. */
#define LIST_ITEM(link, Type, member) ((Type *)link_owner(link, offsetof(Type, member)))
#define LIST_POP(list, Type, member) LIST_ITEM(list_pop(list), Type, member)
/* The body must not remove the item. */
#define LIST_EACH(item, list, Type, member)                         \
    for (Type *item = LIST_ITEM((list)->first, Type, member); item; \
         item = LIST_ITEM(item->member.next, Type, member))
/* NOLINTEND(bugprone-macro-parentheses) */
