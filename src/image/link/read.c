/* Reads the sections, symbols and relocations of objects, loose or in archives. */
#include <ar.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "image/link/linker.h"

#define THIN_ARCHIVE_MAGIC "!<thin>\n"
#define BITCODE_MAGIC "BC\xc0\xde"

bool link_is_input(const char *path)
{
    Elf32_Ehdr header = { 0 };
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    const size_t size = fread(&header, 1, sizeof header, file);
    const bool whole = fclose(file) == 0 && size >= SARMAG;
    const char *magic = (const char *)header.e_ident;
    return whole && (g_str_has_prefix(magic, ARMAG) || g_str_has_prefix(magic, BITCODE_MAGIC) ||
                     g_str_has_prefix(magic, THIN_ARCHIVE_MAGIC) ||
                     (g_str_has_prefix(magic, ELFMAG) && GUINT16_FROM_LE(header.e_type) == ET_REL));
}

static bool refuse_lto(const Linker *linker, const ElfFile *file)
{
    return elf_file_refuse(file, linker->diag,
                           "compile without -flto or with -ffat-lto-objects, or give the ELF",
                           "this object is for link-time optimization, and has no machine code");
}

static bool refuse_damage(const Linker *linker, const ElfFile *file)
{
    return elf_file_refuse(file, linker->diag, "build it again", "this file is damaged: %s",
                           elf_errmsg(-1));
}

static bool read_symbols(const Linker *linker, LinkObject *object, Elf_Data *data, size_t names)
{
    object->symbol_count = data->d_size / sizeof(Elf32_Sym);
    object->symbols = ARENA_NEW(linker->arena, LinkSymbol, object->symbol_count);
    for (size_t i = 0; i < object->symbol_count; i++) {
        LinkSymbol *symbol = &object->symbols[i];
        if (gelf_getsym(data, (int)i, &symbol->entry))
            symbol->name = elf_strptr(object->file.elf, names, symbol->entry.st_name);
        if (!symbol->name)
            return refuse_damage(linker, &object->file);
        if (strcmp(symbol->name, "__gnu_lto_slim") == 0)
            return refuse_lto(linker, &object->file);
    }
    return true;
}

static void read_relocations(LinkObject *object, Elf_Data *data, const GElf_Shdr *header)
{
    GElf_Rela entry = { 0 };
    GElf_Rel plain;
    for (int i = 0; header->sh_type == SHT_RELA ? gelf_getrela(data, i, &entry) != NULL
                                                : gelf_getrel(data, i, &plain) != NULL;
         i++) {
        if (header->sh_type == SHT_REL)
            entry = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
        const Relocation relocation = { (uint32_t)GELF_R_TYPE(entry.r_info),
                                        (uint32_t)entry.r_offset,
                                        (uint32_t)GELF_R_SYM(entry.r_info), (int32_t)entry.r_addend,
                                        header->sh_info };
        g_array_append_val(object->relocations, relocation);
    }
}

static bool read_section(const Linker *linker, LinkObject *object, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) ||
        ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return refuse_damage(linker, &object->file);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data)
        return refuse_damage(linker, &object->file);
    object->pieces[elf_ndxscn(section)] =
        (Piece){ .size = (uint32_t)data->d_size, .bytes = data->d_buf };
    if (header.sh_type == SHT_REL || header.sh_type == SHT_RELA)
        read_relocations(object, data, &header);
    return header.sh_type != SHT_SYMTAB || read_symbols(linker, object, data, header.sh_link);
}

static bool check_references(const Linker *linker, const LinkObject *object)
{
    for (guint i = 0; i < object->relocations->len; i++) {
        const Relocation *each = &g_array_index(object->relocations, Relocation, i);
        if (each->section >= object->section_count || each->symbol >= object->symbol_count)
            return elf_file_refuse(&object->file, linker->diag, "build it again",
                                   "this file is damaged: a relocation refers to nothing");
    }
    return true;
}

static bool read_object(Linker *linker, ElfFile file)
{
    if (g_str_has_prefix((const char *)file.bytes, BITCODE_MAGIC))
        return refuse_lto(linker, &file);
    if (!elf_file_parse(linker->arena, linker->diag, &file) ||
        !elf_file_check_machine(&file, linker->diag))
        return false;
    if (file.header.e_type != ET_REL)
        return elf_file_refuse(&file, linker->diag, "give one ELF alone, or only objects",
                               "this file is already linked");
    const ElfFile *first = linker->objects->len > 0 ? &linker_object(linker, 0)->file : &file;
    if (first->header.e_machine != file.header.e_machine)
        return elf_file_refuse(&file, linker->diag, "give the objects of one program",
                               "this object is for another machine than %s", first->path);
    LinkObject object = { file, .relocations = arena_array(linker->arena, sizeof(Relocation)) };
    if (elf_getshdrnum(file.elf, &object.section_count) != 0)
        return refuse_damage(linker, &file);
    object.pieces = ARENA_NEW(linker->arena, Piece, object.section_count);
    object.symbols = ARENA_NEW(linker->arena, LinkSymbol, 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file.elf, section));)
        if (!read_section(linker, &object, section))
            return false;
    g_array_append_val(linker->objects, object);
    return check_references(linker, &object);
}

static bool read_member(Linker *linker, const ElfFile *archive, Elf *member, size_t *end)
{
    const Elf_Arhdr *header = elf_getarhdr(member);
    ElfFile file = { 0 };
    const char *bytes = header ? elf_rawfile(member, &file.size) : NULL;
    if (!bytes)
        return refuse_damage(linker, archive);
    *end = (size_t)elf_getbase(member) + (size_t)header->ar_size;
    if (header->ar_name[0] == '/') /* The index, or the long names. */
        return true;
    file.path = arena_printf(linker->arena, "%s(%s)", archive->path, header->ar_name);
    file.bytes = memcpy(ARENA_NEW(linker->arena, char, file.size + 1), bytes, file.size);
    return read_object(linker, file);
}

static bool read_archive(Linker *linker, const ElfFile *file)
{
    elf_version(EV_CURRENT);
    Elf *archive = elf_memory((char *)file->bytes, file->size);
    Elf_Cmd command = ELF_C_READ_MMAP;
    size_t end = SARMAG;
    bool good = true;
    for (Elf *member = NULL; good && (member = elf_begin(-1, command, archive));) {
        good = read_member(linker, file, member, &end);
        command = elf_next(member);
        elf_end(member);
    }
    elf_end(archive);
    /* Members are padded to an even size. */
    return good &&
           (file->size - end <= 1 || elf_file_refuse(file, linker->diag, "build it again",
                                                     "this archive is truncated or damaged"));
}

bool linker_read(Linker *linker, const char *path)
{
    ElfFile file = { .path = path };
    const char *bytes = file_read(linker->arena, path, ELF_MAX_BYTES, &file.size, linker->diag);
    file.bytes = (const uint8_t *)bytes;
    if (!bytes)
        return false;
    if (g_str_has_prefix(bytes, THIN_ARCHIVE_MAGIC))
        return elf_file_refuse(&file, linker->diag, "give the objects that `ar t` lists",
                               "this is a thin archive, which holds no code");
    return g_str_has_prefix(bytes, ARMAG) ? read_archive(linker, &file) : read_object(linker, file);
}
