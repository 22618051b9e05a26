#include "image/dwarf/loader.h"

#include "image/cursor.h"
#include "image/elf_file.h"

/* libdwarf 20210528 frees memory twice when it meets a bad header in one of these sections. */
static bool has_sound_list_headers(const Image *image, const char *name)
{
    Cursor section = { 0 };
    section.at = image_raw_section(image, name, &section.left);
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

static const char *read_dwarf(DebugLoader *loader)
{
    if (!has_sound_list_headers(loader->image, ".debug_rnglists") ||
        !has_sound_list_headers(loader->image, ".debug_loclists"))
        return "a table of ranges or locations is damaged";
    const char *problem = die_tree_read(loader->scratch, loader->image->info.path, &loader->tree);
    if (!problem)
        problem = lines_load(loader);
    if (problem) {
        loader->tree = (DieTree){ 0 };
        loader->debug = (ImageDebug){ 0 };
    }
    return problem;
}

void debug_load(Image *image, Arena *arena, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    DebugLoader loader = { .image = image, .arena = arena, .scratch = scratch, .types = types };
    size_t size = 0;
    const char *problem =
        image_raw_section(image, ".debug_info", &size) ? read_dwarf(&loader) : NULL;
    if (problem)
        diag_add(diag, DIAG_WARNING, (DiagPlace){ .file = image->info.path },
                 "link it again, with debug sections uncompressed or compressed by zlib",
                 "the debug information cannot be read (%s), so source lines and types are "
                 "unknown, and so is any constant that is volatile",
                 problem);
    instances_load(&loader);
    globals_load(&loader);
    image->debug = loader.debug;
    image->info.has_dwarf = loader.tree.unit_count > 0;
}
