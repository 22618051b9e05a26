/* Bounds that show only when the paths through a pass are taken one by one. */
#include "flow/loop/entry.h"

enum { WEIGHING_WORK = 8000, MAX_PATTERN_NEST = 4 };

typedef enum {
    PROOF_OF_HALVING,  /* of the distance to the exit */
    PROOF_OF_PATTERN,  /* flow/loop/patterns.h */
    PROOF_OF_SHARE,    /* a potential pays for the passes of one inner loop */
    PROOF_OF_WORKLOAD, /* or for all that is run */
} Proof;

static Fold prove_by_paths(Loop *l, Proof proof, const CfgLoop *tallied)
{
    Explorer *x = l->x;
    bool weighing = proof == PROOF_OF_WORKLOAD;
    bool shares = tallied || weighing;

    LogMark mark = log_mark(x->log);
    g_autoptr(State) second = loop_merged_copy(l, l->second);
    x->split_all = !weighing;
    x->weighing = weighing;
    x->tallied = tallied;
    x->deciding = proof == PROOF_OF_PATTERN;
    Induction induction = induction_probe(x, l->frame, l->loop, l->entry, second);
    Fold result = { .max = COUNT_UNBOUNDED };
    induction.seeks_share = shares;
    induction.seeks_pattern = proof == PROOF_OF_PATTERN;
    if (shares && l->latest)
        invariant_interpolate(&induction.invariant, l->latest);
    if (proof != PROOF_OF_HALVING || (induction.rankings->len > 0 && !induction.steady)) {
        result = induction_fold(&induction, (LinkList){ FLOW_NONE, FLOW_NONE },
                                shares ? l->later.passes : COUNT_UNBOUNDED,
                                weighing ? WEIGHING_WORK : 0);
        arrivals_free(result.exits);
        for (uint32_t e = mark.lengths[LOG_EVENTS]; e < log_count(x->log, LOG_EVENTS); e++)
            if (LOG_EVENT(x->log, e)->kind == EVENT_GAP ||
                LOG_EVENT(x->log, e)->kind == EVENT_INVALID)
                result = (Fold){ .max = COUNT_UNBOUNDED };
    }
    induction_clear(&induction);
    x->split_all = x->weighing = x->deciding = false;
    x->tallied = NULL;
    log_undo(x->log, &mark);
    return result;
}

static bool may_prove_by_paths(const Loop *l)
{
    return l->entry && l->second && !loop_is_hurried(l) && !l->x->weighing && !l->x->unwinding &&
           l->record->failed_proofs < 2 && !explorer_is_pressed(l->x);
}

/* The inner loop whose passes vary most within an entry. */
static const CfgLoop *likely_sharer(const Loop *l)
{
    const Log *log = l->x->log;
    const CfgLoop *sharer = NULL;
    uint64_t widest = 3;
    for (uint32_t e = l->episode + 1; e < log_count(log, LOG_EPISODES); e++) {
        const LogEpisode *inner = LOG_EPISODE(log, e);
        if (inner->loop && inner->loop != l->loop && !inner->flattened &&
            inner->max - inner->min > widest) {
            widest = inner->max - inner->min;
            sharer = inner->loop;
        }
    }
    return sharer;
}

/* What the entries into an inner loop come to, each at its own bound. */
static uint64_t unshared_total(const Loop *l, const CfgLoop *sharer)
{
    const Log *log = l->x->log;
    uint64_t total = 0;
    for (uint32_t e = l->episode + 1; e < log_count(log, LOG_EPISODES); e++) {
        const LogEpisode *inner = LOG_EPISODE(log, e);
        if (inner->loop != sharer || inner->first_visit == inner->end_visit)
            continue;
        uint64_t repeats = inner->total;
        for (uint32_t f = LOG_VISIT(log, inner->first_visit)->fold; f != l->x->fold;
             f = LOG_FOLD(log, f)->parent)
            repeats = count_mul(repeats, count_add(LOG_FOLD(log, f)->max, 1));
        total = count_add(total, repeats);
    }
    return total;
}

void loop_seek_shared_budget(Loop *l)
{
    bool promising = l->later.passes > 3 && l->later.passes != COUNT_UNBOUNDED && !l->x->probing &&
                     may_prove_by_paths(l);
    const CfgLoop *sharer = promising ? likely_sharer(l) : NULL;
    LogShare share = sharer ? prove_by_paths(l, PROOF_OF_SHARE, sharer).share : (LogShare){ 0 };
    if (share.loop &&
        (share.own > 0 || share_total(share, l->later.passes) < unshared_total(l, sharer)))
        l->share = share;
    bool weighs = promising && (l->strides || l->share.loop);
    if (weighs)
        l->workload = prove_by_paths(l, PROOF_OF_WORKLOAD, NULL).workload;
    l->record->failed_proofs += (sharer || weighs) && !l->share.loop && !l->workload.proven;
}

void loop_lower_cap_by_paths(Loop *l, uint64_t estimate)
{
    if (!may_prove_by_paths(l))
        return;
    uint64_t bound = prove_by_paths(l, PROOF_OF_HALVING, NULL).max;
    l->record->failed_proofs += bound >= estimate && l->record->failed_proofs == 0;
    loop_lower_cap(l, bound);
}

uint64_t loop_bound_by_pattern(Loop *l)
{
    const Explorer *x = l->x;
    if (!l->entry || x->probing || x->split_all || x->weighing || x->unwinding ||
        l->record->failed_patterns >= 2 ||
        cfg_nest_size(l->frame->function, l->loop) > MAX_PATTERN_NEST || explorer_is_starved(x))
        return COUNT_UNBOUNDED;
    const uint64_t bound = prove_by_paths(l, PROOF_OF_PATTERN, NULL).max;
    l->record->failed_patterns += bound == COUNT_UNBOUNDED;
    return bound;
}
