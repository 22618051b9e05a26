/* support/snippet.h - Cross-compiles small programs for tests. A failure fails the test. */
#pragma once
#include "image/image.h"

typedef enum { RV32_GCC, RV32_CLANG, ARM_GCC, ARM_CLANG } Toolchain;

static inline bool toolchain_is_clang(Toolchain toolchain)
{
    return toolchain == RV32_CLANG || toolchain == ARM_CLANG;
}

typedef struct {
    const char *name; /* the source file's; it ends in .c, .cpp or .S */
    const char *source;
    Toolchain toolchain;
    /* They follow, and so override, "-g -O2" and -march=rv32im or -mcpu=cortex-m3. */
    const char *flags;
    const char *second_name, *second_source; /* another file to link in, or NULL */
    const char *link_flags;                  /* may be NULL */
    const char *linker_script;               /* its text; NULL for benchmarks/platform/link.ld */
    bool bare;                               /* it has its own _start */
    bool may_crash_compiler;                 /* if it does, there is no ELF and no failure */
} Snippet;

/* Links the snippet with the start-up code of benchmarks/platform, which calls main(), and returns
 * the ELF's path. Unused functions are kept. Without a main() of its own it gets one that calls
 * task() if there is one. The source lies beside the ELF, and an earlier build is reused. */
const char *snippet_build(Arena *arena, Snippet snippet);
const Image *snippet_load(Arena *arena, Snippet snippet);
/* Removes the ELF and its sources. No other test may build the same snippet. */
void snippet_discard(const char *elf);

/* Loads an ELF that must be good. */
const Image *test_load_image(Arena *arena, const char *path);
/* The address of a symbol that must exist. */
uint32_t test_symbol(const Image *image, const char *name);
