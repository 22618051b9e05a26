/* isa/thumb/select.h - Whether a program suits a Cortex-M target. isa/catalog.h has the contract.
 */
#pragma once
#include "image/image.h"
#include "isa/isa.h"

const Isa *thumb_select(Arena *arena, const char *name, const char *target, const Image *image,
                        Diag *diag);
