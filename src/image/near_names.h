/* image/near_names.h - What a user may have meant by a name that does not exist. */
#pragma once
#include "base/arena.h"

/* "did you mean 'a' or 'b'?" with the nearest few of `names`, or NULL if none is near. */
const char *near_names_suggest(Arena *arena, const char *wanted, const GPtrArray *names);
