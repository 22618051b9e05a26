#include "sched/footprint.h"

#include "cachemodel/lines.h"
#include "cachemodel/steps.h"

/* A fetch this near a stand-in is one of the code that is returned to. */
enum { STAND_IN_REACH = 64, LINES_BEHIND_RETURN = 2 };

typedef struct {
    uint32_t node, first, count; /* lines */
} Use;

typedef struct {
    uint32_t line;
    uint32_t first, last; /* ranks */
} LiveLine;

struct Footprint {
    const CacheSpec *cache;
    GArray *uses, *lines;
    bool *anywhere_at; /* by flow node: it may touch any line */
    size_t node_count;
    bool anywhere;
    uint64_t unknown_lines; /* of a stack whose place is not known, and of the caller */
};

struct Evictions {
    const CacheSpec *cache;
    bool *sets;
    GHashTable *lines;
    uint64_t unknown_lines;
};

typedef struct {
    const ModelRequest *request;
    Footprint *footprint;
    bool on_port[PORT_COUNT];
    int64_t lowest, highest; /* offsets into that stack */
    bool fetches_behind_return;
} Gatherer;

static uint64_t capacity(const CacheSpec *cache)
{
    return (uint64_t)cache->sets * cache->ways;
}

/* ---- Gathering ---- */

static void add_addresses(const Gatherer *g, uint32_t node, Port port, uint32_t first,
                          uint32_t last)
{
    const Target *target = core_target(g->request->core);
    Footprint *footprint = g->footprint;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        if (last < region->first || region->last < first ||
            !region_timing(target, region)->cached[port])
            continue;
        const uint32_t bytes = footprint->cache->line_bytes;
        const uint32_t low = region_backing(region, MAX(first, region->first)) / bytes;
        const uint32_t high = region_backing(region, MIN(last, region->last)) / bytes;
        const Use use = { node, low, high - low + 1 };
        if (high - low >= capacity(footprint->cache))
            footprint->anywhere_at[node] = true;
        else
            g_array_append_val(footprint->uses, use);
    }
}

static void add_data(Gatherer *g, uint32_t node, const Uop *uop, const FlowAccess *access)
{
    const CacheSpec *cache = g->footprint->cache;
    if (!access->reached || (uop->op == OP_STORE && !cache->write_allocate && cache->ways == 1))
        return;
    const FlowAddress address = access->address.on_stack
                                    ? address_in_any_frame(g->request->flow, access->address)
                                    : access->address;
    if (address.on_stack) {
        g->lowest = MIN(g->lowest, range_smin(address.range));
        g->highest = MAX(g->highest, (int64_t)range_smax(address.range) + uop->bytes);
        return;
    }
    const uint32_t last = range_umax(address.range);
    add_addresses(g, node, PORT_DATA, range_umin(address.range),
                  last + MIN(uop->bytes - 1U, UINT32_MAX - last));
}

static void add_way(Gatherer *g, uint32_t node, const StepWay *way)
{
    const CodeView view = { g->request->image, NULL };
    const CoreCode code = steps_code(&view);
    CoreAccess accesses[CORE_MAX_ACCESSES];
    const size_t count = core_accesses(g->request->core, &way->step, &code, accesses);
    for (const CoreAccess *access = accesses; access < accesses + count; access++) {
        if (access->kind == ASK_FLUSH_CODE || access->kind == ASK_FLUSH_DATA)
            g->footprint->anywhere_at[node] |= g->on_port[access->kind == ASK_FLUSH_DATA];
        if (access->kind != ASK_FETCH || !g->on_port[PORT_CODE])
            continue;
        g->fetches_behind_return |= way->stand_in &&
                                    access->address - (way->step.next_pc & ~3U) < STAND_IN_REACH &&
                                    access->address - way->step.insn->address >= STAND_IN_REACH;
        if (!way->stand_in || access->address - way->step.insn->address + 4 < STAND_IN_REACH)
            add_addresses(g, node, PORT_CODE, access->address, access->address);
    }
}

static void add_node(Gatherer *g, const Steps *steps, uint32_t index, GArray *ways)
{
    const FlowNode *node = &g->request->flow->nodes[index];
    const FlowAccess *access = node->data.accesses;
    for (uint32_t i = 0; i < node->block->insn_count; i++) {
        const Insn *insn = &node->block->insns[i];
        steps_ways(steps, index, i, ways);
        for (guint w = 0; w < ways->len; w++)
            add_way(g, index, &g_array_index(ways, StepWay, w));
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
            if (uop_is_access(uop) && g->on_port[PORT_DATA])
                add_data(g, index, uop, access++);
    }
}

/* By flow node: numbers that never fall along an edge. */
static const uint32_t *rank_nodes(Arena *arena, const FlowResult *flow)
{
    uint32_t *position = ARENA_NEW(arena, uint32_t, flow->node_count);
    uint32_t count = 0;
    for (size_t v = 0; v < flow->visit_count; v++)
        if (position[flow->visits[v].node] == 0)
            position[flow->visits[v].node] = ++count;
    /* By position: the furthest one from which an edge comes back to it, and then its rank. */
    uint32_t *reach = ARENA_NEW(arena, uint32_t, count + 1);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->from != FLOW_NONE && edge->to != FLOW_NONE)
            reach[position[edge->to]] = MAX(reach[position[edge->to]], position[edge->from]);
    for (uint32_t at = 0, rank = 0, end = 0; at <= count; at++) {
        rank += at > end;
        end = MAX(end, reach[at]);
        reach[at] = rank;
    }
    for (size_t n = 0; n < flow->node_count; n++)
        position[n] = reach[position[n]];
    return position;
}

static void find_live_lines(Footprint *footprint, const uint32_t *ranks)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    for (guint u = 0; u < footprint->uses->len; u++) {
        const Use *use = &g_array_index(footprint->uses, Use, u);
        const uint32_t rank = ranks[use->node];
        for (uint32_t line = use->first; line - use->first < use->count; line++) {
            guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indices, GUINT_TO_POINTER(line)));
            if (index == 0) {
                g_array_append_vals(footprint->lines, &(LiveLine){ line, rank, rank }, 1);
                index = footprint->lines->len;
                g_hash_table_insert(indices, GUINT_TO_POINTER(line), GUINT_TO_POINTER(index));
            }
            LiveLine *live = &g_array_index(footprint->lines, LiveLine, index - 1);
            live->first = MIN(live->first, rank);
            live->last = MAX(live->last, rank);
        }
    }
}

static bool stack_may_be_cached(const ModelRequest *request)
{
    const Target *target = core_target(request->core);
    for (size_t i = 0; i < target->region_count; i++)
        if (region_timing(target, &target->regions[i])->cached[PORT_DATA] &&
            region_may_hold_stack(request->image, target, &target->regions[i]) &&
            target->regions[i].kind != REGION_ROM)
            return true;
    return false;
}

const Footprint *footprint_new(Arena *arena, const ModelRequest *request, uint32_t cache,
                               bool opaque_elsewhere)
{
    const Target *target = core_target(request->core);
    const FlowResult *flow = request->flow;
    Footprint *footprint = ARENA_NEW(arena, Footprint, 1);
    *footprint = (Footprint){ .cache = &target->caches[cache],
                              .uses = arena_array(arena, sizeof(Use)),
                              .lines = arena_array(arena, sizeof(LiveLine)),
                              .anywhere = !flow };
    if (!flow)
        return footprint;
    g_autoptr(Arena) scratch = arena_new();
    footprint->node_count = flow->node_count;
    footprint->anywhere_at = ARENA_NEW(arena, bool, flow->node_count);
    Gatherer g = { request, footprint, .lowest = INT64_MAX, .highest = INT64_MIN };
    for (Port port = 0; port < PORT_COUNT; port++)
        g.on_port[port] = target_cache(target, port, 0) == footprint->cache;
    const Steps steps = steps_new(scratch, request);
    GArray *ways = arena_array(scratch, sizeof(StepWay));
    for (uint32_t n = 0; n < flow->node_count; n++)
        add_node(&g, &steps, n, ways);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->kind == FLOW_EDGE_OPAQUE && !(opaque_elsewhere && edge->opaque_max == 0))
            footprint->anywhere_at[edge->from] = true;
    for (uint32_t n = 0; n < flow->node_count; n++)
        footprint->anywhere |= footprint->anywhere_at[n];
    find_live_lines(footprint, rank_nodes(scratch, flow));
    footprint->unknown_lines = g.fetches_behind_return ? LINES_BEHIND_RETURN : 0;
    if (g.lowest < g.highest && stack_may_be_cached(request))
        footprint->unknown_lines +=
            (uint64_t)(g.highest - g.lowest - 1) / footprint->cache->line_bytes + 2;
    return footprint;
}

/* ---- Evictions ---- */

Evictions *evictions_new(Arena *arena, const CacheSpec *cache)
{
    const Evictions evictions = { cache, ARENA_NEW(arena, bool, cache->sets),
                                  arena_hash_table(arena, NULL, NULL), 0 };
    return ARENA_COPY(arena, Evictions, &evictions, 1);
}

void evictions_add_unknown(Evictions *evictions, uint64_t lines)
{
    evictions->unknown_lines = count_add(evictions->unknown_lines, lines);
}

void evictions_add(Evictions *evictions, const Footprint *footprint)
{
    evictions_add_unknown(evictions,
                          footprint->anywhere ? COUNT_UNBOUNDED : footprint->unknown_lines);
    for (guint i = 0; i < footprint->lines->len; i++) {
        const uint32_t line = g_array_index(footprint->lines, LiveLine, i).line;
        evictions->sets[line % evictions->cache->sets] = true;
        g_hash_table_add(evictions->lines, GUINT_TO_POINTER(line));
    }
}

typedef struct {
    uint64_t time; /* twice the rank, and one more for an end */
    uint32_t set;
} Event;

static gint by_time(gconstpointer a, gconstpointer b)
{
    const uint64_t left = ((const Event *)a)->time;
    const uint64_t right = ((const Event *)b)->time;
    return (left > right) - (left < right);
}

/* The most lines that are useful at once, in the sets of `evictions` or in all. A
 * line that the others use too may be loaded by them, and so counts throughout. */
static uint64_t most_useful(const Footprint *footprint, const Evictions *evictions, bool all_sets)
{
    const CacheSpec *cache = footprint->cache;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
    for (guint i = 0; i < footprint->lines->len; i++) {
        const LiveLine *live = &g_array_index(footprint->lines, LiveLine, i);
        const uint32_t set = live->line % cache->sets;
        const bool shared = !evictions || evictions->unknown_lines == COUNT_UNBOUNDED ||
                            g_hash_table_contains(evictions->lines, GUINT_TO_POINTER(live->line));
        const Event both[] = { { shared ? 0 : 2 * (uint64_t)live->first, set },
                               { 2 * (uint64_t)live->last + 1, set } };
        if (all_sets || evictions->sets[set])
            g_array_append_vals(events, both, 2);
    }
    g_array_sort(events, by_time);
    g_autofree uint32_t *in_set = g_new0(uint32_t, cache->sets);
    uint64_t useful = 0;
    uint64_t most = 0;
    for (guint i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        if (event->time % 2 == 0)
            useful += in_set[event->set]++ < cache->ways;
        else
            useful -= --in_set[event->set] < cache->ways;
        most = MAX(most, useful);
    }
    return most;
}

uint64_t footprint_reloads(const Footprint *footprint, const Evictions *evictions)
{
    const CacheSpec *cache = footprint->cache;
    const uint64_t useful =
        footprint->anywhere ? capacity(cache)
                            : most_useful(footprint, evictions, true) + footprint->unknown_lines;
    if (!evictions)
        return MIN(useful, capacity(cache));
    uint64_t in_known_sets = 0;
    for (uint32_t set = 0; set < cache->sets; set++)
        in_known_sets += evictions->sets[set] ? cache->ways : 0;
    if (!footprint->anywhere)
        in_known_sets =
            MIN(in_known_sets, most_useful(footprint, evictions, false) + footprint->unknown_lines);
    const uint64_t evicted =
        count_add(in_known_sets, count_mul(evictions->unknown_lines, cache->ways));
    return MIN(MIN(useful, evicted), capacity(cache));
}

uint64_t footprint_reloads_within(const Footprint *footprint, const bool *nodes)
{
    const CacheSpec *cache = footprint->cache;
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    for (size_t n = 0; n < footprint->node_count; n++)
        if (nodes[n] && footprint->anywhere_at[n])
            return capacity(cache);
    for (guint u = 0; u < footprint->uses->len; u++) {
        const Use *use = &g_array_index(footprint->uses, Use, u);
        for (uint32_t i = 0; nodes[use->node] && i < use->count; i++)
            g_hash_table_add(lines, GUINT_TO_POINTER(use->first + i));
    }
    return MIN(g_hash_table_size(lines) + footprint->unknown_lines, capacity(cache));
}
