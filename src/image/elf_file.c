#include "image/elf_file.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"

static const char rebuild[] = "link or copy the file again";

bool elf_file_refuse(const ElfFile *file, Diag *diag, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ .file = file->path }, remedy, "%s", cause);
    return false;
}

static bool read_bytes(Arena *arena, Diag *diag, ElfFile *file)
{
    /* libdwarf opens the file a second time, so a pipe will not do. */
    if (g_file_test(file->path, G_FILE_TEST_EXISTS) &&
        !g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
        return elf_file_refuse(file, diag, "give the path of the linked program", "this is %s",
                               g_file_test(file->path, G_FILE_TEST_IS_DIR) ? "a folder, not a file"
                                                                           : "not a regular file");
    file->bytes = (const uint8_t *)file_read(arena, file->path, ELF_MAX_BYTES, &file->size, diag);
    return file->bytes != NULL;
}

static bool check_extent(const ElfFile *file, Diag *diag, const char *part, uint64_t offset,
                         uint64_t size)
{
    if (size == 0 || (offset <= file->size && size <= file->size - offset))
        return true;
    return elf_file_refuse(file, diag, rebuild,
                           "this ELF file is truncated or damaged: it has %zu bytes, but %s ends "
                           "at byte %" PRIu64,
                           file->size, part, offset + size);
}

static bool check_complete(const ElfFile *file, Diag *diag)
{
    const GElf_Ehdr *header = &file->header;
    if (!check_extent(file, diag, "its table of segments", header->e_phoff,
                      (uint64_t)header->e_phnum * header->e_phentsize) ||
        !check_extent(file, diag, "its table of sections", header->e_shoff,
                      (uint64_t)header->e_shnum * header->e_shentsize))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr entry;
        if (!gelf_getshdr(section, &entry))
            return elf_file_refuse(file, diag, rebuild, "this ELF file is damaged: %s",
                                   elf_errmsg(-1));
        if (entry.sh_type != SHT_NOBITS &&
            !check_extent(file, diag, "a section", entry.sh_offset, entry.sh_size))
            return false;
    }
    GElf_Phdr segment;
    for (int i = 0; i < header->e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
        if (!check_extent(file, diag, "a segment", segment.p_offset, segment.p_filesz))
            return false;
    return true;
}

static void end_elf(void *elf)
{
    elf_end(elf);
}

bool elf_file_parse(Arena *scratch, Diag *diag, ElfFile *file)
{
    if (file->size < SELFMAG || memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
        return true;
    elf_version(EV_CURRENT);
    /* libelf gets a copy, as it rewrites the header of a section that it uncompresses. */
    Elf *elf = elf_memory(ARENA_COPY(scratch, char, file->bytes, file->size), file->size);
    file->elf = arena_adopt(scratch, elf, end_elf);
    if (!elf || !gelf_getehdr(elf, &file->header))
        return elf_file_refuse(file, diag, rebuild,
                               "this ELF file is truncated or damaged: its headers cannot be read");
    return check_complete(file, diag);
}

bool elf_file_open(Arena *arena, Arena *scratch, const char *path, Diag *diag, ElfFile *file)
{
    *file = (ElfFile){ .path = arena_strdup(arena, path) };
    if (!read_bytes(arena, diag, file) || !elf_file_parse(scratch, diag, file))
        return false;
    if (file->header.e_type == ET_REL)
        return elf_file_refuse(
            file, diag,
            "link it, and give the linker's output; only estimate and diff take objects",
            "this is an object file, whose addresses are not yet known");
    return true;
}
