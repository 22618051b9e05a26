/* libFuzzer's way into the readers. FUZZ_READER names the one to try. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/readers.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* libFuzzer passes no context. */
static struct {
    Arena *arena;
    const Fuzzer *fuzzer;
} state;

static void clean_up(void)
{
    arena_free(state.arena);
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *name = g_getenv("FUZZ_READER");
    state.arena = arena_new();
    state.fuzzer = name ? fuzzer_new(state.arena, name) : NULL;
    if (!state.fuzzer) {
        (void)fputs("Set FUZZ_READER to the name of a folder in tests/fuzz/seeds.\n", stderr);
        exit(EXIT_FAILURE);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return atexit(clean_up);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzzer_run(state.fuzzer, bytes, size);
    return 0;
}
