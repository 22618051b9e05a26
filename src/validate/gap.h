/* validate/gap.h - Why the WCET is above the slowest run: the worst path beside that run.
 * This explains, and proves nothing. docs/tighten.md says how the parts are told apart. */
#pragma once
#include "image/source.h"
#include "validate/validate.h"

typedef enum {
    GAP_PATH,
    GAP_LOOPS,
    GAP_PIPELINE, /* and operand latency */
    GAP_CACHE,    /* the first of Target.caches; the others follow */
    GAP_PART_COUNT = GAP_CACHE + TARGET_MAX_CACHES,
} GapPart;

typedef struct {
    uint64_t runs, cycles;
    uint64_t misses[TARGET_MAX_CACHES];
} GapSide;

typedef struct {
    uint32_t address; /* of the function, the loop's header, the block, or code of the line */
    SourcePosition position;       /* of a line */
    GapSide predicted, measured;   /* all 0 for a line */
    int64_t parts[GAP_PART_COUNT]; /* they add up to the difference in cycles */
} GapRow;

/* The largest difference first. */
typedef struct {
    const GapRow *rows;
    size_t count;
} GapRows;

/* The worst path, with each block taking the longest that it was seen to. It is no bound. */
typedef struct {
    uint64_t cycles;
    uint64_t unseen_cycles; /* of those, for blocks that no run took, as the analysis has it */
    size_t edges, observed_edges; /* of that path */
} HybridEstimate;

typedef struct {
    GapRow total;
    /* Each of these adds up to the total. A function's runs are its calls. */
    GapRows functions, lines, blocks;
    GapRows loops; /* with what they hold and call; runs are back edges */
    HybridEstimate hybrid;
} GapAccount;

/* NULL unless the entry has a bound and a run, whose claims were checked and held. */
const GapAccount *gap_account(Arena *arena, const Image *image, const Target *target,
                              const ValidatedEntry *entry);

static inline int64_t gap_row_cycles(const GapRow *row)
{
    int64_t sum = 0;
    for (GapPart part = 0; part < GAP_PART_COUNT; part++)
        sum += row->parts[part];
    return sum;
}
