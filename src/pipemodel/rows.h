/* pipemodel/rows.h - Turns caps on answers into rows over the edges that give those answers. */
#pragma once
#include "pipemodel/outcome.h"

typedef struct RowMaker RowMaker;

RowMaker *rows_new(const Explorer *explorer);
/* Edges are added in ascending order. `marks` are those of a piece of `node`. */
void rows_add_edge(RowMaker *maker, uint32_t edge, uint32_t node, MarksId marks);
const PipeRow *rows_finish(Arena *arena, const RowMaker *maker, size_t *count);
