/* Plants one false claim at a time in a true analysis. Each must be caught, by name. */
#include "support/test.h"

#include "isa/catalog.h"
#include "pipemodel/pipemodel.h"
#include "support/snippet.h"
#include "validate/validate.h"

static const char program[] =
    "unsigned data[4096], count, divisor = 3; volatile unsigned sink;\n"
    "__attribute__((noipa)) unsigned down(unsigned n)\n"
    "{ if (n) sink = down(n - 1) * 3 + sink; return n; }\n"
    "__attribute__((noipa)) void task(void)\n"
    "{ for (unsigned i = 0; i < (count & 7); i++) { sink = i; sink += data[i] << (i & 3); }\n"
    "  for (const unsigned *at = data; at < data + 1000000 && *at != 1; at++) sink = 0;\n"
    "  if (count > 3) sink = down(3) / (divisor | 1);\n"
    "  if (count == 5) count = divisor; }\n"
    "int main(void) { data[4000] = 1; count = 5; task(); count = 2; task(); return 0; }\n";

typedef struct {
    Arena *arena;
    SimConfig config;
    BoundResult *bound;
    FlowResult *flow;
} Subject;

/* Results are read-only to the product, but they are ours to spoil. */
#define SPOIL(Type, pointer) ((Type *)(pointer))
#define FOR_EACH(Type, item, items, count)                                                         \
    for (Type *item = SPOIL(Type, items); item < (items) + (count); item++)

static Subject analyze(Arena *arena, const char *target_name, Toolchain toolchain)
{
    Diag *diag = diag_new(arena);
    const Image *image = snippet_load(
        arena, (Snippet){ .name = "claims.c", .source = program, .toolchain = toolchain });
    const Target *target = target_load(arena, &(TargetRequest){ .name = target_name }, diag);
    const Isa *isa = isa_select(arena, target->isa, target->name, image, diag);
    BoundRequest request = { .image = image,
                             .target = target,
                             .isa = isa,
                             .entry = test_symbol(image, "task"),
                             .keep_registers = true };
    const BoundResult *bound = bound_analyze(arena, &request, diag);
    assert_true(bound->bounded);
    return (Subject){ arena,
                      { .image = image, .isa = isa, .core = core_new(arena, target, diag) },
                      SPOIL(BoundResult, bound),
                      SPOIL(FlowResult, bound->flow) };
}

static const ValidatedEntry *validate(const Subject *subject)
{
    Sim *sim = sim_new(subject->arena, &subject->config, diag_new(subject->arena));
    ValidatedEntry *entry = ARENA_NEW(subject->arena, ValidatedEntry, 1);
    entry->name = "task";
    entry->address = test_symbol(subject->config.image, "task");
    entry->bound = subject->bound;
    Validator *validator =
        validator_new(subject->arena, sim, entry, 1, &(ValidateOptions){ .check_claims = true });
    assert_int_equal(sim_run(sim, SIM_NO_LIMIT).end, SIM_EXITED);
    validator_finish(validator);
    assert_int_equal(entry->observed.runs, 2);
    return entry;
}

/* ---- The faults ---- */

static void low_wcet(Subject *subject)
{
    subject->bound->wcet = subject->bound->bcet;
}

static void high_bcet(Subject *subject)
{
    subject->bound->bcet = subject->bound->wcet;
}

static void lost_edge(Subject *subject)
{
    FOR_EACH (FlowNode, node, subject->flow->nodes, subject->flow->node_count)
        node->out_count = MIN(node->out_count, 1);
}

static void short_loop(Subject *subject)
{
    FOR_EACH (FlowLoop, loop, subject->flow->loops, subject->flow->loop_count)
        loop->max = MIN(loop->max, 3);
}

static void long_loop(Subject *subject)
{
    FOR_EACH (FlowLoop, loop, subject->flow->loops, subject->flow->loop_count)
        loop->min = loop->max;
}

static void shallow_recursion(Subject *subject)
{
    FOR_EACH (FlowRecursion, recursion, subject->flow->recursions, subject->flow->recursion_count)
        recursion->depth--;
}

static void strict_row(Subject *subject)
{
    FOR_EACH (FlowRow, row, subject->flow->rows, subject->flow->row_count)
        row->equality = true;
}

static void rare_visit(Subject *subject)
{
    FOR_EACH (Visit, visit, subject->flow->visits, subject->flow->visit_count)
        visit->max_runs = 1;
}

static void short_fold(Subject *subject)
{
    FOR_EACH (VisitFold, fold, subject->flow->folds, subject->flow->fold_count)
        fold->max = 1;
}

static void wrong_register(Subject *subject)
{
    SPOIL(Range, subject->flow->nodes[0].registers)
    [subject->config.isa->abi.sp] = range_constant(4);
}

static void spoil_accesses(Subject *subject, void (*spoil)(FlowAccess *access))
{
    const FlowResult *flow = subject->flow;
    FOR_EACH (Visit, visit, flow->visits, flow->visit_count)
        FOR_EACH (FlowAccess, access, visit->data.accesses,
                  flow->nodes[visit->node].block->access_count)
            spoil(access);
}

static void pin_address(FlowAccess *access)
{
    access->address.range = range_constant(access->address.range.lo);
}

static void narrow_address(Subject *subject)
{
    spoil_accesses(subject, pin_address);
}

static void halt_sweep(FlowAccess *access)
{
    access->step = 0;
}

static void wrong_stride(Subject *subject)
{
    spoil_accesses(subject, halt_sweep);
}

static void deny_overlap(FlowAccess *access)
{
    access->may_overlap = 0;
}

static void missed_overlap(Subject *subject)
{
    spoil_accesses(subject, deny_overlap);
}

static void narrow_operand(Subject *subject)
{
    FOR_EACH (FlowNode, node, subject->flow->nodes, subject->flow->node_count)
        FOR_EACH (FlowOperands, operands, node->data.operands, node->block->timed_count)
            operands->values[1] = range_constant(0);
}

static void never_run(Subject *subject)
{
    FOR_EACH (FlowNode, node, subject->flow->nodes, subject->flow->node_count)
        node->data.may_run = 0;
}

static void small_stack(Subject *subject)
{
    subject->flow->stack_bytes -= 4;
}

static void wrong_sp(Subject *subject)
{
    subject->flow->callers.sp_known = true;
    subject->flow->callers.sp += 16;
}

static void always_hit(Subject *subject)
{
    const CacheModel *caches = subject->bound->caches;
    FOR_EACH (CacheAccess, access, caches->accesses, caches->table.site_count)
        access->levels[0].cache_class = CACHE_ALWAYS_HIT;
}

static void lost_answer(Subject *subject)
{
    const SiteTable *table = &subject->bound->pipeline->table;
    FOR_EACH (Site, site, table->sites, table->site_count)
        site->answers &= site->answers - 1;
}

static void empty_cap(Subject *subject)
{
    const SiteTable *table = &subject->bound->caches->table;
    FOR_EACH (Cap, cap, table->caps, table->cap_count)
        cap->limit_count = 0;
}

static void few_misses(Subject *subject)
{
    SPOIL(BoundEvents, subject->bound->events)->max = 1;
}

static void short_latency(Subject *subject)
{
    FOR_EACH (PipeCycles, block, subject->bound->pipeline->block_cycles, subject->flow->edge_count)
        block->max = block->min - 1;
}

typedef struct {
    const char *name;
    void (*plant)(Subject *subject);
    ClaimKind claim;
    const char *target;
} Fault;

static const Fault faults[] = {
    { "low_wcet", low_wcet, CLAIM_BOUND, "ibex" },
    { "high_bcet", high_bcet, CLAIM_BOUND, "ibex" },
    { "lost_edge", lost_edge, CLAIM_EDGE, "ibex" },
    { "short_loop", short_loop, CLAIM_LOOP, "ibex" },
    { "long_loop", long_loop, CLAIM_LOOP, "ibex" },
    { "shallow_recursion", shallow_recursion, CLAIM_RECURSION, "ibex" },
    { "strict_row", strict_row, CLAIM_ROW, "ibex" },
    { "rare_visit", rare_visit, CLAIM_VISIT, "ibex" },
    { "short_fold", short_fold, CLAIM_VISIT, "ibex" },
    { "wrong_register", wrong_register, CLAIM_REGISTER, "ibex" },
    { "narrow_address", narrow_address, CLAIM_ADDRESS, "ibex" },
    { "wrong_stride", wrong_stride, CLAIM_SWEEP, "vexriscv" },
    { "missed_overlap", missed_overlap, CLAIM_OVERLAP, "vexriscv" },
    { "narrow_operand", narrow_operand, CLAIM_OPERAND, "ibex" },
    { "never_run", never_run, CLAIM_GUARD, "cortex-m3" },
    { "small_stack", small_stack, CLAIM_STACK, "ibex" },
    { "wrong_sp", wrong_sp, CLAIM_CALLER, "ibex" },
    { "always_hit", always_hit, CLAIM_CACHE_CLASS, "vexriscv" },
    { "lost_answer", lost_answer, CLAIM_ANSWER, "picorv32" },
    { "empty_cap", empty_cap, CLAIM_CAP, "vexriscv" },
    { "few_misses", few_misses, CLAIM_MISSES, "vexriscv" },
    { "short_latency", short_latency, CLAIM_BLOCK_TIME, "ibex" },
};

static void the_fault_is_caught(void **state)
{
    const Fault *fault = *state;
    g_autoptr(Arena) arena = arena_new();
    Subject subject = analyze(arena, fault->target,
                              g_str_has_prefix(fault->target, "cortex") ? ARM_GCC : RV32_GCC);
    const ValidatedEntry *sound = validate(&subject);
    if (sound->violation_count > 0)
        fail_msg("before the fault: %s", sound->violations[0].breach.text);

    fault->plant(&subject);
    const ValidatedEntry *spoilt = validate(&subject);
    bool named = false;
    for (size_t i = 0; i < spoilt->violation_count; i++) {
        named |= spoilt->violations[i].breach.claim == fault->claim;
        assert_int_equal(spoilt->violations[i].breach.culprit, CULPRIT_TOOL);
    }
    assert_true(named);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(faults)];
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        tests[i] = (struct CMUnitTest){ .name = faults[i].name,
                                        .test_func = the_fault_is_caught,
                                        .initial_state = SPOIL(Fault, &faults[i]) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
