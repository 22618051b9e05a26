/* search/vet.h - Says whether a genome is an input that the bounds speak of, and what it shows. */
#pragma once
#include "search/tracer.h"
#include "validate/replay.h"

typedef struct Vetter Vetter;

typedef struct {
    enum {
        VET_GOOD,
        VET_VIOLATES, /* a claim that no annotation or assumption accounts for */
        VET_EXCLUDED, /* by an annotation */
        VET_UNFIT,    /* it strays, breaks an assumption, or does not return */
    } kind;
    uint64_t cycles, work;
    bool sensitive;
    Breach breach; /* with VET_EXCLUDED; its text lives as long as the vetter */
} Vetted;

/* Vetters of one bound take turns by `lock`, since they share its binder. */
Vetter *vetter_new(Arena *arena, const SimConfig *config, InputSpace *space,
                   const BoundResult *bound, GMutex *lock);
/* With `learn`, the space gains what the run reads, and the genome the first values of that. */
Traced vetter_trace(Vetter *vetter, GByteArray *genome, uint64_t max_cycles, bool learn,
                    uint64_t *work);
Vetted vetter_run(Vetter *vetter, GByteArray *genome, CacheStart caches, uint64_t max_cycles,
                  bool learn);

/* It points into the genome. */
CallInput genome_input(Arena *arena, const InputSpace *space, const GByteArray *genome,
                       CacheStart caches);
