/* fuzz/readers.h - Every reader of users' files, as a function of bytes. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

#define FUZZER_SEEDS "tests/fuzz/seeds"

typedef struct Fuzzer Fuzzer;

/* The readers' names, up to a NULL. Each has its seeds in FUZZER_SEEDS/NAME. */
const char *const *fuzzer_names(Arena *arena);
/* NULL if there is no such reader. It works from the project's root. */
Fuzzer *fuzzer_new(Arena *arena, const char *name);
/* A file that has the words of its format, or NULL. */
const char *fuzzer_reference(const Fuzzer *fuzzer);
/* Reads the bytes and uses what they hold. Says whether they were accepted, and aborts if the
 * reader refuses them without a reason or accepts them with an error. */
bool fuzzer_run(const Fuzzer *fuzzer, const uint8_t *bytes, size_t size);
