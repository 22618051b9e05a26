#include "sim/rehearsal.h"

#include <string.h>

void rehearsal_start(Rehearsal *rehearsal, const Memory *memory, const uint32_t *registers)
{
    *rehearsal = (Rehearsal){ .memory = memory };
    memcpy(rehearsal->registers, registers, sizeof rehearsal->registers);
}

static uint32_t load(const Rehearsal *rehearsal, const Uop *uop, uint32_t address)
{
    const size_t slot = address / 4 % REHEARSAL_STORES;
    const Page *page = tlb_find(rehearsal->memory->load_tlb, address, uop->bytes);
    uint32_t value = page != NULL ? page_read(page, address, uop->bytes) : 0;
    if (uop->bytes == 4 && rehearsal->stores[slot].address == address)
        value = rehearsal->stores[slot].value;
    return uop->op == OP_LOAD_SIGNED ? op_apply(OP_SEXT, value, 8U * uop->bytes) : value;
}

Guess rehearse(Rehearsal *rehearsal, const Insn *insn)
{
    uint32_t *registers = rehearsal->registers;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        const uint32_t a = registers[uop->a];
        const uint32_t b = uop->b == REG_IMM ? uop->imm : registers[uop->b];
        if (uop->op < OP_OPERATOR_COUNT) {
            registers[uop->dst] = op_apply(uop->op, a, b);
        } else if (uop->op == OP_SELECT) {
            registers[uop->dst] = registers[uop->c] ? a : b;
        } else if (uop->op == OP_LOAD || uop->op == OP_LOAD_SIGNED) {
            registers[uop->dst] = load(rehearsal, uop, a + uop->imm);
        } else if (uop->op == OP_STORE && uop->bytes == 4) {
            rehearsal->stores[(a + uop->imm) / 4 % REHEARSAL_STORES].address = a + uop->imm;
            rehearsal->stores[(a + uop->imm) / 4 % REHEARSAL_STORES].value = b;
        } else if (uop->op == OP_GUARD && !op_apply(uop->test, a, b)) {
            return (Guess){ .skipped = true };
        } else if (uop->op == OP_BRANCH) {
            return (Guess){ .taken = op_apply(uop->test, a, b) };
        }
    }
    return (Guess){ 0 };
}
