#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

/* Of the Itanium C++ ABI, whose header is for C++ only. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

const char *demangle(Arena *arena, const char *symbol)
{
    char *name = g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return name ? arena_adopt(arena, name, free) : symbol;
}

bool demangled_matches(const char *symbol, const char *typed)
{
    if (!g_str_has_prefix(symbol, "_Z") || !*typed)
        return false;
    g_autoptr(Arena) arena = arena_new();
    const char *name = demangle(arena, symbol);
    for (const char *at = strstr(name, typed); at; at = strstr(at + 1, typed)) {
        const char after = at[strlen(typed)];
        const bool in_parameters = memchr(name, '(', (size_t)(at - name)) != NULL;
        if ((at == name || (at[-1] == ' ' && !in_parameters)) && (after == '(' || after == '\0'))
            return true;
    }
    return false;
}
