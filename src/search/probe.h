/* search/probe.h - Times a genome as quickly as the simulator can, and counts its branches. */
#pragma once
#include "search/space.h"

/* Branch edges are counted by a hash of their two addresses; those that collide count as one. */
enum { PROBE_SLOTS = 1 << 13 };

typedef struct Probe Probe;

typedef struct {
    enum { PROBE_RETURNED, PROBE_TOO_LONG, PROBE_LOST } end; /* lost: a fault or an interrupt */
    uint64_t cycles;
    uint64_t work;

    /* If it counted; valid until the next run. */
    const uint32_t *counts; /* by slot */
    const uint16_t *slots;  /* those that are not 0 */
    size_t slot_count;
    const char *cause; /* of a fault, or NULL; valid as long */
} Probed;

Probe *probe_new(Arena *arena, const SimConfig *config, const InputSpace *space);
void probe_count_branches(Probe *probe, bool count);
Probed probe_run(Probe *probe, const uint8_t *genome, const Hardware *hardware,
                 uint64_t max_cycles);
Sim *probe_sim(const Probe *probe);

/* The bound's worst path, in slots. */
typedef struct {
    uint64_t runs[PROBE_SLOTS];
    double weights[PROBE_SLOTS]; /* of one run */
} PathGuide;

const PathGuide *path_guide_new(Arena *arena, const BoundResult *bound);
/* How much of that path a run has in common with it. */
double path_guide_likeness(const PathGuide *guide, const Probed *run);
