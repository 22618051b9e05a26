#include "base/diag.h"

struct Diag {
    Arena *arena;
    GPtrArray *items;
    GHashTable *seen;
};

Diag *diag_new(Arena *arena)
{
    Diag *diag = ARENA_NEW(arena, Diag, 1);
    diag->arena = arena;
    diag->items = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    diag->seen = arena_adopt(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             (GDestroyNotify)g_hash_table_unref);
    return diag;
}

void diag_add(Diag *diag, DiagKind kind, DiagPlace place, const char *remedy,
              const char *cause_format, ...)
{
    va_list arguments;
    va_start(arguments, cause_format);
    g_autofree char *cause = g_strdup_vprintf(cause_format, arguments);
    va_end(arguments);

    if (!g_hash_table_add(diag->seen,
                          g_strdup_printf("%d:%s:%u:%s:%s", kind, place.file ? place.file : "",
                                          place.line, cause, remedy ? remedy : "")))
        return;
    Diagnostic *item = ARENA_NEW(diag->arena, Diagnostic, 1);
    *item = (Diagnostic){
        .kind = kind,
        .place = { place.file ? arena_strdup(diag->arena, place.file) : NULL, place.line },
        .cause = arena_strdup(diag->arena, cause),
        .remedy = remedy ? arena_strdup(diag->arena, remedy) : NULL,
    };
    g_ptr_array_add(diag->items, item);
}

size_t diag_count(const Diag *diag)
{
    return diag->items->len;
}

const Diagnostic *diag_at(const Diag *diag, size_t index)
{
    return g_ptr_array_index(diag->items, index);
}

bool diag_has(const Diag *diag, DiagKind kind)
{
    for (size_t i = 0; i < diag_count(diag); i++)
        if (diag_at(diag, i)->kind == kind)
            return true;
    return false;
}

bool diag_has_errors(const Diag *diag)
{
    return diag_has(diag, DIAG_CHECK_FAILED) || diag_has(diag, DIAG_BAD_INPUT) ||
           diag_has(diag, DIAG_NO_BOUND);
}
