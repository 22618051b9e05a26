/* The main loop, which shares time out among the engine, the interpreter and the system. */
#include <stdarg.h>

#include "base/count.h"
#include "sim/engine.h"
#include "sim/machine.h"
#include "sim/tally.h"

enum {
    PROGRESS_CYCLES = 1 << 20,
    MAX_TRANSLATION_BYTES = 192 << 20,
};

static void end_run(Sim *sim, SimEnd end, const char *cause)
{
    sim->horizon = 0;
    if (sim->outcome.end == SIM_RUNNING || sim->outcome.end == SIM_STOPPED)
        sim->outcome = (SimOutcome){ .end = end, .cause = cause };
}

void sim_stop(Sim *sim)
{
    end_run(sim, SIM_STOPPED, NULL);
}

void sim_exit(Sim *sim, int32_t status)
{
    end_run(sim, SIM_EXITED, NULL);
    sim->outcome.exit_status = status;
}

void sim_fail(Sim *sim, const char *cause_format, ...)
{
    va_list arguments;
    va_start(arguments, cause_format);
    g_vsnprintf(sim->cause, sizeof sim->cause, cause_format, arguments);
    va_end(arguments);
    end_run(sim, SIM_FAULTED, sim->cause);
}

/* ---- Translations ---- */

static GHashTable *adopt_table(Arena *arena, GHashTable *table)
{
    return arena_adopt(arena, table, (GDestroyNotify)g_hash_table_unref);
}

static void retranslate(Sim *sim)
{
    timing_collect(sim);
    machine_detach(sim);
    memory_unmark_all(&sim->memory);
    sim->must_retranslate = false;

    Translations *translations = &sim->translations;
    arena_free(translations->arena);
    memset(translations, 0, sizeof *translations);
    translations->arena = arena_new();
    translations->insns = adopt_table(translations->arena, block_insn_table_new());
    translations->blocks = adopt_table(translations->arena, block_table_new());
    translations->nodes = adopt_table(translations->arena, timing_node_table_new());
    translations->jumps = adopt_table(translations->arena, timing_jump_table_new());
    translations->live_flags = adopt_table(translations->arena, g_hash_table_new(NULL, NULL));
}

Node *machine_node(Sim *sim, BlockKind kind)
{
    Path *via = sim->via;
    if (via != NULL && via->next[kind] != NULL)
        return via->next[kind];

    const Machine *machine = &sim->machine;
    const Block *block =
        block_find(sim, kind, kind == BLOCK_FAST && via != NULL && via->exit->runs_next);
    Node *node = timing_node(sim, block, via != NULL ? &via->state : &machine->core);
    if (via == NULL || (kind == BLOCK_SINGLE && block->insn_count == 0))
        return node;
    via->next[kind] = node;
    if (kind == BLOCK_FAST && !via->spins && machine->pc != machine->return_address)
        *((via->exit->observers | sim->burst_observers) == 0 ? &via->code : &via->observed_code) =
            block->code;
    return node;
}

/* ---- Time between instructions ---- */

void sim_sleep(Sim *sim)
{
    sim->machine.asleep = true;
}

void sim_wake(Sim *sim)
{
    sim->machine.asleep = false;
}

bool sim_is_asleep(const Sim *sim)
{
    return sim->machine.asleep;
}

static uint32_t answer_typically(void *context G_GNUC_UNUSED, const Question *question)
{
    return question->typical;
}

void sim_exception(Sim *sim, const CoreException *exception, uint32_t number, IsaMode mode)
{
    Machine *machine = &sim->machine;
    const uint32_t from_pc = machine->pc;
    machine_detach(sim);
    CoreCost cost;
    core_exception(sim->config.core, &machine->core, exception, &(Oracle){ NULL, answer_typically },
                   &cost);

    if (exception->phase != EXCEPTION_LAZY_SAVE) {
        machine->pc = exception->next_pc;
        machine->mode = mode;
        machine->asleep = false;
    }
    if (exception->phase == EXCEPTION_ENTRY)
        callstack_push(&machine->calls, from_pc, FRAME_EXCEPTION);
    else if (exception->phase == EXCEPTION_RETURN)
        callstack_pop(&machine->calls, FRAME_EXCEPTION, SIM_MAX_FRAMES);

    PmuCounts events = { 0 };
    tally_exception(&events, exception->phase, &cost);
    machine_pause(sim, (SimPause){ .phase = exception->phase,
                                   .number = number,
                                   .from_pc = from_pc,
                                   .events = &events });
}

static void sleep_until(Sim *sim, uint64_t cycle)
{
    Machine *machine = &sim->machine;
    machine_detach(sim);
    machine->core = core_idle_state(sim->config.core, machine->pc);
    PmuCounts events = { 0 };
    events.of[PMU_CYCLES] = events.of[PMU_SLEEP_CYCLES] = cycle - machine->cycles;
    machine_pause(sim, (SimPause){ .sleep = true, .from_pc = machine->pc, .events = &events });
}

static void attend(Sim *sim)
{
    machine_call_system(sim);
    const uint64_t stimulus_due = devices_attend(sim->devices, sim->system, sim->system_state);
    const uint64_t system_due = sim->system->attend(sim, sim->system_state);
    sim->machine.due = MAX(MIN(stimulus_due, system_due), sim->machine.cycles + 1);
}

/* ---- Running ---- */

/* The engine learns a block's time only after running it, so it keeps this far from a deadline. */
static uint64_t margin(const Sim *sim)
{
    return (uint64_t)BLOCK_MAX_INSNS * sim->slowest_step;
}

static void run_engine(Sim *sim, uint64_t deadline)
{
    Node *node = machine_node(sim, BLOCK_FAST);
    sim->horizon = MIN(deadline - margin(sim), sim->machine.cycles + ENGINE_MAX_CYCLES);
    const uint32_t uop = node->block->code != NULL ? engine_run(sim, node) : 0;
    if (uop != ENGINE_DONE)
        machine_step(sim, uop);
}

static void execute(Sim *sim, uint64_t deadline)
{
    const Machine *machine = &sim->machine;
    if (G_UNLIKELY(sim->must_retranslate || sim->memory.code_changed ||
                   sim->translations.bytes > MAX_TRANSLATION_BYTES))
        retranslate(sim);
    if (sim->detailed || deadline - machine->cycles <= margin(sim))
        machine_step(sim, 0);
    else
        run_engine(sim, deadline);

    if (machine->in_call && machine->pc == machine->return_address &&
        machine_sp(sim) >= machine->return_sp)
        end_run(sim, SIM_RETURNED, NULL);
    else if (machine->due == SIM_NEVER && sim->via != NULL && sim->via->spins)
        end_run(sim, SIM_STUCK, "the program jumps to itself, and no interrupt can come");
}

static void report_progress(Sim *sim)
{
    sim->next_progress = count_add(sim->machine.cycles, PROGRESS_CYCLES);
    if (sim->config.progress != NULL && !sim->config.progress(sim->config.context, sim))
        sim_stop(sim);
}

SimOutcome sim_run(Sim *sim, uint64_t cycle_limit)
{
    const Machine *machine = &sim->machine;
    if (sim->outcome.end == SIM_STOPPED || sim->outcome.end == SIM_LIMIT)
        sim->outcome.end = SIM_RUNNING;
    /* Far beyond any run, but it keeps a sleep from making the count wrap. */
    cycle_limit = MIN(cycle_limit, (uint64_t)INT64_MAX);
    sim->next_progress = count_add(machine->cycles, PROGRESS_CYCLES);

    while (sim->outcome.end == SIM_RUNNING) {
        const uint64_t deadline = MIN(machine->due, cycle_limit);
        if (G_LIKELY(machine->cycles < MIN(deadline, sim->next_progress) && !machine->asleep))
            execute(sim, deadline);
        else if (machine->cycles >= cycle_limit)
            end_run(sim, SIM_LIMIT, NULL);
        else if (machine->cycles >= sim->next_progress)
            report_progress(sim);
        else if (machine->cycles >= machine->due)
            attend(sim);
        else if (machine->due == SIM_NEVER)
            end_run(sim, SIM_STUCK, "the core sleeps, and no interrupt can wake it");
        else
            sleep_until(sim, deadline);
    }
    return sim->outcome;
}

void sim_jump(Sim *sim, uint32_t address, const CoreState *state)
{
    Machine *machine = &sim->machine;
    sim->via = NULL;
    sim->outcome = (SimOutcome){ .end = SIM_RUNNING };
    machine->pc = address & ~sim->config.isa->abi.code_address_tag;
    machine->mode = 0;
    machine->core = state != NULL ? *state : core_idle_state(sim->config.core, machine->pc);
    machine->asleep = machine->in_call = false;
    machine->due = 0;
}

void sim_call(Sim *sim, uint32_t function, uint32_t return_address, const CoreState *state)
{
    Machine *machine = &sim->machine;
    const Abi *abi = &sim->config.isa->abi;
    sim_jump(sim, function, state);
    return_address &= ~abi->code_address_tag;
    sim->must_retranslate |= machine->return_address != return_address;
    machine->in_call = true;
    machine->return_address = return_address;
    machine->return_sp = machine_sp(sim);
    machine->registers[abi->link] = return_address | abi->code_address_tag;
}
