/* The memory of an Image. */
#include <inttypes.h>

#include "image/elf_file.h"

static const uint64_t memory_end = (uint64_t)UINT32_MAX + 1;

static bool refuse_wrapping(const ElfFile *file, Diag *diag, const char *name)
{
    return elf_file_refuse(file, diag, "check the linker script",
                           "%s runs past the end of the 32-bit address space", name);
}

static bool load_segments(Image *image, Arena *arena, const ElfFile *file, Diag *diag)
{
    ImageSegment *segments = ARENA_NEW(arena, ImageSegment, file->header.e_phnum);
    image->segments = segments;
    GElf_Phdr entry;
    for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &entry); i++) {
        uint64_t size = MAX(entry.p_memsz, entry.p_filesz);
        if (entry.p_type != PT_LOAD || size == 0)
            continue;
        if (entry.p_vaddr + size > memory_end || entry.p_paddr + entry.p_filesz > memory_end)
            return refuse_wrapping(file, diag, "a segment");
        segments[image->segment_count++] = (ImageSegment){
            .address = (uint32_t)entry.p_vaddr,
            .load_address = (uint32_t)entry.p_paddr,
            .file_size = (uint32_t)entry.p_filesz,
            .memory_size = (uint32_t)size,
            .writable = entry.p_flags & PF_W,
            .executable = entry.p_flags & PF_X,
            .bytes = file->bytes + (entry.p_filesz > 0 ? entry.p_offset : 0),
        };
    }
    return true;
}

static uint32_t load_address_of(const Image *image, const ImageSection *section)
{
    for (size_t i = 0; section->bytes && i < image->segment_count; i++) {
        const ImageSegment *segment = &image->segments[i];
        uint32_t offset = section->address - segment->address;
        if (offset < segment->file_size)
            return segment->load_address + offset;
    }
    /* Arm's linker makes one segment of all that is in flash, wherever its parts will run. */
    for (size_t i = 0; section->bytes && i < image->segment_count; i++) {
        const ImageSegment *segment = &image->segments[i];
        if (segment->bytes <= section->bytes &&
            section->bytes + section->size <= segment->bytes + segment->file_size)
            return segment->load_address + (uint32_t)(section->bytes - segment->bytes);
    }
    return section->address;
}

/* A linker may drop the write flag of a section that has RAM functions among its variables, as with
 * the Pico SDK's .data. */
static bool holds_variables(const Image *image, const ImageSection *section)
{
    static const char *const usual[] = { ".data", ".sdata", ".scratch_x", ".scratch_y", NULL };
    if (g_strv_contains(usual, section->name))
        return true;
    if (!section->executable || section->load_address == section->address ||
        g_str_has_prefix(section->name, ".text"))
        return false;
    for (size_t i = 0; i < image->segment_count; i++)
        if (section->address - image->segments[i].address < image->segments[i].memory_size)
            return image->segments[i].writable;
    return false;
}

/* By the index of a section: where the last object that belongs to it ends. */
static uint64_t *find_object_ends(const ElfFile *file)
{
    size_t count = 0;
    elf_getshdrnum(file->elf, &count);
    uint64_t *ends = g_new0(uint64_t, count + 1);
    for (Elf_Scn *entry = NULL; (entry = elf_nextscn(file->elf, entry));) {
        GElf_Shdr header;
        Elf_Data *table = gelf_getshdr(entry, &header) && header.sh_type == SHT_SYMTAB
                              ? elf_getdata(entry, NULL)
                              : NULL;
        GElf_Sym symbol;
        for (int i = 0; table && gelf_getsym(table, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0 &&
                symbol.st_shndx < count && symbol.st_value + symbol.st_size <= memory_end)
                ends[symbol.st_shndx] =
                    MAX(ends[symbol.st_shndx], symbol.st_value + symbol.st_size);
    }
    return ends;
}

/* Arm's linker compresses initial values, and gives their section the size that is left. */
static void widen_if_packed(ImageSection *section, uint64_t objects_end)
{
    if (!section->writable || !section->bytes || objects_end <= section_end(section) ||
        objects_end - section->address > UINT32_MAX)
        return;
    section->packed = section->bytes;
    section->packed_size = section->size;
    section->size = (uint32_t)(objects_end - section->address);
    section->bytes = NULL;
}

static void keep_raw(Image *image, Arena *arena, const ElfFile *file, Elf_Scn *section,
                     const GElf_Shdr *header, const char *name)
{
    RawSection raw = { file->bytes + header->sh_offset, header->sh_size };
    bool gnu_style = g_str_has_prefix(name, ".zdebug");
    if (gnu_style || (header->sh_flags & SHF_COMPRESSED)) {
        int done = gnu_style ? elf_compress_gnu(section, 0, 0) : elf_compress(section, 0, 0);
        const Elf_Data *data = done < 0 ? NULL : elf_getdata(section, NULL);
        raw.size = data ? data->d_size : 0;
        raw.bytes = ARENA_COPY(arena, uint8_t, data ? data->d_buf : NULL, raw.size);
    }
    char *key = gnu_style ? arena_printf(arena, ".%s", name + 2) : arena_strdup(arena, name);
    g_hash_table_insert(image->raw_sections, key, ARENA_COPY(arena, RawSection, &raw, 1));
}

static bool read_section_headers(Image *image, Arena *arena, const ElfFile *file, Diag *diag,
                                 GArray *sections)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    g_autofree uint64_t *object_ends = find_object_ends(file);
    for (Elf_Scn *entry = NULL; (entry = elf_nextscn(file->elf, entry));) {
        GElf_Shdr header;
        if (!gelf_getshdr(entry, &header) || header.sh_size == 0)
            continue;
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        name = arena_strdup(arena, name ? name : "(unnamed)");
        bool has_bytes = header.sh_type != SHT_NOBITS;
        if (has_bytes)
            keep_raw(image, arena, file, entry, &header, name);
        /* .tbss has an address but takes up no memory there. */
        if (!(header.sh_flags & SHF_ALLOC) || (!has_bytes && (header.sh_flags & SHF_TLS)))
            continue;
        if (header.sh_addr + header.sh_size > memory_end)
            return refuse_wrapping(file, diag, name);
        ImageSection section = {
            .name = name,
            .address = (uint32_t)header.sh_addr,
            .size = (uint32_t)header.sh_size,
            .alignment = (uint32_t)header.sh_addralign,
            .writable = header.sh_flags & SHF_WRITE,
            .executable = header.sh_flags & SHF_EXECINSTR,
            .bytes = has_bytes ? file->bytes + header.sh_offset : NULL,
        };
        section.load_address = load_address_of(image, &section);
        section.writable |= holds_variables(image, &section);
        widen_if_packed(&section, object_ends[elf_ndxscn(entry)]);
        g_array_append_val(sections, section);
    }
    return true;
}

static void sections_from_segments(const Image *image, Arena *arena, GArray *sections)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const ImageSegment *segment = &image->segments[i];
        ImageSection section = {
            .name = arena_printf(arena, "segment %zu", i),
            .address = segment->address,
            .load_address = segment->load_address,
            .size = segment->file_size,
            .writable = segment->writable,
            .executable = segment->executable,
            .bytes = segment->bytes,
        };
        if (section.size > 0)
            g_array_append_val(sections, section);
        section.address += segment->file_size;
        section.load_address = section.address;
        section.size = segment->memory_size - segment->file_size;
        section.bytes = NULL;
        if (section.size > 0)
            g_array_append_val(sections, section);
    }
}

static int compare_sections(const void *a, const void *b)
{
    return compare_numbers(((const ImageSection *)a)->address, ((const ImageSection *)b)->address);
}

/* Buffers may share memory, and are trimmed. Overlays of code or data have no one content. */
static bool separate(GArray *sections, const ElfFile *file, Diag *diag)
{
    g_array_sort(sections, compare_sections);
    for (guint i = 1; i < sections->len; i++) {
        const ImageSection *before = &g_array_index(sections, ImageSection, i - 1);
        ImageSection *section = &g_array_index(sections, ImageSection, i);
        if (section_end(before) <= section->address)
            continue;
        if (section->bytes || !section->writable || !before->writable)
            return elf_file_refuse(file, diag, "overlays are not supported; link them apart",
                                   "sections %s and %s overlap at 0x%08" PRIx32, before->name,
                                   section->name, section->address);
        if (section_end(section) <= section_end(before)) {
            g_array_remove_index(sections, i--);
        } else {
            section->size = (uint32_t)(section_end(section) - section_end(before));
            section->address = section->load_address = (uint32_t)section_end(before);
        }
    }
    return true;
}

bool sections_load(Image *image, Arena *arena, const ElfFile *file, Diag *diag)
{
    image->raw_sections = arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal),
                                      (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(ImageSection));
    if (!load_segments(image, arena, file, diag) ||
        !read_section_headers(image, arena, file, diag, sections))
        return false;
    if (sections->len == 0)
        sections_from_segments(image, arena, sections);
    if (!separate(sections, file, diag))
        return false;
    image->sections = arena_take_array(arena, g_steal_pointer(&sections), &image->section_count);
    for (size_t i = 0; i < image->section_count; i++)
        if (image->sections[i].bytes && image->sections[i].executable)
            return true;
    return elf_file_refuse(file, diag, "give the linked program, not a file of debug information",
                           "this ELF file holds no code");
}

const uint8_t *image_raw_section(const Image *image, const char *name, size_t *size)
{
    const RawSection *raw = g_hash_table_lookup(image->raw_sections, name);
    *size = raw ? raw->size : 0;
    return raw ? raw->bytes : NULL;
}

Cursor section_cursor(const Image *image, const char *name, uint64_t offset)
{
    Cursor cursor = { 0 };
    cursor.at = image_raw_section(image, name, &cursor.left);
    cursor_take(&cursor, offset);
    return cursor;
}

const ImageSection *image_sections(const Image *image, size_t *count)
{
    *count = image->section_count;
    return image->sections;
}

const ImageSegment *image_segments(const Image *image, size_t *count)
{
    *count = image->segment_count;
    return image->segments;
}

const ImageSection *image_section_at(const Image *image, uint32_t address)
{
    size_t after = FIRST_AT_LEAST(ImageSection, address, image->sections, image->section_count,
                                  (uint64_t)address + 1);
    if (after == 0 || address >= section_end(&image->sections[after - 1]))
        return NULL;
    return &image->sections[after - 1];
}

const uint8_t *image_bytes_at(const Image *image, uint32_t address, size_t *size)
{
    const ImageSection *section = image_section_at(image, address);
    *size = 0;
    if (!section || !section->bytes)
        return NULL;
    *size = section_end(section) - address;
    return section->bytes + (address - section->address);
}

bool image_read(const Image *image, uint32_t address, uint32_t bytes, uint32_t *value)
{
    Cursor cursor = { 0 };
    cursor.at = image_bytes_at(image, address, &cursor.left);
    *value = (uint32_t)cursor_fixed(&cursor, bytes);
    return !cursor.failed;
}
