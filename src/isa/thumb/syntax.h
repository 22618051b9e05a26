/* isa/thumb/syntax.h - Instructions and registers as text, as GNU objdump writes them. */
#pragma once
#include "isa/thumb/thumb.h"

void thumb_disassemble(const Insn *insn, GString *text);
const char *thumb_register_name(Reg reg);
bool thumb_find_register(const char *name, Reg *reg);
