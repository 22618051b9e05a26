/* libFuzzer's way into the readers. FUZZ_READER names the one to try. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/mutate.h"
#include "fuzz/readers.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

/* libFuzzer passes no context. */
static struct {
    Arena *arena;
    const Fuzzer *fuzzer;
    Vocabulary *vocabulary;
    GRand *random;
} state;

static void clean_up(void)
{
    arena_free(state.arena);
}

static void learn_words(const char *reader)
{
    const char *seeds = arena_printf(state.arena, FUZZER_SEEDS "/%s", reader);
    g_autoptr(GDir) folder = g_dir_open(seeds, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));)
        vocabulary_learn(state.vocabulary, arena_printf(state.arena, "%s/%s", seeds, name));
    if (fuzzer_reference(state.fuzzer))
        vocabulary_learn(state.vocabulary, fuzzer_reference(state.fuzzer));
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *name = g_getenv("FUZZ_READER");
    state.arena = arena_new();
    state.fuzzer = name ? fuzzer_new(state.arena, name) : NULL;
    if (!state.fuzzer) {
        (void)fputs("Set FUZZ_READER to the name of a folder in " FUZZER_SEEDS ".\n", stderr);
        exit(EXIT_FAILURE);
    }
    state.vocabulary = vocabulary_new(state.arena);
    state.random = arena_adopt(state.arena, g_rand_new(), (GDestroyNotify)g_rand_free);
    learn_words(name);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return atexit(clean_up);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzzer_run(state.fuzzer, bytes, size);
    return 0;
}

/* A quarter of the changes are libFuzzer's own. The others keep a text's form, or the offsets in a
 * binary file. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    enum { WINDOW_BYTES = 16 };
    g_rand_set_seed(state.random, seed);
    if (size <= WINDOW_BYTES || g_rand_int(state.random) % 4 == 0)
        return LLVMFuzzerMutate(bytes, size, max_size);
    if (memchr(bytes, 0, size)) {
        LLVMFuzzerMutate(bytes + g_rand_int(state.random) % (size - WINDOW_BYTES + 1), WINDOW_BYTES,
                         WINDOW_BYTES);
        return size;
    }
    g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)size);
    while (!mutate_text(text, state.vocabulary, state.random))
        continue;
    size = MIN(text->len, max_size);
    memcpy(bytes, text->str, size);
    return size;
}
