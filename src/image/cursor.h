/* image/cursor.h - Reads little-endian fields from bytes that may be damaged.
 * A read past the end gives 0 or "" and sets `failed`, so a caller checks once, at the end. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} Cursor;

/* Splits off the next `size` bytes. */
Cursor cursor_take(Cursor *cursor, uint64_t size);
uint64_t cursor_fixed(Cursor *cursor, size_t bytes);
uint64_t cursor_uleb(Cursor *cursor);
int64_t cursor_sleb(Cursor *cursor);
const char *cursor_string(Cursor *cursor);
