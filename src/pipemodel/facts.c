#include "pipemodel/facts.h"

#include "cachemodel/lines.h"
#include "cachemodel/scopes.h"

/* A site with several answers, on which its visits may be more definite than its node. */
typedef struct {
    uint32_t site;
    uint32_t item;  /* in FlowData.operands or FlowData.accesses */
    uint32_t bytes; /* of the access */
    AnswerSet seen;
    uint64_t runs;
    uint64_t *runs_giving; /* by answer, up to the site's highest */
} OpenSite;

typedef struct {
    const ModelRequest *request;
    const Scopes *scopes;
    Arena *scratch;
    GArray *sites, *open;
    uint32_t *first_open; /* by node, and one more */
} Facts;

static AnswerSet alignments(const Facts *facts, FlowAddress address, uint32_t bytes)
{
    const FlowCallers *callers = &facts->request->flow->callers;
    const bool low_bits_known = !address.on_stack || !callers->sp_known || callers->sp % 4 == 0;
    AnswerSet answers = 0;
    for (uint32_t low = 0; low < 4; low++) {
        Range range = address.range;
        const bool off_stride = range.stride % 4 == 0 && range.lo % 4 != low;
        if (!low_bits_known || (!off_stride && range_meet_bits(&range, 3 & ~low, low)))
            answers |= 1U << (low % bytes == 0 ? 0 : low);
    }
    return answers;
}

static AnswerSet answers_of(const Facts *facts, const Site *site, const OpenSite *what,
                            const FlowData *data)
{
    const ModelRequest *request = facts->request;
    if (site->kind == ASK_OPERANDS) {
        const Range *values = data->operands[what->item].values;
        return core_operand_classes(request->core, site_insn(request->flow, site), values[0],
                                    values[1]);
    }
    const FlowAccess *access = &data->accesses[what->item];
    if (!access->reached)
        return 0;
    if (site->kind == ASK_REGION)
        return address_region_classes(request,
                                      address_in_call(facts->scopes, site->node, access->address));
    if (site->kind == ASK_ALIGNMENT)
        return alignments(facts, access->address, what->bytes);
    return (access->must_overlap >> site->address & 1 ? 0 : 1U) |
           (access->may_overlap >> site->address & 1 ? 2U : 0);
}

static void add_site(Facts *facts, Site site, QuestionKind kind, OpenSite what)
{
    const ModelRequest *request = facts->request;
    if (!(core_question_kinds(request->core) >> kind & 1))
        return;
    site.kind = (uint8_t)kind;
    site.answers = answers_of(facts, &site, &what, &request->flow->nodes[site.node].data);
    if (site.answers & (site.answers - 1)) {
        what.site = facts->sites->len;
        what.runs_giving = ARENA_NEW(facts->scratch, uint64_t, g_bit_storage(site.answers));
        g_array_append_val(facts->open, what);
    }
    if (site.answers)
        g_array_append_val(facts->sites, site);
}

static void add_access_sites(Facts *facts, Site site, const Uop *uop, uint32_t item)
{
    const OpenSite what = { .item = item, .bytes = uop->bytes };
    add_site(facts, site, ASK_REGION, what);
    add_site(facts, site, ASK_ALIGNMENT, what);
    for (; uop->op != OP_STORE && site.address < FLOW_RECENT_STORES; site.address++)
        add_site(facts, site, ASK_OVERLAP, what);
}

static void add_node_sites(Facts *facts, uint32_t node)
{
    const CfgBlock *block = facts->request->flow->nodes[node].block;
    uint32_t accesses = 0;
    uint32_t timed = 0;
    for (uint32_t i = 0; i < block->insn_count; i++) {
        const Insn *insn = &block->insns[i];
        /* The flow analysis says nothing of the data of an instruction that is skipped. */
        Site site = { .node = node, .insn = i, .edge = FLOW_NONE, .when = SITE_IF_RUN };
        if (insn_has_timed_operands(insn))
            add_site(facts, site, ASK_OPERANDS, (OpenSite){ .item = timed++ });
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
            if (uop_is_access(uop)) {
                add_access_sites(facts, site, uop, accesses++);
                site.access++;
            }
        }
    }
}

static void count_visit(Facts *facts, const Visit *visit)
{
    for (uint32_t i = facts->first_open[visit->node]; i < facts->first_open[visit->node + 1]; i++) {
        OpenSite *open = &g_array_index(facts->open, OpenSite, i);
        const Site *site = &g_array_index(facts->sites, Site, open->site);
        const AnswerSet answers = answers_of(facts, site, open, &visit->data) & site->answers;
        open->seen |= answers;
        open->runs = count_add(open->runs, answers ? visit->max_runs : 0);
        for (AnswerSet left = answers; left; left &= left - 1) {
            uint64_t *runs = &open->runs_giving[__builtin_ctz(left)];
            *runs = count_add(*runs, visit->max_runs);
        }
    }
}

static void cap_answers(CapList *caps, const OpenSite *open)
{
    if (open->seen)
        caps->sites[open->site].answers = open->seen;
    for (AnswerSet left = open->seen; left; left &= left - 1) {
        const uint64_t runs = open->runs_giving[__builtin_ctz(left)];
        const CapTerm term = { open->site, left & -left };
        if (runs < open->runs)
            cap_list_add_per_root(caps, (Cap){ CAP_VISITS, .terms = &term, .term_count = 1 }, runs);
    }
}

SiteTable facts_gather(Arena *arena, const ModelRequest *request)
{
    const FlowResult *flow = request->flow;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(OpenSite));
    const Scopes scopes = scopes_new(scratch, flow);
    Facts facts = {
        .request = request,
        .scopes = &scopes,
        .scratch = scratch,
        .sites = g_array_new(FALSE, FALSE, sizeof(Site)),
        .open = open,
        .first_open = ARENA_NEW(scratch, uint32_t, flow->node_count + 1),
    };
    uint32_t *first = ARENA_NEW(arena, uint32_t, flow->node_count + 1);
    for (uint32_t n = 0; n < flow->node_count; n++) {
        add_node_sites(&facts, n);
        first[n + 1] = facts.sites->len;
        facts.first_open[n + 1] = open->len;
    }
    for (size_t v = 0; open->len > 0 && v < flow->visit_count; v++)
        count_visit(&facts, &flow->visits[v]);

    SiteTable table = { .first = first };
    Site *sites = arena_take_array(arena, facts.sites, &table.site_count);
    table.sites = sites;
    CapList caps = cap_list_new(arena, &scopes, sites);
    for (guint i = 0; i < open->len; i++)
        cap_answers(&caps, &g_array_index(open, OpenSite, i));
    cap_list_finish(&caps, &table);
    return table;
}
