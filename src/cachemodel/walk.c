#include "cachemodel/walk.h"

#include "cachemodel/pointers.h"
#include "cachemodel/sweep.h"

enum { COUNTER_NOT_TAKEN = 0x3, COUNTER_TAKEN = 0xc }; /* the values that predict each */

typedef struct {
    const Usage *usage;
    const Probes *probes;
    const FlowResult *flow;
    Layout layout;
    Sweeps *sweeps;
    Pointers *pointers;
    Phases *phases;
    Rivals *rivals;
    Conflicts *conflicts;
    GArray *evicted;
    ProbeCounts *counts;
    Contents **before; /* by visit: what those that lead to it have left so far, or NULL */

    uint32_t root;
    /* While the end of a fold is set, its contents are still being sought and nothing counts. */
    uint32_t fold_end;
    bool unsettled;
} Walk;

/* One probe in one visit. */
typedef struct {
    const Visit *visit;
    const Probe *probe;
    bool taken;
    bool certain;
    uint64_t min_runs;
} Event;

static bool is_counting(const Walk *walk)
{
    return walk->fold_end == 0;
}

static ProbeCounts *counts_of(const Walk *walk, const Event *event)
{
    return &walk->counts[event->probe - walk->probes->probes];
}

static uint64_t per_call(const Walk *walk, uint64_t runs)
{
    return count_mul(runs, walk->usage->scopes->root_runs[walk->root]);
}

static void count_level(const Walk *walk, const Event *event, uint32_t level, Finding finding,
                        uint64_t misses)
{
    LevelCounts *counts = &counts_of(walk, event)->levels[level];
    counts->may_hit |= finding.may_hit;
    if (!finding.may_miss)
        return;
    counts->may_miss = count_add(counts->may_miss, misses);
    counts->may_miss_in_all = count_add(counts->may_miss_in_all, per_call(walk, misses));
    if (!finding.may_hit && event->certain)
        counts->must_miss = count_add(counts->must_miss, event->min_runs);
}

static void count_answers(const Walk *walk, const Event *event, AnswerSet answers)
{
    ProbeCounts *counts = counts_of(walk, event);
    counts->answers |= answers;
    counts->runs = count_add(counts->runs, event->visit->max_runs);
}

static AnswerSet outcomes_of(Finding finding, const CacheSpec *spec)
{
    return (finding.may_hit ? 1U << OUTCOME_HIT : 0) | (finding.may_miss ? 1U << OUTCOME_MISS : 0) |
           (finding.may_miss && spec->write_back ? 1U << (OUTCOME_MISS | OUTCOME_WRITE_BACK) : 0);
}

/* Each of `first` together with each of the second level's `second`. */
static AnswerSet outcomes_combined(AnswerSet first, AnswerSet second)
{
    AnswerSet answers = 0;
    for (; second; second &= second - 1)
        answers |= first << (__builtin_ctz(second) << OUTCOME_LEVEL_BITS);
    return answers;
}

static void note_phase(const Walk *walk, const Event *event, uint32_t level, const Lookup *lookup,
                       Finding finding, uint64_t misses)
{
    const uint32_t fold = event->visit->fold;
    PhaseAccess access = {
        .item = phase_item((uint32_t)(event->probe - walk->probes->probes), level),
        .table = probe_table(walk->probes, event->probe, level),
        .lookup = lookup,
        .finding = finding,
        .misses = misses,
        .passes =
            fold == FLOW_NONE ? 1 : walk->flow->visits[walk->flow->folds[fold].first].max_runs,
        .on_every_path = fold == FLOW_NONE && event->min_runs > 0,
        .partner = GROUP_END,
    };
    if (lookup->places && finding.may_miss &&
        (finding.hitting_bases != 0 || lookup->lines.count > PHASE_MAX_LINES))
        access.misses = pointers_family_misses(walk->pointers, lookup, finding, access.table,
                                               access.item, &access.partner);
    phases_note(walk->phases, &access);
}

static void note_rival(const Walk *walk, const Event *event, uint32_t level, const Lookup *lookup,
                       SweepMisses misses)
{
    const bool runs_once = walk->root == 0 && walk->usage->scopes->root_runs[0] == 1;
    const bool own_frame = !runs_once && probe_is_data(event->probe) &&
                           event->visit->data.accesses[event->probe->item].address.on_stack;
    const RivalAccess access = {
        .item = phase_item((uint32_t)(event->probe - walk->probes->probes), level),
        .table = probe_table(walk->probes, event->probe, level),
        .lookup = lookup,
        .lines = own_frame ? usage_lines(walk->usage, event->probe, level) : lookup->lines,
        .misses = per_call(walk, misses.in_all),
        .misses_in_a_set = per_call(walk, misses.in_a_set),
        .in_order = runs_once && event->visit->fold == FLOW_NONE,
    };
    rivals_note(walk->rivals, &access);
}

static void note_conflicts(const Walk *walk, const Event *event, uint32_t table,
                           const Lookup *lookup, uint64_t misses)
{
    const Probe *probe = event->probe;
    if (misses == 0 && lookup->evicted->len == 0)
        return;
    const FlowAddress address =
        probe_is_data(probe)
            ? event->visit->data.accesses[probe->item].address
            : (FlowAddress){ range_constant(walk->probes->sites[probe->site].address), false };
    conflicts_note(walk->conflicts, table, address, lookup->lines, per_call(walk, misses),
                   lookup->evicted);
    g_array_set_size(lookup->evicted, 0);
}

/* `misses` is the most that the level can miss, and is lowered to what it may. */
static Finding look_up(Walk *walk, Contents *contents, Event *event, uint32_t level,
                       uint64_t *misses)
{
    const Probe *probe = event->probe;
    const uint32_t index = probe_table(walk->probes, probe, level);
    const TableLayout *table = &walk->layout.tables[index];
    Lookup lookup = {
        .lines = probe_lines(walk->probes, probe, level, &event->visit->data, walk->root),
        .fill = probe_fill(walk->probes, probe, level),
        .dirties = probe->kind == ASK_STORE && level == 0 && table->geometry->spec->write_back,
        .evicted = is_counting(walk) && index != TABLE_BTB ? walk->evicted : NULL,
    };
    if (lookup.lines.count == 0)
        return (Finding){ 0 };
    lookup.certain = event->certain;
    event->certain &= !lookup.lines.uncached_too;
    if (probe_is_data(probe) && event->visit->fold == FLOW_NONE)
        pointers_locate(walk->pointers, walk->probes, &event->visit->data.accesses[probe->item],
                        probe->address, &lookup);
    const Finding finding = lookup_apply(contents, table, &lookup);
    if (!is_counting(walk))
        return finding;
    SweepMisses swept = { COUNT_UNBOUNDED, COUNT_UNBOUNDED };
    if (finding.may_miss && probe_is_data(probe) && event->visit->fold != FLOW_NONE)
        swept = sweep_misses(walk->sweeps, walk->root, event->visit, probe, level);
    *misses = MIN(*misses, swept.in_all);
    if (finding.may_miss && lookup.fill != FILL_NEVER)
        note_rival(walk, event, level, &lookup,
                   (SweepMisses){ *misses, MIN(*misses, swept.in_a_set) });
    if (finding.may_miss && lookup.places) {
        const uint32_t item = phase_item((uint32_t)(probe - walk->probes->probes), level);
        count_level(walk, event, level, finding,
                    pointers_own_misses(walk->pointers, &lookup, finding, item));
    } else {
        count_level(walk, event, level, finding, *misses);
    }
    note_phase(walk, event, level, &lookup, finding, *misses);
    if (lookup.evicted)
        note_conflicts(walk, event, index, &lookup,
                       finding.may_miss && lookup.fill != FILL_NEVER ? *misses : 0);
    return finding;
}

static void flush(const Walk *walk, Contents *contents, const Event *event)
{
    const uint32_t table = probe_table(walk->probes, event->probe, 0);
    lookup_flush(contents, &walk->layout.tables[table], event->certain,
                 is_counting(walk) ? walk->evicted : NULL);
    phases_cut_table(walk->phases, table);
    if (!is_counting(walk))
        return;
    rivals_note_flush(walk->rivals, table, per_call(walk, event->visit->max_runs));
    const uint32_t site = event->probe->site;
    conflicts_note_flush(walk->conflicts, table,
                         site_insn(walk->flow, &walk->probes->sites[site])->address,
                         walk->probes->accesses[site].purpose, walk->evicted);
    g_array_set_size(walk->evicted, 0);
}

static void access_tables(Walk *walk, Contents *contents, Event *event)
{
    const Probes *probes = walk->probes;
    const Probe *probe = event->probe;
    const CacheSpec *first = probes->tables[probe_table(probes, probe, 0)].spec;
    uint64_t misses = event->visit->max_runs;
    const Finding near = look_up(walk, contents, event, 0, &misses);
    AnswerSet answers = outcomes_of(near, first);
    if (answers == 0)
        return;
    const bool writes_through = probe->kind == ASK_STORE && !first->write_back;
    if (probe_levels(probes, probe) > 1 && (near.may_miss || writes_through)) {
        const AnswerSet stopping = writes_through ? 0 : answers & 1U << OUTCOME_HIT;
        event->certain &= stopping == 0;
        misses = writes_through ? event->visit->max_runs : misses;
        const Finding far = look_up(walk, contents, event, 1, &misses);
        const CacheSpec *second = probes->tables[probe_table(probes, probe, 1)].spec;
        answers = stopping | outcomes_combined(answers ^ stopping, outcomes_of(far, second));
    }
    if (!is_counting(walk))
        return;
    count_answers(walk, event, answers);
    ProbeCounts *counts = counts_of(walk, event);
    if (probe->kind == ASK_STORE && !near.already_dirty)
        counts->dirtying = count_add(counts->dirtying, per_call(walk, event->visit->max_runs));
}

static void predict_direction(Walk *walk, Contents *contents, const Event *event)
{
    const uint32_t entries = core_target(walk->probes->request->core)->predictor.bimodal_entries;
    const uint32_t index = event->probe->address / 2 & (entries - 1);
    const uint8_t values = contents_counter(contents, index);
    const uint8_t right = event->taken ? COUNTER_TAKEN : COUNTER_NOT_TAKEN;
    const Finding finding = { .may_hit = values & right, .may_miss = values & ~right };
    const int up = (values << 1 & 0xf) | (values & 0x8);
    const int down = values >> 1 | (values & 0x1);
    contents_set_counter(contents, index, (uint8_t)(event->taken ? up : down));
    if (is_counting(walk)) {
        count_level(walk, event, 0, finding, event->visit->max_runs);
        count_answers(walk, event, (finding.may_hit ? 1U : 0) | (finding.may_miss ? 2U : 0));
    }
}

static void run_probes(Walk *walk, Contents *contents, ProbeSpan span, Event event)
{
    const FlowData *data = &event.visit->data;
    for (uint32_t i = span.first; i < span.end; i++) {
        const Probe *probe = event.probe = &walk->probes->probes[i];
        const bool if_run = probe->when == SITE_IF_RUN;
        const bool may_happen = probe->guard & (if_run ? data->may_run : data->may_skip);
        const bool may_not = probe->guard & (if_run ? data->may_skip : data->may_run);
        if (may_not && !may_happen)
            continue;
        event.certain = probe->certain && !may_not;
        if (probe->kind == ASK_DIRECTION)
            predict_direction(walk, contents, &event);
        else if (probe_is_flush(probe))
            flush(walk, contents, &event);
        else
            access_tables(walk, contents, &event);
    }
}

static void pass_through_root(const Walk *walk, Contents *contents, uint32_t root)
{
    for (uint32_t t = 0; t < TAGGED_TABLE_COUNT; t++)
        if (walk->usage->footprints[t])
            lookup_footprint(contents, &walk->layout.tables[t],
                             usage_of_root(walk->usage, t, root));
    contents_forget_counters(contents);
}

static void pass_unknown_code(const Walk *walk, const Visit *visit, Contents *contents)
{
    contents_forget(contents);
    for (uint32_t table = 0; is_counting(walk) && table < TAGGED_TABLE_COUNT; table++)
        rivals_note_flush(walk->rivals, table, per_call(walk, visit->max_runs));
}

/* A shared root leaves by whichever of these edges leads to its caller. */
static void leave_root(Walk *walk, const Visit *visit, const Contents *contents)
{
    const FlowNode *node = &walk->flow->nodes[visit->node];
    for (uint32_t e = 0; e < node->out_count; e++) {
        const FlowEdge *edge = &walk->flow->edges[node->out_edges[e]];
        if (edge->kind != FLOW_EDGE_RETURN && edge->kind != FLOW_EDGE_OPAQUE)
            continue;
        Contents *copy = contents_copy(contents);
        run_probes(walk, copy, walk->probes->of_edge[node->out_edges[e]],
                   (Event){ visit, .taken = edge->taken });
        if (edge->kind == FLOW_EDGE_OPAQUE)
            pass_unknown_code(walk, visit, copy);
        contents_free(copy);
    }
}

/* Takes `contents` over. */
static void follow_edge(Walk *walk, uint32_t from, const VisitEdge *edge, Contents *contents)
{
    const Visit *visit = &walk->flow->visits[from];
    if (edge->edge == FLOW_NONE) {
        leave_root(walk, visit, contents);
        contents_free(contents);
        return;
    }
    const FlowEdge *flow_edge = &walk->flow->edges[edge->edge];
    const Event event = { visit, .taken = flow_edge->taken,
                          .min_runs = visit->edge_count == 1 ? visit->min_runs : 0 };
    run_probes(walk, contents, walk->probes->of_edge[edge->edge], event);
    if (flow_edge->kind == FLOW_EDGE_OPAQUE)
        pass_unknown_code(walk, visit, contents);
    if (edge->through_root != FLOW_NONE)
        pass_through_root(walk, contents, edge->through_root);
    if (flow_edge->kind == FLOW_EDGE_OPAQUE || edge->through_root != FLOW_NONE)
        phases_cut(walk->phases);

    const bool wanted = is_counting(walk) ? edge->to > from : edge->to < walk->fold_end;
    if (edge->to == FLOW_NONE || !wanted) {
        contents_free(contents);
    } else if (!walk->before[edge->to]) {
        walk->before[edge->to] = contents;
    } else {
        walk->unsettled |= contents_join(walk->before[edge->to], contents) && edge->to <= from;
        contents_free(contents);
    }
}

static void pass_visit(Walk *walk, uint32_t index)
{
    const Visit *visit = &walk->flow->visits[index];
    const bool heads_fold =
        visit->fold != FLOW_NONE && walk->flow->folds[visit->fold].first == index;
    if (!walk->before[index])
        return;
    Contents *contents = heads_fold && !is_counting(walk) ? contents_copy(walk->before[index])
                                                          : g_steal_pointer(&walk->before[index]);
    run_probes(walk, contents, walk->probes->of_node[visit->node],
               (Event){ visit, .min_runs = visit->min_runs });
    for (uint32_t e = 0; e < visit->edge_count; e++)
        follow_edge(walk, index, &visit->edges[e],
                    e + 1 < visit->edge_count ? contents_copy(contents) : contents);
    if (visit->edge_count == 0)
        contents_free(contents);
}

/* Goes round until the first visit of the fold, and of each fold in it, has all that can come back.
 * Joins only ever lose knowledge, of which there is a finite amount. */
static void settle_fold(Walk *walk, const VisitFold *fold)
{
    walk->fold_end = fold->end;
    do {
        walk->unsettled = false;
        for (uint32_t v = fold->first; v < fold->end; v++)
            pass_visit(walk, v);
    } while (walk->unsettled);
    walk->fold_end = 0;
}

static void walk_root(Walk *walk)
{
    const FlowResult *flow = walk->flow;
    const VisitRoot *root = &flow->roots[walk->root];
    uint32_t settled_end = 0;
    if (root->first < root->end)
        walk->before[root->first] = contents_new(&walk->layout);
    for (uint32_t v = root->first; v < root->end; v++) {
        uint32_t fold = flow->visits[v].fold;
        if (v == root->first || fold != flow->visits[v - 1].fold)
            phases_cut(walk->phases);
        if (fold != FLOW_NONE && v >= settled_end) {
            while (flow->folds[fold].parent != FLOW_NONE)
                fold = flow->folds[fold].parent;
            settle_fold(walk, &flow->folds[fold]);
            settled_end = flow->folds[fold].end;
        }
        pass_visit(walk, v);
    }
}

/* Shared roots follow the stack by offset even if sp is known, but then it is in few sets. */
static void place_stack(Walk *walk)
{
    const FlowResult *flow = walk->flow;
    Range offsets = range_constant(0);
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++)
        for (uint32_t i = 0; i < node->block->access_count; i++)
            if (node->data.accesses[i].reached && node->data.accesses[i].address.on_stack)
                offsets = range_join(offsets, node->data.accesses[i].address.range);
    const FlowAddress stack = address_in_any_frame(
        flow, (FlowAddress){ range_add(offsets, range_between(0, sizeof(uint32_t) - 1)), true });
    for (size_t t = 0; t < TARGET_MAX_CACHES && !stack.on_stack; t++)
        if (walk->probes->tables[t].spec)
            walk->layout.tables[t].stack_lines =
                lines_of_data(walk->probes->request, &walk->probes->tables[t], stack, 0, 1);
}

const ProbeCounts *walk_visits(Arena *arena, const Usage *usage, Phases *phases, Rivals *rivals,
                               Conflicts *conflicts)
{
    const Probes *probes = usage->probes;
    const FlowResult *flow = probes->request->flow;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) evicted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Walk walk = {
        .usage = usage,
        .probes = probes,
        .flow = flow,
        .layout = layout_new(probes->tables,
                             core_target(probes->request->core)->predictor.bimodal_entries),
        .sweeps = sweeps_new(scratch, usage),
        .pointers = pointers_new(scratch),
        .phases = phases,
        .rivals = rivals,
        .conflicts = conflicts,
        .evicted = evicted,
        .counts = ARENA_NEW(arena, ProbeCounts, probes->probe_count),
        .before = ARENA_NEW(scratch, Contents *, flow->visit_count),
    };
    place_stack(&walk);
    for (; walk.root < flow->root_count; walk.root++)
        walk_root(&walk);
    return walk.counts;
}
