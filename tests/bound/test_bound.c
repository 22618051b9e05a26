#include "support/test.h"

#include "support/bounds.h"
#include "support/snippet.h"
#include "support/tool.h"

static const char *build(Arena *arena, const char *source)
{
    return snippet_build(arena, (Snippet){ .name = "task.c", .source = source });
}

static uint64_t simulated_cycles(Arena *arena, const char *elf, const char *target)
{
    json_t *run = run_tool_json(arena, 0, "simulate %s --target %s --measure task", elf, target);
    return (uint64_t)json_integer_at(run, "measured.0.calls.0.cycles");
}

static const Diagnostic *only_error(Bounded bounded, DiagKind kind)
{
    assert_false(bounded.result->bounded);
    const Diagnostic *last = diag_at(bounded.diag, diag_count(bounded.diag) - 1);
    assert_int_equal(last->kind, kind);
    return last;
}

static const BoundShare *share_of(const BoundResult *result, const Image *image, const char *name)
{
    size_t index = 0;
    while (result->worst.functions[index].function != test_symbol(image, name))
        assert_true(++index < result->worst.function_count);
    return &result->worst.functions[index];
}

static const char two_callees[] =
    "volatile int port;\n"
    "__attribute__((noipa)) void light(void) { port = 1; }\n"
    "__attribute__((noipa)) void heavy(void) { for (int i = 0; i < 9; i++) light(); }\n"
    "void task(void) { for (int i = 0; i < 5; i++) { if (port) heavy(); else light(); } }\n";

static void the_worst_path_is_shared_out_by_function(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, two_callees);
    const Image *image = test_load_image(arena, elf);
    const BoundResult *result = test_bound(arena, elf, "ibex", "task", NULL).result;
    assert_true(result->worst.integral);
    assert_worst_path_adds_up(result);
    const BoundShare *heavy = share_of(result, image, "heavy");
    const BoundShare *light = share_of(result, image, "light");
    assert_int_equal(heavy->calls, 5);
    assert_int_equal(light->calls, 45);
    assert_int_equal(heavy->total_cycles, heavy->self_cycles + light->self_cycles);
    assert_int_equal(share_of(result, image, "task")->total_cycles, result->wcet);
}

static void stated_costs_are_reported_apart(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *result = test_bound(arena, build(arena, two_callees), "ibex", "task",
                                           "<cb:cost function='heavy' min='1' max='1000'/>")
                                    .result;
    assert_int_equal(result->worst.opaque_cycles, 5000);
    assert_in_range(result->wcet, 5000, 5200);
    assert_worst_path_adds_up(result);
}

#define CALLS_OF_HEAVY(relation, count)                                                            \
    "<cb:flow><cb:sum><cb:runs function='heavy'/></cb:sum><cb:" relation "><cb:constant "          \
    "value='" count "'/></cb:" relation "></cb:flow>\n"

static void a_flow_constraint_bounds_the_worst_path(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, two_callees);
    const BoundResult *result =
        test_bound(arena, elf, "ibex", "task", CALLS_OF_HEAVY("at-most", "2")).result;
    assert_int_equal(share_of(result, test_load_image(arena, elf), "heavy")->calls, 2);
    assert_int_equal(share_of(result, test_load_image(arena, elf), "light")->calls, 21);
}

static void contradictory_annotations_are_listed(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *facts = CALLS_OF_HEAVY("at-most", "2") CALLS_OF_HEAVY("at-most", "40")
        CALLS_OF_HEAVY("at-least", "3");
    const Diagnostic *error = only_error(
        test_bound(arena, build(arena, two_callees), "ibex", "task", facts), DIAG_BAD_INPUT);
    assert_int_equal(error->place.line, 2);
    assert_contains(error->remedy, "facts.ffx:2: ");
    assert_contains(error->remedy, "facts.ffx:4: ");
    assert_null(strstr(error->remedy, "facts.ffx:3: "));
}

static const char polling[] = "volatile int ready, port;\n"
                              "__attribute__((noipa)) void idle(void) { port = 0; }\n"
                              "__attribute__((noipa)) void rest(void) { port = 1; }\n"
                              "void task(void) {\n"
                              "    while (!ready)\n"
                              "        idle();\n"
                              "    while (ready)\n"
                              "        rest();\n"
                              "}\n";

static void a_wait_is_bounded_by_its_time(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *result = test_bound(arena, build(arena, polling), "ibex", "task",
                                           "<loop source='task.c' line='5' cb:wait='10000'/>"
                                           "<loop source='task.c' line='7' maxcount='3'/>")
                                    .result;
    assert_in_range(result->wcet, 10000, 10200);
    assert_in_range(result->worst.waiting_cycles, 10000, result->wcet - 30);
}

static void constraints_that_bound_only_each_other_give_no_bound(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *facts = "<cb:flow><cb:sum><cb:runs function='idle'/></cb:sum>"
                        "<cb:equals><cb:runs function='rest'/></cb:equals></cb:flow>";
    Bounded bounded = test_bound(arena, build(arena, polling), "ibex", "task", facts);
    assert_contains(only_error(bounded, DIAG_NO_BOUND)->cause, "without limit");
}

static void a_bound_past_63_bits_is_refused(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, "volatile int port; unsigned n;\n"
                                   "void task(void) { for (unsigned i = n; i > 0; i--)\n"
                                   "    for (unsigned j = n; j > 0; j--) port = 0; }\n");
    assert_contains(only_error(test_bound(arena, elf, "ibex", "task", NULL), DIAG_NO_BOUND)->cause,
                    "2^63");
}

/* Copies for so many calls would be too large, so that `outer` and `inner` are shared. */
static void shared_callees_cost_little_precision(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(
        arena, "volatile int port;\n"
               "#define TEN(x) x x x x x x x x x x\n"
               "__attribute__((noipa)) void inner(void) {\n"
               "    for (int i = 0; i < 3; i++) { TEN(TEN(port += i;)) } }\n"
               "__attribute__((noipa)) void outer(void) { inner(); port++; inner(); port++; }\n"
               "void task(void) { TEN(TEN(outer(); outer(); outer(); inner(); port++;)) }\n");
    static const char *const targets[] = { "ibex", "vexriscv" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const BoundResult *result = test_bound(arena, elf, targets[i], "task", NULL).result;
        assert_true(result->flow->context_count < 700);
        uint64_t cycles = simulated_cycles(arena, elf, targets[i]);
        assert_in_range(result->wcet, cycles, cycles + cycles / (i == 0 ? 100 : 2));
        assert_in_range(result->bcet, cycles - cycles / (i == 0 ? 100 : 2), cycles);
        assert_int_equal(share_of(result, test_load_image(arena, elf), "inner")->calls, 700);
        assert_worst_path_adds_up(result);
    }
}

/* `last` is reached only by tail calls, from a shared function and from one that is not. `far`
 * takes the place of both in the instruction cache, but not while the inner loop runs. */
static void tail_calls_of_shared_callees_are_counted_and_stay_cached(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(
        arena, "volatile int port;\n"
               "#define KEPT __attribute__((noipa))\n"
               "#define TEN(x) x x x x x x x x x x\n"
               "KEPT void last(void) { for (int i = 0; i < 3; i++) { TEN(TEN(port += i;)) } }\n"
               "KEPT void middle(void) { port++; last(); }\n"
               "KEPT void once(void) { port--; last(); }\n"
               "void far(void);\n"
               "void task(void) {\n"
               "    TEN(for (int i = 0; i < 2; i++) { TEN(TEN(middle();)) } far();) once(); }\n"
               "KEPT void far(void) { __asm__(\".rept 1100; nop; .endr; ret; .word 0, 0\"); }\n");
    const BoundResult *result = test_bound(arena, elf, "vexriscv", "task", NULL).result;
    assert_true(result->flow->root_count > 2);
    assert_int_equal(share_of(result, test_load_image(arena, elf), "last")->calls, 2001);
    assert_worst_path_adds_up(result);
    json_t *checked = run_tool_json(arena, 0, "validate %s -t vexriscv -e task --cold", elf);
    const uint64_t slowest = (uint64_t)json_integer_at(checked, "entries.0.observed.max");
    assert_in_range(result->wcet, slowest, slowest + slowest / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worst_path_is_shared_out_by_function),
        cmocka_unit_test(stated_costs_are_reported_apart),
        cmocka_unit_test(a_flow_constraint_bounds_the_worst_path),
        cmocka_unit_test(contradictory_annotations_are_listed),
        cmocka_unit_test(a_wait_is_bounded_by_its_time),
        cmocka_unit_test(constraints_that_bound_only_each_other_give_no_bound),
        cmocka_unit_test(a_bound_past_63_bits_is_refused),
        cmocka_unit_test(shared_callees_cost_little_precision),
        cmocka_unit_test(tail_calls_of_shared_callees_are_counted_and_stay_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
