/* report/annotation_file.h - The FFX file that `annotate` writes, for the user to fill in. */
#pragma once
#include <stdio.h>

#include "flow/bind.h"
#include "image/source_text.h"

typedef struct AnnotationFile AnnotationFile;

/* `bytes` is the FFX file so far, all of which is kept, or NULL for a new one. */
AnnotationFile *annotation_file_new(Arena *arena, const Image *image, SourceText *sources,
                                    const char *bytes, size_t size);
/* Returns false if the file has this annotation already, or if none can close the gap. */
bool annotation_file_add(AnnotationFile *file, Binder *binder, const FlowGap *gap);
/* Adds `draft`, a whole element for that gap; or puts it in place of the one that awaits a value.
 */
void annotation_file_add_draft(AnnotationFile *file, Binder *binder, const FlowGap *gap,
                               const char *draft);
/* Adds an element that closes no gap in particular. */
void annotation_file_add_element(AnnotationFile *file, const char *element);
void annotation_file_write(const AnnotationFile *file, FILE *out);
