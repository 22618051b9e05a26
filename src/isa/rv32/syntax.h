/* isa/rv32/syntax.h - RV32 as it is written in assembly. */
#pragma once
#include "isa/isa.h"

void rv32_disassemble(const Insn *insn, GString *text);
const char *rv32_register_name(Reg reg);
bool rv32_find_register(const char *name, Reg *reg);
