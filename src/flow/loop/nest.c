/* Unrolls a whole nest in the order of a counter that its loops share, as the one loop that it was
 * in the source. Each round runs the blocks once, for the states whose counter is furthest behind,
 * so states meet whichever inner loop they came through. The order affects only precision. */
#include "flow/explore/explorer.h"

struct NestUnrolling {
    Explorer *x;
    Frame *frame;
    const CfgLoop *loop;
    const NestClock *clock;
    Value origin;
    bool has_origin;
    int64_t now, latest;
    uint32_t id; /* that of a term made at its start */
    /* Between the two sides of a test for the end: the first, and the most that the first and the
     * latest may be. UINT32_MAX before there is one. */
    Value first_gap;
    uint32_t first_distance, distance;
    bool ticks_within; /* an inner loop has told the time */
};

static bool is_ticked(const NestClock *clock)
{
    return !clock->odometer && !clock->space;
}

static bool leaves(const CfgLoop *nest, const CfgBlock *block)
{
    return block->successor_count == 2 && cfg_loop_holds(nest, block->successors[0].block) !=
                                              cfg_loop_holds(nest, block->successors[1].block);
}

bool nest_is_left_from(const CfgFunction *function, const CfgLoop *nest, const CfgLoop *inner)
{
    for (uint32_t b = inner->header; b < inner->end; b++)
        if (leaves(nest, &function->blocks[b]))
            return true;
    return false;
}

bool nest_flattens(const NestClock *clock, const CfgFunction *function, const CfgLoop *nest,
                   const CfgLoop *loop)
{
    if (clock->odometer)
        return odometer_runs_in(clock->odometer, loop);
    return clock->space || loop == nest || nest_is_left_from(function, nest, loop);
}

void nest_tick(NestUnrolling *u, const CfgBlock *block, State *state, Condition test)
{
    Linear gap = linear_difference(test.a, test.b);
    if (!leaves(u->loop, block))
        return;
    if ((int32_t)(gap.count ? gap.factors[0] : gap.constant) < 0)
        linear_scale(&gap, UINT32_MAX);
    Value distance;
    /* Data that a pass reads makes a new atom each time. */
    if ((gap.count > 0 && gap.atoms[gap.count - 1]->id >= u->id) ||
        !linear_intern(u->x->machine.terms, &gap, &distance))
        return;
    if (u->first_distance == UINT32_MAX)
        u->first_gap = distance;
    if (distance.term != u->first_gap.term)
        return;
    u->distance = MIN(range_umax(knowledge_quick_range(&state->known, distance)), UINT32_MAX - 1);
    u->first_distance = u->first_distance == UINT32_MAX ? u->distance : u->first_distance;
    if (!is_ticked(u->clock))
        return;
    state->time = 1 + (int64_t)word_magnitude(distance.offset - u->first_gap.offset);

    state->timed_by = u->id;
    u->ticks_within |= &u->frame->function->loops[block->loop] != u->loop;
}

static Value read_clock(const NestUnrolling *u, uint32_t block, State *state)
{
    const NestClock *clock = u->clock;
    Machine *machine = &u->x->machine;
    if (clock->odometer) {
        RegSet registers = clock->odometer->readings[block - u->loop->header].registers;
        return state_read(machine, state, (Reg)__builtin_ctzll(registers));
    }
    if (clock->space == SPACE_REGISTER)
        return state_read(machine, state, (Reg)clock->address);
    uint32_t top = clock->space == SPACE_STACK ? u->frame->user.entry_sp.offset : 0;
    Cell cell = cells_at(*state_cells(state, clock->space), top + clock->address);
    return cell.bytes ? cell.value : machine->forgotten;
}

/* How far a state has come. False if that is no constant. */
static bool read_time(NestUnrolling *u, uint32_t block, State *state, int64_t *time)
{
    if (is_ticked(u->clock)) {
        *time = state->time = state->timed_by == u->id ? state->time : u->latest;
        state->timed_by = u->id;
        return true;
    }
    Value value = read_clock(u, block, state);
    if (!u->has_origin)
        u->origin = value;
    u->has_origin = true;
    *time = (int64_t)(int32_t)(value.offset - u->origin.offset) * u->clock->direction;
    return value.term == u->origin.term;
}

/* Sets `now` to the earliest time that a state waits at, or to INT64_MAX. */
static bool find_now(NestUnrolling *u)
{
    u->now = INT64_MAX;
    for (uint32_t b = u->loop->header; b < u->loop->end; b++) {
        const States *states = u->frame->pending[b];
        for (guint i = 0; states && i < states->len; i++) {
            int64_t time = 0;
            if (!read_time(u, b, states_at(states, i), &time))
                return false;
            u->now = MIN(u->now, time);
        }
    }
    return true;
}

/* Moves the states that are ahead of their time from a block to `later`. */
static void hold_back(NestUnrolling *u, uint32_t block, GArray *later)
{
    States **pending = &u->frame->pending[block];
    States *ahead = NULL;
    /* The counter may seem to go back where it moves to another register. */
    int64_t due = u->now;
    for (guint i = 0; *pending && i < (*pending)->len; i++) {
        int64_t time = 0;
        if (read_time(u, block, states_at(*pending, i), &time))
            due = MIN(due, time);
    }
    for (guint i = *pending ? (*pending)->len : 0; i-- > 0;) {
        int64_t time = 0;
        if (!read_time(u, block, states_at(*pending, i), &time) || time <= due)
            continue;
        ahead = ahead ? ahead : states_new();
        g_ptr_array_add(ahead, g_ptr_array_steal_index(*pending, i));
    }
    if (!ahead)
        return;
    g_array_append_val(later, ((Arrival){ block, FLOW_NONE, ahead }));
    if ((*pending)->len == 0)
        g_clear_pointer(pending, states_free);
}

/* Runs the block, or the loop that starts with it and leaves the counter alone. Returns its end.
 */
static uint32_t run_unit(NestUnrolling *u, uint32_t block, GArray *later)
{
    const CfgFunction *function = u->frame->function;
    const CfgLoop *loop = &function->loops[function->blocks[block].loop];
    bool is_whole = !nest_flattens(u->clock, function, u->loop, loop);
    uint32_t end = is_whole ? loop->end : block + 1;
    bool entered = false;
    for (uint32_t b = block; b < end; b++) {
        hold_back(u, b, later);
        entered |= u->frame->pending[b] != NULL;
    }
    if (!entered)
        return end;

    if (is_whole)
        loops_run(u->x, u->frame, loop);
    else
        walk_block(u->x, u->frame, block);
    return end;
}

static void run_round(NestUnrolling *u, Pass *pass)
{
    g_autoptr(GArray) later = arrivals_new();

    for (uint32_t b = pass->loop->header; b < pass->loop->end;)
        b = run_unit(u, b, later);
    for (guint i = 0; i < later->len; i++)
        walk_send(u->x, u->frame, g_array_index(later, Arrival, i));
    u->frame->pending[pass->loop->header] = g_steal_pointer(&pass->back);
}

/* Whether the pace so far would take far more than the work that is left. */
static bool is_hopeless(const NestUnrolling *u, uint64_t spent, uint64_t work)
{
    if (spent < work / 16 || u->first_distance == UINT32_MAX || u->distance > u->first_distance)
        return false;
    return spent * u->distance / 2 > (uint64_t)(u->first_distance - u->distance) * work;
}

bool nest_unroll(Explorer *x, Frame *frame, const CfgLoop *loop, const NestClock *clock,
                 uint64_t work, GArray *exits)
{
    States **pending = &frame->pending[loop->header];
    uint32_t count = loop->end - loop->header;
    g_autofree States **entering = g_new0(States *, count);
    for (uint32_t b = 0; b < count; b++)
        entering[b] = pending[b] ? states_copy(pending[b]) : NULL;

    NestUnrolling u = { x,
                        frame,
                        loop,
                        clock,
                        .first_distance = UINT32_MAX,
                        .id = term_input(x->machine.terms, range_any(), 0).term->id };
    LogMark mark = log_mark(x->log);
    Pass pass = { .outer = frame->pass, .loop = loop, .exits = arrivals_new() };
    frame->pass = &pass;
    NestUnrolling *outer = frame->unrolling;
    frame->unrolling = &u;
    uint64_t last_work = x->work + work;
    bool ordered = find_now(&u);
    /* An exit from an inner loop is more often a search that has found than a threaded jump. */
    uint64_t trial_rounds =
        is_ticked(clock) && cfg_nest_size(frame->function, loop) < 4 ? 4 : COUNT_UNBOUNDED;
    for (uint64_t round = 0; ordered && u.now != INT64_MAX && x->work < last_work &&
                             (round < trial_rounds || u.ticks_within);
         round++) {
        x->work_limit = x->work + work / 64;
        u.latest = u.now;

        run_round(&u, &pass);
        ordered = find_now(&u) && !is_hopeless(&u, x->work + work - last_work, work);
    }

    frame->pass = pass.outer;
    frame->unrolling = outer;

    bool ended = ordered && u.now == INT64_MAX;
    for (uint32_t b = 0; b < count; b++) {
        states_free(ended ? entering[b] : pending[b]);
        pending[b] = ended ? NULL : entering[b];
    }
    if (ended)
        arrivals_move(x, frame, exits, pass.exits);
    else
        log_undo(x->log, &mark);
    pass_clear(&pass);
    x->kept_apart |= ended;
    return ended;
}

static bool is_in_loop(const Frame *frame, const CfgLoop *loop, const LogVisit *visit)
{
    return cfg_loop_holds(loop, (uint32_t)(visit->block - frame->function->blocks));
}

/* Links are logged after all those that lead to their step, but for the back edges of folds. */
NestRepeats nest_count_repeats(const Explorer *x, const Frame *frame, const CfgLoop *loop,
                               const LogMark *start)
{
    const Log *log = x->log;
    uint32_t first_step = start->lengths[LOG_STEPS];
    g_autofree NestRepeats *at = g_new0(NestRepeats, log_count(log, LOG_STEPS) - first_step + 1);
    NestRepeats most = { 0 };
    for (uint32_t l = start->lengths[LOG_LINKS]; l < log_count(log, LOG_LINKS); l++) {
        const LogLink *link = LOG_LINK(log, l);
        if (link->to >= LOG_EXIT || link->to <= link->from)
            continue;
        NestRepeats so_far = at[link->from - first_step];
        const LogVisit *to = LOG_VISIT(log, LOG_STEP_VISIT(log, link->to));
        uint32_t from = link->call == FLOW_NONE ? LOG_STEP_VISIT(log, link->from) : link->call;
        if (to->episode == x->episode && !is_in_loop(frame, loop, LOG_VISIT(log, from)))
            so_far.max = 0;
        else if (to->episode == x->episode && to->block == &frame->function->blocks[loop->header])
            so_far = (NestRepeats){ so_far.max + 1, so_far.total + 1 };
        NestRepeats *there = &at[link->to - first_step];
        *there = (NestRepeats){ MAX(there->max, so_far.max), MAX(there->total, so_far.total) };
        most = (NestRepeats){ MAX(most.max, so_far.max), MAX(most.total, so_far.total) };
    }
    return most;
}
