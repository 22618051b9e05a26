/* validate --search, its witnesses and its shards. */
#include "support/validating.h"

/* In each entry, one rare input leads to most of the work. */
static const char rare[] = SUBJECT_PRELUDE
    "typedef struct { volatile uint32_t status, data; } Port;\n"
    "#define PORT ((Port *)0x40004400)\n"
    "ENTRY void poll(void) { while (!(PORT->status & 0x80)) continue; }\n" /* line 9 */
    "ENTRY void hashed(uint32_t k) { if (k * 2654435761u + 12345 == 0xdeadbeef) work(200); }\n"
    "ENTRY void wide(uint64_t k, int a, int b, int c, int d, int e, int f, short h)\n"
    "{ if (k == 0x1122334455667788) work(100); if (h == -1234) work(100); }\n"
    "struct message { uint8_t type, length; uint16_t sum; uint8_t data[8]; };\n"
    "ENTRY void handle(const struct message *m) { uint16_t sum = 1;\n"
    "  for (int i = 0; i < m->length && i < 8; i++) sum += m->data[i];\n"
    "  if (sum == m->sum && m->type == 0x42) work(400); }\n"
    "struct { unsigned on : 1, mode : 3; int level : 5; } config;\n"
    "ENTRY void bits(void) { if (config.on && config.mode == 5 && config.level == -7) work(200); "
    "}\n"
    "struct node { struct node *next; _Bool due; };\n"
    "ENTRY void walk(struct node *n) { int i = 0; for (; i < 6 && n && n->due; i++) n = n->next;\n"
    "  if (i == 6) work(400); }\n"
    "volatile int flag;\n"
    "ENTRY void edge(void) { if (flag && !flag) work(200); }\n"
    "ENTRY void late(void) { int left = 300; while (!(PORT->status & 0x20)) if (!--left) return;\n"
    "  work(100); }\n"
    "ENTRY void clamp(unsigned n) { work(n > 200 ? 200 : n); }\n"
    "ENTRY void steady(unsigned n) { sink = n + 1; }\n"
    "int main(void) { clamp(12); return 0; }\n";

static int64_t replayed_cycles(Arena *arena, const char *subject, const char *witness, int call)
{
    json_t *run =
        run_tool_json(arena, 0, "simulate %s --input %s --input-call %d", subject, witness, call);
    return json_integer_at(run, "measured.0.calls.0.cycles");
}

static void rare_inputs_are_found_and_replayed(void **state G_GNUC_UNUSED)
{
    static const char *const entries[] = { "hashed", "wide", "handle", "bits",
                                           "walk",   "edge", "late" };
    for (Toolchain toolchain = RV32_GCC; toolchain <= ARM_GCC; toolchain += ARM_GCC) {
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
            g_autoptr(Arena) arena = arena_new();
            const char *subject = subject_on_target(arena, rare, toolchain);
            const char *witness = scratch_path(arena, "witness.json");
            json_t *entry = json_at(
                run_tool_json(arena, 0, "validate %s --entry %s --search --budget 5e7 --witness %s",
                              subject, entries[i], witness),
                "entries.0");
            const int64_t slowest = json_integer_at(entry, "observed.max");
            if (100 * slowest < 95 * json_integer_at(entry, "wcet"))
                fail_msg("%s of %s: only %d cycles", entries[i], subject, (int)slowest);
            assert_int_equal(replayed_cycles(arena, subject, witness, 1), slowest);
            assert_int_equal(replayed_cycles(arena, subject, witness, 2),
                             json_integer_at(entry, "observed.min"));
        }
    }
}

static void inputs_are_named_as_in_the_source(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 0, "validate %s -e wide -e bits -e edge -e handle --search --budget 5e7",
        subject_on_target(arena, rare, RV32_GCC));
    assert_int_equal(json_integer_at(report, "entries.0.slowest.arguments.k"), 0x1122334455667788);
    assert_int_equal(json_integer_at(report, "entries.0.slowest.arguments.h"), -1234);
    assert_int_equal(json_array_size(json_at(report, "entries.0.search.inputs")), 2);
    assert_int_equal(json_integer_at(report, "entries.1.slowest.globals.config.level"), -7);
    assert_int_equal(json_array_size(json_at(report, "entries.2.slowest.reads.flag")), 2);
    assert_true(json_is_true(json_at(report, "entries.2.search.inputs.0.changes")));
    assert_string_equal(json_string_at(report, "entries.3.search.inputs.1.name"), "*m");
}

static void reference_programs_are_found_exact(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = { "binsearch", "biquad",    "bubble",  "crc",
                                         "dispatch",  "insertion", "interp",  "memops",
                                         "modes",     "queue",     "treewalk" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run = run_tool(arena,
                               "validate " REFERENCE_ELF "%s.rv32im-O2.elf --target ibex "
                               "--entry task --search --no-program-runs",
                               names[i]);
        assert_int_equal(run.status, 0);
        assert_contains(run.out, "The WCET is exact");
    }
}

static void a_witness_keeps_its_cache_state(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char subject[] = REFERENCE_ELF "queue.rv32im-O2.elf --target vexriscv";
    const char *witness = scratch_path(arena, "witness.json");
    json_t *entry =
        json_at(run_tool_json(arena, 0, "validate %s -e task --search --budget 2e7 --witness %s",
                              subject, witness),
                "entries.0");
    assert_int_equal(replayed_cycles(arena, subject, witness, 1),
                     json_integer_at(entry, "observed.max"));
    assert_true(json_integer_at(entry, "starts.adversarial.max") >=
                json_integer_at(entry, "starts.program.max"));
    assert_true(json_integer_at(entry, "starts.warm.min") <=
                json_integer_at(entry, "starts.program.min"));
}

static void the_seed_decides_and_the_threads_do_not(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char search[] = "validate " REFERENCE_ELF "cobs.rv32im-O2.elf --target ibex "
                                 "--entry task --search --no-program-runs --budget 2e7";
    json_t *alone = run_tool_json(arena, 0, "%s --jobs 1", search);
    assert_true(json_equal(alone, run_tool_json(arena, 0, "%s --jobs 3", search)));
    assert_int_not_equal(
        json_integer_at(alone, "entries.0.search.work"),
        json_integer_at(run_tool_json(arena, 0, "%s --seed 2", search), "entries.0.search.work"));
    assert_string_equal(json_string_at(alone, "entries.0.search.end"), "spent");
    assert_in_range(json_integer_at(alone, "entries.0.search.work"), 20000000, 30000000);
}

static void annotations_are_kept_to(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, rare, RV32_GCC);
    json_t *ranged = run_tool_json(
        arena, 0, "validate %s -e clamp --search --budget 1e7 --annotations %s", subject,
        subject_facts(arena, "<cb:value function='clamp' of='n' min='5' max='40'/>"));
    assert_int_equal(json_integer_at(ranged, "entries.0.slowest.arguments.n"), 40);
    assert_true(json_is_true(json_at(ranged, "entries.0.search.inputs.0.annotated")));
    assert_int_equal(json_array_size(json_at(ranged, "entries.0.search.excluded")), 0);

    /* No range says how long a device takes, so inputs that wait longer are reported and left out.
     */
    json_t *polled = run_tool_json(
        arena, 0, "validate %s -e poll --search --budget 2e7 --annotations %s", subject,
        subject_facts(arena, "<loop source='subject.c' line='9' maxcount='50'/>"));
    assert_true(json_is_true(json_at(polled, "entries.0.exact")));
    assert_int_equal(json_array_size(json_at(polled, "entries.0.slowest.reads.0x40004400")), 51);
    assert_int_equal(json_integer_at(polled, "entries.0.search.excluded.0.annotation_line"), 2);
}

static void it_says_what_it_can_with_no_bound_or_no_input(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, rare, ARM_GCC);
    ToolRun run = run_tool(arena, "validate %s -e poll --search --budget 5e7", subject);
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "The true WCET is at least");
    run = run_tool(arena,
                   "validate %s -t stm32f103 -e wide --search --no-program-runs --sp 0x30000000",
                   subject);
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "its first run ended at");
    json_t *steady = run_tool_json(arena, 0, "validate %s -e steady --search", subject);
    assert_in_range(json_integer_at(steady, "entries.0.search.runs"), 1, 10);
}

/* Its address comes back in halves, and later holds the return address of saves(). */
static void a_local_is_never_fed_as_a_device_is(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "#define APART __attribute__((noipa))\n"
        "volatile unsigned port; union { unsigned *word; volatile unsigned short halves[2]; } "
        "box;\n"
        "APART void leaf(void) { port = 0; }\n"
        "APART void saves(void) { leaf(); port = 1; }\n"
        "APART void peeks(void) { unsigned own[2] = { 1, 1 };\n"
        "  box.halves[0] = (unsigned)&own[1]; box.halves[1] = (unsigned)&own[1] >> 16;\n"
        "  if (*box.word & 2) port /= port; }\n"
        "APART void task(void) { peeks(); saves(); port = 2; }\n";
    g_autoptr(Arena) arena = arena_new();
    json_t *report =
        run_tool_json(arena, 0, "validate %s -t cortex-m3 -e task --search --budget 2e6",
                      snippet_build(arena, (Snippet){ "local.c", source, .toolchain = ARM_GCC }));
    assert_int_equal(json_array_size(json_at(report, "entries.0.violations")), 0);
}

/* As docs/search.md shows it. */
static void gnu_parallel_spreads_a_search(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char validate[] = "validate " REFERENCE_ELF "cobs.rv32im-O2.elf --target ibex "
                                   "--entry task --no-program-runs";
    const char *shard = scratch_path(arena, "shard");
    ToolRun spread = run_command(arena,
                                 "parallel --will-cite " BUILD_DIR
                                 "/cyclebound %s --search --budget 3e7 --jobs 1 "
                                 "--shard {}/3 --witness %s{}.json ::: 1 2 3",
                                 validate, shard);
    assert_int_equal(spread.status, 0);
    int64_t slowest = 0;
    int64_t runs = 0;
    for (int i = 1; i <= 3; i++) {
        json_auto_t *saved = json_load_file(arena_printf(arena, "%s%d.json", shard, i), 0, NULL);
        slowest = MAX(slowest, json_integer_at(saved, "calls.0.cycles"));
        runs += json_integer_at(saved, "search.runs");
    }
    const char *two = arena_printf(arena, "%s --merge %s1.json %s2.json", validate, shard, shard);
    json_t *merged = run_tool_json(arena, 0, "%s %s3.json", two, shard);
    assert_int_equal(json_integer_at(merged, "entries.0.observed.max"), slowest);
    assert_int_equal(json_integer_at(merged, "entries.0.search.runs"), runs);

    assert_contains(run_tool(arena, "%s", two).err, "only 2 of the 3 shards");
    assert_contains(run_tool(arena, "%s %s2.json", two, shard).err, "given twice");
    assert_contains(run_tool(arena, "%s %s3.json --target picorv32", two, shard).err,
                    "another ELF file or target");
    const char *empty = scratch_file(
        arena, "empty.json",
        "{\"format\": 1, \"search\": {\"shard\": 3, \"shards\": 3, \"seed\": 1}, \"calls\": []}");
    assert_string_equal(run_tool(arena, "%s %s", two, empty).err, "");
}

static void wrong_usage_is_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "--budget 5", "--budget needs --search" },
        { "--search --shard 1/2", "--shard needs --witness" },
        { "--search --witness - --shard 3/2", "is no I/N" },
        { "--merge", "--merge needs the shards" },
        { "--no-program-runs", "needs other runs" },
        { "calls.json", "unexpected argument" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run = run_tool(
            arena, "validate " REFERENCE_ELF "crc.rv32im-O2.elf -t ibex -e task %s", cases[i][0]);
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rare_inputs_are_found_and_replayed),
        cmocka_unit_test(inputs_are_named_as_in_the_source),
        cmocka_unit_test(reference_programs_are_found_exact),
        cmocka_unit_test(a_witness_keeps_its_cache_state),
        cmocka_unit_test(the_seed_decides_and_the_threads_do_not),
        cmocka_unit_test(annotations_are_kept_to),
        cmocka_unit_test(it_says_what_it_can_with_no_bound_or_no_input),
        cmocka_unit_test(a_local_is_never_fed_as_a_device_is),
        cmocka_unit_test(gnu_parallel_spreads_a_search),
        cmocka_unit_test(wrong_usage_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
