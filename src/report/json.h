/* report/json.h - Jansson values from our own data. Each returns a new reference, never NULL. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* The value of every report's "format" key. It rises when a key goes or changes its meaning. */
enum { REPORT_VERSION = 1 };

/* {"format": 1} */
json_t *json_report(void);
/* null for NULL. Bytes that are not UTF-8 become U+FFFD; json_string() would lose the member. */
json_t *json_text(const char *text);
/* An integer; null for COUNT_UNBOUNDED; above 2^63 - 1, its decimal digits as a string. */
json_t *json_count(uint64_t count);
/* "0x00008000" */
json_t *json_address(uint64_t address);
/* null unless finite. */
json_t *json_fraction(double value);

/* Writes it indented, with a last line feed, and drops the reference. */
void json_write(FILE *out, json_t *value);
