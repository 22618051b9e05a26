#include "report/text.h"

#include <gmp.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "base/count.h"

enum { LINE_COLUMNS = 100, TIME_DIGITS = 4 };

static bool is_harmless(gunichar character)
{
    if (!g_unichar_validate(character))
        return false;
    /* Format characters include those that reverse the direction of what follows. */
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT;
}

static void append_escaped(GString *out, const char *text, bool keep_lines)
{
    while (*text) {
        if (g_ascii_isprint(*text) || (keep_lines && *text == '\n')) {
            g_string_append_c(out, *text++);
        } else if (is_harmless(g_utf8_get_char_validated(text, -1))) {
            const char *next = g_utf8_next_char(text);
            g_string_append_len(out, text, next - text);
            text = next;
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

void text_append_safe(GString *out, const char *text)
{
    append_escaped(out, text, false);
}

const char *text_safe(Arena *arena, const char *text)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_safe(safe, text);
    return arena_strdup(arena, safe->str);
}

void text_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) safe = g_string_new(NULL);
    append_escaped(safe, text, true);
    fputs(safe->str, out);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

void text_print_wrapped(FILE *out, const char *first, const char *text)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_safe(safe, text);
    g_auto(GStrv) words = g_strsplit(safe->str, " ", -1);
    size_t indent = strlen(first);
    size_t column = indent;
    fputs(first, out);
    for (size_t i = 0; words[i]; i++) {
        size_t width = text_width(words[i]);
        if (i > 0 && column + 1 + width > LINE_COLUMNS) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (i > 0) {
            fputc(' ', out);
            column++;
        }
        fputs(words[i], out);
        column += width;
    }
    fputc('\n', out);
}

const char *text_count(Arena *arena, uint64_t count)
{
    if (count == COUNT_UNBOUNDED)
        return "unbounded";
    g_autoptr(GString) digits = g_string_new(NULL);
    g_string_printf(digits, "%" PRIu64, count);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return arena_strdup(arena, digits->str);
}

const char *text_plural(Arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", text_count(arena, count), noun, count == 1 ? "" : "s");
}

const char *text_frequency(Arena *arena, uint64_t hertz)
{
    static const char *const units[] = { "Hz", "kHz", "MHz", "GHz" };
    double value = (double)hertz;
    size_t unit = 0;
    while (value >= 1000 && unit + 1 < G_N_ELEMENTS(units)) {
        value /= 1000;
        unit++;
    }
    return arena_printf(arena, "%.10g %s", value, units[unit]);
}

/* The decimal digits of cycles / hertz * 10^decimals. Doubles would round the wrong way. */
static char *scaled_seconds(uint64_t cycles, uint64_t hertz, unsigned decimals, Rounding rounding)
{
    mpz_t scaled;
    mpz_t factor;
    mpz_inits(scaled, factor, NULL);
    mpz_import(scaled, 1, 1, sizeof cycles, 0, 0, &cycles);
    mpz_ui_pow_ui(factor, 10, decimals);
    mpz_mul(scaled, scaled, factor);
    mpz_import(factor, 1, 1, sizeof hertz, 0, 0, &hertz);
    if (rounding == ROUND_NEAREST) {
        mpz_mul_2exp(scaled, scaled, 1);
        mpz_add(scaled, scaled, factor);
        mpz_mul_2exp(factor, factor, 1);
    }
    if (rounding == ROUND_UP)
        mpz_cdiv_q(scaled, scaled, factor);
    else
        mpz_fdiv_q(scaled, scaled, factor);
    char *digits = mpz_get_str(g_malloc(mpz_sizeinbase(scaled, 10) + 2), 10, scaled);
    mpz_clears(scaled, factor, NULL);
    return digits;
}

const char *text_time(Arena *arena, uint64_t cycles, uint64_t hertz, Rounding rounding)
{
    static const char *const units[] = { "s", "ms", "us", "ns", "ps" };
    const size_t most_decimals = 3 * G_N_ELEMENTS(units);
    for (unsigned decimals = 0; decimals <= most_decimals && cycles > 0; decimals++) {
        g_autofree char *truncated = scaled_seconds(cycles, hertz, decimals, ROUND_DOWN);
        if (strlen(truncated) < TIME_DIGITS)
            continue;
        g_autofree char *digits = scaled_seconds(cycles, hertz, decimals, rounding);
        int length = (int)strlen(digits);
        if (decimals == 0)
            return arena_printf(arena, "%s s", digits);
        unsigned unit = (decimals - 1) / 3;
        int whole = length - (int)(decimals - 3 * unit);
        return arena_printf(arena, "%.*s.%s %s", whole, digits, digits + whole, units[unit]);
    }
    return "0 s";
}

const char *text_dot_label(Arena *arena, const char *text)
{
    g_autoptr(GString) label = g_string_new(NULL);
    append_escaped(label, text, true);
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    g_string_replace(label, "&", "&amp;", 0); /* Graphviz expands entities in every label. */
    g_string_replace(label, "\n", "\\l", 0);
    return arena_printf(arena, "\"%s\"", label->str);
}
