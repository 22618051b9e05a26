/* Each kind of annotation from end to end: a true one gives a tight bound that runs keep to, and
 * `validate` puts a false one down to the annotation. */
#include "support/annotated.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define SOURCE "tests/flow/programs/stated.c"

/* In `text`, @name@ locates the line with that comment, and # is `right` or `wrong`. */
typedef struct {
    const char *entry, *text;
    const char *right, *wrong; /* `wrong` is NULL if no run can show one */
    int most_percent;          /* the WCET's limit, in percent of the run */
} Case;

#define RUNS_AT_MOST(place)                                                                        \
    "<cb:flow><cb:sum><cb:runs " place "/></cb:sum><cb:at-most><cb:constant value='#'/>"           \
    "</cb:at-most></cb:flow>"

static const Case cases[] = {
    { "scans", "<loop @scan@ maxcount='#'/>", "12", "9", 110 },
    { "scans_twice",
      "<call @long call@><loop @scan@ maxcount='12'/></call>"
      "<call @short call@><function name='scan'><loop @scan@ maxcount='#'/></function></call>",
      "3", "1", 115 },
    { "scans_suffixes", "<loop @scan@ maxcount='12' totalcount='#'/>", "24", "18", 125 },
    { "scans_within_room", "<loop @within@ cb:max='#'/>", "room", "room / 2", 115 },
    { "parses_the_text", "<loop @threaded@ maxcount='#'/>", "12", "2", 600 },
    { "recurses", "<cb:recursion function='descend' depth='#'/>", "13", "12", 105 },
    { "recurses", "<cb:recursion function='descend' total='#'/>", "13", "12", 105 },
    { "recurses_twice", "<cb:recursion function='branch_out' depth='4' total='#'/>", "9", "7",
      110 },
    { "calls_a_hook", "<multicall @hook@><target label='#'/></multicall>", "slow", "brief", 100 },
    { "ends_in_a_hook", "<multicall @last hook@><target label='#'/></multicall>", "slow", "brief",
      100 },
    { "calls_a_hook", "<cb:memory of='hook' is='constant'/>", "", NULL, 100 },
    { "calls_a_hook", "<cb:value of='hook' min='&amp;#' max='&amp;#'/>", "slow", "brief", 100 },
    { "calls_a_hook", "<cb:cost @hook@ max='#'/>", "1300", "20", 600 },
    { "repeats_a_global", "<cb:value of='length' min='0' max='#'/>", "12", "11", 102 },
    { "repeats_a_global", "<cb:value function='repeat' of='times' min='0' max='#'/>", "12", "11",
      102 },
    { "repeats_a_global", "<mem-set symbol='length' type='uint32' value='[1, #]'/>", "12", "11",
      102 },
    { "repeats_a_global", "<cb:memory of='length' min='0' max='#'/>", "12", "11", 102 },
    { "repeats_an_element", "<cb:memory of='lengths' min='0' max='#'/>", "20", "19", 102 },
    { "repeats_an_element", "<cb:memory of='lengths' is='constant'/>", "", NULL, 102 },
    { "repeats_a_member", "<cb:memory of='settings.gain' min='-5' max='#'/>", "-3", "-4", 102 },
    { "repeats_up_to_a_volatile", "<cb:memory of='shared_limit' is='stable'/>", "", NULL, 100 },
    { "repeats_a_calibration",
      "<cb:memory of='calibration' is='variable'/><cb:memory of='calibration' min='0' max='#'/>",
      "4", "3", 102 },
    { "stores_through_a_pointer", "<cb:access @store@ within='#'/>", "words", "lengths", 105 },
    { "has_a_rare_mode", "<cb:infeasible @rare@/>", "", NULL, 115 },
    { "is_seldom_slow", "<cb:infeasible #/>", "@rare@", "@seldom@", 600 },
    { "has_a_rare_mode", "<cb:infeasible function='#'/>", "slow", "brief", 115 },
    { "has_a_rare_mode", "<noreturn symbol='#'/>", "slow", "brief", 115 },
    { "is_seldom_slow", RUNS_AT_MOST("function='slow'"), "2", "1", 105 },
    { "is_seldom_slow", RUNS_AT_MOST("@seldom@"), "2", "1", 105 },
    { "calls_what_is_not_analyzed", "<cb:cost function='scan' max='#'/>", "300", "20", 450 },
    { "calls_what_is_not_analyzed", "<cb:cost @costly@ min='#' max='300'/>", "20", "299", 450 },
};

typedef struct {
    Toolchain toolchain;
    const char *flags, *target;
} Build;

static const char *filled_in(Arena *arena, const char *source, const char *text, const char *value)
{
    g_autoptr(GString) result = g_string_new(text);
    g_string_replace(result, "#", value, 0);
    g_auto(GStrv) parts = g_strsplit(result->str, "@", -1);
    g_string_truncate(result, 0);
    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            g_string_append(result, parts[i]);
        else
            g_string_append_printf(result, "source='stated.c' line='%u'",
                                   line_holding(source, arena_printf(arena, "/* %s */", parts[i])));
    }
    return scratch_file(arena, "facts.ffx", result->str);
}

/* NULL if all is as expected. */
static const char *find_fault(Arena *arena, const char *command, const char *source, const Case *c)
{
    const ToolRun right = run_tool(arena, "%s --annotations %s", command,
                                   filled_in(arena, source, c->text, c->right));
    json_auto_t *held = json_loads(right.out, 0, NULL);
    if (right.status != 0)
        return arena_printf(arena, "the true one ends with status %d: %s", right.status, right.err);
    const int64_t percent = json_integer_at(held, "entries.0.wcet") * 100 /
                            json_integer_at(held, "entries.0.observed.max");
    if (percent > c->most_percent)
        return arena_printf(arena, "the WCET is %d%% of the run", (int)percent);
    if (!c->wrong)
        return NULL;

    const ToolRun wrong = run_tool(arena, "%s --annotations %s", command,
                                   filled_in(arena, source, c->text, c->wrong));
    json_auto_t *broken = json_loads(wrong.out, 0, NULL);
    const bool caught =
        wrong.status == 1
            ? g_str_equal(json_string_at(broken, "entries.0.violations.0.culprit"), "annotation")
            : wrong.status == 2 && strstr(wrong.err, "disproves");
    return caught ? NULL
                  : arena_printf(arena, "the false one ends with status %d: %s", wrong.status,
                                 wrong.err);
}

static void each_kind_takes_effect_and_is_checked(void **state)
{
    const Build *build = *state;
    g_autoptr(Arena) arena = arena_new();
    const char *source = file_contents(arena, SOURCE);
    const char *elf =
        snippet_build(arena, (Snippet){ .name = "stated.c",
                                        .source = source,
                                        .toolchain = build->toolchain,
                                        .flags = arena_printf(arena, "-Itests %s", build->flags) });
    size_t faults = 0;
    for (const Case *c = cases; c < cases + G_N_ELEMENTS(cases); c++) {
        const char *command =
            arena_printf(arena, "validate %s --target %s --entry %s --format json", elf,
                         build->target, c->entry);
        const char *fault = find_fault(arena, command, source, c);
        if (fault)
            print_error("%s with %s: %s\n", c->entry, c->text, fault);
        faults += fault != NULL;
    }
    assert_int_equal(faults, 0);
}

/* A loop of at most a2 passes, with a0 as a temporary, and CompCert's annotation inside it. */
static const char compcert_program[] =
    ".globl task\n.type task, @function\n"
    "task: li a0, 1; li a2, 9\n"
    "1: lw a1, 0(a3); mv a0, a2\n"
    "here: addi a3, a3, 4; bnez a1, 1b; ret\n"
    ".section __compcert_ais_annotations, \"\", @note\n"
    ".ascii \"# file:sum.c line:7 function:task\\nloop \"\n.byte 7, 4\n.4byte here\n"
    ".ascii \" bound: reg(\\\"%s\\\");\\n\"\n";

static ToolRun analyze_compcert(Arena *arena, const char *reg)
{
    g_autoptr(GString) source = g_string_new(compcert_program);
    g_string_replace(source, "%s", reg, 1);
    return run_tool(arena, "analyze %s --target ibex --entry task",
                    snippet_build(arena, (Snippet){ .name = "sum.S", .source = source->str }));
}

static void compcert_names_a_register_inside_the_loop(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_contains(analyze_compcert(arena, "x12").out, "0..9 ");
    const ToolRun temporary = analyze_compcert(arena, "x10");
    assert_int_equal(temporary.status, 3);
    assert_contains(temporary.out, "the loop changes what");
}

int main(void)
{
    static Build builds[] = { { RV32_GCC, "-O0", "ibex" },
                              { RV32_GCC, "-O2", "ibex" },
                              { ARM_CLANG, "-Os -mcpu=cortex-m0", "cortex-m0" } };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compcert_names_a_register_inside_the_loop),
        { "unoptimised", each_kind_takes_effect_and_is_checked, .initial_state = &builds[0] },
        { "optimised", each_kind_takes_effect_and_is_checked, .initial_state = &builds[1] },
        { "clang_for_thumb", each_kind_takes_effect_and_is_checked, .initial_state = &builds[2] },
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
