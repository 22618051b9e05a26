/* flow/domain/knowledge.h - What the branches on a path have revealed: ranges of atoms and of sums.
 * Forgetting any of it is sound. A function that returns false has found the path impossible. */
#pragma once
#include "flow/domain/term.h"

enum { KNOWLEDGE_CAPACITY = 48 };

typedef struct {
    Term *term;
    Range range;
    bool pinned; /* an induction hypothesis, and so the last to be forgotten */
} Known;

typedef struct {
    uint64_t support; /* of the atoms in `items` */
    uint32_t count;
    Known items[KNOWLEDGE_CAPACITY]; /* oldest first */
} Knowledge;

/* `a test b`, where `test` is a comparison. */
typedef struct {
    Op test;
    Value a, b;
} Condition;

static inline Condition condition_negated(Condition condition)
{
    return (Condition){ condition.test ^ 1, condition.a, condition.b };
}

Range knowledge_range(const Knowledge *known, Value value);
Range knowledge_sum_range(const Knowledge *known, const Linear *sum);
/* Cheaper, and sometimes wider: looks through one operation only. */
Range knowledge_quick_range(const Knowledge *known, Value value);
/* What is recorded of exactly this term, or NULL. */
const Known *knowledge_find(const Knowledge *known, const Term *term);

void knowledge_copy(Knowledge *to, const Knowledge *from);
/* Replaces what is recorded of the term. */
void knowledge_record(Knowledge *known, Term *term, Range range, bool pinned);
void knowledge_forget(Knowledge *known, uint32_t index);
/* Whether the ranges of the value's atoms hold on the path that `known` describes. */
bool knowledge_admits(const Knowledge *known, Value value);
/* What holds on both paths. */
void knowledge_join(Knowledge *joined, const Knowledge *a, const Knowledge *b);

/* These three draw the consequences for the atoms and for their operands (deduce.c). */
bool knowledge_narrow(Terms *terms, Knowledge *known, const Linear *sum, Range range);
/* The same, for what must not be forgotten. */
bool knowledge_pin(Terms *terms, Knowledge *known, const Linear *sum, Range range);
bool knowledge_assume(Terms *terms, Knowledge *known, Condition condition);

/* Which outcomes a quick look cannot exclude: the range 0, 1 or both. */
Range knowledge_test(const Terms *terms, const Knowledge *known, Condition condition);
