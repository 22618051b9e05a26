#include "flow/domain/alias.h"

bool memory_alias_reach(const MemoryAlias *alias, Range starts, uint32_t bytes, Range *others)
{
    Range touched = range_add(starts, range_between(0, bytes - 1));
    if (!range_meet(&touched, range_between(alias->first, alias->last)))
        return false;
    const uint32_t first = MAX(range_umin(touched), alias->first) - alias->first;
    const uint32_t last = MIN(range_umax(touched), alias->last) - alias->first;
    *others = range_between(alias->backing + (first >> alias->shift),
                            alias->backing + (last >> alias->shift));
    return true;
}

bool memory_alias_touches(const MemoryAlias *aliases, size_t count, Range written, Range bytes)
{
    if (range_umin(written) <= range_umax(bytes) && range_umin(bytes) <= range_umax(written))
        return true;
    for (size_t i = 0; i < count; i++) {
        Range others;
        if (memory_alias_reach(&aliases[i], written, 1, &others) && range_meet(&others, bytes))
            return true;
    }
    return false;
}
