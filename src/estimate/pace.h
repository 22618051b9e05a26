/* estimate/pace.h - What each block of a function takes while the caches hit.
 * The core's own model is stepped through the blocks from the few states that reach them, with the
 * first passes of each loop kept apart from the later ones. */
#pragma once
#include "estimate/survey.h"
#include "sim/metrics.h"

/* A predictor learns in the first pass, and what that costs may show only in the second. */
typedef enum { PASS_FIRST, PASS_SECOND, PASS_LATER, PASS_KINDS } PassKind;

/* Of a block, when it is left one way. */
typedef struct {
    uint32_t least;            /* with the fastest operands */
    uint32_t typical;          /* with the slowest operands, and from the best state */
    uint32_t most[PASS_KINDS]; /* from any state; 0 if there is none. Outside loops all is later */
    double picojoules;
} WayPace;

typedef struct {
    WayPace *ways;   /* as survey_way() counts them */
    CoreCost *insns; /* the most in a later pass, the last one by its slowest way; NULL unless asked
                        for */
} BlockPace;

typedef struct {
    const BlockPace *blocks;
    uint32_t miss_cycles[PORT_COUNT]; /* the most that one miss was seen to add */
} Pace;

/* What is taken to lie elsewhere than it does. */
typedef struct {
    uint32_t code_shift;      /* is added to the addresses of the code and its literals */
    const ImageSymbol *table; /* may be NULL */
    uint32_t table_class;     /* of its new region */
} Move;

typedef struct {
    const Core *core;
    const EnergyModel *energy;
    const Survey *survey;
    bool by_instruction;
    /* A return of the callee's, or NULL. */
    const Insn *(*return_of)(void *context, uint32_t callee);
    void *context;
    Move move;
} PaceRequest;

/* The most that it takes once the loop around it has settled. */
uint32_t pace_steady_cycles(const WayPace *pace);

Pace pace_function(Arena *arena, const PaceRequest *request);
