#include "flow/domain/memory_map.h"

#include <string.h>

#include "annot/fact.h"
#include "flow/domain/setting_use.h"
#include "flow/domain/value.h"
#include "image/variables.h"

enum { MAX_TABLE_ENTRIES = 1 << 16, MAX_TABLE_CHOICES = 1024 };

struct MemoryMap {
    Arena *arena;
    const FlowRequest *request;
    const BindMemory *stated;
    size_t stated_count;
    GHashTable *tables;
    GHashTable *objects_read; /* ImageSymbol */
};

typedef struct {
    Range addresses;
    uint32_t bytes, is_signed;
} TableKey;

static guint hash_table_key(gconstpointer key)
{
    const TableKey *table = key;
    return table->addresses.lo * 31 + table->addresses.span;
}

static gboolean same_table_key(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(TableKey)) == 0;
}

MemoryMap *memory_map_new(Arena *arena, const FlowRequest *request)
{
    MemoryMap *map = ARENA_NEW(arena, MemoryMap, 1);
    map->arena = arena;
    map->request = request;
    map->objects_read = arena_hash_table(arena, NULL, NULL);
    map->stated = bind_memory(request->binder, &map->stated_count);
    map->tables = arena_adopt(arena, g_hash_table_new(hash_table_key, same_table_key),
                              (GDestroyNotify)g_hash_table_unref);
    return map;
}

static bool holds(FlowExtent extent, uint32_t first, uint32_t last)
{
    return extent.first <= first && last <= extent.last;
}

static bool touches(FlowExtent extent, uint32_t first, uint32_t last)
{
    return extent.first <= last && first <= extent.last;
}

static FlowExtent extent_of(const ImageSection *section)
{
    return (FlowExtent){ section->address, section->address + (section->size - 1) };
}

static const ImageSymbol *symbol_holding(const Image *image, uint32_t first, uint32_t last)
{
    const ImageSymbol *symbol = image_symbol_at(image, first);
    return symbol && last - symbol->address < symbol->size ? symbol : NULL;
}

static bool touches_ram(const FlowRequest *request, uint32_t first, uint32_t last)
{
    for (size_t i = 0; i < request->ram_count; i++)
        if (touches(request->ram[i], first, last))
            return true;
    return false;
}

/* Linkers drop a section's write flag, as when it has RAM functions among its variables. So in RAM
 * only the section's name, a function's symbol or a declaration shows what is constant. */
static bool is_truly_read_only(const FlowRequest *request, const ImageSection *section,
                               uint32_t first, uint32_t last)
{
    if (section->writable || !section->bytes)
        return false;
    if (section->is_foreign || g_str_has_prefix(section->name, ".text") ||
        strstr(section->name, "rodata"))
        return true;
    /* A target need not say where its RAM is. */
    if (section->load_address == section->address && !touches_ram(request, first, last))
        return !image_any_variable(request->image, first, last);
    const ImageGlobal *global = image_global_at(request->image, first);
    if (global)
        return global->nature == GLOBAL_CONSTANT && last - global->address < global->size;
    const ImageSymbol *low = image_symbol_at(request->image, first);
    const ImageSymbol *high = image_symbol_at(request->image, last);
    return low == high && (!low || low->kind == SYMBOL_FUNCTION);
}

static MemoryKind kind_outside_sections(const FlowRequest *request, uint32_t first, uint32_t last)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(request->image, &count);
    for (size_t i = 0; i < count; i++)
        if (touches(extent_of(&sections[i]), first, last))
            return MEMORY_CHANGING;
    for (size_t i = 0; i < request->ram_count; i++)
        if (holds(request->ram[i], first, last))
            return MEMORY_STABLE;
    return MEMORY_CHANGING;
}

static MemoryKind default_kind(const FlowRequest *request, uint32_t first, uint32_t last)
{
    const Image *image = request->image;
    const ImageSection *section = image_section_at(image, first);
    if (!section || !holds(extent_of(section), first, last))
        return kind_outside_sections(request, first, last);
    if (image_any_volatile(image, first, last))
        return MEMORY_CHANGING;
    if (is_truly_read_only(request, section, first, last))
        return MEMORY_CONSTANT;
    if (!section->writable) {
        const ImageGlobal *global = image_global_at(image, first);
        return section->bytes && global && last - global->address < global->size ? MEMORY_STABLE
                                                                                 : MEMORY_CHANGING;
    }
    if (!image_any_untyped(image, first, last))
        return MEMORY_STABLE;
    /* A function that is copied to RAM brings its literals and jump tables along. */
    const ImageSymbol *symbol = symbol_holding(image, first, last);
    return symbol && symbol->kind == SYMBOL_FUNCTION && section->bytes ? MEMORY_CONSTANT
                                                                       : MEMORY_CHANGING;
}

static bool has_known_contents(const Image *image, uint32_t address)
{
    const ImageSection *section = image_section_at(image, address);
    return section && !section->packed;
}

/* Memory that changes does so at each address where it shows. */
static bool speaks_of(const MemoryMap *map, const BindMemory *stated, uint32_t first, uint32_t last)
{
    if (stated->kind == BIND_MEMORY_VOLATILE)
        return memory_alias_touches(map->request->aliases, map->request->alias_count,
                                    range_between(stated->extent.first, stated->extent.last),
                                    range_between(first, last));
    return stated->kind != BIND_MEMORY_RANGE && touches(stated->extent, first, last);
}

MemoryKind memory_map_kind(const MemoryMap *map, uint32_t first, uint32_t last)
{
    const FlowSetting *setting = map->request->setting;
    if (last < first || setting_overwrites(map->request, first, last))
        return MEMORY_CHANGING;
    MemoryKind kind = setting_default_kind(setting, default_kind(map->request, first, last));
    MemoryKind most = MEMORY_CONSTANT;
    for (const BindMemory *s = map->stated; s < map->stated + map->stated_count; s++) {
        if (!speaks_of(map, s, first, last))
            continue;
        bind_judge(map->request->binder, s->fact, BIND_NEEDED, NULL);
        if (s->kind == BIND_MEMORY_VOLATILE)
            most = MEMORY_CHANGING;
        else if (s->kind == BIND_MEMORY_VARIABLE)
            most = MIN(most, MEMORY_STABLE);
        else if (holds(s->extent, first, last))
            kind = MAX(kind, s->kind == BIND_MEMORY_STABLE ||
                                     !has_known_contents(map->request->image, first)
                                 ? MEMORY_STABLE
                                 : MEMORY_CONSTANT);
    }
    return MIN(kind, most);
}

bool memory_map_is_off_stack(const MemoryMap *map, uint32_t first, uint32_t last)
{
    if (last < first)
        return false;
    const Image *image = map->request->image;
    if (last - first < 4 || symbol_holding(image, first, last))
        return true;
    /* A stack that shares a section with globals is an object there, or untyped space. */
    const ImageSection *section = image_section_at(image, first);
    return section && holds(extent_of(section), first, last) && last - first < 4096 &&
           !image_any_untyped(image, first, last);
}

/* Even addresses inside an object may be a stack's, as in a kernel's heap. */
static bool is_addressed_by_master(const Fact *fact)
{
    return fact->memory.master && fact->memory.area.size > 0;
}

bool memory_map_shares_stack(const MemoryMap *map)
{
    for (const BindMemory *s = map->stated; s < map->stated + map->stated_count; s++)
        if (s->kind == BIND_MEMORY_VOLATILE &&
            (is_addressed_by_master(s->fact) ||
             !memory_map_is_off_stack(map, s->extent.first, s->extent.last)))
            return true;
    return false;
}

const MemoryAlias *memory_map_aliases(const MemoryMap *map, size_t *count)
{
    *count = map->request->alias_count;
    return map->request->aliases;
}

Range memory_any_value(uint32_t bytes, bool is_signed)
{
    uint32_t mask = word_mask(8 * bytes);
    return is_signed && bytes < 4 ? range_between(~(mask >> 1), mask >> 1) : range_between(0, mask);
}

void memory_map_narrow(const MemoryMap *map, Range addresses, uint32_t bytes, bool is_signed,
                       Range *range)
{
    for (const BindMemory *s = map->stated; s < map->stated + map->stated_count; s++) {
        uint32_t first = range_umin(addresses);
        if (s->kind != BIND_MEMORY_RANGE || s->element_bytes != bytes ||
            !holds(s->extent, first, range_umax(addresses)) || (first - s->extent.first) % bytes ||
            addresses.stride % bytes)
            continue;
        Range stated = s->range;
        if (bytes < 4)
            stated = is_signed ? range_apply(OP_SEXT, stated, range_constant(8 * bytes))
                               : range_apply(OP_AND, stated, range_constant(word_mask(8 * bytes)));
        range_meet(range, stated);
        bind_judge(map->request->binder, s->fact, BIND_NEEDED, NULL);
    }
}

/* A table that assembly or a linker script defines has a symbol of no type. */
static bool labels_data(const Image *image, const ImageSymbol *symbol)
{
    const ImageSection *section = image_section_at(image, symbol->address);
    return symbol->global && section && !section->executable;
}

uint32_t memory_map_read(const MemoryMap *map, uint32_t address, uint32_t bytes, bool is_signed)
{
    uint32_t word = 0; /* what .bss holds, where an annotation says that it is constant */
    image_read(map->request->image, address, bytes, &word);
    const ImageSymbol *symbol = image_symbol_at(map->request->image, address);
    if (symbol && (symbol->kind == SYMBOL_OBJECT || labels_data(map->request->image, symbol)))
        g_hash_table_add(map->objects_read, (gpointer)symbol);
    return is_signed && bytes < 4 ? op_apply(OP_SEXT, word, 8 * bytes) : word;
}

GPtrArray *memory_map_objects_read(const MemoryMap *map, Arena *arena)
{
    GPtrArray *objects = arena_ptr_array(arena);
    size_t count = 0;
    const ImageSymbol *symbols = image_symbols(map->request->image, &count);
    for (size_t i = 0; i < count && objects->len < g_hash_table_size(map->objects_read); i++)
        if (g_hash_table_contains(map->objects_read, &symbols[i]))
            g_ptr_array_add(objects, (gpointer)&symbols[i]);
    return objects;
}

static TableContents read_table(MemoryMap *map, const TableKey *key)
{
    Range addresses = key->addresses;
    uint32_t steps = addresses.span ? addresses.span / addresses.stride : 0;
    if (steps >= MAX_TABLE_ENTRIES)
        return (TableContents){ memory_any_value(key->bytes, key->is_signed), NULL };
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i <= steps; i++) {
        uint32_t address = addresses.lo + i * addresses.stride;
        uint32_t word = memory_map_read(map, address, key->bytes, key->is_signed);
        if (range_contains(addresses, address))
            g_array_append_val(words, word);
    }
    if (words->len == 0)
        return (TableContents){ memory_any_value(key->bytes, key->is_signed), NULL };
    words_normalize(words);
    TableContents contents = { range_constant(g_array_index(words, uint32_t, 0)), NULL };
    for (guint i = 1; i < words->len; i++)
        contents.range =
            range_join(contents.range, range_constant(g_array_index(words, uint32_t, i)));
    range_meet(&contents.range, memory_any_value(key->bytes, key->is_signed));
    if (words->len <= MAX_TABLE_CHOICES)
        contents.choices = word_set_new(map->arena, words);
    return contents;
}

TableContents memory_map_table(MemoryMap *map, Range addresses, uint32_t bytes, bool is_signed)
{
    TableKey key = { addresses, bytes, is_signed };
    TableContents *contents = g_hash_table_lookup(map->tables, &key);
    if (!contents) {
        contents = ARENA_NEW(map->arena, TableContents, 1);
        *contents = read_table(map, &key);
        g_hash_table_insert(map->tables, ARENA_COPY(map->arena, TableKey, &key, 1), contents);
    }
    return *contents;
}
