/* The symbols of an Image. */
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "image/elf_file.h"

/* Moves the mapping symbols out of `symbols`. */
static void take_marks(Image *image, Arena *arena, GArray *symbols)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(ContentMark));
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++) {
        ElfSymbol symbol = g_array_index(symbols, ElfSymbol, i);
        ContentMark mark = { (uint32_t)symbol.address, symbol.content };
        if (symbol.content == IMAGE_CONTENT_UNMARKED)
            g_array_index(symbols, ElfSymbol, kept++) = symbol;
        else if (symbol.section_end != 0)
            g_array_append_val(marks, mark);
    }
    g_array_set_size(symbols, kept);
    image->marks = arena_take_array(arena, marks, &image->mark_count);
}

static GHashTable *new_index(Arena *arena)
{
    GHashTable *table =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    return arena_adopt(arena, table, (GDestroyNotify)g_hash_table_unref);
}

static GPtrArray *namesakes_in(GHashTable *index, const char *name)
{
    GPtrArray *namesakes = g_hash_table_lookup(index, name);
    if (!namesakes) {
        namesakes = g_ptr_array_new();
        g_hash_table_insert(index, (char *)name, namesakes);
    }
    return namesakes;
}

static void index_by_name(Image *image, Arena *arena, ImageSymbol *symbols)
{
    image->symbols_by_name = new_index(arena);
    for (size_t i = 0; i < image->symbol_count; i++)
        g_ptr_array_add(namesakes_in(image->symbols_by_name, symbols[i].name), &symbols[i]);
}

/* Symbols come by address, so the aliases of a constructor count once. */
static void add_source_name(Image *image, const char *name, ImageSymbol *symbol)
{
    GPtrArray *namesakes = namesakes_in(image->symbols_by_source_name, name);
    if (namesakes->len == 0 ||
        ((ImageSymbol *)namesakes->pdata[namesakes->len - 1])->address != symbol->address)
        g_ptr_array_add(namesakes, symbol);
}

static bool names_one_symbol(const Image *image, const char *name)
{
    return namesakes_in(image->symbols_by_source_name, name)->len == 1 &&
           !g_hash_table_contains(image->symbols_by_name, name);
}

static void index_by_source_name(Image *image, Arena *arena, ImageSymbol *symbols)
{
    image->symbols_by_source_name = new_index(arena);
    g_autofree const char **names = g_new0(const char *, 2 * image->symbol_count + 1);
    for (size_t i = 0; i < image->symbol_count; i++) {
        const char *whole = demangle(arena, symbols[i].name);
        if (whole == symbols[i].name)
            continue;
        names[2 * i] = whole;
        names[2 * i + 1] = demangled_stem(arena, whole);
        add_source_name(image, whole, &symbols[i]);
        add_source_name(image, names[2 * i + 1], &symbols[i]);
    }
    for (size_t i = 0; i < 2 * image->symbol_count; i++)
        if (names[i] && names_one_symbol(image, names[i]))
            symbols[i / 2].source_name = names[i];
}

void symbols_store(Image *image, Arena *arena, GArray *elf_symbols)
{
    image->elf_symbols = arena_adopt(arena, elf_symbols, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) found = g_array_copy(elf_symbols);
    elf_symbols_sort(found);
    take_marks(image, arena, found);
    ImageSymbol *symbols = ARENA_NEW(arena, ImageSymbol, found->len);
    for (guint i = 0; i < found->len; i++) {
        const ElfSymbol *symbol = &g_array_index(found, ElfSymbol, i);
        symbols[i] = (ImageSymbol){
            .name = symbol->name,
            .file = symbol->file,
            .address = (uint32_t)symbol->address,
            .size = (uint32_t)symbol->size,
            .kind = symbol->kind,
            .global = symbol->global,
            .weak = symbol->weak,
            .thumb = symbol->thumb,
        };
    }
    image->symbols = symbols;
    image->symbol_count = found->len;
    image->symbol_spans = elf_symbols_spans(arena, found, symbols, sizeof *symbols);
    image->info.has_symbols = found->len > 0;
    index_by_name(image, arena, symbols);
    index_by_source_name(image, arena, symbols);
}

const ImageSymbol *image_symbols(const Image *image, size_t *count)
{
    *count = image->symbol_count;
    return image->symbols;
}

const ImageSymbol *image_symbol_named(const Image *image, const char *name)
{
    const GPtrArray *namesakes = g_hash_table_lookup(image->symbols_by_name, name);
    for (guint i = 0; namesakes && i < namesakes->len; i++) {
        const ImageSymbol *symbol = g_ptr_array_index(namesakes, i);
        if (symbol->global || namesakes->len == 1)
            return symbol;
    }
    return NULL;
}

const ImageSymbol *image_symbol_at(const Image *image, uint32_t address)
{
    return span_map_owner(&image->symbol_spans, address);
}

const ImageSymbol *symbols_starting_at(const Image *image, uint32_t address, size_t *count)
{
    size_t first =
        FIRST_AT_LEAST(ImageSymbol, address, image->symbols, image->symbol_count, address);
    size_t end = first;
    while (end < image->symbol_count && image->symbols[end].address == address)
        end++;
    *count = end - first;
    return &image->symbols[first];
}

const ImageSymbol *image_function_starting_at(const Image *image, uint32_t address)
{
    size_t count = 0;
    const ImageSymbol *best = symbols_starting_at(image, address, &count);
    return count > 0 && best->kind == SYMBOL_FUNCTION ? best : NULL;
}

const char *image_address_name(const Image *image, Arena *arena, uint32_t address)
{
    const ImageSymbol *symbol = image_function_starting_at(image, address);
    if (!symbol)
        symbol = image_symbol_at(image, address);
    if (!symbol)
        return arena_printf(arena, "0x%08" PRIx32, address);
    const char *name = symbol->source_name ? symbol->source_name : symbol->name;
    if (symbol->address == address)
        return name;
    return arena_printf(arena, "%s+0x%" PRIx32, name, address - symbol->address);
}

ImageContent image_content_at(const Image *image, uint32_t address)
{
    const ImageSection *section = image_section_at(image, address);
    size_t after = FIRST_AT_LEAST(ContentMark, address, image->marks, image->mark_count,
                                  (uint64_t)address + 1);
    if (!section || after == 0 || image->marks[after - 1].address < section->address)
        return IMAGE_CONTENT_UNMARKED;
    return image->marks[after - 1].content;
}

bool symbol_is_named_for(const ImageSymbol *symbol, const char *name)
{
    size_t length = strlen(name);
    return strncmp(symbol->name, name, length) == 0 &&
           (symbol->name[length] == '\0' || symbol->name[length] == '.');
}
