#include "sched/touches.h"

/* Beyond this many, the addresses of one access are listed as one range. */
enum { MAX_RANGES = 4 };

typedef struct {
    Touch touches[MAX_RANGES];
    uint32_t count;
} Slot;

static uint64_t distance(const Touch *a, const Touch *b)
{
    return a->last < b->first ? b->first - a->last : b->last < a->first ? a->first - b->last : 0;
}

static void add(Slot *slot, Touch touch)
{
    Touch *nearest = NULL;
    for (Touch *known = slot->touches; known < slot->touches + slot->count; known++)
        if (known->on_stack == touch.on_stack &&
            (!nearest || distance(known, &touch) < distance(nearest, &touch)))
            nearest = known;
    /* The last place is kept for the other kind. */
    if (!nearest || (slot->count < MAX_RANGES - 1 && distance(nearest, &touch) > 1)) {
        slot->touches[slot->count++] = touch;
        return;
    }
    nearest->exact &= touch.exact && distance(nearest, &touch) <= 1;
    nearest->first = MIN(nearest->first, touch.first);
    nearest->last = MAX(nearest->last, touch.last);
}

static Touch touch_of(const Insn *insn, const Uop *uop, uint32_t node, FlowAddress address)
{
    Touch touch = { insn, node, uop->op == OP_STORE, address.on_stack, 0, 0, true };
    if (address.on_stack)
        return touch;
    touch.first = range_umin(address.range);
    touch.last = range_umax(address.range) + (uop->bytes - 1U);
    touch.exact = range_is_constant(address.range);
    if (touch.last < range_umax(address.range)) {
        touch.first = 0;
        touch.last = UINT32_MAX;
    }
    return touch;
}

GArray *touches_list(Arena *arena, const FlowResult *flow)
{
    g_autoptr(Arena) scratch = arena_new();
    Slot **slots = ARENA_NEW(scratch, Slot *, flow->node_count);
    for (size_t n = 0; n < flow->node_count; n++)
        slots[n] = ARENA_NEW(scratch, Slot, flow->nodes[n].block->access_count);
    for (const Visit *visit = flow->visits; visit < flow->visits + flow->visit_count; visit++) {
        const CfgBlock *block = flow->nodes[visit->node].block;
        uint32_t index = 0;
        for (const Insn *insn = block->insns; index < block->access_count; insn++) {
            for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
                if (uop_is_access(uop) && visit->data.accesses[index].reached)
                    add(&slots[visit->node][index],
                        touch_of(insn, uop, visit->node, visit->data.accesses[index].address));
                index += uop_is_access(uop);
            }
        }
    }
    GArray *touches = arena_array(arena, sizeof(Touch));
    for (size_t n = 0; n < flow->node_count; n++)
        for (uint32_t i = 0; i < flow->nodes[n].block->access_count; i++)
            g_array_append_vals(touches, slots[n][i].touches, slots[n][i].count);
    return touches;
}
