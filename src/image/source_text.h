/* image/source_text.h - The text of the source files that DWARF names, where they can be found. */
#pragma once
#include "image/source.h"

/* Looks in each of `dirs` for the longest tail of the file's path, and then at that path itself.
 * `dirs` ends with NULL, and may be NULL. Returns the path of a regular file, or NULL. */
const char *source_file_locate(Arena *arena, const SourceFile *file, const char *const *dirs);

typedef struct SourceText SourceText;

SourceText *source_text_new(Arena *arena, const char *const *dirs);
/* The line without the blanks around it, and with tabs as spaces; NULL if it cannot be had.
 * A file is read when it is first asked for. */
const char *source_text_line(SourceText *text, SourcePosition position);
/* The same, but with its tabs and the blanks before it. */
const char *source_text_indented(SourceText *text, SourcePosition position);
