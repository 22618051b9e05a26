/* report/cachesim.h - What a trace did to the caches, as text, JSON or CSV. */
#pragma once
#include "cachesim/cachesim.h"
#include "report/format.h"

void report_cachesim(FILE *out, ReportFormat format, const CachesimResult *result);
