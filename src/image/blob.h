/* image/blob.h - A file of raw bytes that stands for memory, such as a ROM or a dump of RAM. */
#pragma once
#include "base/diag.h"

enum { BLOB_MAX_BYTES = 256 << 20 };

typedef struct {
    const char *path;
    const uint8_t *bytes;
    uint32_t address, size; /* never empty, and never past the last address */
} Blob;

/* `text` is FILE@ADDRESS. False after an error in `diag`. */
bool blob_load(Arena *arena, const char *text, Diag *diag, Blob *blob);
