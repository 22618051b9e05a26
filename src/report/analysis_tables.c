#include "report/analysis_tables.h"

#include <inttypes.h>

#include "flow/bind_report.h"
#include "image/place.h"
#include "report/place.h"
#include "report/text.h"

#define FUNCTION_COLUMNS                                                                           \
    { "name", "Function" },                                                                        \
    {                                                                                              \
        "address", NULL                                                                            \
    }

static void add_function(Table *table, Arena *arena, const Image *image, uint32_t address)
{
    table_text(table, image_unique_name(image, arena, address));
    table_address(table, address);
}

Table *analysis_function_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        FUNCTION_COLUMNS,     TABLE_POSITION_COLUMNS(NULL),
        { "calls", "Calls" }, { "self_cycles", "Own cycles" },
        { "share", "Share" }, { "total_cycles", "With callees" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < bound->worst.function_count; i++) {
        const BoundShare *share = &bound->worst.functions[i];
        add_function(table, arena, image, share->function);
        table_position(table, place_of_function(image, share->function));
        table_count(table, share->calls);
        table_count(table, share->self_cycles);
        table_share(table, (double)share->self_cycles, (double)bound->wcet);
        table_count(table, share->total_cycles);
    }
    return table;
}

/* ---- Loops ---- */

/* The scope that a run is in when it enters this one; for a shared context, the first such. */
static uint32_t outer_scope(const FlowResult *flow, const FlowScope *scope)
{
    if (scope->parent != FLOW_NONE || scope->entry_count == 0)
        return scope->parent;
    uint32_t caller = flow->edges[scope->entry_edges[0]].from;
    return caller == FLOW_NONE ? FLOW_NONE : flow->nodes[caller].scope;
}

/* The worst path's cycles in each scope and all that it holds or calls. */
static const uint64_t *scope_cycles(Arena *arena, const BoundResult *bound)
{
    const FlowResult *flow = bound->flow;
    uint64_t *cycles = ARENA_NEW(arena, uint64_t, flow->scope_count);
    for (size_t i = 0; i < flow->node_count; i++)
        cycles[flow->nodes[i].scope] += bound->worst.nodes[i].cycles;
    for (size_t i = flow->scope_count; i-- > 0;) {
        uint32_t outer = outer_scope(flow, &flow->scopes[i]);
        if (outer < i)
            cycles[outer] += cycles[i];
    }
    return cycles;
}

typedef struct {
    const FlowLoop *widest; /* the copy with the highest maximum */
    uint64_t min, total, copies, cycles;
} LoopSummary;

static GPtrArray *summarize_loops(Arena *arena, const BoundResult *bound)
{
    const FlowResult *flow = bound->flow;
    const uint64_t *cycles = scope_cycles(arena, bound);
    GPtrArray *summaries = g_ptr_array_new();
    g_autoptr(GHashTable) by_header = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < flow->loop_count; i++) {
        const FlowLoop *loop = &flow->loops[i];
        gpointer header = GUINT_TO_POINTER(loop->header_address);
        LoopSummary *summary = g_hash_table_lookup(by_header, header);
        if (!summary) {
            summary = ARENA_NEW(arena, LoopSummary, 1);
            *summary = (LoopSummary){ .widest = loop, .min = loop->min };
            g_hash_table_insert(by_header, header, summary);
            g_ptr_array_add(summaries, summary);
        }
        if (loop->max > summary->widest->max)
            summary->widest = loop;
        summary->min = MIN(summary->min, loop->min);
        summary->total = count_add(summary->total, loop->total);
        summary->cycles += cycles[loop->scope];
        summary->copies++;
    }
    return summaries;
}

static const char *stated_at(Arena *arena, const Fact *fact)
{
    if (!fact || !fact->stated_at.file)
        return NULL;
    if (fact->stated_at.line == 0)
        return fact->stated_at.file;
    return arena_printf(arena, "%s:%" PRIu32, fact->stated_at.file, fact->stated_at.line);
}

#define ORIGIN_COLUMNS                                                                             \
    { NULL, "Bound by" }, { "origin", NULL },                                                      \
    {                                                                                              \
        "annotation", NULL                                                                         \
    }

static void add_origin(Table *table, Arena *arena, FlowOrigin origin, const Fact *fact)
{
    static const char *const names[] = {
        [FLOW_BY_INDUCTION] = "induction",
        [FLOW_BY_EXECUTION] = "execution",
        [FLOW_BY_ANNOTATION] = "annotation",
    };
    const char *place = stated_at(arena, fact);
    g_autofree char *short_place = place ? g_path_get_basename(place) : NULL;
    table_printf(table, "%s %s", names[origin], short_place ? short_place : "");
    table_text(table, names[origin]);
    table_text(table, place);
}

static const char *range_text(Arena *arena, uint64_t min, uint64_t max)
{
    if (min == max)
        return text_count(arena, max);
    return arena_printf(arena, "%s..%s", text_count(arena, min),
                        max == COUNT_UNBOUNDED ? "" : text_count(arena, max));
}

Table *analysis_loop_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        TABLE_POSITION_COLUMNS("Line"),
        { "place", "Head" },
        { "address", NULL },
        { "function", NULL },
        { NULL, "Repeats" },
        { "min", NULL },
        { "max", NULL },
        { "total", "In all" },
        ORIGIN_COLUMNS,
        { "contexts", NULL },
        { "cycles", "Cycles" },
        { "share", "Share" },
    };
    const FlowResult *flow = bound->flow;
    Table *table = TABLE_NEW(arena, columns);
    g_autoptr(GPtrArray) summaries = summarize_loops(arena, bound);
    for (guint i = 0; i < summaries->len; i++) {
        const LoopSummary *summary = g_ptr_array_index(summaries, i);
        const FlowLoop *loop = summary->widest;
        const CfgFunction *function = flow->contexts[flow->scopes[loop->scope].context].function;
        table_position(table, bind_loop_position(bound->binder, function, loop->cfg));
        table_text(table, image_address_name(image, arena, loop->header_address));
        table_address(table, loop->header_address);
        table_text(table, image_unique_name(image, arena, function->address));
        table_text(table, range_text(arena, summary->min, loop->max));
        table_count(table, summary->min);
        table_count(table, loop->max);
        table_count(table, summary->total);
        add_origin(table, arena, loop->origin, loop->fact);
        table_count(table, summary->copies);
        table_count(table, summary->cycles);
        table_share(table, (double)summary->cycles, (double)bound->wcet);
    }
    table_sort(table, "cycles");
    return table;
}

/* ---- The smaller tables ---- */

static uint32_t recursive_function(const FlowResult *flow, const FlowRecursion *recursion)
{
    return flow->contexts[recursion->context].function->address;
}

Table *analysis_recursion_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        FUNCTION_COLUMNS, { "depth", "Depth" }, { "total", "Calls in all" }, ORIGIN_COLUMNS
    };
    const FlowResult *flow = bound->flow;
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < flow->recursion_count; i++) {
        const FlowRecursion *copy = &flow->recursions[i];
        gpointer function = GUINT_TO_POINTER(recursive_function(flow, copy));
        FlowRecursion *sum = g_hash_table_lookup(by_function, function);
        if (!sum) {
            sum = ARENA_COPY(arena, FlowRecursion, copy, 1);
            g_hash_table_insert(by_function, function, sum);
            g_ptr_array_add(sums, sum);
            continue;
        }
        sum->depth = MAX(sum->depth, copy->depth);
        sum->total = count_add(sum->total, copy->total);
        sum->fact = sum->fact ? sum->fact : copy->fact;
    }
    Table *table = TABLE_NEW(arena, columns);
    for (guint i = 0; i < sums->len; i++) {
        const FlowRecursion *sum = g_ptr_array_index(sums, i);
        add_function(table, arena, image, recursive_function(flow, sum));
        table_count(table, sum->depth);
        table_count(table, sum->total);
        add_origin(table, arena, sum->fact ? FLOW_BY_ANNOTATION : FLOW_BY_EXECUTION, sum->fact);
    }
    return table;
}

Table *analysis_stack_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = { FUNCTION_COLUMNS, { "frame_bytes", "Bytes" } };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < bound->flow->deepest_length; i++) {
        add_function(table, arena, image, bound->flow->deepest_path[i].function);
        table_count(table, bound->flow->deepest_path[i].frame_bytes);
    }
    return table;
}

Table *analysis_left_out_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = { TABLE_POSITION_COLUMNS("Line"),
                                           { "place", "From" },
                                           { "address", NULL } };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < bound->flow->left_out_count; i++) {
        uint32_t address = bound->flow->left_out[i];
        table_position(table, place_position(image, address));
        table_text(table, image_address_name(image, arena, address));
        table_address(table, address);
    }
    return table;
}

Table *analysis_event_table(Arena *arena, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        { "id", "Event" },
        { "min", "At least" },
        { "max", "At most" },
        { "on_worst_path", "Worst path" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < bound->event_count; i++) {
        table_text(table, bound->events[i].id);
        table_count(table, bound->events[i].min);
        table_count(table, bound->events[i].max);
        table_count(table, bound->events[i].on_worst_path);
    }
    return table;
}

Table *analysis_annotation_table(Arena *arena, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        { "stated_at", "Stated at" }, { "kind", NULL },   { "verdict", "Verdict" },
        { "description", "Fact" },    { "reason", NULL }, { "justification", "Justification" },
        { "unproven", NULL },
    };
    static const char *const verdict_names[] = {
        [BIND_UNMATCHED] = "unmatched",
        [BIND_REDUNDANT] = "redundant",
        [BIND_NEEDED] = "needed",
        [BIND_DISPROVED] = "disproved",
    };
    Table *table = TABLE_NEW(arena, columns);
    size_t count = 0;
    const FactVerdict *verdicts = bind_verdicts(bound->binder, &count);
    /* Those that the bound rests on come first. */
    for (int wanted = BIND_DISPROVED; wanted >= BIND_UNMATCHED; wanted--) {
        for (size_t i = 0; i < count; i++) {
            const Fact *fact = verdicts[i].fact;
            if ((int)verdicts[i].verdict != wanted || (wanted == BIND_UNMATCHED && fact->optional))
                continue;
            table_text(table, stated_at(arena, fact));
            table_text(table, fact_kind_name(fact->kind));
            table_text(table, verdict_names[wanted]);
            table_text(table, fact->description);
            table_text(table, verdicts[i].why);
            table_text(table, fact->justification);
            table_flag(table, fact->unproven);
        }
    }
    return table;
}

AnalysisEvidence analysis_evidence(Arena *arena, const AnalysisReport *report,
                                   const BoundResult *bound)
{
    const Target *target = report->target;
    if (!bound->unmeasured)
        return (AnalysisEvidence){ target->evidence, target->evidence_text };
    g_autoptr(GString) insn = g_string_new(NULL);
    report->isa->disassemble(bound->unmeasured, insn);
    return (AnalysisEvidence){
        MIN(target->evidence, EVIDENCE_MANUAL),
        arena_printf(arena, "%s That does not cover `%s` at %s, for which a safe range is taken.",
                     target->evidence_text, insn->str,
                     place_text(arena, report->image, bound->unmeasured->address)),
    };
}

const BoundResult *analysis_least_evident(const AnalysisReport *report)
{
    const BoundResult *weakest = NULL;
    for (size_t i = 0; i < report->entry_count; i++) {
        const BoundResult *bound = report->entries[i].bound;
        if (bound->bounded && (!weakest || bound->unmeasured))
            weakest = bound;
    }
    return weakest;
}

const GPtrArray *analysis_assumptions(Arena *arena, const AnalysisReport *report)
{
    enum { MAX_NAMED_ENTRIES = 3 };
    GPtrArray *texts = arena_ptr_array(arena);
    GHashTable *users = arena_hash_table(arena, g_str_hash, g_str_equal);
    size_t bounded = 0;
    for (size_t i = 0; i < report->entry_count; i++) {
        const BoundResult *bound = report->entries[i].bound;
        bounded += bound->bounded;
        for (size_t k = 0; k < bound->assumption_count; k++) {
            gpointer text = (gpointer)bound->assumptions[k].text;
            if (!g_hash_table_contains(users, text)) {
                g_hash_table_insert(users, text, arena_ptr_array(arena));
                g_ptr_array_add(texts, text);
            }
            g_ptr_array_add(g_hash_table_lookup(users, text), (gpointer)report->entries[i].name);
        }
    }
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(GString) line = g_string_new(g_ptr_array_index(texts, i));
        const GPtrArray *names = g_hash_table_lookup(users, line->str);
        guint shown = report->all ? names->len : MIN(names->len, MAX_NAMED_ENTRIES);
        for (guint k = 0; names->len < bounded && k < shown; k++)
            g_string_append_printf(line, "%s%s", k == 0 ? " (For " : ", ",
                                   (const char *)g_ptr_array_index(names, k));
        if (names->len < bounded)
            g_string_append(line, shown < names->len ? " and others.)" : ".)");
        g_ptr_array_index(texts, i) = arena_strdup(arena, line->str);
    }
    return texts;
}

Table *analysis_summary_table(Arena *arena, const AnalysisReport *report)
{
    static const TableColumn columns[] = {
        { NULL, "Entry" },     { NULL, "Handles" },     { NULL, "BCET" },  { NULL, "WCET" },
        { NULL, "WCET time" }, { NULL, "Stack bytes" }, { NULL, "Slack" }, { NULL, "" },
    };
    const uint64_t hertz = report->target->clock_hz;
    Table *table = TABLE_NEW(arena, columns);
    for (const AnalyzedEntry *entry = report->entries;
         entry < report->entries + report->entry_count; entry++) {
        const BoundResult *bound = entry->bound;
        table_text(table, entry->name);
        table_text(table, entry->exception);
        if (!bound->bounded) {
            for (size_t column = 3; column < G_N_ELEMENTS(columns); column++)
                table_none(table);
            table_text(table, "no bound");
            continue;
        }
        table_count(table, bound->bcet);
        table_count(table, bound->wcet);
        table_text(table, hertz ? text_time(arena, bound->wcet, hertz, ROUND_UP) : NULL);
        if (entry->within)
            table_none(table);
        else
            table_count(table, bound->stack_bytes);
        if (report->deadline)
            table_integer(table, (int64_t)report->deadline - (int64_t)bound->wcet);
        else
            table_none(table);
        table_none(table);
    }
    return table;
}
