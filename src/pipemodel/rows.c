#include "pipemodel/rows.h"

/* A cap that counts a site. */
typedef struct Counter {
    const struct Counter *next;
    AnswerSet answers;
    GArray *terms; /* of PipeTerm: the cap's */
} Counter;

struct RowMaker {
    const Explorer *explorer;
    const Counter **counters[TABLE_COUNT]; /* by site */
    GArray **terms[TABLE_COUNT];           /* by cap */
};

RowMaker *rows_new(const Explorer *explorer)
{
    Arena *arena = explorer->arena;
    RowMaker *maker = ARENA_NEW(arena, RowMaker, 1);
    maker->explorer = explorer;
    for (size_t t = 0; t < TABLE_COUNT; t++) {
        const SiteTable *table = explorer->tables[t];
        maker->counters[t] = ARENA_NEW(arena, const Counter *, table->site_count);
        maker->terms[t] = ARENA_NEW(arena, GArray *, table->cap_count);
        for (size_t c = 0; c < table->cap_count; c++) {
            const Cap *cap = &table->caps[c];
            maker->terms[t][c] = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(PipeTerm)),
                                             (GDestroyNotify)g_array_unref);
            Counter *counters = ARENA_NEW(arena, Counter, cap->term_count);
            for (uint32_t i = 0; i < cap->term_count; i++) {
                const Counter **head = &maker->counters[t][cap->terms[i].site];
                counters[i] = (Counter){ *head, cap->terms[i].answers, maker->terms[t][c] };
                *head = &counters[i];
            }
        }
    }
    return maker;
}

static void count_edge(GArray *terms, uint32_t edge)
{
    PipeTerm *last = terms->len ? &g_array_index(terms, PipeTerm, terms->len - 1) : NULL;
    const PipeTerm term = { edge, 1 };
    if (last && last->edge == edge)
        last->factor++;
    else
        g_array_append_val(terms, term);
}

void rows_add_edge(RowMaker *maker, uint32_t edge, uint32_t node, MarksId marks)
{
    while (marks != 0) {
        const Mark mark = marks_pop(maker->explorer, &marks);
        const uint32_t site = maker->explorer->tables[mark.table]->first[node] + mark.site;
        for (const Counter *counter = maker->counters[mark.table][site]; counter;
             counter = counter->next)
            if (counter->answers >> mark.answer & 1)
                count_edge(counter->terms, edge);
    }
}

const PipeRow *rows_finish(Arena *arena, const RowMaker *maker, size_t *count)
{
    const FlowResult *flow = maker->explorer->request->flow;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(PipeRow));
    for (size_t t = 0; t < TABLE_COUNT; t++) {
        const SiteTable *table = maker->explorer->tables[t];
        for (size_t c = 0; c < table->cap_count; c++) {
            const Cap *cap = &table->caps[c];
            const GArray *terms = maker->terms[t][c];
            if (terms->len == 0)
                continue;
            const PipeRow row = {
                .kind = cap->kind,
                .at_least = cap->at_least,
                .terms = ARENA_COPY(arena, PipeTerm, terms->data, terms->len),
                .limit = cap->limit,
                .term_count = terms->len,
                .limit_count = cap->limit_count,
                .address = site_insn(flow, &table->sites[cap->terms[0].site])->address,
            };
            g_array_append_val(rows, row);
        }
    }
    return arena_take_array(arena, rows, count);
}
