/* base/near.h - The names that a mistyped one may have meant. */
#pragma once
#include "base/arena.h"

/* "did you mean 'a' or 'b'?", with the nearest few of `names`; NULL if none is near. */
const char *near_suggestion(Arena *arena, const char *typed, const char *const *names,
                            size_t count);
/* Of `names`, which end at a NULL: "did you mean ...?", or else `lead` and all of them. */
const char *near_or_all(Arena *arena, const char *typed, const char *lead,
                        const char *const *names);
