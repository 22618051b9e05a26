#include "flow/findings.h"

#include "flow/bind_report.h"

#include "image/source.h"
#include "isa/catalog.h"

/* A proven bound from here up says only that a counter has no more values. */
#define WHOLE_RANGE ((uint64_t)1 << 28)

/* The roots that are called, whether or not the call can return. */
static GPtrArray *reached_roots(const Exploration *exploration)
{
    GPtrArray *reached = g_ptr_array_new();
    g_autofree bool *seen = g_new0(bool, exploration->root_count);
    g_ptr_array_add(reached, (gpointer)exploration->roots);
    for (guint i = 0; i < reached->len; i++) {
        const Log *log = ((const LogRoot *)g_ptr_array_index(reached, i))->log;
        for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++) {
            uint32_t root = LOG_LINK(log, l)->through_root;
            if (root != FLOW_NONE && !seen[root]) {
                seen[root] = true;
                g_ptr_array_add(reached, (gpointer)&exploration->roots[root]);
            }
        }
    }
    return reached;
}

size_t findings_count_trouble(const Exploration *exploration)
{
    if (exploration->exhausted)
        return SIZE_MAX;
    g_autoptr(GPtrArray) roots = reached_roots(exploration);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vague = g_hash_table_new(NULL, NULL);
    for (guint r = 0; r < roots->len; r++) {
        const LogRoot *root = g_ptr_array_index(roots, r);
        if (root->recursive && !root->stated.recursion_fact)
            g_hash_table_add(places, GUINT_TO_POINTER(root->place.address));
        for (uint32_t e = 0; e < log_count(root->log, LOG_EPISODES); e++) {
            const LogEpisode *episode = LOG_EPISODE(root->log, e);
            if (!episode->fact && episode->max != COUNT_UNBOUNDED &&
                episode->max - episode->min >= WHOLE_RANGE)
                g_hash_table_add(vague, (gpointer)episode->loop);
        }
        for (uint32_t e = 0; e < log_count(root->log, LOG_EVENTS); e++) {
            const LogEvent *event = LOG_EVENT(root->log, e);
            if (event->kind == EVENT_GAP || event->kind == EVENT_INVALID)
                g_hash_table_add(places, GUINT_TO_POINTER(event->block ? event->block->address
                                                                       : event->gap.address));
        }
    }
    return 2 * g_hash_table_size(places) + g_hash_table_size(vague);
}

typedef struct {
    Arena *arena;
    const FlowRequest *request;
    const FlowResult *flow;
    Diag *diag;
    GArray *gaps, *left_out;
    GHashTable *seen_gaps[FLOW_GAP_NO_RETURN + 1];
    GHashTable *seen_left_out;
    bool failed;
} Findings;

/* Whether a stated linear constraint limits some edge in the scope. The solver decides the rest. */
static bool is_constrained(const FlowResult *flow, uint32_t scope)
{
    for (const FlowRow *row = flow->rows; row < flow->rows + flow->row_count; row++) {
        for (uint32_t t = 0; row->kind == FLOW_ROW_STATED && t < row->term_count; t++) {
            uint32_t to = flow->edges[row->terms[t].edge].to;
            if ((row->terms[t].factor > 0 || row->equality) && to != FLOW_NONE &&
                graph_scope_is_within(flow, flow->nodes[to].scope, scope))
                return true;
        }
    }
    return false;
}

static bool is_covered(const FlowResult *flow, const FlowGap *gap)
{
    bool any = false;
    for (size_t l = 0; flow && gap->kind == FLOW_GAP_LOOP && l < flow->loop_count; l++) {
        const FlowLoop *loop = &flow->loops[l];
        if (loop->header_address != gap->address || loop->max != COUNT_UNBOUNDED)
            continue;
        if (!is_constrained(flow, loop->scope))
            return false;
        any = true;
    }
    return any;
}

static void add_gap(Findings *f, FlowGap gap)
{
    if (!g_hash_table_add(f->seen_gaps[gap.kind], GUINT_TO_POINTER(gap.address)) ||
        is_covered(f->flow, &gap))
        return;
    g_array_append_val(f->gaps, gap);
}

static void report_invalid(Findings *f, const CfgBlock *block)
{
    const Image *image = f->request->image;
    const char *name = image_address_name(image, f->arena, block->address);
    Insn insn;
    DecodeStatus status =
        cfg_decode(f->arena, image, f->request->isa, block->address, block->mode, &insn);
    DiagPlace place = image_diag_place(image, block->address);
    f->failed = true;
    if (image_content_at(image, block->address) == IMAGE_CONTENT_A32)
        diag_add(f->diag, DIAG_BAD_INPUT, place, "build it with -mthumb",
                 "%s is A32 code, which no Cortex-M runs", name);
    else if (!image_section_at(image, block->address))
        diag_add(f->diag, DIAG_BAD_INPUT, place,
                 "link that code into the ELF, or state its cost in an annotation",
                 "control reaches %s, which is not in the ELF", name);
    else
        diag_add(
            f->diag, DIAG_BAD_INPUT, place,
            status == DECODE_LACKING
                ? "choose a target that has it, or build without that extension"
                : "check the target; if a call before it never returns, say so in an annotation",
            "at %s: %s", name, isa_explain(f->arena, f->request->isa, &insn, status));
}

static void read_event(Findings *f, const LogEvent *event)
{
    if (event->kind == EVENT_GAP) {
        add_gap(f, event->gap);
    } else if (event->kind == EVENT_VERDICT) {
        bind_judge(f->request->binder, event->fact, event->verdict, event->why);
        f->failed |= event->verdict == BIND_DISPROVED;
    } else if (event->kind == EVENT_INVALID) {
        report_invalid(f, event->block);
    } else if (event->kind == EVENT_LEFT_OUT &&
               g_hash_table_add(f->seen_left_out, GUINT_TO_POINTER(event->block->address))) {
        g_array_append_val(f->left_out, event->block->address);
    }
}

static void check_recursion(Findings *f, const LogRoot *root, const Graph *graph)
{
    const FlowResult *flow = f->flow;
    const Fact *fact = root->stated.recursion_fact;
    bool bounded = false;
    for (size_t r = 0; flow && r < flow->root_count; r++) {
        if (graph->logged_roots[r] != root)
            continue;
        for (size_t i = 0; i < flow->row_count; i++)
            bounded |=
                fact && flow->rows[i].kind == FLOW_ROW_RECURSION && flow->rows[i].fact == fact;
        bounded |= is_constrained(flow, flow->contexts[flow->roots[r].context].scope);
    }
    if (fact)
        bind_judge(f->request->binder, fact, BIND_NEEDED, NULL);
    FlowGap gap = root->place;
    gap.reason = fact ? "its depth does not limit how many calls it makes; state their total"
                      : "it calls itself, and no end to that was found for every input";
    if (!bounded)
        add_gap(f, gap);
}

static void count_loops(const GPtrArray *roots, const Exploration *exploration, const Findings *f,
                        FlowOutcome *outcome)
{
    g_autoptr(GHashTable) headers = g_hash_table_new(NULL, NULL);
    for (guint r = 0; r < roots->len; r++) {
        const Log *log = ((const LogRoot *)g_ptr_array_index(roots, r))->log;
        for (uint32_t e = 0; e < log_count(log, LOG_EPISODES); e++) {
            const LogEpisode *episode = LOG_EPISODE(log, e);
            if (episode->loop)
                g_hash_table_add(headers,
                                 GUINT_TO_POINTER(exploration->contexts[episode->context]
                                                      .function->blocks[episode->loop->header]
                                                      .address));
        }
    }
    outcome->loops_reached = outcome->loops_bounded = g_hash_table_size(headers);
    for (guint i = 0; i < f->gaps->len; i++)
        outcome->loops_bounded -= g_array_index(f->gaps, FlowGap, i).kind == FLOW_GAP_LOOP;
}

/* A count that is known to be just short of a large power of two is a negative length. */
static bool spans_whole_range(const FlowLoop *loop)
{
    const uint64_t short_by = (UINT64_C(1) << g_bit_storage(loop->max)) - loop->max;
    return loop->max - loop->min >= WHOLE_RANGE ||
           (loop->max >= WHOLE_RANGE >> 4 && short_by > 1 && short_by < loop->max >> 10);
}

static void warn_of_whole_ranges(Findings *f)
{
    Binder *binder = f->request->binder;
    for (const FlowLoop *loop = f->flow->loops; loop < f->flow->loops + f->flow->loop_count;
         loop++) {
        if (loop->fact || loop->max > INT64_MAX || !spans_whole_range(loop))
            continue;
        const CfgFunction *function =
            f->flow->contexts[f->flow->scopes[loop->scope].context].function;
        const FlowGap gap = { .kind = FLOW_GAP_LOOP,
                              .address = loop->header_address,
                              .function = function,
                              .loop = loop->cfg };
        diag_add(
            f->diag, DIAG_WARNING, image_diag_place(f->request->image, loop->header_address),
            arena_printf(f->arena,
                         "state the range of its limit in an annotation, or its real bound:\n%s",
                         bind_suggest(binder, &gap)),
            "the loop at %s is bounded only by the width of its counter",
            image_address_name(f->request->image, f->arena, loop->header_address));
    }
}

static void report_no_return(Findings *f, const Exploration *exploration)
{
    FlowCallStep step = { f->request->entry, FLOW_NONE };
    add_gap(f, (FlowGap){
                   .kind = FLOW_GAP_NO_RETURN,
                   .address = f->request->entry,
                   .function = exploration->contexts[exploration->roots[0].context].function,
                   .path = ARENA_COPY(f->arena, FlowCallStep, &step, 1),
                   .path_length = 1,
                   .reason = "no path through it leads to a return",
               });
}

void findings_report_exhaustion(const FlowRequest *request, const Exploration *exploration,
                                Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    uint32_t address = exploration->exhausted->address;
    diag_add(diag, DIAG_NO_BOUND, image_diag_place(request->image, address),
             "raise --effort, or analyze a callee by itself and state its cost in an annotation",
             "the analysis reached its limit on work at %s, where loops and calls nest deeply",
             image_address_name(request->image, arena, address));
}

FlowOutcome findings_report(Arena *arena, const FlowRequest *request,
                            const Exploration *exploration, const Graph *graph, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    Findings f = { arena,
                   request,
                   graph->flow,
                   diag,
                   g_array_new(FALSE, FALSE, sizeof(FlowGap)),
                   g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                   .failed = false };
    f.seen_left_out =
        arena_adopt(scratch, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    for (size_t kind = 0; kind < G_N_ELEMENTS(f.seen_gaps); kind++)
        f.seen_gaps[kind] =
            arena_adopt(scratch, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) roots = reached_roots(exploration);
    for (guint r = 0; r < roots->len; r++) {
        const LogRoot *root = g_ptr_array_index(roots, r);
        if (root->recursive)
            check_recursion(&f, root, graph);
        for (uint32_t e = 0; e < log_count(root->log, LOG_EVENTS); e++)
            read_event(&f, LOG_EVENT(root->log, e));
    }
    if (!graph->flow && f.gaps->len == 0 && !f.failed)
        report_no_return(&f, exploration);

    FlowOutcome outcome = { 0 };
    count_loops(roots, exploration, &f, &outcome);
    outcome.gaps = arena_take_array(arena, f.gaps, &outcome.gap_count);
    size_t left_out_count = 0;
    const uint32_t *left_out = arena_take_array(arena, f.left_out, &left_out_count);
    if (graph->flow && outcome.gap_count == 0 && !f.failed) {
        graph->flow->left_out = left_out;
        graph->flow->left_out_count = left_out_count;
        warn_of_whole_ranges(&f);
        outcome.result = graph->flow;
    }
    return outcome;
}
