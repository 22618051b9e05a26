#include "validate/gap.h"

#include <math.h>
#include <stdlib.h>

/* What the slowest run would gain in a scope if its loops repeated as on the worst path. */
typedef struct {
    double entries, passes;
    double predicted_entries, predicted_passes;
} Growth;

typedef struct {
    Arena *arena, *scratch;
    const Image *image;
    const Target *target;
    const FlowResult *flow;
    const BoundPath *worst;
    const RunUsage *run;
    double miss_cycles[TARGET_MAX_CACHES];
    Growth *growth; /* by scope */
} Scene;

/* ---- What a miss costs ---- */

static double nominal_miss_cycles(const Scene *scene, Port port, uint32_t level)
{
    const Target *target = scene->target;
    const CacheSpec *next = target_cache(target, port, level + 1);
    uint32_t most = 0;
    for (uint32_t i = 0; i < target->region_class_count; i++)
        if (target->region_classes[i].cached[port])
            most = MAX(most, region_transfer_cycles(&target->region_classes[i],
                                                    target_cache(target, port, level)->line_bytes,
                                                    false));
    return next ? next->hit_cycles : most;
}

/* Misses differ, so this is their mean in the run wherever the stalls can be put down to one cache.
 */
static void price_misses(Scene *scene)
{
    const Target *target = scene->target;
    for (Port port = 0; port < PORT_COUNT; port++) {
        for (uint32_t level = 0; level < target->cache_levels[port]; level++) {
            const uint32_t cache = target->cache_path[port][level];
            const bool alone = target->cache_levels[port] == 1 &&
                               target_cache(target, !port, 0) != &target->caches[cache];
            uint64_t misses = 0;
            for (size_t edge = 0; edge < scene->flow->edge_count; edge++)
                misses += scene->run->edges[edge].misses[cache];
            scene->miss_cycles[cache] = alone && misses > 0
                                            ? (double)scene->run->miss_cycles[port] / (double)misses
                                            : nominal_miss_cycles(scene, port, level);
        }
    }
}

/* ---- Loop counts apart from the path ---- */

static uint32_t edge_node(const FlowResult *flow, size_t edge)
{
    return edge == 0 ? 0 : flow->edges[edge].from;
}

/* The innermost scope that holds both its ends. */
static uint32_t edge_scope(const FlowResult *flow, size_t edge)
{
    const uint32_t own = flow->nodes[edge_node(flow, edge)].scope;
    uint32_t from = own;
    uint32_t to = flow->edges[edge].to == FLOW_NONE ? 0 : flow->nodes[flow->edges[edge].to].scope;
    while (from != to && from != FLOW_NONE && to != FLOW_NONE) {
        uint32_t *deeper = from > to ? &from : &to;
        *deeper = flow->scopes[*deeper].parent;
    }
    return from == to ? from : own;
}

/* Further entries and passes are taken to go the worst path's way. */
static double loop_runs(const Scene *scene, size_t edge)
{
    const Growth *growth = &scene->growth[edge_scope(scene->flow, edge)];
    const double runs = (double)scene->worst->edges[edge].runs;
    return growth->entries * runs / fmax(growth->predicted_entries, 1) +
           growth->passes * fmin(runs / fmax(growth->predicted_passes, 1), 1);
}

static void find_growth(Scene *scene)
{
    const FlowResult *flow = scene->flow;
    scene->growth = ARENA_NEW(scene->scratch, Growth, flow->scope_count);
    for (size_t index = 1; index < flow->scope_count; index++) {
        const FlowScope *scope = &flow->scopes[index];
        const FlowLoop *loop = scope->loop == FLOW_NONE ? NULL : &flow->loops[scope->loop];
        Growth growth = { 0 };
        double entries = 0;
        double passes = 0;
        for (uint32_t i = 0; i < scope->entry_count; i++) {
            growth.entries += loop_runs(scene, scope->entry_edges[i]);
            growth.predicted_entries += (double)scene->worst->edges[scope->entry_edges[i]].runs;
            entries += (double)scene->run->edges[scope->entry_edges[i]].runs;
        }
        for (uint32_t i = 0; loop && i < loop->back_count; i++) {
            growth.predicted_passes += (double)scene->worst->edges[loop->back_edges[i]].runs;
            passes += (double)scene->run->edges[loop->back_edges[i]].runs;
        }
        if (growth.predicted_entries > 0)
            growth.passes = entries * growth.predicted_passes / growth.predicted_entries - passes;
        scene->growth[index] = growth;
    }
}

static GapRow edge_row(const Scene *scene, size_t edge)
{
    const BoundTally *worst = &scene->worst->edges[edge];
    const EdgeUsage *usage = &scene->run->edges[edge];
    GapRow row = { .predicted = { .runs = worst->runs, .cycles = worst->cycles },
                   .measured = { .runs = usage->runs, .cycles = usage->cycles } };
    int64_t predicted = (int64_t)worst->cycles; /* both come to be without their misses */
    int64_t measured = (int64_t)usage->cycles;
    for (uint32_t cache = 0; cache < scene->target->cache_count; cache++) {
        const double misses = worst->runs ? scene->worst->misses[cache][edge] : 0;
        const int64_t cost = llround(misses * scene->miss_cycles[cache]);
        const int64_t paid = llround((double)usage->misses[cache] * scene->miss_cycles[cache]);
        row.predicted.misses[cache] = (uint64_t)llround(misses);
        row.measured.misses[cache] = usage->misses[cache];
        row.parts[GAP_CACHE + cache] = cost - paid;
        predicted -= cost;
        measured -= paid;
    }
    const double unit = (double)predicted / (double)MAX(worst->runs, 1);
    const double measured_unit = (double)measured / (double)MAX(usage->runs, 1);
    row.parts[GAP_PIPELINE] =
        llround((unit - measured_unit) * (double)MIN(worst->runs, usage->runs));
    row.parts[GAP_LOOPS] = llround(unit * loop_runs(scene, edge));
    row.parts[GAP_PATH] = predicted - measured - row.parts[GAP_PIPELINE] - row.parts[GAP_LOOPS];
    return row;
}

/* ---- Sums ---- */

typedef struct {
    GHashTable *by_key;
    GPtrArray *rows;
} Sums;

static Sums sums_new(const Scene *scene)
{
    return (Sums){ arena_hash_table(scene->scratch, g_int64_hash, g_int64_equal),
                   arena_ptr_array(scene->scratch) };
}

static GapRow *sums_row(const Scene *scene, const Sums *sums, uint64_t key, uint32_t address)
{
    GapRow *row = g_hash_table_lookup(sums->by_key, &key);
    if (!row) {
        row = ARENA_NEW(scene->scratch, GapRow, 1);
        row->address = address;
        g_hash_table_insert(sums->by_key, ARENA_COPY(scene->scratch, uint64_t, &key, 1), row);
        g_ptr_array_add(sums->rows, row);
    }
    return row;
}

static void add_side(GapSide *sum, const GapSide *side, bool with_runs)
{
    sum->runs = count_add(sum->runs, with_runs ? side->runs : 0);
    sum->cycles += side->cycles;
    for (size_t cache = 0; cache < TARGET_MAX_CACHES; cache++)
        sum->misses[cache] += side->misses[cache];
}

static void add_row(GapRow *sum, const GapRow *row, bool with_runs)
{
    add_side(&sum->predicted, &row->predicted, with_runs);
    add_side(&sum->measured, &row->measured, with_runs);
    for (GapPart part = 0; part < GAP_PART_COUNT; part++)
        sum->parts[part] += row->parts[part];
}

static void add_runs(GapRow *sum, const GapRow *row)
{
    add_row(sum,
            &(GapRow){ .predicted.runs = row->predicted.runs, .measured.runs = row->measured.runs },
            true);
}

static int compare_rows(const void *left, const void *right)
{
    const GapRow *a = left;
    const GapRow *b = right;
    if (gap_row_cycles(a) != gap_row_cycles(b))
        return gap_row_cycles(a) > gap_row_cycles(b) ? -1 : 1;
    if (a->predicted.cycles != b->predicted.cycles)
        return a->predicted.cycles > b->predicted.cycles ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static GapRows sums_finish(const Scene *scene, const Sums *sums)
{
    GapRow *rows = ARENA_NEW(scene->arena, GapRow, sums->rows->len);
    for (guint i = 0; i < sums->rows->len; i++)
        rows[i] = *(const GapRow *)g_ptr_array_index(sums->rows, i);
    qsort(rows, sums->rows->len, sizeof *rows, compare_rows);
    return (GapRows){ rows, sums->rows->len };
}

/* Whether the instruction is one of those that this part of its block's gap is put down to. */
static bool bears(const Scene *scene, const Insn *insn, GapPart part)
{
    const Target *target = scene->target;
    if (part == GAP_PIPELINE)
        return insn_has_timed_operands(insn);
    return part >= GAP_CACHE && insn->access_count > 0 &&
           target_cache(target, PORT_CODE, 0) != &target->caches[part - GAP_CACHE];
}

/* Shares out each part evenly, among all the block's instructions if none stands out. */
static void add_to_lines(const Scene *scene, const Sums *lines, const CfgBlock *block,
                         const GapRow *row)
{
    for (GapPart part = 0; part < GAP_PART_COUNT; part++) {
        int64_t left = row->parts[part];
        uint32_t bearers = 0;
        for (uint32_t i = 0; left != 0 && i < block->insn_count; i++)
            bearers += bears(scene, &block->insns[i], part);
        uint32_t sharing = bearers ? bearers : block->insn_count;
        SourcePosition position = { 0 };
        for (const Insn *insn = block->insns; left != 0 && sharing > 0; insn++) {
            const SourcePosition own = image_position_at(scene->image, insn->address);
            position = own.line ? (SourcePosition){ own.file, own.line, 0 } : position;
            if (bearers && !bears(scene, insn, part))
                continue;
            const uint64_t key = position.file
                                     ? (uint64_t)(position.file->index + 1) << 32 | position.line
                                     : block->address;
            GapRow *line = sums_row(scene, lines, key, insn->address);
            const int64_t share = left / sharing--;
            line->position = position;
            line->parts[part] += share;
            left -= share;
        }
    }
}

static void add_to_loops(const Scene *scene, const Sums *loops, size_t edge, const GapRow *row)
{
    const FlowResult *flow = scene->flow;
    g_autoptr(GPtrArray) added = g_ptr_array_new(); /* recursion may nest a loop in itself */
    for (uint32_t scope = flow->nodes[edge_node(flow, edge)].scope; scope != FLOW_NONE;
         scope = flow->scopes[scope].parent) {
        if (flow->scopes[scope].loop == FLOW_NONE)
            continue;
        const FlowLoop *loop = &flow->loops[flow->scopes[scope].loop];
        GapRow *sum = sums_row(scene, loops, loop->header_address, loop->header_address);
        for (uint32_t i = 0; i < loop->back_count; i++)
            if (loop->back_edges[i] == edge)
                add_runs(sum, row);
        if (!g_ptr_array_find(added, sum, NULL))
            add_row(sum, row, false);
        g_ptr_array_add(added, sum);
    }
}

static GapRow *function_row(const Scene *scene, const Sums *functions, uint32_t node)
{
    const uint32_t address =
        scene->flow->contexts[scene->flow->nodes[node].context].function->address;
    return sums_row(scene, functions, address, address);
}

/* ---- The hybrid estimate ---- */

static uint64_t edge_key(const FlowResult *flow, size_t index)
{
    const FlowEdge *edge = &flow->edges[index];
    const uint32_t from = flow->nodes[edge->from].block->address;
    const bool leaves = edge->to == FLOW_NONE || edge->kind == FLOW_EDGE_RETURN;
    return (uint64_t)(leaves ? 1 : flow->nodes[edge->to].block->address) << 32 | from;
}

static HybridEstimate estimate(const Scene *scene, const RunUsage *all)
{
    const FlowResult *flow = scene->flow;
    const Sums anywhere = sums_new(scene); /* the same edge in any context */
    for (size_t edge = 1; edge < flow->edge_count; edge++) {
        GapSide *seen = &sums_row(scene, &anywhere, edge_key(flow, edge), 0)->measured;
        seen->runs += all->edges[edge].runs;
        seen->cycles = MAX(seen->cycles, all->edges[edge].slowest);
    }
    HybridEstimate hybrid = { .cycles = scene->worst->edges[0].cycles };
    for (size_t edge = 1; edge < flow->edge_count; edge++) {
        const BoundTally *worst = &scene->worst->edges[edge];
        const GapSide *seen = &sums_row(scene, &anywhere, edge_key(flow, edge), 0)->measured;
        const uint64_t each = all->edges[edge].runs ? all->edges[edge].slowest : seen->cycles;
        hybrid.edges += worst->runs > 0;
        hybrid.observed_edges += worst->runs > 0 && seen->runs > 0;
        hybrid.unseen_cycles += seen->runs ? 0 : worst->cycles;
        hybrid.cycles =
            count_add(hybrid.cycles, seen->runs ? count_mul(worst->runs, each) : worst->cycles);
    }
    return hybrid;
}

/* How far tightening by cases has brought the WCET below its worst path. */
static int64_t ruled_out(const BoundResult *bound)
{
    uint64_t cycles = 0;
    for (size_t edge = 0; edge < bound->flow->edge_count; edge++)
        cycles += bound->worst.edges[edge].cycles;
    return (int64_t)(cycles - bound->wcet);
}

const GapAccount *gap_account(Arena *arena, const Image *image, const Target *target,
                              const ValidatedEntry *entry)
{
    if (!entry->slowest_usage || entry->observed.runs == 0 || entry->violation_count > 0)
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    const FlowResult *flow = entry->bound->flow;
    RunUsage *run = run_usage_new(scratch, flow);
    run_usage_add(run, entry->slowest_usage, flow);
    /* An exception's entry and return belong to no block. */
    run->edges[0].cycles = entry->observed.max;
    for (size_t edge = 1; edge < flow->edge_count; edge++)
        run->edges[0].cycles -= MIN(run->edges[edge].cycles, run->edges[0].cycles);
    Scene scene = { arena, scratch, image, target, flow, &entry->bound->worst, .run = run };
    price_misses(&scene);
    find_growth(&scene);

    GapAccount *account = ARENA_NEW(arena, GapAccount, 1);
    const Sums functions = sums_new(&scene);
    const Sums lines = sums_new(&scene);
    const Sums loops = sums_new(&scene);
    const Sums blocks = sums_new(&scene);
    for (size_t edge = 0; edge < flow->edge_count; edge++) {
        GapRow row = edge_row(&scene, edge);
        row.parts[GAP_PATH] -= edge == 0 ? ruled_out(entry->bound) : 0;
        const CfgBlock *block = flow->nodes[edge_node(flow, edge)].block;
        if (edge != 0 && row.predicted.runs == 0 && row.measured.runs == 0 &&
            row.predicted.cycles == 0)
            continue;
        add_row(&account->total, &row, edge == 0);
        add_row(function_row(&scene, &functions, edge_node(flow, edge)), &row, false);
        if (flow->edges[edge].kind == FLOW_EDGE_CALL)
            add_runs(function_row(&scene, &functions, flow->edges[edge].to), &row);
        add_row(sums_row(&scene, &blocks, block->address, block->address), &row, edge != 0);
        add_to_lines(&scene, &lines, block, &row);
        if (edge != 0)
            add_to_loops(&scene, &loops, edge, &row);
    }
    account->total.address = entry->address;
    account->functions = sums_finish(&scene, &functions);
    account->lines = sums_finish(&scene, &lines);
    account->loops = sums_finish(&scene, &loops);
    account->blocks = sums_finish(&scene, &blocks);
    account->hybrid = estimate(&scene, entry->all_usage);
    return account;
}
