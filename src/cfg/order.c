#include "cfg/order.h"

typedef struct {
    uint32_t block, next_edge;
} Descent;

typedef struct {
    const CfgBlock *blocks;
    uint32_t *first_source, *sources; /* each block's predecessors */
    uint32_t *region;                 /* blocks with equal numbers are ordered together */
    uint32_t regions;
    Descent *stack;
    uint32_t *order;
    GArray *loops;
} Ordering;

static void index_sources(Ordering *o, Arena *arena, uint32_t count)
{
    o->first_source = ARENA_NEW(arena, uint32_t, count + 1);
    for (uint32_t b = 0; b < count; b++)
        for (uint32_t e = 0; e < o->blocks[b].successor_count; e++)
            o->first_source[o->blocks[b].successors[e].block]++;
    for (uint32_t b = 0; b < count; b++)
        o->first_source[b + 1] += o->first_source[b];
    o->sources = ARENA_NEW(arena, uint32_t, o->first_source[count]);
    for (uint32_t b = 0; b < count; b++)
        for (uint32_t e = 0; e < o->blocks[b].successor_count; e++)
            o->sources[--o->first_source[o->blocks[b].successors[e].block]] = b;
}

/* Moves what `start` reaches within `from` to the region `to`, listing it in postorder. */
static uint32_t postorder(Ordering *o, uint32_t start, uint32_t from, uint32_t to, uint32_t *list)
{
    uint32_t listed = 0;
    uint32_t depth = 0;
    o->region[start] = to;
    o->stack[depth++] = (Descent){ start, 0 };
    while (depth > 0) {
        Descent *top = &o->stack[depth - 1];
        const CfgBlock *block = &o->blocks[top->block];
        if (top->next_edge == block->successor_count) {
            list[listed++] = o->stack[--depth].block;
            continue;
        }
        uint32_t next = block->successors[top->next_edge++].block;
        if (o->region[next] == from) {
            o->region[next] = to;
            o->stack[depth++] = (Descent){ next, 0 };
        }
    }
    return listed;
}

/* Moves the component of `header` from `from` to a new region, and writes it at `position`. */
static CfgLoop gather(Ordering *o, uint32_t header, uint32_t from, uint32_t position, bool *cyclic)
{
    CfgLoop loop = { .header = position, .end = position };
    uint32_t component = ++o->regions;
    o->region[header] = component;
    o->order[loop.end++] = header;
    for (uint32_t i = position; i < loop.end; i++) {
        uint32_t block = o->order[i];
        for (uint32_t s = o->first_source[block]; s < o->first_source[block + 1]; s++) {
            uint32_t source = o->sources[s];
            if (o->region[source] == from) {
                o->region[source] = component;
                o->order[loop.end++] = source;
            }
            *cyclic |= o->region[source] == component;
            loop.irreducible |= block != header && o->region[source] != component;
        }
    }
    return loop;
}

/* Orders the `count` blocks of a region from `position` on. `parent` is the loop that they form. */
static void order_region(Ordering *o, uint32_t start, uint32_t position, uint32_t count,
                         uint32_t parent, uint32_t depth)
{
    g_autofree uint32_t *list = g_new0(uint32_t, count);
    uint32_t pending = ++o->regions;
    uint32_t listed = postorder(o, start, o->region[start], pending, list);
    if (parent != CFG_NONE) {
        o->region[start] = 0;
        position++;
    }
    while (listed-- > 0) {
        uint32_t header = list[listed];
        if (o->region[header] != pending)
            continue;
        bool cyclic = false;
        CfgLoop loop = gather(o, header, pending, position, &cyclic);
        position = loop.end;
        if (cyclic) {
            loop.parent = parent;
            loop.depth = depth + 1;
            g_array_append_val(o->loops, loop);
            order_region(o, header, loop.header, loop.end - loop.header, o->loops->len - 1,
                         loop.depth);
        }
    }
}

uint32_t *order_blocks(Arena *arena, const CfgBlock *blocks, uint32_t count, GArray *loops)
{
    Ordering o = {
        .blocks = blocks,
        .region = ARENA_NEW(arena, uint32_t, count),
        .stack = ARENA_NEW(arena, Descent, count),
        .order = ARENA_NEW(arena, uint32_t, count),
        .loops = loops,
    };
    index_sources(&o, arena, count);
    order_region(&o, 0, 0, count, CFG_NONE, 0);
    return o.order;
}
