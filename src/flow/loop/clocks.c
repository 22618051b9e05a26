/* Finds and reads the counter by which a whole nest is bounded or unrolled. */
#include "flow/loop/entry.h"

enum { NEST_WORK = 150000, MAX_CLOCK_STEP = 4096 };

static Value odometer_value(const OdometerReading *reading, const State *state, Reg reg)
{
    return value_plus(state->registers[reg], -reading->offsets[reg]);
}

static void widen_reading(const Gauge *gauge, uint32_t block, const States *states,
                          LogReading *reading)
{
    const OdometerReading *where =
        &gauge->odometer->readings[block - gauge->odometer->loop->header];
    for (guint i = 0; i < states->len; i++) {
        const State *state = states_at(states, i);
        Linear distance = linear_difference(
            odometer_value(where, state, (Reg)__builtin_ctzll(where->registers)), gauge->origin);
        Range range = knowledge_sum_range(&state->known, &distance);
        *reading = (LogReading){ MIN(reading->least, range_smin(range)),
                                 MAX(reading->most, range_smax(range)) };
    }
}

void clocks_read_odometers(const Frame *frame, uint32_t block, const States *states,
                           LogReading readings[ODOMETERS_PER_NEST])
{
    for (int n = 0; n < ODOMETERS_PER_NEST; n++) {
        readings[n] = (LogReading){ INT32_MAX, INT32_MIN };
        if (frame->gauges[n].odometer && frame->gauges[n].tampered)
            readings[n] = (LogReading){ INT32_MIN, INT32_MAX };
        else if (frame->gauges[n].odometer)
            widen_reading(&frame->gauges[n], block, states, &readings[n]);
    }
}

void clocks_note_call(Frame *frame, const CfgBlock *block, RegSet changed)
{
    for (Gauge *gauge = frame->gauges; gauge < frame->gauges + ODOMETERS_PER_NEST; gauge++) {
        const Odometer *odometer = gauge->odometer;
        for (uint32_t e = 0; odometer && e < block->successor_count; e++) {
            const uint32_t to = block->successors[e].block;
            if (cfg_loop_holds(odometer->loop, to) &&
                (odometer->readings[to - odometer->loop->header].registers & changed))
                gauge->tampered = true;
        }
    }
}

/* An odometer counts only if the registers that are to hold it agree wherever the nest is entered.
 */
static Gauge start_gauge(const Loop *l, const Odometer *odometer, LogReading *reading)
{
    Gauge gauge = { 0 };
    *reading = (LogReading){ INT32_MAX, INT32_MIN };
    for (uint32_t b = l->loop->header; b < l->loop->end; b++) {
        const OdometerReading *where = &odometer->readings[b - l->loop->header];
        const States *pending = l->frame->pending[b];
        for (guint i = 0; pending && i < pending->len; i++) {
            State *state = states_at(pending, i);
            Reg first = (Reg)__builtin_ctzll(where->registers);
            state_read(&l->x->machine, state, first);
            if (!gauge.odometer)
                gauge = (Gauge){ odometer, .origin = odometer_value(where, state, first) };
            for (RegSet rest = where->registers; rest; rest &= rest - 1)
                if (!value_equal(odometer_value(where, state, (Reg)__builtin_ctzll(rest)),
                                 odometer_value(where, state, first)))
                    return (Gauge){ 0 };
        }
        if (pending && gauge.odometer)
            widen_reading(&gauge, b, pending, reading);
    }
    return gauge;
}

/* Whether the odometer of a nest around this one is the same counter. */
static bool is_gauged(const Loop *l, const Odometer *odometer)
{
    for (int n = 0; n < ODOMETERS_PER_NEST; n++) {
        const Odometer *outer = l->frame->gauges[n].odometer;
        if (outer && (outer->readings[l->loop->header - outer->loop->header].registers &
                      odometer->readings[0].registers))
            return true;
    }
    return false;
}

void loop_start_odometers(Loop *l, LogEpisode *episode)
{
    Gauge *gauges = l->frame->gauges;
    const Odometer *odometer = l->record->odometers;
    for (int n = 0; n < ODOMETERS_PER_NEST; n++) {
        while (odometer && is_gauged(l, odometer))
            odometer = odometer->next;
        if (!odometer || gauges[n].odometer)
            continue;
        gauges[n] = start_gauge(l, odometer, &episode->first_readings[n]);
        episode->odometers[n] = gauges[n].odometer;
        odometer = odometer->next;
    }
}

void loop_stop_odometers(const Loop *l)
{
    for (Gauge *gauge = l->frame->gauges; gauge < l->frame->gauges + ODOMETERS_PER_NEST; gauge++)
        if (gauge->odometer && gauge->odometer->loop == l->loop)
            gauge->odometer = NULL;
}

static bool is_running(const Frame *frame, const Odometer *odometer)
{
    for (int n = 0; odometer && n < ODOMETERS_PER_NEST; n++)
        if (frame->gauges[n].odometer == odometer)
            return true;
    return false;
}

/* A counter may rest while an inner loop runs, even one that shares the header, or seem to. */
bool loop_learn_clock(const Loop *l, const Invariant *invariant)
{
    Lessons *lessons = l->x->request->lessons;
    for (guint i = 0; l->entry && i < invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(invariant, i);
        Value first;
        if (!variable->is_tested || variable->kind == VARIABLE_AFFINE ||
            !variable_value(variable, l->entry, &first))
            continue;
        Linear change = linear_difference(variable->start, first);
        Range moved = knowledge_sum_range(&invariant->base->known, &change);
        bool rises = range_smin(moved) >= 0;
        if (moved.span > MAX_CLOCK_STEP || (!rises && range_smax(moved) > 0))
            continue;
        uint32_t top = variable->space == SPACE_STACK ? l->frame->user.entry_sp.offset : 0;
        NestClock clock = { NULL, variable->space, variable->address - top, rises ? 1 : -1 };
        if (g_hash_table_insert(lessons->clocks, loop_key(l), g_memdup2(&clock, sizeof clock)))
            lessons->count++;
        bool promising = !l->x->request->keep_apart && !first.term;
        l->x->deferred |= promising;
        return promising;
    }
    return false;
}

static void log_flattened(const Loop *nest, const CfgLoop *loop, const LogMark *start)
{
    Loop l = { .x = nest->x, .frame = nest->frame, .loop = loop, .cap = COUNT_UNBOUNDED };
    loop_read_annotations(&l);
    NestRepeats repeats = nest_count_repeats(l.x, l.frame, loop, start);
    l.capped = l.cap < repeats.max;
    LogEpisode *episode = LOG_EPISODE(l.x->log, nest->episode + (uint32_t)(loop - nest->loop));
    episode->end_visit = log_count(l.x->log, LOG_VISITS);
    episode->max = MIN(repeats.max, l.cap);
    episode->total = repeats.total;
    loop_judge_annotations(&l, episode, false);
}

static bool find_clock(const Loop *l, NestClock *clock)
{
    const Odometer *first = l->record->odometers;
    const Odometer *odometer = first && first->tested ? first : NULL;
    const NestClock *learnt = g_hash_table_lookup(l->x->request->lessons->clocks, loop_key(l));
    if (odometer && (learnt || (odometer->left_from_within && !odometer->rests)))
        *clock = (NestClock){ odometer, .direction = odometer->direction };
    else if (learnt)
        *clock = *learnt;
    const CfgFunction *function = l->frame->function;
    bool left_from_within = false;
    uint32_t count = cfg_nest_size(function, l->loop);
    for (uint32_t i = 1; !learnt && (!odometer || count > 2) && i < count; i++)
        left_from_within |= nest_is_left_from(function, l->loop, l->loop + i);
    return learnt || clock->odometer || left_from_within;
}

/* Where inner loops end the nest, their passes are the outer loop's in all but shape. */
bool loop_unroll_nest(Loop *l)
{
    Explorer *x = l->x;
    NestClock clock = { 0 };
    if (loop_is_hurried(l) || !find_clock(l, &clock))
        return false;
    LogMark mark = log_mark(x->log);
    uint32_t count = cfg_nest_size(l->frame->function, l->loop);
    for (uint32_t i = 1; i < count; i++) {
        LogEpisode inner = { .parent = l->episode,
                             .context = l->frame->context,
                             .loop = l->loop + i,
                             .first_visit = log_count(x->log, LOG_VISITS),
                             .origin = FLOW_BY_EXECUTION,
                             .flattened = true };
        inner.end_visit = inner.first_visit;
        log_add(x->log, LOG_EPISODES, &inner);
    }
    /* The deeper the nest, the more it costs to go about it in the usual way. */
    uint64_t work =
        MIN(l->allowance + QUICK_WORK * count * count,
            (uint64_t)x->effort * NEST_WORK * MIN(count, 8) >> 2 * l->record->failed_nests);
    if (l->record->failed_nests >= 2 ||
        !nest_unroll(x, l->frame, l->loop, &clock, work, l->later.exits)) {
        log_undo(x->log, &mark);
        l->record->failed_nests = MIN(l->record->failed_nests + 1, 2);
        l->frame->hurried =
            is_running(l->frame, clock.odometer) && clock.odometer->ends_from_within;
        return false;
    }
    for (uint32_t i = 1; i < count; i++)
        if (nest_flattens(&clock, l->frame->function, l->loop, l->loop + i))
            log_flattened(l, l->loop + i, &mark);
    uint64_t repeats = nest_count_repeats(x, l->frame, l->loop, &mark).max;
    l->capped = l->cap < repeats && l->later.exits->len > 0;
    l->later.passes = l->capped ? l->cap : repeats;
    l->later.first_exit = 0;

    return true;
}
