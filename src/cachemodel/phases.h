/* cachemodel/phases.h - Persistence in time: misses are counted per line and phase, not per access.
 * Between back edges, a run makes some of the visits' accesses in the order of the visits. That
 * order is cut, for each set, into phases with no more lines than the set is sure to keep. A line
 * misses at most once in a phase, whichever of its accesses happen. This covers lines that persist
 * in no scope: an array that outgrows the cache and is read on some paths only, a table that shares
 * a few sets with a stream, or code that a wrong path fetches just before the right one does. */
#pragma once
#include "cachemodel/groups.h"
#include "cachemodel/probes.h"

typedef struct Phases Phases;

enum { PHASE_MAX_LINES = 256 }; /* An access that may reach more ends all phases. */

/* One level of one probe. */
static inline uint32_t phase_item(uint32_t probe, uint32_t level)
{
    return probe * CACHE_LEVELS + level;
}

typedef struct {
    uint32_t item, table;
    const Lookup *lookup;
    Finding finding;
    uint64_t misses; /* the most that it has by itself */
    uint64_t passes; /* how often a run can come through this stretch of visits */
    bool on_every_path;
    /* If not GROUP_END, `misses` holds only together with those of this item. */
    uint32_t partner;
} PhaseAccess;

/* Items that have shared a line in a phase are in one group, whose misses per entry of its root lie
 * between the sums of these two over its items. */
typedef struct {
    Groups groups;
    uint64_t *min_misses, *max_misses;
} PhaseCounts;

Phases *phases_new(Arena *arena, const Probes *probes);
void phases_note(Phases *phases, const PhaseAccess *access);
/* What follows may come after anything, or may be come back to. */
void phases_cut(Phases *phases);
void phases_cut_table(Phases *phases, uint32_t table);
const PhaseCounts *phases_finish(Phases *phases);
