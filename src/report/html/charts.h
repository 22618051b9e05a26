/* report/html/charts.h - The figures of a page. Each has its numbers in text too. */
#pragma once
#include "report/html/page.h"

typedef enum { HTML_PLAIN, HTML_PASSED, HTML_FAILED, HTML_OPEN } HtmlTone;

/* The one sentence that a reader must see, after a word or two such as "Deadline met". */
void html_verdict(HtmlPage *page, HtmlTone tone, const char *word, const char *sentence);

typedef struct {
    const char *label, *value; /* it is left out if the value is NULL */
    const char *detail;        /* may be NULL */
} HtmlFigure;

void html_figures(HtmlPage *page, const HtmlFigure *figures, size_t count);

/* ---- Bars on one scale that starts at 0 ---- */

typedef enum {
    HTML_PROVEN,
    HTML_MEASURED,
    HTML_BROKEN,
    HTML_PART,
    HTML_BLOCKED,
    HTML_RECOVERING,
    HTML_WAITING,
} HtmlInk;

typedef struct {
    const char *label;
    HtmlInk ink;
    uint64_t from, to;
} HtmlPiece;

typedef struct {
    const char *label, *text;
    HtmlPlace place;
    HtmlInk ink;
    uint64_t from, to;
    double mark;             /* such as a mean; 0 for none */
    const HtmlPiece *pieces; /* if not NULL, they are drawn in place of the bar */
    size_t piece_count;
} HtmlBar;

typedef struct {
    const HtmlBar *bars;
    size_t count;
    uint64_t limit; /* a line across all bars; 0 for none */
    const char *limit_label, *unit;
} HtmlScale;

void html_scale(HtmlPage *page, const HtmlScale *scale);
/* Names the pieces' inks. */
void html_legend(HtmlPage *page, const HtmlPiece *pieces, size_t count);

/* ---- Parts of a whole, as one bar ---- */

typedef struct {
    const char *label;
    uint64_t amount;
} HtmlSlice;

void html_slices(HtmlPage *page, const HtmlSlice *slices, size_t count);

/* ---- Boxes in rows: flame graphs and timelines ---- */

typedef struct {
    const char *name;
    HtmlPlace place;
    uint64_t start, end;
    uint32_t row;
} HtmlSpan;

/* `spans` is an array of HtmlSpan. Draws the widest few thousand. */
void html_timeline(HtmlPage *page, GArray *spans, const char *unit);

#define HTML_NO_PARENT UINT32_MAX

typedef struct {
    const char *name;
    HtmlPlace place;
    uint32_t parent; /* a lower index, or HTML_NO_PARENT */
    uint64_t total;  /* with its children */
} HtmlFrame;

/* `frames` is an array of HtmlFrame. */
void html_flame(HtmlPage *page, const GArray *frames, const char *unit);

/* ---- Call graphs ---- */

typedef struct {
    const char *name;
    HtmlPlace place;
    uint64_t own, total;
} HtmlCaller;

typedef struct {
    uint32_t from, to; /* indices of callers; a pair may come several times */
    uint64_t calls;
} HtmlCall;

/* Arrays of HtmlCaller and HtmlCall. Draws the functions with the largest totals, and marks those
 * that take any time. */
void html_call_graph(HtmlPage *page, const GArray *functions, const GArray *calls, uint64_t whole);
