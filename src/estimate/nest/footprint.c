#include "estimate/nest/footprint.h"

#include <math.h>
#include <stdlib.h>

/* An access that would take more is taken to leave no gaps. */
enum { MAX_STRETCHES = 1 << 16 };

typedef struct {
    double first, last; /* lines */
} Stretch;

typedef struct {
    double stride, count;
} Axis;

typedef struct {
    const Nest *nest;
    const CacheSpec *cache;
    const double *runs;
    GArray **stretches; /* by array */

    /* The way to the access in hand, by depth. */
    const NestNode *loops[NEST_MAX_DEPTH + 1];
    bool tested[NEST_MAX_DEPTH + 1];
    bool steers[NEST_MAX_DEPTH + 1]; /* a count or a stride further in depends on its pass */
    double passes[NEST_MAX_DEPTH + 1];
    SymbolId depth;
    const NestNode *node;
} Surveyor;

static int compare_axes(const void *a, const void *b)
{
    const double apart = ((const Axis *)a)->stride - ((const Axis *)b)->stride;
    return (apart > 0) - (apart < 0);
}

static int compare_stretches(const void *a, const void *b)
{
    const double apart = ((const Stretch *)a)->first - ((const Stretch *)b)->first;
    return (apart > 0) - (apart < 0);
}

static void add_stretch(const Surveyor *self, double first, double extent)
{
    const double line = self->cache->line_bytes;
    const Stretch stretch = { floor(first / line), floor((first + extent) / line) };
    g_array_append_val(self->stretches[self->nest->accesses[self->node->access].array], stretch);
}

static void add_rows(const Surveyor *self, double first, double extent, const Axis *axes,
                     size_t count)
{
    if (count == 0)
        add_stretch(self, first, extent);
    for (uint32_t i = 0; count > 0 && i < axes->count; i++)
        add_rows(self, first + i * axes->stride, extent, axes + 1, count - 1);
}

static double runs_at(const Surveyor *self, SymbolId depth)
{
    return floor(nest_evaluate(self->loops[depth]->repeats, self->passes) + self->tested[depth]);
}

/* The loops that do not steer span a box. Its short strides leave no line out. */
static void add_box(Surveyor *self, double room)
{
    const double origin = nest_evaluate(self->node->address, self->passes);
    double first = nest_address(self->node->address, self->passes);
    Axis axes[NEST_MAX_DEPTH];
    size_t count = 0;
    double rows = 1;
    for (SymbolId depth = 1; depth <= self->depth; depth++) {
        if (self->steers[depth])
            continue;
        self->passes[depth] = 1;
        const double stride = nest_evaluate(self->node->address, self->passes) - origin;
        self->passes[depth] = 0;
        const double runs = runs_at(self, depth);
        if (runs < 1)
            return;
        first += fmin(stride * (runs - 1), 0);
        axes[count++] = (Axis){ fabs(stride), runs };
        rows *= runs;
    }
    qsort(axes, count, sizeof *axes, compare_axes);
    double extent = 0;
    size_t dense = 0;
    for (; dense < count && (axes[dense].stride <= extent + self->cache->line_bytes || rows > room);
         dense++) {
        extent += axes[dense].stride * (axes[dense].count - 1);
        rows = round(rows / axes[dense].count);
    }
    add_rows(self, first, extent, axes + dense, count - dense);
}

/* Of a loop with more passes than there is room for, only the first and the last are taken. */
static void steer(Surveyor *self, SymbolId depth, double room)
{
    while (depth <= self->depth && !self->steers[depth])
        depth++;
    if (depth > self->depth) {
        add_box(self, room);
        return;
    }
    const double runs = runs_at(self, depth);
    const double taken = fmin(runs, fmax(room, 2));
    for (uint32_t i = 0; i < taken; i++) {
        self->passes[depth] = i + 1 < taken ? i : runs - 1;
        steer(self, depth + 1, room / taken);
    }
    self->passes[depth] = 0;
}

static void mark_steering(Surveyor *self, const Poly *poly, bool products_only)
{
    for (size_t i = 0; i < poly->count; i++)
        for (size_t k = products_only; k < POLY_MAX_DEGREE && poly->terms[i].symbols[k]; k++)
            self->steers[poly->terms[i].symbols[k]] = true;
}

static void add_access(Surveyor *self, const NestNode *node)
{
    const NestAccess *access = &self->nest->accesses[node->access];
    const NestArray *array = &self->nest->arrays[access->array];
    self->node = node;
    if (access->store && !self->cache->write_allocate)
        return;
    if (access->scattered) {
        add_stretch(self, array->address,
                    fmin(array->bytes, self->runs[node->access] * self->cache->line_bytes) - 1);
        return;
    }
    for (SymbolId depth = 1; depth <= self->depth; depth++) {
        self->steers[depth] = false;
        mark_steering(self, self->loops[depth]->repeats, false);
    }
    mark_steering(self, node->address, true);
    steer(self, 1, MAX_STRETCHES / sqrt((double)self->nest->access_count));
}

static void add_loop(Surveyor *self, const NestNode *loop)
{
    self->loops[++self->depth] = loop;
    for (uint32_t i = 0; i < loop->count; i++) {
        self->tested[self->depth] = i < loop->tested;
        if (loop->body[i].address)
            add_access(self, &loop->body[i]);
        else
            add_loop(self, &loop->body[i]);
    }
    self->depth--;
}

static double union_lines(GArray *stretches)
{
    double lines = 0;
    double next = -INFINITY;
    g_array_sort(stretches, compare_stretches);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *each = &g_array_index(stretches, Stretch, i);
        lines += fmax(each->last + 1 - fmax(each->first, next), 0);
        next = fmax(next, each->last + 1);
    }
    return lines;
}

double *footprint_lines(Arena *arena, const Nest *nest, const CacheSpec *cache, const double *runs)
{
    g_autoptr(Arena) scratch = arena_new();
    Surveyor self = { nest, cache, runs,
                      .stretches = ARENA_NEW(scratch, GArray *, nest->array_count) };
    double *lines = ARENA_NEW(arena, double, nest->array_count);
    for (size_t i = 0; i < nest->array_count; i++)
        self.stretches[i] = arena_array(scratch, sizeof(Stretch));
    add_loop(&self, &nest->root);
    for (size_t i = 0; i < nest->array_count; i++)
        lines[i] = union_lines(self.stretches[i]);
    return lines;
}
