/* report/sweep.h - One program's cycles on several targets or settings, as a table and a plot. */
#pragma once
#include "base/diag.h"
#include "report/format.h"
#include <stdio.h>

typedef struct {
    const char *variant; /* "vexriscv dcache.size=1K" */
    const char *name;    /* of the function; NULL for the whole run */
    uint64_t clock_hz;
    const char *trouble; /* why it has no figures, or NULL */
    uint64_t least, most;
    uint64_t icache_misses, dcache_misses; /* COUNT_UNBOUNDED if there is no such figure */
} SweepRow;

typedef struct {
    bool proven; /* the rows are bounds, and not runs */
    const char *elf;
    const SweepRow *rows;
    size_t count;
} SweepReport;

/* As text, JSON, CSV or HTML. */
void report_sweep(FILE *out, ReportFormat format, const SweepReport *report, Diag *diag);
