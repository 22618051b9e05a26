/* image/extend.h - Adds to a program what the chip has besides: a boot ROM, a bootloader, the names
 * of registers. Each gives a new Image, which shares the rest with the old one. */
#pragma once
#include "image/image.h"

/* Adds the read-only sections of an ELF file and their symbols, or a file of raw bytes at
 * `address`. NULL, with the reason in `diag`, if it cannot be read or overlaps what is there. */
const Image *image_add_file(Arena *arena, const Image *image, const char *path, uint32_t address,
                            Diag *diag);
/* Only their names, addresses and sizes are read. They do not hide the program's own names. */
const Image *image_add_labels(Arena *arena, const Image *image, const ImageSymbol *labels,
                              size_t count);
