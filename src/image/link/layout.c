/* Gives every section and symbol its address. */
#include <inttypes.h>
#include <string.h>

#include "image/link/linker.h"

/* The first outputs, in the order of their addresses. */
enum { TEXT, RODATA, DATA, BSS, UNDEFINED, LOADED_COUNT };

enum { UNDEFINED_FUNCTION_BYTES = 4, UNDEFINED_DATA_BYTES = 256, MAX_ALIGNMENT = 1 << 24 };

static OutputSection *add_output(Linker *linker, const char *name, uint32_t type, uint32_t flags)
{
    const OutputSection output = { name, type, flags, .alignment = 1,
                                   .index = (uint16_t)(linker->outputs->len + 1) };
    g_ptr_array_add(linker->outputs, ARENA_COPY(linker->arena, OutputSection, &output, 1));
    return linker->outputs->pdata[linker->outputs->len - 1];
}

/* NULL for a section that an Image has no use for. */
static OutputSection *output_for(Linker *linker, const char *name, const GElf_Shdr *header)
{
    static const char *const debug_parts[] = {
        ".debug_abbrev",
        ".debug_addr",
        ".debug_info",
        ".debug_line",
        ".debug_line_str",
        ".debug_loc",
        ".debug_str",
        ".debug_ranges",
        ".debug_loclists",
        ".debug_rnglists",
        ".debug_types",
        ".debug_str_offsets",
        NULL,
    };
    OutputSection **outputs = (OutputSection **)linker->outputs->pdata;
    if (header->sh_flags & SHF_ALLOC) {
        if (header->sh_type == SHT_NOBITS)
            return outputs[BSS];
        if (header->sh_flags & SHF_EXECINSTR)
            return outputs[TEXT];
        return outputs[header->sh_flags & SHF_WRITE ? DATA : RODATA];
    }
    /* RISC-V gives its attributes the same number. The first object's stand for all. */
    const bool attributes = header->sh_type == SHT_ARM_ATTRIBUTES;
    if (!attributes && !g_strv_contains(debug_parts, name))
        return NULL;
    for (guint i = LOADED_COUNT; i < linker->outputs->len; i++)
        if (attributes ? outputs[i]->type == header->sh_type : !strcmp(outputs[i]->name, name))
            return attributes ? NULL : outputs[i];
    return add_output(linker, name, header->sh_type, 0);
}

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* Returns the offset of the room. */
static uint32_t make_room(OutputSection *output, uint64_t size, uint64_t alignment)
{
    /* Units of debug information must follow each other with no gap. */
    alignment = output->flags & SHF_ALLOC ? CLAMP(alignment, 1, MAX_ALIGNMENT) : 1;
    const uint64_t offset = aligned(output->size, alignment);
    output->alignment = MAX(output->alignment, (uint32_t)alignment);
    output->size = offset + size;
    return (uint32_t)offset;
}

static void gather_sections(Linker *linker, LinkObject *object)
{
    size_t names = 0;
    elf_getshdrstrndx(object->file.elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->file.elf, section));) {
        GElf_Shdr header;
        Piece *piece = &object->pieces[elf_ndxscn(section)];
        const char *name = gelf_getshdr(section, &header)
                               ? elf_strptr(object->file.elf, names, header.sh_name)
                               : NULL;
        piece->output = name ? output_for(linker, name, &header) : NULL;
        if (piece->output)
            piece->offset = make_room(piece->output, piece->size, header.sh_addralign);
    }
}

/* ---- Symbols ---- */

static int strength(const LinkSymbol *symbol)
{
    if (symbol->entry.st_shndx == SHN_UNDEF)
        return 0;
    if (GELF_ST_BIND(symbol->entry.st_info) == STB_WEAK)
        return 1;
    return symbol->entry.st_shndx == SHN_COMMON ? 2 : 3;
}

/* Of two definitions the first counts, as in an archive; the other is kept as a local. */
static void choose_globals(const Linker *linker, LinkObject *object)
{
    for (LinkSymbol *symbol = object->symbols; symbol < object->symbols + object->symbol_count;
         symbol++) {
        if (GELF_ST_BIND(symbol->entry.st_info) == STB_LOCAL)
            continue;
        const LinkSymbol *known = linker_resolve(linker, symbol);
        if (!known || strength(symbol) > strength(known))
            g_hash_table_insert(linker->globals, (gpointer)symbol->name, symbol);
        else if (strength(symbol) == 3)
            symbol->entry.st_info = GELF_ST_TYPE(symbol->entry.st_info);
    }
}

static void mark_calls(const Linker *linker, const LinkObject *object)
{
    for (guint i = 0; i < object->relocations->len; i++) {
        const Relocation *each = &g_array_index(object->relocations, Relocation, i);
        linker_resolve(linker, &object->symbols[each->symbol])->called |=
            relocation_is_call(object->file.header.e_machine, each->type);
    }
}

/* Leaves an offset in its output section, or among the `stubs`, as its value. */
static void place_symbol(const Linker *linker, const LinkObject *object, LinkSymbol *symbol,
                         OutputSection *stubs)
{
    GElf_Sym *entry = &symbol->entry;
    OutputSection **outputs = (OutputSection **)linker->outputs->pdata;
    symbol->value = (uint32_t)entry->st_value;
    if (entry->st_shndx == SHN_COMMON) {
        symbol->output = outputs[BSS];
        symbol->value = make_room(outputs[BSS], entry->st_size, entry->st_value);
    } else if (entry->st_shndx == SHN_UNDEF && symbol->name[0]) {
        OutputSection *output = symbol->called ? stubs : outputs[UNDEFINED];
        const bool local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
        entry->st_info = (uint8_t)GELF_ST_INFO(local ? STB_LOCAL : STB_GLOBAL,
                                               symbol->called ? STT_FUNC : STT_OBJECT);
        entry->st_size = symbol->called ? UNDEFINED_FUNCTION_BYTES : UNDEFINED_DATA_BYTES;
        symbol->output = output;
        symbol->value = make_room(output, entry->st_size, 4) +
                        (symbol->called && object->file.header.e_machine == EM_ARM);
    } else if (entry->st_shndx < MIN(object->section_count, SHN_LORESERVE)) {
        symbol->output = object->pieces[entry->st_shndx].output;
        symbol->value += object->pieces[entry->st_shndx].offset;
    }
}

/* ---- Addresses ---- */

static uint64_t put_at(OutputSection *output, uint64_t address)
{
    address = aligned(address, output->alignment);
    output->address = (uint32_t)address;
    return address + output->size;
}

static bool give_addresses(const Linker *linker, LinkPlacement placement, OutputSection *stubs)
{
    OutputSection **outputs = (OutputSection **)linker->outputs->pdata;
    const ElfFile *first = &linker_object(linker, 0)->file;
    uint64_t end =
        put_at(outputs[RODATA], put_at(stubs, put_at(outputs[TEXT], placement.code_first)));
    if (end - 1 > placement.code_last)
        return elf_file_refuse(first, linker->diag, "give fewer objects, or enlarge it with --set",
                               "%" PRIu64 " bytes of code and constants do not fit the target's "
                               "memory at 0x%08" PRIx32,
                               end - placement.code_first, placement.code_first);
    end = placement.data_follows ? end : placement.data_first;
    for (size_t i = DATA; i < LOADED_COUNT; i++)
        end = put_at(outputs[i], end);
    uint64_t file_bytes = 0;
    for (guint i = 0; i < linker->outputs->len; i++)
        file_bytes += outputs[i]->type == SHT_NOBITS ? 0 : outputs[i]->size;
    return (end <= UINT32_MAX && file_bytes < ELF_MAX_BYTES) ||
           elf_file_refuse(first, linker->diag, "give fewer objects",
                           "the objects are too large for one program");
}

static void fill_in(const Linker *linker, LinkObject *object)
{
    for (const Piece *piece = object->pieces; piece < object->pieces + object->section_count;
         piece++) {
        OutputSection *output = piece->output;
        if (!output || !piece->bytes || output->type == SHT_NOBITS)
            continue;
        if (!output->bytes)
            output->bytes = ARENA_NEW(linker->arena, uint8_t, output->size);
        memcpy(output->bytes + piece->offset, piece->bytes, piece->size);
    }
    for (size_t i = 0; i < object->symbol_count; i++)
        if (object->symbols[i].output)
            object->symbols[i].value += object->symbols[i].output->address;
}

bool linker_lay_out(Linker *linker, LinkPlacement placement)
{
    add_output(linker, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR);
    add_output(linker, ".rodata", SHT_PROGBITS, SHF_ALLOC);
    add_output(linker, ".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE);
    add_output(linker, ".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE);
    add_output(linker, ".undefined", SHT_NOBITS, SHF_ALLOC | SHF_WRITE);
    OutputSection *stubs = ARENA_NEW(linker->arena, OutputSection, 1);
    *stubs = (OutputSection){ .flags = SHF_ALLOC, .alignment = 1, .index = SHN_ABS };
    const size_t count = linker->objects->len;
    for (size_t i = 0; i < count; i++) {
        gather_sections(linker, linker_object(linker, i));
        choose_globals(linker, linker_object(linker, i));
    }
    for (size_t i = 0; i < count; i++)
        mark_calls(linker, linker_object(linker, i));
    for (size_t i = 0; i < count; i++) {
        const LinkObject *object = linker_object(linker, i);
        for (size_t k = 0; k < object->symbol_count; k++)
            if (linker_resolve(linker, &object->symbols[k]) == &object->symbols[k])
                place_symbol(linker, object, &object->symbols[k], stubs);
    }
    if (!give_addresses(linker, placement, stubs))
        return false;
    for (size_t i = 0; i < count; i++)
        fill_in(linker, linker_object(linker, i));
    return true;
}
