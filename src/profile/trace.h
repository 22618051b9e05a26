/* profile/trace.h - A run as a stream of events, whether simulated, replayed or logged by a board.
 *
 * Calls nest properly within a *stack*: each task has one, and so has each interrupt while it runs.
 * Every event says what was spent since the one before it, on the stack and in the call that were
 * current until then. Sources, filters and views are chained as sinks, and none keeps more than the
 * program's shape needs, so memory does not grow with the length of a run. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    TRACE_CALLS,
    TRACE_FLOW,         /* and a TRACE_CODE for each stretch up to a change of flow */
    TRACE_INSTRUCTIONS, /* and a TRACE_CODE for each instruction */
} TraceLevel;

enum { TRACE_MAX_METRICS = 64, TRACE_MAX_STACKS = 1024, TRACE_MAX_DEPTH = 1 << 17 };

typedef struct {
    TraceLevel level;
    const char *const *metrics; /* what is counted; the first is always time */
    size_t metric_count;
    uint64_t clock_hz;  /* of that time; 0 if unknown */
    const char *target; /* NULL for a log from hardware */
    const char *isa;
    bool has_tasks;
} TraceInfo;

typedef enum {
    TRACE_ENTER,
    TRACE_LEAVE,
    TRACE_SWITCH, /* to another stack; a run starts on stack 0 */
    TRACE_CODE,
    TRACE_MARK,
    TRACE_END,   /* the last event; every call has been left */
    TRACE_POINT, /* control is about to run a place that points.h was asked for; never recorded */
    TRACE_BURST, /* stands for several TRACE_CODE of single instructions; never recorded */
} TraceKind;

#define TRACE_NO_POINT UINT64_MAX /* of a TRACE_POINT that only tells the time */
#define TRACE_NO_TASK 0
#define TRACE_HANDLER_TASK UINT64_MAX /* of all that runs in an interrupt */

typedef struct {
    uint64_t function; /* its address or, if `inlined`, the id of a SourceInstance */
    uint64_t site;     /* the call's address; 0 if it has none or that is not known */
    uint64_t task;
    bool inlined;
} TraceCall;

typedef struct {
    uint32_t address;
    bool store, missed;
    bool near_sp;
} TraceAccess;

/* The instructions from `address` up to `end` ran once. If there are none, time passed there in an
 * exception's entry or return, or asleep. */
typedef struct {
    uint32_t address, end;
    bool taken; /* the last of them transferred control */
    uint8_t access_count;
    const TraceAccess *accesses; /* only at TRACE_INSTRUCTIONS */
} TraceCode;

typedef struct TraceSink TraceSink;

/* Most sinks need only a burst's sum, or can count its runs, which is what makes a profile of every
 * instruction fast. Two with the same id differ in nothing but their data addresses. */
typedef struct TraceBurst TraceBurst;
struct TraceBurst {
    uint64_t id; /* never 0; those that are in use together are mostly close */
    uint32_t count;
    void (*expand)(const TraceBurst *burst, TraceSink *sink);
};

typedef struct {
    TraceKind kind;
    /* An ENTER of a call that began unseen, or a LEAVE of one that was not seen whole. */
    bool partial;
    uint64_t time;         /* since the run began */
    const uint64_t *spent; /* of each metric */
    union {
        TraceCall call;
        uint32_t stack;
        TraceCode code;
        const char *label;
        uint64_t point;
        const TraceBurst *burst;
    };
} TraceEvent;

/* The first member of whatever takes events. What an event points to lasts only for the call. */
struct TraceSink {
    void (*take)(TraceSink *sink, const TraceEvent *event);
};

static inline void trace_send(TraceSink *sink, const TraceEvent *event)
{
    sink->take(sink, event);
}

/* Whether it is of the kinds with which a run, at its end, leaves the calls that are still open. */
static inline bool trace_may_close_run(const TraceEvent *event)
{
    return event->kind == TRACE_SWITCH || (event->kind == TRACE_LEAVE && event->partial);
}

/* Sends the events that a TRACE_BURST stands for. False for any other kind. */
static inline bool trace_expand(TraceSink *sink, const TraceEvent *event)
{
    if (event->kind != TRACE_BURST)
        return false;
    event->burst->expand(event->burst, sink);
    return true;
}

/* Both are quickest with only time counted, which is the common case. */
static inline void trace_add(uint64_t *sums, const uint64_t *spent, size_t metric_count)
{
    sums[0] += spent[0];
    for (size_t i = 1; i < metric_count; i++)
        sums[i] += spent[i];
}

static inline void trace_clear(uint64_t *sums, size_t metric_count)
{
    sums[0] = 0;
    if (metric_count > 1)
        memset(sums + 1, 0, (metric_count - 1) * sizeof *sums);
}

/* `spent` for an event that follows another at once. */
extern const uint64_t trace_nothing[TRACE_MAX_METRICS];

/* For whatever makes events of its own: gathers what is spent until the next one is sent. */
typedef struct {
    TraceSink *next;
    size_t metric_count;
    uint64_t unsent[TRACE_MAX_METRICS];
} TraceOutlet;

static inline void outlet_spend(TraceOutlet *outlet, const uint64_t *spent)
{
    trace_add(outlet->unsent, spent, outlet->metric_count);
}

/* Sets the event's `spent`. */
static inline void outlet_send(TraceOutlet *outlet, TraceEvent *event)
{
    event->spent = outlet->unsent;
    trace_send(outlet->next, event);
    trace_clear(outlet->unsent, outlet->metric_count);
}
