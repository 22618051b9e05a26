/* `check` on programs: what it finds in their code, and what it refuses. */
#include <stdbool.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define M4 "target='cortex-m4'><interrupts priority-bits='4'/>"
#define PRELUDE                                                                                    \
    "#include <stdint.h>\n#define F __attribute__((noipa))\nvolatile uint32_t sink;\n"             \
    "#define ASM(...) __asm__ volatile(__VA_ARGS__)\n"                                             \
    "#define SPIN(n) for (int i = 0; i < (n); i++) sink = i\n"

static const char *build(Arena *arena, Toolchain toolchain, const char *flags, const char *source)
{
    return snippet_build(
        arena,
        (Snippet){ .name = "system.c",
                   .toolchain = toolchain,
                   .source = arena_printf(arena, PRELUDE "%s", source),
                   .flags = arena_printf(arena, "%s %s",
                                         toolchain == RV32_GCC ? "-misa-spec=2.2" : "", flags) });
}

/* `rest` goes on from the attributes of <system>. */
static const char *system_of(Arena *arena, const char *elf, const char *rest)
{
    const char *path = scratch_file(
        arena, "system.xml", arena_printf(arena, "<system version='1' elf='-' %s</system>", rest));
    return arena_printf(arena, "%s --elf %s", path, elf);
}

static json_t *check(Arena *arena, int status, const char *elf, const char *rest)
{
    return run_tool_json(arena, status, "check %s", system_of(arena, elf, rest));
}

static void assert_error(Arena *arena, int status, const char *elf, const char *rest,
                         const char *part)
{
    const ToolRun run = run_tool(arena, "check %s", system_of(arena, elf, rest));
    assert_contains(run.err, part);
    assert_int_equal(run.status, status);
}

/* ---- What others write ---- */

static const char shared_source[] =
    "uint32_t limit, other, *pointer;\n"
    "F void keep(uint32_t *p) { pointer = p; }\n"
    "F void count(const uint32_t *n) { for (uint32_t i = 0; i < *n; i++) sink = i; }\n"
    "F void by_global(void) { limit = 4; count(&limit); }\n"
    "F void by_local(void) { uint32_t n = 4; keep(&n); count(&n); }\n"
    "F void writes_limit(void) { limit = 1000; }\n"
    "F void writes_other(void) { other = 1000; }\n"
    "F void writes_anywhere(void) { *pointer = 1000; }\n"
    "F void writes_bit(void) { *(uint32_t *)(0x22000000 + 32 * ((uint32_t)&limit - 0x20000000)) = "
    "1; }\n";

static void what_a_preemptor_writes_may_change(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", shared_source);
    static const struct {
        const char *task, *handler;
        bool changes;
    } cases[] = {
        { "by_global", "writes_other", false },   { "by_global", "writes_limit", true },
        { "by_global", "writes_anywhere", true }, { "by_global", "writes_bit", true },
        { "by_local", "writes_limit", false },    { "by_local", "writes_anywhere", true },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *rest =
            arena_printf(arena,
                         M4 "<interrupt entry='%s' priority='1' period='9000'/><task entry='%s' "
                            "priority='1' period='9000'/>",
                         cases[i].handler, cases[i].task);
        if ((run_tool(arena, "check %s", system_of(arena, elf, rest)).status != 0) !=
            cases[i].changes)
            fail_msg("%s under %s", cases[i].task, cases[i].handler);
    }
    /* A less urgent task can write only while the job waits. */
    const char *pair =
        "<task entry='by_global' priority='1' period='9000'><uses resource='r' for='9'/></task>"
        "<task entry='writes_limit' priority='2' period='9000'><uses resource='r' for='9'/></task>";
    check(arena, 0, elf, arena_printf(arena, M4 "%s", pair));
    assert_int_not_equal(
        run_tool(arena, "check %s",
                 system_of(arena, elf,
                           arena_printf(arena, M4 "<scheduler locking='inheritance'/>%s", pair)))
            .status,
        0);
}

/* ---- Masks ---- */

static const char mask_source[] =
    "#ifdef __arm__\n"
    "F uint32_t lock(void) { uint32_t s; ASM(\"mrs %0, primask\\n cpsid i\" : \"=r\"(s)); return "
    "s; }\n"
    "F void unlock(uint32_t s) { if (!s) ASM(\"cpsie i\"); }\n"
    "#else\n"
    "F uint32_t lock(void) { uint32_t s; ASM(\"csrrci %0, mstatus, 8\" : \"=r\"(s)); return s; }\n"
    "F void unlock(uint32_t s) { ASM(\"csrs mstatus, %0\" : : \"r\"(s & 8)); }\n"
    "#endif\n"
    "F void spin(int n) { SPIN(n); }\n"
    "F void inner(void) { uint32_t s = lock(); spin(10); unlock(s); }\n"
    "F void longest(void) { uint32_t s = lock(); inner(); spin(100); unlock(s); }\n"
    "F void task(void) { for (int k = 0; k < 5; k++) { spin(500); longest(); inner(); } }\n"
    "F void forgets(void) { uint32_t s = lock(); if (sink) unlock(s); }\n"
    "uint32_t depth, saved;\n"
    "F void enter(void) { lock(); depth++; }\n"
    "F void leave(void) { if (--depth == 0) unlock(0); }\n"
    "F void counted(void) { enter(); enter(); leave(); spin(100); leave(); spin(500); }\n";

static void a_stretch_lasts_from_the_outer_lock_to_its_unlock(void **state)
{
    Arena *arena = *state;
    for (int i = 0; i < 4; i++) {
        const char *target = i % 2 ? "cortex-m3" : "ibex";
        const char *elf =
            build(arena, i % 2 ? ARM_GCC : RV32_GCC, i < 2 ? "-O2" : "-O0", mask_source);
        const int64_t call = json_integer_at(
            run_tool_json(arena, 0, "analyze %s -t %s -e longest", elf, target), "entries.0.wcet");
        json_t *report = check(
            arena, 0, elf,
            arena_printf(arena, "target='%s'><task entry='task' priority='1' period='900000'/>",
                         target));
        assert_int_equal(json_array_size(json_at(report, "masked")), 1);
        assert_in_range(json_integer_at(report, "masked.0.cycles"), call - 70, call);
        assert_contains(json_string_at(report, "masked.0.from"), "lock");
        assert_contains(json_string_at(report, "masked.0.to"), "unlock");
        assert_error(arena, 2, elf,
                     arena_printf(arena,
                                  "target='%s'><task entry='forgets' priority='1' period='9000'/>",
                                  target),
                     "forgets may end with interrupts masked");
    }
}

static void a_nesting_counter_is_named_or_its_stretch_stated(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "-O2", mask_source);
    assert_error(arena, 2, elf, M4 "<task entry='counted' priority='1' period='90000'/>",
                 "counts the nesting");
    assert_int_equal(
        json_integer_at(check(arena, 0, elf,
                              M4 "<task entry='counted' priority='1' period='90000' masked='77'/>"),
                        "masked.0.cycles"),
        77);
    const char *facts = scratch_file(arena, "depth.ffx",
                                     "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'><cb:value "
                                     "of='depth' min='0' max='0'/></flowfacts>");
    json_t *report = run_tool_json(
        arena, 0, "check %s -a %s",
        system_of(arena, elf, M4 "<task entry='counted' priority='1' period='90000'/>"), facts);
    assert_in_range(json_integer_at(report, "masked.0.cycles"), 400,
                    json_integer_at(report, "tasks.0.wcet") / 4);

    /* No annotation holds against a handler that writes it too. */
    json_t *named = check(
        arena, 0, elf,
        M4 "<scheduler nesting-counter='depth'/><task entry='counted' priority='1' period='90000'/>"
           "<interrupt name='handler' entry='counted' priority='1' period='90000'/>");
    assert_in_range(json_integer_at(named, "masked.1.cycles"),
                    json_integer_at(report, "masked.0.cycles"),
                    json_integer_at(report, "masked.0.cycles") + 9);
    assert_error(
        arena, 2, elf,
        M4 "<scheduler nesting-counter='depth'/><task entry='enter' priority='1' period='9000'/>",
        "may end with interrupts masked");
}

static void masking_in_code_that_is_not_listed_is_pointed_out(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "-O2", mask_source);
    const char *task = "<task name='stated' wcet='9' priority='1' period='900000'/>";
    assert_error(arena, 0, elf, arena_printf(arena, M4 "%s", task),
                 "may mask interrupts, in lock, unlock");
    assert_error(arena, 0, elf, arena_printf(arena, M4 "%s", task), "is taken to cost nothing");
    const ToolRun stated =
        run_tool(arena, "check %s",
                 system_of(arena, elf,
                           arena_printf(arena, M4 "<scheduler switch='0' masked='0'/>%s", task)));
    assert_string_equal(stated.err, "");
    assert_contains(stated.out, "lock, unlock.");
}

static void basepri_blocks_only_what_it_masks(void **state)
{
    Arena *arena = *state;
    const char *elf =
        build(arena, ARM_GCC, "",
              "#define SET(v) ASM(\"msr basepri, %0\" : : \"r\"(v))\n"
              "F void a(void) {} F void b(void) {} F void c(void) {}\n"
              "F void task(void) { SET(0x50); SPIN(200); SET(0x30); SPIN(50); SET(0); }\n");
    json_t *report = check(arena, 0, elf,
                           M4 "<interrupt entry='a' priority='2' period='90000'/><interrupt "
                              "entry='b' priority='3' period='90000'/>"
                              "<interrupt entry='c' priority='5' period='90000'/><task "
                              "entry='task' priority='1' period='90000'/>");
    assert_int_equal(json_integer_at(report, "masked.0.basepri"), 0x30);
    assert_int_equal(json_integer_at(report, "masked.1.basepri"), 0x50);
    const int64_t strict = json_integer_at(report, "masked.0.cycles");
    const int64_t both = json_integer_at(report, "masked.1.cycles");
    assert_in_range(strict, 200, both / 4);
    assert_in_range(json_integer_at(report, "responses.0.blocking"), 1, 60);
    assert_in_range(json_integer_at(report, "responses.1.blocking"), strict, strict + 40);
    assert_in_range(json_integer_at(report, "responses.2.blocking"), both, both + 40);
    assert_error(arena, 2, elf,
                 "target='cortex-m4'><interrupt entry='a' priority='2' period='90000'/>",
                 "how many bits of priority");
    assert_error(arena, 2, elf, M4 "<interrupt entry='a' priority='0x50' period='90000'/>",
                 "from 0 to 15");
}

static void traps_nest_only_where_that_is_declared(void **state)
{
    Arena *arena = *state;
    const char *elf = build(
        arena, RV32_GCC, "",
        "#define TRAP __attribute__((interrupt))\nTRAP void fast(void) {} F void plain(void) {}\n"
        "TRAP void closed(void) { SPIN(300); }\n"
        "TRAP void open(void) { ASM(\"csrsi mstatus, 8\"); SPIN(300); ASM(\"csrci mstatus, 8\"); "
        "}\n");
#define UNDER_FAST(name)                                                                           \
    "<interrupt entry='fast' priority='1' period='9000'/><interrupt entry='" name                  \
    "' priority='2' period='9000'/>"
    json_t *closed = check(arena, 0, elf, "target='ibex'>" UNDER_FAST("closed"));
    assert_true(json_integer_at(closed, "responses.0.blocking") >
                json_integer_at(closed, "tasks.1.cost"));
    assert_error(arena, 2, elf, "target='ibex'>" UNDER_FAST("open"),
                 "open may enable interrupts again");
    json_t *open =
        check(arena, 0, elf, "target='ibex'><interrupts nested='true'/>" UNDER_FAST("open"));
    assert_in_range(json_integer_at(open, "responses.0.blocking"), 10, 150);
    assert_error(arena, 2, elf, "target='ibex'>" UNDER_FAST("plain"),
                 "plain does not end with mret");
}

/* ---- Waiting ---- */

static const char kernel_source[] =
    "F void vTaskDelay(int ticks) { while (sink != ticks) continue; }\n"
    "F void xQueueReceive(void) { sink = 1; } F void my_wait(void) { sink = 2; }\n"
    "F void vTaskSuspendAll(void) { sink = 3; }\n"
    "F void helper(void) { xQueueReceive(); sink = 0; }\n"
    "F void receives(void) { helper(); sink = 0; }\n"
    "F void delays(void) { vTaskDelay(1); sink = 0; }\n"
    "F void sleeps(void) { ASM(\"wfi\"); }\n"
    "F void yields(void) { *(volatile uint32_t *)0xe000ed04 = 1 << 28; }\n"
    "F void own(void) { my_wait(); sink = 0; }\n"
    "F void locks(void) { SPIN(200); vTaskSuspendAll(); SPIN(200); }\n"
    "static inline __attribute__((always_inline)) void osDelay(void) { sink = 4; }\n"
    "F void inlines(void) { sink = 0; osDelay(); }\n"
    "F void disables(void) { *(volatile uint32_t *)0xe000e180 = 1; }\n"
    "F void endless(void) { for (;;) { vTaskDelay(5); SPIN(20); } }\n"
    "F void polls(void) { for (;;) { my_wait();\n while (sink) continue; } }\n"
    "F void section(void) { SPIN(200); my_wait(); SPIN(20); xQueueReceive(); SPIN(200); }\n";

#define TASK(entry, more) M4 "<task entry='" entry "' priority='2' period='90000'" more

static void a_task_that_may_block_is_refused_unless_declared(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
    assert_error(arena, 2, elf, TASK("receives", "/>"), "<suspends in=\"xQueueReceive\"");
    assert_error(arena, 2, elf, TASK("delays", "/>"), "calls vTaskDelay");
    assert_error(arena, 2, elf, TASK("sleeps", "/>"), "is `wfi`");
    assert_error(arena, 2, elf, TASK("yields", "/>"), "writes ICSR");
    assert_error(arena, 2, elf, TASK("own", "/><scheduler><blocking function='my_*'/></scheduler>"),
                 "calls my_wait");
    assert_error(arena, 2, elf, TASK("inlines", "/>"), "starts an inlined osDelay");
    check(arena, 0, elf, TASK("inlines", "><suspends in='osDelay' for='10'/></task>"));
    json_t *never =
        check(arena, 0, elf, TASK("receives", "><suspends in='helper' for='0'/></task>"));
    assert_int_equal(json_integer_at(never, "tasks.0.cost"),
                     json_integer_at(never, "tasks.0.wcet"));
    json_t *thrice =
        check(arena, 0, elf,
              TASK("receives", "><suspends in='xQueueReceive' for='1000' times='3'/></task>"));
    assert_in_range(json_integer_at(thrice, "tasks.0.cost"),
                    3000 + json_integer_at(never, "tasks.0.wcet"), 3300);
}

static void turning_one_interrupt_off_must_be_declared(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
#define LINK "<interrupt name='link' entry='my_wait' priority='1' period='9000'/>"
    assert_error(arena, 2, elf, TASK("disables", "/>" LINK), "may turn a single interrupt off");
    assert_error(arena, 2, elf,
                 TASK("disables", "><disables interrupt='lnk' for='5'/></task>" LINK),
                 "which interrupt disables disables");
    const int64_t never =
        json_integer_at(check(arena, 0, elf, TASK("disables", "><disables for='0'/></task>" LINK)),
                        "latencies.0.latency");
    json_t *report = check(arena, 0, elf,
                           TASK("disables", "><disables interrupt='link' for='700'/></task>" LINK));
    assert_in_range(json_integer_at(report, "latencies.0.latency"), never + 700, 2 * never + 700);
}

static void a_function_with_a_stated_cost_has_a_stated_stack(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
    const char *facts = scratch_file(arena, "cost.ffx",
                                     "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'>"
                                     "<cb:cost function='my_wait' max='1000'/><cb:cost "
                                     "function='xQueueReceive' max='3000'/></flowfacts>");
#define SECTION                                                                                    \
    "><uses resource='bus' from='my_wait' to='xQueueReceive'/><suspends in='xQueueReceive' "       \
    "for='0'/></task>"
    assert_contains(run_tool(arena, "check %s -a %s",
                             system_of(arena, elf, TASK("section", " stack='1K'" SECTION)), facts)
                        .err,
                    "what the stack of section needs has no bound");
    json_t *report = run_tool_json(
        arena, 0, "check %s -a %s",
        system_of(arena, elf, TASK("section", " stack='1K' stack-use='200'" SECTION)), facts);
    assert_int_equal(json_integer_at(report, "stacks.0.own"), 208);
    /* Both ends are a part of the section. The loop before the first is not. */
    assert_in_range(json_integer_at(report, "sections.0.cycles"), 4100, 4300);
}

static void missing_facts_are_drafted_for_an_endless_task(void **state)
{
    Arena *arena = *state;
    const char *path = scratch_path(arena, "missing.ffx");
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
    const char *system = system_of(arena, elf, TASK("polls", " waits-in='my_wait'/>"));
    assert_contains(run_tool(arena, "check %s", system).err, "--annotate FILE");
    assert_int_equal(run_tool(arena, "check %s --annotate %s", system, path).status, 3);
    assert_contains(run_tool(arena, "check %s --annotate %s", system, path).err,
                    "would replace this file");
    g_autoptr(GString) text = g_string_new(file_contents(arena, path));
    assert_int_equal(g_string_replace(text, "maxcount=\"?\"", "maxcount=\"9\"", 0), 1);
    run_tool_json(arena, 0, "check %s -a %s", system, scratch_file(arena, "filled.ffx", text->str));
}

static void a_job_lasts_from_one_wait_to_the_next(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
    json_t *report = check(arena, 0, elf, TASK("endless", " waits-in='vTaskDelay'/>"));
    assert_in_range(json_integer_at(report, "tasks.0.wcet"), 20 * 5, 20 * 9);
    assert_true(json_integer_at(report, "stacks.0.own") >= 8);
    assert_error(arena, 1, elf, TASK("locks", " deadline='900'/>"),
                 "of its code's time is in locks");
    assert_error(arena, 3, elf, TASK("endless", "/>"), "no bound for endless");
    assert_error(arena, 2, elf, TASK("endless", " waits-in='my_wait'/>"), "but does so in 0");
}

static void sections_and_scheduler_locks_block(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "", kernel_source);
#define URGENT                                                                                     \
    "<task name='urgent' wcet='10' priority='1' period='90000'><uses resource='bus' "              \
    "for='5'/></task>"
    json_t *locks = check(arena, 0, elf, TASK("locks", "/>" URGENT));
    const int64_t half = json_integer_at(locks, "tasks.0.wcet") / 2;
    assert_in_range(json_integer_at(locks, "responses.1.blocking"), half - 10, half + 60);
    json_t *report =
        check(arena, 0, elf,
              TASK("section", "><uses resource='bus' from='my_wait' to='xQueueReceive'/><suspends "
                              "in='xQueueReceive' for='0'/></task>" URGENT));
    const int64_t held = json_integer_at(report, "sections.0.cycles");
    assert_in_range(held, 20 * 5, 20 * 10);
    assert_in_range(json_integer_at(report, "responses.1.blocking"), held, held + 40);
}

/* ---- Frames ---- */

static void floating_point_frames_cost_time_and_stack(void **state)
{
    Arena *arena = *state;
    const char *elf =
        build(arena, ARM_GCC, "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
              "volatile float x;\n#define FRAME(n) volatile char frame[n]; frame[0] = 0\n"
              "F void top(void) { FRAME(16); } F void peer(void) { FRAME(40); }\n"
              "F void real(void) { FRAME(32); x *= 3; } F void task(void) { FRAME(64); }\n");
    static const char *const modes[] = { "none", "lazy", "always" };
    int64_t top[3];
    int64_t real[3];
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        json_t *report =
            check(arena, i > 0, elf,
                  arena_printf(arena,
                               "target='cortex-m4'><interrupts priority-bits='4' "
                               "float-stacking='%s'/><main-stack size='512' reserved='8'/>"
                               "<scheduler context='20'/><interrupt entry='top' priority='1' "
                               "period='9000'/><interrupt entry='peer' priority='1' period='9000'/>"
                               "<interrupt entry='real' priority='2' period='9000'/><task "
                               "entry='task' priority='1' period='9000' stack='128'/>",
                               modes[i]));
        const int64_t frame = i == 0 ? 36 : 108;
        top[i] = json_integer_at(report, "tasks.0.cost");
        real[i] = json_integer_at(report, "tasks.2.cost");
        assert_int_equal(json_integer_at(report, "stacks.2.needed"), 32 + frame + 40);
        assert_int_equal(json_integer_at(report, "stacks.3.needed"), 64 + 20 + frame);
        assert_int_equal(json_integer_at(report, "stacks.4.needed"), 8 + frame + 32 + frame + 40);
    }
    assert_true(top[0] == top[1] && top[2] >= top[1] + 34);
    assert_true(real[1] >= real[0] + 34 && real[2] == real[1]);
}

/* ---- Memory ---- */

static void rules_on_memory_hold_only_if_proven(void **state)
{
    Arena *arena = *state;
    const char *elf = snippet_build(
        arena, (Snippet){ .name = "system.c",
                          .toolchain = ARM_GCC,
                          .source = PRELUDE
                          "#define RAM F __attribute__((section(\".data.code\")))\n"
                          "const uint8_t table[16] = { 1, 2, 3 }; uint8_t *pointer;\n"
                          "F void in_flash(void) { sink = 1; } RAM void clean(void) { sink++; }\n"
                          "RAM void looks_up(void) { sink = table[sink % 16]; } RAM void "
                          "follows(void) { sink = *pointer; }\n" });
    static const struct {
        const char *entry, *rule, *message;
    } cases[] = {
        { "clean", "region='flash' access='fetch, read'",
          "clean does not fetch from or read flash" },
        { "in_flash", "region='FLASH' access='fetch'", "but in_flash is fetched from there" },
        { "in_flash", "region='flash' access='write'", "does not write flash" },
        { "looks_up", "region='flash'", "reads it" },
        { "looks_up", "symbol='table' access='read'", "reads it" },
        { "follows", "region='flash'", "reads at an address that may be there" },
        { "clean", "section='.bss' access='write'", "writes it" },
        { "clean", "start='0x40000000' size='1M'",
          "does not fetch from, read or write 0x40000000..0x400fffff" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *report = check(
            arena, !strstr(cases[i].message, "does not"), elf,
            arena_printf(arena,
                         "target='stm32f4'><master name='none'/><interrupt entry='%s' priority='1' "
                         "period='1ms'><forbid %s/></interrupt>",
                         cases[i].entry, cases[i].rule));
        assert_contains(json_string_at(report, "findings.1.message"), cases[i].message);
    }
    assert_error(arena, 2, elf,
                 "target='stm32f4'><interrupt entry='clean' priority='1' period='1ms'><forbid "
                 "region='flsah'/></interrupt>",
                 "did you mean 'flash'");
}

/* ---- Caches ---- */

static const char cache_source[] =
    "volatile uint32_t data[1024 + 256] __attribute__((aligned(4096))), ready;\n"
    "#define READ(first, n) for (int i = 0; i < (n); i++) data[(first) + 8 * i]\n"
    "F void sweep(void) { READ(SWEPT, 32); }\n"
    "F void start(void) { ready = 1; }\n"
    "F void job(void) { for (int k = 0; k < 300; k++) READ(0, 32); }\n"
    "__attribute__((interrupt, aligned(4))) void trap(void) { uint32_t p; ASM(\"csrr %0, 0xfc0\" : "
    "\"=r\"(p));\n"
    "  if (p & 1) sweep(); if (p & 4) start(); }\n"
    "int main(void) { ASM(\"csrw mtvec, %0\\n csrwi 0xbc0, 7\\n csrw mie, %1\\n csrsi mstatus, 8\" "
    ": : \"r\"(trap), \"r\"(2048));\n"
    "  for (;;) if (ready) { ready = 0; job(); } }\n";

static void a_preemption_costs_the_useful_lines_that_it_evicts(void **state)
{
    Arena *arena = *state;
    const char *rest = "target='vexriscv'><interrupts dispatcher='trap'/><scheduler "
                       "switch='100'/><simulation start-up='2000'/>"
                       "<interrupt entry='sweep' line='0' priority='1' period='6000'/>"
                       "<interrupt entry='start' line='2' priority='2' period='9000000'/><task "
                       "entry='job' priority='1' released-by='start'/>";
    int64_t delay[2];
    int64_t slowest[2];
    for (int i = 0; i < 2; i++) {
        const char *elf = build(arena, RV32_GCC, i ? "-DSWEPT=512" : "-DSWEPT=1024", cache_source);
        json_t *report =
            run_tool_json(arena, 0, "check %s --simulate 4", system_of(arena, elf, rest));
        delay[i] = json_integer_at(report, "responses.2.preemption");
        slowest[i] = json_integer_at(report, "simulation.2.max");
    }
    assert_true(slowest[0] > slowest[1] * 9 / 8);
    assert_true(delay[0] > 3 * delay[1]);
}

static void other_policies_get_a_bound_that_needs_no_such_cost(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, RV32_GCC, "-DSWEPT=512", cache_source);
    int64_t wcet[2];
    for (int fifo = 0; fifo < 2; fifo++) {
        json_t *report = check(
            arena, 0, elf,
            arena_printf(arena,
                         "target='generic-rv32'><set key='memory.wait-states' value='2'/><set "
                         "key='dcache.size' value='4K'/><set key='dcache.ways' value='2'/>"
                         "<set key='dcache.policy' value='%s'/><interrupt name='any' wcet='50' "
                         "priority='1' period='90000'/>"
                         "<task entry='job' priority='1' period='9000000'/>",
                         fifo ? "fifo" : "lru"));
        assert_contains(json_string_at(report, "tasks.1.preemption_method"),
                        fifo ? "since dcache is not LRU" : "useful lines of dcache");
        wcet[fifo] = json_integer_at(report, "tasks.1.wcet");
    }
    assert_true(wcet[1] > wcet[0] + 299 * 32 * 3);
}

/* ---- The simulated runs ---- */

static void a_run_that_breaks_a_bound_fails(void **state)
{
    Arena *arena = *state;
    const char *elf = build(arena, ARM_GCC, "",
                            "F void handler(void) { sink = 1; }\n"
                            "__attribute__((section(\".vectors\"), used)) static void (*const "
                            "v[])(void) = { [14] = handler };\n"
                            "int main(void) { *(volatile uint32_t *)0xe000e100 = 1; for (;;) { "
                            "ASM(\"cpsid i\"); SPIN(100); ASM(\"cpsie i\"); } }\n");
#define POLLED                                                                                     \
    "<simulation start-up='900'/><interrupt entry='handler' line='0' priority='0' period='9000'/>"
    const ToolRun hidden =
        run_tool(arena, "check %s --simulate 9", system_of(arena, elf, M4 POLLED));
    assert_int_equal(hidden.status, 1);
    assert_contains(hidden.err, "above its bound");
    run_tool_json(arena, 0, "check %s --simulate 9",
                  system_of(arena, elf, M4 POLLED "<scheduler masked='900'/>"));
    assert_contains(
        run_tool(arena, "check %s",
                 system_of(arena, elf, M4 "<task name='t' wcet='1' priority='1' period='900'/>"))
            .err,
        "handler, the handler of IRQ 0, is not in the system file");
}

static int set_up(void **state)
{
    *state = arena_new();
    return 0;
}

static int tear_down(void **state)
{
    arena_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_preemptor_writes_may_change),
        cmocka_unit_test(a_stretch_lasts_from_the_outer_lock_to_its_unlock),
        cmocka_unit_test(a_nesting_counter_is_named_or_its_stretch_stated),
        cmocka_unit_test(basepri_blocks_only_what_it_masks),
        cmocka_unit_test(traps_nest_only_where_that_is_declared),
        cmocka_unit_test(a_task_that_may_block_is_refused_unless_declared),
        cmocka_unit_test(masking_in_code_that_is_not_listed_is_pointed_out),
        cmocka_unit_test(turning_one_interrupt_off_must_be_declared),
        cmocka_unit_test(a_function_with_a_stated_cost_has_a_stated_stack),
        cmocka_unit_test(missing_facts_are_drafted_for_an_endless_task),
        cmocka_unit_test(a_job_lasts_from_one_wait_to_the_next),
        cmocka_unit_test(sections_and_scheduler_locks_block),
        cmocka_unit_test(floating_point_frames_cost_time_and_stack),
        cmocka_unit_test(rules_on_memory_hold_only_if_proven),
        cmocka_unit_test(a_preemption_costs_the_useful_lines_that_it_evicts),
        cmocka_unit_test(other_policies_get_a_bound_that_needs_no_such_cost),
        cmocka_unit_test(a_run_that_breaks_a_bound_fails),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
