/* Reads the csr.csv that a LiteX build writes: KIND,NAME,VALUE,SIZE,MODE on each line. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "target/device_map.h"
#include "target/quantity.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_REGISTER_WORDS = 1024 };
enum { KIND, NAME, VALUE, SIZE, MODE, COLUMN_COUNT };

typedef struct {
    Arena *arena;
    DeviceMap *map;
    GPtrArray *peripherals; /* names */
} Reader;

static bool read_extent(const char *const *cells, uint64_t unit, uint64_t *start, uint64_t *size)
{
    return quantity_parse_size(cells[VALUE], start) && quantity_parse_size(cells[SIZE], size) &&
           *start <= UINT32_MAX && *start % 4 == 0 &&
           *size <= ((UINT64_C(1) << 32) - *start) / unit;
}

static bool read_region(Reader *reader, const char *const *cells)
{
    uint64_t start = 0;
    DeviceArea area = { arena_strdup(reader->arena, cells[NAME]), .kind = DEVICE_AREA_RAM };
    if (!read_extent(cells, 1, &start, &area.size))
        return false;
    area.start = (uint32_t)start;
    if (g_str_has_prefix(cells[MODE], "io") || strcmp(area.name, "csr") == 0)
        area.kind = DEVICE_AREA_REGISTERS;
    else if (strcmp(area.name, "rom") == 0 || strstr(area.name, "flash"))
        area.kind = DEVICE_AREA_ROM;
    g_array_append_val(reader->map->areas, area);
    return true;
}

/* Its name starts with its peripheral's, which may hold underscores too. */
static bool read_register(Reader *reader, const char *const *cells)
{
    uint64_t start = 0;
    uint64_t words = 0;
    if (!read_extent(cells, 4, &start, &words) || words > MAX_REGISTER_WORDS ||
        reader->map->registers->len >= DEVICE_MAP_MAX_REGISTERS)
        return false;
    const char *peripheral = "csr";
    size_t skipped = 0;
    for (guint i = 0; i < reader->peripherals->len; i++) {
        const char *name = g_ptr_array_index(reader->peripherals, i);
        const size_t length = strlen(name);
        if (length >= skipped && g_str_has_prefix(cells[NAME], name) &&
            cells[NAME][length] == '_') {
            peripheral = name;
            skipped = length + 1;
        }
    }
    for (uint32_t i = 0; i < words; i++) {
        const DeviceRegister word = {
            .peripheral = peripheral,
            .name = words == 1
                        ? arena_strdup(reader->arena, cells[NAME] + skipped)
                        : arena_printf(reader->arena, "%s[%" PRIu32 "]", cells[NAME] + skipped, i),
            .address = (uint32_t)start + 4 * i,
            .writable = strcmp(cells[MODE], "ro") == 0 ? 0 : UINT32_MAX,
            .fields = arena_array(reader->arena, sizeof(DeviceField)),
        };
        g_array_append_val(reader->map->registers, word);
    }
    return true;
}

static bool read_constant(Reader *reader, const char *const *cells)
{
    static const char suffix[] = "_interrupt";
    uint64_t line = 0;
    if (g_str_has_suffix(cells[NAME], suffix) && quantity_parse_size(cells[VALUE], &line)) {
        const int length = (int)(strlen(cells[NAME]) - strlen(suffix));
        const DeviceInterrupt interrupt = {
            arena_printf(reader->arena, "%.*s", length, cells[NAME]), (uint32_t)line
        };
        g_array_append_val(reader->map->interrupts, interrupt);
    }
    return strcmp(cells[NAME], "config_clock_frequency") != 0 ||
           quantity_parse_frequency(cells[VALUE], &reader->map->clock_hz);
}

static bool read_line(Reader *reader, const char *line)
{
    g_autofree char *lower = g_ascii_strdown(line, -1);
    g_auto(GStrv) parts = g_strsplit_set(lower, ",;\t", -1);
    const char *cells[COLUMN_COUNT] = { "", "", "", "", "" };
    for (size_t i = 0; i < COLUMN_COUNT && parts[i]; i++)
        cells[i] = g_strstrip(g_strdelimit(parts[i], "\"", ' '));
    if (strcmp(cells[KIND], "memory_region") == 0)
        return read_region(reader, cells);
    if (strcmp(cells[KIND], "csr_register") == 0)
        return read_register(reader, cells);
    if (strcmp(cells[KIND], "constant") == 0)
        return read_constant(reader, cells);
    if (strcmp(cells[KIND], "csr_base") == 0)
        g_ptr_array_add(reader->peripherals, arena_strdup(reader->arena, cells[NAME]));
    return true;
}

bool litex_read(Arena *arena, const char *path, DeviceMap *map, Diag *diag)
{
    const char *text = file_read_text(arena, path, MAX_FILE_BYTES, diag);
    if (!text)
        return false;
    map->name = "litex";
    map->is_whole = true;
    Reader reader = { arena, map, arena_ptr_array(arena) };
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (uint32_t i = 0; lines[i]; i++) {
        if (read_line(&reader, lines[i]))
            continue;
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, i + 1 },
                 "it needs a name, an aligned 32-bit address and a size that fits behind that",
                 "this line of the memory map cannot be read");
        return false;
    }
    if (map->areas->len == 0)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "give the csr.csv that LiteX writes",
                 "this file has no memory_region");
    return map->areas->len > 0;
}
