#include "annot/load.h"

#include <string.h>

#include "annot/reader.h"
#include "image/place.h"

static bool has_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, suffix) == 0;
}

/* Only AIS has a colon after a word, or braces. */
static bool looks_like_ais(Arena *arena, const char *text)
{
    for (const Token *token = lex(arena, text, LEX_HASH_COMMENTS_TOO); token->kind != TOKEN_END;
         token++)
        if (token_is(token, "{") || (token->kind == TOKEN_WORD && token_is(token + 1, ":")))
            return true;
    return false;
}

static void read_file(Reader *reader, const char *path)
{
    const char *text = reader_text(reader, path);
    if (!text)
        return;
    if (text[strspn(text, " \t\r\n")] == '<' || has_suffix(path, ".ffx") ||
        has_suffix(path, ".xml"))
        ffx_read(reader, path, text);
    else if (has_suffix(path, ".ais") ||
             (!has_suffix(path, ".ff") && looks_like_ais(reader->arena, text)))
        ais_read(reader, path, text);
    else
        f4_read(reader, path, text);
}

static void check_source_dirs(Reader *reader)
{
    for (const char *const *dir = reader->request->source_dirs; dir && *dir; dir++)
        if (!g_file_test(*dir, G_FILE_TEST_IS_DIR))
            reader_error(reader, (DiagPlace){ .file = *dir }, "check --source-dir",
                         "this is not a folder");
}

static bool uses_memory_of(const Target *target, const BusMaster *master, const Region *written)
{
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++)
        for (const char *const *name = master->uses; *name; name++)
            if (g_ascii_strcasecmp(*name, region->name) == 0 &&
                written->backing <= region_backing(region, region->last) &&
                region->backing <= region_backing(written, written->last))
                return true;
    return false;
}

/* Its delays are charged only in the regions that it is said to use. */
static void check_uses(Reader *reader, const Target *target, const BusMaster *master, Area area,
                       const char *text)
{
    ImageData data = { .address = (uint32_t)area.start.offset, .part.size = area.size };
    if (area.size == 0 && !image_find_data(reader->image, text, master->place, NULL, &data))
        return; /* the binder says why */
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++)
        if (data.address <= region->last &&
            region->first < (uint64_t)data.address + data.part.size &&
            !uses_memory_of(target, master, region))
            reader_error(reader, master->place, "add that region to its `uses`",
                         "%s writes %s, but does not use %s, where that lies", master->name, text,
                         region->name);
}

static void add_written_memory(Reader *reader, const Target *target, const BusMaster *master,
                               const char *text)
{
    Fact fact = { .kind = FACT_MEMORY,
                  .stated_at = master->place,
                  .justification = arena_printf(reader->arena, "%s writes it.", master->name),
                  .optional = true,
                  .memory = { .kind = STATED_VOLATILE, .master = master->name } };
    if (reader_area(text, &fact.memory.area)) {
        check_uses(reader, target, master, fact.memory.area, text);
        reader_add(reader, fact);
    } else {
        reader_error(reader, master->place, "write a variable, or ADDRESS+SIZE",
                     "%s cannot write '%s'", master->name, text);
    }
}

const Annotations *annot_load(Arena *arena, const Image *image, const AnnotRequest *request,
                              Diag *diag)
{
    Reader reader = { .arena = arena,
                      .image = image,
                      .request = request,
                      .diag = diag,
                      .sources = sources_new(arena, image, request->source_dirs),
                      .facts = g_array_new(FALSE, FALSE, sizeof(Fact)) };
    check_source_dirs(&reader);
    for (const char *const *path = request->files; path && *path; path++)
        read_file(&reader, arena_strdup(arena, *path));
    for (size_t i = 0; request->target && i < request->target->master_count; i++)
        for (const char *const *text = request->target->masters[i].writes; *text; text++)
            add_written_memory(&reader, request->target, &request->target->masters[i], *text);
    ais_read_section(&reader);
    if (request->pragmas || (request->source_dirs && request->source_dirs[0]))
        pragma_read_sources(&reader);

    Annotations *annotations = ARENA_NEW(arena, Annotations, 1);
    annotations->facts = arena_take_array(arena, reader.facts, &annotations->count);
    annotations->source_dirs =
        arena_adopt(arena, g_strdupv((char **)request->source_dirs), (GDestroyNotify)g_strfreev);
    return reader.error_count ? NULL : annotations;
}
