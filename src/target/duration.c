#include "target/duration.h"

#include <glib.h>
#include <string.h>

#include "base/count.h"

__extension__ typedef unsigned __int128 Wide;

#define MOST_CYCLES (UINT64_C(1) << 60)

static const struct {
    const char *name;
    enum { UNIT_CYCLES, UNIT_TIME, UNIT_RATE } kind;
    uint64_t scale;
} units[] = {
    { "", UNIT_CYCLES, 1 },
    { "cy", UNIT_CYCLES, 1 },
    { "cycle", UNIT_CYCLES, 1 },
    { "cycles", UNIT_CYCLES, 1 },
    { "s", UNIT_TIME, 1 },
    { "ms", UNIT_TIME, 1000 },
    { "us", UNIT_TIME, 1000000 },
    { "\u00b5s", UNIT_TIME, 1000000 },
    { "\u03bcs", UNIT_TIME, 1000000 },
    { "ns", UNIT_TIME, 1000000000 },
    { "hz", UNIT_RATE, 1 },
    { "khz", UNIT_RATE, 1000 },
    { "mhz", UNIT_RATE, 1000000 },
};

bool duration_parse(const char *text, Duration *duration)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    uint64_t digits = 0;
    uint64_t divisor = 1;
    bool fraction = false;
    const char *rest = lower;
    for (; g_ascii_isdigit(*rest) || *rest == '_' || (*rest == '.' && !fraction); rest++) {
        fraction |= *rest == '.';
        if (g_ascii_isdigit(*rest)) {
            digits = count_add(count_mul(digits, 10), (uint64_t)(*rest - '0'));
            divisor = count_mul(divisor, fraction ? 10 : 1);
        }
    }
    if (strcspn(lower, "0123456789") >= (size_t)(rest - lower))
        return false;
    rest += strspn(rest, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (strcmp(rest, units[i].name) != 0)
            continue;
        if (units[i].kind == UNIT_TIME)
            *duration = (Duration){ digits, count_mul(divisor, units[i].scale) };
        else if (units[i].kind == UNIT_RATE && digits != 0)
            *duration = (Duration){ divisor, count_mul(digits, units[i].scale) };
        else if (units[i].kind == UNIT_CYCLES && !fraction)
            *duration = (Duration){ digits, 0 };
        else
            return false;
        return duration->amount <= MOST_CYCLES && duration->per_second <= MOST_CYCLES;
    }
    return false;
}

static uint64_t cycles_of(Duration duration, uint64_t clock_hz, bool rounds_up)
{
    if (duration.per_second == 0)
        return duration.amount;
    const Wide scaled =
        (Wide)duration.amount * clock_hz + (rounds_up ? duration.per_second - 1 : 0);
    return (uint64_t)MIN(scaled / duration.per_second, MOST_CYCLES);
}

uint64_t duration_floor(Duration duration, uint64_t clock_hz)
{
    return cycles_of(duration, clock_hz, false);
}

uint64_t duration_ceiling(Duration duration, uint64_t clock_hz)
{
    return cycles_of(duration, clock_hz, true);
}

bool duration_divides(Duration part, Duration whole, uint64_t clock_hz)
{
    const uint64_t cycles_per_second = MAX(clock_hz, 1);
    const Wide dividend =
        (Wide)whole.amount * (part.per_second ? part.per_second : cycles_per_second);
    return dividend %
               ((Wide)part.amount * (whole.per_second ? whole.per_second : cycles_per_second)) ==
           0;
}
