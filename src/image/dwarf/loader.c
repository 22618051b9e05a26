#include "image/dwarf/loader.h"

#include "image/dwarf/list_check.h"
#include "image/elf_file.h"

static const char *read_dwarf(DebugLoader *loader)
{
    if (!list_check_headers(loader->image, LIST_OF_RANGES) ||
        !list_check_headers(loader->image, LIST_OF_LOCATIONS))
        return "a table of ranges or locations is damaged";
    const char *problem = die_tree_read(loader->scratch, loader->image, &loader->tree);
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
    loader.pointers = arena_array(scratch, sizeof(PendingPointer));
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
    pointees_load(&loader);
    image->debug = loader.debug;
    image->info.has_dwarf = loader.tree.unit_count > 0;
}
