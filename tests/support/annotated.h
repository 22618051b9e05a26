/* support/annotated.h - Annotations from text, for tests. */
#pragma once
#include "annot/load.h"

/* Loads `text` from a file of that name, with a clock of 50 MHz. NULL after an error. */
const Annotations *annotations_from(Arena *arena, const Image *image, const char *name,
                                    const char *text, Diag *diag);
/* The description of each fact, one to a line. */
const char *annotations_text(Arena *arena, const Annotations *annotations);
/* "LINE: cause (remedy)" for each diagnostic, one to a line. */
const char *diagnostics_text(Arena *arena, const Diag *diag);
/* The number of the first line of `source` that holds `part`. */
unsigned line_holding(const char *source, const char *part);
