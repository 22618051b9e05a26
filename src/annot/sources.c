#include "annot/sources.h"

#include <string.h>

#include "base/file.h"
#include "image/source_text.h"

enum { MAX_SOURCE_BYTES = 16 << 20 };

struct Sources {
    Arena *arena;
    const Image *image;
    const char *const *dirs;
    const Source **by_index;
};

Sources *sources_new(Arena *arena, const Image *image, const char *const *dirs)
{
    size_t count = 0;
    image_source_files(image, &count);
    const Sources sources = { arena, image, dirs, ARENA_NEW(arena, const Source *, count) };
    return ARENA_COPY(arena, Sources, &sources, 1);
}

static bool is_c_family(const char *name)
{
    static const char *const suffixes[] = { "c",   "h",   "cc",  "cpp", "cxx", "hh",
                                            "hpp", "hxx", "inc", "inl", "ino", NULL };
    const char *dot = strrchr(name, '.');
    g_autofree char *suffix = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(suffixes, suffix);
}

/* Compilers give an instruction the position of a token, so an edit that moves code shows. Times
 * of files would not do: copying and checking out both change them. */
static const char *find_mismatch(Sources *sources, const SourceFile *file, const Outline *outline)
{
    size_t count = 0;
    const SourceRow *rows = image_rows(sources->image, &count);
    for (size_t i = 0; i < count; i++) {
        const SourcePosition position = rows[i].position;
        const TextPoint point = { position.line, position.column };
        if (position.file != file || position.line <= 1 || outline_skips(outline, point))
            continue;
        const TextPoint found = outline_token_from(outline, point)->at;
        if (found.line != position.line || (position.column && found.column != position.column))
            return arena_printf(sources->arena, "the ELF has code at %u:%u, where this has none",
                                position.line, position.column);
    }
    return NULL;
}

const Source *sources_get(Sources *sources, const SourceFile *file)
{
    if (sources->by_index[file->index])
        return sources->by_index[file->index];
    Arena *arena = sources->arena;
    Source *source = ARENA_NEW(arena, Source, 1);
    sources->by_index[file->index] = source;
    source->path = source_file_locate(arena, file, sources->dirs);
    const char *text = source->path && is_c_family(file->base_name)
                           ? file_read_text(arena, source->path, MAX_SOURCE_BYTES, diag_new(arena))
                           : NULL;
    if (!text)
        return source;
    source->outline = outline_new(arena, text);
    source->mismatch = find_mismatch(sources, file, source->outline);
    return source;
}

const Outline *sources_outline(Sources *sources, const SourceFile *file)
{
    const Source *source = file ? sources_get(sources, file) : NULL;
    return source && source->outline && !source->outline->fault && !source->mismatch
               ? source->outline
               : NULL;
}
