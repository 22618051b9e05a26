#include "profile/tracker.h"

#include "profile/stacks.h"

enum { RECENT_HOLDERS = 1 << 10 };

/* Instructions are at even addresses. */
#define NO_ADDRESS UINT32_MAX

/* A tail call shares the return address and the stack pointer of the frame below it. */
typedef struct {
    uint32_t function;
    uint32_t return_address;
    uint32_t sp; /* at the call */
    bool tail;
} Frame;

typedef struct {
    bool of_handler;
    bool interrupted; /* and so waits to be resumed with `sp` */
    uint32_t sp;
    uint64_t left_at; /* orders the stacks by when they were last current */
} StackState;

struct Tracker {
    const Image *image;
    TraceOutlet *out;
    const uint64_t *now;
    uint64_t task;
    Stacks *stacks; /* one that is empty and not current is free */
    StackState states[TRACE_MAX_STACKS];
    uint32_t stack_count;
    uint64_t switches;
    size_t untracked_calls;
    bool overflowed;
    struct {
        uint32_t address, holder;
    } recent[RECENT_HOLDERS];
};

/* The start of the function that holds an address, or NO_ADDRESS. A local label starts none. */
static uint32_t holder_of(Tracker *tracker, uint32_t address)
{
    size_t slot = address / 2 % RECENT_HOLDERS;
    if (tracker->recent[slot].address != address) {
        const ImageSymbol *symbol = image_symbol_at(tracker->image, address);
        bool is_function = symbol && (symbol->kind == SYMBOL_FUNCTION || symbol->global);
        tracker->recent[slot].address = address;
        tracker->recent[slot].holder = is_function ? symbol->address : NO_ADDRESS;
    }
    return tracker->recent[slot].holder;
}

/* ---- Frames and stacks ---- */

static inline void push(Tracker *tracker, Frame frame, uint32_t site, bool partial)
{
    if (stacks_depth(tracker->stacks) == TRACE_MAX_DEPTH) {
        tracker->untracked_calls += !frame.tail;
        tracker->overflowed = true;
        return;
    }
    *(Frame *)stacks_push(tracker->stacks) = frame;
    bool of_handler = tracker->states[tracker->stacks->current].of_handler;
    TraceCall call = { frame.function, site, of_handler ? TRACE_HANDLER_TASK : tracker->task,
                       false };
    outlet_send(tracker->out,
                &(TraceEvent){ TRACE_ENTER, partial, *tracker->now, NULL, .call = call });
}

static inline void pop(Tracker *tracker, bool partial)
{
    stacks_pop(tracker->stacks);
    outlet_send(tracker->out,
                &(TraceEvent){ .kind = TRACE_LEAVE, .partial = partial, .time = *tracker->now });
}

static void pop_to(Tracker *tracker, size_t depth, bool partial)
{
    while (stacks_depth(tracker->stacks) > depth)
        pop(tracker, partial);
}

static const Frame *frame_at(const Tracker *tracker, size_t index)
{
    return stacks_frame(tracker->stacks, index);
}

/* Ends the call that the frame at `index` serves, with every tail call of it. */
static void return_from(Tracker *tracker, size_t index)
{
    while (frame_at(tracker, index)->tail)
        index--;
    pop_to(tracker, index, false);
}

static void switch_to(Tracker *tracker, uint32_t stack)
{
    tracker->states[tracker->stacks->current].left_at = ++tracker->switches;
    tracker->states[stack].interrupted = false;
    if (stack == tracker->stacks->current)
        return;
    stacks_switch(tracker->stacks, stack);
    outlet_send(tracker->out,
                &(TraceEvent){ .kind = TRACE_SWITCH, .time = *tracker->now, .stack = stack });
}

/* A free stack of the kind or else, if all are taken, the one that has waited the longest. */
static uint32_t choose_stack(Tracker *tracker, bool of_handler)
{
    uint32_t oldest = tracker->stacks->current == 0;
    for (uint32_t i = 0; i < tracker->stack_count; i++) {
        const StackState *state = &tracker->states[i];
        if (stacks_at(tracker->stacks, i)->depth == 0 && state->of_handler == of_handler)
            return i;
        if (i != tracker->stacks->current && state->left_at < tracker->states[oldest].left_at)
            oldest = i;
    }
    return tracker->stack_count < TRACE_MAX_STACKS ? tracker->stack_count++ : oldest;
}

static void push_root(Tracker *tracker, uint32_t address)
{
    uint32_t holder = holder_of(tracker, address);
    bool of_handler = tracker->states[tracker->stacks->current].of_handler;
    /* A handler may start anywhere, as in a table of jumps. Other code is met in mid-call. */
    bool unseen = holder != NO_ADDRESS && holder != address && !of_handler;
    push(tracker, (Frame){ unseen ? holder : address, NO_ADDRESS, UINT32_MAX, false }, 0, unseen);
}

static void begin_stack(Tracker *tracker, uint32_t address, bool of_handler)
{
    uint32_t stack = choose_stack(tracker, of_handler);
    switch_to(tracker, stack);
    pop_to(tracker, 0, true);
    tracker->states[stack].of_handler = of_handler;
    push_root(tracker, address);
}

/* ---- Changes of flow ---- */

/* Goes back to a task that gave way by a call, if that is where `target` and `sp` belong. */
static bool resume_yielded(Tracker *tracker, uint32_t target, uint32_t sp)
{
    for (uint32_t i = 0; i < tracker->stack_count; i++) {
        const FrameStack *stack = stacks_at(tracker->stacks, i);
        if (stack->depth == 0 || tracker->states[i].interrupted)
            continue;
        const Frame *top = (const Frame *)(const void *)stack->frames + stack->depth - 1;
        if (top->return_address == target && top->sp == sp) {
            switch_to(tracker, i);
            return_from(tracker, stack->depth - 1);
            return true;
        }
    }
    return false;
}

/* A return that skips frames, or that goes to another place than after the call. */
static bool unwind_to(Tracker *tracker, uint32_t target, uint32_t sp)
{
    uint32_t holder = holder_of(tracker, target);
    for (size_t i = stacks_depth(tracker->stacks); i-- > 0;) {
        const Frame *frame = frame_at(tracker, i);
        if (frame->return_address == target) {
            return_from(tracker, i);
            return true;
        }
        if (holder != NO_ADDRESS && holder != target && frame->sp >= sp &&
            holder_of(tracker, frame->function) == holder) {
            while (stacks_depth(tracker->stacks) > i + 1)
                pop(tracker, ((const Frame *)stacks_top(tracker->stacks))->sp != sp);
            return true;
        }
    }
    return false;
}

static G_GNUC_NO_INLINE void jump(Tracker *tracker, uint32_t site, uint32_t target)
{
    uint32_t holder = holder_of(tracker, target);
    if (holder == NO_ADDRESS || tracker->untracked_calls > 0)
        return;
    size_t index = stacks_depth(tracker->stacks) - 1;
    Frame frame = *frame_at(tracker, index);
    /* Functions that jump to each other for ever must not pile up. */
    while (holder_of(tracker, frame_at(tracker, index)->function) != holder &&
           frame_at(tracker, index)->tail)
        index--;
    if (holder_of(tracker, frame_at(tracker, index)->function) == holder) {
        pop_to(tracker, index + 1, false);
        if (target != holder)
            return;
        frame.tail = frame_at(tracker, index)->tail;
        pop(tracker, false);
    } else {
        frame.tail = true;
    }
    frame.function = holder;
    push(tracker, frame, site, false);
}

/* Not inlined, so that a plain call or return pays for none of this. */
static G_GNUC_NO_INLINE void jump_through_register(Tracker *tracker, const Insn *insn,
                                                   uint32_t target, uint32_t sp)
{
    const Frame *top = stacks_top(tracker->stacks);
    bool returns = insn->control == CONTROL_RETURN;
    if (tracker->untracked_calls > 0) {
        tracker->untracked_calls -= returns;
        return;
    }
    if (top->return_address == target && top->sp == sp) {
        return_from(tracker, stacks_depth(tracker->stacks) - 1);
        return;
    }
    uint32_t holder = holder_of(tracker, target);
    if (!returns && holder == holder_of(tracker, insn->address) && top->return_address != target)
        return;
    if (resume_yielded(tracker, target, sp) || unwind_to(tracker, target, sp))
        return;
    if (returns && holder == target && top->sp != sp)
        begin_stack(tracker, target, false);
    else
        jump(tracker, insn->address, target);
}

bool tracker_wants(Tracker *tracker, const Insn *insn)
{
    switch (insn->control) {
    case CONTROL_CALL: /* Into the middle of its own function, it is a far jump. */
        return holder_of(tracker, insn->target) == insn->target ||
               holder_of(tracker, insn->target) == NO_ADDRESS ||
               holder_of(tracker, insn->target) != holder_of(tracker, insn->address);
    case CONTROL_BRANCH:
    case CONTROL_JUMP:
        return holder_of(tracker, insn->target) != holder_of(tracker, insn->address);
    case CONTROL_CALL_REG:
    case CONTROL_JUMP_REG:
    case CONTROL_RETURN:
        return true;
    default:
        return false;
    }
}

void tracker_transfer(Tracker *tracker, const Insn *insn, uint32_t target, uint32_t sp)
{
    const Frame *top = stacks_top(tracker->stacks);
    if (insn_is_call(insn))
        push(tracker, (Frame){ target, insn_end(insn), sp, false }, insn->address, false);
    else if (insn->control == CONTROL_BRANCH || insn->control == CONTROL_JUMP)
        jump(tracker, insn->address, target);
    else if (top->return_address == target && top->sp == sp && !top->tail)
        pop(tracker, false);
    else
        jump_through_register(tracker, insn, target, sp);
}

/* ---- Exceptions ---- */

void tracker_interrupt(Tracker *tracker, uint32_t handler, uint32_t sp)
{
    StackState *state = &tracker->states[tracker->stacks->current];
    state->interrupted = true;
    state->sp = sp;
    begin_stack(tracker, handler, true);
}

void tracker_chain(Tracker *tracker, uint32_t handler)
{
    pop_to(tracker, 0, false);
    begin_stack(tracker, handler, true);
}

void tracker_resume(Tracker *tracker, uint32_t address, uint32_t sp)
{
    /* Start-up code may use the same instruction only to drop to a task. */
    if (tracker->states[tracker->stacks->current].of_handler)
        pop_to(tracker, 0, false);
    const StackState *latest = NULL;
    for (uint32_t i = 0; i < tracker->stack_count; i++) {
        const StackState *state = &tracker->states[i];
        if (state->interrupted && state->sp == sp && (!latest || state->left_at > latest->left_at))
            latest = state;
    }
    if (latest)
        switch_to(tracker, (uint32_t)(latest - tracker->states));
    else if (!resume_yielded(tracker, address, sp))
        begin_stack(tracker, address, false);
}

/* ---- The run ---- */

Tracker *tracker_new(Arena *arena, const Image *image, TraceOutlet *out, const uint64_t *now)
{
    Tracker *tracker = ARENA_NEW(arena, Tracker, 1);
    tracker->image = image;
    tracker->out = out;
    tracker->now = now;
    tracker->stacks = stacks_new(arena, sizeof(Frame));
    tracker->stack_count = 1;
    for (size_t i = 0; i < RECENT_HOLDERS; i++)
        tracker->recent[i].address = tracker->recent[i].holder = NO_ADDRESS;
    return tracker;
}

void tracker_set_task(Tracker *tracker, uint64_t task)
{
    tracker->task = task;
}

void tracker_start(Tracker *tracker, uint32_t address)
{
    push_root(tracker, address);
}

void tracker_finish(Tracker *tracker)
{
    pop_to(tracker, 0, true);
    for (uint32_t i = 0; i < tracker->stack_count; i++) {
        if (stacks_at(tracker->stacks, i)->depth > 0) {
            switch_to(tracker, i);
            pop_to(tracker, 0, true);
        }
    }
    outlet_send(tracker->out, &(TraceEvent){ .kind = TRACE_END, .time = *tracker->now });
}

bool tracker_overflowed(const Tracker *tracker)
{
    return tracker->overflowed;
}
