/* What start-up fixed, from a run or a dump to drafts, bounds and validation. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

/* A driver with its handle in RAM, and a queue that only its own file can see into. */
static const char firmware[] =
    "struct queue; struct queue *queue_new(int size); void queue_copy(struct queue *);\n"
    "struct link { struct link *next; int length; };\n"
    "struct handle { volatile int *regs; int taps; signed char step; int gain; int count;\n"
    "  void (*done)(struct handle *), (*failed)(void); volatile int state; int rate; } uart;\n"
    "static struct queue *inbox; struct link waiting; volatile int sink, registers[4];\n"
    "int samples[2], mode;\n"
    "static void on_done(struct handle *h) { for (int i = 0; i < h->taps; i++) sink = i; }\n"
    "__attribute__((noipa)) void task(void) {\n"
    "  for (int i = 9; i > 0; i += uart.step) uart.regs[1] = uart.gain + uart.state + mode;\n"
    "  if (uart.failed) uart.failed();\n"
    "  uart.done(&uart);\n"
    "  for (int i = 0; i < (uart.count & 3) + (uart.rate & 3) + (samples[1] & 3); i++) sink = i;\n"
    "  for (int i = 0; i < (waiting.length & 3); i++) sink = i;\n"
    "  if (sink == 77) uart.count = 3;\n"
    "  queue_copy(inbox);\n"
    "}\n"
    "int main(void) {\n"
    "  uart = (struct handle){ registers, 5, -3, 7, 1, on_done, 0, 1, 1 };\n"
    "  inbox = queue_new(6); waiting.next = &waiting; samples[1] = 1; mode = 2;\n"
    "  task(); uart.rate = 2; task();\n"
    "  if (LATE) { uart.taps = 6; task(); }\n"
    "  return 0;\n"
    "}\n";

static const char queue[] =
    "struct queue { volatile int used; int size; };\n"
    "static int pool[8]; extern volatile int sink;\n"
    "struct queue *queue_new(int n) { struct queue *q = (void *)(pool + 2); q->size = n;\n"
    "  return q; }\n"
    "void queue_copy(struct queue *q) { for (int i = 0; i < q->size; i++) sink = q->used; }\n";

static const char *build(Arena *arena, Toolchain toolchain, const char *flags)
{
    return snippet_build(arena, (Snippet){ .name = "firmware.c",
                                           .source = firmware,
                                           .second_name = "queue.c",
                                           .second_source = queue,
                                           .toolchain = toolchain,
                                           .flags = flags });
}

static size_t count_drafts(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "<cb:memory", -1);
    return g_strv_length(parts) - 1;
}

static void a_run_gives_the_fields_that_matter(void **state G_GNUC_UNUSED)
{
    static const struct {
        Toolchain toolchain;
        const char *target;
    } builds[] = { { ARM_GCC, "cortex-m3" }, { RV32_CLANG, "ibex" } };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *elf = build(arena, builds[i].toolchain, "-DLATE=0");
        const char *path = scratch_path(arena, "state.ffx");
        const char *common =
            arena_printf(arena, "%s --target %s --entry task", elf, builds[i].target);
        run_tool_json(arena, 3, "analyze %s", common);
        assert_int_equal(run_tool(arena, "annotate %s --start-up task -o %s", common, path).status,
                         0);

        const char *text = file_contents(arena, path);
        assert_contains(text, "of=\"uart.regs\" value=\"&amp;registers\" cb:unproven=\"true\"");
        assert_contains(text, "of=\"uart.taps\" value=\"5\"");
        assert_contains(text, "of=\"uart.step\" value=\"-3\"");
        assert_contains(text, "of=\"uart.done\" value=\"&amp;on_done\"");
        assert_contains(text, "of=\"uart.failed\" value=\"0\"");
        assert_contains(text, "of=\"inbox\" value=\"&amp;pool+0x8\"");
        assert_contains(text, "of=\"inbox->size\" value=\"6\"");
        assert_contains(text, "proven not to be written by task.");
        /* Not: what is volatile, bounds nothing, is written by the entry or later in the run, or is
         * in an array or a list's head. */
        assert_int_equal(count_drafts(text), 7);

        json_t *runs = run_tool_json(arena, 0, "validate %s --annotations %s", common, path);
        assert_in_range(json_integer_at(runs, "entries.0.wcet"), 1,
                        2 * json_integer_at(runs, "entries.0.observed.max"));
        run_tool(arena, "annotate %s --start-up task -o %s", common, path);
        assert_string_equal(file_contents(arena, path), text);
    }
}

static void validate_blames_a_field_that_changes_after_all(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "state.ffx");
    run_tool(arena, "annotate %s --target cortex-m3 --entry task --start-up task -o %s",
             build(arena, ARM_GCC, "-DLATE=0"), path);
    const ToolRun run =
        run_tool(arena, "validate %s --target cortex-m3 --entry task --annotations %s",
                 build(arena, ARM_GCC, "-DLATE=1"), path);
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "uart.taps is 5");
}

static void an_unknown_store_leaves_the_drafts_assumed(void **state G_GNUC_UNUSED)
{
    static const char source[] = "int taps; volatile int sink;\n"
                                 "__attribute__((noipa)) void task(volatile int *out) {\n"
                                 "  for (int i = taps; i > 0; i--) *out = i; }\n"
                                 "int main(void) { taps = 4; task(&sink); return 0; }\n";
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run =
        run_tool(arena, "annotate %s --target ibex --entry task --start-up task",
                 snippet_build(arena, (Snippet){ .name = "a.c", .source = source }));
    assert_contains(run.out, "of=\"taps\" value=\"4\"");
    assert_contains(run.out, "assumed to stay: task+");
}

static void a_store_through_a_bit_band_is_a_store(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "unsigned char changed, kept; volatile int rare;\n"
        "__attribute__((noipa)) void task(void) {\n"
        "  for (int i = 0; i < changed + kept; i++) __asm volatile(\"nop\");\n"
        "  if (rare) ((volatile int *)0x22000000)[((unsigned)&changed - 0x20000000) * 8 + 7] = 1; "
        "}\n"
        "int main(void) { changed = kept = 5; task(); return 0; }\n";
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run =
        run_tool(arena, "annotate %s -t cortex-m3 -e task --start-up task",
                 snippet_build(arena, (Snippet){ "band.c", source, .toolchain = ARM_GCC }));
    assert_contains(run.out, "of=\"kept\"");
    assert_int_equal(count_drafts(run.out), 1);
}

static void a_table_of_words_gives_only_what_is_jumped_through(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "unsigned table[3]; volatile unsigned sink; static void routine(void) { sink = 1; }\n"
        "__attribute__((noipa)) void task(void) { ((void (*)(void))table[1])(); sink = table[2]; "
        "}\n"
        "int main(void) { table[1] = table[2] = (unsigned)routine; task(); return 0; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ "table.c", source, .toolchain = ARM_GCC });
    const char *text = run_tool(arena, "annotate %s -t cortex-m3 -e task --start-up task", elf).out;
    assert_contains(text, "of=\"table[1]\" value=\"&amp;routine\"");
    assert_int_equal(count_drafts(text), 1);
}

static const char *dump_of(Arena *arena, const char *elf, uint32_t taps)
{
    const Image *image = test_load_image(arena, elf);
    const uint32_t words[] = { 0x40011000, taps, 0xfd, 0, 0, test_symbol(image, "on_done") | 1, 0 };
    const char *path = scratch_path(arena, "ram.bin");
    assert_true(g_file_set_contents(path, (const char *)words, sizeof words, NULL));
    return arena_printf(arena, "--ram-dump %s@0x%x", path, test_symbol(image, "uart"));
}

static void dumps_give_what_they_cover_and_agree_on(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, ARM_GCC, "-DLATE=0");
    const char *first = dump_of(arena, elf, 11);
    const char *one = run_tool(arena, "annotate %s --entry task %s", elf, first).out;
    assert_contains(one, "of=\"uart.regs\" value=\"0x40011000\"");
    assert_contains(one, "of=\"uart.taps\" value=\"11\"");
    assert_null(strstr(one, "of=\"inbox"));
    const char *two =
        run_tool(arena, "annotate %s --entry task %s %s", elf, first, dump_of(arena, elf, 12)).out;
    assert_contains(two, "of=\"uart.done\" value=\"&amp;on_done\"");
    assert_null(strstr(two, "uart.taps"));
}

static void wrong_use_is_explained(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, ARM_GCC, "-DLATE=0");
    const char *const cases[][2] = {
        { "--start-up task", "--start-up needs a target" },
        { "--target cortex-m3 --start-up task --max-cycles 5", "without coming to task" },
        { "--ram-dump ram.bin", "needs a 32-bit hexadecimal address" },
        { arena_printf(arena, "--ram-dump %s@0x20000000", elf), "not raw bytes" },
        { arena_printf(arena, "--target cortex-m3 --start-up task %s", dump_of(arena, elf, 1)),
          "give only one" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun run = run_tool(arena, "annotate %s --entry task %s", elf, cases[i][0]);
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i][1]);
    }
    const char *facts = scratch_file(arena, "a.ffx", "<cb:memory of='inbox->size' value='6'/>");
    assert_contains(
        run_tool(arena, "analyze %s --target cortex-m3 --entry task --annotations %s", elf, facts)
            .err,
        "state the value of inbox");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_gives_the_fields_that_matter),
        cmocka_unit_test(validate_blames_a_field_that_changes_after_all),
        cmocka_unit_test(an_unknown_store_leaves_the_drafts_assumed),
        cmocka_unit_test(a_store_through_a_bit_band_is_a_store),
        cmocka_unit_test(a_table_of_words_gives_only_what_is_jumped_through),
        cmocka_unit_test(dumps_give_what_they_cover_and_agree_on),
        cmocka_unit_test(wrong_use_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
