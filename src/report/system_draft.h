/* report/system_draft.h - A system file to fill in. */
#pragma once
#include <stdio.h>

#include "image/image.h"
#include "isa/isa.h"
#include "target/target.h"

/* Lists the handlers of the vector table or, on RV32, the functions that return from a trap. `elf`
 * and the target are written as they are given. */
void report_system_draft(FILE *out, const char *elf, const TargetRequest *request,
                         const Target *target, const Image *image, const Isa *isa);
