/* report/text.h - Text for people. Results live as long as the arena. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"

/* Like fprintf, but no argument can move the cursor or recolour the terminal: control characters
 * other than the line feed, and bytes that are not UTF-8, are written as \xNN. */
void text_print(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same escaping, of line feeds too. */
const char *text_safe(Arena *arena, const char *text);
void text_append_safe(GString *out, const char *text);
/* Columns that safe text takes on a terminal. */
size_t text_width(const char *text);
/* Writes a paragraph whose lines start with `first` and then with as many spaces. */
void text_print_wrapped(FILE *out, const char *first, const char *text);

/* "1,234,567", or "unbounded" for COUNT_UNBOUNDED. */
const char *text_count(Arena *arena, uint64_t count);
/* "1 loop", "2 loops". */
const char *text_plural(Arena *arena, uint64_t count, const char *noun);
/* "168 MHz". */
const char *text_frequency(Arena *arena, uint64_t hertz);

/* An upper bound rounds up and a lower bound down, so that the time shown is a bound too. */
typedef enum { ROUND_DOWN, ROUND_NEAREST, ROUND_UP } Rounding;
/* "12.35 us", to four significant digits. `hertz` is not 0. */
const char *text_time(Arena *arena, uint64_t cycles, uint64_t hertz, Rounding rounding);

/* In quotes and escaped, as a Graphviz label whose lines are left-justified. */
const char *text_dot_label(Arena *arena, const char *text);
