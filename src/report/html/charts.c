#include "report/html/charts.h"

#include <inttypes.h>
#include <math.h>

#include "base/count.h"
#include "report/cfg_dot.h"
#include "report/text.h"

enum { MAX_TICKS = 6, PALETTE_COLOURS = 8, MAX_SPANS = 3000, MAX_SPAN_ROWS = 48 };
enum { MAX_GRAPH_FUNCTIONS = 24, MAX_GRAPH_CALLS = 60 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

void html_verdict(HtmlPage *page, HtmlTone tone, const char *word, const char *sentence)
{
    static const char *const classes[] = { "plain", "passed", "failed", "open" };
    html_add(page, "<p class=\"verdict %s\"><strong>%s</strong> <span>%s</span></p>\n",
             classes[tone], word, sentence);
}

void html_figures(HtmlPage *page, const HtmlFigure *figures, size_t count)
{
    html_add(page, "<dl class=\"figures\">");
    for (const HtmlFigure *figure = figures; figure < figures + count; figure++)
        if (figure->value)
            html_add(page, "<div><dt>%s</dt><dd>%s</dd><dd class=\"detail\">%s</dd></div>",
                     figure->label, figure->value, figure->detail ? figure->detail : "");
    html_add(page, "</dl>\n");
}

/* ---- Scales ---- */

/* 1, 2 or 5 times a power of ten. */
static uint64_t tick_step(uint64_t top)
{
    uint64_t step = 1;
    for (unsigned i = 0; top / step > MAX_TICKS; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    return step;
}

static void add_axis(HtmlPage *page, uint64_t top, double width, const char *unit)
{
    const uint64_t step = tick_step(top);
    html_add(page, "<div class=\"lane\"><span></span><div class=\"axis\">");
    for (uint64_t i = 0; i <= top / step; i++)
        html_add(page, "<span style=\"left:%.3f%%\">%s</span>", percent((double)(i * step), width),
                 text_count(html_arena(page), i * step));
    html_add(page, "</div><span class=\"dim\">%s</span></div>\n", unit);
}

static const char *const inks[] = { "proven",  "measured",   "broken", "partial",
                                    "blocked", "recovering", "waiting" };

static void add_piece(HtmlPage *page, const HtmlPiece *piece, double width)
{
    html_add(page, "<i class=\"%s\" style=\"left:%.3f%%;width:%.3f%%\"", inks[piece->ink],
             percent((double)piece->from, width),
             percent((double)(piece->to - piece->from), width));
    if (piece->label)
        html_add(page, " title=\"%s: %s\"", piece->label,
                 text_count(html_arena(page), piece->to - piece->from));
    html_add(page, "></i>");
}

void html_legend(HtmlPage *page, const HtmlPiece *pieces, size_t count)
{
    html_add(page, "<ul class=\"legend\">");
    for (size_t i = 0; i < count; i++)
        html_add(page, "<li><i class=\"%s\"></i>%s</li>", inks[pieces[i].ink], pieces[i].label);
    html_add(page, "</ul>\n");
}

void html_scale(HtmlPage *page, const HtmlScale *scale)
{
    uint64_t top = MAX(scale->limit, 1);
    for (size_t i = 0; i < scale->count; i++)
        top = MAX(top, scale->bars[i].to);
    const double width = (double)top * 1.04;
    const double limit = percent((double)scale->limit, width);
    html_add(page, "<div class=\"scale\">");
    if (scale->limit > 0)
        html_add(page,
                 "<div class=\"lane\"><span></span><div class=\"flag\"><span class=\"%s\" "
                 "style=\"left:%.3f%%\">%s</span></div><span></span></div>\n",
                 limit > 50 ? "before" : "after", limit, scale->limit_label);
    for (const HtmlBar *bar = scale->bars; bar < scale->bars + scale->count; bar++) {
        html_add(page, "<div class=\"lane\"><span>");
        html_link(page, bar->place, bar->label);
        html_add(page, "</span><div class=\"track%s\">", bar->pieces ? " pieces" : "");
        if (!bar->pieces)
            add_piece(page, &(HtmlPiece){ NULL, bar->ink, bar->from, bar->to }, width);
        for (size_t i = 0; bar->pieces && i < bar->piece_count; i++)
            if (bar->pieces[i].from < bar->pieces[i].to)
                add_piece(page, &bar->pieces[i], width);
        if (bar->mark > 0)
            html_add(page, "<i class=\"mark\" style=\"left:%.3f%%\"></i>",
                     percent(bar->mark, width));
        if (scale->limit > 0)
            html_add(page, "<i class=\"limit\" style=\"left:%.3f%%\"></i>", limit);
        html_add(page, "</div><span>%s</span></div>\n", bar->text);
    }
    add_axis(page, top, width, scale->unit);
    html_add(page, "</div>\n");
}

void html_slices(HtmlPage *page, const HtmlSlice *slices, size_t count)
{
    double whole = 0;
    for (size_t i = 0; i < count; i++)
        whole += (double)slices[i].amount;
    if (whole == 0)
        return;
    html_add(page, "<div class=\"slices\">");
    for (size_t i = 0; i < count; i++)
        if (slices[i].amount > 0)
            html_add(page, "<i class=\"c%zu\" style=\"width:%.3f%%\" title=\"%s\"></i>",
                     i % PALETTE_COLOURS, percent((double)slices[i].amount, whole),
                     slices[i].label);
    html_add(page, "</div><ul class=\"legend\">");
    for (size_t i = 0; i < count; i++)
        if (slices[i].amount > 0)
            html_add(page, "<li><i class=\"c%zu\"></i>%s <b>%s</b> (%.1f%%)</li>",
                     i % PALETTE_COLOURS, slices[i].label,
                     text_count(html_arena(page), slices[i].amount),
                     percent((double)slices[i].amount, whole));
    html_add(page, "</ul>\n");
}

/* ---- Spans ---- */

static int widest_first(const void *left, const void *right)
{
    const HtmlSpan *a = left;
    const HtmlSpan *b = right;
    return ORDER(b->end - b->start, a->end - a->start);
}

static void add_spans(HtmlPage *page, GArray *spans, const char *unit, bool in_time)
{
    Arena *arena = html_arena(page);
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    uint32_t rows = 0;
    guint drawn = 0;
    if (spans->len == 0)
        return;
    g_array_sort(spans, widest_first);
    for (guint i = 0; i < spans->len; i++) {
        const HtmlSpan span = g_array_index(spans, HtmlSpan, i);
        first = MIN(first, span.start);
        last = MAX(last, span.end);
        if (drawn < MAX_SPANS && span.row < MAX_SPAN_ROWS) {
            rows = MAX(rows, span.row + 1);
            g_array_index(spans, HtmlSpan, drawn++) = span;
        }
    }
    const double width = (double)MAX(last - first, 1);
    html_add(page, "<div class=\"spans\" style=\"--rows:%" PRIu32 "\">\n", rows);
    for (guint i = 0; i < drawn; i++) {
        const HtmlSpan *span = &g_array_index(spans, HtmlSpan, i);
        const double share = (double)(span->end - span->start) / width;
        const char *when = in_time ? arena_printf(arena, "from %s", text_count(arena, span->start))
                                   : arena_printf(arena, "%.1f%%", 100 * share);
        html_add(page, "<a");
        html_href(page, span->place);
        html_add(page,
                 " class=\"c%u\" style=\"--x:%.9f;--w:%.9f;--row:%" PRIu32
                 "\" title=\"%s: %s %s, %s\">%s</a>\n",
                 g_str_hash(span->name) % PALETTE_COLOURS, (double)(span->start - first) / width,
                 share, span->row, span->name, text_count(arena, span->end - span->start), unit,
                 when, span->name);
    }
    html_add(page, "</div>\n");
    if (in_time)
        html_note(page, "From %s to %s %s after the start.", text_count(arena, first),
                  text_count(arena, last), unit);
    if (drawn < spans->len)
        html_note(page, "Only the widest %s of %s boxes are drawn.", text_count(arena, drawn),
                  text_count(arena, spans->len));
}

void html_timeline(HtmlPage *page, GArray *spans, const char *unit)
{
    add_spans(page, spans, unit, true);
}

void html_flame(HtmlPage *page, const GArray *frames, const char *unit)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(HtmlSpan));
    /* By frame, and last for the top: its `start` is where the next child goes. */
    g_autofree HtmlSpan *room = g_new0(HtmlSpan, frames->len + 1);
    for (guint i = 0; i < frames->len; i++) {
        const HtmlFrame *frame = &g_array_index(frames, HtmlFrame, i);
        HtmlSpan *outer = &room[MIN(frame->parent, frames->len)];
        const HtmlSpan span = { frame->name, frame->place, outer->start,
                                count_add(outer->start, frame->total), outer->row };
        outer->start = span.end;
        room[i] = (HtmlSpan){ .start = span.start, .row = span.row + 1 };
        if (frame->total > 0)
            g_array_append_val(spans, span);
    }
    add_spans(page, spans, unit, false);
}

/* ---- Call graphs ---- */

static int heaviest_first(const void *left, const void *right)
{
    return ORDER((*(const HtmlCaller *const *)right)->total,
                 (*(const HtmlCaller *const *)left)->total);
}

static int busiest_first(const void *left, const void *right)
{
    return ORDER(((const HtmlCall *)right)->calls, ((const HtmlCall *)left)->calls);
}

static void append_caller(HtmlPage *page, GString *dot, guint rank, const HtmlCaller *function,
                          uint64_t whole)
{
    Arena *arena = html_arena(page);
    const char *name = text_safe(arena, function->name);
    const char *label = function->total == 0
                            ? name
                            : arena_printf(arena, "%s\n%.1f%%, own %.1f%%\n", name,
                                           percent((double)function->total, (double)whole),
                                           percent((double)function->own, (double)whole));
    g_string_append_printf(dot, "f%u [label=%s", rank, text_dot_label(arena, label));
    html_dot_href(page, dot, function->place);
    /* Hue, saturation and value: the more of its own, the deeper. */
    if (function->total > 0)
        g_string_append_printf(dot, " color=\"#c62828\" fillcolor=\"0.02 %.2f 1\"",
                               0.04 + 0.4 * sqrt((double)function->own / (double)MAX(whole, 1)));
    g_string_append(dot, "];\n");
}

/* `ranks` is by function: its node's number, or 0 if it has none. Returns how many are left out. */
static guint append_calls(Arena *arena, GString *dot, const GArray *calls, const guint *ranks)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(HtmlCall));
    guint slots[MAX_GRAPH_FUNCTIONS + 1][MAX_GRAPH_FUNCTIONS + 1] = { { 0 } };
    for (guint i = 0; i < calls->len; i++) {
        const HtmlCall *call = &g_array_index(calls, HtmlCall, i);
        const HtmlCall fresh = { ranks[call->from], ranks[call->to], 0 };
        guint *slot = &slots[fresh.from][fresh.to];
        if (fresh.from == 0 || fresh.to == 0)
            continue;
        if (*slot == 0)
            *slot = g_array_append_val(sums, fresh)->len;
        HtmlCall *sum = &g_array_index(sums, HtmlCall, *slot - 1);
        sum->calls = count_add(sum->calls, call->calls);
    }
    g_array_sort(sums, busiest_first);
    const guint drawn = MIN(sums->len, MAX_GRAPH_CALLS);
    for (guint i = 0; i < drawn; i++) {
        const HtmlCall *sum = &g_array_index(sums, HtmlCall, i);
        g_string_append_printf(dot, "f%" PRIu32 " -> f%" PRIu32, sum->from, sum->to);
        if (sum->calls > 0)
            g_string_append_printf(dot, " [label=\" %s\", " DOT_WORST_EDGE ", penwidth=1.2]",
                                   text_count(arena, sum->calls));
        g_string_append(dot, ";\n");
    }
    return sums->len - drawn;
}

void html_call_graph(HtmlPage *page, const GArray *functions, const GArray *calls, uint64_t whole)
{
    const HtmlCaller *first = &g_array_index(functions, HtmlCaller, 0);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = 0; i < functions->len; i++)
        g_ptr_array_add(order, (gpointer)&first[i]);
    g_ptr_array_sort(order, heaviest_first);

    g_autoptr(GString) dot = g_string_new("rankdir=LR; nodesep=0.12;\n");
    g_autofree guint *ranks = g_new0(guint, functions->len);
    const guint drawn = MIN(functions->len, MAX_GRAPH_FUNCTIONS);
    for (guint i = 0; i < drawn; i++) {
        const HtmlCaller *function = g_ptr_array_index(order, i);
        ranks[function - first] = i + 1;
        append_caller(page, dot, i + 1, function, whole);
    }
    const guint calls_left_out = append_calls(html_arena(page), dot, calls, ranks);
    html_graph(page, "Call graph", dot->str);
    if (drawn < functions->len)
        html_note(page, "Of %s functions, the %u that take most with their callees are drawn.",
                  text_count(html_arena(page), functions->len), drawn);
    if (calls_left_out > 0)
        html_note(page, "The %u least used arrows are left out.", calls_left_out);
}
