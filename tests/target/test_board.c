/* The chip around the core: other masters, the control register, further images, built-in devices.
 */
#include <elf.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define F4 "--target stm32f4 --set sram.size=256K "
#define AT "#define AT(a) (*(volatile unsigned *)(a))\n"

static const char *build(Arena *arena, const char *source, const char *flags)
{
    const Snippet snippet = { "board.c", source, ARM_GCC, .flags = flags };
    return arena_adopt(arena, g_canonicalize_filename(snippet_build(arena, snippet), NULL), g_free);
}

static const char *assumption(json_t *report, const char *id)
{
    json_t *assumptions = json_at(report, "entries.0.assumptions");
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        if (g_str_equal(json_string_at(json_array_get(assumptions, i), "id"), id))
            return json_string_at(json_array_get(assumptions, i), "text");
    return "";
}

static int64_t unsure_waits(Arena *arena, const char *masters, const char *region)
{
    const char *text =
        arena_printf(arena, "<target version='1' name='b' extends='stm32f4'>%s</target>", masters);
    json_t *regions = json_at(
        run_tool_json(arena, 0, "targets %s", scratch_file(arena, "b.xml", text)), "regions");
    for (size_t i = 0;; i++)
        if (g_str_equal(json_string_at(json_array_get(regions, i), "name"), region))
            return json_integer_at(json_array_get(regions, i), "unsure_wait_states");
}

static void masters_delay_the_regions_that_they_share(void **state G_GNUC_UNUSED)
{
    static const char turns[] = "<master name='a' uses='sram apb2' cycles='4'/><master name='b' "
                                "uses='sram flash' cycles='2'/>";
    g_autoptr(Arena) arena = arena_new();
    assert_int_equal(unsure_waits(arena, turns, "sram"), 4 + 2);
    assert_int_equal(unsure_waits(arena, turns, "apb2"), 4 + 4);
    assert_int_equal(unsure_waits(arena, turns, "boot"), 2);
    assert_int_equal(unsure_waits(arena, turns, "ccm"), 0);
    assert_int_equal(unsure_waits(arena, turns, "sram-bits"), 2 + 2 * (4 + 2));
    assert_int_equal(unsure_waits(arena, turns, "peripheral-bits"), 12 + 2 * 4);
    /* A read of flash takes 6 cycles, and may just miss the end of the core's slot. */
    assert_int_equal(unsure_waits(arena,
                                  "<master name='a' uses='flash' cycles='8' arbitration='tdma'/>",
                                  "flash"),
                     8 + 5);
}

static const char reader[] =
    "unsigned char level[1]; int data[16], total;\n"
    "__attribute__((noipa)) void task(void) { for (int i = 0; i < 16; i++) total += data[i]; }\n"
    "__attribute__((noipa)) void drain(void) { level[0] = 2; __asm volatile(\"\" ::: \"memory\");\n"
    "  for (int i = level[0]; i > 0; i--) __asm volatile(\"nop\"); }\n"
    "int main(void) { task(); return 0; }\n";

static void bounds_cover_contention_and_what_a_master_writes(void **state G_GNUC_UNUSED)
{
    static const char dma[] =
        "--set master:dma.uses=sram --set dma.cycles=3 --set dma.writes=level";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, reader, NULL);
    json_t *alone = run_tool_json(arena, 0, "analyze %s " F4 "-e task -e drain", elf);
    json_t *shared = run_tool_json(arena, 0, "analyze %s " F4 "-e task -e drain %s", elf, dma);
    assert_in_range(json_integer_at(shared, "entries.0.wcet") -
                        json_integer_at(alone, "entries.0.wcet"),
                    16 * 3, 20 * 3);
    assert_int_equal(json_integer_at(alone, "entries.1.loops.0.max"), 1);
    assert_int_equal(json_integer_at(shared, "entries.1.loops.0.max"), 254);
    assert_string_equal(json_string_at(shared, "entries.0.evidence"), "manual");

    json_t *run = run_tool_json(
        arena, 0, "validate %s " F4 "-e task %s --set core.uncertain=slowest", elf, dma);
    assert_true(json_integer_at(run, "entries.0.observed.max") >
                json_integer_at(alone, "entries.0.wcet"));
}

static void what_a_master_writes_has_a_range_but_no_one_value(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *common = arena_printf(
        arena,
        "analyze %s " F4
        "-e drain --set master:dma.uses=sram --set dma.cycles=3 --set dma.writes=level",
        build(arena, reader, NULL));
    const ToolRun fixed =
        run_tool(arena, "%s -a %s", common,
                 scratch_file(arena, "a.ffx", "<cb:memory of='level' value='2'/>"));
    assert_int_equal(fixed.status, 2);
    assert_contains(fixed.err, "but dma writes there");
    json_t *report =
        run_tool_json(arena, 0, "%s -a %s", common,
                      scratch_file(arena, "b.ffx", "<cb:memory of='level' min='0' max='9'/>"));
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 8);
}

static void another_core_may_evict_any_line_of_a_shared_cache(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "void task(void) { for (int i = 0; i < 100; i++) __asm volatile(\"nop\"); }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *common = arena_printf(arena,
                                      "analyze %s -t rp2040 -e task --set rom.size=0 --set "
                                      "flash.start=0 --set master:core1.cycles=1",
                                      build(arena, source, "-mcpu=cortex-m0plus"));
    json_t *apart = run_tool_json(arena, 0, "%s --set core1.uses=sram", common);
    json_t *shared = run_tool_json(arena, 0, "%s --set core1.uses=flash", common);
    const int64_t miss = 40 + 15 + 44;
    assert_true(json_integer_at(apart, "entries.0.wcet") < 20 * miss);
    assert_true(json_integer_at(shared, "entries.0.wcet") > 100 * miss);
    assert_true(json_integer_at(shared, "entries.0.bcet") <=
                json_integer_at(apart, "entries.0.bcet"));
}

static int64_t wcet_of(Arena *arena, const char *common, const char *more)
{
    return json_integer_at(run_tool_json(arena, 0, "analyze %s %s", common, more),
                           "entries.0.wcet");
}

static void a_master_may_write_a_buffer_on_the_stack(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        AT "void task(void) { unsigned char buffer[4]; AT(0x40026410) = (unsigned)buffer;\n"
           "  buffer[0] = 2; __asm volatile(\"\" ::: \"memory\");\n"
           "  for (int i = buffer[0]; i > 0; i--) __asm volatile(\"nop\"); }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *common = arena_printf(
        arena, "analyze %s " F4 "-e task --set master:dma.uses=sram --set dma.cycles=1",
        build(arena, source, NULL));
    json_t *apart = run_tool_json(arena, 0, "%s", common);
    assert_int_equal(json_integer_at(apart, "entries.0.loops.0.max"), 1);
    assert_contains(assumption(apart, "stable-globals"), "escaped local");
    json_t *shared = run_tool_json(arena, 0, "%s --set dma.writes=0x2003f000+4K", common);
    assert_int_equal(json_integer_at(shared, "entries.0.loops.0.max"), 254);
    json_t *stated =
        run_tool_json(arena, 0, "analyze %s -t cortex-m4 -e task -a %s", build(arena, source, NULL),
                      scratch_file(arena, "a.ffx",
                                   "<cb:memory address='0x2003f000' size='4096' is='volatile'/>"));
    assert_int_equal(json_integer_at(stated, "entries.0.loops.0.max"), 254);
}

static void a_master_may_write_through_an_alias(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *target = scratch_file(
        arena, "b.xml",
        "<target version='1' name='b' extends='stm32f4'><region name='sram' size='256K'/>"
        "<region name='mirror' start='0x30000000' alias-of='sram'/>"
        "<master name='dma' uses='mirror' cycles='1' writes='0x30000000+4K'/></target>");
    json_t *report =
        run_tool_json(arena, 0, "analyze %s -t %s -e drain", build(arena, reader, NULL), target);
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);
}

static void a_master_that_reads_flash_disturbs_its_data_cache(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "void task(void) { for (int i = 0; i < 100; i++) (void)*(const volatile int *)0x84; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *common =
        arena_printf(arena, "%s " F4 "-e task --set master:dma.uses=flash --set dma.cycles=6",
                     build(arena, source, NULL));
    assert_true(wcet_of(arena, common, "") >
                wcet_of(arena, common, "--set dcache.shared=no") + 98 * (5 + 6));
    run_tool_json(arena, 0, "validate %s --set core.uncertain=slowest", common);
    run_tool_json(arena, 0, "validate %s --set core.uncertain=fastest", common);
}

static void a_fetch_in_vain_waits_for_the_bus_too(void **state G_GNUC_UNUSED)
{
    static const char format[] =
        "__attribute__((naked)) void task(void) { __asm(\"movs r0, #0; .rept 100; cmp r0, #0; %s; "
        ".endr; 1: bx lr\"); }\n";
    static const char bus[] =
        "-t cortex-m3 -e task --set master:dma.uses=code --set dma.cycles=100";
    g_autoptr(Arena) arena = arena_new();
    const char *straight = build(arena, arena_printf(arena, format, "add.w r1, r1, r1"), NULL);
    const char *branching = build(arena, arena_printf(arena, format, "bne.w 1f"), NULL);
    assert_true(wcet_of(arena, branching, bus) >= wcet_of(arena, straight, bus) + 99 * 100);
}

static const char rv32_board[] =
    "<target version='1' name='b' extends='%s'><region name='memory' size='0'/>"
    "<region name='flash' kind='rom' start='0x10000' size='512K'/>"
    "<region name='sram' kind='ram' start='0x20000000' size='256K'/>"
    "<region name='apb' kind='device' start='0x40000000' size='4K'/>%s</target>";

static void rv32_runs_can_take_the_interference(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        AT "void task(void) { for (int i = 0; i < 16; i++) AT(0x40000000) = i; }\n";
    static const char *const cores[] = { "generic-rv32", "ibex", "picorv32" };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ "a.c", source, .toolchain = RV32_GCC });
    for (size_t i = 0; i < G_N_ELEMENTS(cores); i++) {
        const char *board = arena_printf(arena, rv32_board, cores[i],
                                         "<master name='core1' uses='apb' cycles='5'/>");
        const char *common = arena_printf(arena, "validate %s -e task -t %s", elf,
                                          scratch_file(arena, "b.xml", board));
        json_t *idle = run_tool_json(arena, 0, "%s", common);
        json_t *busy = run_tool_json(arena, 0, "%s --set core.uncertain=slowest", common);
        assert_int_equal(json_integer_at(busy, "entries.0.observed.max"),
                         json_integer_at(idle, "entries.0.observed.max") + 16 * 5);
    }
}

static void a_write_back_may_wait_for_the_bus_and_need_not(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "volatile int lines[64][8] __attribute__((aligned(32)));\n"
        "void task(void) { for (int i = 0; i < 64; i++) lines[i][0] = i; }\n";
    static const char *const caches[] = { "", "--set dcache.write-back-cycles=8" };
    g_autoptr(Arena) arena = arena_new();
    const char *board = arena_printf(arena, rv32_board, "generic-rv32",
                                     "<cache name='dcache' size='64' write='back'/>");
    const char *elf = snippet_build(arena, (Snippet){ "a.c", source, .toolchain = RV32_GCC });
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++) {
        const char *common = arena_printf(arena, "validate %s -e task -t %s %s", elf,
                                          scratch_file(arena, "b.xml", board), caches[i]);
        json_t *alone = run_tool_json(arena, 0, "%s", common);
        json_t *shared =
            run_tool_json(arena, 0, "%s --set master:dma.uses=sram --set dma.cycles=10", common);
        assert_int_equal(json_integer_at(shared, "entries.0.observed.max"),
                         json_integer_at(alone, "entries.0.observed.max"));
        assert_true(json_integer_at(shared, "entries.0.wcet") >=
                    json_integer_at(alone, "entries.0.wcet") + (64 + 62) * 10);
    }
}

static void check_wants_a_chips_masters_declared(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *element, *message;
        int status;
    } cases[] = {
        { "", "are not declared", 1 },
        { "<master name='none'/>", "", 0 },
        { "<master name='dma' uses='sram' cycles='2' writes='data 0x20001000+64'/>", "", 0 },
        { "<master name='dma' uses='sarm' cycles='2'/>", "which is no region", 2 },
        { "<master name='dma' uses='sram'/>", "only one of", 2 },
        { "<master name='sram'/>", "cannot be called 'sram'", 2 },
        { "<master name='dma' uses='sram' cycles='2' writes='absent'/>", "absent", 2 },
        { "<master name='dma' uses='apb2' cycles='2' writes='data'/>", "does not use sram", 2 },
        { "<master name='dma' uses='sram' cycles='2' writes='0x10000000+4'/>", "not use ccm", 2 },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *system = arena_printf(arena,
                                          "<system version='1' elf='%s' target='stm32f4'>%s<task "
                                          "entry='task' priority='1' period='1ms'/></system>",
                                          build(arena, reader, NULL), cases[i].element);
        const ToolRun run = run_tool(arena, "check %s", scratch_file(arena, "system.xml", system));
        assert_int_equal(run.status, cases[i].status);
        assert_contains(run.err, cases[i].message);
    }
}

static void a_wrong_setting_is_placed_where_it_was_given(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *clock, *element, *options, *place;
    } cases[] = {
        { "8MHz", "<master name='dma' uses='sarm' cycles='2'/>", "", "system.xml:3: error" },
        { "8MHz", "<master name='dma' writes='absent'/>", "", "system.xml:3: error" },
        { "8MHz", "<set key='flash.wiat' value='3'/>", "", "system.xml:3: error" },
        { "8MHz", "", "--set flash.wiat=3", "--set flash.wiat=3: error" },
        { "0MHz", "", "", "system.xml:1: error" },
        { "8MHz", "", "--clock 0MHz", "--clock 0MHz: error" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *system =
            arena_printf(arena,
                         "<system version='1' elf='%s' target='stm32f4' clock='%s'>\n"
                         "<master name='none'/>\n%s\n"
                         "<task entry='task' priority='1' period='1ms'/></system>",
                         build(arena, reader, NULL), cases[i].clock, cases[i].element);
        const ToolRun run = run_tool(arena, "check %s %s",
                                     scratch_file(arena, "system.xml", system), cases[i].options);
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i].place);
    }
}

static void a_stimulus_fills_a_buffer_round_and_round(void **state G_GNUC_UNUSED)
{
    static const char source[] = "volatile short ring[3], after;\n"
                                 "int main(void) { while (ring[1] != -5) {}\n"
                                 "  return !(ring[0] == 4 && ring[2] == 3 && after == 0); }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, source, NULL);
    const char *stimulus = scratch_file(arena, "s.xml",
                                        "<stimulus version='1'><dma to='ring' width='2' at='1000' "
                                        "period='500'>1 2 3 4 -5</dma></stimulus>");
    json_t *run = run_tool_json(arena, 0, "simulate %s -t cortex-m3 --stimulus %s", elf, stimulus);
    assert_in_range(json_integer_at(run, "cycles"), 3000, 3100);
    stimulus = scratch_file(
        arena, "s.xml",
        "<stimulus version='1'><dma to='0x08000000' size='8' period='5'>1</dma></stimulus>");
    assert_contains(run_tool(arena, "simulate %s " F4 "--stimulus %s", elf, stimulus).err,
                    "no buffer in RAM");
}

static void validate_fails_on_other_wait_states_or_caches(void **state G_GNUC_UNUSED)
{
    static const char source[] = AT "__attribute__((noipa)) void task(void) {}\n"
                                    "int main(void) { AT(ADDRESS) |= BITS; task(); return 0; }\n";
    static const char *const cases[][3] = {
        { "-DADDRESS=0x40023c00 -DBITS=0x705", F4, NULL },
        { "-DADDRESS=0x40023c00 -DBITS=0x705", F4 "--clock 48MHz", "wait-states to 5" },
        { "-DADDRESS=0x40023c00 -DBITS=0x505", F4, "icache to 0" },
        { "-DADDRESS=0x40023c00 -DBITS=0x605", F4, "prefetch to 0" },
        { "-DADDRESS=0x40023c00 -DBITS=0x605", F4 "--set core.prefetch=off", NULL },
        { "-DADDRESS=0x40022000 -DBITS=2", "-t stm32f103 --set sram.size=256K", NULL },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun run = run_tool(arena, "validate %s -e task %s",
                                     build(arena, source, cases[i][0]), cases[i][1]);
        assert_int_equal(run.status, cases[i][2] != NULL);
        assert_contains(run.err, cases[i][2] ? cases[i][2] : "");
    }
}

static void validate_fails_if_a_call_turns_a_cache_off_and_on(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        AT "__attribute__((noipa)) void task(void) { AT(0x40023c00) = 0x505; AT(0x40023c00) = "
           "0x705; }\n"
           "int main(void) { AT(0x40023c00) = 0x705; task(); return 0; }\n";
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run = run_tool(arena, "validate %s -e task " F4, build(arena, source, NULL));
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "icache to 0");
}

static void the_rp2040_has_its_divider_spinlocks_and_aliases(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        AT "#define SIO(offset) AT(0xd0000000 + offset)\n"
           "int main(void) {\n"
           "  SIO(0x68) = -47; SIO(0x6c) = 5; if (SIO(0x78) != 2) return 1;\n"
           "  while (!(SIO(0x78) & 1)) {}\n"
           "  if (SIO(0x74) != -2 || SIO(0x70) != -9 || SIO(0x78) != 1) return 2;\n"
           "  SIO(0x6c) = 0; while (!(SIO(0x78) & 1)) {} if (SIO(0x70) != 1) return 3;\n"
           "  SIO(0x64) = 1 << 28; while (!(SIO(0x78) & 1)) {} if (SIO(0x70) != 15) return 4;\n"
           "  if (SIO(0x10c) != 8 || SIO(0x10c) != 0 || SIO(0x5c) != 8) return 5;\n"
           "  SIO(0x10c) = 0; if (SIO(0x5c) != 0) return 6;\n"
           "  AT(0x40050000) = 0x0f; AT(0x40052000) = 0x30; AT(0x40053000) = 3; AT(0x40051000) = "
           "0x84;\n"
           "  return AT(0x40050000) != 0xb8; }\n";
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run = run_tool(arena, "simulate %s -t rp2040 --max-cycles 1e5",
                                 build(arena, source, "-mcpu=cortex-m0plus"));
    assert_int_equal(run.status, 0);
    assert_string_equal(run.err, "");
}

static void code_in_another_image_is_analyzed_and_run(void **state G_GNUC_UNUSED)
{
    static const char rom_source[] =
        "int rom_sum(int n) { int s = 0; for (; n > 0; n--) { s += n; __asm volatile(\"\"); } "
        "return s; }\n"
        "__attribute__((section(\".table\"), used)) int (*const table)(int) = rom_sum;\n"
        "void _start(void) {}\n";
    static const char source[] =
        "__attribute__((noipa)) int task(void) { return 1 + (**(int (**)(int))0x10000000)(9); }\n"
        "int main(void) { return task() != 46; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *rom = snippet_build(
        arena, (Snippet){ "rom.c", rom_source, ARM_GCC, .bare = true,
                          .linker_script =
                              "SECTIONS { .rom 0x10000000 : { KEEP(*(.table)) *(.text*) } }" });
    const char *raw = scratch_path(arena, "rom.bin");
    assert_int_equal(run_command(arena, "arm-none-eabi-objcopy -O binary %s %s", rom, raw).status,
                     0);
    const char *common = arena_printf(arena, "%s " F4 "-e task", build(arena, source, NULL));
    run_tool_json(arena, 3, "analyze %s", common);
    json_t *named = run_tool_json(arena, 0, "analyze %s --set ccm.image=%s", common, rom);
    assert_string_equal(json_string_at(named, "entries.0.functions.0.name"), "rom_sum");
    json_t *run = run_tool_json(arena, 0, "validate %s --set ccm.image=%s", common, raw);
    assert_int_equal(json_integer_at(run, "entries.0.wcet"),
                     json_integer_at(named, "entries.0.wcet"));

    assert_contains(
        run_tool(arena, "analyze %s --set sram.image=%s --set boot.image=%s", common, raw, raw).err,
        "overlaps the section");
    assert_contains(
        run_tool(arena, "analyze %s --set ccm.image=%s --set ccm.image-sha256=00", common, raw).err,
        "is not the image");
    assert_contains(
        run_tool(arena, "analyze %s --set ccm.image=%s --set ccm.size=8", common, raw).err,
        "is larger than ccm");
}

#define COUNTED_TASK                                                                               \
    "__attribute__((noipa)) void task(void) {\n"                                                   \
    "  for (int i = *limits; i > 0; i--) __asm volatile(\"nop\"); }\n"

static void the_constant_data_behind_a_bound_is_listed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(
        arena, (Snippet){ "a.c", "extern const unsigned char limits[];\n" COUNTED_TASK, ARM_GCC,
                          .second_name = "b.c",
                          .second_source = "const unsigned char limits[2] = { 3 }, unread[2];" });
    json_t *report = run_tool_json(arena, 0, "analyze %s -t cortex-m3 -e task", elf);
    assert_contains(assumption(report, "constant-data"), ": limits.");
    report = run_tool_json(arena, 0, "analyze %s -t cortex-m3 -e task -a %s", elf,
                           scratch_file(arena, "a.ffx", "<cb:memory of='limits' is='variable'/>"));
    assert_string_equal(assumption(report, "constant-data"), "");
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);

    elf = snippet_build(
        arena, (Snippet){ "a.c", "extern const unsigned char limits[];\n" COUNTED_TASK, ARM_GCC,
                          .second_name = "b.S",
                          .second_source = ".section .rodata\n.global limits\nlimits: .byte 3\n" });
    report = run_tool_json(arena, 0, "analyze %s -t cortex-m3 -e task", elf);
    assert_contains(assumption(report, "constant-data"), ": limits.");
}

static void variables_beside_ram_functions_are_not_constant(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "a.elf");
    const ToolRun copied = run_command(
        arena, "arm-none-eabi-objcopy --set-section-flags .data=alloc,load,readonly,code %s %s",
        build(arena, "unsigned char limits[2] = { 3 };\n" COUNTED_TASK, NULL), elf);
    assert_int_equal(copied.status, 0);
    json_t *report = run_tool_json(arena, 0, "analyze %s -t cortex-m3 -e task", elf);
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);
}

static void objects_in_ram_are_constant_only_by_name_or_declaration(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *definition, *section;
        int64_t passes;
    } cases[] = {
        { "unsigned char limits[2] = { 3 };", ".relocate", 254 },
        { "unsigned char limits[2] = { 3 };", ".ram_rodata", 2 },
        { "extern unsigned char limits[]; __asm(\".data; limits: .byte 3; .text\");", ".relocate",
          254 },
        { "const unsigned char fixed[2] __attribute__((section(\".data.fixed\"))) = { 3 };\n"
          "#define limits (volatile unsigned char *)fixed",
          ".relocate", 2 },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "a.elf");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun copied = run_command(
            arena,
            "arm-none-eabi-objcopy --rename-section .data=%s,alloc,load,readonly,contents %s %s",
            cases[i].section,
            build(arena, arena_printf(arena, "%s\n" COUNTED_TASK, cases[i].definition), NULL), elf);
        assert_int_equal(copied.status, 0);
        json_t *report = run_tool_json(arena, 0, "analyze %s " F4 "-e task", elf);
        assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), cases[i].passes);
    }
}

static void a_variable_is_not_constant_where_ram_is_unknown(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *qualifier;
        int64_t passes;
    } objects[] = { { "", 254 }, { "const", 2 } };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "a.elf");
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++) {
        const char *source =
            arena_printf(arena,
                         "typedef %s unsigned char Table[2];\nextern Table table;\n"
                         "__attribute__((section(\".own\"))) Table table = { 3 };\n"
                         "#define limits ((const volatile unsigned char *)table)\n" COUNTED_TASK,
                         objects[i].qualifier);
        const ToolRun copied = run_command(
            arena,
            "riscv64-unknown-elf-objcopy --set-section-flags .own=alloc,load,readonly,contents %s "
            "%s",
            snippet_build(arena, (Snippet){ "a.c", source, .toolchain = RV32_GCC }), elf);
        assert_int_equal(copied.status, 0);
        json_t *report = run_tool_json(arena, 0, "analyze %s -t ibex -e task", elf);
        assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), objects[i].passes);
    }
}

static void a_store_to_constant_data_that_a_bound_uses_is_refused(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "const unsigned char limits[2] = { 3 }, spare[2] = { 1 };\n"
        "#define PASSES for (int i = *(volatile unsigned char *)limits; i > 0; i--) "
        "__asm(\"nop\");\n"
        "void other(int v) { ((volatile char *)spare)[v & 1] = v; PASSES }\n"
        "void beside(int v) { ((volatile char *)limits)[1] = v; PASSES }\n"
        "void task(int v) { ((volatile char *)limits)[v & 1] = v; PASSES }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *common = arena_printf(arena, "analyze %s -t cortex-m3", build(arena, source, NULL));
    run_tool_json(arena, 0, "%s -e other", common);
    const ToolRun run = run_tool(arena, "%s -e task", common);
    assert_int_equal(run.status, 2);
    assert_contains(run.err, "stores to limits");
    json_t *report =
        run_tool_json(arena, 0, "%s -e task -a %s", common,
                      scratch_file(arena, "a.ffx", "<cb:memory of='limits' is='variable'/>"));
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);
    report =
        run_tool_json(arena, 0, "%s -e beside -a %s", common,
                      scratch_file(arena, "a.ffx", "<cb:memory of='limits[1]' is='variable'/>"));
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 2);
}

static void packed_data_keeps_its_types_and_has_no_contents(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "volatile int busy[4] = { 1 }; unsigned char limits[8] = { 3 };\n"
        "void spin(void) { busy[3] = 0; while (busy[3]) {} }\n" COUNTED_TASK;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "packed.elf");
    const ToolRun copied =
        run_command(arena, "arm-none-eabi-objcopy --update-section .data=%s %s %s",
                    scratch_file(arena, "packed", "ab"), build(arena, source, NULL), elf);
    assert_int_equal(copied.status, 0);
    run_tool_json(arena, 3, "analyze %s " F4 "-e spin", elf);
    json_t *report =
        run_tool_json(arena, 0, "analyze %s " F4 "-e task -a %s", elf,
                      scratch_file(arena, "a.ffx", "<cb:memory of='limits' is='constant'/>"));
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);
}

/* As Arm's linker writes them: a segment says only where its bytes are stored. */
static void forget_run_addresses(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    const Elf32_Ehdr *header = (void *)bytes;
    Elf32_Phdr *segments = (void *)(bytes + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        segments[i].p_vaddr = segments[i].p_paddr;
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void start_up_code_finds_the_data_that_arms_linker_stored(void **state G_GNUC_UNUSED)
{
    static const char source[] = "char text[16] = \"ab\";\n"
                                 "int main(void) { return *(volatile char *)0x30001 != 'b'; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "stored.elf");
    const char *packings[] = { "", arena_printf(arena, "--update-section .data=%s",
                                                scratch_file(arena, "packed", "ab")) };
    for (size_t i = 0; i < G_N_ELEMENTS(packings); i++) {
        const ToolRun copied =
            run_command(arena, "arm-none-eabi-objcopy --change-section-lma .data=0x30000 %s %s %s",
                        packings[i], build(arena, source, NULL), elf);
        assert_int_equal(copied.status, 0);
        forget_run_addresses(elf);
        assert_int_equal(run_tool(arena, "simulate %s " F4, elf).status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masters_delay_the_regions_that_they_share),
        cmocka_unit_test(bounds_cover_contention_and_what_a_master_writes),
        cmocka_unit_test(what_a_master_writes_has_a_range_but_no_one_value),
        cmocka_unit_test(another_core_may_evict_any_line_of_a_shared_cache),
        cmocka_unit_test(a_master_may_write_a_buffer_on_the_stack),
        cmocka_unit_test(a_master_may_write_through_an_alias),
        cmocka_unit_test(a_master_that_reads_flash_disturbs_its_data_cache),
        cmocka_unit_test(a_fetch_in_vain_waits_for_the_bus_too),
        cmocka_unit_test(rv32_runs_can_take_the_interference),
        cmocka_unit_test(a_write_back_may_wait_for_the_bus_and_need_not),
        cmocka_unit_test(check_wants_a_chips_masters_declared),
        cmocka_unit_test(a_wrong_setting_is_placed_where_it_was_given),
        cmocka_unit_test(a_stimulus_fills_a_buffer_round_and_round),
        cmocka_unit_test(validate_fails_on_other_wait_states_or_caches),
        cmocka_unit_test(validate_fails_if_a_call_turns_a_cache_off_and_on),
        cmocka_unit_test(the_rp2040_has_its_divider_spinlocks_and_aliases),
        cmocka_unit_test(code_in_another_image_is_analyzed_and_run),
        cmocka_unit_test(the_constant_data_behind_a_bound_is_listed),
        cmocka_unit_test(variables_beside_ram_functions_are_not_constant),
        cmocka_unit_test(objects_in_ram_are_constant_only_by_name_or_declaration),
        cmocka_unit_test(a_variable_is_not_constant_where_ram_is_unknown),
        cmocka_unit_test(a_store_to_constant_data_that_a_bound_uses_is_refused),
        cmocka_unit_test(packed_data_keeps_its_types_and_has_no_contents),
        cmocka_unit_test(start_up_code_finds_the_data_that_arms_linker_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
