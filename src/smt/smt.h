/* smt/smt.h - Whether formulas over the micro-operations' operators can hold together.
 * Effort is counted in the solver's own steps, so answers do not depend on the machine's speed. */
#pragma once
#include "base/arena.h"
#include "isa/uop.h"

/* One step of a straight-line program over 32-bit words. Operands are earlier steps. */
typedef struct {
    enum { SMT_CONSTANT, SMT_UNKNOWN, SMT_OPERATOR, SMT_ASSERT } kind;
    uint32_t op;   /* an Op below OP_OPERATOR_COUNT; for SMT_ASSERT, a comparison that holds */
    uint32_t a, b; /* for SMT_CONSTANT, `a` is the word */
} SmtStep;

typedef struct SmtSolver SmtSolver;

/* The solver starts at the first question. `effort` multiplies its budgets. */
SmtSolver *smt_new(Arena *arena, uint32_t effort);
/* False once it has neither budget nor a refutation to repeat. */
bool smt_may_answer(const SmtSolver *solver);
/* True only if no values of the unknowns meet all the assertions. Answers are remembered. */
bool smt_is_impossible(SmtSolver *solver, const SmtStep *steps, size_t count);
