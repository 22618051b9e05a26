/* report/witness.h - Calls, in the format that validate/input_file.h reads. */
#pragma once
#include "report/json.h"
#include "validate/input_file.h"
#include "validate/validate.h"

/* One element of a file's "calls". */
json_t *witness_call_json(const Image *image, const Isa *isa, const CallInput *input);
/* Its values on one line, cut short: "n = 9, table = [1, 2, ...". NULL if it sets none. */
const char *witness_summary(Arena *arena, const Image *image, const Isa *isa,
                            const CallInput *input);

/* For each entry: its slowest run, its fastest, and the first to show each violation. */
void witness_write(FILE *out, const SimConfig *config, const ValidatedEntry *entries, size_t count,
                   FiledShard shard);
