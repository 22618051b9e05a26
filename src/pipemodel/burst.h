/* pipemodel/burst.h - What the answers so far imply for the next, in an instruction that moves
 * several consecutive words. Taken one by one, n such accesses would have 2^n outcomes. */
#pragma once
#include "cachemodel/site.h"

/* A question that a step has put, and the answers yet to be tried; the lowest is being given. */
typedef struct {
    Question question;
    const Site *site; /* may be NULL */
    AnswerSet left;
} Choice;

static inline uint32_t choice_answer(const Choice *choice)
{
    return (uint32_t)__builtin_ctz(choice->left);
}

/* The answers to `question` that agree with `trail`, an array of the step's earlier Choices. */
AnswerSet burst_answers(const Target *target, const Insn *insn, const GArray *trail,
                        const Question *question);
