#include "validate/hardware_runs.h"

#include <inttypes.h>

#include "base/file.h"
#include "image/place.h"
#include "profile/rows.h"

enum { MAX_UNKNOWN_NAMES = 10 };

const char *measured_kind_name(MeasuredKind kind)
{
    static const char *const names[] = { "table", "hooks", "retirements" };
    return names[kind];
}

HardwareRuns *hardware_runs_new(Arena *arena, MeasuredKind kind, const char *path,
                                const ValidatedEntry *entries, size_t count)
{
    const HardwareRuns runs = { kind, path, entries, ARENA_NEW(arena, MeasuredCalls, count),
                                count };
    return ARENA_COPY(arena, HardwareRuns, &runs, 1);
}

void hardware_runs_add(HardwareRuns *runs, size_t entry, uint64_t cycles, uint32_t line)
{
    MeasuredCalls *calls = &runs->calls[entry];
    if (calls->observed.runs == 0 || cycles > calls->observed.max)
        calls->max_line = line;
    if (calls->observed.runs == 0 || cycles < calls->observed.min)
        calls->min_line = line;
    observed_add(&calls->observed, cycles);
}

bool hardware_runs_above(const HardwareRuns *runs, size_t entry)
{
    const BoundResult *bound = runs->entries[entry].bound;
    return bound->bounded && runs->calls[entry].observed.max > bound->wcet;
}

bool hardware_runs_below(const HardwareRuns *runs, size_t entry)
{
    const BoundResult *bound = runs->entries[entry].bound;
    const Observed *seen = &runs->calls[entry].observed;
    return bound->bounded && runs->kind != MEASURED_BY_HOOKS && seen->runs > 0 &&
           seen->min < bound->bcet;
}

/* ---- A table ---- */

/* `runs->count` for another function. A name that is none at all may be a misspelt entry. */
static size_t entry_named(const HardwareRuns *runs, const Image *image, const char *name,
                          uint32_t line, GHashTable *unknown, Diag *diag)
{
    ImagePlace place;
    if (!image_find_code(image, name, (DiagPlace){ 0 }, NULL, &place)) {
        if (g_hash_table_size(unknown) < MAX_UNKNOWN_NAMES &&
            g_hash_table_add(unknown, (char *)name))
            diag_add(diag, DIAG_WARNING, (DiagPlace){ runs->path, line },
                     "spell it as the ELF file does, or give its address",
                     "'%s' names no one function of the program, so its rows are left out", name);
        return runs->count;
    }
    size_t entry = 0;
    while (entry < runs->count && runs->entries[entry].address != place.address)
        entry++;
    return entry;
}

static bool refuse_row(const HardwareRuns *runs, uint32_t line, const char *trouble, Diag *diag)
{
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ runs->path, line },
             "give a row for each call, under a heading with the columns function and cycles", "%s",
             trouble);
    return false;
}

bool hardware_runs_read_table(HardwareRuns *runs, const Image *image, uint64_t overhead, Diag *diag)
{
    static const char *const cycle_titles[] = { "cycles", "cycle_count", "cyccnt", "mcycle", NULL };
    static const char *const name_titles[] = { "function", "entry", "name", "task", NULL };
    g_autoptr(Arena) arena = arena_new();
    const char *text = file_read_text(arena, runs->path, ROWS_MAX_FILE_BYTES, diag);
    TextRows rows;
    if (!text || !rows_split(arena, runs->path, text, &rows, diag))
        return false;
    const TextRow *heading = rows_take_heading(&rows, cycle_titles);
    const size_t cycles_at = heading ? row_find_column(heading, cycle_titles) : 0;
    const size_t name_at = heading ? row_find_column(heading, name_titles) : ROWS_NO_COLUMN;
    if (rows.count == 0)
        return refuse_row(runs, 0, "the file has no measurements", diag);
    if (name_at == ROWS_NO_COLUMN && runs->count > 1)
        return refuse_row(runs, 0, "there are several entries, and no column says which was timed",
                          diag);
    GHashTable *unknown = arena_hash_table(arena, g_str_hash, g_str_equal);
    for (const TextRow *row = rows.rows; row < rows.rows + rows.count; row++) {
        uint64_t cycles = 0;
        if (row->field_count > (heading ? heading->field_count : 1))
            return refuse_row(runs, row->line, "this line has more columns than a heading names",
                              diag);
        if (!rows_number(row_field(row, cycles_at), 10, &cycles) || cycles > INT64_MAX)
            return refuse_row(runs, row->line, "this line's cycles are no plain whole number",
                              diag);
        if (cycles < overhead)
            return refuse_row(runs, row->line, "this line has fewer cycles than the overhead",
                              diag);
        const size_t entry =
            name_at == ROWS_NO_COLUMN
                ? 0
                : entry_named(runs, image, row_field(row, name_at), row->line, unknown, diag);
        if (entry < runs->count)
            hardware_runs_add(runs, entry, cycles - overhead, row->line);
    }
    return true;
}

/* ---- A log of hooks ---- */

typedef struct {
    uint64_t function, start;
    bool partial;
} OpenCall;

/* A task or an interrupt. Its clock stands while others run. */
typedef struct {
    uint64_t time;
    GArray *calls;
} CallStackClock;

typedef struct {
    TraceSink sink;
    Arena *arena;
    HardwareRuns *runs;
    CallStackClock stacks[TRACE_MAX_STACKS];
    uint32_t current;
} HookTimer;

static void take(TraceSink *sink, const TraceEvent *event)
{
    HookTimer *timer = (HookTimer *)sink;
    CallStackClock *stack = &timer->stacks[timer->current];
    stack->time += event->spent[0];
    stack->calls = stack->calls ? stack->calls : arena_array(timer->arena, sizeof(OpenCall));
    if (event->kind == TRACE_SWITCH) {
        timer->current = event->stack;
    } else if (event->kind == TRACE_ENTER) {
        const OpenCall call = { event->call.function, stack->time, event->partial };
        g_array_append_val(stack->calls, call);
    } else if (event->kind == TRACE_LEAVE && stack->calls->len > 0) {
        const OpenCall call = g_array_index(stack->calls, OpenCall, stack->calls->len - 1);
        g_array_set_size(stack->calls, stack->calls->len - 1);
        for (size_t i = 0; i < timer->runs->count && !call.partial && !event->partial; i++)
            if (timer->runs->entries[i].address == call.function)
                hardware_runs_add(timer->runs, i, stack->time - call.start, 0);
    }
}

bool hardware_runs_read_hooks(HardwareRuns *runs, const Image *image, const HookLogSpec *spec,
                              Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const SymbolList *symbols = symbol_list_load(arena, image_info(image)->path, diag);
    HookLog *log = symbols ? hook_log_open(arena, runs->path, spec, symbols, diag) : NULL;
    if (!log)
        return false;
    HookTimer *timer = ARENA_NEW(arena, HookTimer, 1);
    timer->sink.take = take;
    timer->arena = arena;
    timer->runs = runs;
    hook_log_play(log, &timer->sink, diag);
    return true;
}

void hardware_runs_diagnose(const HardwareRuns *runs, const Target *target, Diag *diag)
{
    g_autofree char *remedy = g_strdup_printf(
        "unless the call was interrupted, the measuring adds time or an annotation is wrong,\n"
        "the target '%s' does not describe this hardware: check its wait states and caches",
        target->name);
    for (size_t i = 0; i < runs->count; i++) {
        const ValidatedEntry *entry = &runs->entries[i];
        const MeasuredCalls *calls = &runs->calls[i];
        if (calls->observed.runs == 0)
            diag_add(diag, DIAG_WARNING, (DiagPlace){ runs->path, 0 }, NULL,
                     "the file has no whole call of %s", entry->name);
        if (hardware_runs_above(runs, i))
            diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ runs->path, calls->max_line }, remedy,
                     "%s was measured at %" PRIu64 " cycles, more than its WCET of %" PRIu64,
                     entry->name, calls->observed.max, entry->bound->wcet);
        if (hardware_runs_below(runs, i))
            diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ runs->path, calls->min_line }, remedy,
                     "%s was measured at %" PRIu64 " cycles, less than its BCET of %" PRIu64,
                     entry->name, calls->observed.min, entry->bound->bcet);
    }
}
