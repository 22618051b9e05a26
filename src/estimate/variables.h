/* estimate/variables.h - Terms for what a function reads from memory, named as in the source:
 * `config.count`, `queue->length`. Each read has a symbol of its own, since memory may change
 * between two; a formula has the one that they are all aliases of. */
#pragma once
#include "estimate/values.h"

/* NULL if the address is of no variable or member of that size, or of a volatile one. */
const Poly *variables_read(const Evaluator *evaluator, const Poly *address, uint32_t bytes);
/* From now on, what a loop reads there may differ from pass to pass. */
void variables_note_store(const Evaluator *evaluator, const Poly *address, uint32_t bytes);
