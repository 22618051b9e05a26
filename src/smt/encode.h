/* smt/encode.h - The micro-operations' operators as Z3 terms over 32-bit words, and the
 * setting up of Z3. Only src/smt includes it. */
#pragma once
#include <z3.h>

#include "isa/uop.h"

/* Its errors are left for Z3_get_error_code(). */
Z3_context encode_new_context(bool with_models);
/* Has the solver give up after so many of Z3's steps, and leave Ctrl-C to the program. */
void encode_set_limit(Z3_context z3, Z3_solver solver, uint32_t steps);

Z3_ast encode_constant(Z3_context z3, uint32_t word);
/* A comparison, as a truth value. */
Z3_ast encode_test(Z3_context z3, Op op, Z3_ast a, Z3_ast b);
/* What op_apply() gives. */
Z3_ast encode_apply(Z3_context z3, Op op, Z3_ast a, Z3_ast b);
