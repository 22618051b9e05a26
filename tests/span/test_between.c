/* Spans between two places, against every passage of them in a run. */
#include "isa/catalog.h"
#include "sim/sim.h"
#include "span/between.h"
#include "span/pass.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char source[] =
    "#include <stdint.h>\n"
    "#define F __attribute__((noinline, weak))\n"
    "volatile uint32_t sink; uint32_t table[16], seed = 1;\n"
    "F uint32_t next(void) { return seed = seed * 1664525 + 1013904223; }\n"
    "F void begin(void) { sink = 1; }\n"
    "F void end(void) { sink = 2; }\n"
    "F void work(uint32_t n) { begin(); for (uint32_t i = 0; i < n; i++) sink = i; end(); }\n"
    "int main(void)\n"
    "{\n"
    "    volatile uint32_t passes = 0;\n"
    "    for (;;) {\n"
    "        uint32_t x = next() >> 8;\n" /* line 12 */
    "        for (uint32_t *p = table; p != table + 16; p++)\n"
    "            *p = x & 1 ? *p * x : *p >> 3, x >>= 1;\n"
    "        work(12);\n" /* line 15 */
    "#ifdef SWITCH\n"
    "        switch (x & 7) { case 0: begin(); case 1: sink = 9; break; case 2: end(); break; case "
    "3: work(3); break;\n"
    "                         case 4: sink++; case 5: sink--; break; case 6: next(); }\n"
    "#endif\n"
    "        passes++;\n"
    "    }\n"
    "}\n";

typedef struct {
    uint32_t from, to;
    uint64_t start, min, max, count;
} Stopwatch;

static void retired(void *context, const SimStep *step)
{
    Stopwatch *watch = context;
    if (step->next_pc == watch->to && watch->start != 0) {
        watch->min = MIN(watch->min, step->cycles - watch->start);
        watch->max = MAX(watch->max, step->cycles - watch->start);
        watch->count++;
        watch->start = 0;
    }
    if (step->next_pc == watch->from && watch->start == 0)
        watch->start = step->cycles;
}

/* Returns the slowest passage as a share of the bound, or 0 if there was no bound or none. */
static double compare(const BoundRequest *request, uint32_t from, uint32_t to)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const BoundResult *bound = between_analyze(arena, *request, false, from, to, diag).bound;
    if (!bound || !bound->bounded)
        return 0;
    Sim *sim = sim_new(arena,
                       &(SimConfig){ request->image, request->isa,
                                     core_new(arena, request->target, diag), .seed = 0 },
                       diag);
    Stopwatch watch = { from, to, .min = UINT64_MAX };
    const SimObserver observer = { &watch, .detailed = true, .retired = retired };
    sim_add_observer(sim, &observer);
    assert_int_equal(sim_run(sim, 20000).end, SIM_LIMIT);
    if (watch.count > 0 && (watch.max > bound->wcet || watch.min < bound->bcet))
        fail_msg("%#x to %#x on %s: %d..%d is not within %d..%d", (unsigned)from, (unsigned)to,
                 request->target->name, (int)watch.min, (int)watch.max, (int)bound->bcet,
                 (int)bound->wcet);
    return (double)watch.max / (double)MAX(bound->wcet, 1);
}

static const struct {
    Toolchain toolchain;
    const char *flags, *target;
    double least; /* of the bound, that a pass reaches */
} builds[] = {
    { RV32_GCC, "-O2", "ibex", 0.9 },
    { RV32_GCC, "-O0", "picorv32", 0.9 },
    { RV32_GCC, "-O2 -DSWITCH", "vexriscv", 0.5 },
    { RV32_CLANG, "-march=rv32imc", "hazard3", 0.85 },
    { ARM_GCC, "-O2 -DSWITCH", "cortex-m3", 0.7 },
    { ARM_GCC, "-O0", "cortex-m4", 0.7 },
    { ARM_GCC, "-mcpu=cortex-m0 -Os -DSWITCH", "cortex-m0", 0.75 },
};

static void every_passage_is_within_its_bounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (size_t b = 0; b < G_N_ELEMENTS(builds); b++) {
        g_autoptr(Arena) arena = arena_new();
        Diag *diag = diag_new(arena);
        BoundRequest request = {
            .image = snippet_load(arena, (Snippet){ "loop.c", source, builds[b].toolchain,
                                                    .flags = builds[b].flags }),
            .target = target_load(arena, &(TargetRequest){ .name = builds[b].target }, diag),
        };
        request.isa =
            isa_select(arena, request.target->isa, request.target->name, request.image, diag);
        const GArray *code = pass_decode_function(arena, request.image, request.isa,
                                                  test_symbol(request.image, "main"));
        const Insn *insns = (const Insn *)code->data;
        const Insn *call = insns;
        while (call->control != CONTROL_CALL && call->control != CONTROL_CALL_REG)
            call++;
        const double pass = compare(&request, call->address, call->address);
        const double stretch = compare(&request, call->address, test_symbol(request.image, "work"));
        if (pass < builds[b].least || stretch < builds[b].least * 0.6)
            fail_msg("%s %s: runs reach only %.2f and %.2f", builds[b].target, builds[b].flags,
                     pass, stretch);
        int compared = 0;
        for (int trial = 0; trial < 16; trial++) {
            const gint32 first = g_rand_int_range(random, 0, (gint32)code->len);
            /* A place that the loop may pass by for ever has no bound, which is slow to find out.
             */
            const Insn *last = &insns[first];
            for (int more = g_rand_int_range(random, 1, 12);
                 more > 0 && last->control == CONTROL_NEXT && last + 1 < insns + code->len; more--)
                last++;
            compared +=
                compare(&request, insns[first].address,
                        trial % 2 || last == &insns[first] ? call->address : last->address) > 0;
        }
        assert_true(compared >= 4);
    }
}

static void the_command_takes_lines_and_deadlines(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ "loop.c", source, RV32_GCC, .flags = "-O2" });
    const char *analyze = arena_printf(arena, "analyze %s -t ibex", elf);
    assert_contains(run_tool(arena, "%s -e main", analyze).err, "--from and --to");
    const char *pass = arena_printf(arena, "%s --from loop.c:15 --to loop.c:15", analyze);
    const int wcet = (int)json_integer_at(run_tool_json(arena, 0, "%s", pass), "entries.0.wcet");
    assert_true(json_is_true(json_at(run_tool_json(arena, 0, "%s --deadline %d", pass, wcet),
                                     "entries.0.deadline_met")));
    const ToolRun late =
        run_tool(arena, "%s --clock 1MHz --deadline %dus --format junit", pass, wcet - 1);
    assert_int_equal(late.status, 1);
    assert_contains(late.err, "by 1 cycle (1 us)");
    assert_contains(late.out, "failures=\"1\"");
    assert_contains(run_tool(arena, "%s --deadline 1ms", pass).err, "needs a clock");

    /* The loop between them has a bound only from the argument that main() passes. */
    json_t *within = run_tool_json(arena, 0, "%s --from begin --to end --entry main", analyze);
    assert_string_equal(json_string_at(within, "entries.0.within"), "main");
    assert_in_range(json_integer_at(within, "entries.0.wcet"), 12 * 5, 12 * 8);
    assert_contains(json_string_at(within, "entries.0.assumptions.0.text"), "within one pass");
    assert_contains(run_tool(arena, "%s --from end --to begin --entry main", analyze).err,
                    "no path leads");
    const char *certificate = scratch_path(arena, "span.cert");
    run_tool_json(arena, 0, "%s --from begin --to end -e main --deadline 900 --certificate %s",
                  analyze, certificate);
    json_t *verified = run_tool_json(arena, 0, "verify %s %s", certificate, elf);
    assert_int_equal(json_integer_at(verified, "entries.0.wcet"),
                     json_integer_at(within, "entries.0.wcet"));
    assert_contains(json_string_at(verified, "proven.2"), "within its deadline of 900 cycles");
    assert_contains(run_tool(arena, "%s --from end --to begin", analyze).err,
                    "no path leads from end to begin");
    assert_contains(run_tool(arena, "%s --from loop.c:2 --to end", analyze).err, "has no code");
    assert_contains(run_tool(arena, "%s --from main+2 --to main", analyze).err, "main+0x2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_passage_is_within_its_bounds),
        cmocka_unit_test(the_command_takes_lines_and_deadlines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
