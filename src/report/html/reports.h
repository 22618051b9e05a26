/* report/html/reports.h - The pages of `--format html`. docs/html.md describes them.
 * `diag` gets a warning if the graphs cannot be drawn. */
#pragma once
#include "report/analysis.h"
#include "report/profile.h"

void report_analysis_html(FILE *out, const AnalysisReport *report, Diag *diag);
/* Needs the calls and the timeline, and shows the code and the data if they were gathered. */
void report_profile_html(FILE *out, const ProfileReport *report, Diag *diag);
