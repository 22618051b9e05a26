#include "profile/history.h"

#include "profile/stacks.h"

/* ---- The timeline ---- */

typedef struct {
    TimelineRow *row; /* NULL if there was no room for it */
    uint64_t task;
    uint64_t spent[];
} OpenCall;

typedef struct {
    TraceSink sink;
    Arena *arena;
    size_t metric_count, max_rows;
    Stacks *stacks;
    Timeline *timeline;
} TimelineSink;

static TimelineRow *add_row(const TimelineSink *self, const TraceEvent *event)
{
    if (self->timeline->seen++ >= self->max_rows)
        return NULL;
    TimelineRow *row = ARENA_NEW(self->arena, TimelineRow, 1);
    *row = (TimelineRow){
        .start = event->time,
        .end = event->time,
        .stack = self->stacks->current,
        .depth = (uint32_t)stacks_depth(self->stacks),
        .partial = event->partial,
    };
    if (event->kind == TRACE_MARK) {
        const OpenCall *top = stacks_top(self->stacks);
        row->label = arena_strdup(self->arena, event->label);
        row->call.task = top ? top->task : TRACE_NO_TASK;
    } else {
        row->call = event->call;
    }
    g_ptr_array_add(self->timeline->rows, row);
    return row;
}

static void end_call(const TimelineSink *self, const TraceEvent *event)
{
    const OpenCall *call = stacks_pop(self->stacks);
    OpenCall *caller = stacks_top(self->stacks);
    if (caller)
        trace_add(caller->spent, call->spent, self->metric_count);
    if (!call->row)
        return;
    call->row->end = event->time;
    call->row->partial |= event->partial;
    call->row->spent = ARENA_COPY(self->arena, uint64_t, call->spent, self->metric_count);
}

static void take_timeline(TraceSink *sink, const TraceEvent *event)
{
    const TimelineSink *self = (TimelineSink *)sink;
    OpenCall *top = stacks_top(self->stacks);
    if (top)
        trace_add(top->spent, event->spent, self->metric_count);
    if (event->kind == TRACE_ENTER) {
        TimelineRow *row = add_row(self, event);
        top = memset(stacks_push(self->stacks), 0, self->stacks->frame_bytes);
        top->row = row;
        top->task = event->call.task;
    } else if (event->kind == TRACE_LEAVE) {
        end_call(self, event);
    } else if (event->kind == TRACE_MARK) {
        add_row(self, event);
    } else if (event->kind == TRACE_SWITCH) {
        stacks_switch(self->stacks, event->stack);
    }
}

TraceSink *timeline_sink(Arena *arena, const TraceInfo *info, size_t max_rows, Timeline *timeline)
{
    TimelineSink *self = ARENA_NEW(arena, TimelineSink, 1);
    Stacks *stacks = stacks_new(arena, sizeof(OpenCall) + info->metric_count * sizeof(uint64_t));
    *self =
        (TimelineSink){ { take_timeline }, arena, info->metric_count, max_rows, stacks, timeline };
    *timeline = (Timeline){ .rows = arena_ptr_array(arena) };
    return &self->sink;
}

/* ---- The listing ---- */

typedef struct {
    TraceSink sink;
    size_t metric_count;
    ListingSpec spec;
    bool was_full; /* if so, only a row with more than `threshold` can still get in */
    uint64_t threshold;
    Listing *listing;
} ListingSink;

static int by_falling_metric(const void *left, const void *right, void *metric)
{
    uint64_t a = (*(const ListingRow *const *)left)->spent[*(size_t *)metric];
    uint64_t b = (*(const ListingRow *const *)right)->spent[*(size_t *)metric];
    return (a < b) - (a > b);
}

static void keep_highest(ListingSink *self)
{
    GPtrArray *rows = self->listing->rows;
    g_ptr_array_sort_with_data(rows, by_falling_metric, &self->spec.metric);
    if (rows->len <= self->spec.max_rows)
        return;
    self->was_full = true;
    self->threshold = ((ListingRow *)rows->pdata[self->spec.max_rows])->spent[self->spec.metric];
    g_ptr_array_set_size(rows, (gint)self->spec.max_rows);
}

static void take_listing(TraceSink *sink, const TraceEvent *event)
{
    ListingSink *self = (ListingSink *)sink;
    const ListingSpec *spec = &self->spec;
    if (event->kind == TRACE_END && spec->sorted)
        keep_highest(self);
    bool is_burst = event->kind == TRACE_BURST;
    if ((event->kind != TRACE_CODE && !is_burst) || event->spent[spec->metric] < spec->at_least)
        return;
    bool may_enter = spec->sorted ? !self->was_full || event->spent[spec->metric] > self->threshold
                                  : self->listing->seen < spec->max_rows;
    if ((may_enter || spec->at_least > 0) && trace_expand(sink, event))
        return;
    self->listing->seen += is_burst ? event->burst->count : 1;
    if (!may_enter)
        return;
    size_t spent_bytes = self->metric_count * sizeof *event->spent;
    ListingRow *row = g_malloc(sizeof *row + spent_bytes);
    *row = (ListingRow){ event->time, event->code.address, event->code.address == event->code.end };
    memcpy(row->spent, event->spent, spent_bytes);
    g_ptr_array_add(self->listing->rows, row);
    if (self->listing->rows->len > 2 * spec->max_rows)
        keep_highest(self);
}

TraceSink *listing_sink(Arena *arena, const TraceInfo *info, const ListingSpec *spec,
                        Listing *listing)
{
    ListingSink *self = ARENA_NEW(arena, ListingSink, 1);
    *self = (ListingSink){
        .sink = { take_listing },
        .metric_count = info->metric_count,
        .spec = *spec,
        .listing = listing,
    };
    *listing = (Listing){ .rows = arena_ptr_array(arena) };
    g_ptr_array_set_free_func(listing->rows, g_free);
    return &self->sink;
}

/* ---- Counterpoints ---- */

typedef struct {
    bool running;
    uint64_t totals[TRACE_MAX_METRICS]; /* at its start */
} Pass;

typedef struct {
    TraceSink sink;
    size_t metric_count;
    Counterpoint *points;
    Pass *passes;
    size_t count;
    uint64_t totals[TRACE_MAX_METRICS];
} CounterpointSink;

static void take_counterpoints(TraceSink *sink, const TraceEvent *event)
{
    CounterpointSink *self = (CounterpointSink *)sink;
    trace_add(self->totals, event->spent, self->metric_count);
    for (size_t i = 0; event->kind == TRACE_POINT && i < self->count; i++) {
        Counterpoint *point = &self->points[i];
        Pass *pass = &self->passes[i];
        if (pass->running && address_set_holds(point->to, event->point)) {
            for (size_t k = 0; k < self->metric_count; k++)
                call_cost_add(&point->costs[k], self->totals[k] - pass->totals[k], point->passes);
            point->passes++;
            pass->running = false;
        }
        if (address_set_holds(point->from, event->point)) {
            memcpy(pass->totals, self->totals, self->metric_count * sizeof *self->totals);
            pass->running = true;
        }
    }
}

TraceSink *counterpoints_sink(Arena *arena, const TraceInfo *info, Counterpoint *points,
                              size_t count)
{
    CounterpointSink *self = ARENA_NEW(arena, CounterpointSink, 1);
    *self = (CounterpointSink){
        .sink = { take_counterpoints },
        .metric_count = info->metric_count,
        .points = points,
        .passes = ARENA_NEW(arena, Pass, count),
        .count = count,
    };
    for (size_t i = 0; i < count; i++)
        points[i].costs = ARENA_NEW(arena, CallCost, info->metric_count);
    return &self->sink;
}
