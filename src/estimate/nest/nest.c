#include "estimate/nest/nest.h"

#include <math.h>

double nest_evaluate(const Poly *poly, const double *passes)
{
    double sum = 0;
    for (size_t i = 0; poly && i < poly->count; i++) {
        const PolyTerm *term = &poly->terms[i];
        double product = term->factor;
        for (size_t k = 0; k < POLY_MAX_DEGREE && term->symbols[k]; k++)
            product *= passes[term->symbols[k]];
        sum += product;
    }
    return sum;
}

uint32_t nest_address(const Poly *poly, const double *passes)
{
    const double value = nest_evaluate(poly, passes);
    return fabs(value) < 0x1p62 ? (uint32_t)(int64_t)(value + copysign(0.5, value)) : 0;
}

const Poly *nest_sum(Arena *arena, const NestNode *loop, SymbolId depth, uint32_t index,
                     const Poly *each)
{
    return poly_sum(arena, each, depth, poly_offset(arena, loop->repeats, index < loop->tested));
}

static const Poly *cycles_of(Arena *arena, const NestNode *loop, SymbolId depth)
{
    const Poly *sum =
        poly_scale(arena, poly_offset(arena, loop->repeats, loop->tested > 0), loop->cycles);
    for (uint32_t i = 0; i < loop->count; i++)
        if (!loop->body[i].address)
            sum = poly_add(
                arena, sum,
                nest_sum(arena, loop, depth, i, cycles_of(arena, &loop->body[i], depth + 1)));
    return sum;
}

double nest_cycles(const Nest *nest)
{
    g_autoptr(Arena) arena = arena_new();
    return poly_constant_part(cycles_of(arena, &nest->root, 1));
}
