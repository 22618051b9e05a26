#include "fuzz/mutate.h"

#include <string.h>

struct Vocabulary {
    Arena *arena;
    GPtrArray *words, *lines;
};

typedef struct {
    size_t start, length;
} Span;

typedef gboolean (*CharClass)(char c);

Vocabulary *vocabulary_new(Arena *arena)
{
    Vocabulary *vocabulary = ARENA_NEW(arena, Vocabulary, 1);
    *vocabulary = (Vocabulary){ arena, arena_ptr_array(arena), arena_ptr_array(arena) };
    g_ptr_array_add(vocabulary->words, "task");
    g_ptr_array_add(vocabulary->lines, "");
    return vocabulary;
}

static gboolean in_word(char c)
{
    return g_ascii_isalnum(c) || c == '-' || c == '_';
}

static gboolean in_line(char c)
{
    return c != '\n';
}

/* The first run of such characters that ends after `at`. It is empty if there is none. */
static Span run_at(const char *text, size_t at, CharClass belongs)
{
    while (text[at] && !belongs(text[at]))
        at++;
    size_t end = at;
    while (text[end] && belongs(text[end]))
        end++;
    while (end > at && at > 0 && belongs(text[at - 1]))
        at--;
    return (Span){ at, end - at };
}

static void learn_runs(Arena *arena, const char *text, CharClass belongs, GPtrArray *known)
{
    for (Span run = { 0 }; (run = run_at(text, run.start + run.length, belongs)).length > 0;) {
        char *copy = arena_printf(arena, "%.*s", (int)run.length, text + run.start);
        if (!g_ptr_array_find_with_equal_func(known, copy, g_str_equal, NULL))
            g_ptr_array_add(known, copy);
    }
}

void vocabulary_learn(Vocabulary *vocabulary, const char *path)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, NULL) || strlen(text) != size)
        return;
    learn_runs(vocabulary->arena, text, in_word, vocabulary->words);
    if (!g_str_has_suffix(path, ".xsd"))
        learn_runs(vocabulary->arena, text, in_line, vocabulary->lines);
}

static size_t below(GRand *random, size_t limit)
{
    return g_rand_int(random) % limit;
}

static const char *any_of(const GPtrArray *items, GRand *random)
{
    return items->pdata[below(random, items->len)];
}

/* A power of two, or next to one. */
static char *any_number(GRand *random)
{
    static const unsigned widths[] = { 0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 31, 32, 53, 63, 64 };
    const unsigned width = widths[below(random, G_N_ELEMENTS(widths))];
    const guint64 value = (width < 64 ? G_GUINT64_CONSTANT(1) << width : 0) + below(random, 3) - 1;
    const char *sign = below(random, 8) == 0 ? "-" : "";
    return below(random, 4) == 0 ? g_strdup_printf("%s0x%" G_GINT64_MODIFIER "x", sign, value)
                                 : g_strdup_printf("%s%" G_GUINT64_FORMAT, sign, value);
}

static gboolean replace(GString *text, Span span, const char *with)
{
    g_string_erase(text, (gssize)span.start, (gssize)span.length);
    g_string_insert(text, (gssize)span.start, with);
    return TRUE;
}

/* What lies between the next mark and the one after it. */
static gboolean replace_between(GString *text, size_t at, const char *open, char close,
                                const char *with)
{
    const char *start = strstr(text->str + at, open);
    const char *end = start ? strchr(start += strlen(open), close) : NULL;
    return end && replace(text, (Span){ (size_t)(start - text->str), (size_t)(end - start) }, with);
}

static gboolean replace_number(GString *text, size_t at, const char *with)
{
    at += strcspn(text->str + at, "0123456789");
    const char *digits =
        g_str_has_prefix(text->str + at, "0x") ? "0123456789abcdefx" : "0123456789";
    return at < text->len && replace(text, (Span){ at, strspn(text->str + at, digits) }, with);
}

static gboolean add_attribute(GString *text, size_t at, const char *name, const char *value)
{
    const char *end = strstr(text->str + at, "/>");
    g_autofree char *attribute = g_strdup_printf(" %s=\"%s\"", name, value);
    return end && replace(text, (Span){ (size_t)(end - text->str), 0 }, attribute);
}

static gboolean add_line(GString *text, size_t at, const char *line)
{
    g_autofree char *whole = g_strconcat(line, "\n", NULL);
    return replace(text, (Span){ run_at(text->str, at, in_line).start, 0 }, whole);
}

gboolean mutate_text(GString *text, const Vocabulary *vocabulary, GRand *random)
{
    const size_t at = below(random, text->len + 1);
    g_autofree char *number = any_number(random);
    const char *word = any_of(vocabulary->words, random);
    const char *value = g_rand_boolean(random) ? number : any_of(vocabulary->words, random);
    const Span line = run_at(text->str, below(random, text->len + 1), in_line);
    g_autofree char *own_line = g_strndup(text->str + line.start, line.length);
    switch (below(random, 10)) {
    case 0:
        return replace(text, run_at(text->str, at, in_word), word);
    case 1:
        return replace_between(text, at, "=\"", '"', value);
    case 2:
        return replace_between(text, at, ">", '<', value);
    case 3:
        return add_attribute(text, at, word, value);
    case 4:
        return add_line(text, at, any_of(vocabulary->lines, random));
    case 5:
        return add_line(text, at, own_line);
    case 6:
        return replace(text, line, "");
    default:
        return replace_number(text, at, number);
    }
}
