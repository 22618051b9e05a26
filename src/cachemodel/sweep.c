#include "cachemodel/sweep.h"

/* Limits the work, which is the sum of the folds' sizes and of the sets that sweeps pass. */
#define SWEEP_BUDGET INT64_C(200000000)

typedef struct {
    const FlowAccess *access;
    uint32_t offset; /* of the byte that is looked up */
    Lines lines;
} Sweep;

/* What one fold does to one table. */
typedef struct {
    uint32_t fold;
    Footprint fixed; /* all but its own sweeps */
    GArray *sweeps;
} FoldUse;

struct Sweeps {
    const Usage *usage;
    const Probes *probes;
    uint64_t *entries; /* by fold, per entry of its root */
    FoldUse uses[TARGET_MAX_CACHES];
    int64_t budget;
};

static void free_uses(gpointer data)
{
    Sweeps *sweeps = data;
    for (size_t t = 0; t < TARGET_MAX_CACHES; t++) {
        footprint_clear(&sweeps->uses[t].fixed);
        g_array_unref(sweeps->uses[t].sweeps);
    }
}

Sweeps *sweeps_new(Arena *arena, const Usage *usage)
{
    const Probes *probes = usage->probes;
    const FlowResult *flow = probes->request->flow;
    Sweeps *sweeps = ARENA_NEW(arena, Sweeps, 1);
    sweeps->usage = usage;
    sweeps->probes = probes;
    sweeps->entries = ARENA_NEW(arena, uint64_t, flow->fold_count);
    sweeps->budget = SWEEP_BUDGET * MAX(probes->request->effort, 1);
    for (size_t t = 0; t < TARGET_MAX_CACHES; t++)
        sweeps->uses[t] = (FoldUse){ FLOW_NONE,
                                     { .geometry = &probes->tables[t] },
                                     g_array_new(FALSE, FALSE, sizeof(Sweep)) };
    for (uint32_t v = 0; flow->fold_count > 0 && v < flow->visit_count; v++) {
        const Visit *visit = &flow->visits[v];
        for (const VisitEdge *edge = visit->edges; edge < visit->edges + visit->edge_count;
             edge++) {
            uint32_t fold = edge->to == FLOW_NONE ? FLOW_NONE : flow->visits[edge->to].fold;
            for (; fold != FLOW_NONE && v < flow->folds[fold].first;
                 fold = flow->folds[fold].parent)
                sweeps->entries[fold] = count_add(sweeps->entries[fold], visit->max_runs);
        }
    }
    return arena_adopt(arena, sweeps, free_uses);
}

static void add_probes(Sweeps *sweeps, uint32_t table, uint32_t root, const Visit *visit,
                       ProbeSpan span)
{
    const Probes *probes = sweeps->probes;
    FoldUse *use = &sweeps->uses[table];
    sweeps->budget -= 1 + span.end - span.first;
    for (const Probe *probe = probes->probes + span.first; probe < probes->probes + span.end;
         probe++) {
        for (uint32_t level = 0; level < probe_levels(probes, probe); level++) {
            if (probe_table(probes, probe, level) != table)
                continue;
            use->fixed.everything |= probe_is_flush(probe);
            if (probe_is_flush(probe) || !probe_disturbs(probes, probe, level))
                continue;
            const Sweep sweep = { probe_is_data(probe) ? &visit->data.accesses[probe->item] : NULL,
                                  probe->address,
                                  probe_lines(probes, probe, level, &visit->data, root) };
            if (sweep.access && sweep.access->sweeps && visit->fold == use->fold &&
                sweep.lines.count > 1 &&
                address_keeps_distances(probes->request, sweep.access->address))
                g_array_append_val(use->sweeps, sweep);
            else
                footprint_add(&use->fixed, sweep.lines);
        }
    }
}

/* Its stack is placed as the entry finds it, which is not how another shared root counts. */
static void add_callee(Sweeps *sweeps, uint32_t table, uint32_t root, uint32_t callee)
{
    const Footprint *footprint = usage_of_root(sweeps->usage, table, callee);
    Footprint *fixed = &sweeps->uses[table].fixed;
    footprint_merge(fixed, footprint);
    fixed->everything |= (root != 0 || sweeps->usage->scopes->root_runs[0] != 1) &&
                         footprint_stack_lines(footprint) > 0;
    sweeps->budget -= (int64_t)footprint->count;
}

static const FoldUse *use_of(Sweeps *sweeps, uint32_t table, uint32_t root, uint32_t fold)
{
    const Probes *probes = sweeps->probes;
    const FlowResult *flow = probes->request->flow;
    FoldUse *use = &sweeps->uses[table];
    if (use->fold == fold)
        return use;
    use->fold = fold;
    footprint_clear(&use->fixed);
    g_array_set_size(use->sweeps, 0);
    for (const Visit *visit = flow->visits + flow->folds[fold].first;
         visit < flow->visits + flow->folds[fold].end && !use->fixed.everything; visit++) {
        add_probes(sweeps, table, root, visit, probes->of_node[visit->node]);
        for (const VisitEdge *edge = visit->edges; edge < visit->edges + visit->edge_count;
             edge++) {
            if (edge->edge == FLOW_NONE)
                continue;
            add_probes(sweeps, table, root, visit, probes->of_edge[edge->edge]);
            use->fixed.everything |= flow->edges[edge->edge].kind == FLOW_EDGE_OPAQUE;
            if (edge->through_root != FLOW_NONE)
                add_callee(sweeps, table, root, edge->through_root);
        }
    }
    footprint_tidy(&use->fixed);
    return use;
}

static uint64_t magnitude(int32_t step)
{
    return (uint64_t)ABS((int64_t)step);
}

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    g_assert(b > 0);
    return a / b + (a % b != 0);
}

/* The other lines of its set that a sweep `distance` bytes ahead uses while one is in a line. */
static uint32_t lines_in_step(const Geometry *geometry, uint32_t distance)
{
    const uint32_t least = distance >> geometry->line_shift;
    const uint32_t most = (distance + geometry->spec->line_bytes - 1) >> geometry->line_shift;
    return (uint32_t)(least != 0 && geometry_set(geometry, least) == 0) +
           (most != least && most != 0 && geometry_set(geometry, most) == 0);
}

/* The most lines of a set that `other` uses in `passes` passes. */
static uint64_t lines_in_passing(const Geometry *geometry, const Sweep *other, uint32_t set,
                                 uint64_t passes)
{
    const Lines lines = other->lines;
    const uint64_t way_bytes = (uint64_t)geometry->spec->sets * geometry->spec->line_bytes;
    const uint64_t reach = count_mul(passes - 1, magnitude(other->access->step));
    const uint64_t most =
        MIN(passes, count_add(reach, geometry->spec->line_bytes - 1) / way_bytes + 1);
    if (lines.granule_shift != 0 || lines.step != 1)
        return most;
    const uint32_t before_set = geometry_set(geometry, set - lines.first);
    return before_set >= lines.count
               ? 0
               : MIN(most, divide_up(lines.count - before_set, geometry->spec->sets));
}

/* In how many of `passes` passes `other` can be in any one line. */
static uint64_t passes_in_a_line(const Geometry *geometry, const Sweep *other, uint64_t passes)
{
    const uint64_t step = magnitude(other->access->step);
    return step == 0 ? passes : MIN(passes, divide_up(geometry->spec->line_bytes, step));
}

/* How often a line of `set` can miss again during the `passes` passes that `own` spends in it. That
 * takes more lines than the set keeps, and each time an access to another of them. */
static uint64_t repeated_misses(const FoldUse *use, const Sweep *own, uint32_t set, uint64_t passes)
{
    const Geometry *geometry = use->fixed.geometry;
    uint64_t lines = footprint_pressure(&use->fixed, set);
    uint64_t intrusions = lines > 0 ? COUNT_UNBOUNDED : 0;
    for (guint i = 0; i < use->sweeps->len; i++) {
        const Sweep *other = &g_array_index(use->sweeps, Sweep, i);
        const FlowAccess *a = own->access;
        const FlowAccess *b = other->access;
        const uint32_t offsets = other->offset - own->offset;
        const bool in_step =
            a == b || (a->family != 0 && a->family == b->family && a->step == b->step);
        const uint64_t more = in_step ? lines_in_step(geometry, b->origin - a->origin + offsets)
                                      : lines_in_passing(geometry, other, set, passes);
        lines = count_add(lines, more);
        intrusions =
            count_add(intrusions, count_mul(more, passes_in_a_line(geometry, other, passes)));
    }
    const uint32_t ways = geometry_set_rules(geometry, set).must_ways;
    return lines < ways ? 0 : ways == 0 ? passes - 1 : MIN(passes - 1, intrusions);
}

SweepMisses sweep_misses(Sweeps *sweeps, uint32_t root, const Visit *visit, const Probe *probe,
                         uint32_t level)
{
    const Probes *probes = sweeps->probes;
    const uint32_t table = probe_table(probes, probe, level);
    const Geometry *geometry = &probes->tables[table];
    const VisitFold *fold = &probes->request->flow->folds[visit->fold];
    const Sweep own = { &visit->data.accesses[probe->item], probe->address,
                        probe_lines(probes, probe, level, &visit->data, root) };
    const uint32_t line_bytes = geometry->spec->line_bytes;
    const uint32_t sets = geometry->spec->sets;
    const uint64_t step = magnitude(own.access->step);
    SweepMisses misses = { COUNT_UNBOUNDED, COUNT_UNBOUNDED };
    if (!own.access->sweeps || step >= line_bytes || fold->max > UINT32_MAX ||
        !address_keeps_distances(probes->request, own.access->address))
        return misses;

    const uint64_t passes = step == 0 ? fold->max + 1 : divide_up(line_bytes, step);
    const uint64_t lines = divide_up(fold->max * step, line_bytes) + 1;
    misses.in_a_set =
        count_mul(sweeps->entries[visit->fold], count_mul(divide_up(lines, sets), passes));
    if (probe_fill(probes, probe, level) != FILL_ALWAYS || sweeps->budget <= 0)
        return misses;
    const FoldUse *use = use_of(sweeps, table, root, visit->fold);
    if (use->fixed.everything)
        return misses;

    const bool placed = own.lines.granule_shift == 0 && own.lines.step == 1;
    const uint32_t reachable_sets = placed ? MIN(own.lines.count, sets) : sets;
    uint64_t in_all_sets = 0;
    uint64_t in_worst_set = 0;
    for (uint32_t i = 0; i < reachable_sets; i++) {
        const uint64_t again =
            repeated_misses(use, &own, geometry_set(geometry, own.lines.first + i), passes);
        in_all_sets += again;
        in_worst_set = MAX(in_worst_set, again);
    }
    sweeps->budget -= (int64_t)reachable_sets * (use->sweeps->len + 1);
    const uint64_t repeated =
        MIN(count_mul(lines, in_worst_set), count_mul(divide_up(lines, sets), in_all_sets));
    misses.in_a_set = count_mul(sweeps->entries[visit->fold],
                                count_mul(divide_up(lines, sets), in_worst_set + 1));
    misses.in_all = count_mul(sweeps->entries[visit->fold], count_add(lines, repeated));
    return misses;
}
