#include "flow/domain/masters.h"

#include "annot/fact.h"

bool masters_may_write_stack(const BindMemory *stated, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (stated[i].fact->memory.master && stated[i].fact->memory.area.size > 0)
            return true;
    return false;
}
