#include "profile/filters.h"

#include <string.h>

#include "profile/stacks.h"

/* ---- Tee ---- */

typedef struct {
    TraceSink sink;
    TraceSink *first, *second;
} Tee;

static void take_tee(TraceSink *sink, const TraceEvent *event)
{
    trace_send(((Tee *)sink)->first, event);
    trace_send(((Tee *)sink)->second, event);
}

TraceSink *filter_tee(Arena *arena, TraceSink *first, TraceSink *second)
{
    Tee *tee = ARENA_NEW(arena, Tee, 1);
    *tee = (Tee){ { take_tee }, first, second };
    return &tee->sink;
}

/* ---- Totals ---- */

typedef struct {
    TraceSink sink;
    TraceSink *next;
    size_t metric_count;
    uint64_t *totals;
} Totals;

static void take_totals(TraceSink *sink, const TraceEvent *event)
{
    const Totals *self = (Totals *)sink;
    trace_add(self->totals, event->spent, self->metric_count);
    trace_send(self->next, event);
}

TraceSink *filter_totals(Arena *arena, const TraceInfo *info, uint64_t *totals, TraceSink *next)
{
    Totals *self = ARENA_NEW(arena, Totals, 1);
    *self = (Totals){ { take_totals }, next, info->metric_count, NULL };
    self->totals = totals;
    return &self->sink;
}

/* ---- Points ---- */

enum { KNOWN_BURSTS = 1 << 14 };

typedef struct {
    TraceSink sink;
    TraceSink *next;
    bool by_instruction;
    const TracePoint *points;
    size_t count;
    uint64_t arrivals;
    uint64_t without_points[KNOWN_BURSTS]; /* ids */
} Points;

static void arrive(Points *points, uint64_t address, uint64_t time)
{
    TraceEvent event = { .kind = TRACE_POINT, .time = time, .spent = trace_nothing };
    bool sent = false;
    for (size_t i = 0; i < points->count; i++) {
        if (!address_set_holds(points->points[i].addresses, address))
            continue;
        if (!sent) {
            event.point = address;
            trace_send(points->next, &event);
            points->arrivals++;
            sent = true;
        }
        if (points->points[i].label) {
            event.kind = TRACE_MARK;
            event.label = points->points[i].label;
            trace_send(points->next, &event);
        }
    }
}

static void take_points(TraceSink *sink, const TraceEvent *event)
{
    Points *points = (Points *)sink;
    uint64_t id = event->kind == TRACE_BURST ? event->burst->id : 0;
    if (id != 0 && points->without_points[id % KNOWN_BURSTS] != id) {
        uint64_t before = points->arrivals;
        trace_expand(sink, event);
        if (points->arrivals == before)
            points->without_points[id % KNOWN_BURSTS] = id;
        return;
    }
    if (points->by_instruction && event->kind == TRACE_CODE &&
        event->code.end != event->code.address)
        arrive(points, event->code.address, event->time - event->spent[0]);
    trace_send(points->next, event);
    if (!points->by_instruction && event->kind == TRACE_ENTER && !event->partial)
        arrive(points, event->call.function, event->time);
}

TraceSink *filter_points(Arena *arena, const TraceInfo *info, const TracePoint *points,
                         size_t count, TraceSink *next)
{
    Points *filter = ARENA_NEW(arena, Points, 1);
    filter->sink.take = take_points;
    filter->next = next;
    filter->by_instruction = info->level == TRACE_INSTRUCTIONS;
    filter->points = points;
    filter->count = count;
    return &filter->sink;
}

/* ---- A lower level ---- */

typedef struct {
    TraceSink sink;
    TraceOutlet out;
    TraceLevel level;
    TraceEvent stretch; /* of code not yet sent, unless it is empty */
} Reducer;

static void send_reduced(Reducer *reducer, TraceEvent event)
{
    outlet_send(&reducer->out, &event);
    reducer->stretch.code = (TraceCode){ 0 };
}

static void take_reduced(TraceSink *sink, const TraceEvent *event)
{
    Reducer *reducer = (Reducer *)sink;
    if (reducer->level > TRACE_CALLS && trace_expand(sink, event))
        return;
    if (reducer->level == TRACE_INSTRUCTIONS && event->kind != TRACE_POINT) {
        trace_send(reducer->out.next, event);
        return;
    }
    TraceCode *stretch = &reducer->stretch.code;
    bool is_code = event->kind == TRACE_CODE || event->kind == TRACE_BURST;
    bool continues = event->kind == TRACE_POINT ||
                     (event->kind == TRACE_CODE && event->code.address == stretch->end);
    if (stretch->address != stretch->end && !continues)
        send_reduced(reducer, reducer->stretch);

    outlet_spend(&reducer->out, event->spent);
    if (is_code && reducer->level == TRACE_FLOW) {
        uint32_t start = stretch->address != stretch->end ? stretch->address : event->code.address;
        *stretch =
            (TraceCode){ .address = start, .end = event->code.end, .taken = event->code.taken };
        reducer->stretch.time = event->time;
        if (stretch->taken)
            send_reduced(reducer, reducer->stretch);
    } else if (!is_code && event->kind != TRACE_POINT) {
        send_reduced(reducer, *event);
    }
}

TraceSink *filter_level(Arena *arena, const TraceInfo *info, TraceLevel level, TraceSink *next)
{
    Reducer *reducer = ARENA_NEW(arena, Reducer, 1);
    *reducer = (Reducer){
        .sink = { take_reduced },
        .out = { .next = next, .metric_count = info->metric_count },
        .level = level,
        .stretch = { .kind = TRACE_CODE },
    };
    return &reducer->sink;
}

/* ---- The first or the last events ---- */

/* The events that close a run do not count among its last, so a ring has room for these too. */
enum { MAX_RING_BYTES = 1 << 30, MAX_CLOSING_EVENTS = 1 << 12 };

typedef struct {
    TraceEvent event;
    void *owned; /* its label or its accesses */
    uint64_t spent[];
} Kept;

typedef struct {
    TraceSink sink;
    Window *window;
    uint64_t count, seen;
    size_t metric_count;
    char *ring; /* of Kept */
} Limiter;

static void take_first(TraceSink *sink, const TraceEvent *event)
{
    Limiter *limiter = (Limiter *)sink;
    window_hold(limiter->window, limiter->seen++ >= limiter->count);
    trace_send(window_sink(limiter->window), event);
}

static size_t kept_bytes(size_t metric_count)
{
    return sizeof(Kept) + metric_count * sizeof(uint64_t);
}

static uint64_t ring_size(const Limiter *limiter)
{
    return limiter->count + MAX_CLOSING_EVENTS;
}

static Kept *kept_at(const Limiter *limiter, uint64_t number)
{
    return (Kept *)(void *)(limiter->ring +
                            number % ring_size(limiter) * kept_bytes(limiter->metric_count));
}

static void release(const Limiter *limiter, Kept *kept)
{
    trace_send(window_sink(limiter->window), &kept->event);
    g_clear_pointer(&kept->owned, g_free);
}

static void release_all(const Limiter *limiter)
{
    const uint64_t oldest = limiter->seen - MIN(limiter->seen, ring_size(limiter));
    uint64_t end = limiter->seen;
    while (end > oldest + limiter->count && trace_may_close_run(&kept_at(limiter, end - 1)->event))
        end--;
    for (uint64_t i = oldest; i < limiter->seen; i++) {
        window_hold(limiter->window, i + limiter->count < end);
        release(limiter, kept_at(limiter, i));
    }
}

/* The window sees what falls out of the ring while it is shut, and so knows the open calls. */
static void take_last(TraceSink *sink, const TraceEvent *event)
{
    Limiter *limiter = (Limiter *)sink;
    if (event->kind == TRACE_END) {
        release_all(limiter);
        trace_send(window_sink(limiter->window), event);
        return;
    }
    Kept *kept = kept_at(limiter, limiter->seen);
    if (limiter->seen++ >= ring_size(limiter))
        release(limiter, kept);
    kept->event = *event;
    kept->event.spent = memcpy(kept->spent, event->spent, limiter->metric_count * sizeof(uint64_t));
    if (event->kind == TRACE_MARK)
        kept->event.label = kept->owned = g_strdup(event->label);
    if (event->kind == TRACE_CODE)
        kept->event.code.accesses = kept->owned =
            g_memdup2(event->code.accesses, event->code.access_count * sizeof(TraceAccess));
}

static Limiter *new_limiter(Arena *arena, const TraceInfo *info, uint64_t count, TraceSink *next)
{
    Limiter *limiter = ARENA_NEW(arena, Limiter, 1);
    limiter->window = window_new(arena, info, &(WindowSpec){ 0 }, next);
    limiter->count = count;
    limiter->metric_count = info->metric_count;
    return limiter;
}

TraceSink *filter_first(Arena *arena, const TraceInfo *info, uint64_t count, TraceSink *next)
{
    Limiter *limiter = new_limiter(arena, info, count, next);
    limiter->sink.take = take_first;
    return &limiter->sink;
}

TraceSink *filter_last(Arena *arena, const TraceInfo *info, uint64_t count, TraceSink *next)
{
    Limiter *limiter = new_limiter(arena, info, count, next);
    limiter->sink.take = take_last;
    limiter->ring =
        arena_adopt(arena, g_malloc0_n(ring_size(limiter), kept_bytes(info->metric_count)), g_free);
    window_hold(limiter->window, true);
    return &limiter->sink;
}

uint64_t filter_last_limit(const TraceInfo *info)
{
    return MAX_RING_BYTES / kept_bytes(info->metric_count) - MAX_CLOSING_EVENTS;
}

/* ---- Inlined functions ---- */

typedef struct {
    uint64_t task;
    const SourceInstance *instance; /* the innermost one open in this call, or NULL */
} InlineFrame;

enum { RECENT_INSTANCES = 1 << 12 };

typedef struct {
    uint32_t tag; /* an instruction's address with bit 0 set */
    const SourceInstance *instance;
} KnownInstance;

typedef struct {
    TraceSink sink;
    TraceSink *next;
    const Image *image;
    KnownInstance *recent;
    Stacks *stacks;
    uint32_t *first_copy; /* by instance: the first one that is of the same function */
} Inliner;

static const SourceInstance *inlined_or_null(const SourceInstance *instance)
{
    return instance && instance->caller ? instance : NULL;
}

static bool is_within(const SourceInstance *inner, const SourceInstance *outer)
{
    while (inner && inner != outer)
        inner = inner->caller;
    return inner != NULL;
}

static void move_to(Inliner *inliner, const SourceInstance *wanted, uint64_t time)
{
    InlineFrame *frame = stacks_top(inliner->stacks);
    TraceEvent event = { .partial = true, .time = time, .spent = trace_nothing };
    while (frame->instance && !is_within(wanted, frame->instance)) {
        event.kind = TRACE_LEAVE;
        trace_send(inliner->next, &event);
        frame->instance = inlined_or_null(frame->instance->caller);
    }
    while (wanted && frame->instance != wanted) {
        const SourceInstance *step = wanted;
        while (inlined_or_null(step->caller) && step->caller != frame->instance)
            step = step->caller;
        event.kind = TRACE_ENTER;
        event.call = (TraceCall){ inliner->first_copy[step->id], 0, frame->task, true };
        trace_send(inliner->next, &event);
        frame->instance = step;
    }
}

static void take_inlined(TraceSink *sink, const TraceEvent *event)
{
    Inliner *inliner = (Inliner *)sink;
    if (trace_expand(sink, event))
        return;
    uint64_t began = event->time - event->spent[0];
    if (event->kind == TRACE_CODE && stacks_top(inliner->stacks)) {
        uint32_t address = event->code.address;
        KnownInstance *known = &inliner->recent[address / 2 % RECENT_INSTANCES];
        if (known->tag != (address | 1))
            *known = (KnownInstance){ address | 1,
                                      inlined_or_null(image_instance_at(inliner->image, address)) };
        move_to(inliner, known->instance, began);
    } else if (event->kind == TRACE_ENTER) {
        *(InlineFrame *)stacks_push(inliner->stacks) = (InlineFrame){ .task = event->call.task };
    } else if (event->kind == TRACE_LEAVE) {
        move_to(inliner, NULL, began);
        stacks_pop(inliner->stacks);
    } else if (event->kind == TRACE_SWITCH) {
        stacks_switch(inliner->stacks, event->stack);
    }
    trace_send(inliner->next, event);
}

TraceSink *filter_inlined(Arena *arena, const Image *image, TraceSink *next)
{
    size_t count = 0;
    const SourceInstance *instances = image_instances(image, &count);
    Inliner *inliner = ARENA_NEW(arena, Inliner, 1);
    *inliner = (Inliner){ { take_inlined },
                          next,
                          image,
                          ARENA_NEW(arena, KnownInstance, RECENT_INSTANCES),
                          stacks_new(arena, sizeof(InlineFrame)),
                          ARENA_NEW(arena, uint32_t, count) };
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        const SourceInstance *instance = &instances[i];
        char *key = g_strdup_printf("%p %u %s", (const void *)instance->declared.file,
                                    (unsigned)instance->declared.line,
                                    instance->name ? instance->name : "");
        const SourceInstance *first = g_hash_table_lookup(firsts, key);
        first = first ? first : instance;
        g_hash_table_replace(firsts, key, (gpointer)first);
        inliner->first_copy[i] = first->id;
    }
    return &inliner->sink;
}
