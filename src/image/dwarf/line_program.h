/* image/dwarf/line_program.h - Decodes one table of .debug_line, versions 2 to 5 (DWARF 5, 6.2).
 * libdwarf 20210528 is of no use here: it gives the first rows of a version 5 table to file 0. */
#pragma once
#include "image/source.h"

typedef struct {
    uint32_t address;
    uint32_t file, line, column, discriminator;
    bool is_statement;
    bool ends_sequence; /* only its address counts */
} LineState;

typedef struct {
    GPtrArray *paths; /* by file number; the first is NULL before version 5 */
    GArray *states;   /* of LineState, one for each row */
} LineProgram;

/* Appends to both arrays; `paths` owns its strings. False if the table is damaged. */
bool line_program_decode(const Image *image, uint64_t offset, const char *compile_folder,
                         LineProgram *program);
