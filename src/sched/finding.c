#include "sched/finding.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    const char *name, *claim;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_BOUND] = { "bound", "The code has a bound." },
    [FINDING_DEADLINE] = { "deadline", "Every job ends by its deadline." },
    [FINDING_DEMAND] = { "demand",
                         "No interval holds more work than there is time for under EDF." },
    [FINDING_LATENCY] = { "latency", "The interrupt's handler starts within the limit." },
    [FINDING_STACK] = { "stack", "The stack is large enough." },
    [FINDING_MEMORY] = { "memory", "The code never touches the forbidden memory." },
    [FINDING_ANNOTATION] = { "annotation", "No annotation is marked unproven." },
    [FINDING_EVIDENCE] = { "evidence", "The target's timing is known as well as the system asks." },
    [FINDING_SIMULATION] = { "simulation", "No simulated job took longer than its bound." },
};

const char *finding_kind_name(FindingKind kind)
{
    return kinds[kind].name;
}

const char *finding_kind_claim(FindingKind kind)
{
    return kinds[kind].claim;
}

size_t findings_failed(Findings findings)
{
    size_t failed = 0;
    for (size_t i = 0; i < findings.count; i++)
        failed += !findings.items[i].passed;
    return failed;
}

const char *finding_time(Arena *arena, uint64_t cycles, uint64_t clock_hz)
{
    const char *count = arena_printf(arena, "%" PRIu64 " cycle%s", cycles, cycles == 1 ? "" : "s");
    if (clock_hz == 0)
        return count;
    const double seconds = (double)cycles / (double)clock_hz;
    const int unit = (seconds < 1) + (seconds < 1e-3);
    const double time = seconds * (const double[]){ 1, 1e3, 1e6 }[unit];
    const double last_digit = cycles ? pow(10, floor(log10(time)) - 3) : 1;
    /* Rounded up, so that the time shown for a bound is a bound too. */
    return arena_printf(arena, "%s (%.4g %s)", count,
                        fabs(ceil(time / last_digit - 1e-9)) * last_digit,
                        (const char *const[]){ "s", "ms", "us" }[unit]);
}
