#include "cfg/odometer.h"

enum { MAX_BLOCKS = 2048, MAX_MOVE = 1 << 16 };

static bool is_member(const OdometerReading *reading, Reg reg)
{
    return reg < REG_ARCH_COUNT && (reading->registers & REG_BIT(reg));
}

static void pass_insn(OdometerReading *reading, const Insn *insn)
{
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->dst >= REG_ARCH_COUNT)
            continue;
        bool follows =
            (uop->op == OP_ADD || uop->op == OP_SUB) && !insn->guarded &&
            (uop->b == REG_IMM || uop->b == REG_ZERO || (uop->op == OP_ADD && uop->a == REG_ZERO));
        Reg source = uop->a == REG_ZERO ? uop->b : uop->a;
        if (follows && is_member(reading, source)) {
            reading->offsets[uop->dst] =
                op_apply(uop->op, reading->offsets[source], uop->b == REG_IMM ? uop->imm : 0);
            reading->registers |= REG_BIT(uop->dst);
        } else {
            reading->registers &= ~REG_BIT(uop->dst);
        }
    }
}

static OdometerReading at_end(const Odometer *odometer, uint32_t index)
{
    const CfgBlock *block = &odometer->function->blocks[index];
    OdometerReading reading = odometer->readings[index - odometer->loop->header];
    for (uint32_t i = 0; i < block->insn_count; i++)
        pass_insn(&reading, &block->insns[i]);
    if (block->end == BLOCK_CALL || block->end == BLOCK_SERVICE)
        reading.registers &= block->successor_count == 1 ? odometer->abi->preserved : 0;
    return reading;
}

/* Keeps the registers that agree with the lowest one that both have. */
static bool meet(OdometerReading *reading, const OdometerReading *arriving, uint32_t *move)
{
    RegSet common = reading->registers & arriving->registers;
    if (!common)
        return false;
    Reg first = (Reg)__builtin_ctzll(common);
    *move = arriving->offsets[first] - reading->offsets[first];
    for (Reg reg = first; reg < REG_ARCH_COUNT; reg++)
        if (arriving->offsets[reg] - reading->offsets[reg] != *move)
            common &= ~REG_BIT(reg);
    reading->registers = common;
    return *move + MAX_MOVE <= 2 * MAX_MOVE;
}

int32_t odometer_move(const Odometer *odometer, uint32_t from, uint32_t to)
{
    OdometerReading arriving = at_end(odometer, from);
    OdometerReading reading = odometer->readings[to - odometer->loop->header];
    uint32_t move = 0;
    meet(&reading, &arriving, &move);
    return (int32_t)move;
}

static bool propagate(const Odometer *odometer, OdometerReading *readings, bool *moves_within)
{
    const CfgLoop *loop = odometer->loop;
    const CfgFunction *function = odometer->function;
    for (bool changed = true; changed;) {
        changed = *moves_within = false;
        for (uint32_t b = loop->header; b < loop->end; b++) {
            const CfgBlock *block = &function->blocks[b];
            OdometerReading leaving = at_end(odometer, b);
            for (const CfgEdge *e = block->successors;
                 e < block->successors + block->successor_count; e++) {
                if (!cfg_loop_holds(loop, e->block))
                    continue;
                OdometerReading *next = &readings[e->block - loop->header];
                RegSet before = next->registers;
                if (!before) {
                    *next = leaving;
                    next->registers &= function->blocks[e->block].live_in;
                }
                uint32_t move = 0;
                if (!meet(next, &leaving, &move))
                    return false;
                changed |= next->registers != before;
                *moves_within |= move != 0 && e->block <= b && e->block != loop->header;
            }
        }
    }
    return true;
}

/* The registers that the block steps by a constant. */
static RegSet stepped_in(const CfgBlock *block)
{
    RegSet stepped = 0;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++)
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
            if ((uop->op == OP_ADD || uop->op == OP_SUB) && uop->b == REG_IMM &&
                uop->dst == uop->a && uop->dst < REG_ARCH_COUNT)
                stepped |= REG_BIT(uop->dst);
    return stepped;
}

/* Whether the block may leave the nest by testing the odometer, or one of `others`. */
static bool is_tested_at_exit(const Odometer *odometer, uint32_t index, RegSet others)
{
    const CfgBlock *block = &odometer->function->blocks[index];
    bool exits = false;
    for (uint32_t e = 0; e < block->successor_count; e++)
        exits |= !cfg_loop_holds(odometer->loop, block->successors[e].block);
    OdometerReading reading = odometer->readings[index - odometer->loop->header];
    bool tested = false;
    for (const Insn *insn = block->insns; exits && insn < block->insns + block->insn_count;
         insn++) {
        if (insn->control == CONTROL_BRANCH ? (insn->reads & ~odometer->abi->flags)
                                            : (insn->writes & odometer->abi->flags))
            tested = insn->reads & (reading.registers | others);
        pass_insn(&reading, insn);
    }
    return tested;
}

static bool may_rest(const Odometer *odometer)
{
    const CfgLoop *loop = odometer->loop;
    g_autofree bool *reached = g_new0(bool, loop->end - loop->header);
    reached[0] = true;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &odometer->function->blocks[b];
        for (uint32_t e = 0; reached[b - loop->header] && e < block->successor_count; e++) {
            uint32_t to = block->successors[e].block;
            if (!cfg_loop_holds(loop, to) || odometer_move(odometer, b, to) != 0)
                continue;
            if (to == loop->header)
                return true;
            reached[to - loop->header] = true;
        }
    }
    return false;
}

static int merit(const Odometer *odometer)
{
    return 4 * odometer->tested + 2 * (odometer->left_from_within && !odometer->rests) +
           odometer->ends_from_within;
}

static void find_moving_loops(Arena *arena, Odometer *odometer)
{
    const CfgFunction *function = odometer->function;
    const CfgLoop *nest = odometer->loop;
    uint32_t count = cfg_nest_size(function, nest);

    bool *runs_in = ARENA_NEW(arena, bool, count);
    int64_t total = 0;
    for (uint32_t b = nest->header; b < nest->end; b++) {
        const CfgBlock *block = &function->blocks[b];
        for (const CfgEdge *e = block->successors; e < block->successors + block->successor_count;
             e++) {
            int32_t move =
                cfg_loop_holds(nest, e->block) ? odometer_move(odometer, b, e->block) : 0;
            total += e->block <= b ? move : 0;
            for (uint32_t l = 0; move != 0 && l < count; l++)
                runs_in[l] |= cfg_loop_holds(&nest[l], b) && cfg_loop_holds(&nest[l], e->block);
        }
    }
    odometer->runs_in = runs_in;
    odometer->direction = total < 0 ? -1 : 1;
}

/* Chains to the first those of the others that bound further loops, as when a partition's two
 * indices each have a loop of their own. */
static void chain(Odometer *first, const GPtrArray *others)
{
    uint32_t count = cfg_nest_size(first->function, first->loop);
    g_autofree bool *covered = g_memdup2(first->runs_in, count * sizeof *covered);
    Odometer *last = first;
    for (guint i = 0, length = 1; i < others->len && length < ODOMETERS_PER_NEST; i++) {
        Odometer *other = g_ptr_array_index(others, i);
        bool adds = false;
        for (uint32_t l = 1; l < count; l++) {
            adds |= other->runs_in[l] && !covered[l];
            covered[l] |= other->runs_in[l];
        }
        if (adds) {
            last->next = other;
            last = other;
            length++;
        }
    }
}

const Odometer *odometer_find(Arena *arena, const CfgFunction *function, const CfgLoop *loop,
                              const Abi *abi)
{
    uint32_t count = loop->end - loop->header;
    if (cfg_nest_size(function, loop) == 1 || count > MAX_BLOCKS)
        return NULL;
    RegSet written = 0;
    for (const CfgBlock *b = &function->blocks[loop->header]; b < &function->blocks[loop->end]; b++)
        for (uint32_t i = 0; i < b->insn_count; i++)
            written |= b->insns[i].writes;
    g_autofree OdometerReading *readings = g_new(OdometerReading, count);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    Odometer *best = NULL;
    for (RegSet seeds = written & function->blocks[loop->header].live_in & ~abi->flags; seeds;
         seeds &= seeds - 1) {
        memset(readings, 0, count * sizeof *readings);
        readings[0].registers = seeds & -seeds;
        Odometer odometer = { function, loop, abi, readings, .tested = false };
        bool moves_within = false;
        if (!propagate(&odometer, readings, &moves_within) || !moves_within)
            continue;
        for (uint32_t b = loop->header; b < loop->end; b++) {
            bool here = is_tested_at_exit(&odometer, b, 0);
            bool is_inner = &function->loops[function->blocks[b].loop] != loop;
            odometer.ends_from_within |= here && is_inner;
            odometer.left_from_within |=
                is_inner && is_tested_at_exit(&odometer, b, stepped_in(&function->blocks[b]));
            odometer.tested |= here || odometer.left_from_within;
        }
        odometer.rests = may_rest(&odometer);
        odometer.readings = ARENA_COPY(arena, OdometerReading, readings, count);
        find_moving_loops(arena, &odometer);
        Odometer *kept = ARENA_COPY(arena, Odometer, &odometer, 1);
        g_ptr_array_insert(found, kept->tested ? 0 : -1, kept);
        if (!best || merit(kept) > merit(best))
            best = kept;
    }
    if (best)
        chain(best, found);
    return best;
}
