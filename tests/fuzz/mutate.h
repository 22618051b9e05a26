/* fuzz/mutate.h - Changes to an input that keep enough of its form to get past the first checks.
 * libxml2, Jansson, libelf and libdwarf are not instrumented, so coverage does not lead libFuzzer
 * through them to our code. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

typedef struct Vocabulary Vocabulary;

Vocabulary *vocabulary_new(Arena *arena);
/* Takes the words and lines of a file, if it is text. */
void vocabulary_learn(Vocabulary *vocabulary, const char *path);

/* Changes a number, a word, an XML attribute or a line. False if the text has no place for the
 * change that was drawn. */
gboolean mutate_text(GString *text, const Vocabulary *vocabulary, GRand *random);
