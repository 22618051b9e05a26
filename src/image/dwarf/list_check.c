#include "image/dwarf/list_check.h"

#include <dwarf.h>

#include "image/internal.h"

bool list_check_headers(const Image *image, const char *name)
{
    Cursor section = section_cursor(image, name, 0);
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

bool list_check_locations(const Image *image, uint64_t offset)
{
    /* Each entry's fields: an address, a LEB128 number, or a counted expression. */
    static const char *const layouts[] = {
        [DW_LLE_end_of_list] = "",     [DW_LLE_base_addressx] = "n",
        [DW_LLE_startx_endx] = "nne",  [DW_LLE_startx_length] = "nne",
        [DW_LLE_offset_pair] = "nne",  [DW_LLE_default_location] = "e",
        [DW_LLE_base_address] = "a",   [DW_LLE_start_end] = "aae",
        [DW_LLE_start_length] = "ane",
    };
    Cursor list = section_cursor(image, ".debug_loclists", offset);
    for (uint64_t kind = 0; (kind = cursor_fixed(&list, 1)) != DW_LLE_end_of_list;) {
        if (kind >= G_N_ELEMENTS(layouts))
            return false;
        for (const char *field = layouts[kind]; *field; field++) {
            uint64_t value = *field == 'a' ? cursor_fixed(&list, 4) : cursor_uleb(&list);
            if (*field == 'e')
                cursor_take(&list, value);
        }
    }
    return !list.failed;
}

bool list_check_indexed_locations(const Image *image, uint64_t base, uint64_t index)
{
    Cursor table = section_cursor(image, ".debug_loclists", base + index * 4);
    uint64_t offset = cursor_fixed(&table, 4);
    return !table.failed && list_check_locations(image, base + offset);
}
