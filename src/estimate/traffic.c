#include "estimate/traffic.h"

#include <math.h>

enum { RECENT_ACCESSES = 16 };

typedef struct {
    Arena *arena;
    const Survey *survey;
    const Target *target;
    const CacheSpec *cache;
    Traffic traffic;
    GHashTable *fixed;
    const Poly *recent[RECENT_ACCESSES];
    size_t recent_count;
    SymbolId pass; /* of the loop in hand, or 0 */
} Counter;

static bool is_cached(const Target *target, Port port, uint32_t address)
{
    const Region *region = target_region_at(target, address);
    return region && region_timing(target, region)->cached[port];
}

static void count_code(Counter *self)
{
    const CfgFunction *cfg = self->survey->cfg;
    const CacheSpec *cache = target_cache(self->target, PORT_CODE, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t b = 0; cache && b < cfg->block_count; b++) {
        const CfgBlock *block = &cfg->blocks[b];
        if (block->insn_count == 0 || !is_cached(self->target, PORT_CODE, block->address))
            continue;
        const uint32_t last = (insn_end(cfg_last_insn(block)) - 1) / cache->line_bytes;
        for (uint32_t line = block->address / cache->line_bytes; line <= last; line++)
            if (g_hash_table_add(seen, GUINT_TO_POINTER(line))) {
                self->traffic.code_lines[b]++;
                g_array_append_val(self->traffic.lines, line);
            }
    }
}

/* False if it shares a line with a recent access. Counts those that keep to its set. */
static bool is_new_stream(Counter *self, const Poly *address, uint32_t *rivals)
{
    const double line_bytes = self->cache->line_bytes;
    for (size_t i = 0; i < MIN(self->recent_count, RECENT_ACCESSES); i++) {
        const Poly *apart = poly_subtract(self->arena, address, self->recent[i]);
        if (!poly_is_constant(apart))
            continue;
        if (fabs(poly_constant_part(apart)) < line_bytes)
            return false;
        *rivals +=
            fabs(remainder(poly_constant_part(apart), line_bytes * self->cache->sets)) < line_bytes;
    }
    self->recent[self->recent_count++ % RECENT_ACCESSES] = address;
    return true;
}

static void count_access(Counter *self, uint32_t block, const Poly *address)
{
    const uint32_t loop = self->survey->cfg->blocks[block].loop;
    const uint32_t line_bytes = self->cache->line_bytes;
    Slot slot;
    address = symbols_unalias(self->survey->evaluator->symbols, self->arena, address);
    if (evaluator_slot(self->survey->evaluator, address, &slot)) {
        if (slot.on_stack || is_cached(self->target, PORT_DATA, slot.address))
            g_hash_table_add(self->fixed, GSIZE_TO_POINTER((gsize)(slot.address / line_bytes) * 2 +
                                                           slot.on_stack));
        return;
    }
    uint32_t rivals = 0;
    if (!is_new_stream(self, address, &rivals))
        return;
    if (self->pass && rivals >= self->cache->ways) { /* It and they now miss every time. */
        self->traffic.data_misses[block] += rivals == self->cache->ways ? 1 + rivals : 1;
        return;
    }
    const Poly *stride =
        self->pass && !symbols_vary(self->survey->evaluator->symbols, address, self->pass)
            ? poly_slope(self->arena, address, self->pass)
            : NULL;
    const double share =
        poly_is_constant(stride) ? fmin(fabs(poly_constant_part(stride)) / line_bytes, 1) : 1;
    self->traffic.data_misses[block] += share;
    if (share < 1)
        self->traffic.entry_misses[loop]++;
}

static void count_block(Counter *self, uint32_t index)
{
    const CfgBlock *block = &self->survey->cfg->blocks[index];
    const SymbolId pass = block->loop == CFG_NONE ? 0 : self->survey->loops[block->loop].pass;
    const Poly **address = self->survey->blocks[index].addresses;
    if (pass != self->pass)
        self->recent_count = 0;
    self->pass = pass;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
            if (uop_is_access(uop) && (uop->op != OP_STORE || self->cache->write_allocate))
                count_access(self, index, *address);
            address += uop_is_access(uop);
        }
    }
}

Traffic traffic_of(Arena *arena, const Survey *survey, const Target *target)
{
    const CfgFunction *cfg = survey->cfg;
    g_autoptr(GHashTable) fixed = g_hash_table_new(NULL, NULL);
    Counter self = {
        .arena = arena,
        .survey = survey,
        .target = target,
        .cache = target_cache(target, PORT_DATA, 0),
        .traffic = { ARENA_NEW(arena, double, cfg->block_count),
                     arena_array(arena, sizeof(uint32_t)),
                     ARENA_NEW(arena, double, cfg->block_count),
                     ARENA_NEW(arena, double, cfg->loop_count), 0 },
        .fixed = fixed,
    };
    count_code(&self);
    for (uint32_t b = 0; self.cache && b < cfg->block_count; b++)
        if (survey->blocks[b].reached)
            count_block(&self, b);
    self.traffic.fixed_lines = g_hash_table_size(fixed);
    return self.traffic;
}
