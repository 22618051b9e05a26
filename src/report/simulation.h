/* report/simulation.h - What `simulate` found, and the events that a target counts. */
#pragma once
#include <stdio.h>

#include "report/format.h"
#include "sim/measure.h"
#include "sim/metrics.h"

typedef struct {
    const Core *core;
    SimOutcome outcome;
    uint32_t pc;
    const char
        *unmeasured; /* where the first instruction beyond the target's evidence is, or NULL */
    const PmuCounts *counts;
    PmuSet events; /* those asked for, or 0 */
    const EnergyModel *energy;
    const Measurement *measured;
    size_t measured_count;
    const char *output; /* the start of what the program printed */
} SimulationReport;

/* As text, JSON or CSV. */
void report_simulation(FILE *out, ReportFormat format, const SimulationReport *report);
void report_event_list(FILE *out, ReportFormat format, const Core *core);
