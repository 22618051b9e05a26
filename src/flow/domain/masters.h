/* flow/domain/masters.h - Whether other bus masters may write to the stack. */
#pragma once
#include "flow/bind.h"

/* True if one is given addresses in place of a variable. Even those inside an object may be a
 * stack's, as in a kernel's heap. */
bool masters_may_write_stack(const BindMemory *stated, size_t count);
