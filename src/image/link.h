/* image/link.h - Object files and archives as one Image, before their program is linked.
 * Sections are laid out in the order given, and every member of an archive is taken. Nothing is
 * relaxed or dropped. An undefined function gets an address in no section, and an undefined
 * variable one in a section of its own. */
#pragma once
#include "image/image.h"

/* Whether the file is an object file or an archive, of any machine or compiler. */
bool link_is_input(const char *path);

typedef struct {
    uint32_t code_first, code_last; /* constants follow the code */
    bool data_follows;              /* the constants; else it starts at `data_first` */
    uint32_t data_first;
} LinkPlacement;

/* `paths` ends with NULL, and the image has the first for its own. NULL, with the reason in `diag`,
 * on failure. */
const Image *link_objects(Arena *arena, const char *const *paths, LinkPlacement placement,
                          Diag *diag);
