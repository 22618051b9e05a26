#include "span/place.h"

#include <string.h>

#include "image/place.h"
#include "image/source.h"

enum { MAX_LISTED = 8 };

/* Of each copy of the line, inlined or not, the first instruction that starts a statement. */
static void add_starts(const Image *image, const SourceFile *file, uint32_t line, GArray *starts)
{
    size_t count = 0;
    const SourceRow *const *rows = image_rows_of_line(image, file, line, &count);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        const SourceInstance *copy = image_instance_at(image, rows[i]->address);
        /* A call that was inlined starts with its callee's code. */
        while (copy && copy->caller && copy->declared.file != file)
            copy = copy->caller;
        if (rows[i]->is_statement && g_hash_table_add(copies, (gpointer)copy))
            g_array_append_val(starts, rows[i]->address);
    }
}

static bool find_line(const Image *image, const char *name, uint32_t line, DiagPlace where,
                      Diag *diag, uint32_t *address)
{
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    size_t count = 0;
    const SourceFile *const *files = image_source_files(image, &count);
    for (size_t i = 0; i < count; i++)
        if (source_file_matches(files[i], name))
            add_starts(image, files[i], line, starts);
    if (starts->len == 1) {
        *address = g_array_index(starts, uint32_t, 0);
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) remedy = g_string_new(
        starts->len ? "name one of them:" : "name a line that has code, or a symbol and an offset");
    for (guint i = 0; i < MIN(starts->len, MAX_LISTED); i++)
        g_string_append_printf(remedy, " %s",
                               image_unique_name(image, arena, g_array_index(starts, uint32_t, i)));
    diag_add(diag, DIAG_BAD_INPUT, where, remedy->str, "%s:%u has %s in the ELF", name,
             (unsigned)line, starts->len ? "several copies" : "no code");
    return false;
}

bool span_find_place(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     uint32_t *address)
{
    const char *colon = strrchr(text, ':');
    guint64 line = 0;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL)) {
        g_autofree char *name = g_strndup(text, (gsize)(colon - text));
        return find_line(image, name, (uint32_t)line, where, diag, address);
    }
    ImagePlace place;
    if (!image_find_code(image, text, where, diag, &place))
        return false;
    *address = place.address;
    return true;
}
