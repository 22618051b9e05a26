#include "profile/window.h"

#include "profile/stacks.h"

typedef struct {
    TraceCall call;
    bool hidden;
    bool inside; /* it, or a call around it, is of a function in WindowSpec.within */
    bool cut;    /* some of what it spent was dropped */
} Frame;

struct Window {
    TraceSink sink;
    TraceOutlet out;
    WindowSpec spec;
    Stacks *stacks;
    size_t announced[TRACE_MAX_STACKS]; /* the frames of each stack that have been passed on */
    uint32_t announced_stack;
    bool running, held, start_time_passed, stop_time_passed;
};

bool address_set_holds(AddressSet set, uint64_t address)
{
    for (size_t i = 0; i < set.count; i++)
        if (set.addresses[i] == address)
            return true;
    return false;
}

static bool is_open(const Window *window)
{
    const Frame *top = stacks_top(window->stacks);
    const WindowSpec *spec = &window->spec;
    return window->running && !window->held && (spec->within.count == 0 || (top && top->inside)) &&
           (!spec->one_task || (top && top->call.task == spec->task));
}

static void announce_stack(Window *window, uint64_t time)
{
    uint32_t stack = window->stacks->current;
    if (window->announced_stack != stack)
        outlet_send(&window->out,
                    &(TraceEvent){ .kind = TRACE_SWITCH, .time = time, .stack = stack });
    window->announced_stack = stack;
}

/* Passes on the open calls not yet announced. All began unseen but for a `fresh` one. */
static void announce_frames(Window *window, uint64_t time, const Frame *fresh)
{
    announce_stack(window, time);
    size_t *announced = &window->announced[window->stacks->current];
    for (; *announced < stacks_depth(window->stacks); ++*announced) {
        const Frame *frame = stacks_frame(window->stacks, *announced);
        if (!frame->hidden)
            outlet_send(&window->out, &(TraceEvent){ .kind = TRACE_ENTER,
                                                     .partial = frame != fresh,
                                                     .time = time,
                                                     .call = frame->call });
    }
}

static void enter(Window *window, const TraceEvent *event)
{
    const WindowSpec *spec = &window->spec;
    const Frame *caller = stacks_top(window->stacks);
    bool inside =
        (caller && caller->inside) || address_set_holds(spec->within, event->call.function);
    Frame *frame = stacks_push(window->stacks);
    *frame = (Frame){
        .call = event->call,
        .hidden = address_set_holds(spec->excluded, event->call.function),
        .inside = inside,
    };
    /* A point at a function's start comes after its ENTER, but the call is to be seen whole. */
    if (!event->partial && address_set_holds(spec->stop.points, event->call.function))
        window->running = false;
    if (!event->partial && address_set_holds(spec->start.points, event->call.function))
        window->running = !window->stop_time_passed;
    if (is_open(window))
        announce_frames(window, event->time, event->partial ? NULL : frame);
}

static void leave(Window *window, const TraceEvent *event)
{
    const Frame *frame = stacks_pop(window->stacks);
    Frame *caller = stacks_top(window->stacks);
    if (caller)
        caller->cut |= frame->cut;
    size_t *announced = &window->announced[window->stacks->current];
    if (*announced <= stacks_depth(window->stacks))
        return;
    --*announced;
    if (frame->hidden)
        return;
    announce_stack(window, event->time);
    outlet_send(&window->out, &(TraceEvent){ .kind = TRACE_LEAVE,
                                             .partial = event->partial || frame->cut,
                                             .time = event->time });
}

static void account(Window *window, const TraceEvent *event)
{
    Frame *top = stacks_top(window->stacks);
    if (!is_open(window)) {
        if (top && event->spent[0] > 0)
            top->cut = true;
        return;
    }
    /* A task that has not run in the window stays out of it. */
    if (event->spent[0] > 0 || !trace_may_close_run(event))
        announce_frames(window, event->time - event->spent[0], NULL);
    outlet_spend(&window->out, event->spent);
    TraceEvent passed = *event;
    if (event->kind == TRACE_CODE || event->kind == TRACE_BURST || event->kind == TRACE_MARK ||
        event->kind == TRACE_POINT)
        outlet_send(&window->out, &passed);
}

static void fire_triggers(Window *window, const TraceEvent *event)
{
    const WindowSpec *spec = &window->spec;
    bool point = event->kind == TRACE_POINT;
    if (point && address_set_holds(spec->stop.points, event->point))
        window->running = false;
    if (point && address_set_holds(spec->start.points, event->point))
        window->running = true;
    if (spec->start.timed && !window->start_time_passed && event->time >= spec->start.time)
        window->running = window->start_time_passed = true;
    window->stop_time_passed |= spec->stop.timed && event->time >= spec->stop.time;
    if (window->stop_time_passed)
        window->running = false;
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Window *window = (Window *)sink;
    account(window, event);
    fire_triggers(window, event);
    if (event->kind == TRACE_ENTER)
        enter(window, event);
    else if (event->kind == TRACE_LEAVE)
        leave(window, event);
    else if (event->kind == TRACE_SWITCH)
        stacks_switch(window->stacks, event->stack);
    else if (event->kind == TRACE_END)
        outlet_send(&window->out, &(TraceEvent){ .kind = TRACE_END, .time = event->time });
}

Window *window_new(Arena *arena, const TraceInfo *info, const WindowSpec *spec, TraceSink *next)
{
    Window *window = ARENA_NEW(arena, Window, 1);
    window->sink.take = take;
    window->out = (TraceOutlet){ .next = next, .metric_count = info->metric_count };
    window->spec = *spec;
    window->stacks = stacks_new(arena, sizeof(Frame));
    window->running = spec->start.points.count == 0 && !spec->start.timed;
    fire_triggers(window, &(TraceEvent){ .kind = TRACE_MARK, .time = 0 });
    return window;
}

TraceSink *window_sink(Window *window)
{
    return &window->sink;
}

void window_hold(Window *window, bool held)
{
    window->held = held;
}

bool window_is_over(const Window *window)
{
    const Trigger *start = &window->spec.start;
    return window->stop_time_passed || (!window->running && start->points.count == 0 &&
                                        (!start->timed || window->start_time_passed));
}
