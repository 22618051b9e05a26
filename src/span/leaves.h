/* span/leaves.h - Every way in which one step of a core can go, with the answers that lead there.
 */
#pragma once
#include "core/core.h"
#include "image/image.h"

typedef struct {
    Question question;
    uint32_t answer;
} LeafAnswer;

typedef struct {
    CoreState state; /* after the step */
    uint32_t cycles;
    uint32_t first_answer, answer_count; /* in Leaves.answers */
} Leaf;

typedef struct {
    const Core *core;
    CoreCode code;
    /* By QuestionKind: the answers that can be given, or 0 for all. */
    AnswerSet allowed[ASK_UNCERTAIN + 1];
    GArray *items, *answers; /* of the latest call */
    GArray *trail;
} Leaves;

/* Its arrays live as long as `arena`. */
Leaves *leaves_new(Arena *arena, const Core *core, const Image *image);
void leaves_of_step(Leaves *leaves, const CoreState *state, const CoreInsn *step);
void leaves_of_exception(Leaves *leaves, const CoreState *state, CoreException exception);
uint32_t leaves_slowest(const Leaves *leaves);

static inline const Leaf *leaves_at(const Leaves *leaves, guint index)
{
    return &g_array_index(leaves->items, Leaf, index);
}

static inline bool question_is_same(const Question *a, const Question *b)
{
    return a->kind == b->kind && a->slot == b->slot && a->access == b->access &&
           a->address == b->address;
}

/* A GArray of CoreState with each state once, in the order of their adding. */
typedef struct {
    GArray *items;
    GHashTable *known;
    Arena *arena;
} StateSet;

StateSet state_set_new(Arena *arena);
bool state_set_add(StateSet *set, const CoreState *state);
