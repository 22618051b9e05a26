/* base/file.h - Finding a user's file, and reading it whole. */
#pragma once
#include "base/diag.h"

/* The bytes are followed by a NUL and live as long as `arena`. A pipe will do. Returns NULL, with
 * the reason in `diag`, if it cannot be read or holds more than `max_bytes`. */
const char *file_read(Arena *arena, const char *path, size_t max_bytes, size_t *size, Diag *diag);

/* The text in what file_read() gave, as an editor or a shell may have saved it: a byte order mark
 * is dropped, and UTF-16 that has one becomes UTF-8. NULL if the bytes are not text. */
const char *file_decode(Arena *arena, const char *bytes, size_t size);
/* Both in one. A file that is not text is an error too. */
const char *file_read_text(Arena *arena, const char *path, size_t max_bytes, Diag *diag);

/* The path of what the file `from` calls `name`. Backslashes separate folders too. */
char *file_beside(Arena *arena, const char *from, const char *name);
