#include "target/quantity.h"

#include <glib.h>
#include <string.h>

#include "base/count.h"

/* Reads digits into `value`, and multiplies `divisor` by ten for each one behind a point. */
static const char *parse_digits(const char *text, uint64_t *value, uint64_t *divisor)
{
    const bool hex = g_str_has_prefix(text, "0x");
    const char *const digits = hex ? text + 2 : text;
    const int radix = hex ? 16 : 10;
    bool fraction = false;
    for (text = digits;; text++) {
        const int digit = g_ascii_xdigit_value(*text);
        if (digit >= 0 && digit < radix) {
            *value = count_add(count_mul(*value, (uint64_t)radix), (uint64_t)digit);
            *divisor = count_mul(*divisor, fraction ? 10 : 1);
        } else if (text == digits) {
            return NULL;
        } else if (*text == '.' && !hex && !fraction) {
            fraction = true;
        } else if (*text != '_') {
            return text;
        }
    }
}

static bool parse(const char *text, uint64_t kilo, const char *const *units, uint64_t *result)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    uint64_t value = 0;
    uint64_t divisor = 1;
    const char *rest = parse_digits(lower, &value, &divisor);
    if (rest == NULL)
        return false;
    rest += strspn(rest, " ");

    static const char prefixes[] = "kmg";
    const char *prefix = *rest != '\0' ? strchr(prefixes, *rest) : NULL;
    if (prefix != NULL) {
        for (const char *power = prefixes; power <= prefix; power++)
            value = count_mul(value, kilo);
        rest++;
    }
    if (!g_strv_contains(units, rest) || value == COUNT_UNBOUNDED || value % divisor != 0)
        return false;
    *result = value / divisor;
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *value)
{
    return parse(text, 1024, (const char *const[]){ "", "b", "ib", NULL }, value);
}

bool quantity_parse_frequency(const char *text, uint64_t *hz)
{
    return parse(text, 1000, (const char *const[]){ "", "hz", NULL }, hz);
}
