/* cachemodel/probes.h - All that each node of the flow graph may do to caches and predictors. */
#pragma once
#include "cachemodel/lookup.h"

/* A site whose answer the analysis has to work out. */
typedef struct {
    uint32_t site;
    uint32_t item;    /* of a load or store: in FlowData.accesses */
    uint32_t address; /* as in its question; for a fetch the backing address, for the BTB a line */
    uint32_t guard;   /* its instruction's bit in FlowData, if that decides whether it happens */
    uint8_t kind;     /* QuestionKind */
    uint8_t when;
    bool certain;
} Probe;

typedef struct {
    uint32_t first, end;
} ProbeSpan;

typedef struct {
    const ModelRequest *request;
    Geometry tables[TAGGED_TABLE_COUNT];
    const Probe *probes; /* those of a span are in the order in which they happen */
    size_t probe_count;
    const ProbeSpan *of_node; /* whichever way it is left */
    const ProbeSpan *of_edge; /* which follow those of the edge's source */

    /* Owned by the result. A site with no probe is a fetch that hits and changes nothing. */
    Site *sites;
    CacheAccess *accesses;
    const uint32_t *first_site;
    size_t site_count;
} Probes;

/* Sites go in `arena`, and the rest in `scratch`. */
const Probes *probes_find(Arena *arena, Arena *scratch, const ModelRequest *request);

/* How many tables the probe may look up, one after the other; and which they are. */
uint32_t probe_levels(const Probes *probes, const Probe *probe);
uint32_t probe_table(const Probes *probes, const Probe *probe, uint32_t level);
Fill probe_fill(const Probes *probes, const Probe *probe, uint32_t level);
/* Whether it can make another line older. */
bool probe_disturbs(const Probes *probes, const Probe *probe, uint32_t level);
/* `data` is that of a visit of the given root. */
Lines probe_lines(const Probes *probes, const Probe *probe, uint32_t level, const FlowData *data,
                  uint32_t root);

static inline bool probe_is_flush(const Probe *probe)
{
    return probe->kind == ASK_FLUSH_CODE || probe->kind == ASK_FLUSH_DATA;
}

static inline bool probe_is_data(const Probe *probe)
{
    return probe->kind == ASK_LOAD || probe->kind == ASK_STORE;
}

/* The answers in which a level misses, and those in which it writes a line back. */
AnswerSet answers_missing(uint32_t level);
AnswerSet answers_writing_back(uint32_t level);
