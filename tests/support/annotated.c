#include "support/annotated.h"

#include "support/test.h"
#include "support/tool.h"

const Annotations *annotations_from(Arena *arena, const Image *image, const char *name,
                                    const char *text, Diag *diag)
{
    const char *files[] = { scratch_file(arena, name, text), NULL };
    return annot_load(arena, image, &(AnnotRequest){ .files = files, .clock_hz = 50000000 }, diag);
}

const char *annotations_text(Arena *arena, const Annotations *annotations)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; annotations && i < annotations->count; i++)
        g_string_append_printf(text, "%s\n", annotations->facts[i].description);
    return arena_strdup(arena, text->str);
}

const char *diagnostics_text(Arena *arena, const Diag *diag)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < diag_count(diag); i++) {
        const Diagnostic *item = diag_at(diag, i);
        g_string_append_printf(text, "%u: %s (%s)\n", item->place.line, item->cause,
                               item->remedy ? item->remedy : "");
    }
    return arena_strdup(arena, text->str);
}

unsigned line_holding(const char *source, const char *part)
{
    const char *found = strstr(source, part);
    assert_non_null(found);
    unsigned line = 1;
    for (; found && source < found; source++)
        line += *source == '\n';
    return line;
}
