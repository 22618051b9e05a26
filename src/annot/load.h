/* annot/load.h - Gathers the facts about a program from its annotation files, its sources and
 * the ELF itself. */
#pragma once
#include "annot/fact.h"
#include "image/image.h"
#include "target/target.h"

enum { ANNOT_MAX_FILE_BYTES = 16 << 20 };

/* Both lists end with NULL, and may be NULL. */
typedef struct {
    const char *const *files;       /* FFX, F4 or AIS2, told apart by name and content */
    const char *const *source_dirs; /* where to look for the sources first; implies `pragmas` */
    bool pragmas;                   /* read flow-fact pragmas in the sources that DWARF names */
    uint64_t clock_hz;              /* turns times into cycles; 0 if it is not known */
    const Target *target;           /* what its masters write is volatile; may be NULL */
} AnnotRequest;

/* Call it even with no files: the ELF may hold annotations of its own. NULL after a
 * DIAG_BAD_INPUT. A statement that is understood but has no effect here draws a warning. */
const Annotations *annot_load(Arena *arena, const Image *image, const AnnotRequest *request,
                              Diag *diag);
