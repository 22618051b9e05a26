/* report/html/reports.h - The pages of `--format html`. docs/html.md describes them.
 * `diag` gets a warning if the graphs cannot be drawn. */
#pragma once
#include "report/check.h"
#include "report/profile.h"
#include "report/validation.h"

void report_analysis_html(FILE *out, const AnalysisReport *report, Diag *diag);
/* `analysis` has the same entries and bounds. */
void report_validation_html(FILE *out, const ValidationReport *report,
                            const AnalysisReport *analysis, Diag *diag);
void report_check_html(FILE *out, const CheckReport *report, Diag *diag);
/* Needs the calls and the timeline, and shows the code and the data if they were gathered. */
void report_profile_html(FILE *out, const ProfileReport *report, Diag *diag);
