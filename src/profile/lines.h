/* profile/lines.h - A profile's instructions, gathered by source line. */
#pragma once
#include "image/source.h"
#include "profile/sites.h"

typedef struct {
    SourcePosition position;
    uint64_t runs; /* of its busiest instruction, summed over the copies that inlining made */
    uint64_t *spent;
    GPtrArray *code; /* CodeSite, by address */
} LineSite;

/* LineSite, by file and line. Code that belongs to no line is in none. */
const GPtrArray *lines_gather(Arena *arena, const Image *image, const SiteProfile *sites,
                              size_t metric_count);

typedef struct {
    uint64_t covered, total;
} Covered;

typedef struct {
    Covered lines, instructions;
    Covered branches; /* each way of a branch counts */
} Coverage;

/* Adds all but the lines. */
void coverage_add_code(Coverage *coverage, const CodeSite *site);
