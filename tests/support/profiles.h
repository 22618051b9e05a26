/* support/profiles.h - Builds the programs in tests/profile/programs, and reads reports' tables. */
#pragma once
#include "support/snippet.h"
#include "support/tool.h"

/* The ELF of a program, built by GCC for a built-in target. `second` is the path of another source
 * to link in, or NULL. */
const char *profile_program(Arena *arena, const char *name, const char *target, const char *flags,
                            const char *second);
/* The line of that program on which `text` first stands. */
int profile_program_line(Arena *arena, const char *name, const char *text);

/* The first row of a table whose `key` is the string `value`, or NULL. */
json_t *row_where(json_t *table, const char *key, const char *value);
/* A number in the row of "functions" with that name, which must exist. */
int64_t function_value(json_t *report, const char *name, const char *key);
int64_t column_sum(json_t *table, const char *key);
