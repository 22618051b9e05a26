/* cachemodel/lines.h - Caches as the analysis sees them, and the lines that an access may reach. */
#pragma once
#include "cachemodel/cachemodel.h"
#include "cachemodel/scopes.h"

/* The target's caches in their order, and then its BTB: a direct-mapped cache of transfers. */
enum { TABLE_BTB = TARGET_MAX_CACHES, TAGGED_TABLE_COUNT };

typedef struct {
    const CacheSpec *spec; /* NULL if the target has no such table */
    uint32_t line_shift;
    const uint32_t *free_ways; /* by set, if any line is locked */
    uint32_t fewest_ways;
} Geometry;

/* What can be proven of one set under its policy. Policies other than LRU and FIFO are bracketed by
 * LRU sets of other sizes: Reineke and Grund, "Relative competitive analysis of cache replacement
 * policies" (2008). */
typedef struct {
    uint32_t must_ways; /* it holds all that an LRU set of this size would; 0 if it holds nothing */
    uint32_t may_ways;  /* and nothing that one of this size would not; 0 if there is no such */
    bool fifo;          /* must_ways is its real size instead, and hits change nothing */
    bool hits_reorder;
} SetRules;

void geometries_init(Arena *arena, const Target *target, Geometry tables[TAGGED_TABLE_COUNT]);
SetRules geometry_rules(const Geometry *geometry, uint32_t free_ways);
bool geometry_is_locked(const Geometry *geometry, uint32_t line);

static inline uint32_t geometry_set(const Geometry *geometry, uint32_t line)
{
    return line & (geometry->spec->sets - 1);
}

static inline SetRules geometry_set_rules(const Geometry *geometry, uint32_t set)
{
    return geometry_rules(geometry,
                          geometry->free_ways ? geometry->free_ways[set] : geometry->spec->ways);
}

/* The lines first + i * step for i below count, which do not wrap.
 * Where sp is not known, neither are the stack's lines. It is then cut into granules that cannot
 * straddle two: aligned pieces of 2^granule_shift bytes, numbered in the order of their offsets. */
typedef struct {
    uint32_t first, count, step;
    uint8_t granule_shift; /* not 0 for granules of the stack */
    bool uncached_too;     /* the access may also pass the cache by */
} Lines;

static inline Lines lines_one(uint32_t line)
{
    return (Lines){ .first = line, .count = 1, .step = 1 };
}

/* How many of them come before the sets repeat. */
static inline uint32_t lines_period(Lines lines, const Geometry *geometry)
{
    return MAX(geometry->spec->sets >> __builtin_ctz(lines.step), 1);
}

/* Turns an offset from the root's sp into an address, where that sp is known. */
FlowAddress address_in_root(const FlowResult *flow, FlowAddress address, uint32_t root);
/* The same for an offset from any sp that the call has, or else into one from the entry's sp. */
FlowAddress address_in_any_frame(const FlowResult *flow, FlowAddress address);
/* Whichever of those two holds of a node's access over the whole call. */
FlowAddress address_in_call(const Scopes *scopes, uint32_t node, FlowAddress address);

/* Of the byte `offset` into a load or store. `stack_align` is what is known of sp. */
Lines lines_of_data(const ModelRequest *request, const Geometry *geometry, FlowAddress address,
                    uint32_t offset, uint32_t stack_align);
/* False if the range reaches a cached region that is an alias, or that ends inside a line. Then
 * neighbouring addresses need not be neighbours in the cache. */
bool address_keeps_distances(const ModelRequest *request, FlowAddress address);
/* RAM may, and so may a region of no stated kind; but 1 GiB or more that bypasses the data cache is
 * taken to be devices, unless the ELF puts something there. */
bool region_may_hold_stack(const Image *image, const Target *target, const Region *region);
/* Bit n: the address may be in a region of class n. */
AnswerSet address_region_classes(const ModelRequest *request, FlowAddress address);
