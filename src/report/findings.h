/* report/findings.h - Findings, in the formats that CI services read. */
#pragma once
#include "report/table.h"
#include "sched/finding.h"

/* A test case for each. */
void report_findings_junit(FILE *out, const char *suite, Findings findings);
/* SARIF 2.1.0, with a result for each that failed. */
json_t *report_findings_sarif(Findings findings);
/* A heading, and then those that failed. */
void report_findings_markdown(FILE *out, const char *verdict, Findings findings);

/* Under a heading, and not at all if it has no rows. */
void markdown_write_table(FILE *out, const char *heading, const Table *table);
/* Text that no renderer takes for markup, on one line. */
const char *markdown_text(Arena *arena, const char *text);
/* Text for an XML attribute or element, with what XML cannot hold written as \xNN. */
const char *xml_text(Arena *arena, const char *text);
