#include "report/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/count.h"

json_t *json_report(void)
{
    return json_pack("{si}", "format", REPORT_VERSION);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_count(uint64_t count)
{
    if (count == COUNT_UNBOUNDED)
        return json_null();
    return count > INT64_MAX ? json_sprintf("%" PRIu64, count) : json_integer((json_int_t)count);
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%08" PRIx64, address);
}

json_t *json_fraction(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void json_write(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(value);
}
