#include "base/demangle_rust.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

/* References back can make a name exponentially long, or endless. */
enum { MAX_STEPS = 500 };

typedef struct {
    const char *start, *at;
    GString *text;
    uint32_t steps;
} Parser;

typedef bool Rule(Parser *parser);

static bool take(Parser *parser, char tag)
{
    const bool found = *parser->at == tag;
    parser->at += found;
    return found;
}

static bool put(Parser *parser, const char *text)
{
    g_string_append(parser->text, text);
    return true;
}

/* In base 62 and one less than it means, so that a lone _ is 0. */
static bool take_number(Parser *parser, uint64_t *number)
{
    static const char digits[] = G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z;
    const char *first = parser->at;
    for (*number = 0; g_ascii_isalnum(*parser->at); parser->at++)
        *number = *number * (sizeof digits - 1) + (uint64_t)(strchr(digits, *parser->at) - digits);
    *number += parser->at > first;
    return take(parser, '_');
}

static bool skip_tagged_number(Parser *parser, char tag)
{
    uint64_t number = 0;
    return !take(parser, tag) || take_number(parser, &number);
}

static bool name(Parser *parser)
{
    if (!skip_tagged_number(parser, 's') || !g_ascii_isdigit(*parser->at))
        return false;
    if (take(parser, '0'))
        return true;
    char *text = NULL;
    const guint64 length = g_ascii_strtoull(parser->at, &text, 10);
    text += *text == '_';
    if (length > strlen(text))
        return false;
    g_string_append_len(parser->text, text, (gssize)length);
    parser->at = text + length;
    return true;
}

static bool refer_back(Parser *parser, Rule *rule)
{
    uint64_t offset = 0;
    if (!take_number(parser, &offset) || offset >= (uint64_t)(parser->at - parser->start))
        return false;
    const char *next = parser->at;
    parser->at = parser->start + offset;
    const bool good = ++parser->steps < MAX_STEPS && rule(parser);
    parser->at = next;
    return good;
}

static bool list(Parser *parser, Rule *item)
{
    for (bool first = true; !take(parser, 'E'); first = false)
        if (!put(parser, first ? "" : ", ") || !item(parser))
            return false;
    return true;
}

static bool constant(Parser *parser)
{
    if (take(parser, 'B'))
        return refer_back(parser, constant);
    if (!g_ascii_islower(*parser->at) || !g_ascii_isxdigit(parser->at[1]))
        return false;
    char *end = NULL;
    g_string_append_printf(parser->text, "%" PRIu64,
                           (uint64_t)g_ascii_strtoull(parser->at + 1, &end, 16));
    parser->at = end;
    return take(parser, '_');
}

static bool path(Parser *parser);

static bool type(Parser *parser)
{
    static const char *const basic['z' + 1] = {
        ['a'] = "i8",  ['b'] = "bool", ['c'] = "char",  ['d'] = "f64",   ['e'] = "str",
        ['f'] = "f32", ['h'] = "u8",   ['i'] = "isize", ['j'] = "usize", ['l'] = "i32",
        ['m'] = "u32", ['n'] = "i128", ['o'] = "u128",  ['p'] = "_",     ['s'] = "i16",
        ['t'] = "u16", ['u'] = "()",   ['x'] = "i64",   ['y'] = "u64",   ['z'] = "!",
    };
    const unsigned char tag = (unsigned char)*parser->at;
    if (++parser->steps >= MAX_STEPS)
        return false;
    if (g_ascii_islower(tag))
        return basic[tag] && take(parser, (char)tag) && put(parser, basic[tag]);
    if (take(parser, 'A') || take(parser, 'S'))
        return put(parser, "[") && type(parser) &&
               (tag == 'S' || (put(parser, "; ") && constant(parser))) && put(parser, "]");
    if (take(parser, 'T'))
        return put(parser, "(") && list(parser, type) && put(parser, ")");
    if (take(parser, 'R') || take(parser, 'Q'))
        return skip_tagged_number(parser, 'L') && put(parser, tag == 'R' ? "&" : "&mut ") &&
               type(parser);
    if (take(parser, 'P') || take(parser, 'O'))
        return put(parser, tag == 'P' ? "*const " : "*mut ") && type(parser);
    return take(parser, 'B') ? refer_back(parser, type) : path(parser);
}

static bool argument(Parser *parser)
{
    if (*parser->at == 'L')
        return skip_tagged_number(parser, 'L') && put(parser, "'_");
    return take(parser, 'K') ? constant(parser) : type(parser);
}

/* Where an `impl` block stands is no part of its methods' names. */
static bool skip_impl_place(Parser *parser)
{
    const size_t length = parser->text->len;
    const bool good = skip_tagged_number(parser, 's') && path(parser);
    g_string_truncate(parser->text, length);
    return good;
}

static bool path(Parser *parser)
{
    if (++parser->steps >= MAX_STEPS)
        return false;
    if (take(parser, 'C'))
        return name(parser);
    if (take(parser, 'N')) {
        const char space = *parser->at;
        return g_ascii_isalpha(space) && take(parser, space) && path(parser) &&
               put(parser, space == 'C'   ? "::{{closure}}"
                           : space == 'S' ? "::{{shim}}"
                                          : "::") &&
               name(parser);
    }
    if (take(parser, 'M'))
        return skip_impl_place(parser) && type(parser);
    if (take(parser, 'I'))
        return path(parser) && put(parser, "<") && list(parser, argument) && put(parser, ">");
    if (take(parser, 'B'))
        return refer_back(parser, path);
    return (take(parser, 'X') ? skip_impl_place(parser) : take(parser, 'Y')) && put(parser, "<") &&
           type(parser) && put(parser, " as ") && path(parser) && put(parser, ">");
}

const char *demangle_rust(Arena *arena, const char *symbol)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Parser parser = { symbol + strlen("_R"), symbol + strlen("_R"), text, 0 };
    return path(&parser) && text->len > 0 ? arena_strdup(arena, text->str) : symbol;
}
