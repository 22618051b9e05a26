/* base/demangle_rust.h - Rust's v0 mangling (RFC 2603). */
#pragma once
#include "base/arena.h"

/* Of a symbol that starts with _R. It is returned as it is if it is damaged, too long, or has a
 * function's type, a trait object, Unicode or a constant other than a natural number in it. */
const char *demangle_rust(Arena *arena, const char *symbol);
