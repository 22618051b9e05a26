/* --tighten, the account of the gap, and annotations drafted from runs. */
#include "support/validating.h"

static const char loose[] = SUBJECT_PRELUDE
    "int8_t level; unsigned count, mode, divisor = 1; void (*action)(void);\n"
    "ENTRY void shares(unsigned n) { if (n > 100) for (;;) continue; work(n); work(100 - n); }\n"
    "ENTRY void mirrors(void) { int n = level < -9 || level > 9 ? 0 : level;\n"
    "  work(10 + n); work(10 - n); }\n"
    "ENTRY void stated(int n) { work(n + 10); work(10 - n); }\n"
    "ENTRY void needle(unsigned n) { n &= 63; work(n); work(63 - n); if (n == 37) work(20); }\n"
    "ENTRY void clamp(unsigned n) { work(n > 200 ? 200 : n); }\n"
    "ENTRY void branches(void) { if (mode)\n"
    "    sink = sink * 3, sink = sink * 5; }\n" /* line 15 */
    "ENTRY void divides(void) {\n"
    "    sink = 1000 / divisor; }\n" /* line 17 */
    "ENTRY void quick(void) {} ENTRY void slow(void) { sink = 1; }\n"
    "ENTRY void nest(unsigned n) { if (n) nest(n - 1); sink = n; }\n"
    "ENTRY void open(const char *text) {\n"
    "  while (*text) sink = *text++;\n"
    "  action();\n"
    "  nest(count); }\n"
    "int main(void) { shares(40); mirrors(); stated(0); needle(3); clamp(12); clamp(3);\n"
    "  branches(); __asm__ volatile(\"\" ::: \"memory\"); divisor = 0; divides();\n"
    "  action = quick; count = 4; open(\"abc\"); action = slow; open(\"abcdefg\"); return 0; }\n";

static json_t *validated(Arena *arena, const char *entry, const char *options)
{
    return json_at(run_tool_json(arena, 0, "validate %s --entry %s %s",
                                 subject_on_target(arena, loose, RV32_GCC), entry, options),
                   "entries.0");
}

static void cases_bring_the_bound_to_the_true_wcet(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "shares", "" },
        { "mirrors", "" },
        { "needle", "<cb:value function='needle' of='n' min='0' max='63'/>" },
        { "stated", "<cb:value function='stated' of='n' min='-10' max='10'/>" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *facts =
            arena_printf(arena, "--annotations %s", subject_facts(arena, cases[i][1]));
        /* The tightening sees only the program's one call; the search, by itself, finds the worst.
         */
        json_t *tight = validated(arena, cases[i][0], arena_printf(arena, "%s --tighten", facts));
        json_t *searched =
            validated(arena, cases[i][0], arena_printf(arena, "%s --search --budget 2e7", facts));
        assert_int_equal(json_integer_at(tight, "wcet"), json_integer_at(searched, "observed.max"));
        assert_int_equal(json_integer_at(tight, "tighten.cases.0.wcet"),
                         json_integer_at(tight, "wcet"));
        assert_true(json_integer_at(tight, "wcet") < json_integer_at(searched, "wcet"));
        assert_int_equal(json_integer_at(tight, "gap.cycles"),
                         json_integer_at(tight, "wcet") - json_integer_at(tight, "observed.max"));
    }
}

static void more_effort_is_what_analyze_would_spend(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char subject[] = REFERENCE_ELF "memops.m3-O2.elf --target cortex-m3 --entry task";
    json_t *entry = json_at(run_tool_json(arena, 0, "validate %s --tighten", subject), "entries.0");
    json_t *step = json_at(entry, "tighten.steps.1");
    assert_true(json_integer_at(entry, "wcet") < json_integer_at(entry, "tighten.first_wcet"));
    assert_true(json_integer_at(entry, "checks.register") > 0);
    assert_int_equal(json_integer_at(run_tool_json(arena, 0, "analyze %s --effort %d", subject,
                                                   (int)json_integer_at(step, "effort")),
                                     "entries.0.wcet"),
                     json_integer_at(step, "wcet"));
}

static void what_is_only_observed_is_offered(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *entry = validated(arena, "clamp", "--tighten");
    json_t *offer = json_at(entry, "tighten.offers.0");
    assert_int_equal(json_integer_at(entry, "wcet"), json_integer_at(entry, "tighten.first_wcet"));
    assert_int_equal(json_integer_at(offer, "proven"), 199);
    assert_int_equal(json_integer_at(offer, "observed"), 11);
    assert_contains(json_string_at(offer, "annotation"), "unproven=\"true\"");
    json_t *taken =
        validated(arena, "clamp",
                  arena_printf(arena, "--annotations %s",
                               subject_facts(arena, json_string_at(offer, "annotation"))));
    assert_int_equal(json_integer_at(taken, "wcet"),
                     json_integer_at(entry, "wcet") - json_integer_at(offer, "saving"));
}

static void each_cause_gets_its_part(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *entry, *part;
        int line;
    } cases[] = { { "clamp", "loops", 5 },
                  { "branches", "path", 15 },
                  { "divides", "pipeline", 17 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        json_t *gap = json_at(validated(arena, cases[i].entry, ""), "gap");
        assert_true(json_integer_at(gap, "cycles") > 10);
        assert_int_equal(json_integer_at(gap, "lines.0.line"), cases[i].line);
        assert_true(10 * json_integer_at(json_at(gap, "lines.0"), cases[i].part) >=
                    9 * json_integer_at(gap, "cycles"));
    }
}

static int64_t sum_of(json_t *rows, const char *key)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += json_integer_at(json_array_get(rows, i), key);
    return sum;
}

static void the_parts_add_up(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = { "cobs", "pid", "queue", "transpose", "treewalk" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Arena) arena = arena_new();
        json_t *entry =
            json_at(run_tool_json(arena, 0,
                                  "validate " REFERENCE_ELF "%s.rv32im-O2.elf -t vexriscv -e task",
                                  names[i]),
                    "entries.0");
        const int64_t wcet = json_integer_at(entry, "wcet");
        const int64_t slowest = json_integer_at(entry, "observed.max");
        json_t *parts = json_at(entry, "gap.parts");
        assert_int_equal(json_array_size(parts), 5);
        assert_int_equal(sum_of(parts, "cycles"), wcet - slowest);
        for (size_t n = 0; n < json_array_size(parts); n++) {
            const char *part = json_string_at(json_array_get(parts, n), "part");
            const int64_t cycles = json_integer_at(json_array_get(parts, n), "cycles");
            assert_int_equal(sum_of(json_at(entry, "gap.functions"), part), cycles);
            assert_int_equal(sum_of(json_at(entry, "gap.lines"), part), cycles);
        }
        assert_int_equal(sum_of(json_at(entry, "comparison.functions"), "predicted_cycles"), wcet);
        assert_int_equal(sum_of(json_at(entry, "comparison.blocks"), "measured_cycles"), slowest);
    }
}

static void misses_are_those_that_simulate_counts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char subject[] = REFERENCE_ELF "fir.rv32im-O2.elf --target vexriscv";
    const char *witness = scratch_path(arena, "witness.json");
    json_t *entry = json_at(
        run_tool_json(arena, 0, "validate %s -e task --witness %s", subject, witness), "entries.0");
    json_t *call = json_at(run_tool_json(arena, 0, "simulate %s --input %s", subject, witness),
                           "measured.0.calls.0");
    json_t *blocks = json_at(entry, "comparison.blocks");
    assert_int_equal(sum_of(blocks, "measured_icache_misses"),
                     json_integer_at(call, "icache_misses"));
    assert_int_equal(sum_of(blocks, "measured_dcache_misses"),
                     json_integer_at(call, "dcache_misses"));
    /* It has one path, and the program leaves its data in the cache. */
    assert_int_equal(json_integer_at(entry, "gap.parts.0.cycles"), 0);
    assert_true(json_integer_at(entry, "gap.parts.4.cycles") > 0);
}

static void the_hybrid_estimate_comes_with_its_coverage(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *divides = validated(arena, "divides", "");
    assert_int_equal(json_integer_at(divides, "hybrid.estimate"),
                     json_integer_at(divides, "observed.max"));
    assert_int_equal(json_integer_at(divides, "hybrid.unobserved_cycles"), 0);
    json_t *hybrid = json_at(validated(arena, "branches", ""), "hybrid");
    assert_true(json_integer_at(hybrid, "observed_edges") < json_integer_at(hybrid, "edges"));
    assert_true(json_integer_at(hybrid, "unobserved_cycles") > 0);
}

static void drafts_from_runs_give_a_bound_marked_unproven(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, loose, RV32_GCC);
    const char *drafts = scratch_path(arena, "drafts.ffx");
    for (int pass = 0; pass < 2; pass++) /* what follows a call shows once its targets are known */
        assert_int_equal(
            run_tool(arena, "annotate %s -e open --from-runs --output %s", subject, drafts).status,
            0);
    const char *text = file_contents(arena, drafts);
    assert_contains(text, "maxcount=\"6\" cb:unproven=\"true\"");
    assert_contains(text, "<target label=\"quick\"/><target label=\"slow\"/>");
    assert_contains(text, "depth=\"5\" cb:unproven=\"true\"");
    json_t *report =
        run_tool_json(arena, 0, "analyze %s -e open --annotations %s", subject, drafts);
    assert_true(json_is_true(json_at(report, "entries.0.annotations.0.unproven")));
    run_tool_json(arena, 0, "validate %s -e open --annotations %s", subject, drafts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cases_bring_the_bound_to_the_true_wcet),
        cmocka_unit_test(more_effort_is_what_analyze_would_spend),
        cmocka_unit_test(what_is_only_observed_is_offered),
        cmocka_unit_test(each_cause_gets_its_part),
        cmocka_unit_test(the_parts_add_up),
        cmocka_unit_test(misses_are_those_that_simulate_counts),
        cmocka_unit_test(the_hybrid_estimate_comes_with_its_coverage),
        cmocka_unit_test(drafts_from_runs_give_a_bound_marked_unproven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
