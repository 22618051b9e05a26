#include "image/dwarf/list_check.h"

#include <dwarf.h>

#include "image/internal.h"

/* Each entry's fields: an address, a LEB128 number, or a counted expression. */
static const char *const location_entries[] = {
    [DW_LLE_end_of_list] = "",      [DW_LLE_base_addressx] = "n", [DW_LLE_startx_endx] = "nne",
    [DW_LLE_startx_length] = "nne", [DW_LLE_offset_pair] = "nne", [DW_LLE_default_location] = "e",
    [DW_LLE_base_address] = "a",    [DW_LLE_start_end] = "aae",   [DW_LLE_start_length] = "ane",
};
static const char *const range_entries[] = {
    [DW_RLE_end_of_list] = "",     [DW_RLE_base_addressx] = "n", [DW_RLE_startx_endx] = "nn",
    [DW_RLE_startx_length] = "nn", [DW_RLE_offset_pair] = "nn",  [DW_RLE_base_address] = "a",
    [DW_RLE_start_end] = "aa",     [DW_RLE_start_length] = "an",
};

static const struct {
    const char *section;
    const char *const *entries;
    size_t entry_count;
} formats[] = {
    [LIST_OF_LOCATIONS] = { ".debug_loclists", location_entries, G_N_ELEMENTS(location_entries) },
    [LIST_OF_RANGES] = { ".debug_rnglists", range_entries, G_N_ELEMENTS(range_entries) },
};

bool list_check_headers(const Image *image, ListKind kind)
{
    Cursor section = section_cursor(image, formats[kind].section, 0);
    while (section.left > 0) {
        uint64_t length = cursor_fixed(&section, 4);
        size_t offset_bytes = length == UINT32_MAX ? 8 : 4;
        Cursor part = cursor_take(&section, offset_bytes == 8 ? cursor_fixed(&section, 8) : length);
        bool sound = cursor_fixed(&part, 2) == 5;
        sound &= cursor_fixed(&part, 1) == 4; /* bytes in an address */
        sound &= cursor_fixed(&part, 1) == 0; /* and in a segment selector */
        cursor_take(&part, cursor_fixed(&part, 4) * offset_bytes);
        if (!sound || part.failed)
            return false;
    }
    return true;
}

bool list_check(const Image *image, ListKind kind, uint64_t offset)
{
    Cursor list = section_cursor(image, formats[kind].section, offset);
    for (uint64_t entry = 0; (entry = cursor_fixed(&list, 1)) != 0;) {
        if (entry >= formats[kind].entry_count)
            return false;
        for (const char *field = formats[kind].entries[entry]; *field; field++) {
            uint64_t value = *field == 'a' ? cursor_fixed(&list, 4) : cursor_uleb(&list);
            if (*field == 'e')
                cursor_take(&list, value);
        }
    }
    return !list.failed;
}

bool list_check_indexed(const Image *image, ListKind kind, uint64_t base, uint64_t index)
{
    Cursor table = section_cursor(image, formats[kind].section, base + index * 4);
    uint64_t offset = cursor_fixed(&table, 4);
    return base > 0 && !table.failed && list_check(image, kind, base + offset);
}
