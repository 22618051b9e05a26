/* profile/dumps.h - A range of memory that a debugger saved as text. */
#pragma once
#include "profile/rows.h"

typedef struct {
    GByteArray *bytes;
    GArray *lines; /* uint32_t: where each group of four bytes starts */
} MemoryDump;

typedef enum { DUMP_ABSENT, DUMP_READ, DUMP_BAD } DumpStatus;

/* Reads a CCS .dat file, Intel HEX, or the words that GDB's x, OpenOCD's mdw or J-Link's mem32
 * print. `rows` are those of `text`. DUMP_ABSENT if it is none of these; DUMP_BAD, with the reason
 * in `diag`, if it is damaged. */
DumpStatus dump_read(Arena *arena, const char *text, const TextRows *rows, bool big_endian,
                     MemoryDump *dump, Diag *diag);
