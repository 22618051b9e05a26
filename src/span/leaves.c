#include "span/leaves.h"

#include "cachemodel/steps.h"

typedef struct {
    Question question;
    AnswerSet left; /* the lowest is the present answer */
} Choice;

typedef struct {
    Leaves *leaves;
    guint depth;
} Run;

Leaves *leaves_new(Arena *arena, const Core *core, const Image *image)
{
    Leaves *leaves = ARENA_NEW(arena, Leaves, 1);
    *leaves = (Leaves){
        .core = core,
        .code = steps_code(ARENA_COPY(arena, CodeView, &(CodeView){ .image = image }, 1)),
        .items = arena_array(arena, sizeof(Leaf)),
        .answers = arena_array(arena, sizeof(LeafAnswer)),
        .trail = arena_array(arena, sizeof(Choice)),
    };
    return leaves;
}

static uint32_t answer_of(const Choice *choice)
{
    return (uint32_t)__builtin_ctz(choice->left);
}

static uint32_t ask(void *context, const Question *question)
{
    Run *run = context;
    GArray *trail = run->leaves->trail;
    if (run->depth == trail->len) {
        const AnswerSet allowed = question->possible & run->leaves->allowed[question->kind];
        Choice choice = { *question, allowed ? allowed : question->possible };
        for (guint i = 0; question->kind != ASK_UNCERTAIN && i < trail->len; i++)
            if (question_is_same(&g_array_index(trail, Choice, i).question, question))
                choice.left = 1U << answer_of(&g_array_index(trail, Choice, i));
        g_array_append_val(trail, choice);
    }
    return answer_of(&g_array_index(trail, Choice, run->depth++));
}

static bool next_trail(GArray *trail)
{
    while (trail->len > 0) {
        Choice *last = &g_array_index(trail, Choice, trail->len - 1);
        last->left &= last->left - 1;
        if (last->left)
            return true;
        g_array_set_size(trail, trail->len - 1);
    }
    return false;
}

static void list(Leaves *leaves, const CoreState *state, const CoreInsn *step,
                 const CoreException *exception)
{
    const CoreState start = *state;
    g_array_set_size(leaves->items, 0);
    g_array_set_size(leaves->answers, 0);
    do {
        Run run = { leaves, 0 };
        const Oracle oracle = { &run, ask };
        Leaf leaf = { .state = start, .first_answer = leaves->answers->len };
        CoreCost cost;
        if (step)
            core_step(leaves->core, &leaf.state, step, &leaves->code, &oracle, &cost);
        else
            core_exception(leaves->core, &leaf.state, exception, &oracle, &cost);
        leaf.cycles = cost.cycles;
        leaf.answer_count = leaves->trail->len;
        for (guint i = 0; i < leaves->trail->len; i++) {
            const Choice *choice = &g_array_index(leaves->trail, Choice, i);
            const LeafAnswer answer = { choice->question, answer_of(choice) };
            g_array_append_val(leaves->answers, answer);
        }
        g_array_append_val(leaves->items, leaf);
    } while (next_trail(leaves->trail));
}

void leaves_of_step(Leaves *leaves, const CoreState *state, const CoreInsn *step)
{
    list(leaves, state, step, NULL);
}

void leaves_of_exception(Leaves *leaves, const CoreState *state, CoreException exception)
{
    list(leaves, state, NULL, &exception);
}

uint32_t leaves_slowest(const Leaves *leaves)
{
    uint32_t cycles = 0;
    for (guint i = 0; i < leaves->items->len; i++)
        cycles = MAX(cycles, leaves_at(leaves, i)->cycles);
    return cycles;
}

static guint hash_state(gconstpointer state)
{
    return core_state_hash(state);
}

static gboolean same_state(gconstpointer a, gconstpointer b)
{
    return core_state_equal(a, b);
}

StateSet state_set_new(Arena *arena)
{
    return (StateSet){ arena_array(arena, sizeof(CoreState)),
                       arena_hash_table(arena, hash_state, same_state), arena };
}

bool state_set_add(StateSet *set, const CoreState *state)
{
    if (g_hash_table_contains(set->known, state))
        return false;
    g_hash_table_add(set->known, ARENA_COPY(set->arena, CoreState, state, 1));
    g_array_append_vals(set->items, state, 1);
    return true;
}
