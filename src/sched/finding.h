/* sched/finding.h - One thing that was checked, and how it came out. */
#pragma once
#include "base/diag.h"

typedef enum {
    FINDING_BOUND, /* the code has one */
    FINDING_DEADLINE,
    FINDING_DEMAND,
    FINDING_LATENCY,
    FINDING_STACK,
    FINDING_MEMORY,
    FINDING_ANNOTATION,
    FINDING_EVIDENCE,
    FINDING_SIMULATION,
    FINDING_KIND_COUNT,
} FindingKind;

typedef struct {
    FindingKind kind;
    const char *subject; /* a task's name, mostly; unique among those of its kind */
    bool passed;
    const char *message; /* one sentence, with the figures, and with no full stop */
    const char *remedy;  /* may be NULL */
    DiagPlace place;
} Finding;

typedef struct {
    const Finding *items;
    size_t count;
} Findings;

/* A stable word: "deadline". */
const char *finding_kind_name(FindingKind kind);
/* What a finding of that kind says if it passes, as a sentence. */
const char *finding_kind_claim(FindingKind kind);
size_t findings_failed(Findings findings);
/* For a message: "12000 cycles (71.43 us)". `clock_hz` may be 0. */
const char *finding_time(Arena *arena, uint64_t cycles, uint64_t clock_hz);
