#include "target/device_map.h"

static int compare_registers(const void *left, const void *right)
{
    const uint32_t a = ((const DeviceRegister *)left)->address;
    const uint32_t b = ((const DeviceRegister *)right)->address;
    return (a > b) - (a < b);
}

static void merge_words(GArray *registers)
{
    g_array_sort(registers, compare_registers); /* stable */
    DeviceRegister *all = (DeviceRegister *)registers->data;
    guint kept = 0;
    for (guint i = 0; i < registers->len; i++) {
        if (kept == 0 || all[kept - 1].address != all[i].address) {
            all[kept++] = all[i];
            continue;
        }
        DeviceRegister *word = &all[kept - 1];
        word->reset |= all[i].reset;
        word->writable |= all[i].writable;
        word->write_one_clears |= all[i].write_one_clears;
        word->write_zero_clears |= all[i].write_zero_clears;
        word->read_clears |= all[i].read_clears;
        g_array_append_vals(word->fields, all[i].fields->data, all[i].fields->len);
    }
    g_array_set_size(registers, kept);
}

const DeviceMap *device_map_load(Arena *arena, const char *path, Diag *diag)
{
    DeviceMap *map = ARENA_NEW(arena, DeviceMap, 1);
    map->registers = arena_array(arena, sizeof(DeviceRegister));
    map->areas = arena_array(arena, sizeof(DeviceArea));
    map->interrupts = arena_array(arena, sizeof(DeviceInterrupt));
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".json")) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "give the csr.csv that LiteX writes with --csr-csv", "a map in JSON is not read");
        return NULL;
    }
    if (!(g_str_has_suffix(lower, ".csv") ? litex_read : svd_read)(arena, path, map, diag))
        return NULL;
    merge_words(map->registers);
    return map;
}
