/* annot/sources.h - The outlines of the source files that DWARF names, read when first needed. */
#pragma once
#include "annot/outline.h"
#include "image/source.h"

typedef struct {
    const char *path;       /* NULL if it was not found */
    const Outline *outline; /* NULL unless it is C or C++ that could be read */
    const char *mismatch;   /* why it cannot be the text that was compiled, or NULL */
} Source;

typedef struct Sources Sources;

/* `dirs` is as for source_file_locate(). */
Sources *sources_new(Arena *arena, const Image *image, const char *const *dirs);
const Source *sources_get(Sources *sources, const SourceFile *file);
/* NULL unless its regions can be trusted to be those of the compiled code. */
const Outline *sources_outline(Sources *sources, const SourceFile *file);
