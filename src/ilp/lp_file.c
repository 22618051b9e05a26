#include "ilp/lp_file.h"

#include <inttypes.h>

#include "cert/problem.h"

enum { TERMS_PER_LINE = 6 };

/* One side of a row, as it grows. */
typedef struct {
    GString *text;
    size_t term_count;
} Sum;

static void add_term(Sum *sum, int64_t factor, size_t edge)
{
    if (!sum->text)
        sum->text = g_string_new(NULL);
    else if (sum->term_count % TERMS_PER_LINE == 0)
        g_string_append(sum->text, "\n  ");
    g_string_append_printf(sum->text, " %+" PRId64 " x%zu", factor, edge);
    sum->term_count++;
}

/* The format has no empty sum. */
static void write_sum(GString *text, Sum *sum)
{
    g_string_append(text, sum->text ? sum->text->str : " 0 x0");
    if (sum->text)
        g_string_free(sum->text, TRUE);
}

void ilp_write_lp(const IlpProblem *problem, GString *text)
{
    Sum objective = { 0 };
    g_autofree Sum *nodes = g_new0(Sum, problem->node_count);
    g_autofree Sum *rows = g_new0(Sum, problem->row_count + 1);
    for (size_t index = 0; index < problem->edge_count; index++) {
        const IlpEdge *edge = &problem->edges[index];
        add_term(&objective, problem->gains[index], index);
        if (edge->from != edge->to) {
            add_term(&nodes[edge->from], -1, index);
            add_term(&nodes[edge->to], 1, index);
        }
        for (uint32_t i = 0; i < edge->term_count; i++)
            add_term(&rows[edge->terms[i].row], edge->terms[i].factor, index);
    }

    g_string_append(text, "\\ Each x counts the runs of an edge of the timing-state graph.\n"
                          "\\ Solve with: glpsol --exact --lp FILE\n"
                          "Maximize\n cycles:");
    write_sum(text, &objective);
    g_string_append(text, "\nSubject To\n");
    for (size_t node = 0; node < problem->node_count; node++) {
        g_string_append_printf(text, " node%zu:", node);
        write_sum(text, &nodes[node]);
        g_string_append_printf(text, " = %d\n", (node == ilp_sink(problem)) - (node == 0));
    }
    for (size_t index = 0; index < problem->row_count; index++) {
        const IlpRow *row = &problem->rows[index];
        g_string_append_printf(text, " row%zu", index);
        if (row->kind)
            g_string_append_printf(text, "_%s_%" PRIx32, row->kind, row->address);
        g_string_append_c(text, ':');
        write_sum(text, &rows[index]);
        g_string_append_printf(text, " %s %" PRId64 "\n", row->equality ? "=" : "<=", row->limit);
    }
    g_string_append(text, "End\n");
}
