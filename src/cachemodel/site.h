/* cachemodel/site.h - What is proven of the answers to a core's questions.
 * A site is one question of one instruction in one node of the flow graph. It has the answers that
 * a run can give there, and caps bound how often some of them are given over one call. */
#pragma once
#include "core/core.h"
#include "flow/flow.h"

enum { SITE_IF_RUN = 1, SITE_IF_SKIPPED = 2, SITE_ALWAYS = SITE_IF_RUN | SITE_IF_SKIPPED };

typedef struct {
    uint32_t node;
    uint32_t insn; /* in the node's block */
    uint32_t edge; /* by which the last instruction leaves, or FLOW_NONE if that does not matter */
    uint32_t address; /* this and the next three are the Question's */
    uint8_t kind, slot, access;
    uint8_t when; /* whether its instruction's guard holds */
    AnswerSet answers;
    AnswerSet counted; /* by some cap */
} Site;

typedef enum {
    CAP_VISITS,      /* only some visits of the node can give the answer, or some must */
    CAP_PERSISTENCE, /* lines that stay once loaded miss once per entry of a scope */
    CAP_PHASES,      /* a line misses once while too few others come between its accesses */
    CAP_EVICTIONS,   /* a line misses again only as often as others come into its set */
    CAP_WRITE_BACKS, /* no more lines are written back than were or become dirty */
    CAP_COUNTER,     /* a predictor's counter is wrong only while it is on its way over */
} CapKind;

typedef struct {
    uint32_t site;
    AnswerSet answers; /* each time that it gets one of these counts 1 */
} CapTerm;

/* The sum of `terms` is at most, or at least, that of factor * count(edge) over `limit`. */
typedef struct {
    CapKind kind;
    bool at_least;
    const CapTerm *terms;
    const FlowTerm *limit; /* no edge is named twice */
    uint32_t term_count, limit_count;
} Cap;

typedef struct {
    const Site *sites;     /* by node, then instruction, then edge with FLOW_NONE first */
    const uint32_t *first; /* by node, and one more: the index of its first site */
    const Cap *caps;
    size_t site_count, cap_count;
} SiteTable;

/* One step of a run. `edge` is needed only for a block's last instruction. */
typedef struct {
    uint32_t node, insn, edge;
    bool skipped;
} SitePlace;

/* NULL if nothing is known of the question. A step that puts it twice counts once in the caps. */
const Site *site_find(const SiteTable *table, SitePlace place, const Question *question);

static inline const Insn *site_insn(const FlowResult *flow, const Site *site)
{
    return &flow->nodes[site->node].block->insns[site->insn];
}

/* "visits", "persistence", "phases", "evictions", "write-backs" or "counter". */
const char *cap_kind_name(CapKind kind);
