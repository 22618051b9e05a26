#include "profile/hook_log.h"

#include <inttypes.h>

enum {
    MAX_NESTED_HANDLERS = 64,
    MAX_TASKS = TRACE_MAX_STACKS - MAX_NESTED_HANDLERS,
    MAX_LOST_EXITS = 256,        /* in a row */
    TI_CORE_M4 = 3,              /* its timer runs at twice the core's clock */
    RECORDER_TIMER_TAG = 0xcb00, /* plus the width of its timer: see runtime/ */
    CALIBRATION_OF_ENTRY = 1,
};

typedef struct {
    uint64_t function;
    uint32_t handlers; /* of this frame and those below it */
} Frame;

typedef struct {
    uint64_t id;
    uint32_t index;
    GArray *frames;
    GArray *open_at_start; /* functions, innermost first */
    bool has_run;
} Task;

/* The records are walked twice. The first walk only finds the calls that were open at the start. */
struct HookLog {
    Arena *arena;
    HookLogSpec spec;
    const SymbolList *symbols;
    HookRecords records;
    TraceInfo info;
    uint64_t first_task;
    GHashTable *tasks_by_id;
    GPtrArray *tasks;

    TraceOutlet out; /* with no sink in the first walk */
    Task *task;
    uint32_t stack;
    uint64_t ticks, time;
    const HookRecord *first_unpaired;
    size_t unpaired;
};

static void send(HookLog *log, TraceEvent event)
{
    event.time = log->time;
    if (log->out.next)
        outlet_send(&log->out, &event);
}

static const Frame *frame_at(const Task *task, size_t index)
{
    return &g_array_index(task->frames, Frame, index);
}

static uint32_t open_handlers(const Task *task)
{
    return task->frames->len > 0 ? frame_at(task, task->frames->len - 1)->handlers : 0;
}

/* Handlers' stacks are numbered after those of all tasks. */
static void follow_stack(HookLog *log)
{
    uint32_t handlers = open_handlers(log->task);
    uint32_t stack = handlers > 0 ? log->tasks->len + handlers - 1 : log->task->index;
    if (stack != log->stack)
        send(log, (TraceEvent){ .kind = TRACE_SWITCH, .stack = stack });
    log->stack = stack;
}

static void enter(HookLog *log, uint64_t function, bool partial)
{
    uint32_t handlers = open_handlers(log->task) + address_set_holds(log->spec.handlers, function);
    Frame frame = { function, MIN(handlers, MAX_NESTED_HANDLERS) };
    g_array_append_val(log->task->frames, frame);
    follow_stack(log);
    TraceCall call = { .function = function,
                       .task = handlers ? TRACE_HANDLER_TASK : log->task->id };
    send(log, (TraceEvent){ .kind = TRACE_ENTER, .partial = partial, .call = call });
}

static void leave(HookLog *log, bool partial)
{
    send(log, (TraceEvent){ .kind = TRACE_LEAVE, .partial = partial });
    g_array_set_size(log->task->frames, log->task->frames->len - 1);
    follow_stack(log);
}

static void note_unpaired(HookLog *log, const HookRecord *record)
{
    if (log->out.next && log->unpaired++ == 0)
        log->first_unpaired = record;
}

static void exit_function(HookLog *log, const HookRecord *record, uint64_t function)
{
    Task *task = log->task;
    size_t depth = task->frames->len;
    if (depth == 0 && !log->out.next) {
        g_array_append_val(task->open_at_start, function);
        return;
    }
    for (size_t lost = 0; lost < MIN(depth, MAX_LOST_EXITS); lost++) {
        if (frame_at(task, depth - 1 - lost)->function != function)
            continue;
        for (; lost > 0; lost--) {
            note_unpaired(log, record);
            leave(log, true);
        }
        leave(log, false);
        return;
    }
    note_unpaired(log, record);
}

static Task *find_task(HookLog *log, uint64_t id)
{
    Task *task = g_hash_table_lookup(log->tasks_by_id, &id);
    if (task)
        return task;
    task = ARENA_NEW(log->arena, Task, 1);
    *task = (Task){ id, log->tasks->len, arena_array(log->arena, sizeof(Frame)),
                    arena_array(log->arena, sizeof(uint64_t)), false };
    g_hash_table_insert(log->tasks_by_id, &task->id, task);
    g_ptr_array_add(log->tasks, task);
    return task;
}

static void switch_task(HookLog *log, uint64_t id)
{
    /* Handlers that are open, such as the one that switches, go on and return to the next task. */
    g_autoptr(GArray) carried = g_array_new(FALSE, FALSE, sizeof(Frame));
    for (Task *old = log->task; old && open_handlers(old) > 0;) {
        g_array_append_vals(carried, frame_at(old, old->frames->len - 1), 1);
        g_array_set_size(old->frames, old->frames->len - 1);
    }
    Task *task = log->task = find_task(log, id);
    if (log->out.next && !task->has_run) {
        for (guint i = task->open_at_start->len; i-- > 0;)
            enter(log, g_array_index(task->open_at_start, uint64_t, i), true);
        task->has_run = true;
    }
    for (guint i = carried->len; i-- > 0;)
        g_array_append_val(task->frames, g_array_index(carried, Frame, i));
    follow_stack(log);
}

static void pass_time(HookLog *log, const HookRecord *from, const HookRecord *to, bool after_entry)
{
    const HookLogSpec *spec = &log->spec;
    uint64_t ticks = spec->layout.counts_down ? from->time - to->time : to->time - from->time;
    ticks &= UINT64_MAX >> (64 - log->records.timer_bits);
    if (from->kind != HOOK_TASK)
        ticks -= MIN(ticks, after_entry ? spec->entry_cost : spec->exit_cost);
    log->ticks += ticks;
    uint64_t time = log->ticks / MAX(spec->layout.ticks_per_cycle, 1);
    log->out.unsent[0] += time - log->time;
    log->time = time;
}

/* Returns the record at which a limit was passed, or NULL. */
static const HookRecord *walk(HookLog *log)
{
    const HookRecord *previous = NULL;
    bool entered = false;
    switch_task(log, log->first_task);
    for (size_t i = 0; i < log->records.count; i++) {
        const HookRecord *record = &log->records.records[i];
        if (record->kind == HOOK_CALIBRATION)
            continue;
        if (previous && log->out.next)
            pass_time(log, previous, record, entered);
        previous = record;

        const ListedSymbol *symbol = symbol_list_at(log->symbols, record->function);
        uint64_t function = symbol ? symbol->address : record->function;
        size_t depth = log->task->frames->len;
        entered =
            record->kind == HOOK_ENTRY && (log->records.has_kinds || depth == 0 ||
                                           frame_at(log->task, depth - 1)->function != function);
        if (record->kind == HOOK_TASK)
            switch_task(log, record->function);
        else if (entered)
            enter(log, function, false);
        else
            exit_function(log, record, function);
        if (!log->out.next && (log->tasks->len > MAX_TASKS ||
                               depth + log->task->open_at_start->len >= TRACE_MAX_DEPTH / 2))
            return record;
    }
    return NULL;
}

/* ---- Opening and playing ---- */

static void calibrate(HookLog *log, const HookRecord *record)
{
    HookLogSpec *spec = &log->spec;
    if (record->function == TI_CORE_M4 && spec->layout.ticks_per_cycle == 0)
        spec->layout.ticks_per_cycle = 2;
    uint64_t bits = record->function - RECORDER_TIMER_TAG;
    if (bits > 0 && bits <= 32 && spec->layout.timer_bits == 0)
        log->records.timer_bits = (uint32_t)bits;
    if (spec->cost_given)
        return;
    if (record->site == CALIBRATION_OF_ENTRY)
        spec->entry_cost = record->time;
    else
        spec->exit_cost = record->time;
}

static bool survey(HookLog *log, Diag *diag)
{
    size_t calls = 0;
    size_t known = 0;
    for (size_t i = 0; i < log->records.count; i++) {
        const HookRecord *record = &log->records.records[i];
        if (record->kind == HOOK_CALIBRATION) {
            calibrate(log, record);
        } else if (record->kind == HOOK_TASK) {
            log->first_task = log->info.has_tasks ? log->first_task : record->site;
            log->info.has_tasks = true;
        } else {
            calls++;
            known += symbol_list_at(log->symbols, record->function) != NULL;
        }
    }
    DiagPlace place = { log->records.path, 0 };
    if (calls == 0)
        diag_add(diag, DIAG_BAD_INPUT, place,
                 "check that the hooks were armed, and what was dumped",
                 "the log holds no entry or exit");
    else if (known < calls)
        diag_add(diag, known ? DIAG_WARNING : DIAG_BAD_INPUT, place,
                 "check that the symbols are of the program that ran, and check --layout",
                 "%zu of %zu records name an address that is in no function", calls - known, calls);
    return known > 0;
}

HookLog *hook_log_open(Arena *arena, const char *path, const HookLogSpec *spec,
                       const SymbolList *symbols, Diag *diag)
{
    static const char *const metrics[] = { "TICKS" };
    HookLog *log = ARENA_NEW(arena, HookLog, 1);
    *log = (HookLog){
        .arena = arena,
        .spec = *spec,
        .symbols = symbols,
        .info = { .metrics = metrics, .metric_count = 1, .clock_hz = spec->clock_hz },
        .tasks_by_id = arena_hash_table(arena, g_int64_hash, g_int64_equal),
        .tasks = arena_ptr_array(arena),
    };
    if (!hook_records_read(arena, path, &spec->layout, symbols, &log->records, diag) ||
        !survey(log, diag))
        return NULL;
    const HookRecord *excess = walk(log);
    if (!excess)
        return log;
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, excess->line },
             "check the codes of entry, exit and task in --layout",
             "by record %td there are over %d tasks, or calls nest over %d deep",
             excess - log->records.records + 1, MAX_TASKS, TRACE_MAX_DEPTH / 2);
    return NULL;
}

const TraceInfo *hook_log_info(const HookLog *log)
{
    return &log->info;
}

static void close_calls(HookLog *log, Task *task)
{
    log->task = task;
    if (task->frames->len > 0)
        follow_stack(log);
    while (task->frames->len > 0)
        leave(log, true);
}

void hook_log_play(HookLog *log, TraceSink *sink, Diag *diag)
{
    for (guint i = 0; i < log->tasks->len; i++)
        g_array_set_size(((Task *)g_ptr_array_index(log->tasks, i))->frames, 0);
    log->out = (TraceOutlet){ .next = sink, .metric_count = 1 };
    log->task = NULL;
    log->stack = 0;
    walk(log);
    close_calls(log, log->task);
    for (guint i = 0; i < log->tasks->len; i++)
        close_calls(log, g_ptr_array_index(log->tasks, i));
    send(log, (TraceEvent){ .kind = TRACE_END });

    if (log->unpaired > 0)
        diag_add(diag, DIAG_WARNING, (DiagPlace){ log->records.path, log->first_unpaired->line },
                 "this follows from longjmp, from lost records, or from task switches not logged",
                 "entries and exits fail to pair up in %zu places, first at record %td",
                 log->unpaired, log->first_unpaired - log->records.records + 1);
}
