#include <inttypes.h>

#include "flow/bind_report.h"
#include "support/annotated.h"
#include "support/loop_runs.h"
#include "support/nest_program.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

typedef struct {
    Arena *arena;
    const Image *image;
    const CfgFunction *function;
    Binder *binder;
    Diag *diag;
} Bound;

static Bound bind_text(Arena *arena, const Image *image, const char *function, const char *text)
{
    Bound bound = { arena, image, .diag = diag_new(arena) };
    const Isa *isa = test_isa(arena, image);
    const Annotations *annotations = annotations_from(arena, image, "facts", text, bound.diag);
    assert_non_null(annotations);
    const uint32_t entry = test_symbol(image, function);
    bound.function = cfg_function(cfg_new(arena, image, isa), entry);
    bound.binder = bind_new(arena, image, isa, annotations, entry, bound.diag);
    return bound;
}

static BindLoop loop_at(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    const FlowCallStep step = { function->address, FLOW_NONE };
    return bind_loop(binder, function, loop, (BindPath){ &step, 1, false });
}

/* The maximum of each loop, outermost first, with "-" for none. */
static const char *maxima(Bound bound)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < bound.function->loop_count; i++) {
        const uint64_t max = loop_at(bound.binder, bound.function, &bound.function->loops[i]).max;
        if (max == COUNT_UNBOUNDED)
            g_string_append(text, "- ");
        else
            g_string_append_printf(text, "%" PRIu64 " ", max);
    }
    return g_strchomp(arena_strdup(bound.arena, text->str));
}

static const char *verdicts(Bound bound)
{
    maxima(bound);
    const Binder *binder = bound.binder;
    bind_report_verdicts(&binder, 1, bound.diag);
    return diagnostics_text(bound.arena, bound.diag);
}

static const char source[] =
    "volatile int v, w;\n"
    "struct { int words[200]; } a, b;\n"
    "void vanished(void) {\n"
    "    while (v)\n"
    "        for (int j = 0; j < 2; j++)\n"
    "            if (w) return;\n"
    "}\n"
    "void merged(void) {\n"
    "    do {\n"
    "        do w = 1; while (v & 2);\n"
    "    } while (v & 4);\n"
    "}\n"
    "void one_line(void) { while (v) { w = 0; while (w) v = 1; w = 2; } }\n"
    "static inline void spin(void) { while (w) {} }\n"
    "void inlined(void) {\n"
    "    spin();\n"
    "    v = 0;\n"
    "    spin();\n"
    "}\n"
    "void copies(void) {\n"
    "    while (v) { a = b; __asm__(\"\" ::: \"memory\"); }\n"
    "}\n"
    "void restarts(int n) {\n"
    "again:\n"
    "    for (int i = 0; i < n; i++)\n"
    "        if (v) goto again;\n"
    "}\n"
    "void recurs(int *p) { if (*p) { v = 1; recurs(p + v); } }\n";

static Bound bind_source(Arena *arena, const char *function, const char *text)
{
    return bind_text(arena, snippet_load(arena, (Snippet){ .name = "loops.c", .source = source }),
                     function, text);
}

static void a_vanished_loop_gives_its_parent_no_bound(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(maxima(bind_source(arena, "vanished", "loop 'loops.c':4 9;")), "9");
    assert_string_equal(maxima(bind_source(arena, "vanished", "loop 'loops.c':6 2;")), "-");
    const Bound bound = bind_source(arena, "vanished", "loop 'loops.c':5 2;");
    assert_string_equal(maxima(bound), "-");
    assert_contains(verdicts(bound), "1: this annotation matches nothing: loop at loops.c:5");
}

static void merged_loops_need_both_bounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Bound bound = bind_source(arena, "merged", "loop 'loops.c':9 3; loop 'loops.c':10 5;");
    assert_string_equal(maxima(bound), "23"); /* 3 + (3 + 1) * 5 */
    assert_string_equal(verdicts(bound), "");

    bound = bind_source(arena, "merged", "loop 'loops.c':11 3;");
    assert_string_equal(maxima(bound), "-");
    assert_contains(verdicts(bound), "label=\"merged\" offset=");
    assert_contains(bind_refusal(bound.binder, bound.function, bound.function->loops),
                    "loops.c:10, which has no maxcount");
}

static void two_loops_on_a_line_need_a_column(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Bound bound = bind_source(arena, "one_line", "loop 'loops.c':13 3;");
    assert_string_equal(maxima(bound), "- -");
    assert_contains(verdicts(bound), "several loops start on that line");
    assert_string_equal(
        maxima(bind_source(arena, "one_line",
                           "<loop source='loops.c' line='13' cb:column='42' maxcount='3'/>")),
        "- 3");
}

static void inlined_copies_have_their_own_contexts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(maxima(bind_source(arena, "inlined",
                                           "loop 'loops.c':14 9;"
                                           "loop 'loops.c':14 4 in @'loops.c':18 / 'spin';"
                                           "loop 'loops.c':14 1 in 'merged';")),
                        "9 4");
}

static void loops_that_the_source_does_not_show_are_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(maxima(bind_source(arena, "copies", "loop 'loops.c':21 3;")), "3 -");
    const Bound bound = bind_source(arena, "restarts", "loop 'loops.c':25 3;");
    assert_null(strchr(maxima(bound), '3'));
    assert_contains(verdicts(bound), "a `goto` that jumps back");
}

static void a_recursion_bound_holds_for_the_loop_it_became(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(
        maxima(bind_source(arena, "recurs", "<cb:recursion function='recurs' depth='6'/>")), "5");
}

static void addresses_name_headers_and_keep_their_minimum(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, "tests/reference/elf/listwalk.rv32im-O2.elf");
    Bound bound = bind_text(arena, image, "task", "loop 'task' + 0x10 min 2 max 23;");
    assert_int_equal(loop_at(bound.binder, bound.function, bound.function->loops).min, 2);
    bound = bind_text(arena, image, "task", "loop 'listwalk.c':27 min 2 max 24;");
    assert_int_equal(loop_at(bound.binder, bound.function, bound.function->loops).min, 0);

    bound = bind_text(arena, image, "task", "loop 'task' + 0x14 23;");
    assert_string_equal(maxima(bound), "-");
    assert_contains(verdicts(bound), "label=\"task\" offset=\"0x10\", since its address is inside");
    assert_string_equal(
        maxima(bind_text(arena, image, "task", "loop 'task' -> 20 byte bound: 23;")), "23");
}

static void repeated_bounds_combine_as_in_otawa(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Bound bound = bind_source(arena, "vanished",
                                    "loop 'loops.c':4 max 9 total 30;\nloop 'loops.c':4 max 5;\n"
                                    "loop 'loops.c':4 total 40;");
    const BindLoop loop = loop_at(bound.binder, bound.function, bound.function->loops);
    assert_int_equal(loop.max, 9);
    assert_int_equal(loop.total, 40);
    assert_true(g_str_has_prefix(verdicts(bound), "2: this annotation is redundant"));
}

static void one_line_bounds_listwalk_on_every_build(void **state G_GNUC_UNUSED)
{
    static const char *const builds[] = { "rv32im-O0", "rv32im-O2", "rv32imc-Os", "rv32imc-clang",
                                          "m0-Os",     "m3-O2",     "m4f-O2",     "m4-clang" };
    const char *files[] = { "annotations/examples/listwalk.ffx", NULL };
    const char *dirs[] = { "benchmarks", NULL };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        Diag *diag = diag_new(arena);
        const Image *image = test_load_image(
            arena, arena_printf(arena, "tests/reference/elf/listwalk.%s.elf", builds[i / 2]));
        const Isa *isa = test_isa(arena, image);
        const AnnotRequest request = { .files = files, .source_dirs = i % 2 ? dirs : NULL };
        const CfgFunction *task =
            cfg_function(cfg_new(arena, image, isa), test_symbol(image, "task"));
        Binder *binder = bind_new(arena, image, isa, annot_load(arena, image, &request, diag),
                                  task->address, diag);
        assert_string_equal(maxima((Bound){ arena, image, task, binder, diag }), "24");
        assert_int_equal(diag_count(diag), i % 2 ? 0 : 1);

        const FlowGap gap = { FLOW_GAP_LOOP, .function = task, .loop = task->loops };
        assert_string_equal(bind_suggest(binder, &gap),
                            "<loop source=\"listwalk.c\" line=\"27\" maxcount=\"?\"/>");
    }
}

static void check_random_program(guint32 seed, Toolchain toolchain, const char *flags,
                                 size_t *bounded)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Image *image = snippet_load(arena, (Snippet){ .name = "nests.c",
                                                        .source = nest_program(arena, seed, 30),
                                                        .toolchain = toolchain,
                                                        .flags = flags });
    const Annotations *annotations =
        annot_load(arena, image, &(AnnotRequest){ .pragmas = true }, diag);
    Binder *binder = bind_new(arena, image, test_isa(arena, image), annotations, 0, diag);
    size_t count = 0;
    const LoopRun *runs = loop_runs(arena, image, 1000000, &count);
    for (const LoopRun *run = runs; run < runs + count; run++) {
        const uint64_t max = loop_at(binder, run->function, run->loop).max;
        *bounded += max != COUNT_UNBOUNDED;
        if (run->most > max)
            fail_msg("seed %u, %s: the loop at %#x repeated %" PRIu64 " times, over %" PRIu64, seed,
                     flags, run->function->blocks[run->loop->header].address, run->most, max);
    }
}

static void true_pragmas_never_give_a_false_bound(void **state G_GNUC_UNUSED)
{
    size_t bounded = 0;
    check_random_program(1, RV32_GCC, "-O2", &bounded);
    check_random_program(2, ARM_GCC, "-Os", &bounded);
    check_random_program(3, RV32_GCC, "-O3", &bounded);
    check_random_program(9, RV32_CLANG, "-Oz", &bounded);
    check_random_program(11, ARM_CLANG, "-O2", &bounded);
    assert_true(bounded > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vanished_loop_gives_its_parent_no_bound),
        cmocka_unit_test(merged_loops_need_both_bounds),
        cmocka_unit_test(two_loops_on_a_line_need_a_column),
        cmocka_unit_test(inlined_copies_have_their_own_contexts),
        cmocka_unit_test(loops_that_the_source_does_not_show_are_refused),
        cmocka_unit_test(a_recursion_bound_holds_for_the_loop_it_became),
        cmocka_unit_test(addresses_name_headers_and_keep_their_minimum),
        cmocka_unit_test(repeated_bounds_combine_as_in_otawa),
        cmocka_unit_test(one_line_bounds_listwalk_on_every_build),
        cmocka_unit_test(true_pragmas_never_give_a_false_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
