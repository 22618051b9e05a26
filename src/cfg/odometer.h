/* cfg/odometer.h - A counter that runs on through all the loops of a nest.
 * Jump threading turns one source loop into several that share its counter, and a scanner's inner
 * loop shares the outer one's index. Each loop alone may use up the whole range, so their own
 * bounds multiply. But if every edge moves the counter by a constant, the moves add up to its last
 * value less its first, and that is one linear row. */
#pragma once
#include "cfg/cfg.h"

/* Where the counter is at the start of a block: each register is that far above it. */
typedef struct {
    RegSet registers;
    uint32_t offsets[REG_ARCH_COUNT];
} OdometerReading;

typedef struct Odometer Odometer;
struct Odometer {
    const CfgFunction *function;
    const CfgLoop *loop;
    const Abi *abi;
    const OdometerReading *readings; /* by block, from the header on */
    bool tested;                     /* an exit of the nest depends on it, so it may be its clock */
    bool ends_from_within;           /* an inner loop leaves the whole nest by testing it */
    bool left_from_within;           /* or by testing anything else that it counts */
    bool rests;                      /* some way round the whole nest leaves it as it was */
    int direction;                   /* 1 if it counts up, else -1 */

    const bool *runs_in;  /* by loop, from `loop` on: whether an edge within it moves the counter */
    const Odometer *next; /* one that runs in an inner loop that the ones before it do not */
};

enum { ODOMETERS_PER_NEST = 3 };

/* The nest's odometers, starting with the one that best tells how far a run has come. NULL if there
 * is none that an inner loop moves. Callees are taken to save what they must, which the
 * caller has to check. */
const Odometer *odometer_find(Arena *arena, const CfgFunction *function, const CfgLoop *loop,
                              const Abi *abi);
/* How far it moves from the start of one block of the nest to the start of the next. */
int32_t odometer_move(const Odometer *odometer, uint32_t from, uint32_t to);

static inline bool odometer_runs_in(const Odometer *odometer, const CfgLoop *loop)
{
    return odometer->runs_in[loop - odometer->loop];
}

/* No reading of a run may be further than this from the first, or the sum might wrap. */
enum { ODOMETER_REACH = 1 << 28 };
