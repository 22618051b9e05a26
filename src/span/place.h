/* span/place.h - The ends of a span of code, as users name them. */
#pragma once
#include "image/image.h"

/* Takes what image_find_code() does, and `file.c:27` if one instruction starts that line. Reports
 * failure as one DIAG_BAD_INPUT at `where`. */
bool span_find_place(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     uint32_t *address);
