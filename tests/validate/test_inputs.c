/* Input files: values by name and type. */
#include "support/validating.h"

/* Each entry works only if it is given the values that its row in `good` has. */
static const char typed[] = SUBJECT_PRELUDE
    "#include <string.h>\n"
    "#define WHEN(holds) { if (holds) work(500); }\n"
    "enum mode { IDLE, RUN = 7 } mode; _Bool armed; float gain; char name[8]; int16_t table[4];\n"
    "struct motor { int8_t step; unsigned on : 1; int level : 5; float pid[2]; } motor;\n"
    "struct node { struct node *next; int value; }; void (*action)(int); void *context;\n"
    "volatile int8_t level; const int constant = 3;\n"
    "ENTRY void scalars(void) WHEN(mode == RUN && armed && gain == 1.5f)\n"
    "ENTRY void arrays(void) WHEN(name[1] == 'k' && !name[2] && table[0] == -3 && table[3] == 9)\n"
    "ENTRY void members(void) WHEN(motor.step == -2 && motor.on && motor.level == -7 &&\n"
    "                              motor.pid[1] == 0.25f)\n"
    "ENTRY void many(int8_t a, int64_t b, int c, double d, int e, int f, int g, short h)\n"
    "    WHEN(a == -1 && b == -5000000000 && d == 2.5 && h == -300)\n"
    "ENTRY void points(const short *p, const char *text, struct node *n)\n"
    "    WHEN(p[2] == -9 && text[1] == 'i' && n->next->value == 4 && !n->next->next)\n"
    "ENTRY void addresses(short *p) WHEN(p == &table[2] && action == work &&\n"
    "                                    ((int *)context)[1] == 6)\n"
    "ENTRY void raw(int a) WHEN(a == 77 && *(volatile uint32_t *)0x40000000 == 0xabcd)\n"
    "#define HALF (*(volatile uint16_t *)0x40000006)\n"
    "ENTRY void reads(void) WHEN(level == 1 && level == -2 && level == -2 && HALF == 3 && HALF == "
    "4)\n"
    "ENTRY void counted(unsigned n) { work(n & 511); work(table[0] & 511); }\n"
    "int main(void) { counted(1); table[0] = 400; counted(2); return 0; }\n";

static const char *input_file(Arena *arena, const char *body)
{
    g_autofree char *text = g_strdelimit(g_strdup_printf("{'format': 1, %s}", body), "'", '"');
    return scratch_file(arena, "calls.json", text);
}

static int64_t cycles_of(Arena *arena, const char *subject, const char *file)
{
    return json_integer_at(run_tool_json(arena, 0, "simulate %s --input %s", subject, file),
                           "measured.0.calls.0.cycles");
}

static void values_arrive_and_a_witness_keeps_them(void **state G_GNUC_UNUSED)
{
    static const char *const good[][2] = {
        { "scalars", "'globals': {'mode': 'RUN', 'armed': true, 'gain': 1.5}" },
        { "arrays", "'globals': {'name': 'ok', 'table': -3, 'table[3]': 9}" },
        { "members", "'globals': {'motor': {'step': -2, 'on': 1, 'pid': [0, 0.25]},"
                     " 'motor.level': -7}" },
        { "many", "'arguments': {'a': -1, 'b': -5000000000, 'd': 2.5, 'h': -300}" },
        { "points", "'arguments': {'p': [1, 2, -9], 'text': 'hi',"
                    " 'n': {'next': {'value': 4, 'next': null}}}" },
        { "addresses", "'arguments': {'p': '&table[2]'},"
                       " 'globals': {'action': '&work', 'context': {'int32': [5, 6]}}" },
        { "raw", "'arguments': {'a': '0x4d'}, 'memory': {'0x40000000': [205, 171]}" },
        { "reads", "'reads': {'level': [1, -2], '0x40000006:2': [3, 4]}" },
    };
    for (Toolchain toolchain = RV32_GCC; toolchain <= ARM_CLANG; toolchain += ARM_CLANG) {
        for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
            g_autoptr(Arena) arena = arena_new();
            const char *subject = subject_on_target(arena, typed, toolchain);
            const char *witness = scratch_path(arena, "witness.json");
            json_t *report = run_tool_json(
                arena, 0, "validate %s -e %s --no-program-runs --input %s --witness %s", subject,
                good[i][0], input_file(arena, good[i][1]), witness);
            const int64_t cycles = json_integer_at(report, "entries.0.sources.input.max");
            if (cycles < 1000)
                fail_msg("%s of %s did not get its values", good[i][0], subject);
            assert_int_equal(cycles_of(arena, subject, witness), cycles);
        }
    }
}

static void a_call_may_start_from_the_programs_state(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, typed, RV32_GCC);
    json_t *own = run_tool_json(arena, 0, "simulate %s --measure counted", subject);
    assert_int_equal(
        cycles_of(arena, subject, input_file(arena, "'entry': 'counted', 'start': {'call': 2}")),
        json_integer_at(own, "measured.0.calls.1.cycles"));

    const char *calls = input_file(arena, "'arguments': {'n': 100}, 'calls': [{}, {'arguments': "
                                          "{'n': 110}}, {'registers': {'A0': 120}}]");
    json_t *seen =
        json_at(run_tool_json(arena, 0, "validate %s -e counted --input %s", subject, calls),
                "entries.0.sources.input");
    assert_int_equal(json_integer_at(seen, "runs"), 3);
    assert_int_equal(json_integer_at(seen, "max") - json_integer_at(seen, "min"), 20 * 6);
}

static void a_violation_names_its_input(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, typed, RV32_GCC);
    const char *witness = scratch_path(arena, "witness.json");
    const char *validate =
        arena_printf(arena, "validate %s -e counted --annotations %s", subject,
                     subject_facts(arena, "<cb:value function='counted' of='n' min='0' max='9'/>"));
    json_t *violation =
        json_at(run_tool_json(arena, 1, "%s --witness %s --input %s", validate, witness,
                              input_file(arena, "'calls': [{}, {'arguments': {'n': 10}}]")),
                "entries.0.violations.0");
    assert_string_equal(json_string_at(violation, "culprit"), "annotation");
    assert_string_equal(json_string_at(violation, "values"), "n = 10");
    assert_contains(json_string_at(violation, "run"), "call 2 of");
    assert_int_equal(run_tool(arena, "%s --input %s", validate, witness).status, 1);
}

static void a_file_may_be_saved_on_windows(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *subject = subject_on_target(arena, typed, RV32_GCC);
    const char *saved = scratch_file(arena, "saved.json",
                                     "\xef\xbb\xbf{\"format\": 1,\r\n\"entry\": \"counted\",\r\n"
                                     "\"arguments\": {\"n\": 30}}\r\n");
    assert_int_equal(
        cycles_of(arena, subject, saved),
        cycles_of(arena, subject, input_file(arena, "'entry': 'counted', 'arguments': {'n': 30}")));
}

static void mistakes_are_named(void **state G_GNUC_UNUSED)
{
    static const char *const bad[][2] = {
        { "'globals': {'gian': 1}", "gain" },
        { "'global': {}", "global: there is no such key" },
        { "'globals': {'motor': {'step': 200}}", "globals.motor.step: 200 is outside" },
        { "'globals': {'motor': {'speed': 1}}", "globals.motor.speed" },
        { "'globals': {'mode': 'RUNN'}", "RUN" },
        { "'globals': {'table': [1, 2, 3, 4, 5]}", "room for 4 elements, not 5" },
        { "'globals': {'gain': 1e99}", "does not fit a float" },
        { "'globals': {'context': [1]}", "no buffer that it can point to" },
        { "'calls': [{}, {'arguments': {'q': 1}}]", "calls[1].arguments.q: points has no such" },
        { "'arguments': {'p': {'x': 1}}", "arguments.p: it takes one whole number" },
        { "'registers': {'sp': 0}", "no register that can be set" },
        { "'reads': {'table': [1]}", "no aligned number" },
        { "'reads': {'level': 1}", "a value for each read" },
        { "'start': {'caches': 'hot'}", "there is no such start" },
        { "'start': {'call': 1}", "does not come to call 1 of points" },
        { "'calls': []", "one call or more" },
        { "'globals': {", "calls.json:1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run =
            run_tool(arena, "validate %s -e points --input %s",
                     subject_on_target(arena, typed, RV32_GCC), input_file(arena, bad[i][0]));
        assert_contains(run.err, bad[i][1]);
        assert_int_equal(run.status, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_arrive_and_a_witness_keeps_them),
        cmocka_unit_test(a_call_may_start_from_the_programs_state),
        cmocka_unit_test(a_violation_names_its_input),
        cmocka_unit_test(a_file_may_be_saved_on_windows),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
