#include "image/symbol_list.h"

#include <string.h>

#include "base/file.h"
#include "image/elf_file.h"

typedef struct {
    SymbolList list;
    SpanMap spans;
} IndexedList;

static uint64_t matched_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return g_ascii_strtoull(digits, NULL, 16);
}

/* Data symbols are kept for now, since they end the function before them. */
static GArray *read_nm_output(const ElfFile *file, Arena *arena)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GRegex) line =
        g_regex_new("^[ \\t]*([[:xdigit:]]{4,16})[ \\t]+(?:([[:xdigit:]]{2,16})[ \\t]+)?"
                    "([A-Za-z])[ \\t]+([^$.\\s][^\\t\\r\\n]*?)[ ]*(?:\\t.*)?$",
                    G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
    g_autoptr(GMatchInfo) match = NULL;
    const char *text = file_decode(scratch, (const char *)file->bytes, file->size);
    g_regex_match(line, text ? text : "", 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *letter = g_match_info_fetch(match, 3);
        bool is_code = strchr("TtWw", letter[0]);
        ElfSymbol symbol = {
            .name = arena_adopt(arena, g_match_info_fetch(match, 4), g_free),
            .address = matched_number(match, 1),
            .size = matched_number(match, 2),
            .kind = is_code ? SYMBOL_FUNCTION : SYMBOL_OBJECT,
            .global = g_ascii_isupper(letter[0]),
            .weak = g_ascii_toupper(letter[0]) == 'W',
            .section_end = UINT64_MAX,
        };
        g_array_append_val(symbols, symbol);
    }
    return symbols;
}

static bool names_code(const ElfSymbol *symbol)
{
    return symbol->kind == SYMBOL_FUNCTION ||
           (symbol->kind == SYMBOL_LABEL && symbol->executable && symbol->section_end != 0 &&
            symbol->content == IMAGE_CONTENT_UNMARKED);
}

/* Leaves one symbol for each start of a function. A label inside a function is none. */
static void keep_functions(GArray *symbols)
{
    guint kept = 0;
    uint64_t covered_to = 0;
    for (guint i = 0; i < symbols->len; i++) {
        ElfSymbol symbol = g_array_index(symbols, ElfSymbol, i);
        if (!names_code(&symbol) || (symbol.size == 0 && symbol.address < covered_to) ||
            (kept > 0 && g_array_index(symbols, ElfSymbol, kept - 1).address == symbol.address))
            continue;
        covered_to = MAX(covered_to, symbol.address + symbol.size);
        for (guint next = i + 1; symbol.size == 0 && next < symbols->len; next++) {
            const ElfSymbol *after = &g_array_index(symbols, ElfSymbol, next);
            if (after->address > symbol.address && after->content == IMAGE_CONTENT_UNMARKED) {
                symbol.section_end = MIN(symbol.section_end, after->address);
                break;
            }
        }
        if (symbol.size == 0 && symbol.section_end != 0 && symbol.section_end != UINT64_MAX)
            symbol.size = symbol.section_end - symbol.address;
        g_array_index(symbols, ElfSymbol, kept++) = symbol;
    }
    g_array_set_size(symbols, kept);
}

const SymbolList *symbol_list_load(Arena *arena, const char *path, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    ElfFile file;
    if (!elf_file_open(scratch, scratch, path, diag, &file))
        return NULL;
    g_autoptr(GArray) found =
        file.elf ? elf_file_symbols(&file, arena) : read_nm_output(&file, arena);
    elf_symbols_sort(found);
    keep_functions(found);
    if (found->len == 0) {
        elf_file_refuse(&file, diag, "give the ELF file before stripping, or what `nm -S` prints",
                        file.elf ? "this ELF file has no symbols of functions"
                                 : "this is neither an ELF file nor a list of functions from nm");
        return NULL;
    }
    ListedSymbol *symbols = ARENA_NEW(arena, ListedSymbol, found->len);
    for (guint i = 0; i < found->len; i++) {
        const ElfSymbol *symbol = &g_array_index(found, ElfSymbol, i);
        symbols[i] = (ListedSymbol){ symbol->name, symbol->address, symbol->size };
    }
    IndexedList *indexed = ARENA_NEW(arena, IndexedList, 1);
    indexed->list = (SymbolList){ symbols, found->len, file.header.e_machine == EM_ARM };
    indexed->spans = elf_symbols_spans(arena, found, symbols, sizeof *symbols);
    return &indexed->list;
}

const ListedSymbol *symbol_list_at(const SymbolList *list, uint64_t address)
{
    const IndexedList *indexed = (const IndexedList *)list;
    return span_map_owner(&indexed->spans, list->thumb ? address & ~(uint64_t)1 : address);
}
