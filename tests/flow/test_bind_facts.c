#include "flow/bind_report.h"
#include "support/annotated.h"
#include "support/loop_runs.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char source[] = "volatile int v;\n"
                             "void (*hook)(void), (*other)(void);\n"
                             "struct { short gains[4]; int count; unsigned flag : 1; } motor;\n"
                             "__attribute__((noipa)) void leaf(void) { v = 1; }\n"
                             "void task(int n, unsigned char small)\n"
                             "{\n"
                             "    hook();\n"
                             "    hook(); other();\n"
                             "    if (v)\n"
                             "        leaf();\n"
                             "    while (v < small)\n"
                             "        v = n, small ^= (unsigned char)v;\n"
                             "    if (v == 7 || n == 9)\n"
                             "        leaf();\n"
                             "    v = 2;\n"
                             "}\n";

typedef struct {
    Arena *arena;
    const Image *image;
    const CfgFunction *task;
    Binder *binder;
    Diag *diag;
    BindPath path;
} Bound;

static Bound bind_text(Arena *arena, const char *flags, const char *text)
{
    const Image *image =
        snippet_load(arena, (Snippet){ .name = "facts.c", .source = source, .flags = flags });
    const Isa *isa = test_isa(arena, image);
    Bound bound = { arena, image, .diag = diag_new(arena) };
    const Annotations *annotations = annotations_from(arena, image, "a.ffx", text, bound.diag);
    assert_non_null(annotations);
    const FlowCallStep entry = { test_symbol(image, "task"), FLOW_NONE };
    bound.task = cfg_function(cfg_new(arena, image, isa), entry.function);
    bound.binder = bind_new(arena, image, isa, annotations, entry.function, bound.diag);
    bound.path = (BindPath){ ARENA_COPY(arena, FlowCallStep, &entry, 1), 1, false };
    return bound;
}

/* What is stated of the one instruction of the task that anything is, and its line. */
static const BindInsn *only_insn(Bound bound, uint32_t *line)
{
    const BindInsn *found = NULL;
    for (uint32_t b = 0; b < bound.task->block_count; b++) {
        const CfgBlock *block = &bound.task->blocks[b];
        for (uint32_t i = 0; i < block->insn_count; i++) {
            const BindInsn *stated = bind_insn(bound.binder, block->insns[i].address, bound.path);
            if (!stated)
                continue;
            assert_true(bind_touches(bound.binder, block));
            assert_null(found);
            found = stated;
            *line = image_position_at(bound.image, block->insns[i].address).line;
        }
    }
    return found;
}

static const char *verdicts(Bound bound)
{
    const Binder *binder = bound.binder;
    bind_report_verdicts(&binder, 1, bound.diag);
    return diagnostics_text(bound.arena, bound.diag);
}

static void a_line_locates_its_only_indirect_call(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    uint32_t line = 0;
    Bound bound = bind_text(
        arena, NULL, "<multicall source='facts.c' line='7'><target label='leaf'/></multicall>");
    const BindInsn *call = only_insn(bound, &line);
    assert_int_equal(line, 7);
    assert_int_equal(call->target_count, 1);
    assert_int_equal(call->targets[0], test_symbol(bound.image, "leaf"));

    bound = bind_text(arena, NULL,
                      "<multicall source='facts.c' line='8'><target label='leaf'/></multicall>");
    assert_null(only_insn(bound, &line));
    assert_contains(verdicts(bound), "more than one indirect jump or call; locate it by label=");
}

static void infeasible_code_must_be_the_lines_own(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    uint32_t line = 0;
    assert_non_null(
        only_insn(bind_text(arena, NULL, "<cb:infeasible source='facts.c' line='10'/>"), &line));
    assert_int_equal(line, 10);
    const Bound shared = bind_text(arena, "-O0", "<cb:infeasible source='facts.c' line='14'/>");
    assert_null(only_insn(shared, &line));
    assert_contains(verdicts(shared), "several branches lead to that line's code");
}

static void an_argument_is_found_where_it_is_kept(void **state G_GNUC_UNUSED)
{
    static const char fact[] = "<cb:value function='task' of='n' min='-2' max='6' step='2'/>";
    g_autoptr(Arena) arena = arena_new();
    const Bound bound = bind_text(arena, NULL, fact);
    const BindFunction task = bind_function(bound.binder, bound.task->address, bound.path);
    assert_int_equal(task.value_count, 1);
    assert_int_equal(task.values->place->kind, BIND_REGISTER);
    assert_int_equal(task.values->place->reg, 10);
    assert_true(range_equal(task.values->range, range_strided((uint32_t)-2, 8, 2)));

    /* Unoptimised, it is in its stack slot from the first statement on. */
    uint32_t line = 0;
    const BindInsn *first = only_insn(bind_text(arena, "-O0", fact), &line);
    assert_int_equal(line, 7);
    assert_int_equal(first->values->place->kind, BIND_LOAD);
}

static uint32_t evaluate(const BindExpr *expr, uint32_t every_leaf)
{
    if (expr->kind == BIND_OPERATOR)
        return op_apply(expr->op, evaluate(expr->a, every_leaf), evaluate(expr->b, every_leaf));
    return expr->kind == BIND_CONSTANT ? expr->constant : every_leaf;
}

static void a_count_follows_the_types_of_its_variables(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *expr;
        int32_t leaves;
        uint32_t expected;
    } cases[] = {
        { "(n + 3) / 4", 9, 3 },          { "n / 2", -8, 0 },
        { "reg(a0) >> 28", -8, 15 },      { "small", 0x1ff, 0xff },
        { "min(motor.count, 5)", -1, 0 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        const Bound bound = bind_text(
            arena, NULL,
            arena_printf(arena, "<loop source='facts.c' line='11' cb:max='%s'/>", cases[i].expr));
        const BindLoop loop = bind_loop(bound.binder, bound.task, bound.task->loops, bound.path);
        assert_string_equal(verdicts(bound), "");
        assert_non_null(loop.max_expr);
        assert_int_equal(evaluate(loop.max_expr, (uint32_t)cases[i].leaves), cases[i].expected);
    }
}

static void memory_is_found_by_name_and_member(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Bound bound = bind_text(arena, NULL,
                                  "<cb:memory of='motor.gains' min='-5' max='5'/>\n"
                                  "<cb:memory of='motor.count' is='constant'/>\n"
                                  "<cb:memory of='motor.flag' min='0' max='0'/>\n"
                                  "<cb:memory of='motor' min='0' max='0'/>\n");
    size_t count = 0;
    const BindMemory *memory = bind_memory(bound.binder, &count);
    const uint32_t motor = test_symbol(bound.image, "motor");
    assert_int_equal(count, 2);
    assert_int_equal(memory[0].extent.last, motor + 7);
    assert_int_equal(memory[0].element_bytes, 2);
    assert_true(memory[0].is_signed);
    assert_int_equal(memory[1].extent.first, motor + 8);
    assert_contains(verdicts(bound), "motor.flag is a bit-field");
    assert_contains(verdicts(bound), "a range needs an integer");
    assert_false(diag_has_errors(bound.diag));

    const Bound misspelt = bind_text(arena, NULL, "<cb:memory of='motr' is='volatile'/>");
    assert_true(diag_has(misspelt.diag, DIAG_BAD_INPUT));
    assert_contains(verdicts(misspelt), "did you mean 'motor'");
}

static void a_context_needs_its_callers_to_be_known(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Bound bound = bind_text(
        arena, NULL, "<call source='facts.c' line='10' name='leaf'><cb:cost max='9'/></call>");
    const uint32_t leaf = test_symbol(bound.image, "leaf");
    size_t matched = 0;
    for (uint32_t b = 0; b < bound.task->block_count; b++) {
        const uint32_t site = cfg_last_insn(&bound.task->blocks[b])->address;
        if (bound.task->blocks[b].callee != leaf)
            continue;
        const FlowCallStep steps[] = { bound.path.steps[0], { leaf, site } };
        const bool costed =
            bind_function(bound.binder, leaf, (BindPath){ steps, 2, false }).cost_fact;
        assert_int_equal(costed, image_position_at(bound.image, site).line == 10);
        assert_null(bind_function(bound.binder, leaf, (BindPath){ steps + 1, 1, true }).cost_fact);
        matched += costed;
    }
    assert_int_equal(matched, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_locates_its_only_indirect_call),
        cmocka_unit_test(infeasible_code_must_be_the_lines_own),
        cmocka_unit_test(an_argument_is_found_where_it_is_kept),
        cmocka_unit_test(a_count_follows_the_types_of_its_variables),
        cmocka_unit_test(memory_is_found_by_name_and_member),
        cmocka_unit_test(a_context_needs_its_callers_to_be_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
