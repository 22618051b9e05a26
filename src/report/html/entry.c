/* The sections that explain one entry's bound. */
#include "bound/apportion.h"
#include "image/place.h"
#include "report/cache.h"
#include "report/cfg_dot.h"
#include "report/html/bounds.h"
#include "report/html/code.h"
#include "report/html/table.h"
#include "report/place.h"

/* Graphviz's time grows faster than a graph does, and nobody can read a larger one. */
enum { MAX_GRAPH_BLOCKS = 120, PAGE_GRAPH_BLOCKS = 1000 };

typedef struct {
    HtmlPage *page;
    Arena *arena;
    const AnalysisReport *report;
    const BoundResult *bound;
    Overlay overlay;
    Apportioner *apportioner; /* NULL without a bound */
} Entry;

static const char *name_of(const Entry *self, uint32_t function)
{
    return image_unique_name(self->report->image, self->arena, function);
}

static HtmlPlace function_place(const Entry *self, uint32_t function)
{
    return (HtmlPlace){ HTML_FUNCTION, function, place_of_function(self->report->image, function) };
}

/* ---- Functions ---- */

static void add_call_graph(const Entry *self)
{
    const BoundPath *worst = &self->bound->worst;
    GArray *functions = arena_array(self->arena, sizeof(HtmlCaller));
    GArray *calls = arena_array(self->arena, sizeof(HtmlCall));
    GHashTable *indices = arena_hash_table(self->arena, NULL, NULL);
    for (guint i = 0; i < worst->function_count; i++) {
        const BoundShare *share = &worst->functions[i];
        const HtmlCaller caller = { name_of(self, share->function),
                                    function_place(self, share->function), share->self_cycles,
                                    share->total_cycles };
        g_array_append_val(functions, caller);
        g_hash_table_insert(indices, (gpointer)overlay_function(&self->overlay, share->function),
                            GUINT_TO_POINTER(i));
    }
    for (guint i = 0; i < self->overlay.calls->len; i++) {
        const OverlayCall *each = g_ptr_array_index(self->overlay.calls, i);
        const HtmlCall call = { GPOINTER_TO_UINT(g_hash_table_lookup(indices, each->caller)),
                                GPOINTER_TO_UINT(g_hash_table_lookup(indices, each->callee)),
                                each->runs };
        g_array_append_val(calls, call);
    }
    if (calls->len == 0)
        return;
    html_add(self->page, "<h3>Call graph</h3>\n");
    html_note(self->page, "The worst path is red. An arrow gives its calls on that path.");
    html_call_graph(self->page, functions, calls, self->bound->wcet);
}

static void add_functions(const Entry *self)
{
    const BoundPath *worst = &self->bound->worst;
    html_section(self->page, "Worst case by function");
    html_note(self->page, "The functions' own cycles add up to the WCET.");
    if (worst->waiting_cycles > 0)
        html_note(self->page, "Waiting takes %s of it.",
                  text_plural(self->arena, worst->waiting_cycles, "cycle"));
    if (worst->opaque_cycles > 0)
        html_note(self->page, "Code that is not analyzed is stated to take %s of it.",
                  text_plural(self->arena, worst->opaque_cycles, "cycle"));
    html_table(self->page, NULL,
               analysis_function_table(self->arena, self->report->image, self->bound));
    add_call_graph(self);
}

/* A box for each path of functions, whatever the call sites. */
static void add_flame(const Entry *self)
{
    const FlowResult *flow = self->bound->flow;
    GArray *frames = arena_array(self->arena, sizeof(HtmlFrame));
    uint32_t *frame_of = ARENA_NEW(self->arena, uint32_t, flow->context_count);
    GHashTable *known = arena_hash_table(self->arena, g_int64_hash, g_int64_equal);
    for (uint32_t i = 0; i < flow->context_count; i++) {
        const BoundShare *share = &self->bound->worst.contexts[i];
        const uint32_t caller = flow->contexts[i].parent;
        const uint32_t parent = caller < i ? frame_of[caller] : HTML_NO_PARENT;
        const uint64_t key = (uint64_t)parent << 32 | share->function;
        frame_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(known, &key)) - 1;
        if (frame_of[i] == HTML_NO_PARENT) {
            const HtmlFrame frame = { name_of(self, share->function),
                                      function_place(self, share->function), parent, 0 };
            frame_of[i] = frames->len;
            g_array_append_val(frames, frame);
            g_hash_table_insert(known, ARENA_COPY(self->arena, uint64_t, &key, 1),
                                GUINT_TO_POINTER(frames->len));
        }
        g_array_index(frames, HtmlFrame, frame_of[i]).total += share->total_cycles;
    }
    if (frames->len < 2)
        return;
    html_section(self->page, "Flame graph");
    html_note(self->page, "The worst path: each function lies below its caller, and is as wide as "
                          "its cycles with those of its callees.");
    html_flame(self->page, frames, "cycles");
}

/* ---- Code ---- */

static void append_block_label(const void *context, GString *dot, const OverlayFunction *function,
                               uint32_t index)
{
    const Entry *self = context;
    const Image *image = self->report->image;
    const uint32_t address = function->cfg->blocks[index].address;
    const SourcePosition position = place_position(image, address);
    const char *tally = cfg_dot_tally(self->arena, &function->blocks[index]);
    g_autoptr(GString) label = g_string_new(NULL);
    text_append_safe(label, image_address_name(image, self->arena, address));
    if (position.file && position.line > 0) {
        g_string_append(label, "  ");
        text_append_safe(label, place_text(self->arena, image, address));
    }
    g_string_append_printf(label, "\n%s%s", tally ? tally : "", tally ? "\n" : "");
    g_string_append_printf(dot, "label=%s", text_dot_label(self->arena, label->str));
    html_dot_href(self->page, dot, (HtmlPlace){ HTML_INSTRUCTION, address, position });
}

static bool is_gap(const BoundResult *bound, uint32_t address)
{
    for (size_t i = 0; i < bound->gap_count; i++)
        if (bound->gaps[i].address == address)
            return true;
    return false;
}

static void note_registers(const Image *image, const FlowNode *node, GHashTable *names)
{
    const FlowAccess *access = node->data.accesses;
    for (const Insn *insn = node->block->insns; insn <= cfg_last_insn(node->block); insn++) {
        const FlowAccess *first = access;
        access += insn->access_count;
        if (first == access || !first->reached)
            continue;
        const Range range = first->address.range;
        const ImageSymbol *symbol = !first->address.on_stack && range_is_constant(range) &&
                                            !image_section_at(image, range.lo)
                                        ? image_symbol_at(image, range.lo)
                                        : NULL;
        gpointer key = GUINT_TO_POINTER(insn->address);
        gpointer before = NULL;
        const char *name = symbol ? symbol->name : NULL;
        if (g_hash_table_lookup_extended(names, key, NULL, &before) && before != name)
            name = NULL;
        g_hash_table_insert(names, key, (char *)name);
    }
}

/* By instruction: the named device register that it accesses in every context. */
static GHashTable *registers_accessed(const Entry *self, const CfgFunction *function)
{
    GHashTable *names = arena_hash_table(self->arena, NULL, NULL);
    const FlowResult *flow = self->bound->flow;
    for (size_t i = 0; flow && self->bound->request.target->svd && i < flow->node_count; i++)
        if (flow->contexts[flow->nodes[i].context].function->address == function->address)
            note_registers(self->bound->request.image, &flow->nodes[i], names);
    return names;
}

static GArray *instructions_of(const Entry *self, const OverlayFunction *function)
{
    GArray *instructions = arena_array(self->arena, sizeof(HtmlInstruction));
    GHashTable *registers = registers_accessed(self, function->cfg);
    for (uint32_t b = 0; b < function->cfg->block_count; b++) {
        const CfgBlock *block = &function->cfg->blocks[b];
        const uint64_t *cycles =
            self->apportioner ? apportion_block(self->apportioner, function, b) : NULL;
        for (uint32_t i = 0; i < block->insn_count; i++) {
            const HtmlInstruction each = {
                &block->insns[i],
                function->blocks[b].worst.runs,
                cycles ? cycles[i] : 0,
                i == 0,
                is_gap(self->bound, block->insns[i].address),
                g_hash_table_lookup(registers, GUINT_TO_POINTER(block->insns[i].address))
            };
            g_array_append_val(instructions, each);
        }
    }
    return instructions;
}

static void add_listing(const Entry *self, const OverlayFunction *function, bool open,
                        size_t *graph_blocks)
{
    const CfgFunction *cfg = function->cfg;
    g_autoptr(GString) dot = g_string_new(NULL);
    const bool drawn =
        cfg->block_count > 1 && cfg->block_count <= MIN(*graph_blocks, MAX_GRAPH_BLOCKS);
    if (drawn) {
        cfg_dot_function(dot, function, self->bound->bounded, append_block_label, self);
        *graph_blocks -= cfg->block_count;
    }
    const HtmlListing listing = {
        .isa = self->report->isa,
        .name = name_of(self, cfg->address),
        .address = cfg->address,
        .instructions = instructions_of(self, function),
        .whole = self->bound->bounded ? self->bound->wcet : 0,
        .unit = "Cycles",
        .open = open,
        .graph = drawn ? dot->str : NULL,
        .footnote =
            drawn || cfg->block_count == 1
                ? NULL
                : "The graph is left out to keep the page light; analyze --format dot has it.",
    };
    html_listing(self->page, &listing);
}

static void add_code(const Entry *self)
{
    const BoundResult *bound = self->bound;
    const size_t parts = self->report->entry_count;
    const size_t count =
        bound->bounded ? bound->worst.function_count : self->overlay.functions->len;
    if (count == 0)
        return;
    html_section(self->page, "Source, code and control flow");
    if (bound->bounded)
        html_note(self->page,
                  "Cycles are each line's own on the worst path, which is red in the graphs; grey "
                  "code is off it. The analysis times whole blocks, so how a block's cycles are "
                  "shared among its instructions is an estimate.");
    else
        html_note(self->page, "The places at which a fact is missing are yellow.");
    HtmlAllowance allowance = html_allowance(self->page, parts);
    size_t graph_blocks =
        self->report->all ? SIZE_MAX : MAX(PAGE_GRAPH_BLOCKS / parts, MAX_GRAPH_BLOCKS);
    for (size_t i = 0; i < count; i++) {
        const OverlayFunction *function =
            bound->bounded ? overlay_function(&self->overlay, bound->worst.functions[i].function)
                           : g_ptr_array_index(self->overlay.functions, i);
        if (function && html_allowance_take(&allowance, function->cfg->insn_count))
            add_listing(self, function, i == 0, &graph_blocks);
    }
    html_allowance_note(self->page, &allowance);
}

/* ---- Tables ---- */

static void add_facts(const Entry *self)
{
    Arena *arena = self->arena;
    const Image *image = self->report->image;
    const Table *loops = analysis_loop_table(arena, image, self->bound);
    Table *annotations = analysis_annotation_table(arena, self->bound);
    html_section(self->page, "Loops and annotations");
    if (table_row_count(loops) > 0)
        html_note(self->page,
                  "Repeats counts the jumps back to a loop's head each time the loop is entered. A "
                  "bound by induction or execution is proven; one by an annotation is trusted.");
    else
        html_note(self->page, "The code has no loop.");
    html_table(self->page, NULL, loops);
    html_table(self->page, "Recursion", analysis_recursion_table(arena, image, self->bound));
    html_table(self->page, "Code left out, because it has no way to a return",
               analysis_left_out_table(arena, image, self->bound));
    table_set_title(annotations, "justification", "Justification");
    table_set_title(annotations, "unproven", "Unproven");
    html_table(self->page, "Annotations", annotations);
    if (table_row_count(annotations) == 0)
        html_note(self->page, "No annotation is used.");
}

static void add_caches(const Entry *self)
{
    const Target *target = self->report->target;
    if (target->cache_count == 0)
        return;
    html_section(self->page, "Caches");
    html_table(self->page, NULL, analysis_event_table(self->arena, self->bound));
    for (uint32_t i = 0; i < target->cache_count; i++) {
        const CacheTables tables =
            report_cache_tables(self->arena, self->report->image, target, self->bound, i);
        html_add(self->page, "<h3>%s</h3>\n", tables.heading);
        html_table(self->page, NULL, tables.lines);
        html_table(self->page, arena_printf(self->arena, "Conflicts in %s", target->caches[i].name),
                   tables.conflicts);
    }
}

static void add_stack(const Entry *self)
{
    const FlowResult *flow = self->bound->flow;
    if (flow->stack_bytes == COUNT_UNBOUNDED || flow->deepest_length < 2)
        return;
    html_section(self->page, "Stack");
    html_note(self->page, "The frames of these calls take the most: %s.",
              text_plural(self->arena, flow->stack_bytes, "byte"));
    html_table(self->page, NULL,
               analysis_stack_table(self->arena, self->report->image, self->bound));
}

void html_entry_part(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    const bool alone = report->entry_count == 1;
    html_part(page, alone ? NULL : entry->name);
}

void html_entry_sections(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *bound = entry->bound;
    Entry self = { page, arena, report, bound, overlay_new(arena, bound), NULL };
    if (!bound->bounded) {
        add_code(&self);
        return;
    }
    const ModelRequest request = {
        .image = report->image,
        .isa = report->isa,
        .core = core_new(arena, report->target, diag_new(arena)),
        .flow = bound->flow,
        .is_handler = entry->exception != NULL,
    };
    self.apportioner = apportioner_new(arena, &request, bound);
    add_functions(&self);
    add_code(&self);
    add_facts(&self);
    add_caches(&self);
    add_flame(&self);
    add_stack(&self);
}
