#include "ilp/rows.h"

static const struct {
    const char *kind;
    IlpRowRole role;
} flow_row_kinds[] = {
    [FLOW_ROW_CALL] = { "call", ILP_ROW_NEEDED },
    [FLOW_ROW_LOOP_MAX] = { "loop_max", ILP_ROW_NEEDED },
    [FLOW_ROW_LOOP_MIN] = { "loop_min", ILP_ROW_OPTIONAL },
    [FLOW_ROW_LOOP_TOTAL] = { "loop_total", ILP_ROW_NEEDED },
    [FLOW_ROW_RECURSION] = { "recursion", ILP_ROW_NEEDED },
    [FLOW_ROW_EDGE_MAX] = { "edge_max", ILP_ROW_OPTIONAL },
    [FLOW_ROW_EDGE_MIN] = { "edge_min", ILP_ROW_OPTIONAL },
    [FLOW_ROW_PATHS] = { "paths", ILP_ROW_OBJECTIVE },
    [FLOW_ROW_STATED] = { "stated", ILP_ROW_NEEDED },
};

static uint32_t component_of(const IpetGraphs *graphs, uint32_t flow_node)
{
    return flow_node == FLOW_NONE ? 0 : graphs->shape.component[flow_node];
}

/* The nearest component without which nothing with a positive factor runs; FLOW_NONE if there is
 * no such term. */
static uint32_t debit_dominator(const IpetGraphs *graphs, const IpetRow *row)
{
    uint32_t pipe_count = row->pipe_row ? row->pipe_row->term_count : 0;
    uint32_t common = FLOW_NONE;
    for (uint32_t i = 0; i < row->flow_term_count + pipe_count; i++) {
        uint32_t node = FLOW_NONE;
        if (i < pipe_count) {
            uint32_t from = graphs->pipeline->edges[row->pipe_row->terms[i].edge].from;
            node = from == PIPE_NONE ? FLOW_NONE : graphs->pipeline->nodes[from].flow_node;
        } else if (row->flow_terms[i - pipe_count].factor > 0) {
            node = graphs->flow->edges[row->flow_terms[i - pipe_count].edge].from;
        } else {
            continue;
        }
        uint32_t component = component_of(graphs, node);
        common = common == FLOW_NONE ? component
                                     : shape_common_dominator(&graphs->shape, common, component);
    }
    return common;
}

/* If the negative flow terms, or else the positive ones, are one factor times the entries of one
 * component, returns that component and the factor. Otherwise FLOW_NONE. */
static uint32_t entered_component(const IpetGraphs *graphs, const IpetRow *row, bool negative,
                                  int64_t *factor)
{
    uint32_t component = FLOW_NONE;
    guint count = 0;
    for (uint32_t i = 0; i < row->flow_term_count; i++) {
        const FlowTerm *term = &row->flow_terms[i];
        const FlowEdge *edge = &graphs->flow->edges[term->edge];
        if (term->factor == 0 || (term->factor < 0) != negative)
            continue;
        if (edge->to == FLOW_NONE)
            return FLOW_NONE;
        uint32_t entered = component_of(graphs, edge->to);
        if ((edge->from != FLOW_NONE && component_of(graphs, edge->from) == entered) ||
            (count > 0 && (entered != component || term->factor != *factor)))
            return FLOW_NONE;
        component = entered;
        *factor = term->factor;
        count++;
    }
    if (component == FLOW_NONE)
        return FLOW_NONE;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    shape_entries(&graphs->shape, graphs->flow, component, entries);
    return entries->len == count ? component : FLOW_NONE;
}

/* Puts the entries of a component in place of the flow terms that have the sign of `factor`. */
static void count_entries(Arena *arena, const IpetGraphs *graphs, IpetRow *row, uint32_t component,
                          int64_t factor)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    if (graphs->shape.unavoidable[component])
        g_array_set_size(entries, 1); /* edge 0 */
    else
        shape_entries(&graphs->shape, graphs->flow, component, entries);
    FlowTerm *terms = ARENA_NEW(arena, FlowTerm, row->flow_term_count + entries->len);
    uint32_t count = 0;
    for (guint i = 0; i < entries->len; i++)
        terms[count++] = (FlowTerm){ g_array_index(entries, uint32_t, i), factor };
    for (uint32_t i = 0; i < row->flow_term_count; i++)
        if ((row->flow_terms[i].factor < 0) != (factor < 0))
            terms[count++] = row->flow_terms[i];
    row->flow_terms = terms;
    row->flow_term_count = count;
}

/* An entry of the dominator leaves an earlier component, and so is none of the positive terms. */
static void move_credit(Arena *arena, const IpetGraphs *graphs, IpetRow *row)
{
    int64_t factor = 0;
    uint32_t given = entered_component(graphs, row, true, &factor);
    uint32_t nearest = given == FLOW_NONE ? FLOW_NONE : debit_dominator(graphs, row);
    if (nearest != FLOW_NONE && nearest != 0 &&
        (given == 0 || shape_common_dominator(&graphs->shape, given, nearest) == given))
        count_entries(arena, graphs, row, nearest, factor);
}

/* A minimum per entry of what is always entered is a constant, which every piece can see. */
static void fix_minimum(Arena *arena, const IpetGraphs *graphs, IpetRow *row)
{
    int64_t factor = 0;
    uint32_t component = entered_component(graphs, row, false, &factor);
    if (component != FLOW_NONE && graphs->shape.unavoidable[component])
        count_entries(arena, graphs, row, component, factor);
}

static const Callee *callee_of(const IpetGraphs *graphs, uint32_t edge)
{
    return graphs->callees.callee_of_edge[edge];
}

/* A term for every call of a callee is one for its runs, which lies beside its own edges. */
static void gather_calls(Arena *arena, const IpetGraphs *graphs, IpetRow *row)
{
    const Callee *callee = NULL;
    FlowTerm *terms = ARENA_NEW(arena, FlowTerm, row->flow_term_count + 1);
    uint32_t count = 1;
    for (const FlowTerm *term = row->flow_terms; term < row->flow_terms + row->flow_term_count;
         term++) {
        if (!callee && callee_of(graphs, term->edge)) {
            callee = callee_of(graphs, term->edge);
            terms[0] = (FlowTerm){ callee->run_edge, term->factor };
        }
        if (!callee || callee_of(graphs, term->edge) != callee || term->factor != terms[0].factor)
            terms[count++] = *term;
    }
    if (callee && row->flow_term_count + 1 - count == callee->call_count) {
        row->flow_terms = terms;
        row->flow_term_count = count;
    }
}

/* Edge 0 runs once. A term that would overflow the limit stays a term. */
static void take_out_constant(Arena *arena, IpetRow *row)
{
    FlowTerm *terms = ARENA_NEW(arena, FlowTerm, row->flow_term_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < row->flow_term_count; i++) {
        const FlowTerm *term = &row->flow_terms[i];
        int64_t limit = 0;
        if (term->edge == 0 && !__builtin_sub_overflow(row->row.limit, term->factor, &limit))
            row->row.limit = limit;
        else if (term->factor != 0)
            terms[count++] = *term;
    }
    row->flow_terms = terms;
    row->flow_term_count = count;
}

IpetRow ipet_flow_row(Arena *arena, const IpetGraphs *graphs, const FlowRow *row)
{
    IpetRow result = { .row = { .equality = row->equality,
                                .role = flow_row_kinds[row->kind].role,
                                .kind = flow_row_kinds[row->kind].kind,
                                .address = row->address },
                       .flow_terms = row->terms,
                       .flow_term_count = row->term_count,
                       .flow_row = row };
    /* A cap on a call is all that bounds a recursion that was unrolled. */
    for (uint32_t i = 0; row->kind == FLOW_ROW_EDGE_MAX && i < row->term_count; i++)
        if (row->terms[i].factor > 0 &&
            graphs->flow->edges[row->terms[i].edge].kind == FLOW_EDGE_CALL)
            result.row.role = ILP_ROW_NEEDED;
    if (graphs->callees.count > 0 && row->kind != FLOW_ROW_PATHS)
        gather_calls(arena, graphs, &result);
    if (!row->equality && row->kind != FLOW_ROW_PATHS)
        move_credit(arena, graphs, &result);
    take_out_constant(arena, &result);
    return result;
}

IpetRow ipet_pipe_row(Arena *arena, const IpetGraphs *graphs, const PipeRow *row)
{
    FlowTerm *terms = ARENA_COPY(arena, FlowTerm, row->limit, row->limit_count);
    for (uint32_t i = 0; !row->at_least && i < row->limit_count; i++)
        terms[i].factor = -terms[i].factor;
    IpetRow result = { .row = { .role = ILP_ROW_OPTIONAL,
                                .kind = row->at_least ? "floor" : "cap",
                                .address = row->address },
                       .flow_terms = terms,
                       .flow_term_count = row->limit_count,
                       .pipe_row = row };
    if (graphs->callees.count > 0)
        gather_calls(arena, graphs, &result);
    if (row->at_least)
        fix_minimum(arena, graphs, &result);
    else
        move_credit(arena, graphs, &result);
    take_out_constant(arena, &result);
    return result;
}

IpetRow ipet_link_row(Arena *arena, const Callee *callee, bool most, uint64_t guessed_calls)
{
    int64_t sign = most ? 1 : -1;
    FlowTerm *terms = ARENA_NEW(arena, FlowTerm, callee->call_count + 1);
    for (size_t i = 0; i < callee->call_count; i++)
        terms[i] = (FlowTerm){ callee->calls[i], -sign };
    terms[callee->call_count] = (FlowTerm){ callee->run_edge, sign };
    int64_t guess = (int64_t)CLAMP(guessed_calls, 1, (uint64_t)1 << 52);
    return (IpetRow){ .row = { .role = ILP_ROW_LINK,
                               .guessed_limit = sign * guess,
                               .kind = "callee",
                               .address = callee->address },
                      .flow_terms = terms,
                      .flow_term_count = (uint32_t)callee->call_count + 1 };
}
