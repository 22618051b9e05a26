/* smt/encode.h - The micro-operations' operators as Z3 terms over 32-bit words.
 * Only src/smt includes it. */
#pragma once
#include <z3.h>

#include "isa/uop.h"

Z3_ast encode_constant(Z3_context z3, uint32_t word);
/* A comparison, as a truth value. */
Z3_ast encode_test(Z3_context z3, Op op, Z3_ast a, Z3_ast b);
/* What op_apply() gives. */
Z3_ast encode_apply(Z3_context z3, Op op, Z3_ast a, Z3_ast b);
