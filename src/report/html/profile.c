/* The page of `profile`. */
#include "report/html/charts.h"
#include "report/html/code.h"
#include "report/html/reports.h"
#include "report/html/table.h"
#include "report/profile_parts.h"
#include "report/text.h"

typedef struct {
    HtmlPage *page;
    Arena *arena;
    const ProfileReport *report;
    size_t metric; /* that things are ranked by */
    const char *unit;
} Profiler;

static const char *name_of(const Profiler *self, TraceCall call)
{
    return profile_function_info(self->report, call).name;
}

static HtmlPlace place_of(const Profiler *self, TraceCall call)
{
    const FunctionInfo info = profile_function_info(self->report, call);
    return info.has_address ? html_address_place(self->page, info.address)
                            : html_line_place(info.position);
}

static const char *time_unit(const TraceInfo *info)
{
    return info->target ? "cycles" : "ticks";
}

static bool is_stall(const ProfileReport *report, size_t shown)
{
    return g_str_has_prefix(profile_metric_key(report, shown), "stall_");
}

static void add_summary(const Profiler *self)
{
    const ProfileReport *report = self->report;
    const TraceInfo *info = report->info;
    HtmlFigure figures[TRACE_MAX_METRICS + 2] = {
        { "Time", text_count(self->arena, report->totals[0]), time_unit(info) },
        { "Functions", text_count(self->arena, report->calls.function_count), "that ran" },
    };
    HtmlSlice slices[TRACE_MAX_METRICS + 1] = { { "All else", report->totals[0] } };
    size_t figure_count = 2;
    size_t slice_count = 1;
    if (info->clock_hz > 0)
        figures[0].detail =
            arena_printf(self->arena, "%s, %s", figures[0].detail,
                         text_time(self->arena, report->totals[0], info->clock_hz, ROUND_NEAREST));
    for (size_t i = 0; i < report->shown_count; i++) {
        const uint64_t total = report->totals[report->shown[i]];
        const char *title = profile_metric_title(report, i);
        if (is_stall(report, i)) {
            slices[slice_count++] =
                (HtmlSlice){ arena_printf(self->arena, "%s stalls", title), total };
            slices[0].amount -= MIN(total, slices[0].amount);
        } else if (report->shown[i] != 0) {
            figures[figure_count++] = (HtmlFigure){ title, text_count(self->arena, total), NULL };
        }
    }
    html_section(self->page, "Summary");
    html_verdict(self->page, HTML_PLAIN, "Measured, not proven.",
                 info->target ? "These are the figures of one simulated run; analyze gives bounds."
                              : "These are the figures of one log from a board.");
    html_figures(self->page, figures, figure_count);
    if (slice_count > 1)
        html_slices(self->page, slices, slice_count);
}

static void add_functions(const Profiler *self)
{
    const CallProfile *profile = &self->report->calls;
    ProfileReport first_metric = *self->report;
    first_metric.shown_count = 1;
    html_section(self->page, "Functions");
    html_note(self->page, "In %s. Min, mean and max are of one call with its callees.", self->unit);
    html_table(self->page, NULL, profile_functions_view(&first_metric).tables[0].table);
    if (profile->arc_count == 0)
        return;

    GArray *functions = arena_array(self->arena, sizeof(HtmlCaller));
    GArray *calls = arena_array(self->arena, sizeof(HtmlCall));
    GHashTable *indices = arena_hash_table(self->arena, NULL, NULL);
    for (guint i = 0; i < profile->function_count; i++) {
        const ProfiledFunction *function = profile->functions[i];
        const CallCost *cost = &function->costs[self->metric];
        const HtmlCaller caller = { name_of(self, function->id), place_of(self, function->id),
                                    cost->exclusive, cost->inclusive };
        g_array_append_val(functions, caller);
        g_hash_table_insert(indices, (gpointer)function, GUINT_TO_POINTER(i));
    }
    for (size_t i = 0; i < profile->arc_count; i++) {
        const CallArc *arc = profile->arcs[i];
        const HtmlCall call = { GPOINTER_TO_UINT(g_hash_table_lookup(indices, arc->caller)),
                                GPOINTER_TO_UINT(g_hash_table_lookup(indices, arc->callee)),
                                arc->calls };
        g_array_append_val(calls, call);
    }
    html_add(self->page, "<h3>Call graph</h3>\n");
    html_call_graph(self->page, functions, calls, self->report->totals[self->metric]);
}

static void add_flame(const Profiler *self)
{
    GArray *frames = arena_array(self->arena, sizeof(HtmlFrame));
    GArray *path = arena_array(self->arena, sizeof(uint32_t)); /* the frame at each depth */
    size_t depth = 0;
    for (const CallNode *node = self->report->calls.root->first_child; node;
         node = call_node_next(node, &depth)) {
        const TraceCall id = node->function->id;
        const HtmlFrame frame = { name_of(self, id), place_of(self, id),
                                  depth ? g_array_index(path, uint32_t, depth - 1) : HTML_NO_PARENT,
                                  node->inclusive[self->metric] };
        g_array_append_val(g_array_set_size(path, (guint)depth), frames->len);
        g_array_append_val(frames, frame);
    }
    html_section(self->page, "Flame graph");
    html_note(self->page,
              "Each function lies below its caller, and is as wide as its %s with "
              "those of its callees.",
              self->unit);
    html_flame(self->page, frames, self->unit);
}

/* Each stack has rows of its own. */
static void add_timeline(const Profiler *self)
{
    const Timeline *timeline = &self->report->timeline;
    uint32_t first_row[TRACE_MAX_STACKS + 1] = { 0 };
    for (guint i = 0; i < timeline->rows->len; i++) {
        const TimelineRow *row = g_ptr_array_index(timeline->rows, i);
        first_row[row->stack + 1] = MAX(first_row[row->stack + 1], row->depth + 1);
    }
    for (size_t stack = 1; stack < TRACE_MAX_STACKS; stack++)
        first_row[stack] += first_row[stack - 1];
    GArray *spans = arena_array(self->arena, sizeof(HtmlSpan));
    for (guint i = 0; i < timeline->rows->len; i++) {
        const TimelineRow *row = g_ptr_array_index(timeline->rows, i);
        if (row->label)
            continue;
        const HtmlSpan span = { name_of(self, row->call), place_of(self, row->call), row->start,
                                row->end, first_row[row->stack] + row->depth };
        g_array_append_val(spans, span);
    }
    html_section(self->page, "Timeline");
    html_timeline(self->page, spans, time_unit(self->report->info));
    if (timeline->seen > timeline->rows->len)
        html_note(self->page, "It has the first %s of %s calls; --start and --stop choose others.",
                  text_count(self->arena, timeline->rows->len),
                  text_count(self->arena, timeline->seen));
}

static void add_listing(const Profiler *self, const CodeGroup *group, bool open)
{
    const CodeSite *const *code = self->report->sites.code;
    const TraceCall function = profile_function_at(self->report, code[group->first]->insn.address);
    const HtmlListing listing = {
        .isa = self->report->isa,
        .name = name_of(self, function),
        .address = code[group->first]->insn.address,
        .instructions = arena_array(self->arena, sizeof(HtmlInstruction)),
        .whole = self->report->totals[self->metric],
        .unit = profile_metric_title(self->report, 0),
        .open = open,
    };
    for (size_t i = group->first; i < group->end; i++) {
        const HtmlInstruction each = { &code[i]->insn,
                                       code[i]->runs,
                                       code[i]->spent[self->metric],
                                       i == group->first || code[i]->runs != code[i - 1]->runs,
                                       false,
                                       NULL };
        g_array_append_val(listing.instructions, each);
    }
    html_listing(self->page, &listing);
}

static void add_code(const Profiler *self)
{
    const ProfileReport *report = self->report;
    if (image_info(report->image)->has_dwarf) {
        html_section(self->page, "Source lines");
        html_note(self->page, "With stall cycles by cause.");
        html_table(self->page, NULL, profile_lines_view(report).tables[0].table);
    }
    html_section(self->page, "Source and code");
    html_note(self->page, "Grey code never ran.");
    HtmlAllowance allowance = html_allowance(self->page, 1);
    const GArray *groups = profile_code_groups(report);
    for (guint i = 0; i < groups->len; i++) {
        const CodeGroup *group = &g_array_index(groups, CodeGroup, i);
        if (group->spent > 0 && html_allowance_take(&allowance, group->end - group->first))
            add_listing(self, group, i == 0);
    }
    html_allowance_note(self->page, &allowance);
}

void report_profile_html(FILE *out, const ProfileReport *report, Diag *diag)
{
    Arena *arena = report->arena;
    const TraceInfo *info = report->info;
    g_autofree char *program =
        g_path_get_basename(report->image ? image_info(report->image)->path : "A program");
    const char *subject =
        arena_printf(arena, "%s on %s", program, info->target ? info->target : "a board");
    if (info->clock_hz > 0)
        subject = arena_printf(arena, "%s at %s", subject, text_frequency(arena, info->clock_hz));
    const HtmlSpec spec = { "Profile", subject, report->image, report->source_dirs, false };
    const Profiler self = { html_page_new(arena, &spec), arena, report, report->shown[0],
                            report->shown[0] ? profile_metric_key(report, 0) : time_unit(info) };
    add_summary(&self);
    add_functions(&self);
    add_flame(&self);
    add_timeline(&self);
    if (report->sites.code)
        add_code(&self);
    if (report->sites.data_count > 0) {
        html_section(self.page, "Data");
        html_note(self.page, "Objects, with what the instructions that access them take.");
        html_table(self.page, NULL, profile_data_view(report).tables[0].table);
    }
    html_page_write(self.page, out, diag);
}
