#include "flow/explore/explorer.h"

#include "smt/smt.h"

/* Instructions that may go into unrolling loops, beyond a share for each one in the program. */
enum { UNROLL_BUDGET = 1500000, UNROLL_BUDGET_PER_BYTE = 3 };

/* Only nests that are very deep come to this. */
enum { MOST_WORK = 16000000, MOST_WORK_PER_BYTE = 30 };

/* Of a run through: its work, and the branches that may go either way. */
enum { THROUGH_WORK = 10000000, THROUGH_OPEN_BRANCHES = 20000 };

/* Less than this is cheaper to finish than to start again. */
enum { YIELDING_WORK = 200000 };

static GHashTable *new_table(Arena *arena, GHashFunc hash, GEqualFunc equal,
                             GDestroyNotify free_key)
{
    return arena_adopt(arena, g_hash_table_new_full(hash, equal, free_key, NULL),
                       (GDestroyNotify)g_hash_table_unref);
}

Lessons *lessons_new(Arena *arena, uint32_t effort)
{
    Lessons *lessons = ARENA_NEW(arena, Lessons, 1);
    lessons->locations = new_table(arena, g_int64_hash, g_int64_equal, g_free);
    lessons->correlated = new_table(arena, NULL, NULL, NULL);
    lessons->summarized = new_table(arena, NULL, NULL, NULL);
    lessons->unrescued = new_table(arena, NULL, NULL, NULL);
    lessons->clocks = arena_adopt(arena, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  (GDestroyNotify)g_hash_table_unref);
    lessons->unwound = new_table(arena, g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref);
    lessons->arena = arena;
    lessons->solver = smt_new(arena, MAX(effort, 1));
    return lessons;
}

/* Folding has led to a gap, or has cost more than running the code would have. */
static bool should_yield(const Explorer *x)
{
    const uint64_t work = explorer_greater_work(x);
    return x->economized && work > (uint64_t)x->effort * YIELDING_WORK &&
           (x->met_gap || (root_index(x->root) == 0 && work / 2 > x->log->weight));
}

static bool runs_through_in_vain(const Explorer *x)
{
    return x->met_gap || x->open_branches > (uint64_t)x->effort * THROUGH_OPEN_BRANCHES;
}

bool explorer_gives_up(Explorer *x, const CfgBlock *block)
{
    if (x->exhausted)
        return true;
    x->yielded = x->request->may_yield && should_yield(x);
    if (x->yielded || (x->request->runs_through && runs_through_in_vain(x)) ||
        explorer_greater_work(x) > x->most_work)
        x->exhausted = block;
    return x->exhausted;
}

LogLink *explorer_link(Explorer *x, State *state, FlowEdgeKind kind, bool taken)
{
    LogLink link = { .from = state->step,
                     .to = FLOW_NONE,
                     .call = FLOW_NONE,
                     .through_root = FLOW_NONE,
                     .kind = (uint8_t)kind,
                     .taken = taken };
    uint32_t index = log_add(x->log, LOG_LINKS, &link);
    state->links = (LinkList){ index, index };
    return LOG_LINK(x->log, index);
}

void explorer_resolve(Explorer *x, LinkList links, uint32_t step)
{
    for (uint32_t link = links.first;; link = LOG_LINK(x->log, link)->next) {
        LOG_LINK(x->log, link)->to = step;
        if (link == links.last)
            return;
    }
}

BindPath explorer_path(const Explorer *x)
{
    uint32_t start = root_path_start(x->root);
    return (BindPath){ &g_array_index(x->path, FlowCallStep, start), x->path->len - start,
                       root_index(x->root) != 0 };
}

FlowGap explorer_place(Explorer *x, const Frame *frame, FlowGapKind kind, uint32_t address)
{
    return (FlowGap){
        .kind = kind,
        .address = address,
        .function = frame->function,
        .path = ARENA_COPY(x->arena, FlowCallStep, x->path->data, x->path->len),
        .path_length = x->path->len,
    };
}

void explorer_gap(Explorer *x, FlowGap gap, const char *reason)
{
    gap.reason = reason;
    /* A probe, a proof or a round of a fold may meet gaps that the result will not have. */
    x->met_gap |= !x->request->runs_through ||
                  !(x->probing || x->split_all || x->weighing || x->fold != FLOW_NONE);
    log_add(x->log, LOG_EVENTS, &(LogEvent){ .kind = EVENT_GAP, .gap = gap });
}

void explorer_judge(Explorer *x, const Fact *fact, BindVerdict verdict, const char *why)
{
    if (fact)
        log_add(x->log, LOG_EVENTS,
                &(LogEvent){ .kind = EVENT_VERDICT, .fact = fact, .verdict = verdict, .why = why });
}

uint32_t explorer_stack_bytes(const Explorer *x, const State *state)
{
    Range offset;
    if (!state_stack_offset(state, state->registers[x->machine.isa->abi.sp], &offset) ||
        offset.span > INT32_MAX / 2)
        return UINT32_MAX;
    return (uint32_t)-MIN((int64_t)range_smin(offset), 0);
}

static uint64_t code_bytes(const Image *image)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += sections[i].executable ? sections[i].size : 0;
    return bytes;
}

static void start_machine(Explorer *x)
{
    const FlowRequest *request = x->request->request;
    Terms *terms = terms_new(x->scratch, request->image);
    /* The two bases come first, so that a sum that holds one starts with it. */
    const uint8_t base = TERM_STACK_BASE | TERM_FROM_STACK;
    Value stack_base = term_input(terms, x->request->sp, base);
    x->shared_stack_base = term_input(terms, range_strided(0, UINT32_MAX, 4), base);
    x->machine = (Machine){
        .terms = terms,
        .image = request->image,
        .isa = request->isa,
        .map = memory_map_new(x->scratch, request),
        .stack_base = stack_base,
    };
    x->machine.forgotten = term_input(terms, range_any(), 0);
    x->machine.forgotten_address = term_input(terms, range_any(), TERM_FROM_STACK);
}

const Exploration *explore(Arena *arena, const ExploreRequest *request, bool *news)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(FlowCallStep));
    uint32_t effort = MAX(request->request->effort, 1);
    const uint64_t bytes = code_bytes(request->request->image);
    Explorer x = {
        .arena = arena,
        .scratch = scratch,
        .request = request,
        .binder = request->request->binder,
        .roots = roots,
        .contexts = g_array_new(FALSE, FALSE, sizeof(LogContext)),
        .context_index =
            new_table(scratch, g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref),
        .block_plans = new_table(scratch, NULL, NULL, NULL),
        .loop_records = new_table(scratch, NULL, NULL, NULL),
        .function_records = new_table(scratch, NULL, NULL, NULL),
        .given_up = new_table(scratch, g_int64_hash, g_int64_equal, g_free),
        .path = path,
        .work = request->request->spent_work,
        .work_limit = effort * (UNROLL_BUDGET + UNROLL_BUDGET_PER_BYTE * bytes),
        .most_work = effort * (request->runs_through ? THROUGH_WORK
                                                     : MOST_WORK + MOST_WORK_PER_BYTE * bytes),
        .effort = effort,
    };
    start_machine(&x);
    uint32_t lessons_before = request->lessons->count;
    roots_explore_entry(&x);
    *news = x.cfg_changed || request->lessons->count > lessons_before;

    Exploration *result = ARENA_NEW(arena, Exploration, 1);
    LogRoot *results = ARENA_NEW(arena, LogRoot, roots->len);
    for (guint i = 0; i < roots->len; i++)
        results[i] = root_result(g_ptr_array_index(roots, i), results);
    *result = (Exploration){ .roots = results,
                             .root_count = roots->len,
                             .relied_on = x.machine.relied_on,
                             .constant_objects = memory_map_objects_read(x.machine.map, arena),
                             .work = x.work + x.extra_work,
                             .open_branches = x.open_branches,
                             .kept_apart = x.kept_apart,
                             .exhausted = x.exhausted,
                             .yielded = x.yielded,
                             .economized = x.economized,
                             .deferred = x.deferred };
    result->contexts = arena_take_array(arena, x.contexts, &result->context_count);
    return result;
}
