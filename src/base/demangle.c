#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

#include "base/demangle_rust.h"

/* Of the Itanium C++ ABI, whose header is for C++ only. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming) */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

/* Rust's older mangling is C++'s, with a hash as the last name and escapes for punctuation. */
static const char *tidy_rust(Arena *arena, const char *name)
{
    static const char *const escapes[][2] = {
        { "..", "::" },   { "_$LT$", "<" }, { "$LT$", "<" },   { "$GT$", ">" },  { "$RF$", "&" },
        { "$BP$", "*" },  { "$LP$", "(" },  { "$RP$", ")" },   { "$C$", "," },   { "$u20$", " " },
        { "$u5b$", "[" }, { "$u5d$", "]" }, { "_$u7b$", "{" }, { "$u7b$", "{" }, { "$u7d$", "}" },
        { "$u3b$", ";" }, { "$u2b$", "+" },
    };
    enum { HASH_DIGITS = 16 };
    const char *hash = g_strrstr(name, "::h");
    if (!hash || strlen(hash + 3) != HASH_DIGITS ||
        strspn(hash + 3, "0123456789abcdef") != HASH_DIGITS)
        return name;
    g_autoptr(GString) text = g_string_new_len(name, hash - name);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(text, escapes[i][0], escapes[i][1], 0);
    return arena_strdup(arena, text->str);
}

const char *demangle(Arena *arena, const char *symbol)
{
    if (g_str_has_prefix(symbol, "_R"))
        return demangle_rust(arena, symbol);
    char *name = g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return name ? tidy_rust(arena, arena_adopt(arena, name, free)) : symbol;
}

const char *demangled_stem(Arena *arena, const char *name)
{
    const char *close = strrchr(name, ')');
    if (!close || strpbrk(close, ":[>"))
        return name;
    const char *open = close;
    for (int depth = 1; depth > 0 && open > name;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    /* Only a template has a return type in its name, and that ends at a blank outside brackets. */
    const char *start = open > name && open[-1] == '>' && !strstr(name, "operator") ? open : name;
    for (int depth = 0; start > name && (depth > 0 || start[-1] != ' ');) {
        start--;
        depth += (strchr(">)", *start) != NULL) - (strchr("<(", *start) != NULL);
    }
    return open > start ? arena_printf(arena, "%.*s", (int)(open - start), start) : name;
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
