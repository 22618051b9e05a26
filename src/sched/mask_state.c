#include "sched/mask_state.h"

#include "isa/rv32/rv32.h"
#include "isa/thumb/thumb.h"

enum { CSR_MSTATUS = 0x300 };

/* The value that a request reads or writes, or 0. */
static uint32_t mask_of(bool is_arm, const Uop *uop, bool *writes)
{
    if (uop->op != OP_SYSTEM)
        return 0;
    if (!is_arm) {
        const uint32_t request = uop->imm & ~(uint32_t)RV32_CSR_MASK;
        *writes = request != RV32_REQUEST_CSR_READ;
        return request <= RV32_REQUEST_CSR_CLEAR && (uop->imm & RV32_CSR_MASK) == CSR_MSTATUS
                   ? MASK_PRIMASK
                   : 0;
    }
    const uint32_t request = uop->imm % (1U << THUMB_REQUEST_SHIFT);
    const uint32_t number = uop->imm >> THUMB_REQUEST_SHIFT;
    *writes = request == THUMB_REQUEST_WRITE;
    if ((request != THUMB_REQUEST_READ && !*writes) || number < THUMB_PRIMASK ||
        number > THUMB_FAULTMASK)
        return 0;
    return number == THUMB_PRIMASK     ? MASK_PRIMASK
           : number == THUMB_FAULTMASK ? MASK_FAULTMASK
                                       : MASK_BASEPRI;
}

bool mask_insn_writes(bool is_arm, const Insn *insn)
{
    bool writes = false;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
        if (mask_of(is_arm, uop, &writes) && writes)
            return true;
    return false;
}

/* BASEPRI_MAX takes a value only if it masks more. */
static Range raised(Range old, Range value)
{
    if (range_is_constant(old) && range_is_constant(value))
        return value.lo != 0 && (old.lo == 0 || value.lo < old.lo) ? value : old;
    return range_join(old, value);
}

static Range written_value(const MaskMachine *machine, const Uop *uop, Range old, Range a)
{
    if (machine->is_arm) {
        const uint32_t number = uop->imm >> THUMB_REQUEST_SHIFT;
        const bool is_bit = number == THUMB_PRIMASK || number == THUMB_FAULTMASK;
        a = range_apply(OP_AND, a, range_constant(is_bit ? 1 : machine->implemented));
        return number == THUMB_BASEPRI_MAX ? raised(old, a) : a;
    }
    /* Bit by bit, since a range says little of a word whose other bits are unknown. */
    const uint32_t request = uop->imm & ~(uint32_t)RV32_CSR_MASK;
    const bool sets = request == RV32_REQUEST_CSR_SET;
    const bool clears = request == RV32_REQUEST_CSR_CLEAR;
    const uint32_t ones = sets ? old.ones | a.ones : clears ? old.ones & a.zeros : a.ones;
    const uint32_t zeros = sets ? old.zeros & a.zeros : clears ? old.zeros | a.ones : a.zeros;
    Range status = range_any();
    range_meet_bits(&status, zeros & STATUS_MIE, ones & STATUS_MIE);
    return status;
}

static bool is_at(const MaskCopy *copy, FlowAddress address, uint32_t bytes)
{
    return copy->address.on_stack == address.on_stack &&
           range_equal(copy->address.range, address.range) && copy->bytes == bytes;
}

static void drop_copies(MaskState *state, bool on_stack, Range addresses, uint32_t bytes)
{
    uint32_t kept = 0;
    for (const MaskCopy *copy = state->copies; copy < state->copies + state->copy_count; copy++) {
        const uint32_t first = copy->address.range.lo;
        Range starts = addresses;
        if (copy->address.on_stack != on_stack ||
            !range_meet(&starts, range_between(first - (bytes - 1), first + copy->bytes - 1)))
            state->copies[kept++] = *copy;
    }
    state->copy_count = kept;
}

static void store(MaskState *state, const Uop *uop, FlowAddress address)
{
    drop_copies(state, address.on_stack, address.range, uop->bytes);
    const Range low_bytes = range_constant(word_mask(8U * uop->bytes));
    if (state->from_mask[uop->b] && range_is_constant(address.range) &&
        state->copy_count < MASK_COPIES)
        state->copies[state->copy_count++] =
            (MaskCopy){ address, uop->bytes,
                        uop->bytes == 4 ? state->values[uop->b]
                                        : range_apply(OP_AND, state->values[uop->b], low_bytes) };
}

static Range load(const MaskState *state, const Uop *uop, FlowAddress address, bool *from_mask)
{
    for (const MaskCopy *copy = state->copies; copy < state->copies + state->copy_count; copy++) {
        if (!is_at(copy, address, uop->bytes))
            continue;
        *from_mask = true;
        return uop->op == OP_LOAD || uop->bytes == 4
                   ? copy->value
                   : range_apply(OP_SEXT, copy->value, range_constant(8U * uop->bytes));
    }
    return range_any();
}

static bool is_counter(const MaskMachine *machine, FlowAddress address)
{
    return machine->counter && !address.on_stack && range_is_constant(address.range) &&
           address.range.lo == machine->counter->address;
}

bool mask_node_uses_counter(const MaskMachine *machine, const FlowNode *node)
{
    for (uint32_t i = 0; i < node->block->access_count; i++)
        if (node->data.accesses[i].reached && is_counter(machine, node->data.accesses[i].address))
            return true;
    return false;
}

static void run_uop(const MaskMachine *machine, MaskState *state, const Uop *uop,
                    const FlowAccess *access)
{
    const Range a = state->values[uop->a];
    const bool immediate = uop->b == REG_IMM;
    const Range b = immediate ? range_constant(uop->imm) : state->values[uop->b];
    bool from_mask = false;
    bool writes = false;
    const uint32_t mask = mask_of(machine->is_arm, uop, &writes);
    Range result = range_any();
    if (mask) {
        result = state->values[mask];
        from_mask = true;
        if (writes)
            state->values[mask] = written_value(machine, uop, result, a);
    } else if (uop->op < OP_OPERATOR_COUNT || uop->op == OP_SELECT) {
        result = uop->op == OP_SELECT ? range_join(a, b) : range_apply(uop->op, a, b);
        from_mask = state->from_mask[uop->a] || (!immediate && state->from_mask[uop->b]);
    } else if (uop_is_access(uop) && is_counter(machine, access->address)) {
        /* A value that a narrow access would change is given up. */
        const Range value = uop->op == OP_STORE ? b : state->values[NESTING_COUNTER];
        result = range_umax(value) <= INT8_MAX && uop->bytes == machine->counter->size
                     ? value
                     : range_any();
        from_mask = true;
        if (uop->op == OP_STORE)
            state->values[NESTING_COUNTER] = result;
    } else if (uop->op == OP_STORE) {
        store(state, uop, access->address);
    } else if (uop_is_access(uop)) {
        result = load(state, uop, access->address, &from_mask);
    }
    state->values[uop->dst] = result;
    state->from_mask[uop->dst] = from_mask;
}

bool mask_state_join(MaskState *into, const MaskState *other, bool widens)
{
    bool changed = false;
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        if (i < REG_COUNT && other->from_mask[i] && !into->from_mask[i])
            changed = into->from_mask[i] = true;
        if (range_includes(into->values[i], other->values[i]))
            continue;
        const Range joined = range_join(into->values[i], other->values[i]);
        if (range_equal(joined, into->values[i]))
            continue;
        into->values[i] = widens ? range_any() : joined;
        changed = true;
    }
    uint32_t kept = 0;
    for (const MaskCopy *copy = into->copies; copy < into->copies + into->copy_count; copy++)
        for (uint32_t i = 0; i < other->copy_count; i++)
            if (is_at(&other->copies[i], copy->address, copy->bytes) &&
                range_equal(other->copies[i].value, copy->value))
                into->copies[kept++] = *copy;
    changed |= kept != into->copy_count;
    into->copy_count = kept;
    return changed;
}

static bool may_hold(const MaskState *state, const Uop *uop, bool holds)
{
    Range a = state->values[uop->a];
    Range b = state->values[uop->b];
    return range_assume((Op)(uop->test ^ !holds), &a, &b);
}

void mask_state_run(const MaskMachine *machine, MaskState *state, const Insn *insn,
                    const FlowAccess *access, bool may_take[2])
{
    g_autofree MaskState *skipped = NULL;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op == OP_GUARD && !may_hold(state, uop, true)) {
            may_take[true] = false;
            return;
        }
        if (uop->op == OP_GUARD && may_hold(state, uop, false))
            skipped = g_memdup2(state, sizeof *state);
        if (uop->op == OP_BRANCH) {
            may_take[true] = may_hold(state, uop, true);
            may_take[false] = skipped || may_hold(state, uop, false);
        } else if (uop->op == OP_JUMP || uop->op == OP_JUMP_REG) {
            may_take[false] = skipped != NULL;
        } else if (uop->op != OP_GUARD) {
            run_uop(machine, state, uop, access);
            access += uop_is_access(uop);
        }
    }
    if (skipped)
        mask_state_join(state, skipped, false);
}

void mask_state_pass_call(const Isa *isa, MaskState *state)
{
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (!(isa->abi.preserved & REG_BIT(reg)))
            state->values[reg] = range_any();
    drop_copies(state, false, range_any(), 1);
}

void mask_state_forget_stack(MaskState *state)
{
    drop_copies(state, true, range_any(), 1);
}
