#include "sim/flags.h"

#include "sim/machine.h"

enum { MAX_RUN = 16, MAX_DECODED = 48 };

LiveSet live_with_flags(const Isa *isa, RegSet flags)
{
    return (LiveSet){ { ~isa->abi.flags | flags, 0 } };
}

void live_join(LiveSet *set, LiveSet other)
{
    set->words[0] |= other.words[0];
    set->words[1] |= other.words[1];
}

static void live_add(LiveSet *set, Reg reg)
{
    if (reg < REG_SINK)
        set->words[reg / 64] |= UINT64_C(1) << reg % 64;
}

bool live_step_back(LiveSet *set, const Uop *uop)
{
    if (uop->op <= OP_PURE && !live_has(set, uop->dst))
        return false;
    set->words[uop->dst / 64] &= ~(UINT64_C(1) << uop->dst % 64);
    live_add(set, uop->a);
    live_add(set, uop->b);
    live_add(set, uop->c);
    return true;
}

static RegSet look_ahead(Sim *sim, uint32_t address, IsaMode mode, uint32_t budget);

/* `after` is what matters if the instruction falls through. */
static RegSet live_before(Sim *sim, const Insn *insn, RegSet after, uint32_t budget)
{
    const Isa *isa = sim->config.isa;
    LiveSet live = live_with_flags(isa, after);
    for (const Uop *uop = insn->uops + insn->uop_count; uop-- > insn->uops;) {
        if (uop->op == OP_SYSTEM || uop->op == OP_JUMP_REG)
            live.words[0] = UINT64_MAX;
        else if (uop->op == OP_GUARD)
            live.words[0] |= after;
        else if (uop->op == OP_BRANCH || uop->op == OP_JUMP)
            live.words[0] |= look_ahead(sim, uop->imm, 0, budget);
        live_step_back(&live, uop);
    }
    return live.words[0] & isa->abi.flags;
}

static RegSet look_ahead(Sim *sim, uint32_t address, IsaMode mode, uint32_t budget)
{
    const RegSet all = sim->config.isa->abi.flags;
    Insn run[MAX_RUN];
    uint32_t count = 0;
    const Uop *transfer = NULL;
    while (transfer == NULL && count < MIN(budget, MAX_RUN) && !sim_intercepts(sim, address) &&
           block_decode(sim, address, mode, &run[count]) == DECODE_OK) {
        address = insn_end(&run[count]);
        mode = run[count].next_mode;
        transfer = insn_transfer(&run[count++]);
    }

    const uint32_t share = (budget - count) / 2;
    RegSet live = all;
    if (transfer != NULL)
        live = transfer->op == OP_BRANCH || run[count - 1].guarded
                   ? look_ahead(sim, address, mode, share)
                   : 0;
    while (count > 0)
        live = live_before(sim, &run[--count], live, share);
    return live;
}

RegSet flags_live_at(Sim *sim, uint32_t address, IsaMode mode)
{
    if (sim->config.isa->abi.flags == 0)
        return 0;
    if (mode != 0)
        return look_ahead(sim, address, mode, MAX_DECODED);
    GHashTable *known = sim->translations.live_flags;
    const RegSet *live = g_hash_table_lookup(known, GUINT_TO_POINTER(address));
    if (live == NULL) {
        const RegSet found = look_ahead(sim, address, mode, MAX_DECODED);
        live = TRANSLATION_COPY(sim, RegSet, &found, 1);
        g_hash_table_insert(known, GUINT_TO_POINTER(address), (gpointer)live);
    }
    return *live;
}
