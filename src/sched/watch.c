#include "sched/watch.h"

#define NO_JOB UINT64_MAX
/* An sp that is further than this from a job's own is on another stack. */
enum { MAX_FRAME_BYTES = 1 << 16 };

typedef struct {
    const CheckTask *task;
    const Requests *requests; /* NULL if its releases cannot be seen */
    uint64_t period;          /* of those */
    bool serves_each;         /* of them; otherwise a job belongs to the latest */
    GHashTable *exits;        /* the addresses of the instructions that may end a job */

    uint64_t served;  /* requests */
    uint64_t arrival; /* of the job that is running, or NO_JOB */
    uint64_t start;
    uint32_t lowest_final_sp;
    CheckObserved observed;
} Track;

struct Watch {
    SimObserver observer;
    Track *tracks;
    size_t count;
    Reg sp;
    GArray *jobs;
    bool is_returning;
    CheckJob returning; /* it ends with the exception's return */
};

uint32_t watch_source(const CheckResult *result, size_t task)
{
    const SystemTask *spec = result->tasks[task].spec;
    const uint32_t source = spec->kind == TASK_INTERRUPT ? (uint32_t)task : spec->released_by;
    return source != SYSTEM_NONE && result->tasks[source].spec->line != SYSTEM_NONE ? source
                                                                                    : SYSTEM_NONE;
}

static uint64_t arrival_of(const Track *track, uint64_t request)
{
    return track->requests->first + request * track->period;
}

static uint64_t release_of(const Track *track, uint64_t request)
{
    return MAX(arrival_of(track, request), track->requests->first + track->requests->late);
}

static void start_job(Track *track, uint64_t now)
{
    const uint64_t earliest = track->served;
    while (track->requests && track->served < track->requests->count &&
           release_of(track, track->served) <= now)
        track->served++;
    track->arrival = track->start = now;
    if (track->served == earliest)
        return;
    const uint64_t request = track->serves_each ? earliest : track->served - 1;
    track->arrival = arrival_of(track, request);
    track->observed.max_latency =
        MAX(track->observed.max_latency, now - release_of(track, request));
}

static void end_job(Watch *watch, CheckJob job)
{
    CheckObserved *observed = &watch->tracks[job.task].observed;
    const uint64_t cycles = job.end - job.arrival;
    g_array_append_val(watch->jobs, job);
    observed->min = observed->jobs++ == 0 ? cycles : MIN(observed->min, cycles);
    observed->max = MAX(observed->max, cycles);
    observed->mean += ((double)cycles - observed->mean) / (double)observed->jobs;
}

/* A function that ends a job by a tail call may also be called within it, with a lower sp. */
static bool ends_job(const Track *track, const SimStep *step)
{
    if (!g_hash_table_contains(track->exits, GUINT_TO_POINTER(step->insn->address)))
        return false;
    if (track->task->stop != SYSTEM_NONE)
        return step->next_pc == track->task->stop;
    return step->taken && step->sp - track->lowest_final_sp < MAX_FRAME_BYTES;
}

static void retired(void *context, const SimStep *step)
{
    Watch *watch = context;
    for (Track *track = watch->tracks; track < watch->tracks + watch->count; track++) {
        if (track->exits && track->arrival == NO_JOB &&
            step->insn->address == track->task->address) {
            start_job(track, step->cycles - step->cost->cycles);
            track->lowest_final_sp = step->sp + ((step->insn->writes & REG_BIT(watch->sp)) != 0);
        }
        if (track->arrival == NO_JOB || !ends_job(track, step))
            continue;
        const CheckJob job = { (uint32_t)(track - watch->tracks), track->arrival, track->start,
                               step->cycles };
        if (step->leaves_exception) {
            watch->is_returning = true;
            watch->returning = job;
        } else {
            end_job(watch, job);
        }
        track->arrival = NO_JOB;
    }
}

/* A tail chain is the next handler's entry. */
static void paused(void *context, const SimPause *pause)
{
    Watch *watch = context;
    if (!watch->is_returning || pause->sleep || pause->phase == EXCEPTION_LAZY_SAVE)
        return;
    watch->returning.end =
        pause->cycles - (pause->phase == EXCEPTION_RETURN ? 0 : pause->events->of[PMU_CYCLES]);
    end_job(watch, watch->returning);
    watch->is_returning = false;
}

static bool wants(void *context, const Insn *insn)
{
    const Watch *watch = context;
    for (const Track *track = watch->tracks; track < watch->tracks + watch->count; track++)
        if (track->exits && (insn->address == track->task->address ||
                             g_hash_table_contains(track->exits, GUINT_TO_POINTER(insn->address))))
            return true;
    return false;
}

/* NULL if the end of a job cannot be told. */
static GHashTable *find_exits(Arena *arena, const CheckTask *task)
{
    if (!task->bound || task->spec->kind == TASK_BACKGROUND)
        return NULL;
    const FlowResult *flow = task->bound->flow;
    GHashTable *exits = arena_hash_table(arena, NULL, NULL);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++) {
        if (edge->to == FLOW_NONE && edge->kind == FLOW_EDGE_OPAQUE && task->stop != SYSTEM_NONE)
            return NULL;
        if (edge->to == FLOW_NONE)
            g_hash_table_add(
                exits, GUINT_TO_POINTER(cfg_last_insn(flow->nodes[edge->from].block)->address));
    }
    return exits;
}

Watch *watch_new(Arena *arena, const CheckResult *result, const Requests *requests)
{
    Watch *watch = ARENA_NEW(arena, Watch, 1);
    *watch = (Watch){
        .observer = { .context = watch, .wants = wants, .retired = retired, .paused = paused },
        .tracks = ARENA_NEW(arena, Track, result->task_count),
        .count = result->task_count,
        .jobs = arena_array(arena, sizeof(CheckJob)),
        .sp = result->request.isa->abi.sp,
    };
    for (size_t i = 0; i < result->task_count; i++) {
        const uint32_t source = watch_source(result, i);
        Track *track = &watch->tracks[i];
        *track = (Track){ .task = &result->tasks[i],
                          .exits = find_exits(arena, &result->tasks[i]),
                          .arrival = NO_JOB,
                          .observed.from_start = source == SYSTEM_NONE };
        if (source != SYSTEM_NONE && track->exits) {
            track->requests = &requests[source];
            track->period = result->tasks[source].period;
            track->serves_each = track->period == track->task->period;
        }
    }
    return watch;
}

const SimObserver *watch_observer(const Watch *watch)
{
    return &watch->observer;
}

const GArray *watch_jobs(const Watch *watch)
{
    return watch->jobs;
}

CheckObserved watch_result(const Watch *watch, size_t task, uint64_t end)
{
    const Track *track = &watch->tracks[task];
    CheckObserved observed = track->observed;
    uint64_t oldest = track->arrival;
    if (oldest == NO_JOB && track->serves_each && track->served < track->requests->count)
        oldest = arrival_of(track, track->served);
    observed.max = MAX(observed.max, end - MIN(end, oldest));
    return observed;
}
