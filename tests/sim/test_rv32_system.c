/* Firmware on RV32: traps, interrupts, counters, devices and code that changes. */
#include "sim/measure.h"
#include "sim/stimulus.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char prelude[] =
    "#include <stdint.h>\n"
    "#define READ(csr) ({ uint32_t v; asm volatile(\"csrr %0, \" #csr : \"=r\"(v)); v; })\n"
    "#define WRITE(csr, v) asm volatile(\"csrw \" #csr \", %0\" : : \"r\"(v) : \"memory\")\n"
    "#define AT(address) (*(volatile uint32_t *)(address))\n"
    "#define HANDLER __attribute__((interrupt, aligned(4))) void\n"
    "#define LOG(value) (logged[count++] = (value))\n"
    "volatile uint32_t logged[64], count;\n";

/* Runs it to its end by both executors, which must agree to the cycle. */
static Sim *run(Arena *arena, const char *target, const char *stimulus, const char *source)
{
    const Snippet snippet = { "firmware.c", arena_printf(arena, "%s%s", prelude, source), RV32_GCC,
                              .flags = "-misa-spec=2.2 -Iruntime" };
    SimConfig config = test_config(arena, snippet_load(arena, snippet), target);
    if (stimulus != NULL) {
        const char *text = arena_printf(arena, "<stimulus version='1'>%s</stimulus>", stimulus);
        config.stimulus = stimulus_load(arena, scratch_file(arena, "s.xml", text), diag_new(arena));
        assert_non_null(config.stimulus);
    }
    Sim *fast = test_sim(arena, &config);
    Sim *slow = test_sim(arena, &config);
    test_interpret(slow);
    test_run_to_exit(fast);
    test_run_to_exit(slow);
    assert_memory_equal(sim_counts(fast), sim_counts(slow), sizeof(PmuCounts));
    for (uint32_t i = 0; i < test_word(slow, "count", 0); i++)
        assert_int_equal(test_word(fast, "logged", i), test_word(slow, "logged", i));
    return fast;
}

static void check_log(Sim *sim, const uint32_t *expected, size_t count)
{
    assert_int_equal(test_word(sim, "count", 0), count);
    for (uint32_t i = 0; i < count; i++)
        if (test_word(sim, "logged", i) != expected[i])
            fail_msg("entry %u is %#x, not %#x", i, test_word(sim, "logged", i), expected[i]);
}
#define CHECK_LOG(sim, ...)                                                                        \
    check_log(sim, (const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ }) / 4)

static void traps_reach_the_handler_with_their_cause(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim = run(arena, "hazard3", NULL,
                   "HANDLER trap(void) {\n"
                   "    LOG(READ(mcause)); LOG(READ(mcause) == 3 ? 0 : READ(mtval));\n"
                   "    LOG(READ(mstatus) & 0x88); WRITE(mepc, READ(mepc) + 4);\n"
                   "}\n"
                   "void task(void) {\n"
                   "    WRITE(mtvec, trap); WRITE(mstatus, 8);\n"
                   "    asm volatile(\"li a7, 0; ecall; ebreak; .word 0xffffffff\" ::: \"a7\");\n"
                   "    uint32_t kept = 7;\n"
                   "    asm volatile(\"lw %0, 1(%1)\" : \"+r\"(kept) : \"r\"(0x20001000));\n"
                   "    asm volatile(\"csrw mhartid, zero\");\n"
                   "    LOG(kept); LOG(READ(mstatus) & 0x88); LOG(READ(misa));\n"
                   "}\n");
    CHECK_LOG(sim, 11, 0, 0x80, 3, 0, 0x80, 2, 0xffffffff, 0x80, 4, 0x20001001, 0x80, 2, 0xf1401073,
              0x80, 7, 0x88, 0x40001105);
    assert_int_equal(sim_counts(sim)->of[PMU_EXCEPTIONS], 5);
}

static const char ticking[] = "HANDLER tick(void) {\n"
                              "    LOG(AT(0x0200bff8) - AT(0x02004000)); AT(0x02004000) += 7001;\n"
                              "}\n"
                              "void start(void) {\n"
                              "    AT(0x02004000) = 7001; AT(0x02004004) = 0;\n"
                              "    WRITE(mtvec, tick); WRITE(mie, 0x80); WRITE(mstatus, 8);\n"
                              "}\n";

static void the_timer_interrupts_a_busy_program_on_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *source =
        arena_printf(arena, "%s%s", ticking,
                     "volatile uint32_t x = 12345;\n"
                     "void task(void) { start(); while (count < 20) x += x / 7; }");
    const char *targets[] = { "ibex", "hazard3", "vexriscv" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        Sim *sim = run(arena, targets[i], NULL, source);
        for (uint32_t tick = 1; tick < 20; tick++)
            assert_in_range(test_word(sim, "logged", tick), 1, 100);
    }
}

static void sleep_lasts_until_the_next_interrupt(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim = run(arena, "ibex", "<timer divider='100'/>",
                   arena_printf(arena, "%s%s", ticking,
                                "void task(void) { start(); while (count < 5) asm(\"wfi\"); }"));
    CHECK_LOG(sim, 0, 0, 0, 0, 0);
    assert_in_range(sim_cycles(sim), 5 * 700100, 5 * 700100 + 200);
    assert_true(sim_counts(sim)->of[PMU_SLEEP_CYCLES] > sim_cycles(sim) - 1000);

    Sim *again = test_sim(arena, sim_config(sim));
    const Measurement handler = { .address = test_symbol(sim_config(sim)->image, "tick") };
    const Measurement *measured = measure_functions(arena, again, &handler, 1);
    test_run_to_exit(again);
    assert_int_equal(measured->call_count, 5);
    assert_int_equal(measured->totals.of[PMU_EXCEPTIONS], 5);
    assert_int_equal(measured->min_cycles, measured->max_cycles);
}

static void vectored_interrupts_come_in_order_of_urgency(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim =
        run(arena, "ibex", "<interrupt line='17' at='10'/><interrupt line='11' at='20'/>",
            "HANDLER software(void) { LOG(3); AT(0x02000000) = 0; }\n"
            "HANDLER other(void) { LOG(READ(mcause)); }\n"
            "asm(\".text; .balign 256; table: .fill 3, 4, 0; j software; .rept 28; j other;"
            " .endr\");\n"
            "extern char table[];\n"
            "void task(void) {\n"
            "    AT(0x02000000) = 1; while (READ(mcycle) < 100) ;\n"
            "    LOG(READ(mip)); WRITE(mtvec, table + 1); WRITE(mie, -1); WRITE(mstatus, 8);\n"
            "    LOG(READ(mip));\n"
            "}\n");
    CHECK_LOG(sim, 0x20808, 0x8000000b, 3, 0x80000011, 0);
}

static void litex_firmware_finds_its_csrs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim =
        run(arena, "vexriscv",
            "<register name='pending' address='0xf0002000' writable='0' write-one-clears='1'/>"
            "<interrupt line='1' at='2000' period='2000' count='2' register='pending' bits='1'/>"
            "<interrupt line='2' at='100'/>",
            "HANDLER isr(void) { LOG(READ(mcause)); LOG(READ(0xfc0)); AT(0xf0002000) = 1; }\n"
            "void task(void) {\n"
            "    LOG(READ(0xcc0)); asm volatile(\".word 0x500f; fence.i\");\n"
            "    WRITE(mtvec, isr); WRITE(0xbc0, 2); WRITE(mie, 0x800); WRITE(mstatus, 8);\n"
            "    while (READ(mcycle) < 9000) ;\n"
            "}\n");
    CHECK_LOG(sim, 32 << 20 | 4096, 0x8000000b, 2, 0x8000000b, 2);
    assert_int_equal(sim_counts(sim)->of[PMU_CACHE_FLUSHES], 2);
}

static void counters_count_stop_and_take_writes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim =
        run(arena, "hazard3", NULL,
            "#define SPAN(csr, code) ({ uint32_t a, b; asm volatile(\"csrr %0, \" #csr \";\" "
            "code \"; csrr %1, \" #csr : \"=&r\"(a), \"=r\"(b)); b - a; })\n"
            "void task(void) {\n"
            "    LOG(SPAN(minstret, \"nop; nop\")); LOG(SPAN(cycle, \"divu zero, sp, sp\"));\n"
            "    WRITE(mcountinhibit, 1); LOG(SPAN(mcycle, \"nop\")); WRITE(mcountinhibit, 0);\n"
            "    WRITE(mcycleh, 5); WRITE(mcycle, -1); asm(\"nop\"); LOG(READ(mcycleh));\n"
            "    uint32_t value;\n"
            "    asm volatile(\"csrwi minstret, 9; csrr %0, minstret\" : \"=r\"(value));\n"
            "    LOG(value);\n"
            "}\n");
    CHECK_LOG(sim, 3, 20, 0, 6, 9);
}

static void the_counter_header_reads_the_chosen_events(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *header = NULL;
    assert_true(g_file_get_contents("runtime/cyclebound_pmu.h", &header, NULL, NULL));
    const char *position = strstr(header, "typedef enum");
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        position = strstr(position, "\n    CYCLEBOUND_") + strlen("\n    CYCLEBOUND_");
        assert_true(g_str_has_prefix(position, pmu_event_info(event)->name));
    }

    Sim *sim = run(
        arena, "vexriscv", NULL,
        "#include <cyclebound_pmu.h>\n"
        "volatile uint32_t cold[80] __attribute__((aligned(32)));\n"
        "void task(void) {\n"
        "    CycleboundCounters set; uint32_t n[3];\n"
        "    const CycleboundEvent lacking = CYCLEBOUND_L2_MISSES, events[] = {\n"
        "        CYCLEBOUND_DIVIDE_INSTRUCTIONS, CYCLEBOUND_DCACHE_MISSES, CYCLEBOUND_CYCLES };\n"
        "    LOG(cyclebound_pmu_start(&set, &lacking, 1));\n"
        "    for (int pass = 0; pass < 2; pass++) {\n"
        "        cyclebound_pmu_start(&set, events, 3);\n"
        "        for (int i = 0; i < 80; i += 8) cold[i] = 9 / (cold[i] + 1);\n"
        "        cyclebound_pmu_stop(&set, n);\n"
        "        LOG(n[0]); LOG(n[1] / 10); LOG(n[2] > 340);\n"
        "    }\n"
        "}\n");
    CHECK_LOG(sim, 0, 10, 1, 1, 10, 0, 1);
}

static void device_registers_behave_as_described(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Sim *sim =
        run(arena, "ibex",
            "<register address='0x4000_0000' value='0xc0' writable='0x0f'/>"
            "<register address='0x40000004' self-clearing='1' delay='500'/>"
            "<register address='0x40000008'><samples repeat='true'>1, -2\n0x30</samples></register>"
            "<register address='0x4000000c'><samples period='3000'>7 8</samples></register>"
            "<register address='0x40000010' value='0x303' read-clears='0x101'/>"
            "<register address='0x40000014'><mirror bits='0x10000' shift='1'/>"
            "  <mirror register='0x40000000' bits='0xc0' shift='-6'/></register>",
            "void task(void) {\n"
            "    AT(0x40000000) = 0x35; LOG(AT(0x40000000));\n"
            "    uint32_t start = READ(mcycle); AT(0x40000004) = 3; while (AT(0x40000004) & 1) ;\n"
            "    LOG((READ(mcycle) - start) / 20); LOG(AT(0x40000004));\n"
            "    for (int i = 0; i < 4; i++) LOG(AT(0x40000008));\n"
            "    LOG(AT(0x4000000c)); while (READ(mcycle) < 7000) ; LOG(AT(0x4000000c));\n"
            "    LOG(*(volatile uint8_t *)0x40000011); LOG(AT(0x40000010)); LOG(AT(0x40000010));\n"
            "    AT(0x40000014) = 0x10000; LOG(AT(0x40000014));\n"
            "    AT(0x40000018) = 77; LOG(AT(0x40000018));\n"
            "}\n");
    CHECK_LOG(sim, 0xc5, 25, 2, 1, 0xfffffffe, 0x30, 1, 7, 8, 3, 0x203, 0x202, 0x30003, 77);
}

static void code_that_is_copied_and_patched_runs_as_it_now_is(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *source =
        "volatile uint32_t ram[8];\n"
        "const uint32_t routine[] = { 0x00100513 /* li a0, 1 */, 0x00008067 /* ret */ };\n"
        "#define CALL() ({ asm volatile(\"fence.i\"); ((uint32_t (*)(void))ram)(); })\n"
        "void task(void) {\n"
        "    uint32_t sum = 0;\n"
        "    ram[0] = routine[0]; ram[1] = routine[1];\n"
        "    for (int i = 0; i < 50; i++) { sum += CALL(); ram[0] += (i % 10 == 9) << 20; }\n"
        "    LOG(sum);\n"
        "    /* The fetch unit runs on into this data, and takes some of it for fence.i. */\n"
        "    for (int i = 0; i < 200; i++) { ram[2] = i & 1 ? odd : 0x13; sum = CALL(); }\n"
        "    LOG(sum);\n"
        "}\n";
    const char *harmless = arena_printf(arena, "volatile int odd = 0x33;\n%s", source);
    const char *flushing = arena_printf(arena, "volatile int odd = 0x100f;\n%s", source);
    CHECK_LOG(run(arena, "ibex", NULL, harmless), 150, 6);
    Sim *sim = run(arena, "vexriscv", NULL, flushing);
    CHECK_LOG(sim, 150, 6);
    assert_int_equal(sim_counts(sim)->of[PMU_CACHE_FLUSHES] - 100,
                     sim_counts(run(arena, "vexriscv", NULL, harmless))->of[PMU_CACHE_FLUSHES]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traps_reach_the_handler_with_their_cause),
        cmocka_unit_test(the_timer_interrupts_a_busy_program_on_time),
        cmocka_unit_test(sleep_lasts_until_the_next_interrupt),
        cmocka_unit_test(vectored_interrupts_come_in_order_of_urgency),
        cmocka_unit_test(litex_firmware_finds_its_csrs),
        cmocka_unit_test(counters_count_stop_and_take_writes),
        cmocka_unit_test(the_counter_header_reads_the_chosen_events),
        cmocka_unit_test(device_registers_behave_as_described),
        cmocka_unit_test(code_that_is_copied_and_patched_runs_as_it_now_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
