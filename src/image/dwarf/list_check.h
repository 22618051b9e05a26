/* image/dwarf/list_check.h - Keeps damaged version 5 lists away from libdwarf 20210528, which
 * frees memory twice at a bad header and reads past the end of a bad location list. */
#pragma once
#include "image/image.h"

/* `name` is .debug_rnglists or .debug_loclists. True if there is no such section. */
bool list_check_headers(const Image *image, const char *name);
/* Whether the list at this offset of .debug_loclists ends inside the section. */
bool list_check_locations(const Image *image, uint64_t offset);
/* The same, for entry `index` of the table of offsets at `base`. */
bool list_check_indexed_locations(const Image *image, uint64_t base, uint64_t index);
