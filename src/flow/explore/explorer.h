/* flow/explore/explorer.h - What the parts of the exploration share. Only they include it. */
#pragma once
#include "flow/domain/state.h"
#include "flow/explore/explore.h"

/* A GPtrArray of State. Passing one on passes its states on too. */
typedef GPtrArray States;

typedef struct Frame Frame;
typedef struct NestUnrolling NestUnrolling;
typedef struct Pass Pass;
typedef struct Root Root;
typedef struct Routines Routines;
typedef struct SmtSolver SmtSolver;

/* States on their way to a block, or out of the function. */
typedef struct {
    uint32_t block;  /* CFG_NONE for a return */
    uint32_t resume; /* of a return: where the caller goes on, or FLOW_NONE for behind its call */
    States *states;
} Arrival;

/* One pass over a loop's body, or over a whole function. */
struct Pass {
    Pass *outer;
    const CfgLoop *loop; /* NULL for the function */
    States *back;
    GArray *exits;  /* Arrival */
    GArray *guards; /* if not NULL, gets the Conditions under which the pass stays in the loop */
};

typedef struct {
    const Odometer *odometer; /* NULL if there is none */
    Value origin;
    bool tampered; /* a callee has changed a register that holds it */
} Gauge;

struct Frame {
    StackUser user;
    Frame *caller;
    const CfgFunction *function;
    uint32_t context;
    Value return_address;
    bool is_tail;
    uint32_t depth;
    uint64_t start_work;
    bool stale; /* its CFG has changed, or how it is called: it must be run again */
    States **pending;
    Pass *pass;
    Gauge gauges[ODOMETERS_PER_NEST]; /* of the nests that it is in */
    NestUnrolling *unrolling;         /* of the nest that it is in, or NULL */
    bool hurried; /* it is in a nest that would not unroll, and that its odometer bounds */
};

/* How a block was left by one state. */
typedef struct {
    State *state;
    bool taken;   /* the last instruction transferred control */
    bool skipped; /* its guard failed */
    Value target; /* of a jump through a register */
} Outcome;

struct Lessons {
    GHashTable *locations;  /* Location: a Relevance */
    GHashTable *correlated; /* addresses of branches that later ones depend on */
    GHashTable *summarized; /* functions whose recursion could not be unrolled */
    GHashTable *unwound;    /* what unwind.c has tried to prove */
    uint64_t unwinding_steps;
    GHashTable *unrescued; /* headers of loops that did not end when unrolled in hope */
    GHashTable *clocks;    /* by header: the NestClock of a nest that had no bound */
    uint64_t rescue_work;  /* that was in vain */
    uint32_t count;
    Routines *routines; /* NULL until the first call */
    Arena *arena;
    SmtSolver *solver; /* with the answers that it remembers */
};

typedef enum { RELEVANT_TO_PATHS = 1, RELEVANT_TO_BOUNDS } Relevance;

typedef struct {
    Arena *arena;   /* of the result */
    Arena *scratch; /* of terms and all else */
    const ExploreRequest *request;
    Binder *binder;
    Machine machine;
    Value shared_stack_base;

    GPtrArray *roots;
    GArray *contexts;
    GHashTable *context_index;
    GHashTable *block_plans, *loop_records, *function_records, *given_up;

    /* Where it is. */
    Root *root;
    Log *log;
    GArray *path; /* FlowCallStep, from the entry */
    uint32_t episode, fold;
    Term *counter;    /* of the innermost fold's passes */
    Frame *unwinding; /* all states are dropped until this frame has been left */
    bool split_all;   /* for a proof: no states are joined while they are few, and loops fold */
    bool deciding;    /* for a proof: states keep the Decision of every branch */
    bool weighing;    /* for a proof: State.cost counts, and states of like cost are joined */
    /* It is in the last passes that an annotation allows, which peeling or a test at the bottom of
     * the loop may well have made impossible. */
    bool in_spare_pass;
    bool probing;           /* what is run gives only hints, and will be undone */
    const CfgLoop *tallied; /* the loop whose back edges State.tally counts */

    /* Work is counted in instructions. */
    uint64_t work;       /* once per visit */
    uint64_t work_limit; /* that the running loop's inner loops should keep within */
    uint64_t extra_work; /* for further states of a visit */

    uint64_t most_work;        /* at which it gives up */
    const CfgBlock *exhausted; /* where it has: all states are dropped */
    uint64_t cloned_insns;
    /* The latest store in a loop that hit a saved register, and the call of its function. */
    uint32_t overrun_store, overrun_call;

    uint32_t effort;
    uint64_t open_branches; /* that could go either way */
    bool kept_apart, cfg_changed, deferred, economized, met_gap, yielded;
} Explorer;

/* Each kind of work is held to the limit by itself. */
static inline uint64_t explorer_greater_work(const Explorer *x)
{
    enum { JOINS_PER_WORK = 2 };
    const uint64_t running = MAX(x->work, x->extra_work);
    return MAX(running, x->machine.joined_cells / JOINS_PER_WORK);
}

/* The limit on all work is in sight, and any bound is better than none. */
static inline bool explorer_is_starved(const Explorer *x)
{
    return !x->request->runs_through && explorer_greater_work(x) >= x->most_work / 4;
}

/* Past this much work, speed comes before precision. */
enum { PRESSING_WORK = 2500000 };

static inline bool explorer_is_pressed(const Explorer *x)
{
    return (!x->request->runs_through && x->work >= (uint64_t)x->effort * PRESSING_WORK) ||
           explorer_is_starved(x);
}

/* ---- walk.c: the order of blocks ---- */

States *states_new(void);
States *states_of(State *state);
States *states_copy(const States *states);
void states_free(States *states);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(States, states_free)

static inline State *states_at(const States *states, guint index)
{
    return g_ptr_array_index(states, index);
}

GArray *arrivals_new(void);
void arrivals_free(GArray *arrivals);
void arrivals_add(Explorer *x, const Frame *frame, GArray *arrivals, Arrival arrival);
/* Moves them all. */
void arrivals_move(Explorer *x, const Frame *frame, GArray *to, GArray *from);

/* Hands states to a block of the frame, or returns them from it. */
void walk_send(Explorer *x, Frame *frame, Arrival arrival);
/* Runs one block on the states that wait for it. */
void walk_block(Explorer *x, Frame *frame, uint32_t index);
/* Runs the pending blocks of `pass->loop` once. Fills in `pass->back` and `pass->exits`. */
void walk_pass(Explorer *x, Frame *frame, Pass *pass);
/* The same, from these states at the header. */
void walk_pass_from(Explorer *x, Frame *frame, Pass *pass, States *states);
void pass_clear(Pass *pass);

/* ---- explore.c: the log ---- */

/* Whether it has to stop, in which case the logs mean nothing. */
bool explorer_gives_up(Explorer *x, const CfgBlock *block);

/* Starts a link from the state's step. */
LogLink *explorer_link(Explorer *x, State *state, FlowEdgeKind kind, bool taken);
void explorer_resolve(Explorer *x, LinkList links, uint32_t step);
BindPath explorer_path(const Explorer *x);
FlowGap explorer_place(Explorer *x, const Frame *frame, FlowGapKind kind, uint32_t address);
void explorer_gap(Explorer *x, FlowGap gap, const char *reason);

void explorer_judge(Explorer *x, const Fact *fact, BindVerdict verdict, const char *why);
/* Bytes below the root's sp. */
uint32_t explorer_stack_bytes(const Explorer *x, const State *state);

/* ---- step.c: one block ---- */

/* Logs a visit and runs the block on each state. Appends an Outcome for each way out. */
void step_block(Explorer *x, Frame *frame, const CfgBlock *block, States *states, GArray *outcomes);

/* ---- stated.c: annotations on values ---- */

Value stated_evaluate(Explorer *x, const Frame *frame, State *state, const BindExpr *expr);
/* False if the state cannot meet them. */
bool stated_assume(Explorer *x, const Frame *frame, State *state, const BindValue *values,
                   size_t count);

/* ---- transfer.c: from block to block ---- */

void transfer(Explorer *x, Frame *frame, const CfgBlock *block, GArray *outcomes);

/* ---- calls.c ---- */

typedef struct {
    const CfgBlock *block;
    uint32_t callee;
    Value return_address;
    bool is_tail;
} Call;

/* Runs a callee, and appends the Arrivals of its returns. */
void calls_run(Explorer *x, Frame *frame, const Call *call, States *states, GArray *returns);
/* Passes over code that is not analyzed, taking it to keep to the calling convention. */
void calls_pass_over(Explorer *x, State *state, LogCost cost, bool taken);
/* Runs a function in a new frame, of which the caller has filled in how it is called. */
void calls_activate(Explorer *x, Frame *frame, uint32_t call_site, States *states, GArray *returns);

/* ---- roots.c: functions that are analyzed once for all callers ---- */

Root *roots_explore_entry(Explorer *x);
/* The root that may stand in for a call, or NULL. */
Root *roots_find(Explorer *x, Frame *frame, const Call *call, const States *states, bool recursive);
void roots_apply(Explorer *x, Root *root, State *state);
uint32_t root_index(const Root *root);
/* How many steps of the explorer's path lie outside the root. */
uint32_t root_path_start(const Root *root);
/* `all` is where the results of all roots go. */
LogRoot root_result(const Root *root, const LogRoot *all);
/* Notes how much an activation of the function that was not shared came to. */
void roots_note_cost(Explorer *x, uint32_t function, uint64_t work, uint64_t weight);

/* ---- loops.c ---- */

/* Runs a loop from the states pending in it, and sends on those that leave it. */
void loops_run(Explorer *x, Frame *frame, const CfgLoop *loop);

/* ---- clocks.c ---- */

/* Reads the frame's odometers in the states at the start of a block. */
void clocks_read_odometers(const Frame *frame, uint32_t block, const States *states,
                           LogReading readings[ODOMETERS_PER_NEST]);

/* Tells the frame's odometers that the call which ends the block has changed these registers. */
void clocks_note_call(Frame *frame, const CfgBlock *block, RegSet changed);

/* ---- nest.c ---- */

/* What tells how far a run of a nest has come: its odometer, one of its variables, or with neither,
 * how far from its end the latest test for that end was. */
typedef struct {
    const Odometer *odometer;
    Space space;      /* 0 for no variable */
    uint32_t address; /* a register, or from the frame's top if on the stack */
    int direction;
} NestClock;

/* Whether an inner loop has an exit that leaves the whole nest. */
bool nest_is_left_from(const CfgFunction *function, const CfgLoop *nest, const CfgLoop *inner);
/* Whether a loop of the nest is unrolled with it, and not run as a loop of its own. */
bool nest_flattens(const NestClock *clock, const CfgFunction *function, const CfgLoop *nest,
                   const CfgLoop *loop);
/* Tells the frame's unrolling of a comparison, which matters if the block may leave the nest. */
void nest_tick(NestUnrolling *unrolling, const CfgBlock *block, State *state, Condition test);

/* Unrolls a nest from the states pending in it, or returns false with nothing changed if it does
 * not end within `work`. Appends the Arrivals that leave it. */
bool nest_unroll(Explorer *x, Frame *frame, const CfgLoop *loop, const NestClock *clock,
                 uint64_t work, GArray *exits);

typedef struct {
    uint64_t max, total; /* back edges per entry, and in all */
} NestRepeats;

/* Of a flattened loop, just after its nest has been unrolled from `start`. */
NestRepeats nest_count_repeats(const Explorer *x, const Frame *frame, const CfgLoop *loop,
                               const LogMark *start);

/* ---- partition.c: which states to keep apart ---- */

void partition_merge(Explorer *x, States *states, RegSet live);
/* Leaves one state, if there is any. */
void partition_merge_all(Explorer *x, States *states, RegSet live);
/* Learns from a branch that could go either way. */
void partition_learn(Explorer *x, Condition condition, uint32_t site, bool leaves_loop);
void partition_decide(Explorer *x, State *state, Decision decision);
/* Whether the state's earlier decisions rule the condition out, in ways that ranges cannot show. */
bool partition_refutes(Explorer *x, const State *state, Condition condition);
