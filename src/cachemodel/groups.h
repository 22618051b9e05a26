/* cachemodel/groups.h - Items, numbered from 0, that come together into groups. */
#pragma once
#include "base/arena.h"
#include <stdbool.h>
#include <stdint.h>

#define GROUP_END UINT32_MAX

typedef struct {
    uint32_t *leaders; /* by item: an earlier one of its group, or itself if it is the first */
    uint32_t *next;    /* by item, after groups_link(): the following one, or GROUP_END */
    size_t count;
} Groups;

/* Each item starts alone. */
Groups groups_new(Arena *arena, size_t count);
uint32_t groups_first(Groups *groups, uint32_t item);
void groups_unite(Groups *groups, uint32_t a, uint32_t b);
/* Fills in `next`, once the groups are complete. */
void groups_link(Groups *groups);

static inline bool groups_is_first(const Groups *groups, uint32_t item)
{
    return groups->leaders[item] == item;
}
