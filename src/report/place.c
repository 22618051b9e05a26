#include "report/place.h"

#include <inttypes.h>

void table_position(Table *table, SourcePosition position)
{
    if (position.file && position.line > 0) {
        table_printf(table, "%s:%" PRIu32, position.file->base_name, position.line);
        table_text(table, position.file->path);
        table_count(table, position.line);
    } else {
        table_none(table);
        table_none(table);
        table_none(table);
    }
}

SourcePosition place_position(const Image *image, uint32_t address)
{
    size_t count = 0;
    const SourceRow *first = image_rows(image, &count);
    const SourceRow *row = image_rows_at(image, address, &count);
    if (count == 0)
        return (SourcePosition){ 0 };
    row += count - 1;
    while (row->position.line == 0 && row > first && row[-1].end == row->address)
        row--;
    return row->position;
}

const char *place_text(Arena *arena, const Image *image, uint32_t address)
{
    SourcePosition position = place_position(image, address);
    if (!position.file || position.line == 0)
        return image_address_name(image, arena, address);
    return arena_printf(arena, "%s:%" PRIu32, position.file->base_name, position.line);
}

SourcePosition place_of_function(const Image *image, uint32_t function)
{
    const SourceInstance *instance = image_instance_at(image, function);
    while (instance && instance->caller)
        instance = instance->caller;
    return instance && instance->declared.file ? instance->declared
                                               : place_position(image, function);
}
