/* target/fields.h - Typed values from a section's settings.
 * A bad value is reported where it was written, sets `failed`, and reads as its fallback. */
#pragma once
#include "target/description.h"

typedef struct {
    const Description *description;
    const Section *section;  /* NULL reads as one without settings */
    const Section *defaults; /* supplies what `section` lacks, or NULL */
    bool failed;
} Fields;

/* Lists of keys and of choices end at a NULL. */
void fields_allow(Fields *fields, const char *const *keys);
const Setting *fields_find(const Fields *fields, const char *key);
const char *fields_require(Fields *fields, const char *key);
uint64_t fields_size(Fields *fields, const char *key, uint64_t fallback, uint64_t max);
uint32_t fields_count(Fields *fields, const char *key, uint32_t fallback, uint32_t max);
/* 0 if it is absent. */
uint64_t fields_frequency(Fields *fields, const char *key);
/* The index of the value. */
uint32_t fields_choice(Fields *fields, const char *key, const char *const *choices,
                       uint32_t fallback);

/* Reports at the setting `key`, or at the section if there is none. */
void fields_refuse(Fields *fields, const char *key, const char *remedy, const char *cause_format,
                   ...) G_GNUC_PRINTF(4, 5);

static inline bool is_power_of_two(uint64_t n)
{
    return n != 0 && (n & (n - 1)) == 0;
}
