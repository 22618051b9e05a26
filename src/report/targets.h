/* report/targets.h - Targets, as a list or one in full. */
#pragma once
#include "report/format.h"
#include "report/table.h"
#include "target/target.h"

/* Text, JSON or CSV. */
void report_target_list(FILE *out, ReportFormat format, const Target *const *targets, size_t count);
/* JSON, or else a target file. */
void report_target(FILE *out, ReportFormat format, const Target *target);

/* A row for each cache, with its geometry and policies. */
Table *target_cache_table(Arena *arena, const Target *target);
