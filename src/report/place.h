/* report/place.h - How reports name a place in the code. */
#pragma once
#include "image/source.h"
#include "report/table.h"

/* The columns that table_position() fills: one for people, and two for programs. */
#define TABLE_POSITION_COLUMNS(title)                                                              \
    { NULL, title }, { "file", NULL },                                                             \
    {                                                                                              \
        "line", NULL                                                                               \
    }
void table_position(Table *table, SourcePosition position);

/* The line that the code belongs to or, where it has none, the nearest one before it. */
SourcePosition place_position(const Image *image, uint32_t address);
/* Where the function at this address is defined. */
SourcePosition place_of_function(const Image *image, uint32_t function);
/* "task.c:27" or, without line information, "task+0x1c". */
const char *place_text(Arena *arena, const Image *image, uint32_t address);
