/* The reference programs: their cycles against the RTL's, and one executor against the other. */
#include "sim/measure.h"
#include "sim/metrics.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tsv.h"

#define REFERENCE "tests/reference/"

static Sim *load(Arena *arena, const char *elf, const char *target)
{
    const Image *image = test_load_image(arena, arena_printf(arena, REFERENCE "elf/%s", elf));
    const SimConfig config = test_config(arena, image, target);
    return test_sim(arena, &config);
}

static const Measurement *measure_task(Arena *arena, Sim *sim)
{
    const Measurement task = { .address = test_symbol(sim_config(sim)->image, "task") };
    return measure_functions(arena, sim, &task, 1);
}

static void check_column(Arena *arena, const Tsv *table, size_t row, const char *column,
                         const Measurement *task, size_t field_offset)
{
    size_t count = 0;
    const uint64_t *expected = tsv_numbers(table, arena, row, column, &count);
    assert_int_equal(task->kept_count, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t found = 0;
        memcpy(&found, (const char *)&task->calls[i] + field_offset, sizeof found);
        if (found != expected[i])
            fail_msg("%s, call %zu: %s is %ju, not %ju", tsv_text(table, row, "elf"), i, column,
                     (uintmax_t)found, (uintmax_t)expected[i]);
    }
}

static void calls_take_as_long_as_on_the_rtl(void **state)
{
    const char *target = *state;
    g_autoptr(Arena) arena = arena_new();
    const Tsv *table = tsv_read(arena, arena_printf(arena, REFERENCE "rtl/%s/cycles.tsv", target));
    assert_true(tsv_row_count(table) >= 47);
    for (size_t row = 0; row < tsv_row_count(table); row++) {
        g_autoptr(Arena) scratch = arena_new();
        Sim *sim = load(scratch, tsv_text(table, row, "elf"), target);
        const Measurement *task = measure_task(scratch, sim);
        test_run_to_exit(sim);
        check_column(scratch, table, row, "task_cycles", task, offsetof(MeasuredCall, cycles));
        if (strcmp(target, "vexriscv") != 0)
            continue;
        check_column(scratch, table, row, "icache_refills", task,
                     offsetof(MeasuredCall, icache_misses));
        check_column(scratch, table, row, "dcache_refills", task,
                     offsetof(MeasuredCall, dcache_misses));
    }
}

static PmuSet group(const char *name)
{
    PmuSet events = 0;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        events |= strcmp(pmu_event_info(event)->group, name) == 0 ? PMU_BIT(event) : 0;
    return events;
}

static void check_sums(const Core *core, const PmuCounts *counts)
{
    const uint64_t *of = counts->of;
    assert_int_equal(pmu_sum(counts, group("stalls")), of[PMU_CYCLES]);
    assert_int_equal(pmu_sum(counts, group("mix")), of[PMU_INSTRUCTIONS]);
    assert_int_equal(of[PMU_BRANCHES_TAKEN] + of[PMU_BRANCHES_NOT_TAKEN],
                     of[PMU_BRANCH_INSTRUCTIONS]);
    assert_int_equal(of[PMU_ICACHE_HITS] + of[PMU_ICACHE_MISSES], of[PMU_ICACHE_ACCESSES]);
    assert_int_equal(of[PMU_DCACHE_HITS] + of[PMU_DCACHE_MISSES] + of[PMU_DCACHE_WRITE_AROUNDS],
                     of[PMU_DCACHE_ACCESSES]);
    assert_int_equal(of[PMU_L2_HITS] + of[PMU_L2_MISSES], of[PMU_L2_ACCESSES]);
    assert_int_equal(pmu_sum(counts, ~pmu_events(core)), 0);
}

/* The digest is of each instruction in turn: its address, events and accesses. */
typedef struct {
    PmuCounts counts;
    uint64_t digest;
} Seen;

static void mix(Seen *seen, uint32_t word, uint32_t kind)
{
    seen->digest = (seen->digest ^ ((uint64_t)kind << 32 | word)) * 0x9e3779b97f4a7c15;
    seen->digest ^= seen->digest >> 31;
}

static void add_step(void *context, const SimStep *step)
{
    Seen *seen = context;
    mix(seen, step->insn->address, step->taken);
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        seen->counts.of[event] += step->events[event];
        if (step->events[event] != 0 || event == PMU_CYCLES)
            mix(seen, step->events[event], event);
    }
    for (const SimAccess *it = step->accesses; it < step->accesses + step->access_count; it++)
        mix(seen, it->address, 2U * it->store + it->missed);
}

static void add_burst(void *context, const SimBurst *burst, const DataAccess *accesses,
                      uint64_t cycles G_GNUC_UNUSED)
{
    for (const SimBurstInsn *it = burst->insns; it < burst->insns + burst->insn_count; it++) {
        mix(context, it->insn->address, it->taken);
        for (size_t i = 0; i < it->count_count; i++)
            mix(context, it->counts[i].count, it->counts[i].event);
        for (size_t i = 0; i < it->access_count; i++)
            mix(context, accesses[it->first_access + i].address,
                (uint32_t)(2 * (it->stores >> i & 1) + (it->misses >> i & 1)));
    }
}

static void compare_executors(const Image *image, const char *target)
{
    g_autoptr(Arena) arena = arena_new();
    const SimConfig config = test_config(arena, image, target);
    Sim *fast = test_sim(arena, &config);
    Sim *slow = test_sim(arena, &config);
    Seen stepped = { 0 };
    Seen in_bursts = { 0 };
    const SimObserver stepper = { .context = &stepped, .detailed = true, .retired = add_step };
    const SimObserver reader = { .context = &in_bursts, .ran = add_burst };
    sim_add_observer(slow, &stepper);
    sim_add_observer(fast, &reader);
    test_run_to_exit(fast);
    test_run_to_exit(slow);
    if (memcmp(sim_counts(fast), &stepped.counts, sizeof stepped.counts) != 0 ||
        stepped.digest != in_bursts.digest)
        fail_msg("the counts of %s on %s differ", image_info(image)->path, target);
    assert_int_equal(sim_cycles(fast), stepped.counts.of[PMU_CYCLES]);
    check_sums(sim_config(fast)->core, &stepped.counts);
}

static void compare_programs(const char *target, const char *build)
{
    static const char *const programs[] = { "bigcode", "dispatch", "interp",   "memops",
                                            "pid",     "queue",    "softfloat" };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *elf = arena_printf(arena, REFERENCE "elf/%s.%s.elf", programs[i], build);
        compare_executors(test_load_image(arena, elf), target);
    }
}

/* For a chip whose flash is not where the reference programs are linked. */
static const Image *relinked_program(Arena *arena, uint32_t flash)
{
    g_autofree char *script = NULL;
    assert_true(g_file_get_contents("benchmarks/platform/link.ld", &script, NULL, NULL));
    g_autoptr(GString) moved = g_string_new(script);
    g_string_replace(moved, "DEFINED(__rom) ? __rom : 0x00010000", arena_printf(arena, "%u", flash),
                     1);
    return snippet_load(arena,
                        (Snippet){ "softfloat.c",
                                   "#include \"../programs/softfloat.c\"\n#include \"main.c\"\n",
                                   ARM_GCC, "-mcpu=cortex-m0", .linker_script = moved->str });
}

static void executors_agree_and_events_add_up_on_every_target(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (const char *const *name = target_builtin_names(arena); *name != NULL; name++) {
        const Target *target =
            target_load(arena, &(TargetRequest){ .name = *name }, diag_new(arena));
        const char *roomy = *name;
        const Region *flash = NULL;
        for (const Region *it = target->regions; it < target->regions + target->region_count;
             it++) {
            if (strcmp(it->name, "sram") == 0 && it->last - it->first < 0x3ffff)
                roomy = arena_printf(arena, "%s sram.size=256K", *name);
            flash = strcmp(it->name, "flash") == 0 ? it : flash;
        }
        if (g_str_has_prefix(target->isa, "rv32"))
            compare_programs(roomy, "rv32im-O2");
        else if (flash != NULL && target_region_at(target, 0x10080) == NULL)
            compare_executors(relinked_program(arena, flash->first), roomy);
        else
            compare_programs(roomy, g_str_has_prefix(target->isa, "armv6") ? "m0-Os" : "m3-O2");
    }
}

static void executors_agree_under_every_kind_of_cache_and_predictor(void **state G_GNUC_UNUSED)
{
    static const char *const settings[] = {
        "icache.size=256 icache.ways=2 icache.line=16 icache.policy=lru dcache.size=128 "
        "dcache.ways=2 dcache.line=16 dcache.policy=fifo dcache.write=back",
        "cache.size=512 cache.ways=4 cache.line=16 cache.policy=plru cache.write=back",
        "cache.size=1K cache.ways=1 cache.line=32 cache.write=through",
        "cache.size=256 cache.ways=4 cache.line=16 cache.policy=lru cache.write=through",
        "icache.size=256 icache.ways=16 icache.line=16 icache.policy=plru dcache.size=128 "
        "dcache.ways=4 dcache.line=16 dcache.policy=lru dcache.write=through",
        "icache.size=128 icache.ways=2 icache.line=16 icache.policy=random dcache.size=128 "
        "dcache.ways=1 dcache.line=16 dcache.write=through dcache.write-allocate=no l2.size=1K "
        "l2.ways=4 l2.line=32",
        "predictor.bimodal=16 predictor.btb=8 core.shift-bits-per-cycle=4",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *target =
            g_strconcat("generic-rv32 memory.wait-states=3 ", settings[i], NULL);
        compare_programs(target, "rv32imc-Os");
    }
}

static void a_run_in_pieces_is_the_same_run(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *whole = load(arena, "softfloat.rv32im-O2.elf", "vexriscv");
    Sim *pieces = load(arena, "softfloat.rv32im-O2.elf", "vexriscv");
    test_run_to_exit(whole);
    uint64_t limit = 5000;
    for (; sim_run(pieces, limit).end == SIM_LIMIT; limit += 5000)
        assert_in_range(sim_cycles(pieces), limit, limit + 60);
    assert_true(limit > 20000);
    assert_memory_equal(sim_counts(pieces), sim_counts(whole), sizeof(PmuCounts));
}

static void a_snapshot_replays_in_any_simulator(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *first = load(arena, "queue.rv32im-O0.elf", "vexriscv");
    assert_int_equal(sim_run(first, 20000).end, SIM_LIMIT);
    const SimSnapshot *snapshot = sim_snapshot(first, arena);
    test_run_to_exit(first);
    const PmuCounts expected = *sim_counts(first);

    Sim *sims[] = { first, test_sim(arena, sim_config(first)) };
    for (size_t i = 0; i < G_N_ELEMENTS(sims); i++) {
        sim_restore(sims[i], snapshot);
        test_run_to_exit(sims[i]);
        assert_memory_equal(sim_counts(sims[i]), &expected, sizeof expected);
    }
}

static void one_function_can_be_called(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim = load(arena, "fir.rv32im-O2.elf", "ibex");
    const Measurement *task = measure_task(arena, sim);
    test_run_to_exit(sim);
    const uint32_t return_address = test_symbol(sim_config(sim)->image, "main");
    for (int i = 0; i < 2; i++) {
        const uint64_t start = sim_cycles(sim);
        sim_call(sim, task->address, return_address, NULL);
        assert_int_equal(sim_run(sim, SIM_NO_LIMIT).end, SIM_RETURNED);
        assert_int_equal(sim_pc(sim), return_address);
        assert_in_range(sim_cycles(sim) - start, task->max_cycles, task->max_cycles + 1);
    }
}

typedef struct {
    Sim *sim;
    uint64_t seen, last_cycle;
} Stopper;

static bool is_branch(void *context G_GNUC_UNUSED, const Insn *insn)
{
    return insn->control == CONTROL_BRANCH;
}

static void stop_at_each_hundredth(void *context, const SimStep *step)
{
    Stopper *stopper = context;
    stopper->last_cycle = step->cycles;
    if (++stopper->seen % 100 == 0)
        sim_stop(stopper->sim);
}

static void an_observer_sees_what_it_wants_and_can_stop_there(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Stopper stopper = { .sim = load(arena, "fir.rv32im-O2.elf", "hazard3") };
    const SimObserver observer = { &stopper, .wants = is_branch,
                                   .retired = stop_at_each_hundredth };
    sim_add_observer(stopper.sim, &observer);
    for (uint64_t stops = 1; sim_run(stopper.sim, SIM_NO_LIMIT).end == SIM_STOPPED; stops++) {
        assert_int_equal(stopper.seen, 100 * stops);
        assert_int_equal(sim_cycles(stopper.sim), stopper.last_cycle);
    }
    assert_true(stopper.seen > 1000);
    assert_int_equal(stopper.seen, sim_counts(stopper.sim)->of[PMU_BRANCH_INSTRUCTIONS]);
}

#define ON(target)                                                                                 \
    {                                                                                              \
        "calls_take_as_long_as_on_the_rtl: " target, calls_take_as_long_as_on_the_rtl, NULL, NULL, \
            target                                                                                 \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("picorv32"),
        ON("ibex"),
        ON("ibex-maxperf"),
        ON("hazard3"),
        ON("vexriscv"),
        cmocka_unit_test(executors_agree_and_events_add_up_on_every_target),
        cmocka_unit_test(executors_agree_under_every_kind_of_cache_and_predictor),
        cmocka_unit_test(a_run_in_pieces_is_the_same_run),
        cmocka_unit_test(a_snapshot_replays_in_any_simulator),
        cmocka_unit_test(an_observer_sees_what_it_wants_and_can_stop_there),
        cmocka_unit_test(one_function_can_be_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
