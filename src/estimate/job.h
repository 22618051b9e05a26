/* estimate/job.h - What the parts of the estimator share. Only src/estimate includes this. */
#pragma once
#include "estimate/estimate.h"
#include "estimate/nest/unfold.h"
#include "estimate/sums.h"
#include "flow/bind_report.h"

/* What callers need of a function. */
typedef struct {
    FunctionEstimate result;
    bool done;
    Conduct conduct;
    Costs costs;
    double own_lines[PORT_COUNT];
    const uint32_t *code_lines; /* so many */
    uint32_t miss_cycles[PORT_COUNT];
    const Sketch *sketch; /* NULL without a data cache */
    GPtrArray *callees;   /* Summary */
    unsigned visit;

    /* Only with advice. */
    GArray *advice;         /* Saving */
    uint32_t inline_cycles; /* of its return and its frame; 0 unless it is small enough to inline */
} Summary;

typedef struct {
    Arena *arena;
    const EstimateRequest *request;
    const Core *core;
    EnergyModel energy;
    Cfg *cfg;
    Symbols *symbols;
    Binder *binder;
    GHashTable *summaries; /* by address */
    GHashTable *wanted;    /* the addresses of those that are reported */
    GPtrArray *reported;   /* their summaries, callees first */
    unsigned depth, visit;
} Estimator;

/* One function in hand. Its parts are filled in from top to bottom. */
typedef struct {
    Estimator *estimator;
    Arena *scratch;
    Summary *summary;
    Survey survey;
    PaceRequest pacing;
    Pace pace;
    Traffic traffic;
    const Costs *const *calls;
    const LoopCount *counts;
    Sums sums;
    Unfolded unfolded;
    NestMisses misses; /* if that has a nest */
} Job;

/* NULL unless the block calls a function that has been estimated. */
Summary *job_callee(const Job *job, uint32_t block);
/* A cost of the callee's, in the caller's terms. */
const Poly *job_with_arguments(const Job *job, const SurveyedBlock *call, const Poly *cost,
                               bool largest);
/* With the values that were given. */
Amount job_amount(const Job *job, const Poly *poly, bool round_up);
