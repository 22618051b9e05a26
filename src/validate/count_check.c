/* Claims on how often things happen: loops, recursion, and the rows of the flow graph. */
#include <inttypes.h>

#include "validate/checks.h"

typedef struct {
    uint32_t loop;
    uint32_t depth; /* of the activation that runs it */
    uint64_t repeats;
    uint64_t entered_at;  /* cycles */
    uint64_t late_passes; /* begun after what it waits for should have come */
} OpenLoop;

typedef struct {
    const FlowRecursion *claim; /* NULL unless the context is recursive */
    uint64_t depth, total;
} Activity;

struct CountCheck {
    const CheckScene *scene;
    uint32_t *closes; /* by edge: the loop of which it is a back edge, or FLOW_NONE */
    GArray *open;     /* OpenLoop, innermost last */
    Activity *contexts;
};

CountCheck *count_check_new(const CheckScene *scene)
{
    const FlowResult *flow = scene->flow;
    CountCheck *check = ARENA_NEW(scene->arena, CountCheck, 1);
    *check = (CountCheck){
        .scene = scene,
        .closes = ARENA_NEW(scene->arena, uint32_t, flow->edge_count),
        .open = arena_adopt(scene->arena, g_array_new(FALSE, FALSE, sizeof(OpenLoop)),
                            (GDestroyNotify)g_array_unref),
        .contexts = ARENA_NEW(scene->arena, Activity, flow->context_count),
    };
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        check->closes[edge] = FLOW_NONE;
    for (uint32_t loop = 0; loop < flow->loop_count; loop++)
        for (uint32_t i = 0; i < flow->loops[loop].back_count; i++)
            check->closes[flow->loops[loop].back_edges[i]] = loop;
    for (size_t i = 0; i < flow->recursion_count; i++)
        check->contexts[flow->recursions[i].context].claim = &flow->recursions[i];
    return check;
}

void count_check_begin(CountCheck *check)
{
    const FlowResult *flow = check->scene->flow;
    g_array_set_size(check->open, 0);
    for (size_t i = 0; i < flow->recursion_count; i++) {
        Activity *activity = &check->contexts[flow->recursions[i].context];
        activity->depth = activity->total = 0;
    }
}

/* ---- Loops ---- */

static OpenLoop *innermost(const CountCheck *check)
{
    return check->open->len ? &g_array_index(check->open, OpenLoop, check->open->len - 1) : NULL;
}

static bool scope_is_in_loop(const FlowResult *flow, uint32_t scope, uint32_t loop)
{
    while (flow->scopes[scope].loop != FLOW_NONE && flow->scopes[scope].loop != loop)
        scope = flow->scopes[scope].parent;
    return flow->scopes[scope].loop == loop;
}

static void close_loop(CountCheck *check)
{
    const OpenLoop *open = innermost(check);
    const FlowLoop *loop = &check->scene->flow->loops[open->loop];
    uint64_t *most = &check->scene->usage->loop_repeats[open->loop];
    *most = MAX(*most, open->repeats);
    bool too_many = open->repeats > loop->max;
    CLAIM_CHECK(check->scene->log, CLAIM_LOOP, !too_many && open->repeats >= loop->min,
                too_many ? loop->fact : NULL, loop->header_address,
                "the loop repeated %" PRIu64 " times, but its %s is %" PRIu64, open->repeats,
                too_many ? "maximum" : "minimum", too_many ? loop->max : loop->min);
    g_array_set_size(check->open, check->open->len - 1);
}

/* Opens the loops around `scope` that are not open yet, outermost first. */
static void open_loops(CountCheck *check, uint32_t scope, uint32_t depth)
{
    const FlowScope *current = &check->scene->flow->scopes[scope];
    const OpenLoop *open = innermost(check);
    if (current->loop == FLOW_NONE || (open && open->depth == depth && open->loop == current->loop))
        return;
    open_loops(check, current->parent, depth);
    OpenLoop entered = { .loop = current->loop,
                         .depth = depth,
                         .entered_at = sim_cycles(check->scene->sim) };
    g_array_append_val(check->open, entered);
}

static void repeat(CountCheck *check, OpenLoop *open)
{
    const FlowLoop *loop = &check->scene->flow->loops[open->loop];
    open->repeats++;
    if (loop->wait_cycles == 0 || loop->working_passes > 0)
        return;
    open->late_passes += sim_cycles(check->scene->sim) - open->entered_at > loop->wait_cycles;
    CLAIM_CHECK(check->scene->log, CLAIM_LOOP, open->late_passes <= 2, loop->fact,
                loop->header_address, "the loop was still waiting after %" PRIu64 " cycles",
                loop->wait_cycles);
}

void count_check_edge(CountCheck *check, uint32_t edge, uint32_t depth)
{
    const FlowResult *flow = check->scene->flow;
    uint32_t to = flow->edges[edge].to;
    for (const OpenLoop *open = NULL; (open = innermost(check)) && open->depth >= depth;) {
        if (open->depth == depth && scope_is_in_loop(flow, flow->nodes[to].scope, open->loop))
            break;
        close_loop(check);
    }
    if (to == FLOW_NONE)
        return;
    OpenLoop *open = innermost(check);
    if (open && open->depth == depth && open->loop == check->closes[edge])
        repeat(check, open);
    open_loops(check, flow->nodes[to].scope, depth);
}

void count_check_abandon(CountCheck *check)
{
    for (const OpenLoop *open = NULL; (open = innermost(check));) {
        if (open->repeats > check->scene->flow->loops[open->loop].max)
            close_loop(check);
        else
            g_array_set_size(check->open, check->open->len - 1);
    }
}

const Fact *count_check_exhausted(const CountCheck *check)
{
    for (guint i = check->open->len; i-- > 0;) {
        const OpenLoop *open = &g_array_index(check->open, OpenLoop, i);
        const FlowLoop *loop = &check->scene->flow->loops[open->loop];
        if (loop->fact && open->repeats >= loop->max)
            return loop->fact;
    }
    return NULL;
}

/* ---- Recursion ---- */

void count_check_activation(CountCheck *check, uint32_t context, bool begins)
{
    Activity *activity = &check->contexts[context];
    const FlowRecursion *claim = activity->claim;
    if (!claim)
        return;
    if (!begins) {
        activity->depth--;
        return;
    }
    activity->total++;
    bool too_deep = ++activity->depth > claim->depth;
    CLAIM_CHECK(check->scene->log, CLAIM_RECURSION, !too_deep && activity->total <= claim->total,
                claim->fact, check->scene->flow->contexts[context].function->address,
                "the function was active more than %" PRIu64 " times %s",
                too_deep ? claim->depth : claim->total, too_deep ? "at once" : "in one call");
}

/* ---- Totals ---- */

static const char *row_subject(FlowRowKind kind)
{
    static const char *const subjects[] = {
        [FLOW_ROW_CALL] = "calls and returns",
        [FLOW_ROW_LOOP_MAX] = "the loop's maximum",
        [FLOW_ROW_LOOP_MIN] = "the loop's minimum",
        [FLOW_ROW_LOOP_TOTAL] = "the loop's total",
        [FLOW_ROW_RECURSION] = "recursive calls",
        [FLOW_ROW_EDGE_MAX] = "the most runs of an edge",
        [FLOW_ROW_EDGE_MIN] = "the fewest runs of an edge",
        [FLOW_ROW_PATHS] = "feasible paths",
        [FLOW_ROW_STATED] = "execution counts",
    };
    return kind < G_N_ELEMENTS(subjects) ? subjects[kind] : "edges";
}

void count_check_end(CountCheck *check)
{
    const CheckScene *scene = check->scene;
    const FlowResult *flow = scene->flow;
    for (const FlowRow *row = flow->rows; row < flow->rows + flow->row_count; row++) {
        WideCount sum = scene_sum(scene, row->terms, row->term_count);
        CLAIM_CHECK(scene->log, CLAIM_ROW, row->equality ? sum == 0 : sum <= 0, row->fact,
                    row->address, "the constraint on %s is off by %.0f", row_subject(row->kind),
                    (double)sum);
    }
    for (const FlowLoop *loop = flow->loops; loop < flow->loops + flow->loop_count; loop++) {
        uint64_t total = 0;
        for (uint32_t i = 0; i < loop->back_count; i++)
            total += scene->usage->edges[loop->back_edges[i]].runs;
        CLAIM_CHECK(scene->log, CLAIM_LOOP, total <= loop->total, NULL, loop->header_address,
                    "the loop repeated %" PRIu64 " times in all, but its total is %" PRIu64, total,
                    loop->total);
    }
}
