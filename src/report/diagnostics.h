/* report/diagnostics.h - Diagnostics in the form that editors jump from. */
#pragma once
#include <stdio.h>

#include "base/diag.h"

/* "file:line: error: cause", and below it the remedy, indented. */
void report_diagnostic(FILE *out, const Diagnostic *diagnostic);
