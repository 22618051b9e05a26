/* flow/explore/log.h - What the exploration of one root did, in order. The graphs are made from it.
 * It only grows, so that an attempt which fails can be undone by cutting it back to a mark. */
#pragma once
#include "cfg/odometer.h"
#include "flow/analysis.h"
#include "flow/bind.h"

#define LOG_EXIT (FLOW_NONE - 1)

/* Of an odometer, from where the first state to enter its nest had it. */
typedef struct {
    int32_t least, most;
} LogReading;

/* One run of a block, for all the states that reached it together. */
typedef struct {
    const CfgBlock *block;
    uint32_t context, episode, fold;
    uint32_t first_access, first_operand;
    uint32_t may_run, may_skip;
    uint32_t stack_bytes; /* below the root's sp; UINT32_MAX if there is no telling */
    LogReading readings[ODOMETERS_PER_NEST]; /* at its start, of the odometers of its nest */
} LogVisit;

/* A step is one state's part in a visit, and a link leads from one step to another. */
typedef struct {
    uint32_t from, to; /* FLOW_NONE before the start or if it led nowhere; `to` may be LOG_EXIT */
    uint32_t next;     /* in the LinkList that it is part of */
    uint32_t call;     /* the visit whose call it completes, or FLOW_NONE */
    uint32_t through_root;
    uint32_t cost; /* with FLOW_EDGE_OPAQUE: its index in `costs` */
    uint8_t kind;  /* FlowEdgeKind */
    bool taken;
} LogLink;

typedef struct {
    uint64_t min, max;
} LogCost;

/* own * (a loop's back edges) + inner * (those of `loop`, inside it) <= budget, per entry. */
typedef struct {
    const CfgLoop *loop; /* NULL if there is none */
    int32_t own;
    uint32_t inner;
    uint64_t budget;
} LogShare;

/* The most back edges of the inner loop in an entry that has at most `passes` of its own. */
static inline uint64_t share_total(LogShare share, uint64_t passes)
{
    uint64_t budget =
        count_add(share.budget, count_mul((uint64_t)MAX(-(int64_t)share.own, 0), passes));
    return budget == COUNT_UNBOUNDED ? budget : budget / share.inner;
}

/* Per entry into a loop, the weights of the blocks that run add up to no more than
 * budget + per_pass * (its back edges). */
typedef struct {
    bool proven;
    int64_t per_pass, budget;
} LogWorkload;

/* Roughly in proportion to its time. Any weights would be sound. */
static inline uint32_t block_weight(const CfgBlock *block)
{
    return block->insn_count + block->access_count + 1;
}

/* One activation of a function or one entry into a loop. Its visits are a run of the log's. */
typedef struct {
    uint32_t parent; /* or FLOW_NONE */
    uint32_t context;
    const CfgLoop *loop; /* NULL for a function */
    uint32_t first_visit, end_visit;
    uint32_t entry_stack_bytes;

    uint64_t min, max; /* back edges */
    /* It stands for all the entries into a loop that was unrolled as part of a nest. It has the
     * nest's visits, and `total` back edges. */
    bool flattened;
    uint64_t total;
    FlowOrigin origin;
    const BindLoop *stated; /* NULL if nothing is */
    const Fact *fact;       /* that gave `max` */
    LogShare share;
    LogWorkload workload;
    const Odometer *odometers[ODOMETERS_PER_NEST]; /* NULL for one that does not count here */
    LogReading first_readings[ODOMETERS_PER_NEST];
} LogEpisode;

typedef struct {
    uint32_t first, end, parent, episode;
    uint64_t min, max;
} LogFold;

typedef struct {
    enum {
        EVENT_GAP,
        EVENT_VERDICT,
        EVENT_INVALID,
        EVENT_LEFT_OUT,
        EVENT_DEPTH_CUT, /* `fact` ended the recursion of the function that starts with `block` */
    } kind;
    FlowGap gap;
    const Fact *fact;
    BindVerdict verdict;
    const char *why;
    const CfgBlock *block;
} LogEvent;

typedef enum {
    LOG_VISITS,
    LOG_STEPS, /* the visit of each */
    LOG_LINKS,
    LOG_ACCESSES,
    LOG_OPERANDS,
    LOG_COSTS,
    LOG_EPISODES,
    LOG_FOLDS,
    LOG_EVENTS,
    LOG_TABLE_COUNT,
} LogTable;

typedef struct {
    GArray *tables[LOG_TABLE_COUNT];
    uint64_t weight; /* instructions and stated cycles, counting every pass of a fold */
} Log;

typedef struct {
    uint32_t lengths[LOG_TABLE_COUNT];
    uint64_t weight;
} LogMark;

Log *log_new(Arena *arena);
LogMark log_mark(const Log *log);
void log_undo(Log *log, const LogMark *mark);
/* Returns the item's index. */
uint32_t log_add(Log *log, LogTable table, const void *item);

static inline uint32_t log_count(const Log *log, LogTable table)
{
    return log->tables[table]->len;
}

#define LOG_VISIT(log, i) (&g_array_index((log)->tables[LOG_VISITS], LogVisit, i))
#define LOG_STEP_VISIT(log, i) (g_array_index((log)->tables[LOG_STEPS], uint32_t, i))
#define LOG_LINK(log, i) (&g_array_index((log)->tables[LOG_LINKS], LogLink, i))
#define LOG_ACCESS(log, i) (&g_array_index((log)->tables[LOG_ACCESSES], FlowAccess, i))
#define LOG_OPERANDS(log, i) (&g_array_index((log)->tables[LOG_OPERANDS], FlowOperands, i))
#define LOG_COST(log, i) (&g_array_index((log)->tables[LOG_COSTS], LogCost, i))
#define LOG_EPISODE(log, i) (&g_array_index((log)->tables[LOG_EPISODES], LogEpisode, i))
#define LOG_FOLD(log, i) (&g_array_index((log)->tables[LOG_FOLDS], LogFold, i))
#define LOG_EVENT(log, i) (&g_array_index((log)->tables[LOG_EVENTS], LogEvent, i))

/* ---- A whole exploration ---- */

typedef struct {
    const CfgFunction *function;
    uint32_t root, parent, call_site;
    bool shared;
    GHashTable *registers; /* by block: REG_ARCH_COUNT ranges, if they are to be kept */
} LogContext;

typedef struct LogRoot LogRoot;
struct LogRoot {
    uint32_t context;
    Log *log;
    bool recursive;
    const LogRoot *recursion; /* the innermost recursive root that alone may call it, or NULL */
    BindFunction stated;
    FlowGap place; /* where it was first called from */
};

typedef struct {
    const LogRoot *roots; /* the entry's first. Some may be called from nowhere. */
    const LogContext *contexts;
    size_t root_count, context_count;
    uint32_t relied_on;
    const GPtrArray *constant_objects; /* ImageSymbol: those whose contents it read */
    uint64_t work;                     /* instructions run */
    uint64_t open_branches;            /* runs of one that could go either way */
    bool kept_apart;                   /* some visit has several steps */
    const CfgBlock
        *exhausted;  /* if not NULL, where it ran out of work: the logs then mean nothing */
    bool yielded;    /* it stopped before that limit, as ExploreRequest.may_yield allows */
    bool economized; /* it folded a loop that known values had decided until then */
    bool deferred;   /* it left a way to bound a loop for the next exploration to try */
} Exploration;
