/* cert/verify.h - Checks a certificate file again, with exact integers and no solver or analysis.
 */
#pragma once
#include "cert/file.h"

/* The document, which lives as long as `arena`. NULL after an error: DIAG_BAD_INPUT if the file is
 * no certificate of a known version, DIAG_CHECK_FAILED if it has been altered. */
json_t *cert_read(Arena *arena, const char *path, Diag *diag);

/* Whether it was made for this ELF, and each of its bounds is just what its proof gives. Whatever
 * does not hold is a DIAG_CHECK_FAILED at `path`. */
bool cert_verify(const json_t *document, const char *path, const Image *image, Diag *diag);

/* A member's text, or "" if it has none. */
const char *cert_text(const json_t *object, const char *key);
