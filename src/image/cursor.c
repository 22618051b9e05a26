#include "image/cursor.h"

#include <string.h>

Cursor cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        *cursor = (Cursor){ .failed = true };
        return *cursor;
    }
    Cursor part = { .at = cursor->at, .left = size };
    if (size > 0)
        cursor->at += size;
    cursor->left -= size;
    return part;
}

uint64_t cursor_fixed(Cursor *cursor, size_t bytes)
{
    Cursor field = cursor_take(cursor, bytes);
    uint64_t value = 0;
    for (size_t i = field.left; i-- > 0;)
        value = value << 8 | field.at[i];
    return value;
}

static uint64_t read_leb(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    uint64_t byte = 0;
    size_t shift = 0;
    do {
        byte = cursor_fixed(cursor, 1);
        if (shift < 64)
            value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

uint64_t cursor_uleb(Cursor *cursor)
{
    return read_leb(cursor, false);
}

int64_t cursor_sleb(Cursor *cursor)
{
    return (int64_t)read_leb(cursor, true);
}

const char *cursor_string(Cursor *cursor)
{
    size_t length = cursor->left > 0 ? strnlen((const char *)cursor->at, cursor->left) : 0;
    Cursor text = cursor_take(cursor, length + 1);
    return text.failed ? "" : (const char *)text.at;
}
