#include "pipemodel/outcome.h"

#include "pipemodel/burst.h"

#define STEP_BUDGET UINT64_C(60000000)

typedef struct {
    CoreState state;
    StateId id;
} KnownState;

typedef struct {
    MarksId before;
    Mark last;
    MarksId id;
} KnownMarks;

/* One run of a step, which repeats the answers of the trail and then extends it. */
typedef struct {
    Explorer *explorer;
    const StepWay *way; /* NULL in an exception */
    SitePlace place;
    guint depth;
} Run;

static guint state_hash(gconstpointer key)
{
    return core_state_hash(key);
}

static gboolean state_equal(gconstpointer a, gconstpointer b)
{
    return core_state_equal(a, b);
}

static guint marks_hash(gconstpointer key)
{
    const KnownMarks *marks = key;
    return (marks->before * 8191 + marks->last.site) * 67 + marks->last.answer;
}

static gboolean marks_equal(gconstpointer left, gconstpointer right)
{
    const KnownMarks *a = left;
    const KnownMarks *b = right;
    return a->before == b->before && a->last.site == b->last.site &&
           a->last.table == b->last.table && a->last.answer == b->last.answer;
}

Explorer explorer_new(Arena *arena, const ModelRequest *request, const SiteTable *caches,
                      const SiteTable *data)
{
    const GDestroyNotify free_table = (GDestroyNotify)g_hash_table_unref;
    const GDestroyNotify free_pointers = (GDestroyNotify)g_ptr_array_unref;
    Explorer explorer = {
        .request = request,
        .tables = { caches, data },
        .steps = steps_new(arena, request),
        .steps_left = STEP_BUDGET * MAX(request->effort, 1),
        .arena = arena,
        .states = arena_adopt(arena, g_ptr_array_new(), free_pointers),
        .marks = arena_adopt(arena, g_ptr_array_new(), free_pointers),
        .state_ids = arena_adopt(arena, g_hash_table_new(state_hash, state_equal), free_table),
        .marks_ids = arena_adopt(arena, g_hash_table_new(marks_hash, marks_equal), free_table),
        .trail = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Choice)),
                             (GDestroyNotify)g_array_unref),
    };
    g_ptr_array_add(explorer.marks, NULL);
    return explorer;
}

StateId explorer_state(Explorer *explorer, const CoreState *state)
{
    KnownState *known = g_hash_table_lookup(explorer->state_ids, state);
    if (!known) {
        known = ARENA_NEW(explorer->arena, KnownState, 1);
        *known = (KnownState){ *state, explorer->states->len };
        g_ptr_array_add(explorer->states, known);
        g_hash_table_add(explorer->state_ids, known);
    }
    return known->id;
}

static MarksId marks_push(Explorer *explorer, MarksId before, Mark last)
{
    const KnownMarks wanted = { before, last, explorer->marks->len };
    KnownMarks *known = g_hash_table_lookup(explorer->marks_ids, &wanted);
    if (!known) {
        known = ARENA_COPY(explorer->arena, KnownMarks, &wanted, 1);
        g_ptr_array_add(explorer->marks, known);
        g_hash_table_add(explorer->marks_ids, known);
    }
    return known->id;
}

Mark marks_pop(const Explorer *explorer, MarksId *marks)
{
    const KnownMarks *known = g_ptr_array_index(explorer->marks, *marks);
    *marks = known->before;
    return known->last;
}

Outcome outcome_chain(Explorer *explorer, const Outcome *first, const Outcome *second)
{
    Outcome both = *first;
    both.state = second->state;
    for (MarksId left = second->marks; left != 0;)
        both.marks = marks_push(explorer, both.marks, marks_pop(explorer, &left));
    both.cost.cycles.min += second->cost.cycles.min;
    both.cost.cycles.max += second->cost.cycles.max;
    for (size_t t = 0; t < PIPE_TALLY_COUNT; t++) {
        both.cost.tallies[t].min += second->cost.tallies[t].min;
        both.cost.tallies[t].max += second->cost.tallies[t].max;
    }
    return both;
}

void cost_join(Cost *cost, const Cost *other)
{
    cost->cycles.min = MIN(cost->cycles.min, other->cycles.min);
    cost->cycles.max = MAX(cost->cycles.max, other->cycles.max);
    for (size_t t = 0; t < PIPE_TALLY_COUNT; t++) {
        cost->tallies[t].min = MIN(cost->tallies[t].min, other->tallies[t].min);
        cost->tallies[t].max = MAX(cost->tallies[t].max, other->tallies[t].max);
    }
}

static bool is_about_data(const Question *question)
{
    return question->kind >= ASK_REGION && question->kind <= ASK_OVERLAP;
}

/* The data do not change within a step. */
static const Choice *asked_before(const GArray *trail, const Question *question)
{
    for (guint i = 0; is_about_data(question) && i < trail->len; i++) {
        const Choice *choice = &g_array_index(trail, Choice, i);
        if (choice->question.kind == question->kind &&
            choice->question.access == question->access &&
            choice->question.address == question->address)
            return choice;
    }
    return NULL;
}

static AnswerSet narrowed(AnswerSet answers, AnswerSet allowed)
{
    return answers & allowed ? answers & allowed : answers;
}

static Choice open_choice(const Run *run, const Question *question)
{
    const Explorer *explorer = run->explorer;
    const Core *core = explorer->request->core;
    Choice choice = { .question = *question, .left = question->possible };
    if (!run->way || question->kind == ASK_UNCERTAIN)
        return choice;
    const Insn *insn = run->way->step.insn;
    const Choice *earlier = asked_before(explorer->trail, question);
    if (earlier) {
        choice.left = 1U << choice_answer(earlier);
    } else if (question->kind == ASK_OPERANDS && !insn_has_timed_operands(insn)) {
        choice.left = 1U << core_operand_class(core, insn, 0, 0);
    } else {
        const SiteTable *table =
            explorer->tables[is_about_data(question) ? TABLE_DATA : TABLE_CACHES];
        choice.site = site_find(table, run->place, question);
        if (choice.site)
            choice.left = narrowed(choice.left, choice.site->answers);
        if (insn->access_count > 1)
            choice.left = narrowed(
                choice.left, burst_answers(core_target(core), insn, explorer->trail, question));
    }
    return choice;
}

static uint32_t ask(void *context, const Question *question)
{
    Run *run = context;
    GArray *trail = run->explorer->trail;
    if (run->depth == trail->len) {
        const Choice choice = open_choice(run, question);
        g_array_append_val(trail, choice);
    }
    return choice_answer(&g_array_index(trail, Choice, run->depth++));
}

/* Moves on to the next way through the questions, or returns false and leaves the trail empty. */
static bool backtrack(GArray *trail)
{
    guint depth = trail->len;
    for (; depth > 0; depth--) {
        AnswerSet *left = &g_array_index(trail, Choice, depth - 1).left;
        *left &= *left - 1;
        if (*left)
            break;
    }
    g_array_set_size(trail, depth);
    return depth > 0;
}

static void count_one(PipeTally *tally)
{
    tally->min++;
    tally->max++;
}

static void tally_access(const Target *target, const Choice *choice, Cost *cost)
{
    const Port port = choice->question.kind == ASK_FETCH ? PORT_CODE : PORT_DATA;
    uint32_t answer = choice_answer(choice);
    for (uint32_t level = 0; answer != 0; level++, answer >>= OUTCOME_LEVEL_BITS) {
        if ((answer & OUTCOME_MISS) && !access_writes_around(target, choice->question.kind, level))
            count_one(&cost->tallies[target->cache_path[port][level]]);
        if (answer & OUTCOME_WRITE_BACK)
            count_one(&cost->tallies[PIPE_WRITE_BACKS]);
    }
}

static Outcome outcome_of(const Run *run, const CoreState *state, uint32_t cycles)
{
    Explorer *explorer = run->explorer;
    Outcome outcome = { explorer_state(explorer, state), .cost.cycles = { cycles, cycles } };
    for (guint i = 0; i < explorer->trail->len; i++) {
        const Choice *choice = &g_array_index(explorer->trail, Choice, i);
        if (choice->question.kind <= ASK_STORE)
            tally_access(core_target(explorer->request->core), choice, &outcome.cost);
        if (!choice->site || !choice->site->counted)
            continue;
        const uint8_t which = is_about_data(&choice->question) ? TABLE_DATA : TABLE_CACHES;
        const SiteTable *table = explorer->tables[which];
        const Mark mark = { (uint32_t)(choice->site - table->sites) - table->first[run->place.node],
                            which, (uint8_t)choice_answer(choice) };
        if (choice->site->counted >> mark.answer & 1)
            outcome.marks = marks_push(explorer, outcome.marks, mark);
    }
    return outcome;
}

static void add_outcome(GArray *outcomes, guint first, const Outcome *outcome)
{
    enum { LOOK_BACK = 64 }; /* Equal ones that this overlooks are merged later. */
    for (guint i = outcomes->len; i > first && outcomes->len - i < LOOK_BACK; i--) {
        Outcome *known = &g_array_index(outcomes, Outcome, i - 1);
        if (known->state == outcome->state && known->marks == outcome->marks) {
            cost_join(&known->cost, &outcome->cost);
            return;
        }
    }
    g_array_append_vals(outcomes, outcome, 1);
}

static void explore(Run *run, const CoreException *exception, StateId start, GArray *outcomes)
{
    enum { MAX_OUTCOMES = 1 << 18 };
    Explorer *explorer = run->explorer;
    const ModelRequest *request = explorer->request;
    const Oracle oracle = { run, ask };
    const CodeView view = { request->image, run->way };
    const CoreCode code = steps_code(&view);
    const guint first = outcomes->len;
    do {
        if (outcomes->len > MAX_OUTCOMES)
            explorer->steps_left = 0;
        if (explorer->steps_left == 0)
            return;
        explorer->steps_left--;
        CoreState state = ((const KnownState *)g_ptr_array_index(explorer->states, start))->state;
        CoreCost cost;
        run->depth = 0;
        if (exception)
            core_exception(request->core, &state, exception, &oracle, &cost);
        else
            core_step(request->core, &state, &run->way->step, &code, &oracle, &cost);
        const Outcome outcome = outcome_of(run, &state, cost.cycles);
        add_outcome(outcomes, first, &outcome);
    } while (backtrack(explorer->trail));
}

void explore_step(Explorer *explorer, uint32_t node, uint32_t insn, const StepWay *way,
                  StateId state, GArray *outcomes)
{
    const uint32_t edge = step_way_edge(&explorer->request->flow->nodes[node], way);
    Run run = { explorer, way, { node, insn, edge, way->step.skipped }, 0 };
    explore(&run, NULL, state, outcomes);
}

void explore_exception(Explorer *explorer, CoreException exception, StateId state, GArray *outcomes)
{
    Run run = { .explorer = explorer };
    explore(&run, &exception, state, outcomes);
}
