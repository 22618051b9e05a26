#include "report/run_logs.h"

#include <inttypes.h>

typedef struct {
    Sim *sim;
    FILE *out;
    bool started;
    uint64_t last_cycle;
    SimObserver observer;
} Log;

static void write_retirement(void *context, const SimStep *step)
{
    Log *log = context;
    const uint64_t delta = log->started ? step->cycles - log->last_cycle : 0;
    log->started = true;
    log->last_cycle = step->cycles;
    if (fprintf(log->out, "%08" PRIx32 " %" PRIu64 "\n", step->insn->address, delta) < 0)
        sim_stop(log->sim);
}

static void write_reference(const Log *log, char kind, uint32_t address, uint32_t bytes)
{
    if (fprintf(log->out, "%c %" PRIx32 " %" PRIx32 "\n", kind, address, bytes) < 0)
        sim_stop(log->sim);
}

static void write_din(void *context, const SimStep *step)
{
    write_reference(context, 'i', step->insn->address, step->insn->bytes);
    for (const SimAccess *it = step->accesses; it < step->accesses + step->access_count; it++)
        write_reference(context, it->store ? 'w' : 'r', it->address, it->bytes);
}

static void start(Arena *arena, Sim *sim, FILE *out, void (*write)(void *, const SimStep *))
{
    Log *log = ARENA_NEW(arena, Log, 1);
    *log = (Log){
        .sim = sim,
        .out = out,
        .observer = { .context = log, .detailed = true, .retired = write },
    };
    sim_add_observer(sim, &log->observer);
}

void run_log_retirements(Arena *arena, Sim *sim, FILE *out)
{
    start(arena, sim, out, write_retirement);
}

void run_log_din(Arena *arena, Sim *sim, FILE *out)
{
    start(arena, sim, out, write_din);
}
