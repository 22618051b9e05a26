/* report/html/code.h - A function's source beside its disassembly, with the cycles of each line. */
#pragma once
#include "isa/insn.h"
#include "report/html/page.h"

typedef struct Isa Isa;

typedef struct {
    const Insn *insn;
    uint64_t runs, cycles;
    bool starts_block;
    bool flagged;                /* something is amiss here */
    const char *device_register; /* that it accesses, or NULL */
} HtmlInstruction;

typedef struct {
    const Isa *isa;
    const char *name;
    uint32_t address;
    GArray *instructions; /* HtmlInstruction; it gets sorted by address */
    uint64_t whole;       /* the cycles of which shares are given; 0 if there are none to give */
    const char *unit;     /* "Cycles" */
    bool open;            /* from the start */
    const char *graph;    /* statements for html_graph(), or NULL */
    const char *footnote; /* or NULL */
} HtmlListing;

void html_listing(HtmlPage *page, const HtmlListing *listing);

/* What one part's listings may still hold, so that the page of a large program stays light. */
typedef struct {
    size_t functions, instructions;
    size_t listed, left_out;
} HtmlAllowance;

/* For each of `parts` alike. */
HtmlAllowance html_allowance(const HtmlPage *page, size_t parts);
/* Whether a function of that size is to be listed. The first always is. */
bool html_allowance_take(HtmlAllowance *allowance, size_t instructions);
/* Says how many were left out, if any. */
void html_allowance_note(HtmlPage *page, const HtmlAllowance *allowance);
