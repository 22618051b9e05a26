/* sim/timing.h - The time that blocks take, remembered.
 * A core's step is a pure function of its state and of the answers to its questions. So once a
 * block has been stepped from some state to some exit, its cost stands for as long as the same
 * questions get the same answers, and running it again only takes putting those questions to the
 * hardware. Where there are none, as on a core without caches, it takes two additions. */
#pragma once
#include "sim/block.h"

typedef struct Node Node;
typedef struct Asked Asked;

/* A question in the form that is quickest to put again. */
typedef struct {
    uint8_t kind;
    uint8_t answer;
    uint8_t slot;
    uint8_t store_slot; /* of ASK_OVERLAP */
    uint32_t index;     /* in Path.checks */
    uint32_t address;   /* the question's; but a fetch's backing, and a region's first */
    uint32_t span;      /* of ASK_REGION: how many addresses follow that */
} Check;

static inline bool check_in_region(const Check *check, const DataAccess *accesses)
{
    return accesses[check->slot].address - check->address < check->span;
}

typedef enum {
    GROUP_FETCH,
    GROUP_DATA,
    GROUP_REGION,
    GROUP_OVERLAP,
    GROUP_OTHER,
    GROUP_COUNT,
} CheckGroup;

/* One way from a node to one of its exits, with one set of answers. */
typedef struct Path Path;
struct Path {
    const Code *code;             /* of next[BLOCK_FAST], if the engine may go straight on to it */
    Node *next[BLOCK_KIND_COUNT]; /* NULL until needed */
    uint64_t runs;                /* that are not yet in the machine's counts */
    uint32_t cycles, instructions;
    uint32_t next_pc;
    bool needs_checks; /* it holds only once timing_resolve() or timing_confirm() has said so */
    bool only_regions; /* or once check_in_region() holds for all of `quiet` */
    bool spins;        /* it ends in a jump to itself that changes nothing */
    uint8_t recent_stores[HARDWARE_RECENT_STORES]; /* their slots */
    Path **root;                                   /* its exit in its node */

    /* If its answers change no more than the order in caches: the checks, sorted by CheckGroup. */
    const Check *quiet;
    uint16_t group_ends[GROUP_COUNT];
    uint64_t code_epoch; /* at which all its fetches were quick hits */

    const Code *observed_code; /* like `code`, but observers must be told first */
    Path *next_pending;
    const Check *checks; /* in the order in which the core asks */
    const Asked *asked;  /* for each of them */
    uint32_t check_count;
    const Block *block;
    const Exit *exit;
    SimBurst burst;     /* if an observer wants it */
    CoreState state;    /* at its end */
    CoreCost last_cost; /* of its last instruction */
    SimStep *step;      /* of that, once an observer has been told; for the next time */
    uint32_t events[PMU_EVENT_COUNT];
};

/* A block, entered with the core in a given state. */
struct Node {
    const Block *block;
    CoreState state;
    Path *exits[]; /* the latest path to each static exit, or NULL */
};

enum { JUMP_CACHE_BITS = 12 };

/* Where the latest path to a dynamic exit and one of its targets is cached. */
static inline uint32_t jump_cache_index(Path *const *root, uint32_t next_pc)
{
    return ((uint32_t)(uintptr_t)root + next_pc) * UINT32_C(0x9e3779b1) >> (32 - JUMP_CACHE_BITS);
}

GHashTable *timing_node_table_new(void);
GHashTable *timing_jump_table_new(void);

Node *timing_node(Sim *sim, const Block *block, const CoreState *state);
/* The path that the block has just taken, given the accesses and operands that it left in `sim`.
 * This is what updates the caches and predictors. */
Path *timing_resolve(Sim *sim, Node *node, uint32_t exit, uint32_t next_pc);
/* Does the same, quicker, if that is sure to be `path` again. Otherwise it changes nothing. */
bool timing_confirm(Sim *sim, Path *path);
/* Puts a BLOCK_SINGLE's questions and answers at the start of an array of SimAnswer. */
void timing_list_answers(const Path *path, GArray *answers);
/* Brings the machine's counts up to date. */
void timing_collect(Sim *sim);
