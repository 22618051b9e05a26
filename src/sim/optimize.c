#include "sim/optimize.h"

#include "sim/flags.h"
#include "sim/machine.h"

/* ---- Lowering ---- */

static void append(GArray *actions, Uop uop, uint32_t number, uint32_t detail)
{
    const Action action = { uop, (uint8_t)number, (uint8_t)detail };
    g_array_append_val(actions, action);
}

static Uop uop_of(uint8_t op, Reg a, Reg b, uint32_t imm)
{
    return (Uop){ .op = op, .dst = REG_SINK, .a = a, .b = b, .c = REG_ZERO, .imm = imm };
}

static void exit_if(GArray *actions, const Uop *condition, bool holds, uint32_t exit)
{
    Uop uop = uop_of(OP_BRANCH, condition->a, condition->b, 0);
    uop.test = holds ? condition->test : condition->test ^ 1;
    append(actions, uop, exit, 0);
}

static bool operands_matter(const Core *core, const Insn *insn)
{
    if (!insn_has_timed_operands(insn) || !(core_question_kinds(core) & 1U << ASK_OPERANDS))
        return false;
    const AnswerSet classes = core_operand_classes(core, insn, range_any(), range_any());
    return (classes & (classes - 1)) != 0;
}

static void lower_insn(GArray *actions, const Sim *sim, const Block *block, uint32_t index)
{
    const BlockInsn *item = &block->insns[index];
    const Insn *insn = &item->insn;
    if (!item->skipped && operands_matter(sim->config.core, insn))
        append(actions,
               uop_of(ACTION_KEEP_OPERANDS, insn->timed_operands[0], insn->timed_operands[1], 0),
               index, 0);

    uint32_t slot = item->first_slot;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op >= OP_JUMP && insn_is_call(insn))
            append(actions, uop_of(ACTION_CALL, REG_ZERO, REG_ZERO, insn->address), 0, insn->bytes);
        if (uop->op == OP_GUARD)
            exit_if(actions, uop, item->skipped, item->guard_exit);
        else if (uop->op == OP_BRANCH)
            exit_if(actions, uop, !item->taken, item->side_exit);
        else if (uop->op == OP_JUMP_REG)
            append(actions, *uop, block->exit_count - 1, callstack_reach(insn) - 1);
        else if (uop->op != OP_JUMP)
            append(actions, *uop, uop_is_access(uop) ? slot++ : 0, 0);
        if (uop->op == OP_GUARD && item->skipped)
            return;
    }
}

/* ---- Simplifying, by what each register is known to hold ---- */

/* For each register, the operator that gave its value, while that one's operands are unchanged. */
typedef struct {
    const Uop *of[REG_COUNT];
    const Uop *passed; /* the latest branch that did not leave, under the same condition */
} Definitions;

static bool is_constant(const Uop *uop)
{
    return uop != NULL && uop->op == OP_ADD && uop->a == REG_ZERO && uop->b == REG_IMM;
}

static bool same_operands(const Uop *first, const Uop *second)
{
    return first->a == second->a && first->b == second->b &&
           (first->b != REG_IMM || first->imm == second->imm);
}

static void test_like(Uop *branch, Op test, const Uop *comparison)
{
    branch->test = (uint8_t)test;
    branch->a = comparison->a;
    branch->b = comparison->b;
    branch->imm = comparison->imm;
}

/* Makes a branch on "a > b" or its opposite, given "a == b" and "a >= b" or "a < b". */
static void test_greater(Uop *branch, const Uop *equal, const Uop *order, bool holds)
{
    if (equal == NULL || order == NULL || equal->op != OP_EQ || !same_operands(equal, order))
        return;
    const Op less = order->op == OP_LT ? OP_LT : OP_LTU;
    Uop changed = *order;
    if (order->b != REG_IMM) {
        changed.a = order->b;
        changed.b = order->a;
        test_like(branch, holds ? less : less ^ 1, &changed);
    } else if (op_apply(less, order->imm, ++changed.imm)) {
        test_like(branch, holds ? less ^ 1 : less, &changed);
    }
}

/* A branch on flags tests what they were made from. */
static void simplify_branch(const Definitions *known, Uop *branch)
{
    const Uop *first = known->of[branch->a];
    const Uop *second = known->of[branch->b];
    const bool on_zero = branch->b == REG_ZERO && (branch->test == OP_EQ || branch->test == OP_NE);
    if (first == NULL)
        return;
    if (on_zero && op_is_comparison(first->op)) {
        test_like(branch, first->op ^ (branch->test == OP_EQ), first);
    } else if (on_zero && first->op == OP_OR && first->b != REG_IMM) {
        const Uop *less = known->of[first->b];
        if (less != NULL && less->op == OP_LT)
            test_greater(branch, known->of[first->a], less, branch->test == OP_EQ);
    } else if ((branch->test | 1) == OP_GEU && second != NULL && second->op == OP_GEU) {
        test_greater(branch, first, second, branch->test == OP_LTU);
    }
}

static void simplify_operator(const Definitions *known, Uop *uop)
{
    if (uop->b != REG_IMM && (uop->b == REG_ZERO || is_constant(known->of[uop->b]))) {
        uop->imm = uop->b == REG_ZERO ? 0 : known->of[uop->b]->imm;
        uop->b = REG_IMM;
    }
    if (uop->b == REG_IMM && is_constant(known->of[uop->a])) {
        uop->imm = op_apply(uop->op, known->of[uop->a]->imm, uop->imm);
        uop->op = OP_ADD;
        uop->a = REG_ZERO;
    }
}

static void define(Definitions *known, const Uop *uop)
{
    for (size_t reg = 0; reg < REG_COUNT; reg++)
        if (known->of[reg] != NULL &&
            (known->of[reg]->a == uop->dst || known->of[reg]->b == uop->dst))
            known->of[reg] = NULL;
    if (known->passed != NULL && (known->passed->a == uop->dst || known->passed->b == uop->dst))
        known->passed = NULL;
    const bool lasts = uop->op < OP_OPERATOR_COUNT && uop->a != uop->dst && uop->b != uop->dst;
    known->of[uop->dst] = lasts ? uop : NULL;
}

/* The instructions of an IT block repeat one test. It becomes an operation with no result. */
static bool drop_repeated_branch(Definitions *known, Uop *branch)
{
    const bool repeated = known->passed != NULL && known->passed->test == branch->test &&
                          same_operands(known->passed, branch);
    if (repeated)
        *branch = uop_of(OP_ADD, REG_ZERO, REG_ZERO, 0);
    else
        known->passed = branch;
    return repeated;
}

static void simplify(GArray *actions, LiveSet *needs)
{
    Definitions known = { 0 };
    for (guint i = 0; i < actions->len; i++) {
        Uop *uop = &g_array_index(actions, Action, i).uop;
        if (uop->op == OP_BRANCH)
            simplify_branch(&known, uop);
        if (uop->op == OP_BRANCH && drop_repeated_branch(&known, uop))
            needs[i] = (LiveSet){ 0 };
        if (uop->op < OP_OPERATOR_COUNT) {
            simplify_operator(&known, uop);
            const Uop *held = known.of[uop->dst];
            if (held != NULL && held->op == uop->op && same_operands(held, uop))
                uop->dst = REG_SINK;
        }
        if (uop->dst != REG_SINK)
            define(&known, uop);
    }
}

/* ---- Removing what does not matter ---- */

static LiveSet live_at_exit(Sim *sim, const Exit *exit)
{
    const Isa *isa = sim->config.isa;
    return live_with_flags(isa, exit->dynamic ? isa->abi.flags
                                              : flags_live_at(sim, exit->next_pc, exit->next_mode));
}

/* For each action, what must be right in case the block is left there. The interpreter can take
 * over at any access, and it runs the instructions as they were, so this is found before
 * simplifying. */
static LiveSet *find_needs(Sim *sim, const Block *block, const GArray *actions)
{
    LiveSet *needs = g_new0(LiveSet, actions->len);
    LiveSet live = { 0 };
    for (guint i = actions->len; i-- > 0;) {
        const Action *action = &g_array_index(actions, Action, i);
        if (action->uop.op >= OP_BRANCH && action->uop.op <= OP_JUMP_REG)
            needs[i] = live_at_exit(sim, &block->exits[action->number]);
        live_step_back(&live, &action->uop);
        if (uop_is_access(&action->uop)) {
            needs[i] = live_with_flags(sim->config.isa, 0);
            live_join(&needs[i], live);
        }
        live_join(&live, needs[i]);
    }
    return needs;
}

static void prune(GArray *actions, const LiveSet *needs)
{
    Action *items = &g_array_index(actions, Action, 0);
    LiveSet live = { 0 };
    guint first = actions->len;
    for (guint i = actions->len; i-- > 0;) {
        if (live_step_back(&live, &items[i].uop))
            items[--first] = items[i];
        live_join(&live, needs[i]);
    }
    g_array_remove_range(actions, 0, first);
}

GArray *optimize_block(Sim *sim, const Block *block)
{
    GArray *actions = g_array_new(false, false, sizeof(Action));
    for (uint32_t i = 0; i < block->insn_count; i++)
        lower_insn(actions, sim, block, i);
    if (!block->exits[block->exit_count - 1].dynamic)
        append(actions, uop_of(OP_JUMP, REG_ZERO, REG_ZERO, 0), block->exit_count - 1, 0);
    g_autofree LiveSet *needs = find_needs(sim, block, actions);
    simplify(actions, needs);
    prune(actions, needs);
    return actions;
}
