/* estimate/survey.h - One pass over a function's blocks, for its loop counts, calls and addresses.
 * At a loop's head, whatever the loop may change gets a symbol. Once the body has shown how that
 * changes, the symbol is defined in terms of the pass, and an exit test gives the count. So all
 * polynomials here are to be read through symbols_expand(). */
#pragma once
#include "cfg/cfg.h"
#include "estimate/values.h"

/* What callers need to know of a function. */
typedef struct {
    RegSet changes; /* of the registers that the calling convention lets it change */
    int32_t sp_change;
    const Insn *a_return; /* NULL if it has none of its own */
} Conduct;

typedef enum {
    CALLS_NOTHING,
    CALLS_KNOWN,
    CALLS_UNKNOWN, /* or waits, or runs into bytes that are no instruction */
} CallKind;

typedef struct {
    bool reached;
    bool leaves; /* the function, as if by one more successor */
    bool never_taken, always_taken;
    Quantity condition; /* under which it is left by a transfer */
    CallKind call;
    uint32_t callee;
    const Poly **arguments; /* as estimate/arguments.h numbers them, with CALLS_KNOWN */
    uint32_t frame_bytes;   /* at its end */
    const Poly **addresses; /* of its loads and stores, in order */
} SurveyedBlock;

typedef struct {
    SymbolId pass;       /* symbols from this one on were made inside it; 0 if it is not reached */
    const Poly *repeats; /* NULL if no exit is counted */
    uint32_t exit;       /* the block with that exit or, failing that, the last with any */
    const Poly *limit;   /* a second count, if there is one, of which the lower holds */
    uint32_t limit_exit;
    bool leaves_early; /* it has another exit too */
} SurveyedLoop;

typedef struct {
    const CfgFunction *cfg;
    const Evaluator *evaluator;
    SurveyedBlock *blocks;
    SurveyedLoop *loops;
    Conduct conduct;
    uint32_t frame_bytes;
    bool frame_varies;
} Survey;

typedef struct {
    const Evaluator *evaluator;
    const CfgFunction *cfg;
    const char *name;
    Conduct (*conduct_of)(void *context, uint32_t callee);
    void *context;
} SurveyRequest;

/* The result lives in the evaluator's arena, and the arguments' names in `lasting`. */
Survey survey_function(Arena *lasting, const SurveyRequest *request);

/* The registers that the calling convention lets a callee change. */
RegSet survey_unsaved(const Isa *isa);

/* A block's ways out are its successors and then, if it `leaves`, one more. */
typedef struct {
    uint32_t to; /* CFG_NONE if it leaves the function */
    bool taken;
    bool open; /* false if its condition is known to fail */
} Way;

uint32_t survey_way_count(const Survey *survey, uint32_t block);
Way survey_way(const Survey *survey, uint32_t block, uint32_t index);
/* The outermost loop that holds `block` and lies inside `outer`, which may be CFG_NONE; CFG_NONE if
 * there is none. Walks enter such a loop at its head, wherever it is really entered. */
uint32_t survey_inner_loop(const CfgFunction *cfg, uint32_t outer, uint32_t block);
