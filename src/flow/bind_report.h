/* flow/bind_report.h - What to tell the user about annotations, once the analysis has run. */
#pragma once
#include "annot/fact.h"
#include "flow/bind.h"
#include "image/source.h"

/* The FFX element that would close the gap, on one line, with "?" for each value to fill in. It
 * works inside any <flowfacts> and as a file by itself. NULL if no annotation can help. */
const char *bind_suggest(Binder *binder, const FlowGap *gap);

/* Where the loop's statement stands or, failing that, a test that leaves it. */
SourcePosition bind_loop_position(Binder *binder, const CfgFunction *function, const CfgLoop *loop);

typedef struct {
    const Fact *fact;
    BindVerdict verdict;
    const char *why; /* it is unmatched or disproved, or NULL */
} FactVerdict;

/* One for each fact, in the order of Annotations.facts. */
const FactVerdict *bind_verdicts(const Binder *binder, size_t *count);

/* Warns of each fact that no entry matched, and notes each that no entry needed. Call it once,
 * with the binders of all entries. Disproved facts are errors already, from bind_judge(). */
void bind_report_verdicts(const Binder *const *binders, size_t count, Diag *diag);
