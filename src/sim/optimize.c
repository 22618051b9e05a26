#include "sim/optimize.h"

#include "sim/machine.h"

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
    if (operands_matter(sim->config.core, insn))
        append(actions,
               uop_of(ACTION_KEEP_OPERANDS, insn->timed_operands[0], insn->timed_operands[1], 0),
               index, 0);

    uint32_t slot = item->first_slot;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op >= OP_JUMP && insn_is_call(insn))
            append(actions, uop_of(ACTION_CALL, REG_ZERO, REG_ZERO, insn->address), 0, insn->bytes);
        if (uop->op == OP_GUARD)
            exit_if(actions, uop, false, item->guard_exit);
        else if (uop->op == OP_BRANCH)
            exit_if(actions, uop, !item->taken, item->side_exit);
        else if (uop->op == OP_JUMP_REG)
            append(actions, *uop, block->exit_count - 1, callstack_reach(insn) - 1);
        else if (uop->op != OP_JUMP)
            append(actions, *uop, uop_is_access(uop) ? slot++ : 0, 0);
    }
}

GArray *optimize_block(Sim *sim, const Block *block)
{
    GArray *actions = g_array_new(false, false, sizeof(Action));
    for (uint32_t i = 0; i < block->insn_count; i++)
        lower_insn(actions, sim, block, i);
    if (!block->exits[block->exit_count - 1].dynamic)
        append(actions, uop_of(OP_JUMP, REG_ZERO, REG_ZERO, 0), block->exit_count - 1, 0);
    return actions;
}
