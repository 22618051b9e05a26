#include "cachemodel/groups.h"

Groups groups_new(Arena *arena, size_t count)
{
    Groups groups = { ARENA_NEW(arena, uint32_t, count), ARENA_NEW(arena, uint32_t, count), count };
    for (uint32_t item = 0; item < count; item++) {
        groups.leaders[item] = item;
        groups.next[item] = GROUP_END;
    }
    return groups;
}

uint32_t groups_first(Groups *groups, uint32_t item)
{
    uint32_t *leaders = groups->leaders;
    while (leaders[item] != item) {
        leaders[item] = leaders[leaders[item]];
        item = leaders[item];
    }
    return item;
}

void groups_unite(Groups *groups, uint32_t a, uint32_t b)
{
    const uint32_t first_a = groups_first(groups, a);
    const uint32_t first_b = groups_first(groups, b);
    groups->leaders[MAX(first_a, first_b)] = MIN(first_a, first_b);
}

void groups_link(Groups *groups)
{
    for (uint32_t item = (uint32_t)groups->count; item-- > 0;) {
        const uint32_t first = groups_first(groups, item);
        if (first != item) {
            groups->next[item] = groups->next[first];
            groups->next[first] = item;
        }
    }
}
