/* cachemodel/cachemodel.h - What caches and predictor tables can answer, from an unknown start.
 * Must and may analyses run on the visit graph, where most addresses are concrete, and their
 * verdicts are folded onto the flow graph as answers and caps. docs/caches.md has the method. */
#pragma once
#include "cachemodel/site.h"

/* The code to be timed, and on what. */
typedef struct {
    const Image *image;
    const Isa *isa;
    const Core *core;
    const FlowResult *flow;
    bool is_handler;   /* the entry is an exception handler: its entry and return are timed too */
    uint32_t effort;   /* multiplies every budget; 0 counts as 1 */
    bool plain_frames; /* no floating-point state is saved or restored for that handler */
    const GArray *start_states; /* of CoreState; if NULL, those that a call leaves */
} ModelRequest;

typedef enum {
    CACHE_NOT_REACHED,
    CACHE_ALWAYS_HIT,
    CACHE_ALWAYS_MISS,
    CACHE_FIRST_MISS, /* each line that it reaches misses at most once per entry of a scope */
    CACHE_UNKNOWN,
} CacheClass;

/* One access in one level of its port's caches, over one call of the entry. */
typedef struct {
    uint64_t min_misses, max_misses; /* max_misses may be COUNT_UNBOUNDED */
    uint32_t scope;                  /* with CACHE_FIRST_MISS, the outermost such */
    CacheClass cache_class;
} CacheVerdict;

typedef struct {
    CacheVerdict levels[CACHE_LEVELS]; /* not reached, unless it is a fetch, a load or a store */
    AccessPurpose purpose;
} CacheAccess;

/* A function, an object, the stack, or whatever lies at an address that is not known; or a flush,
 * with the function that may cause it if that has a symbol. */
typedef struct {
    enum { PARTY_SYMBOL, PARTY_STACK, PARTY_UNKNOWN, PARTY_FLUSH, PARTY_WRONG_PATH_FLUSH } kind;
    const ImageSymbol *symbol;
} CacheParty;

/* Explains misses, and is no part of any proof. */
typedef struct {
    uint32_t cache; /* in Target.caches */
    CacheParty victim, evictor;
    uint64_t misses; /* accesses to the victim that may miss because the evictor came between */
} CacheConflict;

typedef struct CacheModel CacheModel;
struct CacheModel {
    SiteTable table;                /* of the cache accesses, ASK_DIRECTION and ASK_TARGET */
    const CacheAccess *accesses;    /* by site */
    const CacheConflict *conflicts; /* the most misses first */
    size_t conflict_count;
    const FlowAssumption *assumptions;
    size_t assumption_count;
};

/* Never fails. On a target with no caches or predictor tables the result is empty. */
const CacheModel *cachemodel_analyze(Arena *arena, const ModelRequest *request);

/* "not-reached", "always-hit", "always-miss", "first-miss" or "unknown". */
const char *cache_class_name(CacheClass cache_class);
