#include "sim/metrics.h"

#define E(name) PMU_BIT(PMU_##name)

/* clang-format off */
static const Metric metrics[] = {
    { "cpi", "cycles per instruction", "CPI", E(CYCLES), E(INSTRUCTIONS), false },
    { "peak_share", "share of peak rate reached", "Of peak", E(ISSUE_CYCLES), E(CYCLES), true },
    { "memory_share", "time lost to memory", "Memory",
      E(STALL_DATA) | E(STALL_FETCH) | E(STALL_REPLAY), E(CYCLES), true },
    { "pipeline_share", "time lost to the pipeline", "Pipeline",
      E(STALL_FLOW) | E(STALL_INTERLOCK) | E(STALL_UNIT), E(CYCLES), true },
    { "accesses_per_operation", "data accesses per operation", "Accesses/op",
      E(DATA_READS) | E(DATA_WRITES),
      E(ALU_INSTRUCTIONS) | E(MULTIPLY_INSTRUCTIONS) | E(DIVIDE_INSTRUCTIONS) | E(FLOAT_INSTRUCTIONS),
      false },
    { "misprediction_rate", "branches mispredicted", "Mispredicted",
      E(MISPREDICTIONS), E(BRANCH_INSTRUCTIONS), true },
    { "icache_hit_rate", "instruction cache hit rate", "Icache hits",
      E(ICACHE_HITS), E(ICACHE_ACCESSES), true },
    { "dcache_hit_rate", "data cache hit rate", "Dcache hits",
      E(DCACHE_HITS), E(DCACHE_ACCESSES), true },
    { "l2_hit_rate", "second-level hit rate", "L2 hits", E(L2_HITS), E(L2_ACCESSES), true },
};
/* clang-format on */

const Metric *metrics_list(size_t *count)
{
    *count = G_N_ELEMENTS(metrics);
    return metrics;
}

bool metric_applies(const Metric *metric, PmuSet events)
{
    return (metric->part & events) != 0 && (metric->whole & events) != 0;
}

uint64_t pmu_sum(const PmuCounts *counts, PmuSet events)
{
    uint64_t sum = 0;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        sum += events & PMU_BIT(event) ? counts->of[event] : 0;
    return sum;
}

bool energy_model_read(Arena *arena, const Core *core, EnergyModel *model, Diag *diag)
{
    const Target *target = core_target(core);
    *model = (EnergyModel){ .known = target->energy_count > 0 };
    for (size_t i = 0; i < target->energy_count; i++) {
        const EnergyCost *cost = &target->energy[i];
        Diag *why = diag_new(arena);
        PmuEvent event = 0;
        if (!pmu_find_event(arena, core, cost->event, &event, why)) {
            diag_add(diag, DIAG_BAD_INPUT, cost->place, diag_at(why, 0)->remedy, "energy.%s: %s",
                     cost->event, diag_at(why, 0)->cause);
            return false;
        }
        model->picojoules[event] = cost->picojoules;
    }
    return true;
}

double energy_estimate_picojoules(const EnergyModel *model, const PmuCounts *counts)
{
    double sum = 0;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        sum += model->picojoules[event] * (double)counts->of[event];
    return sum;
}
