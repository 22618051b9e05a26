#include "report/html/code.h"

#include <inttypes.h>

#include "isa/isa.h"
#include "report/place.h"
#include "report/text.h"

/* Lines without code are shown too, unless more than this many come in a row. */
enum { MAX_LINES_BETWEEN = 12 };
enum { PAGE_FUNCTIONS = 120, PAGE_INSTRUCTIONS = 15000 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    SourcePosition position;
    bool has_code, ran, flagged;
    uint32_t address; /* of its first instruction */
    uint64_t cycles;
} Line;

typedef struct {
    HtmlPage *page;
    Arena *arena;
    const Image *image;
    const HtmlListing *listing;
    SourcePosition declared;
} Lister;

static const HtmlInstruction *instruction_at(const HtmlListing *listing, guint index)
{
    return &g_array_index(listing->instructions, HtmlInstruction, index);
}

static int by_address(const void *left, const void *right)
{
    return ORDER(((const HtmlInstruction *)left)->insn->address,
                 ((const HtmlInstruction *)right)->insn->address);
}

/* The function's own file comes first. */
static int by_position(const void *left, const void *right, void *own_file)
{
    const SourcePosition *a = &((const Line *)left)->position;
    const SourcePosition *b = &((const Line *)right)->position;
    if (a->file == b->file)
        return ORDER(a->line, b->line);
    const int order = ORDER(a->file != own_file, b->file != own_file);
    return order ? order : ORDER(a->file->index, b->file->index);
}

static bool is_known(SourcePosition position)
{
    return position.file && position.line > 0;
}

static GArray *gather_lines(const Lister *self)
{
    GArray *lines = arena_array(self->arena, sizeof(Line));
    for (guint i = 0; i < self->listing->instructions->len; i++) {
        const HtmlInstruction *each = instruction_at(self->listing, i);
        const Line line = { place_position(self->image, each->insn->address),
                            true,
                            each->runs > 0,
                            each->flagged,
                            each->insn->address,
                            each->cycles };
        if (is_known(line.position))
            g_array_append_val(lines, line);
    }
    if (is_known(self->declared))
        g_array_append_vals(lines, &(Line){ .position = self->declared }, 1);
    g_array_sort_with_data(lines, by_position, (gpointer)self->declared.file);
    guint kept = 0;
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        Line *last = kept > 0 ? &g_array_index(lines, Line, kept - 1) : NULL;
        if (last && by_position(last, line, NULL) == 0) {
            last->cycles += line->cycles;
            last->ran |= line->ran;
            last->flagged |= line->flagged;
        } else {
            g_array_index(lines, Line, kept++) = *line;
        }
    }
    return g_array_set_size(lines, kept);
}

/* Up to the end of the opening tag. Rows of one line share their `data-line`. */
static void open_row(const Lister *self, HtmlPlace anchor, bool idle, bool flagged)
{
    html_add(self->page, "<tr");
    html_anchor(self->page, anchor);
    if (is_known(anchor.position))
        html_add(self->page, " data-line=\"%" PRIu32 "-%" PRIu32 "\"", anchor.position.file->index,
                 anchor.position.line);
    if (flagged || (idle && self->listing->whole > 0))
        html_add(self->page, " class=\"%s\"", flagged ? "flagged" : "idle");
    html_add(self->page, ">");
}

static void add_cycles(const Lister *self, uint64_t cycles, uint64_t most)
{
    if (cycles > 0)
        html_add(self->page, "<td class=\"n heat\" style=\"--heat:%.2f\">%s</td>",
                 (double)cycles / (double)most, text_count(self->arena, cycles));
    else if (self->listing->whole > 0)
        html_add(self->page, "<td></td>");
}

static void open_pane(const Lister *self, const char *kind)
{
    html_add(self->page, "<div class=\"pane\"><table class=\"code %s\"><thead><tr>", kind);
    if (self->listing->whole > 0)
        html_add(self->page, "<th class=\"n\">%s</th>", self->listing->unit);
}

/* ---- Source ---- */

static void add_line(const Lister *self, const Line *line, uint64_t most)
{
    const char *text = html_source_line(self->page, line->position);
    if (!text && !line->has_code)
        return;
    open_row(self, html_line_place(line->position), line->has_code && !line->ran, line->flagged);
    add_cycles(self, line->cycles, most);
    html_add(self->page, "<td class=\"n dim\">");
    html_link(self->page,
              line->has_code ? (HtmlPlace){ HTML_INSTRUCTION, line->address, { 0 } }
                             : (HtmlPlace){ 0 },
              arena_printf(self->arena, "%" PRIu32, line->position.line));
    html_add(self->page, "</td><td>%s</td></tr>\n", text ? text : "");
}

static void add_source(const Lister *self, const GArray *lines)
{
    uint64_t most = 0;
    for (guint i = 0; i < lines->len; i++)
        most = MAX(most, g_array_index(lines, Line, i).cycles);
    open_pane(self, "source");
    html_add(self->page, "<th class=\"n\">Line</th><th>Source</th></tr></thead><tbody>\n");
    SourcePosition shown = { 0 };
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        const SourcePosition next = line->position;
        if (next.file != shown.file)
            html_add(self->page, "<tr class=\"break\"><td colspan=\"3\">%s%s</td></tr>\n",
                     next.file->name,
                     html_source_line(self->page, next) ? "" : " (not found; see --source-dir)");
        else if (next.line - shown.line > MAX_LINES_BETWEEN + 1)
            html_add(self->page, "<tr class=\"break\"><td colspan=\"3\">...</td></tr>\n");
        else
            while (++shown.line < next.line)
                add_line(self, &(Line){ .position = shown }, most);
        add_line(self, line, most);
        shown = next;
    }
    html_add(self->page, "</tbody></table></div>\n");
}

/* ---- Disassembly ---- */

static void add_instruction(const Lister *self, const HtmlInstruction *each, uint64_t most)
{
    const uint32_t address = each->insn->address;
    const SourcePosition position = place_position(self->image, address);
    g_autoptr(GString) text = g_string_new(each->insn->bytes ? "" : "(not in the ELF)");
    if (each->insn->bytes)
        self->listing->isa->disassemble(each->insn, text);
    if (each->device_register)
        g_string_append_printf(text, "  ; %s", each->device_register);
    if (each->starts_block)
        html_add(self->page, "<tr class=\"break\"><td colspan=\"4\">%s%s%s</td></tr>\n",
                 image_address_name(self->image, self->arena, address), each->runs ? ": " : "",
                 each->runs ? text_plural(self->arena, each->runs, "run") : "");
    open_row(self, (HtmlPlace){ HTML_INSTRUCTION, address, position }, each->runs == 0,
             each->flagged);
    add_cycles(self, each->cycles, most);
    html_add(self->page, "<td class=\"dim\">%" PRIx32 "</td><td>%s</td><td class=\"n dim\">",
             address, text->str);
    if (is_known(position))
        html_link(self->page, html_line_place(position),
                  arena_printf(self->arena, "%s:%" PRIu32,
                               position.file == self->declared.file ? "" : position.file->base_name,
                               position.line));
    html_add(self->page, "</td></tr>\n");
}

static void add_disassembly(const Lister *self)
{
    const HtmlListing *listing = self->listing;
    uint64_t most = 0;
    for (guint i = 0; i < listing->instructions->len; i++)
        most = MAX(most, instruction_at(listing, i)->cycles);
    open_pane(self, "disassembly");
    html_add(self->page, "<th>Address</th><th>Instruction</th><th class=\"n\">Line</th></tr>"
                         "</thead><tbody>\n");
    for (guint i = 0; i < listing->instructions->len; i++)
        add_instruction(self, instruction_at(listing, i), most);
    html_add(self->page, "</tbody></table></div>\n");
}

void html_listing(HtmlPage *page, const HtmlListing *listing)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = html_spec(page)->image;
    const Lister self = { page, arena, image, listing, place_of_function(image, listing->address) };
    g_array_sort(listing->instructions, by_address);
    uint64_t cycles = 0;
    for (guint i = 0; i < listing->instructions->len; i++)
        cycles += instruction_at(listing, i)->cycles;

    html_add(page, "<details class=\"function\"");
    html_anchor(page, (HtmlPlace){ HTML_FUNCTION, listing->address, { 0 } });
    if (listing->open)
        html_add(page, " open=\"open\"");
    html_add(page, "><summary><b>%s</b>", listing->name);
    if (is_known(self.declared))
        html_add(page, " <span class=\"dim\">%s:%" PRIu32 "</span>", self.declared.file->name,
                 self.declared.line);
    if (cycles > 0)
        html_add(page, " <span class=\"own\">%s: %s (%.1f%%)</span>", listing->unit,
                 text_count(arena, cycles), 100 * (double)cycles / (double)listing->whole);
    html_add(page, "</summary><div class=\"panes\">\n");
    const GArray *lines = gather_lines(&self);
    if (lines->len > 0)
        add_source(&self, lines);
    add_disassembly(&self);
    html_add(page, "</div>");
    if (listing->graph)
        html_graph(page, "Control-flow graph", listing->graph);
    if (listing->footnote)
        html_note(page, "%s", listing->footnote);
    html_add(page, "</details>\n");
}

/* ---- Allowances ---- */

HtmlAllowance html_allowance(const HtmlPage *page, size_t parts)
{
    if (html_spec(page)->all)
        return (HtmlAllowance){ .functions = SIZE_MAX, .instructions = SIZE_MAX };
    return (HtmlAllowance){ .functions = PAGE_FUNCTIONS / parts,
                            .instructions = PAGE_INSTRUCTIONS / parts };
}

bool html_allowance_take(HtmlAllowance *allowance, size_t instructions)
{
    const bool fits = allowance->listed < allowance->functions &&
                      instructions <= allowance->instructions && allowance->left_out == 0;
    if (!fits && allowance->listed > 0) {
        allowance->left_out++;
        return false;
    }
    allowance->listed++;
    allowance->instructions -= MIN(instructions, allowance->instructions);
    return true;
}

void html_allowance_note(HtmlPage *page, const HtmlAllowance *allowance)
{
    Arena *arena = html_arena(page);
    if (allowance->left_out > 0)
        html_note(page, "The heaviest %s of %s functions are listed.",
                  text_count(arena, allowance->listed),
                  text_count(arena, allowance->listed + allowance->left_out));
}
