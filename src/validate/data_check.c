/* Claims on values: registers, addresses, overlaps, operands and guards. */
#include <inttypes.h>

#include "validate/checks.h"

static void check_overlap(const CheckScene *scene, const FlowAccess *claim,
                          const DataCursor *cursor, const SimStep *step, SimAccess load,
                          const char *scope)
{
    for (uint32_t n = 0; n < FLOW_RECENT_STORES && cursor->stores[n].bytes > 0; n++) {
        SimAccess store = cursor->stores[n];
        bool overlaps = accesses_overlap((DataAccess){ load.address, load.bytes },
                                         (DataAccess){ store.address, store.bytes });
        CLAIM_CHECK(scene->log, CLAIM_OVERLAP,
                    overlaps ? claim->may_overlap >> n & 1 : !(claim->must_overlap >> n & 1), NULL,
                    step->insn->address,
                    "the load from 0x%08" PRIx32 " was held %s to overlap store %" PRIu32
                    " before it, to 0x%08" PRIx32 "%s",
                    load.address, overlaps ? "never" : "always", n + 1, store.address, scope);
    }
}

static void check_accesses(const CheckScene *scene, const FlowData *data, const DataCursor *cursor,
                           const SimStep *step, const char *scope)
{
    for (size_t i = 0; i < step->access_count; i++) {
        const FlowAccess *claim = &data->accesses[cursor->access + i];
        SimAccess access = step->accesses[i];
        const char *base = claim->address.on_stack ? "the entry's sp + " : "";
        uint32_t address = access.address - (claim->address.on_stack ? scene->root_sp : 0);
        CLAIM_CHECK(scene->log, CLAIM_ADDRESS,
                    claim->reached && range_contains(claim->address.range, address), NULL,
                    step->insn->address, "the %s went to %s0x%" PRIx32 ", outside %s%s",
                    access.store ? "store" : "load", base, address,
                    claim->reached ? RANGE_TEXT(claim->address.range) : "an empty set", scope);
        if (!access.store)
            check_overlap(scene, claim, cursor, step, access, scope);
    }
}

void data_check_step(const CheckScene *scene, const FlowData *data, const DataCursor *cursor,
                     const SimStep *step, const char *scope)
{
    const Insn *insn = step->insn;
    if (insn->guarded)
        CLAIM_CHECK(scene->log, CLAIM_GUARD,
                    (step->skipped ? data->may_skip : data->may_run) >> cursor->guard & 1, NULL,
                    insn->address, "the instruction was held never to %s%s",
                    step->skipped ? "be skipped" : "run", scope);
    check_accesses(scene, data, cursor, step, scope);
    for (int i = 0; i < 2 && insn_has_timed_operands(insn) && !step->skipped; i++) {
        Range claim = data->operands[cursor->operand].values[i];
        CLAIM_CHECK(scene->log, CLAIM_OPERAND, range_contains(claim, step->operands[i]), NULL,
                    insn->address, "operand %d was 0x%" PRIx32 ", outside %s%s", i + 1,
                    step->operands[i], RANGE_TEXT(claim), scope);
    }
}

void data_cursor_advance(DataCursor *cursor, const SimStep *step)
{
    cursor->access += step->insn->access_count;
    cursor->operand += insn_has_timed_operands(step->insn);
    cursor->guard += step->insn->guarded;
    for (size_t i = 0; i < step->access_count; i++) {
        if (!step->accesses[i].store)
            continue;
        memmove(&cursor->stores[1], cursor->stores, sizeof cursor->stores - sizeof *cursor->stores);
        cursor->stores[0] = step->accesses[i];
    }
}

void data_check_registers(const CheckScene *scene, const FlowNode *node)
{
    const uint32_t *values = sim_registers(scene->sim);
    for (Reg reg = 0; node->registers && reg < REG_ARCH_COUNT; reg++) {
        Range claim = node->registers[reg];
        bool says_nothing = claim.span == UINT32_MAX && (claim.zeros | claim.ones) == 0;
        if (says_nothing || !scene->isa->register_name(reg))
            continue;
        CLAIM_CHECK(scene->log, CLAIM_REGISTER, range_contains(claim, values[reg]), NULL,
                    node->block->address, "%s was 0x%" PRIx32 ", outside %s",
                    scene->isa->register_name(reg), values[reg], RANGE_TEXT(claim));
    }
}
