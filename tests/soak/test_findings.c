/* Programs, reduced, on which a claim was once false. */
#include "support/test.h"

#include "soak/trial.h"

#define PRELUDE                                                                                    \
    "typedef unsigned u32; volatile u32 port; unsigned char bytes[4096];\n"                        \
    "#define APART __attribute__((noipa))\n"
/* Enough of it for a caller to be shared. */
#define WORK                                                                                       \
    "#define TEN(code) code code code code code code code code code code\n"                        \
    "APART void work(void) { TEN(TEN(port += port; port += port;)) }\n"
/* Calls task() with every byte 0, 1, 2 and 3 in turn. */
#define MAIN                                                                                       \
    "int main(void) { for (int round = 0; round < 4; round++) {\n"                                 \
    "    __builtin_memset(bytes, round, sizeof bytes); task(); } return 0; }\n"

enum { WORK_THAT_SHARES_FUNCTIONS = 2500000 };

static void assert_holds(Toolchain toolchain, const char *source, uint64_t spent_work)
{
    g_autoptr(Arena) arena = arena_new();
    const TargetRequest target = { toolchain <= RV32_CLANG ? "ibex" : "cortex-m3",
                                   .settings = (const char *[]){ NULL } };
    const Setup setup = {
        { "finding.c", source, toolchain, .flags = "-w" }, &target, 1, spent_work
    };
    const Verdict verdict = trial_run(snippet_build(arena, setup.snippet), &setup, 0);
    assert_false(verdict.failed);
    assert_int_equal(verdict.held, 1);
}

static void a_callee_may_move_an_odometer(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (int step = -2; step <= 2; step += 4)
        assert_holds(RV32_GCC,
                     arena_printf(arena,
                                  "register unsigned at __asm__(\"s11\");\n" PRELUDE
                                  "APART void skip(void) { at += %d; }\n"
                                  "APART void task(void) { u32 kept = at; at = 0;\n"
                                  "    for (u32 i = 0; i < 30; i++) {\n"
                                  "        for (u32 n = bytes[i] & 3; n; n--) port = ++at;\n"
                                  "        skip(); port = at; }\n"
                                  "    at = kept; }\n" MAIN,
                                  step),
                     0);
}

/* As clang outlines them: `thunk` sets its caller's counter to 50, which then is counted down. */
static void assert_thunk_is_seen(const char *thunk)
{
    g_autoptr(Arena) arena = arena_new();
    assert_holds(
        ARM_GCC,
        arena_printf(arena,
                     PRELUDE
                     "#define BARE(name, code) APART __attribute__((naked)) void name(void) "
                     "{ __asm__(code); }\n" WORK "APART void set(u32 *at) { work(); *at = 50; }\n"
                     "BARE(thunk, \"%s\")\n"
                     "BARE(count, \"push {r4, lr}; sub sp, #8; movs r0, #1; str r0, [sp];\"\n"
                     "    \"mov r4, sp; bl thunk; ldr r0, [sp]; and r0, #63;\"\n"
                     "    \"1: subs r0, #1; bpl 1b; add sp, #8; pop {r4, pc}\")\n"
                     "APART void task(void) { count(); count(); port = 0; }\n" MAIN,
                     thunk),
        WORK_THAT_SHARES_FUNCTIONS);
}

static void a_shared_function_may_get_a_pointer_in_a_saved_register(void **state G_GNUC_UNUSED)
{
    assert_thunk_is_seen("mov r0, r4; b set");
}

static void a_shared_function_may_write_its_callers_frame(void **state G_GNUC_UNUSED)
{
    assert_thunk_is_seen("movs r1, #50; str r1, [sp]; b work");
    assert_thunk_is_seen("push {r3, lr}; movs r1, #50; str r1, [sp, #8]; bl work; pop {r3, pc}");
    assert_thunk_is_seen("mov r0, sp; b set");
}

static void a_shared_function_may_copy_a_global_register(void **state G_GNUC_UNUSED)
{
    static const char *const uses[] = {
        "u32 *volatile copy = context; *copy = 50;",
        "u32 own, *outer = context; *outer = 50; context = &own; work(); context = outer;",
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++)
        assert_holds(RV32_GCC,
                     arena_printf(arena,
                                  "register unsigned *context __asm__(\"s11\");\n" PRELUDE WORK
                                  "APART void set(void) { work(); %s }\n"
                                  "APART void count(void) { u32 n = 1, *outer = context;\n"
                                  "    context = &n; set(); context = outer;\n"
                                  "    for (u32 i = n & 63; i; i--) port = i; }\n"
                                  "APART void task(void) { u32 n, *outer = context;\n"
                                  "    context = &n; set(); context = outer; count(); }\n" MAIN,
                                  uses[i]),
                     WORK_THAT_SHARES_FUNCTIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callee_may_move_an_odometer),
        cmocka_unit_test(a_shared_function_may_get_a_pointer_in_a_saved_register),
        cmocka_unit_test(a_shared_function_may_write_its_callers_frame),
        cmocka_unit_test(a_shared_function_may_copy_a_global_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
