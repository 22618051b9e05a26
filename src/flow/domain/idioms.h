/* flow/domain/idioms.h - What compilers spell in several operations, recognised as the one that it
 * is. A division by a constant becomes a multiplication and shifts (Granlund and Montgomery, 1994),
 * and a remainder a further product and difference. Step by step, those have no useful range.
 * Soundness is as in flow/domain/value.h. */
#pragma once
#include "flow/domain/value.h"

/* False if `a op b` is no idiom. */
bool idiom_of_operation(Terms *terms, Knowledge *known, Op op, Value a, Value b, Value *result);
/* The sum itself, unless it holds a remainder or is a signed quotient. */
Value idiom_of_sum(Terms *terms, Knowledge *known, Value sum);
