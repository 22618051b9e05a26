#include "flow/loop/unwind.h"

#include "flow/loop/symbolic.h"

enum {
    MAX_ROUNDS = 66, /* a doubleword's bits, and one to spare */
    /* In the solver's steps, of which a second holds a few million. */
    STEPS_PER_PROOF = 7000000,
    STEPS_PER_TIGHTENING = 600000,
    STEPS_PER_START = 100000,
    STEPS_IN_ALL = 14000000,
    SUCCESS_DISCOUNT = 8,
};

/* What a proof is about. The graphs change identity whenever they gain an edge. */
typedef struct {
    const CfgLoop *loop;
    const CfgFunction *caller; /* NULL if it starts at the loop's own function */
    uint64_t call_site;
} Claim;

/* Returns the steps that a proof took, or COUNT_UNBOUNDED. Failures use up the lessons' patience.
 */
static uint64_t prove_never(Explorer *x, Formula *formula, Word word, uint64_t limit)
{
    const uint32_t allowed = (uint32_t)MIN(limit * x->effort, UINT32_MAX);
    uint32_t left = allowed;
    const bool never = formula_is_never(formula, word, &left);
    x->request->lessons->unwinding_steps += (allowed - left) / (never ? SUCCESS_DISCOUNT : 1);
    return never ? allowed - left : COUNT_UNBOUNDED;
}

static uint64_t prove(Explorer *x, const Frame *frame, const Claim *claim, bool *guesses)
{
    g_autoptr(Arena) arena = arena_new();
    Formula *formula = formula_new(arena);
    Symbolic *s = symbolic_new(arena, formula, x->request->cfg, &x->machine);
    if (claim->caller && !symbolic_run_to_call(s, claim->caller, (uint32_t)claim->call_site))
        return COUNT_UNBOUNDED;
    Word rounds[MAX_ROUNDS];
    uint32_t count = symbolic_unwind(s, frame->function, claim->loop, rounds, MAX_ROUNDS, guesses);
    const uint64_t steps =
        count ? prove_never(x, formula, rounds[count - 1], STEPS_PER_PROOF) : COUNT_UNBOUNDED;
    if (steps == COUNT_UNBOUNDED)
        return COUNT_UNBOUNDED;
    uint32_t most = count - 1;
    const bool was_easy = steps < (uint64_t)STEPS_PER_TIGHTENING * x->effort;
    for (uint32_t least = 0; was_easy && least < most;) {
        uint32_t middle = (least + most) / 2;
        if (prove_never(x, formula, rounds[middle], STEPS_PER_TIGHTENING) != COUNT_UNBOUNDED)
            most = middle;
        else
            least = middle + 1;
    }
    return most;
}

static uint64_t settle(Explorer *x, const Frame *frame, const Claim *claim, bool may_prove)
{
    Lessons *lessons = x->request->lessons;
    g_autoptr(GBytes) key = g_bytes_new(claim, sizeof *claim);
    gpointer known = NULL;
    if (!g_hash_table_lookup_extended(lessons->unwound, key, NULL, &known)) {
        if (!may_prove || lessons->unwinding_steps >= (uint64_t)STEPS_IN_ALL * x->effort)
            return COUNT_UNBOUNDED;
        bool guessed = false;
        const uint64_t before = lessons->unwinding_steps;
        uint64_t most = prove(x, frame, claim, &guessed);
        if (most == COUNT_UNBOUNDED && guessed &&
            lessons->unwinding_steps - before < STEPS_PER_TIGHTENING)
            most = prove(x, frame, claim, NULL);
        lessons->unwinding_steps += STEPS_PER_START;
        known = most == COUNT_UNBOUNDED ? NULL : GUINT_TO_POINTER(most + 1);
        g_hash_table_insert(lessons->unwound, g_steal_pointer(&key), known);
    }
    if (!known)
        return COUNT_UNBOUNDED;
    x->machine.relied_on |= RELIED_ON_CONSTANTS;
    return GPOINTER_TO_UINT(known) - 1;
}

static uint64_t bound(Explorer *x, const Frame *frame, const CfgLoop *loop, bool may_prove)
{
    uint64_t most = settle(x, frame, &(Claim){ loop, NULL, 0 }, may_prove);
    const Frame *caller = frame->caller;
    if (most == COUNT_UNBOUNDED && caller)
        most = settle(x, frame, &(Claim){ loop, caller->function, caller->user.pc }, may_prove);
    return most;
}

uint64_t unwind_prove(Explorer *x, const Frame *frame, const CfgLoop *loop)
{
    return bound(x, frame, loop, true);
}

uint64_t unwind_recall(Explorer *x, const Frame *frame, const CfgLoop *loop)
{
    return g_hash_table_size(x->request->lessons->unwound) > 0 ? bound(x, frame, loop, false)
                                                               : COUNT_UNBOUNDED;
}
