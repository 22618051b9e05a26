#include "support/validating.h"

const char *subject_on_target(Arena *arena, const char *source, Toolchain toolchain)
{
    const Snippet snippet = { .name = "subject.c", .source = source, .toolchain = toolchain };
    return arena_printf(arena, "%s --target %s", snippet_build(arena, snippet),
                        toolchain <= RV32_CLANG ? "ibex" : "cortex-m3");
}

const char *subject_facts(Arena *arena, const char *annotation)
{
    return scratch_file(arena, "facts.ffx",
                        arena_printf(arena,
                                     "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'>\n"
                                     "%s</flowfacts>",
                                     annotation));
}
