#include "report/device_draft.h"

#include <inttypes.h>

#include "report/text.h"
#include "target/conventions.h"

#define CORE_PERIPHERALS_FIRST UINT32_C(0xe0000000)
#define CORE_PERIPHERALS_LAST UINT32_C(0xe003ffff)

/* What is left is safe in an attribute and in a comment, and a valid name of a region. */
static const char *plain(Arena *arena, const char *name, const char *also)
{
    g_autofree char *allowed = g_strconcat(G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, also, NULL);
    return g_strcanon(arena_strdup(arena, name), allowed, '_');
}

static const char *escaped(Arena *arena, const char *text)
{
    return arena_adopt(arena, g_markup_escape_text(text_safe(arena, text), -1), g_free);
}

/* ---- The stimulus ---- */

static bool is_modelled(const DeviceMap *map, const Target *target, uint32_t address)
{
    const Region *region = target ? target_region_at(target, address) : NULL;
    return (region && region->model == REGION_MODEL_RP2040_SIO) ||
           (!map->is_whole && CORE_PERIPHERALS_FIRST <= address &&
            address <= CORE_PERIPHERALS_LAST);
}

static void write_bits(FILE *out, const char *name, uint32_t bits, uint32_t usual)
{
    if (bits != usual)
        fprintf(out, " %s=\"0x%" PRIx32 "\"", name, bits);
}

static void write_register(FILE *out, const DeviceMap *map, const DeviceRegister *word,
                           GHashTable *names)
{
    g_autoptr(Arena) arena = arena_new();
    const RegisterGuess guess = conventions_guess(arena, map, word);
    char *name =
        g_strjoin(".", plain(arena, word->peripheral, ""), plain(arena, word->name, ".[]"), NULL);
    fprintf(out, "  <register address=\"0x%08" PRIx32 "\"", word->address);
    if (g_hash_table_add(names, name))
        fprintf(out, " name=\"%s\"", name);
    write_bits(out, "value", word->reset | guess.always_set, 0);
    write_bits(out, "writable", guess.clears ? 0 : word->writable & ~guess.always_set, UINT32_MAX);
    write_bits(out, "write-one-clears", word->write_one_clears & ~guess.always_set, 0);
    write_bits(out, "write-zero-clears", word->write_zero_clears | guess.write_zero_clears, 0);
    write_bits(out, "read-clears", word->read_clears, 0);
    if (guess.clears)
        fprintf(out, " clears=\"0x%08" PRIx32 "\"", guess.clears->address);
    fputs(guess.console ? " console=\"true\"" : "", out);
    fputs(guess.mirrors->len ? ">" : "/>", out);
    if (guess.always_set || guess.write_zero_clears || guess.clears || guess.console ||
        guess.mirrors->len)
        fputs(" <!-- guessed -->", out);
    for (guint i = 0; i < guess.mirrors->len; i++) {
        const FlagMirror *mirror = &g_array_index(guess.mirrors, FlagMirror, i);
        fprintf(out, "\n    <mirror bits=\"0x%" PRIx32 "\" shift=\"%" PRId32 "\"/>", mirror->mask,
                mirror->shift);
    }
    fputs(guess.mirrors->len ? "\n  </register>\n" : "\n", out);
}

void report_stimulus_draft(FILE *out, const DeviceMap *map, const Target *target)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<!-- The registers of %s. Behaviour that is marked as guessed comes from their names:\n"
        "     check it against the manual. Then add interrupts and samples. -->\n"
        "<stimulus version=\"1\">\n",
        plain(arena, map->name, " "));
    for (guint i = 0; i < map->registers->len; i++) {
        const DeviceRegister *word = &g_array_index(map->registers, DeviceRegister, i);
        if (!is_modelled(map, target, word->address))
            write_register(out, map, word, names);
    }
    fputs("\n  <!-- As in <interrupt line=\"N\" at=\"CYCLE\" period=\"CYCLES\" register=\"NAME\" "
          "bits=\"0x1\"/>, where N is:\n",
          out);
    for (guint i = 0; i < map->interrupts->len; i++) {
        const DeviceInterrupt *interrupt = &g_array_index(map->interrupts, DeviceInterrupt, i);
        fprintf(out, "     %3" PRIu32 " %s\n", interrupt->line, plain(arena, interrupt->name, ""));
    }
    fputs("  -->\n</stimulus>\n", out);
}

/* ---- The target ---- */

static int compare_areas(const void *left, const void *right)
{
    const DeviceArea *a = left;
    const DeviceArea *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->size < b->size) - (a->size > b->size);
}

/* By address and apart: one that overlaps the one before it becomes a part of that. */
static GArray *separate_areas(Arena *arena, const DeviceMap *map)
{
    g_autoptr(GArray) sorted = g_array_copy(map->areas);
    g_array_sort(sorted, compare_areas);
    GArray *areas = arena_array(arena, sizeof(DeviceArea));
    for (guint i = 0; i < sorted->len; i++) {
        const DeviceArea *area = &g_array_index(sorted, DeviceArea, i);
        DeviceArea *last = areas->len ? &g_array_index(areas, DeviceArea, areas->len - 1) : NULL;
        if (last && area->start < last->start + last->size)
            last->size = MAX(last->size, area->start + area->size - last->start);
        else if (area->size > 0)
            g_array_append_val(areas, *area);
    }
    return areas;
}

/* A chip's own regions know the timing of their buses, which a device map does not. */
static bool base_describes(const Target *base, const DeviceArea *area)
{
    for (const Region *region = base->regions; region < base->regions + base->region_count;
         region++)
        if (region->kind != REGION_ANY && region->first < area->start + area->size &&
            area->start <= region->last)
            return true;
    return false;
}

static const char *unused_name(Arena *arena, const char *wanted, GHashTable *names)
{
    char *name = arena_adopt(arena, g_ascii_strdown(plain(arena, wanted, "-"), -1), g_free);
    if (!g_ascii_isalpha(name[0]) || target_reserves_name(name))
        name = arena_printf(arena, "area-%s", name);
    while (g_hash_table_contains(names, name))
        name = arena_printf(arena, "%s_", name);
    g_hash_table_add(names, name);
    return name;
}

void report_target_draft(FILE *out, const DeviceMap *map, const Target *base, const char *base_name,
                         const char *svd)
{
    static const char *const kinds[] = {
        [DEVICE_AREA_REGISTERS] = "device", [DEVICE_AREA_RAM] = "ram", [DEVICE_AREA_ROM] = "rom"
    };
    g_autoptr(Arena) arena = arena_new();
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<!-- A memory map says nothing of time. Replace each ? with the cycles that an access "
            "waits. -->\n"
            "<target version=\"1\" name=\"%s\" extends=\"%s\">\n",
            plain(arena, map->name, "-"), escaped(arena, base_name));
    if (map->clock_hz)
        fprintf(out, "  <clock frequency=\"%" PRIu64 "\"/>\n", map->clock_hz);
    if (svd)
        fprintf(out, "  <chip svd=\"%s\"/>\n", escaped(arena, svd));
    GHashTable *names = arena_hash_table(arena, g_str_hash, g_str_equal);
    for (const Region *region = base->regions; region < base->regions + base->region_count;
         region++)
        if (g_hash_table_add(names, (char *)region->name) && map->is_whole)
            fprintf(out, "  <region name=\"%s\" size=\"0\"/>\n", region->name);
    const GArray *areas = separate_areas(arena, map);
    for (guint i = 0; i < areas->len; i++) {
        const DeviceArea *area = &g_array_index(areas, DeviceArea, i);
        if (map->is_whole || !base_describes(base, area))
            fprintf(out,
                    "  <region name=\"%s\" kind=\"%s\" start=\"0x%08" PRIx32 "\" size=\"0x%" PRIx64
                    "\" wait-states=\"?\"/>\n",
                    unused_name(arena, area->name, names), kinds[area->kind], area->start,
                    (area->size + 3) / 4 * 4);
    }
    fputs("</target>\n", out);
}
