/* profile/probe.h - Turns a simulated run into a trace. */
#pragma once
#include "profile/trace.h"
#include "sim/sim.h"

/* A variable of 1, 2 or 4 bytes within one word; of 0 if there is none. */
typedef struct {
    uint32_t address, bytes;
} ProbeVariable;

typedef struct {
    TraceLevel level;
    const PmuEvent *events; /* the trace's metrics, PMU_CYCLES first */
    size_t event_count;
    ProbeVariable task;   /* holds the running task's id */
    ProbeVariable marker; /* each store to it is a mark: a number, or the address of a string */
} ProbeSpec;

typedef struct Probe Probe;

/* Observes the simulator from now on. */
Probe *probe_attach(Arena *arena, Sim *sim, const ProbeSpec *spec, TraceSink *sink);
/* Between two calls of sim_run(). Sends TRACE_NO_POINT, so that sinks learn the time. While it
 * skims it follows only calls and cycles, which is quick, for a part that will be dropped. */
void probe_skim(Probe *probe, bool skim);
/* Ends the trace, once the run is over. */
void probe_finish(Probe *probe, Diag *diag);
