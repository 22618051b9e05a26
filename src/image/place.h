/* image/place.h - Finds what a user's text names.
 * Each function reports failure as one DIAG_BAD_INPUT at `where`, with near names or the ways to
 * tell several matches apart. With a NULL `diag` it fails quietly. */
#pragma once
#include "image/variables.h"

typedef struct {
    uint32_t address;
    const ImageSymbol *symbol; /* the one named or, for an address, the one around it; or NULL */
} ImagePlace;

/* Takes `name`, `file.c:name`, either with `+offset`, or an address (0x... or decimal). */
bool image_find_place(const Image *image, const char *text, DiagPlace where, Diag *diag,
                      ImagePlace *place);
/* The same, for a place that must be in code. Clears the Thumb bit. If the name itself is gone
 * and the compiler left one clone of it (`name.constprop.0`), the remedy names that. */
bool image_find_code(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     ImagePlace *place);

typedef struct {
    uint32_t address;
    DataPart part; /* without DWARF: the symbol's size, and a type of TYPE_UNKNOWN */
} ImageData;

/* Takes `name`, `file.c:name` or `function:name`, followed by members and indices: `a.b[3]`. */
bool image_find_data(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     ImageData *data);

/* The shortest text that image_find_place() takes back to this address. */
const char *image_unique_name(const Image *image, Arena *arena, uint32_t address);
