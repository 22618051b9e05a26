#include "image/extend.h"

#include <inttypes.h>

#include "image/blob.h"
#include "image/elf_file.h"

static int compare_sections(const void *a, const void *b)
{
    return compare_numbers(((const ImageSection *)a)->address, ((const ImageSection *)b)->address);
}

static bool overlaps(const ImageSection *section, uint32_t address, uint32_t size)
{
    return section->address < (uint64_t)address + size && address < section_end(section);
}

static bool add_section(Arena *arena, Image *image, ImageSection added, const char *path,
                        Diag *diag)
{
    for (const ImageSection *own = image->sections; own < image->sections + image->section_count;
         own++) {
        if (!overlaps(&added, own->address, own->size) &&
            !(own->bytes && overlaps(&added, own->load_address, own->size)))
            continue;
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "give an image only for memory that the program leaves free",
                 "this image overlaps the section %s at 0x%08" PRIx32, own->name,
                 MAX(added.address, MIN(own->address, own->load_address)));
        return false;
    }
    added.load_address = added.address;
    added.is_foreign = true;
    ImageSection *sections = ARENA_NEW(arena, ImageSection, image->section_count + 1);
    memcpy(sections, image->sections, image->section_count * sizeof *sections);
    sections[image->section_count++] = added;
    qsort(sections, image->section_count, sizeof *sections, compare_sections);
    image->sections = sections;
    return true;
}

static GArray *copy_symbols(const Image *image)
{
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
    return g_array_append_vals(symbols, image->elf_symbols->data, image->elf_symbols->len);
}

/* Its RAM is the program's by now, so only what never changes is taken. Its symbols become local,
 * so that a `main` or a `memcpy` of the program's keeps its name. */
static bool add_elf(Arena *arena, Image *image, const char *path, Diag *diag)
{
    const Image *other = image_load(arena, path, diag);
    if (!other)
        return false;
    if (other->info.machine != image->info.machine) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "give an image of this chip",
                 "this image is for another processor than the program");
        return false;
    }
    for (size_t i = 0; i < other->section_count; i++)
        if (!other->sections[i].writable && other->sections[i].bytes &&
            !add_section(arena, image, other->sections[i], path, diag))
            return false;
    const char *file = arena_adopt(arena, g_path_get_basename(path), g_free);
    GArray *symbols = copy_symbols(image);
    for (guint i = 0; i < other->elf_symbols->len; i++) {
        ElfSymbol symbol = g_array_index(other->elf_symbols, ElfSymbol, i);
        const ImageSection *section = image_section_at(other, (uint32_t)symbol.address);
        symbol.global = symbol.weak = false;
        symbol.file = file;
        if (symbol.section_end && section && !section->writable && section->bytes)
            g_array_append_val(symbols, symbol);
    }
    symbols_store(image, arena, symbols);
    return true;
}

const Image *image_add_file(Arena *arena, const Image *image, const char *path, uint32_t address,
                            Diag *diag)
{
    Image *extended = ARENA_COPY(arena, Image, image, 1);
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (!g_str_has_suffix(lower, ".bin"))
        return add_elf(arena, extended, path, diag) ? extended : NULL;
    Blob blob;
    if (!blob_load(arena, arena_printf(arena, "%s@0x%" PRIx32, path, address), diag, &blob))
        return NULL;
    const ImageSection section = { .name = arena_adopt(arena, g_path_get_basename(path), g_free),
                                   .address = blob.address,
                                   .size = blob.size,
                                   .executable = true,
                                   .bytes = blob.bytes };
    return add_section(arena, extended, section, path, diag) ? extended : NULL;
}

const Image *image_add_labels(Arena *arena, const Image *image, const ImageSymbol *labels,
                              size_t count)
{
    Image *extended = ARENA_COPY(arena, Image, image, 1);
    GArray *symbols = copy_symbols(image);
    for (const ImageSymbol *label = labels; label < labels + count; label++) {
        const ElfSymbol symbol = { label->name, .address = label->address, .size = label->size,
                                   .kind = SYMBOL_OBJECT };
        if (!image_section_at(image, label->address))
            g_array_append_val(symbols, symbol);
    }
    symbols_store(extended, arena, symbols);
    return extended;
}
