/* image/image.h - A linked ELF32 program: its memory and its symbols.
 * An Image is read-only once loaded, so threads may share it. It and all that it returns live as
 * long as the arena it was loaded into. Addresses of code never carry the Thumb bit.
 * See also source.h (lines, inlined calls), variables.h (types, globals, locals), place.h (names
 * that users type) and symbol_list.h (symbols of a program for any other machine). */
#pragma once
#include "base/diag.h"

typedef struct Image Image;

/* NULL, with one DIAG_BAD_INPUT, unless the file is a linked little-endian ELF32 for RISC-V or Arm.
 * Debug information that cannot be read is a warning, and the image then has none. */
const Image *image_load(Arena *arena, const char *path, Diag *diag);

/* ---- The file ---- */

typedef enum { IMAGE_RISCV, IMAGE_ARM } ImageMachine;

/* Build attributes, numbered as in Arm's "Addenda to the ABI"; each is 0 where it is absent. */
typedef struct {
    bool present;
    const char *cpu_name; /* Tag_CPU_name, or NULL */
    uint32_t cpu_arch;    /* Tag_CPU_arch: 10 is v7, 11 v6-M, 12 v6S-M, 13 v7E-M, 16 up v8-M */
    uint32_t profile;     /* Tag_CPU_arch_profile: 'A', 'R', 'M' or 'S' */
    uint32_t arm_isa;     /* Tag_ARM_ISA_use: 1 if A32 code is allowed */
    uint32_t fp_arch;     /* Tag_FP_arch: 6 is FPv4-D16, 8 FPv5-D16 */
    uint32_t hard_fp_use; /* Tag_ABI_HardFP_use: 1 is single precision only */
    uint32_t vfp_args;    /* Tag_ABI_VFP_args: 1 if arguments go in FP registers */
} ImageArmAttributes;

typedef struct {
    const char *path;
    const uint8_t *file_bytes;
    size_t file_size;
    ImageMachine machine;
    uint32_t flags; /* e_flags */
    uint32_t entry_point;
    const char *riscv_arch; /* Tag_RISCV_arch, such as "rv32i2p1_m2p0", or NULL */
    ImageArmAttributes arm;
    bool has_symbols, has_dwarf;
} ImageInfo;

const ImageInfo *image_info(const Image *image);

/* The contents of any section, loaded or not, uncompressed. NULL if there is none or it is .bss. */
const uint8_t *image_raw_section(const Image *image, const char *name, size_t *size);

/* ---- Memory ---- */

/* A section that takes up memory. A file with no section headers has one for each segment. */
typedef struct {
    const char *name;
    uint32_t address; /* where it is at run time */
    uint32_t load_address;
    uint32_t size;      /* never 0, and address + size - 1 does not wrap */
    uint32_t alignment; /* 0 if unknown */
    bool writable, executable;
    const uint8_t *bytes; /* NULL if the file holds none, as for .bss */
    bool is_foreign;      /* it comes from another image, such as a boot ROM */
    /* In place of `bytes`, what lies at `load_address` for start-up code to unpack; or NULL. */
    const uint8_t *packed;
    uint32_t packed_size;
} ImageSection;

/* What a loader or a flash programmer writes: `file_size` bytes at `load_address`. */
typedef struct {
    uint32_t address, load_address;
    uint32_t file_size, memory_size;
    bool writable, executable;
    const uint8_t *bytes;
} ImageSegment;

/* By address; no two overlap. */
const ImageSection *image_sections(const Image *image, size_t *count);
const ImageSegment *image_segments(const Image *image, size_t *count);
/* NULL if there is none. */
const ImageSection *image_section_at(const Image *image, uint32_t address);
/* The file's bytes from `address` to the end of its section, or NULL and a size of 0. */
const uint8_t *image_bytes_at(const Image *image, uint32_t address, size_t *size);
/* The little-endian value of 1 to 4 bytes as the file gives them, writable or not. */
bool image_read(const Image *image, uint32_t address, uint32_t bytes, uint32_t *value);

/* ---- Symbols ---- */

typedef enum {
    SYMBOL_FUNCTION,
    SYMBOL_OBJECT,
    SYMBOL_LABEL, /* has no type: an assembly label, or a value from the linker script */
} SymbolKind;

typedef struct {
    const char *name;
    const char *file; /* the source file of a local symbol, or NULL */
    uint32_t address;
    uint32_t size; /* may be 0 */
    SymbolKind kind;
    bool global, weak;
    bool thumb;              /* a function whose symbol had the Thumb bit */
    const char *source_name; /* the shortest demangled name that means only it, or NULL */
} ImageSymbol;

/* By address, and the best name first among aliases. Mapping symbols are not among them. */
const ImageSymbol *image_symbols(const Image *image, size_t *count);
/* The global of that name, or else the only local one. NULL if there is none, or several. */
const ImageSymbol *image_symbol_named(const Image *image, const char *name);
/* The innermost symbol that holds the address. A symbol of size 0 that lies in no other reaches
 * to the next symbol or the end of its section. NULL if there is none. */
const ImageSymbol *image_symbol_at(const Image *image, uint32_t address);
/* The function symbol that starts exactly here, or NULL. */
const ImageSymbol *image_function_starting_at(const Image *image, uint32_t address);
/* "task", "task+0x1c" or "0x00010080". */
const char *image_address_name(const Image *image, Arena *arena, uint32_t address);

typedef enum {
    IMAGE_CONTENT_UNMARKED,
    IMAGE_CONTENT_CODE, /* RISC-V or Thumb */
    IMAGE_CONTENT_A32,
    IMAGE_CONTENT_DATA, /* such as a literal pool or a jump table */
} ImageContent;

/* What the mapping symbols ($t, $a, $x, $d) say of an address. */
ImageContent image_content_at(const Image *image, uint32_t address);
