/* annot/directives.h - Sets a source file's preprocessor lines and pragmas apart from its code. */
#pragma once
#include "annot/outline.h"

/* Fills in the code, the pragmas and the macros from the outline's text. */
void directives_split(Arena *arena, Outline *outline);
/* The text of `_Pragma("...")` at a token, or NULL. Moves the token past it. */
const char *directives_take_pragma(Arena *arena, const Token **token);
