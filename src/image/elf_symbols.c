/* Reads a symbol table, and settles which symbol names an address. */
#include <string.h>

#include "image/elf_file.h"

/* "$t" and "$t.12" are mapping symbols, and on RISC-V so is "$xrv32i2p1". */
static ImageContent mapped_content(const char *name)
{
    if (name[0] != '$' || name[1] == '\0')
        return IMAGE_CONTENT_UNMARKED;
    if (name[2] != '\0' && name[2] != '.' && !g_str_has_prefix(name, "$xrv"))
        return IMAGE_CONTENT_UNMARKED;
    switch (name[1]) {
    case 't':
    case 'x':
        return IMAGE_CONTENT_CODE;
    case 'a':
        return IMAGE_CONTENT_A32;
    case 'd':
        return IMAGE_CONTENT_DATA;
    default:
        return IMAGE_CONTENT_UNMARKED;
    }
}

/* False if the symbol is undefined or in a section that is not loaded. */
static bool place_symbol(const ElfFile *file, const GElf_Sym *entry, ElfSymbol *symbol)
{
    if (entry->st_shndx == SHN_ABS)
        return true;
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_ALLOC))
        return false;
    symbol->executable = section.sh_flags & SHF_EXECINSTR;
    if (symbol->address - section.sh_addr < section.sh_size)
        symbol->section_end = section.sh_addr + section.sh_size;
    return true;
}

static bool convert_symbol(const ElfFile *file, const GElf_Sym *entry, ElfSymbol *symbol)
{
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        symbol->kind = SYMBOL_FUNCTION;
        symbol->thumb = file->header.e_machine == EM_ARM && (entry->st_value & 1);
        break;
    case STT_OBJECT:
        symbol->kind = SYMBOL_OBJECT;
        break;
    case STT_NOTYPE:
        symbol->kind = SYMBOL_LABEL;
        symbol->content = mapped_content(symbol->name);
        break;
    default:
        return false;
    }
    symbol->address = entry->st_value - symbol->thumb;
    symbol->size = entry->st_size;
    symbol->global = GELF_ST_BIND(entry->st_info) != STB_LOCAL;
    symbol->weak = GELF_ST_BIND(entry->st_info) == STB_WEAK;
    bool temporary = symbol->name[0] == '\0' || g_str_has_prefix(symbol->name, ".L") ||
                     g_str_has_prefix(symbol->name, "$C$");
    return !temporary && place_symbol(file, entry, symbol);
}

static void read_table(const ElfFile *file, Arena *arena, Elf_Data *data, size_t strings,
                       GArray *symbols)
{
    const char *source = NULL;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        ElfSymbol symbol = { .name = elf_strptr(file->elf, strings, entry.st_name) };
        if (!symbol.name)
            continue;
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            source = symbol.name[0] ? arena_strdup(arena, symbol.name) : NULL;
        } else if (convert_symbol(file, &entry, &symbol)) {
            symbol.name = arena_strdup(arena, symbol.name);
            symbol.file = symbol.global ? NULL : source;
            g_array_append_val(symbols, symbol);
        }
    }
}

GArray *elf_file_symbols(const ElfFile *file, Arena *arena)
{
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            read_table(file, arena, elf_getdata(section, NULL), header.sh_link, symbols);
    }
    return symbols;
}

/* Lower is better. */
static uint64_t name_rank(const ElfSymbol *symbol)
{
    return (uint64_t)symbol->kind << 35 | (uint64_t)(symbol->size == 0) << 34 |
           (uint64_t)symbol->weak << 33 | (uint64_t)!symbol->global << 32 |
           strspn(symbol->name, "_");
}

static int compare_symbols(const void *left, const void *right)
{
    const ElfSymbol *a = left;
    const ElfSymbol *b = right;
    if (a->address != b->address)
        return compare_numbers(a->address, b->address);
    if (name_rank(a) != name_rank(b))
        return compare_numbers(name_rank(a), name_rank(b));
    return strcmp(a->name, b->name);
}

void elf_symbols_sort(GArray *symbols)
{
    g_array_sort(symbols, compare_symbols);
}

static int compare_lengths(const void *left, const void *right)
{
    const Span *a = left;
    const Span *b = right;
    return compare_numbers(a->end - a->start, b->end - b->start);
}

SpanMap elf_symbols_spans(Arena *arena, const GArray *symbols, const void *owners,
                          size_t owner_size)
{
    GArray *claims = span_claims_new();
    g_autoptr(GArray) sizeless = span_claims_new();
    uint64_t covered_to = 0;
    guint next = 0;
    for (guint i = 0; i < symbols->len; i++) {
        const ElfSymbol *symbol = &g_array_index(symbols, ElfSymbol, i);
        const void *owner = (const char *)owners + i * owner_size;
        while (next < symbols->len &&
               g_array_index(symbols, ElfSymbol, next).address <= symbol->address)
            next++;
        if (symbol->size > 0) {
            span_claim(claims, symbol->address, symbol->address + symbol->size, owner);
            covered_to = MAX(covered_to, symbol->address + symbol->size);
        } else if (symbol->address >= covered_to) {
            uint64_t limit =
                next < symbols->len ? g_array_index(symbols, ElfSymbol, next).address : UINT64_MAX;
            span_claim(sizeless, symbol->address, MIN(limit, symbol->section_end), owner);
        }
    }
    g_array_sort(claims, compare_lengths); /* stable, so the best alias stays first */
    g_array_append_vals(claims, sizeless->data, sizeless->len);
    return span_map_new(arena, claims);
}
