/* base/demangle.h - C++ and Rust symbols as their authors wrote them. */
#pragma once
#include <stdbool.h>

#include "base/arena.h"

/* "dsp::Fir::run(int)" for "_ZN3dsp3Fir3runEi". Any other symbol comes back as it is. */
const char *demangle(Arena *arena, const char *symbol);
/* "dsp::Fir::run" for "dsp::Fir::run(int) const": without return type and parameters. */
const char *demangled_stem(Arena *arena, const char *name);
/* Whether `typed` is a C++ symbol's name, with or without its return type and parameters. */
bool demangled_matches(const char *symbol, const char *typed);
