/* sim/metrics.h - Figures derived from a run's events. */
#pragma once
#include "sim/pmu.h"

/* The sum of some events divided by the sum of others. */
typedef struct {
    const char *key; /* "cpi" */
    const char *title, *short_title;
    PmuSet part, whole;
    bool is_share; /* from 0 to 1 */
} Metric;

const Metric *metrics_list(size_t *count);
/* Whether a target with these events has it. */
bool metric_applies(const Metric *metric, PmuSet events);
uint64_t pmu_sum(const PmuCounts *counts, PmuSet events);

typedef struct {
    bool known;
    double picojoules[PMU_EVENT_COUNT]; /* of one event */
} EnergyModel;

/* From the target's costs. False, with the reason in `diag`, if one is of no event of the target.
 */
bool energy_model_read(Arena *arena, const Core *core, EnergyModel *model, Diag *diag);
double energy_estimate_picojoules(const EnergyModel *model, const PmuCounts *counts);
