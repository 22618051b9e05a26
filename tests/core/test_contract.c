/* What core/core.h promises an analysis, held against whole runs on every RISC-V core. */
#include "base/file.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"

enum { WINDOW = 10, MAX_WINDOWS = 150, MAX_INSTRUCTIONS = 25000, MAX_ACCESSES = 13 };

typedef struct {
    Execution execution;
    DataAccess accesses[MAX_ACCESSES], recent_stores[HARDWARE_RECENT_STORES];
} Record;

typedef struct {
    Sim *sim;
    const Core *core;
    CoreCode code;
    DataAccess recent_stores[HARDWARE_RECENT_STORES];
    uint32_t latest_fetch; /* the line, or UINT32_MAX if something else came after it */

    /* The instructions after a call or return, and the hardware as that left it. */
    const Insn *transfer;
    Hardware *at_transfer, *scratch;
    Record window[WINDOW];
    size_t recorded, windows;
    uint64_t window_cycles;
} Checker;

static bool read_code(const void *sim, uint32_t address, uint16_t *halfword)
{
    if (!sim_read((Sim *)sim, address, halfword, sizeof *halfword))
        *halfword = 0;
    return true;
}

/* ---- Questions are the listed accesses, in order ---- */

static uint32_t line_of(const Checker *checker, uint32_t address)
{
    return address / target_cache(core_target(checker->core), PORT_CODE, 0)->line_bytes;
}

static void check_unasked(const Checker *checker, const SimStep *step, const CoreAccess *access)
{
    const Target *target = core_target(checker->core);
    bool excused = !access->certain;
    if (access->kind == ASK_FETCH) {
        excused |= line_of(checker, access->address) == checker->latest_fetch;
    } else if (access->kind == ASK_LOAD || access->kind == ASK_STORE) {
        const Region *region = target_region_at(target, step->accesses[access->access].address);
        excused |= !region_timing(target, region)->cached[PORT_DATA];
    }
    if (!excused)
        fail_msg("%#x: slot %d is certain, but was not asked", step->insn->address, access->slot);
}

static void check_accesses(Checker *checker, const SimStep *step, const CoreInsn *insn)
{
    const Target *target = core_target(checker->core);
    const bool unified = target_cache(target, PORT_CODE, 0) == target_cache(target, PORT_DATA, 0);
    CoreAccess listed[CORE_MAX_ACCESSES];
    const size_t count = core_accesses(checker->core, insn, &checker->code, listed);
    size_t next = 0;
    for (size_t i = 0; i < step->answer_count; i++) {
        const Question *question = &step->answers[i].question;
        assert_true(core_question_kinds(checker->core) >> question->kind & 1);
        if (question->kind > ASK_FLUSH_DATA)
            continue;
        while (next < count && listed[next].slot != question->slot)
            check_unasked(checker, step, &listed[next++]);
        if (next == count || listed[next].kind != question->kind ||
            listed[next].address != question->address || listed[next].access != question->access)
            fail_msg("%#x: slot %d is not listed there", step->insn->address, question->slot);
        next++;
        if (question->kind == ASK_FETCH)
            checker->latest_fetch = line_of(checker, question->address);
        else if (question->kind == ASK_FLUSH_CODE || unified)
            checker->latest_fetch = UINT32_MAX;
    }
    while (next < count)
        check_unasked(checker, step, &listed[next++]);
}

static void check_cost(const Checker *checker, const CoreCost *cost)
{
    uint32_t cycles = 0;
    for (CycleCause cause = CAUSE_ISSUE; cause < CAUSE_COUNT; cause++)
        cycles += cost->causes[cause];
    assert_int_equal(cycles, cost->cycles);
    assert_int_equal(cost->causes[CAUSE_ISSUE], 1);
    for (CoreEvent event = CORE_EVENT_FETCH; event < CORE_EVENT_COUNT; event++)
        assert_true(cost->events[event] == 0 || (core_events(checker->core) >> event & 1));
}

/* ---- The entry states enclose the real one ---- */

typedef struct {
    Hardware *hardware;
    const Execution *execution;
    uint32_t guesses; /* a bit for each uncertain answer to come */
} Replay;

static uint32_t answer(void *context, const Question *question)
{
    Replay *replay = context;
    if (question->kind != ASK_UNCERTAIN)
        return hardware_answer(replay->hardware, question, replay->execution);
    const uint32_t guess = replay->guesses & 1;
    replay->guesses >>= 1;
    return (question->possible >> guess & 1) != 0 ? guess : question->typical;
}

static uint64_t replay_window(const Checker *checker, CoreState state, uint32_t guesses)
{
    Replay replay = { checker->scratch, NULL, guesses };
    hardware_copy(checker->scratch, checker->at_transfer);
    uint64_t cycles = 0;
    for (size_t i = 0; i < WINDOW; i++) {
        CoreCost cost;
        replay.execution = &checker->window[i].execution;
        core_step(checker->core, &state, &replay.execution->step, &checker->code,
                  &(Oracle){ &replay, answer }, &cost);
        cycles += cost.cycles;
    }
    return cycles;
}

static void check_window(const Checker *checker, const Insn *transfer)
{
    const uint32_t address = checker->window[0].execution.step.insn->address;
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(CoreState));
    core_entry_states(checker->core, transfer, address, &checker->code, states);
    bool as_fast = false;
    bool as_slow = false;
    for (uint32_t guesses = 0; guesses < 8; guesses++) {
        for (guint i = 0; i < states->len; i++) {
            const uint64_t cycles =
                replay_window(checker, g_array_index(states, CoreState, i), guesses);
            as_fast |= cycles <= checker->window_cycles;
            as_slow |= cycles >= checker->window_cycles;
            if (as_fast && as_slow)
                return;
        }
    }
    fail_msg("no entry state at %#x is as %s as the real one", address, as_fast ? "slow" : "fast");
}

static void record(Checker *checker, const SimStep *step, const CoreInsn *insn)
{
    Record *to = &checker->window[checker->recorded++];
    to->execution = (Execution){
        *insn, { step->operands[0], step->operands[1] }, to->accesses, to->recent_stores
    };
    memcpy(to->recent_stores, checker->recent_stores, sizeof to->recent_stores);
    for (size_t i = 0; i < step->access_count; i++)
        to->accesses[i] = (DataAccess){ step->accesses[i].address, step->accesses[i].bytes };
    checker->window_cycles += step->cost->cycles;
    if (checker->recorded < WINDOW)
        return;
    check_window(checker, checker->transfer);
    check_window(checker, NULL);
    checker->transfer = NULL;
    checker->windows++;
}

static void retired(void *context, const SimStep *step)
{
    Checker *checker = context;
    const CoreInsn insn = { step->insn, step->next_pc, step->taken, step->skipped };
    check_accesses(checker, step, &insn);
    check_cost(checker, step->cost);
    if (checker->transfer != NULL)
        record(checker, step, &insn);

    for (size_t i = 0; i < step->access_count; i++) {
        if (!step->accesses[i].store)
            continue;
        memmove(checker->recent_stores + 1, checker->recent_stores,
                sizeof checker->recent_stores - sizeof(DataAccess));
        checker->recent_stores[0] =
            (DataAccess){ step->accesses[i].address, step->accesses[i].bytes };
    }
    const Control control = step->insn->control;
    if (checker->transfer == NULL && checker->windows < MAX_WINDOWS && control >= CONTROL_JUMP &&
        control <= CONTROL_RETURN) {
        checker->transfer = step->insn;
        checker->recorded = checker->window_cycles = 0;
        hardware_copy(checker->at_transfer, sim_hardware(checker->sim));
    }
    if (step->instructions >= MAX_INSTRUCTIONS)
        sim_stop(checker->sim);
}

static void check_run(Arena *arena, const Image *image, const char *target)
{
    const SimConfig config = test_config(arena, image, target);
    Sim *sim = test_sim(arena, &config);
    Checker checker = {
        .sim = sim,
        .core = config.core,
        .code = { sim, read_code },
        .latest_fetch = UINT32_MAX,
        .at_transfer = hardware_new(arena, config.core, 0),
        .scratch = hardware_new(arena, config.core, 0),
    };
    const SimObserver observer = { .context = &checker, .detailed = true, .retired = retired };
    sim_add_observer(sim, &observer);
    const SimEnd end = sim_run(sim, SIM_NO_LIMIT).end;
    assert_true(end == SIM_EXITED || end == SIM_STOPPED);
    assert_true(checker.windows > 0);
}

typedef struct {
    const char *target, *build, *corner_flags;
} Subject;

static void steps_keep_the_contract(void **state)
{
    static const char *const programs[] = { "hazards1", "hazards2", "hazards3", "treewalk",
                                            "dispatch" };
    const Subject *subject = *state;
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        const char *elf =
            arena_printf(arena, "tests/reference/elf/%s.%s.elf", programs[i], subject->build);
        check_run(arena, test_load_image(arena, elf), subject->target);
    }
    size_t size = 0;
    const char *source = file_read(arena, "tests/core/corners.S", SIZE_MAX, &size, diag_new(arena));
    const Snippet corners = { .name = "corners.S",
                              .source = source,
                              .flags = subject->corner_flags };
    check_run(arena, snippet_load(arena, corners), subject->target);
}

#define ON(target, build, flags)                                                                   \
    {                                                                                              \
        "steps_keep_the_contract: " target, steps_keep_the_contract, NULL, NULL, &(Subject)        \
        {                                                                                          \
            target, build, flags                                                                   \
        }                                                                                          \
    }
#define COMPRESSED(target, flags) ON(target, "rv32imc-Os", "-march=rv32imc" flags)
#define VEXRISCV(settings) ON("vexriscv" settings, "rv32im-O2", "-march=rv32im -DVEXRISCV")

int main(void)
{
    const struct CMUnitTest tests[] = {
        COMPRESSED("picorv32", " -DPICORV32"),
        COMPRESSED("picorv32 memory.wait-states=3", " -DPICORV32"),
        COMPRESSED("ibex", " -DIBEX"),
        COMPRESSED("ibex memory.wait-states=3", " -DIBEX"),
        COMPRESSED("ibex-maxperf", " -DIBEX -DZCMP"),
        COMPRESSED("ibex-maxperf memory.wait-states=1 memory.write-wait-states=5",
                   " -DIBEX -DZCMP"),
        ON("hazard3", "rv32imc-Os", "-march=rv32imac -DHAZARD3 -DZCMP"),
        VEXRISCV(""),
        VEXRISCV(" icache.size=64 dcache.size=64"),
        VEXRISCV(" icache.size=32 icache.line=8 memory.write-wait-states=9"),
        COMPRESSED("generic-rv32 core.load-delay=5 core.bypass=none memory.wait-states=2", ""),
        COMPRESSED("generic-rv32 cache.size=256 cache.ways=2 cache.write=back cache.line=8", ""),
        COMPRESSED("generic-rv32 icache.size=64 icache.locked=0x10100 dcache.size=128 "
                   "dcache.write-allocate=yes l2.size=1K l2.write=back l2.write-allocate=no "
                   "predictor.bimodal=16 predictor.btb=4 core.shift-bits-per-cycle=4",
                   ""),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
