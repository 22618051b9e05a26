/* Loops that are named by their text, the built-in libraries, and retries of exclusive stores. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

/* Our own code, under the names that the libraries look for. */
static const char driver[] =
    "volatile unsigned tick, flag;\n"
    "__attribute__((noipa)) unsigned HAL_GetTick(void) { return tick; }\n"
    "__attribute__((noipa)) int poll(void) {\n"
    "  unsigned start = HAL_GetTick();\n"
    "  while (!flag) { if (HAL_GetTick ( ) - start > 2) return 1; }\n"
    "  return 0; }\n"
    "__attribute__((noipa)) int quick(void) { return poll() + 1; }\n"
    "void HAL_Delay(unsigned n) { unsigned t = HAL_GetTick(); while (HAL_GetTick() - t < n) {} }\n";

static const char list[] =
    "struct item { struct item *next; int key; } *head;\n"
    "#define SKIP_ALL() do { while (head) head = head->next; } while (0)\n"
    "void vListInsert(struct item *new) {\n"
    "  struct item *pxIterator = head;\n"
    "  while (pxIterator->next->key < new->key) pxIterator = pxIterator->next;\n"
    "  pxIterator->next = new; }\n"
    "void other(struct item *pxIterator) { while (pxIterator) { pxIterator->key = 0;\n"
    "  pxIterator = pxIterator->next; } }\n"
    "void skip(void) {\n"
    "  SKIP_ALL();\n"
    "}\n";

static const char *command(Arena *arena, const char *entry, const char *facts)
{
    const char *elf = snippet_build(arena, (Snippet){ .name = "stm32x0_hal.c",
                                                      .source = driver,
                                                      .second_name = "list.c",
                                                      .second_source = list,
                                                      .toolchain = ARM_GCC });
    return arena_printf(arena,
                        "analyze %s --target cortex-m3 --clock 10MHz --entry %s --annotations %s",
                        elf, entry, scratch_file(arena, "facts.ffx", facts));
}

static json_t *analyze(Arena *arena, int status, const char *entry, const char *facts)
{
    return run_tool_json(arena, status, "%s", command(arena, entry, facts));
}

static void a_parameter_bounds_only_the_loop_that_is_meant(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *facts = "<cb:library name='FreeRTOS' tasks='7'/>";
    assert_int_equal(
        json_integer_at(analyze(arena, 0, "vListInsert", facts), "entries.0.loops.0.max"), 7);
    analyze(arena, 3, "other", facts);
    analyze(arena, 3, "vListInsert", "<cb:library name='freertos' blocks='1'/>");
}

static void waits_are_reported_apart_and_follow_their_context(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *facts =
        "<cb:library name='stm32-hal' wait='1ms'/>"
        "<function name='quick'><cb:library name='stm32-hal' wait='50us'/></function>";
    assert_in_range(json_integer_at(analyze(arena, 0, "poll", facts), "entries.0.waiting_cycles"),
                    10000, 14000);
    assert_in_range(json_integer_at(analyze(arena, 0, "quick", facts), "entries.0.waiting_cycles"),
                    500, 800);
    analyze(arena, 3, "HAL_Delay", facts);
    analyze(arena, 0, "HAL_Delay", "<cb:library name='stm32-hal' delay='3ms'/>");
}

static void a_wait_that_is_merged_with_its_outer_loop_counts_once_a_pass(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "volatile unsigned left = 3, data, polls;\n"
        "__attribute__((noipa)) int ready(void) { return ++polls % 40 == 0; }\n"
        "__attribute__((noipa)) void task(void) { for (;;) {\n"
        "    while (!ready()) {}\n"
        "    data = 1; if (--left == 0) break; } }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        snippet_build(arena, (Snippet){ .name = "send.c", .source = source, .toolchain = ARM_GCC });
    json_t *report =
        run_tool_json(arena, 0, "validate %s --target cortex-m3 --entry task --annotations %s", elf,
                      scratch_file(arena, "facts.ffx",
                                   "<loop source='send.c' line='3' maxcount='2'/>"
                                   "<loop source='send.c' line='4' cb:wait='1200'/>"));
    assert_in_range(json_integer_at(report, "entries.0.wcet"), 3 * 1200, 2 * 3 * 1200);
}

static void a_wait_also_limits_a_loop_that_counts_its_polls(void **state G_GNUC_UNUSED)
{
    static const char source[] = "volatile unsigned busy;\n"
                                 "void task(void) { volatile unsigned count = 0;\n"
                                 "  do { if (++count > 17500) break; } while (busy & 1); }\n";
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 0, "analyze %s --target cortex-m3 --entry task --annotations %s",
        snippet_build(arena, (Snippet){ "stop.c", source, .toolchain = ARM_GCC }),
        scratch_file(arena, "facts.ffx", "<loop source='stop.c' line='3' cb:wait='336'/>"));
    assert_in_range(json_integer_at(report, "entries.0.waiting_cycles"), 336, 2 * 336);
}

static void a_wait_beside_exclusive_modes_keeps_its_cycles(void **state G_GNUC_UNUSED)
{
    static const char source[] = "volatile unsigned busy;\n"
                                 "#define MODE(k) { unsigned m = mode; __asm volatile(\"\" : "
                                 "\"+r\"(m)); if (m == k) { busy /= busy; busy /= busy; } }\n"
                                 "void task(unsigned mode) { MODE(1) MODE(2) MODE(3)\n"
                                 "  while (busy & 1) continue;\n"
                                 "}\n";
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 0, "analyze %s --target cortex-m3 --entry task --annotations %s",
        snippet_build(arena, (Snippet){ "modes.c", source, .toolchain = ARM_GCC }),
        scratch_file(arena, "facts.ffx", "<loop source='modes.c' line='4' cb:wait='5000'/>"));
    assert_true(json_integer_at(report, "entries.0.waiting_cycles") + 100 >
                json_integer_at(report, "entries.0.wcet"));
}

static void users_can_name_loops_by_text_or_by_macro(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *facts = "<cb:loops source='l*.c' function='* !vList*' text='->next' maxcount='4'/>"
                        "<cb:loops source='list.c' macro='SKIP_ALL' maxcount='9'/>";
    assert_int_equal(json_integer_at(analyze(arena, 0, "other", facts), "entries.0.loops.0.max"),
                     4);
    assert_int_equal(json_integer_at(analyze(arena, 0, "skip", facts), "entries.0.loops.0.max"), 9);
    analyze(arena, 3, "vListInsert", facts);
}

static void unknown_pointers_can_be_kept_to_ram(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "int cell, *volatile pointer = &cell;\n"
        "__attribute__((noipa)) void task(void) { *pointer += 1; *(volatile int *)0x40000000 = 1; "
        "}\n"
        "int main(void) { task(); pointer = (int *)OTHER; task(); return 0; }\n";
    static const char *const others[] = { "-DOTHER=0x20000100", "-DOTHER=0x40000004" };
    g_autoptr(Arena) arena = arena_new();
    const char *facts =
        scratch_file(arena, "facts.ffx", "<cb:pointers source='ram.c' within='0x20000000+128K'/>");
    for (int wrong = 0; wrong < 2; wrong++) {
        const Snippet snippet = { "ram.c", source, ARM_GCC, .flags = others[wrong] };
        const char *validate =
            arena_printf(arena, "validate %s --target stm32f4 --set sram.size=256K --entry task",
                         snippet_build(arena, snippet));
        json_t *loose = run_tool_json(arena, 0, "%s", validate);
        json_t *tight = run_tool_json(arena, wrong, "%s --annotations %s", validate, facts);
        assert_true(json_integer_at(tight, "entries.0.wcet") + 30 <
                    json_integer_at(loose, "entries.0.wcet"));
    }
}

static void a_transfer_is_more_than_one_wait(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "volatile unsigned tick, flag, data; unsigned char *pBuffPtr;\n"
        "__attribute__((noipa)) unsigned HAL_GetTick(void) { return tick; }\n"
        "int HAL_SPI_Transmit(volatile int *left) { unsigned start = HAL_GetTick();\n"
        "  while (*left) { if (flag) data = --*left; else if (HAL_GetTick() - start > 2) return 1; "
        "}\n"
        "  return 0; }\n"
        "void HAL_I2C_Mem_Write(volatile int *left) { while (*left) data = *pBuffPtr++; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *common = arena_printf(
        arena, "analyze %s --target cortex-m3",
        snippet_build(arena, (Snippet){ "stm32x0_hal_i2c.c", source, .toolchain = ARM_GCC }));
    run_tool_json(arena, 3, "%s -e HAL_SPI_Transmit -a %s", common,
                  scratch_file(arena, "a.ffx", "<cb:library name='stm32-hal' wait='100'/>"));
    json_t *report = run_tool_json(
        arena, 0, "%s -e HAL_SPI_Transmit -e HAL_I2C_Mem_Write -a %s", common,
        scratch_file(arena, "b.ffx",
                     "<cb:library name='stm32-hal' wait='100' transfer='9000' i2c-bytes='6'/>"));
    assert_in_range(json_integer_at(report, "entries.0.wcet"), 9000, 2 * 9000);
    assert_int_equal(json_integer_at(report, "entries.1.loops.0.max"), 6);
}

static void an_applications_own_tasks_c_is_not_the_kernels(void **state G_GNUC_UNUSED)
{
    static const char source[] = "int *volatile pointer;\n"
                                 "void task(void) { *pointer += 1; }\n"
                                 "void OTHER(void) { pointer = 0; }\n";
    static const char *const others[] = { "-DOTHER=blink", "-DOTHER=vTaskSwitchContext" };
    g_autoptr(Arena) arena = arena_new();
    const char *facts =
        scratch_file(arena, "facts.ffx", "<cb:library name='freertos' ram='0x20000000+128K'/>");
    int64_t wcets[2];
    for (int is_kernel = 0; is_kernel < 2; is_kernel++) {
        const Snippet snippet = { "tasks.c", source, ARM_GCC, .flags = others[is_kernel] };
        wcets[is_kernel] = json_integer_at(
            run_tool_json(arena, 0, "analyze %s -t stm32f4 --set sram.size=256K -e task -a %s",
                          snippet_build(arena, snippet), facts),
            "entries.0.wcet");
    }
    assert_true(wcets[true] + 30 < wcets[false]);
}

static void mistakes_are_laid_to_the_users_file(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "<cb:library name='zephyr'/>", "the libraries are `freertos` `pico-sdk` `stm32-hal`" },
        { "<cb:library name='freertos' task='3'/>", "takes no attribute `task`" },
        { "<cb:library name='freertos' tasks='many'/>", "facts.ffx:1: error: maxcount is `many`" },
        { "<cb:loops source='list.c'/>", "states no bound" },
        { "<cb:loops source='list.c' text='absent' maxcount='1'/>", "matches no loop" },
        { "<cb:parameter name='x'/>", "only a built-in library" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run_tool(arena, "%s", command(arena, "other", cases[i][0])).err,
                        cases[i][1]);
}

static const char atomics[] =
    "int count, lock;\n"
    "void add(void) { __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED); }\n"
    "void swap(void) { int old = 0; __atomic_compare_exchange_n(&count, &old, 1, 0, 0, 0); }\n"
    "void spin(void) { while (__atomic_exchange_n(&lock, 1, __ATOMIC_RELAXED)) {} }\n"
    "void idle(void) {}\n";

static void a_retry_is_no_spin_lock(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(
        arena, (Snippet){ .name = "atomics.c", .source = atomics, .flags = "-march=rv32imac" });
    const char *facts = scratch_file(arena, "facts.ffx", "<cb:retries max='3'/>");
    const char *common = arena_printf(arena, "analyze %s --target hazard3 --entry", elf);
    run_tool_json(arena, 3, "%s swap", common);
    json_t *swap = run_tool_json(arena, 0, "%s swap --annotations %s", common, facts);
    assert_int_equal(json_integer_at(swap, "entries.0.loops.0.max"), 3);
    run_tool_json(arena, 3, "%s spin --annotations %s", common, facts);
}

static void only_preemption_makes_a_strex_fail(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(
        arena, (Snippet){ .name = "atomics.c", .source = atomics, .toolchain = ARM_GCC });
    run_tool_json(arena, 0, "analyze %s --target cortex-m3 --entry add", elf);
    const char *system = scratch_file(
        arena, "system.xml",
        arena_printf(arena,
                     "<system version='1' elf='%s' target='cortex-m3'>"
                     "<task entry='idle' priority='1' period='1000cycles'/>"
                     "<task entry='add' priority='2' period='9000cycles'/>"
                     "<scheduler urgent='lower'/></system>",
                     (char *)arena_adopt(arena, g_canonicalize_filename(elf, NULL), g_free)));
    assert_int_equal(run_tool(arena, "check %s", system).status, 3);
    assert_int_equal(run_tool(arena, "check %s --annotations %s", system,
                              scratch_file(arena, "facts.ffx", "<cb:retries max='2'/>"))
                         .status,
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parameter_bounds_only_the_loop_that_is_meant),
        cmocka_unit_test(waits_are_reported_apart_and_follow_their_context),
        cmocka_unit_test(a_wait_that_is_merged_with_its_outer_loop_counts_once_a_pass),
        cmocka_unit_test(a_wait_also_limits_a_loop_that_counts_its_polls),
        cmocka_unit_test(a_wait_beside_exclusive_modes_keeps_its_cycles),
        cmocka_unit_test(users_can_name_loops_by_text_or_by_macro),
        cmocka_unit_test(unknown_pointers_can_be_kept_to_ram),
        cmocka_unit_test(a_transfer_is_more_than_one_wait),
        cmocka_unit_test(an_applications_own_tasks_c_is_not_the_kernels),
        cmocka_unit_test(mistakes_are_laid_to_the_users_file),
        cmocka_unit_test(a_retry_is_no_spin_lock),
        cmocka_unit_test(only_preemption_makes_a_strex_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
