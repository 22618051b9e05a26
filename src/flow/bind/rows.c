/* Linear constraints on how often places run.
 * A line has no exact count in optimised code, so each term errs to the side that weakens its
 * constraint: low where its factor is positive, high where it is negative. */
#include "flow/bind/nest.h"

typedef struct {
    Binder *binder;
    const FlowResult *flow;
    const Fact *fact;
    int64_t *factors; /* by edge */
    bool exact;       /* no term had to err */
    uint32_t address;

    /* Of the term being added. */
    int64_t factor;
    const Step *context;
    bool reached;
} RowBuilder;

static bool in_context(RowBuilder *row, uint32_t context, const SourceInstance *instance)
{
    if (!row->context)
        return true;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(FlowCallStep));
    bool partial = false;
    for (; context != FLOW_NONE && !partial; context = row->flow->contexts[context].parent) {
        const FlowContext *copy = &row->flow->contexts[context];
        partial = copy->shared;
        const bool first = partial || copy->parent == FLOW_NONE;
        const FlowCallStep step = { copy->function->address, first ? FLOW_NONE : copy->call_site };
        g_array_prepend_val(steps, step);
    }
    const BindPath path = { &g_array_index(steps, FlowCallStep, 0), steps->len, partial };
    if (bind_in_context(row->binder, row->context, path, instance))
        return true;
    row->exact &= !partial;
    return partial && row->factor < 0;
}

static void add_edge(RowBuilder *row, uint32_t edge)
{
    row->factors[edge] += row->factor;
    row->reached = true;
}

static void add_instruction(RowBuilder *row, uint32_t address)
{
    const SourceInstance *instance = image_instance_at(row->binder->image, address);
    for (const FlowNode *node = row->flow->nodes; node < row->flow->nodes + row->flow->node_count;
         node++) {
        if (address < node->block->address || address >= insn_end(cfg_last_insn(node->block)) ||
            !in_context(row, node->context, instance))
            continue;
        row->address = address;
        for (uint32_t i = 0; i < node->in_count; i++)
            add_edge(row, node->in_edges[i]);
    }
}

static void add_calls(RowBuilder *row, uint32_t function)
{
    const FlowResult *flow = row->flow;
    for (uint32_t e = 0; e < flow->edge_count; e++) {
        if (flow->edges[e].kind != FLOW_EDGE_CALL)
            continue;
        const uint32_t context = flow->nodes[flow->edges[e].to].context;
        if (flow->contexts[context].function->address == function &&
            in_context(row, context, NULL)) {
            row->address = function;
            add_edge(row, e);
        }
    }
}

static bool has_other_copies(const Binder *binder, Site function)
{
    size_t count = 0;
    const SourceInstance *instances = image_instances(binder->image, &count);
    for (size_t i = 0; i < count; i++)
        if (site_is_instance(function, &instances[i]) &&
            (instances[i].caller || instances[i].entry != function.address))
            return true;
    return false;
}

static bool add_function(RowBuilder *row, const CountTerm *term)
{
    Site site = { 0 };
    if (!bind_find_function(row->binder, row->fact, term->at, &site))
        return false;
    if (has_other_copies(row->binder, site)) {
        row->exact = false;
        if (row->factor < 0)
            return bind_reject(row->binder, row->fact,
                               "%s was inlined or cloned, so not all its calls can be counted",
                               term->at.name);
    }
    if (site.has_address)
        add_calls(row, site.address);
    return true;
}

/* A statement that is in no loop runs at most once per copy and call of its function. */
static bool add_enclosing_calls(RowBuilder *row, SourcePosition line)
{
    Binder *binder = row->binder;
    const Outline *outline = sources_outline(binder->sources, line.file);
    if (!outline)
        return false;
    const TextPoint point = outline_token_from(outline, (TextPoint){ line.line, line.column })->at;
    const CodeRegion *function = outline_region_at(outline, point);
    if (!function || function->kind != CODE_FUNCTION)
        return false;
    size_t count = 0;
    const SourceInstance *instances = image_instances(binder->image, &count);
    for (const SourceInstance *copy = instances; copy < instances + count; copy++) {
        if (copy->declared.file != line.file || copy->declared.line != function->head.first.line)
            continue;
        if (bind_nest_at(binder, copy, (SourcePosition){ line.file, point.line, point.column })
                .nest)
            return false;
        const SourceInstance *outermost = copy;
        while (outermost->caller)
            outermost = outermost->caller;
        add_calls(row, outermost->entry);
    }
    return true;
}

/* Calls and stores stay where their statement runs, but a store may leave a loop. */
static bool add_line(RowBuilder *row, const CountTerm *term, SourcePosition line)
{
    Binder *binder = row->binder;
    row->exact = false;
    g_autoptr(GArray) anchors = bind_insns_on_line(binder, line, bind_any_call);
    if (anchors->len == 0 && row->factor > 0) {
        g_array_unref(anchors);
        anchors = bind_insns_on_line(binder, line, insn_stores_off_stack);
    }
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < anchors->len; i++) {
        const CodeInsn *anchor = &g_array_index(anchors, CodeInsn, i);
        if (row->factor < 0 || (!anchor->insn.guarded &&
                                g_hash_table_add(counted, (SourceInstance *)anchor->instance)))
            add_instruction(row, anchor->insn.address);
    }
    return anchors->len > 0 || (row->factor < 0 && add_enclosing_calls(row, line)) ||
           bind_reject(binder, row->fact,
                       "no instruction runs just as often as %s; give an address",
                       locator_text(binder->arena, term->at));
}

static bool add_term(RowBuilder *row, const CountTerm *term)
{
    row->factor = term->factor;
    row->reached = false;
    if (term->at.kind == LOCATOR_NONE) {
        row->factors[0] += term->factor;
        return true;
    }
    Site site = { 0 };
    if (!bind_find_context(row->binder, row->fact, term->context, &row->context))
        return false;
    if (term->of_function)
        return add_function(row, term);
    if (!bind_find_code(row->binder, row->fact, term->at, &site))
        return false;
    if (!site.has_address)
        return add_line(row, term, site.line);
    add_instruction(row, site.address);
    return true;
}

/* A place that this entry never reaches may run in its callers, so 0 is no upper limit for it. */
static bool add_terms(RowBuilder *row)
{
    const FlowFact *flow = &row->fact->flow;
    bool any_reached = false;
    for (const CountTerm *term = flow->terms; term < flow->terms + flow->count; term++) {
        if (!add_term(row, term))
            return false;
        any_reached |= row->reached;
        if (row->reached || term->at.kind == LOCATOR_NONE)
            continue;
        row->exact = false;
        if (term->factor < 0)
            return bind_reject(row->binder, row->fact, "the entry does not reach %s",
                               locator_text(row->binder->arena, term->at));
    }
    return any_reached;
}

static void append_row(const RowBuilder *builder, FlowRowKind kind, bool equality, GArray *rows)
{
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    for (uint32_t edge = 0; edge < builder->flow->edge_count; edge++)
        if (builder->factors[edge] != 0)
            g_array_append_vals(terms, &((FlowTerm){ edge, builder->factors[edge] }), 1);
    FlowRow row = { .kind = kind,
                    .equality = equality,
                    .term_count = terms->len,
                    .address = builder->address,
                    .fact = bind_hand_over(builder->binder, builder->fact) };
    row.terms = arena_take_array(builder->binder->arena, terms, NULL);
    if (row.term_count > 0)
        g_array_append_val(rows, row);
}

/* A context that others share may be called from anywhere. */
static bool runs_only_below(const FlowResult *flow, uint32_t context, uint32_t outer)
{
    while (context != outer && context != FLOW_NONE && !flow->contexts[context].shared)
        context = flow->contexts[context].parent;
    return context == outer;
}

/* The total of a recursion that was unrolled to its depth, and so may have more calls than that. */
static void add_recursion_row(Binder *binder, const FlowResult *flow, const Claim *claim,
                              const FlowRecursion *recursion, GArray *rows)
{
    const uint64_t total = claim->fact->recursion.total;
    const FlowContext *context = &flow->contexts[recursion->context];
    g_autofree int64_t *factors = g_new0(int64_t, flow->edge_count);
    RowBuilder row = { binder,
                       flow,
                       claim->fact,
                       factors,
                       .address = context->function->address,
                       .context = claim->context };
    if (total >= recursion->total || total > INT32_MAX ||
        !bind_site_is_function(binder, claim->site, row.address) ||
        !in_context(&row, recursion->context, NULL))
        return;
    const FlowScope *scope = &flow->scopes[context->scope];
    for (const uint32_t *e = scope->entry_edges; e < scope->entry_edges + scope->entry_count; e++) {
        const uint32_t from = flow->edges[*e].from;
        const bool inner = from != FLOW_NONE &&
                           runs_only_below(flow, flow->nodes[from].context, recursion->context);
        factors[*e] = inner ? 1 : 1 - (int64_t)total;
    }
    append_row(&row, FLOW_ROW_RECURSION, false, rows);
}

void bind_rows(Binder *binder, const FlowResult *flow, GArray *rows)
{
    for (guint i = 0; i < binder->function_claims->len; i++) {
        const Claim *claim = g_ptr_array_index(binder->function_claims, i);
        for (size_t r = 0; claim->fact->kind == FACT_RECURSION && r < flow->recursion_count; r++)
            if (flow->recursions[r].depth != COUNT_UNBOUNDED)
                add_recursion_row(binder, flow, claim, &flow->recursions[r], rows);
    }
    for (guint i = 0; i < binder->flow_claims->len; i++) {
        const Fact *fact = ((const Claim *)g_ptr_array_index(binder->flow_claims, i))->fact;
        g_autofree int64_t *factors = g_new0(int64_t, flow->edge_count);
        RowBuilder builder = { binder, flow, fact, factors, .exact = true };
        if (add_terms(&builder))
            append_row(&builder, FLOW_ROW_STATED, fact->flow.equality && builder.exact, rows);
    }
}
