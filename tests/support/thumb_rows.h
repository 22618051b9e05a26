/* support/thumb_rows.h - Random Thumb instructions of each row of the encoding tables. */
#pragma once
#include "isa/thumb/encoding.h"

enum { THUMB_EVERYTHING = THUMB_V7 | THUMB_DSP | THUMB_FPU };

/* Counts through all the tables. NULL past the end. */
const ThumbRow *thumb_row_at(size_t index);
/* Random bits under the row's letters. An earlier row may claim the result. */
uint32_t thumb_random_encoding(const ThumbRow *row, GRand *random);
/* Returns how many bytes it wrote. */
size_t thumb_encoding_bytes(uint32_t encoding, uint8_t bytes[4]);
DecodeStatus thumb_decode_encoding(const Isa *isa, Arena *arena, uint32_t address,
                                   uint32_t encoding, IsaMode mode, Insn *insn);
