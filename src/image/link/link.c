#include "image/link/linker.h"

static bool has_code(const Linker *linker)
{
    const OutputSection *text = linker->outputs->len > 0 ? linker->outputs->pdata[0] : NULL;
    return text && text->size > 0;
}

const Image *link_objects(Arena *arena, const char *const *paths, LinkPlacement placement,
                          Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    Linker linker = { scratch, diag, arena_array(scratch, sizeof(LinkObject)),
                      arena_ptr_array(scratch),
                      arena_hash_table(scratch, g_str_hash, g_str_equal) };
    for (const char *const *path = paths; *path; path++)
        if (!linker_read(&linker, *path))
            return NULL;
    if (linker.objects->len > 0 && !linker_lay_out(&linker, placement))
        return NULL;
    if (!has_code(&linker)) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ paths[0], 0 },
                 "give objects that define functions", "there is no code in %s",
                 paths[1] ? "these files" : "this file");
        return NULL;
    }
    for (guint i = 0; i < linker.objects->len; i++)
        if (!linker_relocate(&linker, linker_object(&linker, i)))
            return NULL;
    return linker_load(&linker, arena, paths[0]);
}
