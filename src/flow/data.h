/* flow/data.h - Joins of what is known of a block's accesses. */
#pragma once
#include "flow/flow.h"

/* Makes `access` cover `other` too. The result sweeps nothing and is of no family. */
static inline void flow_access_join(FlowAccess *access, const FlowAccess *other)
{
    if (!other->reached)
        return;
    if (!access->reached)
        *access = *other;
    else if (access->address.on_stack != other->address.on_stack)
        access->address = (FlowAddress){ range_any(), false };
    else if (!range_includes(access->address.range, other->address.range))
        access->address.range = range_join(access->address.range, other->address.range);
    access->may_overlap |= other->may_overlap;
    access->must_overlap &= other->must_overlap;
    access->sweeps = false;
    access->family = 0;
}
