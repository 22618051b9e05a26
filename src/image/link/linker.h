/* image/link/linker.h - What the steps of link_objects() share. */
#pragma once
#include "image/elf_file.h"
#include "image/link.h"

typedef struct {
    const char *name;
    uint32_t type, flags;
    uint32_t address, alignment;
    uint64_t size;
    uint8_t *bytes; /* NULL for SHT_NOBITS */
    uint16_t index; /* in the file that is written */
} OutputSection;

/* Where a section of an object went. */
typedef struct {
    OutputSection *output; /* NULL if it is left out */
    uint32_t offset, size;
    const uint8_t *bytes;
} Piece;

typedef struct {
    const char *name;
    GElf_Sym entry;              /* as its object has it */
    const OutputSection *output; /* NULL for an absolute one */
    uint32_t value;              /* with any Thumb bit */
    bool called;
} LinkSymbol;

typedef struct {
    uint32_t type, offset, symbol;
    int32_t addend; /* Arm's are in the bytes */
    uint32_t section;
} Relocation;

typedef struct {
    ElfFile file;
    Piece *pieces; /* by section */
    size_t section_count;
    LinkSymbol *symbols;
    size_t symbol_count;
    GArray *relocations;
} LinkObject;

typedef struct {
    Arena *arena; /* is freed once the image has been loaded */
    Diag *diag;
    GArray *objects;     /* LinkObject */
    GPtrArray *outputs;  /* OutputSection, the code first */
    GHashTable *globals; /* by name, the LinkSymbol that counts */
} Linker;

/* The steps, in order. Each that returns a bool is false after reporting an error. */
bool linker_read(Linker *linker, const char *path);
bool linker_lay_out(Linker *linker, LinkPlacement placement);
bool linker_relocate(const Linker *linker, const LinkObject *object);
const Image *linker_load(const Linker *linker, Arena *arena, const char *name);

static inline LinkObject *linker_object(const Linker *linker, size_t index)
{
    return &g_array_index(linker->objects, LinkObject, index);
}

/* The symbol itself, or the global that takes its place. */
static inline LinkSymbol *linker_resolve(const Linker *linker, LinkSymbol *symbol)
{
    return GELF_ST_BIND(symbol->entry.st_info) == STB_LOCAL
               ? symbol
               : g_hash_table_lookup(linker->globals, symbol->name);
}

bool relocation_is_call(uint32_t machine, uint32_t type);
