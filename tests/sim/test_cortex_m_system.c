/* Small firmware that checks the system side from within. It exits with the line of a check that
 * fails. */
#include "isa/thumb/vectors.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char prelude[] =
    "#include <stdint.h>\n"
    "#define REG(address) (*(volatile uint32_t *)(address))\n"
    "#define SCS(offset) REG(0xe000e000 + (offset))\n"
    "#define CYCCNT REG(0xe0001004)\n"
    "#define PRIORITY(line) (*(volatile uint8_t *)(0xe000e400 + (line)))\n"
    "#define ASM(text) __asm volatile(\".syntax unified\\n\" text ::: \"r0\", \"r1\", \"memory\", "
    "\"cc\")\n"
    "#define MRS(name) ({ uint32_t v; __asm volatile(\"mrs %0, \" name : \"=r\"(v)); v; })\n"
    "#define MSR(name, v) __asm volatile(\"msr \" name \", %0\" :: \"r\"(v) : \"memory\")\n"
    "#define CHECK(condition) if (!(condition)) leave(__LINE__)\n"
    "volatile uint32_t count, order;\n"
    "void leave(int status) {\n"
    "  volatile uint32_t block[] = { 0x20026, status };\n"
    "  __asm volatile(\"mov r1, %0; movs r0, #0x20; bkpt 0xab\" :: \"r\"(block) : \"r0\", "
    "\"r1\");\n"
    "}\n"
    "void test(void);\n"
    "void _start(void) { test(); leave(0); }\n"
    "#line 1\n";

static const char vectors[] =
    "#define HANDLER(name) void name(void) __attribute__((weak, alias(\"spin\")));\n"
    "void _start(void);\n"
    "void spin(void) { for (;;) {} }\n"
    "HANDLER(fault) HANDLER(svcall) HANDLER(pendsv) HANDLER(systick) HANDLER(irq0) HANDLER(irq1)\n"
    "__attribute__((section(\".vectors\"))) void (*const vectors[])(void) = {\n"
    "  (void *)0x20004000, _start, spin, fault, [11] = svcall, [14] = pendsv, systick, irq0, irq1 "
    "};\n";

static const char *build(Arena *arena, const char *flags, const char *source)
{
    return snippet_build(arena, (Snippet){ .name = "firmware.c",
                                           .source = arena_printf(arena, "%s%s", prelude, source),
                                           .toolchain = ARM_GCC,
                                           .flags = flags,
                                           .second_name = "vectors.c",
                                           .second_source = vectors,
                                           .bare = true });
}

static ToolRun run(Arena *arena, const char *core, const char *options, const char *source)
{
    const char *flags = arena_printf(arena, "-mcpu=%s%s", core,
                                     strcmp(core, "cortex-m4") == 0 ? " -mfloat-abi=hard" : "");
    return run_tool(arena, "simulate %s --target %s --max-cycles 1e6 %s",
                    build(arena, flags, source), core, options);
}

static void passes(const char *core, const char *source)
{
    g_autoptr(Arena) arena = arena_new();
    const ToolRun result = run(arena, core, "", source);
    if (result.status != 0)
        fail_msg("on %s: %s", core, result.err);
}

static void fails_with(const char *core, const char *source, const char *message)
{
    g_autoptr(Arena) arena = arena_new();
    const ToolRun result = run(arena, core, "", source);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, message);
}

static void a_failed_check_is_noticed(void **state G_GNUC_UNUSED)
{
    fails_with("cortex-m3", "\n\nvoid test(void) { CHECK(count == 1); }", "status 3");
}

static void systick_wakes_the_core_once_a_period(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "uint32_t times[3];\n"
           "void systick(void) { times[count++] = CYCCNT; CHECK(MRS(\"ipsr\") == 15); }\n"
           "void test(void) {\n"
           "  REG(0xe0001000) = 1; SCS(0x14) = 999; SCS(0x18) = 0; SCS(0x10) = 7;\n"
           "  while (count < 3) ASM(\"wfi\");\n"
           "  CHECK(times[1] - times[0] == 1000 && times[2] - times[1] == 1000);\n"
           "  CHECK(SCS(0x10) >> 16 == 1);\n"
           "  CHECK(SCS(0x10) >> 16 == 0);\n"
           "  CHECK(SCS(0x18) > 900 && SCS(0x18) < 999);\n"
           "}");
}

static void priorities_decide_between_nesting_and_waiting(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "void irq0(void) { order = order * 10 + 1; SCS(0x200) = 2; order = order * 10 + 3; }\n"
           "void irq1(void) { order = order * 10 + 2; }\n"
           "uint32_t trigger(void) { order = 0; SCS(0xf00) = 0; return order; }\n"
           "void test(void) {\n"
           "  CHECK(trigger() == 0 && SCS(0x200) == 1);\n"
           "  SCS(0x280) = 1; SCS(0x100) = 3;\n"
           "  CHECK(order == 0 && trigger() == 132);\n"
           "  PRIORITY(0) = 0x40;\n"
           "  CHECK(trigger() == 123);\n"
           "  SCS(0xd0c) = 0x05fa0700;\n" /* no preemption */
           "  CHECK(trigger() == 132);\n"
           "  SCS(0xd0c) = 0x05fa0000; MSR(\"basepri\", 0x40); MSR(\"basepri_max\", 0x80);\n"
           "  CHECK(trigger() == 0 && MRS(\"basepri\") == 0x40);\n"
           "  ASM(\"cpsid i\"); MSR(\"basepri\", 0); ASM(\"wfi\");\n"
           "  CHECK(order == 0);\n"
           "  ASM(\"cpsie i\");\n"
           "  CHECK(order == 123);\n"
           "}");
}

static void only_the_implemented_priority_bits_stick(void **state G_GNUC_UNUSED)
{
    passes("cortex-m0", "void test(void) { SCS(0x400) = ~0u; CHECK(SCS(0x400) == 0xc0c0c0c0); }");
    g_autoptr(Arena) arena = arena_new();
    assert_int_equal(run(arena, "cortex-m3", "--set core.priority-bits=4",
                         "void test(void) { PRIORITY(1) = 255; CHECK(SCS(0x400) == 0xf000); }")
                         .status,
                     0);
}

/* Each handler is a lone `bx lr`, of two cycles. */
static void a_tail_chain_is_quicker_than_a_return_and_an_entry(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3", "void irq0(void) {}\nvoid irq1(void) {}\n"
                        "__attribute__((noipa)) uint32_t timed(uint32_t lines) {\n"
                        "  uint32_t start = CYCCNT; SCS(0x200) = lines; ASM(\"isb\");\n"
                        "  return CYCCNT - start;\n"
                        "}\n"
                        "void test(void) {\n"
                        "  REG(0xe0001000) = 1 | 1 << 18; SCS(0x100) = 3;\n"
                        "  CHECK(timed(1) - timed(0) == 11 + 2 + 9);\n"
                        "  CHECK(REG(0xe000100c) == 11 + 9);\n"
                        "  CHECK(timed(3) - timed(1) == 4 + 2);\n"
                        "}");
}

static void svc_sees_and_changes_the_frame_on_the_process_stack(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "void svcall(void) {\n"
        "  uint32_t *frame = (uint32_t *)MRS(\"psp\");\n"
        "  CHECK((uint32_t)__builtin_return_address(0) == 0xfffffffd);\n"
        "  CHECK(frame == (uint32_t *)(0x20002004 - 36) && frame[7] >> 9 & 1);\n"
        "  count = frame[0] + ((uint8_t *)frame[6])[-2];\n"
        "  frame[0] = 77;\n"
        "}\n"
        "void test(void) {\n"
        "  MSR(\"psp\", 0x20002004);\n"
        "  ASM(\"movs r1, #2; msr control, r1; movs r0, #30; svc 12; ldr r1, =order; str r0, "
        "[r1];\"\n"
        "      \"movs r1, #0; msr control, r1\");\n"
        "  CHECK(count == 42 && order == 77 && MRS(\"psp\") == 0x20002004);\n"
        "}";
    passes("cortex-m0", source);
    passes("cortex-m3", source);
}

static void interrupts_leave_flags_it_blocks_and_the_fpu_alone(void **state G_GNUC_UNUSED)
{
    passes(
        "cortex-m4",
        "volatile float noise = 3;\n"
        "void systick(void) { if (++count & 1) noise = noise * 0.5f + 1; ASM(\"cmp r0, r0\"); }\n"
        "__attribute__((noipa)) uint32_t work(void) {\n"
        "  uint32_t a = 1; float f = 1;\n"
        "  for (int i = 0; i < 3000; i++) {\n"
        "    __asm(\"cmp %0, %1; itete lt; addlt %0, %0, #7; rorge %0, %0, #3;\"\n"
        "          \"eorlt %0, %0, %0, lsl #9; subge %0, %0, %1\" : \"+r\"(a) : \"r\"(i) : "
        "\"cc\");\n"
        "    f = f * 0.99f + (a & 15);\n"
        "  }\n"
        "  return a + (uint32_t)(f * 1000);\n"
        "}\n"
        "void test(void) {\n"
        "  uint32_t quiet = work();\n"
        "  SCS(0x14) = 130; SCS(0x10) = 7;\n"
        "  CHECK(work() == quiet && count > 300);\n"
        "}");
}

static void the_lazy_save_costs_only_a_handler_that_uses_the_fpu(void **state G_GNUC_UNUSED)
{
    passes("cortex-m4", "void irq0(void) { ASM(\"mov.w r0, r0\"); }\n"
                        "void irq1(void) { ASM(\"vmov.f32 s0, s1\"); }\n"
                        "__attribute__((noipa)) uint32_t timed(uint32_t lines) {\n"
                        "  uint32_t start = CYCCNT; SCS(0x200) = lines; ASM(\"isb\");\n"
                        "  return CYCCNT - start;\n"
                        "}\n"
                        "void test(void) {\n"
                        "  REG(0xe0001000) = 1; SCS(0x100) = 3;\n"
                        "  uint32_t plain = timed(1);\n"
                        "  CHECK(timed(2) == plain && MRS(\"control\") == 0);\n"
                        "  ASM(\"vmov.f32 s0, s1\");\n"
                        "  CHECK(timed(1) == plain && MRS(\"control\") == 4);\n"
                        "  CHECK(timed(2) == plain + 17 + 17);\n"
                        "  SCS(0xf34) = 1u << 31;\n"
                        "  CHECK(timed(1) == plain + 17 + 17);\n"
                        "}");
}

static void an_exception_breaks_an_exclusive_pair(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "void svcall(void) {}\n"
           "#define PAIR(between) ASM(\"ldr r1, =order; ldrex r0, [r1];\" between \\\n"
           "                          \"strex r0, r1, [r1]; ldr r1, =count; str r0, [r1]\")\n"
           "void test(void) {\n"
           "  PAIR(\"svc 0;\"); CHECK(count == 1 && order == 0);\n"
           "  PAIR(\"\"); CHECK(count == 0 && order != 0);\n"
           "}");
}

static void the_status_register_moves_as_a_whole(void **state G_GNUC_UNUSED)
{
    passes("cortex-m4", "void test(void) {\n"
                        "  for (uint32_t i = 0; i < 512; i++) {\n"
                        "    uint32_t word = i << 27 | i >> 5 << 16, back;\n"
                        "    __asm volatile(\"msr APSR_nzcvqg, %1; mrs %0, xpsr\" : \"=r\"(back) : "
                        "\"r\"(word) : \"cc\");\n"
                        "    CHECK(back == word);\n"
                        "  }\n"
                        "}");
}

static void the_debug_counters_add_up_to_the_cycles(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "void test(void) {\n"
           "  ASM(\"ldr r0, =0xe0001000; ldr r1, =0x3e0001; str r1, [r0]; ldr r1, [sp];\"\n"
           "      \"movs r1, #1; it eq; nopeq; udiv r1, r1, r1; b 1f; nop; 1: movs r1, #0; str r1, "
           "[r0]\");\n"
           "  uint32_t cpi = REG(0xe0001008), lsu = REG(0xe0001014), fold = REG(0xe0001018);\n"
           "  CHECK(cpi >= 5 && lsu >= 1 && fold == 1);\n"
           "  CHECK(CYCCNT == 8 + cpi + lsu - fold);\n"
           "}");
}

static void the_bit_band_reaches_single_bits(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "#define BIT(n) REG(0x22000000 + 32 * ((uint32_t)&count & 0xfffff) + 4 * (n))\n"
           "void test(void) {\n"
           "  count = 1; BIT(9) = 1; CHECK(count == 0x201 && BIT(0) && !BIT(1));\n"
           "  BIT(0) = 0; CHECK(count == 0x200);\n"
           "}");
}

static void the_bit_band_reaches_a_stimulus_register(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *stimulus =
        scratch_file(arena, "pll.xml",
                     "<stimulus version='1'><register address='0x40023800' value='0x83'>"
                     "<mirror bits='0x1000000' shift='1'/></register></stimulus>");
    const ToolRun result = run(arena, "cortex-m4", arena_printf(arena, "--stimulus %s", stimulus),
                               "void test(void) {\n"
                               "  CHECK(REG(0x42470064) == 0);\n"
                               "  REG(0x42470060) = 1;\n"
                               "  CHECK(REG(0x42470064) == 1 && REG(0x40023800) == 0x3000083);\n"
                               "}");
    assert_int_equal(result.status, 0);
}

static void a_jump_table_may_be_unaligned(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "const uint8_t table[] __attribute__((aligned(2))) = { 9, 1, 0 };\n"
           "void test(void) {\n"
           "  ASM(\"ldr r0, =table + 1; movs r1, #0; tbh [r0, r1, lsl #1]; udf #0\");\n"
           "}");
}

static void itm_and_a_stimulus_reach_the_outside(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *stimulus = scratch_file(
        arena, "stimulus.xml",
        "<stimulus version='1'><interrupt line='1' at='5000' period='5000' count='2'/></stimulus>");
    const ToolRun result =
        run(arena, "cortex-m3", arena_printf(arena, "--stimulus %s", stimulus),
            "void irq1(void) {\n"
            "  while (!REG(0xe0000000)) {}\n"
            "  REG(0xe0000000) = 0x0a216968;\n"
            "  if (++count == 2) SCS(0xd10) = 0;\n"
            "}\n"
            "void test(void) { SCS(0x100) = 2; SCS(0xd10) = 2; ASM(\"wfi\"); CHECK(count == 2); }");
    assert_int_equal(result.status, 0);
    assert_contains(arena_printf(arena, "%s%s", result.out, result.err), "hi!\nhi!\n");
}

static void a_fault_goes_to_a_handler_that_does_something(void **state G_GNUC_UNUSED)
{
    passes("cortex-m3",
           "void fault(void) { CHECK(SCS(0xd28) == 1 << 16 && SCS(0xd2c)); leave(0); }\n"
           "void test(void) { ASM(\"udf 0\"); CHECK(0); }");
}

static void other_dead_ends_are_reported(void **state G_GNUC_UNUSED)
{
    fails_with("cortex-m0", "void test(void) { ASM(\"ldr r0, =0x20000001; ldr r0, [r0]\"); }",
               "0x20000001");
    fails_with("cortex-m3", "void test(void) { ASM(\"wfi\"); }", "no interrupt can wake it");
    fails_with("cortex-m3", "void test(void) { ASM(\"cpsid i; svc 0\"); }", "svc while");
    fails_with("cortex-m3", "void test(void) { SCS(0x100) = SCS(0x200) = 1 << 9; }",
               "IRQ 9 is taken");
    fails_with("cortex-m3", "void test(void) { SCS(0xd0c) = 0x05fa0004; }", "system reset");
}

static void the_vector_table_lists_each_handler_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(
        arena,
        build(arena, NULL,
              "void systick(void) { count++; }\nvoid irq1(void) { order++; }\nvoid test(void) {}"));
    size_t count = 0;
    const VectorHandler *handlers = vectors_handlers(arena, image, &count);
    assert_int_equal(count, 3);
    assert_string_equal(handlers[0].name, "NMI");
    assert_string_equal(handlers[1].name, "SysTick");
    assert_string_equal(handlers[2].name, "IRQ 1");
    assert_int_equal(handlers[2].address, test_symbol(image, "irq1"));

    vectors_handlers(arena, test_load_image(arena, "tests/reference/elf/crc.m3-O2.elf"), &count);
    assert_int_equal(count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_check_is_noticed),
        cmocka_unit_test(systick_wakes_the_core_once_a_period),
        cmocka_unit_test(priorities_decide_between_nesting_and_waiting),
        cmocka_unit_test(only_the_implemented_priority_bits_stick),
        cmocka_unit_test(a_tail_chain_is_quicker_than_a_return_and_an_entry),
        cmocka_unit_test(svc_sees_and_changes_the_frame_on_the_process_stack),
        cmocka_unit_test(interrupts_leave_flags_it_blocks_and_the_fpu_alone),
        cmocka_unit_test(the_lazy_save_costs_only_a_handler_that_uses_the_fpu),
        cmocka_unit_test(an_exception_breaks_an_exclusive_pair),
        cmocka_unit_test(the_status_register_moves_as_a_whole),
        cmocka_unit_test(the_debug_counters_add_up_to_the_cycles),
        cmocka_unit_test(the_bit_band_reaches_single_bits),
        cmocka_unit_test(the_bit_band_reaches_a_stimulus_register),
        cmocka_unit_test(a_jump_table_may_be_unaligned),
        cmocka_unit_test(itm_and_a_stimulus_reach_the_outside),
        cmocka_unit_test(a_fault_goes_to_a_handler_that_does_something),
        cmocka_unit_test(other_dead_ends_are_reported),
        cmocka_unit_test(the_vector_table_lists_each_handler_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
