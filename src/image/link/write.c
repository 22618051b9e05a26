/* Writes the linked program as an ELF file, and loads that. libdwarf reads only files. */
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "image/link/linker.h"

static uint32_t add_name(GString *names, const char *name)
{
    const uint32_t offset = (uint32_t)names->len;
    g_string_append_len(names, name, (gssize)strlen(name) + 1);
    return offset;
}

/* Each object's globals stay among its locals, which the symbol of its source file leads. */
static void list_symbols(const Linker *linker, const LinkObject *object, GArray *table,
                         GString *names)
{
    for (LinkSymbol *symbol = object->symbols; symbol < object->symbols + object->symbol_count;
         symbol++) {
        if (linker_resolve(linker, symbol) != symbol || g_str_has_prefix(symbol->name, ".L") ||
            (!symbol->output && symbol->entry.st_shndx != SHN_ABS))
            continue;
        const Elf32_Sym entry = { add_name(names, symbol->name), symbol->value,
                                  (uint32_t)symbol->entry.st_size, symbol->entry.st_info,
                                  .st_shndx = symbol->output ? symbol->output->index : SHN_ABS };
        g_array_append_val(table, entry);
    }
}

static bool add_section(Elf *elf, Elf32_Shdr header, void *bytes, Elf_Type type)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf32_Shdr *own = elf32_getshdr(section);
    Elf_Data *data = elf_newdata(section);
    if (!own || !data)
        return false;
    *own = header;
    *data = (Elf_Data){ bytes, type, EV_CURRENT, header.sh_size, .d_align = 1 };
    return true;
}

static bool write_elf(const Linker *linker, Elf *elf)
{
    g_autoptr(GString) names = g_string_new_len("", 1);
    g_autoptr(GArray) symbols = g_array_new(FALSE, TRUE, sizeof(Elf32_Sym));
    const GElf_Ehdr *first = &linker_object(linker, 0)->file.header;
    const uint16_t names_index = (uint16_t)(linker->outputs->len + 2);
    Elf32_Ehdr *header = elf32_newehdr(elf);
    if (!header)
        return false;
    *header = (Elf32_Ehdr){ .e_type = ET_EXEC,
                            .e_machine = first->e_machine,
                            .e_version = EV_CURRENT,
                            .e_flags = first->e_flags,
                            .e_shstrndx = names_index };
    memcpy(header->e_ident, first->e_ident, EI_NIDENT);

    bool good = true;
    for (guint i = 0; i < linker->outputs->len; i++) {
        const OutputSection *output = linker->outputs->pdata[i];
        good &=
            add_section(elf,
                        (Elf32_Shdr){ add_name(names, output->name), output->type, output->flags,
                                      output->address, .sh_size = (uint32_t)output->size },
                        output->bytes, ELF_T_BYTE);
    }
    g_array_set_size(symbols, 1);
    for (guint i = 0; i < linker->objects->len; i++)
        list_symbols(linker, linker_object(linker, i), symbols, names);
    const Elf32_Shdr table = { add_name(names, ".symtab"), SHT_SYMTAB,
                               .sh_size = symbols->len * (uint32_t)sizeof(Elf32_Sym),
                               .sh_link = names_index, .sh_addralign = 4 };
    Elf32_Shdr strings = { add_name(names, ".strtab"), .sh_type = SHT_STRTAB };
    strings.sh_size = (uint32_t)names->len;
    return good && add_section(elf, table, symbols->data, ELF_T_SYM) &&
           add_section(elf, strings, names->str, ELF_T_BYTE) && elf_update(elf, ELF_C_WRITE) >= 0;
}

const Image *linker_load(const Linker *linker, Arena *arena, const char *name)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    const int descriptor = g_file_open_tmp("cyclebound-XXXXXX.elf", &path, &error);
    Elf *elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_WRITE, NULL);
    const Image *image = NULL;
    if (elf && write_elf(linker, elf))
        image = image_load_as(arena, path, name, linker->diag);
    else
        diag_add(linker->diag, DIAG_BAD_INPUT, (DiagPlace){ name, 0 },
                 "set TMPDIR to a folder that has room",
                 "the objects cannot be linked into a temporary file: %s",
                 error ? error->message : elf_errmsg(-1));
    elf_end(elf);
    if (descriptor >= 0) {
        close(descriptor);
        g_unlink(path);
    }
    return image;
}
