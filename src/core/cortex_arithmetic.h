/* core/cortex_arithmetic.h - The times of the Cortex-M3 and M4 instructions that depend on their
 * operands. The class of a pair of operands is the number of cycles. */
#pragma once
#include "core/cortex_m.h"

uint32_t cortex_operand_class(const Core *core, const Insn *insn, uint32_t a, uint32_t b);
AnswerSet cortex_operand_classes(const Core *core, const Insn *insn, Range a, Range b);
