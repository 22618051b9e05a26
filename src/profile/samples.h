/* profile/samples.h - Sampled program counters, from a trace or from a list that a probe made. */
#pragma once
#include "image/symbol_list.h"
#include "profile/trace.h"

/* The address of a board's samples that found the core asleep. */
#define SAMPLE_ASLEEP (UINT64_MAX - 1)

typedef struct {
    uint64_t address, count;
} Sample;

typedef struct {
    const Sample *const *items; /* each address once */
    size_t count;
    uint64_t total;
} Samples;

/* Samples the instruction in which a metric passes each multiple of `period`, so with no skid.
 * Needs TRACE_INSTRUCTIONS. */
TraceSink *samples_sink(Arena *arena, size_t metric, uint64_t period, Samples *samples);

/* An address on each line, bare or as a debugger prints the pc; a table with the column "pc" and an
 * optional "count"; or a raw capture of SWO. */
bool samples_read(Arena *arena, const char *path, const SymbolList *symbols, Samples *samples,
                  Diag *diag);
