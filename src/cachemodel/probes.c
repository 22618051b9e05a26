#include "cachemodel/probes.h"

#include "cachemodel/steps.h"

enum { WORD_BYTES = 4 };

#define NO_LINE UINT32_MAX

typedef struct {
    StepWay way;
    uint32_t edge;
    CoreAccess items[CORE_MAX_ACCESSES];
    size_t count;
} WayAccesses;

typedef struct {
    Probes *result;
    const Target *target;
    Steps steps;
    GArray *sites, *accesses, *probes;
    ProbeSpan *of_edge;
    GArray *ways, *lists;
    GHashTable *transfers;     /* a BTB line by address and target */
    uint32_t *transfer_counts; /* by BTB entry */
    Arena *scratch;

    /* The instruction in hand. */
    uint32_t node, insn, first_item, guard;
    uint32_t latest_line; /* the code port's first level has just been left with this, for sure */
} Finder;

static Port port_of(QuestionKind kind)
{
    return kind == ASK_FETCH || kind == ASK_FLUSH_CODE ? PORT_CODE : PORT_DATA;
}

uint32_t probe_levels(const Probes *probes, const Probe *probe)
{
    if (probe->kind == ASK_DIRECTION)
        return 0;
    return probe->kind > ASK_STORE
               ? 1
               : core_target(probes->request->core)->cache_levels[port_of(probe->kind)];
}

uint32_t probe_table(const Probes *probes, const Probe *probe, uint32_t level)
{
    return probe->kind == ASK_TARGET
               ? TABLE_BTB
               : core_target(probes->request->core)->cache_path[port_of(probe->kind)][level];
}

Fill probe_fill(const Probes *probes, const Probe *probe, uint32_t level)
{
    if (probe->kind != ASK_STORE ||
        probes->tables[probe_table(probes, probe, level)].spec->write_allocate)
        return FILL_ALWAYS;
    /* A line on its way into the first level comes through the second. */
    return level > 0 && probe_fill(probes, probe, 0) == FILL_ALWAYS ? FILL_MAYBE : FILL_NEVER;
}

bool probe_disturbs(const Probes *probes, const Probe *probe, uint32_t level)
{
    const Geometry *geometry = &probes->tables[probe_table(probes, probe, level)];
    return probe_fill(probes, probe, level) != FILL_NEVER ||
           geometry_rules(geometry, geometry->spec->ways).hits_reorder;
}

Lines probe_lines(const Probes *probes, const Probe *probe, uint32_t level, const FlowData *data,
                  uint32_t root)
{
    const Geometry *geometry = &probes->tables[probe_table(probes, probe, level)];
    if (!probe_is_data(probe))
        return lines_one(probe->address >> geometry->line_shift);
    const FlowAccess *access = &data->accesses[probe->item];
    if (!access->reached)
        return (Lines){ .step = 1 };
    /* Helper routines are called with sp out of the ABI's alignment. */
    const uint32_t align = root == 0 ? probes->request->isa->abi.stack_align : WORD_BYTES;
    return lines_of_data(probes->request, geometry,
                         address_in_root(probes->request->flow, access->address, root),
                         probe->address, align);
}

static AnswerSet answers_with(uint32_t outcome_bit)
{
    AnswerSet answers = 0;
    for (uint32_t answer = 0; answer < 1U << (CACHE_LEVELS * OUTCOME_LEVEL_BITS); answer++)
        answers |= answer & outcome_bit ? 1U << answer : 0;
    return answers;
}

AnswerSet answers_missing(uint32_t level)
{
    return answers_with((uint32_t)OUTCOME_MISS << (level * OUTCOME_LEVEL_BITS));
}

AnswerSet answers_writing_back(uint32_t level)
{
    return answers_with((uint32_t)OUTCOME_WRITE_BACK << (level * OUTCOME_LEVEL_BITS));
}

/* Whether this is a fetch of the line that its cache has just been left with. */
static bool repeats_fetch(Finder *finder, const Probe *probe, bool on_every_way)
{
    const Probes *probes = finder->result;
    const Target *target = finder->target;
    if (target->cache_levels[PORT_CODE] == 0 || probe_levels(probes, probe) == 0 ||
        probe_table(probes, probe, 0) != target->cache_path[PORT_CODE][0])
        return false;
    const Geometry *geometry = &probes->tables[probe_table(probes, probe, 0)];
    const uint32_t line = probe->address >> geometry->line_shift;
    if (probe->kind == ASK_FETCH && line == finder->latest_line)
        return true;
    const bool stays =
        probe->kind == ASK_FETCH && probe->certain && on_every_way && geometry->fewest_ways > 0;
    finder->latest_line = stays ? line : NO_LINE;
    return false;
}

static void add_site(Finder *finder, CoreAccess access, Probe probe, uint32_t edge)
{
    Site site = { finder->node, finder->insn,  edge,       access.address, access.kind,
                  access.slot,  access.access, probe.when, .answers = 0 };
    CacheAccess verdicts = { .purpose = access.purpose };
    probe.site = finder->sites->len;
    probe.item = finder->first_item + access.access;
    probe.kind = access.kind;
    probe.certain = access.certain;
    if (repeats_fetch(finder, &probe, probe.guard == 0)) {
        site.answers = 1U << OUTCOME_HIT;
        verdicts.levels[0].cache_class = CACHE_ALWAYS_HIT;
    } else {
        g_array_append_val(finder->probes, probe);
    }
    g_array_append_val(finder->sites, site);
    g_array_append_val(finder->accesses, verdicts);
}

static bool same_access(const CoreAccess *a, const CoreAccess *b)
{
    return a->kind == b->kind && a->slot == b->slot && a->access == b->access &&
           a->address == b->address;
}

/* Adds the accesses from `first` on for as long as the lists agree, and says where they part. */
static size_t add_common(Finder *finder, const WayAccesses *lists, size_t list_count, size_t first,
                         Probe probe, uint32_t edge)
{
    for (size_t i = first;; i++) {
        CoreAccess access = lists[0].items[MIN(i, CORE_MAX_ACCESSES - 1)];
        for (size_t k = 0; k < list_count; k++) {
            if (i >= lists[k].count || !same_access(&lists[k].items[i], &access))
                return i;
            access.certain &= lists[k].items[i].certain;
        }
        const Region *region =
            access.kind == ASK_FETCH ? target_region_at(finder->target, access.address) : NULL;
        probe.address = region ? region_backing(region, access.address) : access.address;
        add_site(finder, access, probe, edge);
    }
}

static uint32_t btb_line(Finder *finder, const CoreInsn *step)
{
    const uint32_t entries = finder->target->predictor.btb_entries;
    const uint32_t entry = step->insn->address / 2 & (entries - 1);
    const uint64_t key = (uint64_t)step->insn->address << 32 | step->next_pc;
    gpointer line = NULL;
    if (!g_hash_table_lookup_extended(finder->transfers, &key, NULL, &line)) {
        const uint64_t fresh = (uint64_t)finder->transfer_counts[entry]++ * entries + entry;
        g_assert(fresh <= UINT32_MAX);
        line = GUINT_TO_POINTER((uint32_t)fresh);
        g_hash_table_insert(finder->transfers, ARENA_COPY(finder->scratch, uint64_t, &key, 1),
                            line);
    }
    return GPOINTER_TO_UINT(line);
}

/* Nothing that is known outlives such an edge. */
static bool is_final(const FlowResult *flow, uint32_t edge)
{
    return edge != FLOW_NONE &&
           (flow->edges[edge].to == FLOW_NONE || flow->edges[edge].kind == FLOW_EDGE_OPAQUE);
}

static void add_predictions(Finder *finder, const WayAccesses *list)
{
    const PredictorSpec *spec = &finder->target->predictor;
    const CoreInsn *step = &list->way.step;
    CoreAccess access = { .kind = ASK_DIRECTION, .address = step->insn->address, .certain = true };
    Probe probe = { .address = step->insn->address, .when = SITE_IF_RUN };
    if (spec->bimodal_entries > 0 && step->insn->control == CONTROL_BRANCH)
        add_site(finder, access, probe, list->edge);
    if (spec->btb_entries > 0 && step->taken &&
        !is_final(finder->result->request->flow, list->edge)) {
        access.kind = ASK_TARGET;
        probe.address = btb_line(finder, step);
        add_site(finder, access, probe, list->edge);
    }
}

/* `lists` are the ways by one edge: those in which the instruction runs, and then its skipping.
 * Only a final edge has several of the former. What they do not share gets no site. */
static void add_edge(Finder *finder, const WayAccesses *lists, size_t count, size_t first)
{
    const uint32_t edge = lists[0].edge;
    const size_t runs = count - lists[count - 1].way.step.skipped;
    const uint32_t guard = runs > 0 && runs < count ? finder->guard : 0;
    const uint32_t first_probe = finder->probes->len;
    if (runs > 0)
        add_common(finder, lists, runs, first, (Probe){ .guard = guard, .when = SITE_IF_RUN },
                   edge);
    if (runs < count)
        add_common(finder, lists + runs, 1, first,
                   (Probe){ .guard = guard, .when = SITE_IF_SKIPPED }, edge);
    if (edge == FLOW_NONE)
        return;
    if (runs > 0)
        add_predictions(finder, lists);
    finder->of_edge[edge] = (ProbeSpan){ first_probe, finder->probes->len };
}

static gint compare_edges(gconstpointer left, gconstpointer right, gpointer node)
{
    const uint32_t a = step_way_edge(node, left);
    const uint32_t b = step_way_edge(node, right);
    return (a > b) - (a < b);
}

static void list_accesses(Finder *finder)
{
    const ModelRequest *request = finder->result->request;
    const FlowNode *node = &request->flow->nodes[finder->node];
    steps_ways(&finder->steps, finder->node, finder->insn, finder->ways);
    g_array_sort_with_data(finder->ways, compare_edges, (gpointer)node);
    g_array_set_size(finder->lists, finder->ways->len);
    for (guint w = 0; w < finder->ways->len; w++) {
        WayAccesses *list = &g_array_index(finder->lists, WayAccesses, w);
        list->way = g_array_index(finder->ways, StepWay, w);
        list->edge = step_way_edge(node, &list->way);
        const CodeView view = { request->image, &list->way };
        const CoreCode code = steps_code(&view);
        list->count = core_accesses(request->core, &list->way.step, &code, list->items);
        /* A flush on the way out harms nothing before it, as long as no cap counts what follows. */
        for (size_t i = 0; is_final(request->flow, list->edge) && i < list->count; i++)
            if (list->items[i].kind == ASK_FLUSH_CODE || list->items[i].kind == ASK_FLUSH_DATA)
                list->count = i;
    }
}

/* Returns the end of the probes that do not depend on the edge. */
static uint32_t add_insn(Finder *finder)
{
    list_accesses(finder);
    const size_t count = finder->lists->len;
    if (count == 0)
        return finder->probes->len;
    const WayAccesses *lists = &g_array_index(finder->lists, WayAccesses, 0);
    const size_t shared =
        add_common(finder, lists, count, 0, (Probe){ .when = SITE_ALWAYS }, FLOW_NONE);
    const uint32_t end = finder->probes->len;
    const uint32_t latest_line = finder->latest_line;
    for (size_t first = 0, next = 1; first < count; first = next++) {
        while (next < count && lists[next].edge == lists[first].edge)
            next++;
        finder->latest_line = latest_line;
        add_edge(finder, lists + first, next - first, shared);
    }
    return lists[0].edge == FLOW_NONE ? finder->probes->len : end;
}

static ProbeSpan add_node(Finder *finder, uint32_t node)
{
    const CfgBlock *block = finder->result->request->flow->nodes[node].block;
    ProbeSpan span = { finder->probes->len, finder->probes->len };
    finder->node = node;
    finder->first_item = 0;
    finder->guard = 1;
    finder->latest_line = NO_LINE;
    for (finder->insn = 0; finder->insn < block->insn_count; finder->insn++) {
        span.end = add_insn(finder);
        finder->first_item += block->insns[finder->insn].access_count;
        finder->guard <<= block->insns[finder->insn].guarded;
    }
    return span;
}

const Probes *probes_find(Arena *arena, Arena *scratch, const ModelRequest *request)
{
    const FlowResult *flow = request->flow;
    const Target *target = core_target(request->core);
    Probes *probes = ARENA_NEW(scratch, Probes, 1);
    probes->request = request;
    geometries_init(scratch, target, probes->tables);
    g_autoptr(GArray) ways = g_array_new(FALSE, FALSE, sizeof(StepWay));
    g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(WayAccesses));
    g_autoptr(GHashTable) transfers = g_hash_table_new(g_int64_hash, g_int64_equal);
    Finder finder = {
        .result = probes,
        .target = target,
        .steps = steps_new(scratch, request),
        .sites = g_array_new(FALSE, FALSE, sizeof(Site)),
        .accesses = g_array_new(FALSE, FALSE, sizeof(CacheAccess)),
        .probes = g_array_new(FALSE, FALSE, sizeof(Probe)),
        .of_edge = ARENA_NEW(scratch, ProbeSpan, flow->edge_count),
        .ways = ways,
        .lists = lists,
        .transfers = transfers,
        .transfer_counts = ARENA_NEW(scratch, uint32_t, target->predictor.btb_entries),
        .scratch = scratch,
    };
    ProbeSpan *of_node = ARENA_NEW(scratch, ProbeSpan, flow->node_count);
    uint32_t *first_site = ARENA_NEW(arena, uint32_t, flow->node_count + 1);
    for (uint32_t n = 0; n < flow->node_count; n++) {
        of_node[n] = add_node(&finder, n);
        first_site[n + 1] = finder.sites->len;
    }
    probes->of_node = of_node;
    probes->of_edge = finder.of_edge;
    probes->first_site = first_site;
    probes->probes = arena_take_array(scratch, finder.probes, &probes->probe_count);
    probes->sites = arena_take_array(arena, finder.sites, &probes->site_count);
    probes->accesses = arena_take_array(arena, finder.accesses, NULL);
    return probes;
}
