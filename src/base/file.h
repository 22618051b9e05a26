/* base/file.h - Reading a user's file whole. */
#pragma once
#include "base/diag.h"

/* The bytes are followed by a NUL and live as long as `arena`. A pipe will do. Returns NULL, with
 * the reason in `diag`, if it cannot be read or holds more than `max_bytes`. */
const char *file_read(Arena *arena, const char *path, size_t max_bytes, size_t *size, Diag *diag);
