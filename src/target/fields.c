#include "target/fields.h"

#include <inttypes.h>

#include "base/near.h"
#include "target/quantity.h"

#define MAX_HZ UINT64_C(100000000000)

void fields_refuse(Fields *fields, const char *key, const char *remedy, const char *cause_format,
                   ...)
{
    va_list arguments;
    va_start(arguments, cause_format);
    g_autofree char *cause = g_strdup_vprintf(cause_format, arguments);
    va_end(arguments);
    const Setting *setting = key != NULL ? fields_find(fields, key) : NULL;
    diag_add(fields->description->diag, DIAG_BAD_INPUT,
             setting != NULL ? setting->place : fields->section->place, remedy, "%s", cause);
    fields->failed = true;
}

static void refuse_value(Fields *fields, const Setting *setting, const char *remedy)
{
    fields_refuse(fields, setting->key, remedy, "%s.%s cannot be '%s'", fields->section->name,
                  setting->key, setting->value);
}

void fields_allow(Fields *fields, const char *const *keys)
{
    for (guint i = 0; fields->section != NULL && i < fields->section->settings->len; i++) {
        const char *key = section_setting_at(fields->section, i)->key;
        if (!g_strv_contains(keys, key))
            fields_refuse(fields, key, near_or_all(fields->description->arena, key, "it has", keys),
                          "%s has no setting '%s'", fields->section->name, key);
    }
}

const Setting *fields_find(const Fields *fields, const char *key)
{
    const Setting *own = section_setting(fields->section, key);
    return own != NULL ? own : section_setting(fields->defaults, key);
}

const char *fields_require(Fields *fields, const char *key)
{
    const Setting *setting = fields_find(fields, key);
    if (setting == NULL)
        fields_refuse(fields, key, "add it", "%s.%s is missing", fields->section->name, key);
    return setting != NULL ? setting->value : "";
}

uint64_t fields_size(Fields *fields, const char *key, uint64_t fallback, uint64_t max)
{
    const Setting *setting = fields_find(fields, key);
    uint64_t value = fallback;
    if (setting == NULL || (quantity_parse_size(setting->value, &value) && value <= max))
        return value;
    refuse_value(fields, setting,
                 arena_printf(fields->description->arena,
                              max <= UINT16_MAX + 1 ? "give a whole number up to %" PRIu64
                                                    : "give a number such as 96, 4K or 0x1000, "
                                                      "up to 0x%" PRIx64,
                              max));
    return fallback;
}

uint32_t fields_count(Fields *fields, const char *key, uint32_t fallback, uint32_t max)
{
    return (uint32_t)fields_size(fields, key, fallback, max);
}

uint64_t fields_frequency(Fields *fields, const char *key)
{
    const Setting *setting = fields_find(fields, key);
    uint64_t hz = 0;
    if (setting == NULL ||
        (quantity_parse_frequency(setting->value, &hz) && hz > 0 && hz <= MAX_HZ))
        return hz;
    refuse_value(fields, setting, "give a frequency such as 168MHz, from 1Hz to 100GHz");
    return 0;
}

uint32_t fields_choice(Fields *fields, const char *key, const char *const *choices,
                       uint32_t fallback)
{
    const Setting *setting = fields_find(fields, key);
    if (setting == NULL)
        return fallback;
    for (uint32_t i = 0; choices[i] != NULL; i++)
        if (g_ascii_strcasecmp(choices[i], setting->value) == 0)
            return i;
    refuse_value(fields, setting,
                 near_or_all(fields->description->arena, setting->value, "choose from", choices));
    return fallback;
}
