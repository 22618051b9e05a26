/* span/pass.h - Times part of a function, such as one pass of an endless loop, as if it were a
 * call. The span lasts from the retirement of the instruction before `from` until control next
 * comes to `to`. It starts with the constants that the function has put in registers, in any state
 * of the pipeline that the function can bring there, and with anything in memory and caches. */
#pragma once
#include "bound/bound.h"
#include "flow/setting.h"

/* Whether both lie in one function symbol. */
bool pass_is_possible(const Image *image, uint32_t from, uint32_t to);

/* Changes `request` to time the span. Its setting is new, and keeps what an earlier one held. False
 * after a DIAG_BAD_INPUT at `where`. */
bool pass_prepare(Arena *arena, BoundRequest *request, uint32_t from, uint32_t to, DiagPlace where,
                  Diag *diag);

/* Where each symbol of code starts; an array of uint32_t. */
GArray *pass_functions(Arena *arena, const Image *image);
/* Each instruction of the function symbol at `address`, read in a row; an array of Insn. */
GArray *pass_decode_function(Arena *arena, const Image *image, const Isa *isa, uint32_t address);
