/* image/dwarf/list_check.h - Keeps damaged version 5 lists away from libdwarf 20210528, which
 * frees memory twice at a bad header and reads past the end of a bad list. */
#pragma once
#include "image/image.h"

typedef enum { LIST_OF_LOCATIONS, LIST_OF_RANGES } ListKind;

/* True if there is no section for such lists. */
bool list_check_headers(const Image *image, ListKind kind);
/* Whether the list at this offset ends inside its section. */
bool list_check(const Image *image, ListKind kind, uint64_t offset);
/* The same, for entry `index` of the table of offsets at `base`. */
bool list_check_indexed(const Image *image, ListKind kind, uint64_t base, uint64_t index);
