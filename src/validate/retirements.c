#include "validate/retirements.h"

#include <inttypes.h>

#include "base/file.h"
#include "image/source.h"
#include "profile/rows.h"
#include "sim/measure.h"
#include "validate/stage.h"

typedef struct {
    uint32_t address, line;
    uint64_t cycles;
} Logged;

typedef struct {
    bool open; /* and begun within the log */
    bool was_open;
    uint64_t calls, start;
} OpenCall;

typedef struct {
    Arena *arena;
    Sim *sim;
    HardwareRuns *runs;
    RetiredComparison *result;
    const Logged *log;
    const Measurement *measured;
    OpenCall *calls;
    uint64_t next; /* in the log */
    uint64_t last_cycle, log_cycles;
    Insn previous;
} Lockstep;

const char *insn_class_name(InsnClass timing_class)
{
    static const char *const names[CLASS_COUNT] = {
        [CLASS_ALU] = "alu",
        [CLASS_SHIFT] = "shift",
        [CLASS_MULTIPLY] = "multiply",
        [CLASS_MULTIPLY_HIGH] = "multiply-high",
        [CLASS_DIVIDE] = "divide",
        [CLASS_LOAD] = "load",
        [CLASS_STORE] = "store",
        [CLASS_LOAD_MULTIPLE] = "load-multiple",
        [CLASS_STORE_MULTIPLE] = "store-multiple",
        [CLASS_ATOMIC] = "atomic",
        [CLASS_BRANCH] = "branch",
        [CLASS_JUMP] = "jump",
        [CLASS_JUMP_REG] = "jump-register",
        [CLASS_FLOAT] = "float",
        [CLASS_FENCE] = "fence",
        [CLASS_FENCE_CODE] = "code-fence",
        [CLASS_CACHE_FLUSH] = "cache-flush",
        [CLASS_SYSTEM_REGISTER] = "system-register",
        [CLASS_SYSTEM] = "system",
    };
    return names[timing_class] ? names[timing_class] : "other";
}

static const Logged *read_log(Arena *arena, const char *path, uint64_t *count, Diag *diag)
{
    static const char *const titles[] = { "delta", "cycles", NULL };
    static const char *const address_titles[] = { "pc", "address", NULL };
    static const char remedy[] =
        "give a line for each instruction: its address in hexadecimal, and "
        "the cycles since the one before;\nunpack a compressed log, as in "
        "--retire-log <(xzcat run.trace.xz)";
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, ROWS_MAX_FILE_BYTES, &size, diag);
    const char *text = bytes ? file_decode(scratch, bytes, size) : NULL;
    TextRows rows = { 0 };
    if (!bytes || (text && !rows_split(scratch, path, text, &rows, diag)))
        return NULL;
    const TextRow *heading = rows.count ? rows_take_heading(&rows, titles) : NULL;
    const size_t cycles_at = heading ? row_find_column(heading, titles) : 1;
    const size_t address_at = heading ? row_find_column(heading, address_titles) : 0;
    Logged *log = ARENA_NEW(arena, Logged, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        const TextRow *row = &rows.rows[i];
        uint64_t address = 0;
        if ((!heading && row->field_count != 2) ||
            !rows_number(row_field(row, address_at), 16, &address) || address > UINT32_MAX ||
            !rows_number(row_field(row, cycles_at), 10, &log[i].cycles) ||
            log[i].cycles > UINT32_MAX) {
            diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, row->line }, remedy,
                     "this line is not of the form PC DELTA");
            return NULL;
        }
        log[i].address = (uint32_t)address & ~1U;
        log[i].line = row->line;
    }
    *count = rows.count;
    if (rows.count == 0)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, remedy, "this is no retirement log");
    return rows.count ? log : NULL;
}

static const char *disassemble(const Lockstep *lockstep, const Insn *insn)
{
    g_autoptr(GString) text = g_string_new(NULL);
    sim_config(lockstep->sim)->isa->disassemble(insn, text);
    return arena_strdup(lockstep->arena, text->str);
}

static RetiredInsn describe(const Lockstep *lockstep, const Insn *insn, uint64_t simulated,
                            uint64_t measured)
{
    return (RetiredInsn){ lockstep->next + 1,
                          lockstep->log[lockstep->next].line,
                          insn->address,
                          disassemble(lockstep, insn),
                          disassemble(lockstep, &lockstep->previous),
                          insn->timing_class,
                          simulated,
                          measured };
}

static void tally(RetiredTally *sum, uint64_t simulated, uint64_t measured)
{
    sum->instructions++;
    sum->differing += simulated != measured;
    sum->simulated += simulated;
    sum->measured += measured;
}

/* The simulator says where calls begin and end, and the log how long they take. */
static void time_calls(Lockstep *lockstep, bool in_log)
{
    for (size_t i = 0; i < lockstep->runs->count; i++) {
        const Measurement *measured = &lockstep->measured[i];
        OpenCall *call = &lockstep->calls[i];
        const bool ended = measured->call_count > call->calls;
        if (ended && call->open)
            hardware_runs_add(lockstep->runs, i, lockstep->log_cycles - call->start,
                              lockstep->log[lockstep->next].line);
        if (ended || !call->was_open)
            *call = (OpenCall){ measured->open && in_log, measured->open, measured->call_count,
                                lockstep->log_cycles };
    }
}

static void retired(void *context, const SimStep *step)
{
    Lockstep *lockstep = context;
    RetiredComparison *result = lockstep->result;
    const Insn *insn = step->insn;
    const Logged *logged = &lockstep->log[lockstep->next];
    const uint64_t cycles = step->cycles - lockstep->last_cycle;
    const bool in_log = insn->address == logged->address;
    if (lockstep->next > 0 && !in_log) {
        result->parting = describe(lockstep, insn, insn->address, logged->address);
        sim_stop(lockstep->sim);
        return;
    }
    if (lockstep->next > 0) { /* the first line's delta is from nothing */
        tally(&result->total, cycles, logged->cycles);
        tally(&result->classes[insn->timing_class], cycles, logged->cycles);
        if (cycles != logged->cycles && result->first_difference.number == 0)
            result->first_difference = describe(lockstep, insn, cycles, logged->cycles);
        lockstep->log_cycles += logged->cycles;
    }
    time_calls(lockstep, in_log);
    lockstep->last_cycle = step->cycles;
    lockstep->previous = *insn;
    lockstep->next += in_log;
    if (lockstep->next == result->logged)
        sim_stop(lockstep->sim);
}

const RetiredComparison *retirements_compare(Arena *arena, const SimConfig *config,
                                             HardwareRuns *runs, uint64_t max_cycles, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    RetiredComparison *result = ARENA_NEW(arena, RetiredComparison, 1);
    result->path = runs->path;
    Lockstep lockstep = { arena,
                          stage_quiet_sim(scratch, config),
                          runs,
                          result,
                          read_log(scratch, runs->path, &result->logged, diag),
                          .calls = ARENA_NEW(scratch, OpenCall, runs->count) };
    if (!lockstep.log)
        return NULL;
    Measurement *functions = ARENA_NEW(scratch, Measurement, runs->count);
    for (size_t i = 0; i < runs->count; i++)
        functions[i].address = runs->entries[i].address;
    lockstep.measured = measure_functions(scratch, lockstep.sim, functions, runs->count);
    const SimObserver observer = { .context = &lockstep, .detailed = true, .retired = retired };
    sim_add_observer(lockstep.sim, &observer);
    sim_run(lockstep.sim, max_cycles);
    if (lockstep.next > 0)
        return result;
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ runs->path, lockstep.log->line },
             "check that the log is of this ELF file, and cut off what a boot ROM ran",
             "the program never comes to 0x%08" PRIx32 ", where the log begins",
             lockstep.log->address);
    return NULL;
}

void retirements_diagnose(const RetiredComparison *comparison, const Image *image,
                          const Target *target, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const RetiredInsn *first = &comparison->first_difference;
    const RetiredInsn *parting = &comparison->parting;
    if (first->number > 0)
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ comparison->path, first->line },
                 arena_printf(arena,
                              "the target '%s' is at fault; correct what it says of the class %s, "
                              "or of `%s` before it",
                              target->name, insn_class_name(first->timing_class),
                              first->previous_text),
                 "`%s` at %s took %" PRIu64 " cycles in the log and %" PRIu64 " in the model",
                 first->text, image_address_name(image, arena, first->address), first->measured,
                 first->simulated);
    if (parting->number > 0)
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ comparison->path, parting->line },
                 "check that the log is of this ELF file, and give its devices and interrupts in "
                 "--stimulus",
                 "after `%s` the log goes to %s, but the simulator to %s", parting->previous_text,
                 image_address_name(image, arena, (uint32_t)parting->measured),
                 image_address_name(image, arena, parting->address));
    else if (comparison->total.instructions + 1 < comparison->logged)
        diag_add(diag, DIAG_NOTE, (DiagPlace){ comparison->path, 0 }, NULL,
                 "the simulated run ends %" PRIu64 " instructions before the log does",
                 comparison->logged - comparison->total.instructions - 1);
}
