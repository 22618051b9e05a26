/* base/embedded.h - Data files built into the binary: those in the Makefile's EMBEDDED. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *path; /* from the project's root, as "targets/ibex.xml" */
    const char *data; /* followed by a NUL */
    size_t size;
} EmbeddedFile;

/* Sorted by path, up to one whose path is NULL. */
extern const EmbeddedFile embedded_files[];

/* NULL if there is none. */
const EmbeddedFile *embedded_find(const char *path);
