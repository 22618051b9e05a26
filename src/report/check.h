/* report/check.h - The report of `check`. docs/check.md describes each part. */
#pragma once
#include "report/analysis.h"
#include "report/table.h"
#include "sched/check.h"

typedef struct {
    const CheckResult *result;
    AnalysisReport analysis; /* each task that has code, and then any dispatcher */
    const Table *inputs;     /* with their hashes, as a certificate has them */
} CheckReport;

/* All but the first two are empty unless the result is bounded. */
Table *check_finding_table(Arena *arena, Findings findings);
Table *check_annotation_table(Arena *arena, const CheckResult *result);
Table *check_task_table(Arena *arena, const CheckResult *result);
Table *check_response_table(Arena *arena, const CheckResult *result);
Table *check_latency_table(Arena *arena, const CheckResult *result);
Table *check_mask_table(Arena *arena, const CheckResult *result);
Table *check_section_table(Arena *arena, const CheckResult *result);
Table *check_stack_table(Arena *arena, const CheckResult *result);
Table *check_simulation_table(Arena *arena, const CheckResult *result);

typedef struct {
    const char *key, *heading;
    Table *(*make)(Arena *arena, const CheckResult *result);
    bool in_summary;
    const char *note; /* on how to read it */
} CheckPart;

/* All of those but the findings, in the order of every report. */
enum { CHECK_PART_COUNT = 8 };
extern const CheckPart check_parts[CHECK_PART_COUNT];

/* "motor on cortex-m4 at 168 MHz: 12 checks passed". */
const char *check_verdict_text(Arena *arena, const CheckResult *result);
/* NULL if there is none. */
const char *check_lowest_clock_text(Arena *arena, const CheckResult *result);
/* Sentences on utilisation and the lowest clock, of a result that is bounded. */
const char *check_load_text(Arena *arena, const CheckResult *result);

void report_check_text(FILE *out, const CheckReport *report);
void report_check_markdown(FILE *out, const CheckReport *report);
json_t *report_check_json(const CheckReport *report);
