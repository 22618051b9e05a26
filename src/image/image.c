#include "image/image.h"

#include "image/elf_file.h"

static const char cross_compile[] =
    "give a program built for 32-bit RISC-V or for Arm Cortex-M, with a cross compiler";

static const char *machine_name(uint32_t machine)
{
    static const struct {
        uint32_t machine;
        const char *name;
    } names[] = {
        { EM_386, "x86" },       { EM_X86_64, "x86-64" },   { EM_AARCH64, "64-bit Arm" },
        { EM_MIPS, "MIPS" },     { EM_PPC, "PowerPC" },     { EM_PPC64, "PowerPC" },
        { EM_SPARC, "SPARC" },   { EM_AVR, "AVR" },         { EM_MSP430, "MSP430" },
        { EM_XTENSA, "Xtensa" }, { EM_TRICORE, "TriCore" }, { EM_TI_C6000, "TI C6000" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].machine == machine)
            return names[i].name;
    return "another machine";
}

static bool refuse_other_format(const ElfFile *file, Diag *diag)
{
    const char *text = (const char *)file->bytes;
    const char *cause = "this is not an ELF file";
    if (file->size == 0)
        cause = "this file is empty";
    else if (g_str_has_prefix(text, "!<arch>"))
        cause = "this is a library of object files, not an ELF file";
    else if (text[0] == ':' && g_ascii_isxdigit(text[1]))
        cause = "this is an Intel HEX file, not an ELF file";
    return elf_file_refuse(
        file, diag, "give the linker's output, often named *.elf, *.axf or *.out", "%s", cause);
}

bool elf_file_check_machine(const ElfFile *file, Diag *diag)
{
    const GElf_Ehdr *header = &file->header;
    if (!file->elf)
        return refuse_other_format(file, diag);
    if (header->e_machine != EM_RISCV && header->e_machine != EM_ARM)
        return elf_file_refuse(file, diag, cross_compile,
                               "this ELF file is for %s (e_machine %d), which is not supported",
                               machine_name(header->e_machine), header->e_machine);
    if (header->e_ident[EI_CLASS] != ELFCLASS32)
        return elf_file_refuse(file, diag, "build for RV32, as with -march=rv32imc -mabi=ilp32",
                               "this is a 64-bit ELF file, which is not supported");
    if (header->e_ident[EI_DATA] != ELFDATA2LSB)
        return elf_file_refuse(file, diag, "build with -mlittle-endian",
                               "this is a big-endian ELF file, which is not supported");
    return true;
}

static bool check_supported(const ElfFile *file, Diag *diag)
{
    if (!elf_file_check_machine(file, diag))
        return false;
    if (file->header.e_type != ET_EXEC)
        return elf_file_refuse(file, diag, "link with -static -no-pie",
                               "this ELF file is not a program linked to fixed addresses");
    return true;
}

const Image *image_load(Arena *arena, const char *path, Diag *diag)
{
    return image_load_as(arena, path, path, diag);
}

const Image *image_load_as(Arena *arena, const char *path, const char *name, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    ElfFile file;
    if (!elf_file_open(arena, scratch, path, diag, &file) || !check_supported(&file, diag))
        return NULL;
    Image *image = ARENA_NEW(arena, Image, 1);
    image->opened_path = file.path;
    file.path = arena_strdup(arena, name);
    image->info = (ImageInfo){
        .path = file.path,
        .file_bytes = file.bytes,
        .file_size = file.size,
        .machine = file.header.e_machine == EM_ARM ? IMAGE_ARM : IMAGE_RISCV,
        .flags = file.header.e_flags,
        .entry_point = (uint32_t)file.header.e_entry & ~1U,
    };
    if (!sections_load(image, arena, &file, diag))
        return NULL;
    symbols_store(image, arena, elf_file_symbols(&file, arena));
    attributes_load(image);
    debug_load(image, arena, diag);
    return image;
}

const ImageInfo *image_info(const Image *image)
{
    return &image->info;
}
