/* image/elf_file.h - An open ELF file of any machine, and the readers of its parts. */
#pragma once
#include <gelf.h>

#include "image/internal.h"

enum { ELF_MAX_BYTES = 1 << 30 };

typedef struct {
    const char *path;
    const uint8_t *bytes; /* followed by a zero byte */
    size_t size;
    Elf *elf; /* NULL if the file is not an ELF */
    GElf_Ehdr header;
} ElfFile;

/* Reads the file into `arena`; libelf's handle lasts as long as `scratch`. An ELF is refused if it
 * is truncated or not linked. Any other file is left for the caller to judge. */
bool elf_file_open(Arena *arena, Arena *scratch, const char *path, Diag *diag, ElfFile *file);
/* The same for bytes that have been read, which need not be linked. */
bool elf_file_parse(Arena *scratch, Diag *diag, ElfFile *file);
/* Refuses all but a little-endian ELF32 for RISC-V or Arm. */
bool elf_file_check_machine(const ElfFile *file, Diag *diag);
/* Reports DIAG_BAD_INPUT, and returns false. */
bool elf_file_refuse(const ElfFile *file, Diag *diag, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

typedef struct {
    const char *name;
    const char *file; /* of a local symbol */
    uint64_t address, size;
    SymbolKind kind;
    bool global, weak, thumb;
    bool executable;      /* its section is */
    uint64_t section_end; /* 0 unless the address lies inside the symbol's own section */
    ImageContent content; /* of a mapping symbol; else IMAGE_CONTENT_UNMARKED */
} ElfSymbol;

/* An array of ElfSymbol: those that are defined and name an address, with names in `arena`. */
GArray *elf_file_symbols(const ElfFile *file, Arena *arena);
/* By address, and the best name first among aliases. */
void elf_symbols_sort(GArray *symbols);
/* What each of the sorted symbols covers, the innermost first. Symbol i is owned by the ith item
 * of `owners`. */
SpanMap elf_symbols_spans(Arena *arena, const GArray *symbols, const void *owners,
                          size_t owner_size);

/* image_load() of a temporary file, which results and messages call `name`. */
const Image *image_load_as(Arena *arena, const char *path, const char *name, Diag *diag);

/* The steps of image_load(), in order. */
bool sections_load(Image *image, Arena *arena, const ElfFile *file, Diag *diag);
/* Takes over an array of ElfSymbol. */
void symbols_store(Image *image, Arena *arena, GArray *elf_symbols);
void attributes_load(Image *image);
void debug_load(Image *image, Arena *arena, Diag *diag);
