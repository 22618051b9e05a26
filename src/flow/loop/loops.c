/* Opens an entry into a loop, has it covered, and logs its bounds. */
#include "flow/loop/entry.h"
#include "flow/loop/unwind.h"

State *loop_merged_copy(const Loop *l, const States *states)
{
    g_autoptr(States) copies = states_copy(states);
    for (guint i = 0; i < copies->len; i++)
        states_at(copies, i)->links.first = FLOW_NONE;
    partition_merge_all(l->x, copies, loop_live_at_header(l));
    return g_ptr_array_steal_index(copies, 0);
}

static LoopRecord *record_of(Explorer *x, const Frame *frame, const CfgLoop *loop)
{
    LoopRecord *record = g_hash_table_lookup(x->loop_records, loop);
    if (!record) {
        record = ARENA_NEW(x->scratch, LoopRecord, 1);
        record->odometers = odometer_find(x->arena, frame->function, loop, &x->machine.isa->abi);
        g_hash_table_insert(x->loop_records, (gpointer)loop, record);
    }
    return record;
}

static State *entry_state(const Loop *l)
{
    States *const *pending = l->frame->pending;
    for (uint32_t b = l->loop->header + 1; b < l->loop->end; b++)
        if (pending[b])
            return NULL;
    return loop_merged_copy(l, pending[l->loop->header]);
}

void loops_run(Explorer *x, Frame *frame, const CfgLoop *loop)
{
    const uint64_t limit = x->work_limit;
    const uint64_t end = x->request->runs_through ? x->most_work : limit;
    Loop l = {
        .x = x,
        .frame = frame,
        .loop = loop,
        .record = record_of(x, frame, loop),
        .cap = unwind_recall(x, frame, loop),
        .start_work = x->work,
        .allowance = MAX((end - MIN(end, x->work)) / 4 * 3, MIN_ALLOWANCE),
        .first = { .exits = arrivals_new(), .first_exit = COUNT_UNBOUNDED },
        .later = { .exits = arrivals_new(), .first_exit = COUNT_UNBOUNDED },
        .origin = FLOW_BY_EXECUTION,
    };
    LogEpisode opened = { .parent = x->episode,
                          .context = frame->context,
                          .loop = loop,
                          .first_visit = log_count(x->log, LOG_VISITS) };
    loop_start_odometers(&l, &opened);
    x->episode = l.episode = log_add(x->log, LOG_EPISODES, &opened);
    l.entry = entry_state(&l);
    loop_read_annotations(&l);
    bool hurried = frame->hurried;
    if (x->request->runs_through || !loop_unroll_nest(&l))
        loop_run_passes(&l);
    frame->hurried = hurried;

    LogEpisode *episode = LOG_EPISODE(x->log, l.episode);
    episode->end_visit = log_count(x->log, LOG_VISITS);
    episode->max = episode->total = l.later.passes;
    episode->min = MIN(MIN(l.first.first_exit, l.later.first_exit), episode->max);
    episode->origin = l.capped && !l.cap_fact ? FLOW_BY_INDUCTION : l.origin;
    episode->share = l.share;
    episode->workload = l.workload;
    loop_judge_annotations(&l, episode, l.first.exits->len + l.later.exits->len == 0);
    x->episode = opened.parent;
    loop_stop_odometers(&l);
    x->work_limit = limit;

    arrivals_move(x, frame, l.first.exits, l.later.exits);
    for (guint i = 0; i < l.first.exits->len; i++)
        walk_send(x, frame, g_array_index(l.first.exits, Arrival, i));
    g_array_unref(l.first.exits);
    g_array_unref(l.later.exits);
    states_free(l.later.back);
    states_free(l.second);
    state_free(l.entry);
    state_free(l.latest);
}
