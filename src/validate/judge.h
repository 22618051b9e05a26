/* validate/judge.h - Follows the calls of one entry in one simulator, and records each verdict. */
#pragma once
#include "validate/call_check.h"
#include "validate/validate.h"

typedef struct {
    ValidatedEntry *entry;
    const ValidateOptions *options;
    ClaimLog log;
    CallCheck *check; /* NULL if claims are not checked */

    RunLabel label;
    bool interrupted;
    bool in_service; /* the latest instruction asked for a trap or a sleep */
    uint32_t traps;  /* such traps whose handlers have not returned */
} Judge;

Judge *judge_new(Arena *arena, Sim *sim, ValidatedEntry *entry, const ValidateOptions *options);
/* `site` is the address of the call, or FLOW_NONE. */
void judge_begin(Judge *judge, RunLabel label, uint32_t site);
void judge_step(Judge *judge, const SimStep *step, bool returns);
void judge_pause(Judge *judge, const SimPause *pause);
void judge_returned(Judge *judge, uint64_t cycles);
/* The run ended `cycles` into the call. */
void judge_abandoned(Judge *judge, uint64_t cycles);
