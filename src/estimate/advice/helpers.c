#include "estimate/advice/helpers.h"

#include <glib.h>

HelperKind helper_kind(const char *name)
{
    static const struct {
        const char *pattern;
        HelperKind kind;
    } families[] = {
        { "^__aeabi_(c?d(r?sub|r?cmp.*|add|mul|div|neg|2.*)|u?[fil]2d)$", HELPER_DOUBLE },
        { "^__aeabi_(c?f(r?sub|r?cmp.*|add|mul|div|neg|2.*)|u?[il]2f)$", HELPER_FLOAT },
        { "^__[a-z]+[dt]f(sf2|[23]|[sd]i)?$", HELPER_DOUBLE },
        { "^__[a-z]+sf([23]|[sd]i)?$", HELPER_FLOAT },
        { "^__(aeabi_u?[il]div(mod)?|(hidden___)?u?(div|mod|divmod)[sd]i[34])$", HELPER_DIVISION },
    };
    for (size_t i = 0; g_str_has_prefix(name, "__") && i < G_N_ELEMENTS(families); i++)
        if (g_regex_match_simple(families[i].pattern, name, 0, 0))
            return families[i].kind;
    return HELPER_NONE;
}
