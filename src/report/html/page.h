/* report/html/page.h - One self-contained page, built from top to bottom.
 * It reads and prints without its script, which only adds sorting, folding and zooming. A link
 * may name a place that comes later or never: it leads to the code's listing if the page has one,
 * and otherwise to the source line, which is then quoted at the end. */
#pragma once
#include <stdio.h>

#include "image/source_text.h"

typedef struct HtmlPage HtmlPage;

typedef struct {
    const char *title, *subject; /* "Timing analysis", "task on ibex at 50 MHz" */
    const Image *image;          /* may be NULL */
    const char *const *source_dirs;
    bool all; /* leave out no rows and no functions */
} HtmlSpec;

HtmlPage *html_page_new(Arena *arena, const HtmlSpec *spec);
Arena *html_arena(const HtmlPage *page);
const HtmlSpec *html_spec(const HtmlPage *page);
/* Lays out the graphs and writes it all. Where Graphviz fails, they are left out with a warning. */
void html_page_write(HtmlPage *page, FILE *out, Diag *diag);

/* Appends markup. Every argument is escaped, so it stays text, within an attribute too. */
void html_add(HtmlPage *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A paragraph of explanation, all of it text. */
void html_note(HtmlPage *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Starts a part, such as one entry's, within which links prefer its own listings. A NULL title
 * starts one that has no heading. */
void html_part(HtmlPage *page, const char *title);
void html_section(HtmlPage *page, const char *title);

/* ---- Links ---- */

typedef struct {
    enum { HTML_LINE, HTML_FUNCTION, HTML_INSTRUCTION } kind;
    uint32_t address;
    SourcePosition position; /* all zero if it has none */
} HtmlPlace;

HtmlPlace html_line_place(SourcePosition position);
/* A function if one starts there, else an instruction, else the declaration of an object. */
HtmlPlace html_address_place(const HtmlPage *page, uint64_t address);
/* A line of any text file: one of the program's sources, or an annotation file. */
HtmlPlace html_file_place(HtmlPage *page, const char *path, uint32_t line);

/* Of a function or an object, "task+0x1c", or a name that html_define_name() was given. */
HtmlPlace html_named_place(const HtmlPage *page, const char *name);
void html_define_name(HtmlPage *page, const char *name, HtmlPlace place);

/* Appends an `id` attribute, unless this part has one for the place. */
void html_anchor(HtmlPage *page, HtmlPlace place);
/* Appends an `href` attribute, if the place can be shown, to the page or to a graph's DOT. */
void html_href(HtmlPage *page, HtmlPlace place);
void html_dot_href(HtmlPage *page, GString *dot, HtmlPlace place);
void html_link(HtmlPage *page, HtmlPlace place, const char *text);

/* Safe, with tabs expanded; NULL if the source cannot be had. */
const char *html_source_line(HtmlPage *page, SourcePosition position);

/* Draws a directed graph from the statements of its body. */
void html_graph(HtmlPage *page, const char *description, const char *statements);
