/* support/validating.h - What the tests of validate share. */
#pragma once
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define REFERENCE_ELF "tests/reference/elf/"

/* Six lines that a subject starts with. work(n) repeats its loop, on line 5, n - 1 times. */
#define SUBJECT_PRELUDE                                                                            \
    "#include <stdint.h>\n"                                                                        \
    "#define ENTRY __attribute__((noipa))\n"                                                       \
    "volatile uint32_t sink;\n"                                                                    \
    "static ENTRY void work(int n) {\n"                                                            \
    "    for (int i = 0; i < n; i++) sink = i;\n"                                                  \
    "}\n"

/* "ELF --target T" for subject.c, on ibex or cortex-m3. */
const char *subject_on_target(Arena *arena, const char *source, Toolchain toolchain);
/* An FFX file with the annotation on its line 2. */
const char *subject_facts(Arena *arena, const char *annotation);
