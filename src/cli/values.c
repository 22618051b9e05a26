/* The values of options: counts, and choices from a list. */
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"

static bool read_count(const char *text, uint64_t *value)
{
    guint64 number = 0;
    if (g_ascii_strncasecmp(text, "0x", 2) == 0) {
        if (!g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, &number, NULL))
            return false;
        *value = number;
        return true;
    }
    g_auto(GStrv) parts = g_strsplit_set(text, "eE", 2);
    guint64 exponent = 0;
    if (!parts[0] ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, 19, &exponent, NULL)))
        return false;
    /* In 1.5e6, each digit after the point uses up a power of ten. */
    char *point = strchr(parts[0], '.');
    if (point && strlen(point + 1) <= exponent) {
        exponent -= strlen(point + 1);
        memmove(point, point + 1, strlen(point));
    }
    if (!g_ascii_string_to_unsigned(parts[0], 10, 0, UINT64_MAX, &number, NULL))
        return false;
    for (*value = number; exponent > 0; exponent--)
        if (__builtin_mul_overflow(*value, 10, value))
            return false;
    return true;
}

bool cli_parse_count(Cli *cli, const char *option, const char *text, uint64_t max, uint64_t *value)
{
    uint64_t number = 0;
    if (!text)
        return true;
    if (!read_count(text, &number))
        return cli_usage_error(cli, "write it as in 4096, 0x1000 or 5e9",
                               "%s needs a whole number below 2^64, not '%s'", option, text);
    if (number > max)
        return cli_usage_error(cli, arena_printf(cli->arena, "the most it takes is %" PRIu64, max),
                               "%s %s is too large", option, text);
    *value = number;
    return true;
}

const char *cli_join_choices(Arena *arena, const char *const *choices, size_t count)
{
    g_autoptr(GString) text = g_string_new(choices[0]);
    for (size_t i = 1; i < count; i++)
        g_string_append_printf(text, "%s%s", i + 1 < count ? ", " : " or ", choices[i]);
    return arena_strdup(arena, text->str);
}

bool cli_parse_choice(Cli *cli, const char *option, const char *text, const char *const *choices,
                      size_t count, size_t *index)
{
    if (!text)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    const char *remedy =
        arena_printf(cli->arena, "choose %s", cli_join_choices(cli->arena, choices, count));
    return cli_usage_error(cli, remedy, "%s cannot be '%s'", option, text);
}
