#include "estimate/nest/changes.h"

#include <math.h>
#include <string.h>

/* What an access adds to a pass, with the arithmetic that comes with it. */
enum { ACCESS_CYCLES = 2 };
enum { MAX_LIMITS = 64, MAX_SPLIT_ACCESSES = 1024 };

typedef struct Change Change;
struct Change {
    Arena *arena;
    const Nest *nest;
    GArray *accesses;

    /* Of the layout: the array grows, and what lies from `first` to `last` moves up. */
    uint32_t array, row_bytes, row_growth;
    uint32_t first, last, shift;

    /* Of a loop, at `depth`. */
    const NestNode *loop;
    NestNode (*rebuild)(Change *self);
    SymbolId depth;
    uint32_t tile;
    const NestNode *limited; /* loses its limit, which becomes its count if that `limit_holds` */
    bool limit_holds;
    double turn; /* the pass of `loop` from which on it is the other way round */
    const Poly *passes[NEST_MAX_DEPTH + 1]; /* the old ones by the new; NULL where they stay */
};

static const Poly *new_pass(const void *context, SymbolId depth)
{
    const Change *self = context;
    return self->passes[depth] ? self->passes[depth] : poly_symbol(self->arena, depth);
}

static const Poly *with_longer_rows(const Change *self, const Poly *address, uint32_t base)
{
    const double row = self->row_bytes;
    const double offset =
        (int32_t)(nest_address(address, (double[NEST_MAX_DEPTH + 1]){ 0 }) - base);
    const Poly *moved = poly_offset(self->arena, address, floor(offset / row) * self->row_growth);
    for (size_t i = 0; i < address->count; i++) {
        PolyTerm term = address->terms[i];
        term.factor = term.symbols[0] ? trunc(term.factor / row) * self->row_growth : 0;
        moved = poly_add(self->arena, moved, poly_term(self->arena, term));
    }
    return moved;
}

static bool moves(const Change *self, const NestArray *array)
{
    return array->kind == ARRAY_FIXED && array->address >= self->first &&
           array->address <= self->last;
}

static NestNode copy_access(Change *self, const NestNode *node, NestAccess access)
{
    const NestArray *array = &self->nest->arrays[access.array];
    const Poly *address = poly_map(self->arena, node->address, new_pass, self);
    if (self->row_growth > 0 && access.array == self->array)
        address = with_longer_rows(self, address, array->address);
    else if (moves(self, array))
        address = poly_offset(self->arena, address, self->shift);
    return (NestNode){ address, .access = g_array_append_val(self->accesses, access)->len - 1 };
}

static void finish(Change *self, NestNode *loop, GArray *body)
{
    loop->count = body->len;
    loop->body = arena_take_array(self->arena, body, &(size_t){ 0 });
}

static NestNode copy(Change *self, const NestNode *node, SymbolId depth);

static void copy_body(Change *self, const NestNode *loop, SymbolId depth, GArray *body)
{
    for (uint32_t i = 0; i < loop->count; i++) {
        const NestNode each = copy(self, &loop->body[i], depth + 1);
        g_array_append_val(body, each);
    }
}

static GArray *new_body(void)
{
    return g_array_new(FALSE, FALSE, sizeof(NestNode));
}

static NestNode fuse(Change *self);

static NestNode copy(Change *self, const NestNode *node, SymbolId depth)
{
    if (node->address)
        return copy_access(self, node, self->nest->accesses[node->access]);
    if (node == self->loop) {
        self->depth = depth;
        const NestNode rebuilt = self->rebuild(self);
        memset(self->passes, 0, sizeof self->passes);
        return rebuilt;
    }
    if (self->rebuild == fuse && node == self->loop + 1)
        return (NestNode){ .repeats = poly_constant(self->arena, 0) };
    NestNode loop = *node;
    GArray *body = new_body();
    loop.repeats = poly_map(self->arena, node->repeats, new_pass, self);
    loop.limit = node == self->limited ? NULL : poly_map(self->arena, node->limit, new_pass, self);
    if (node == self->limited && self->limit_holds) {
        loop.repeats = poly_map(self->arena, node->limit, new_pass, self);
        loop.tested = node->limit_tested;
    }
    copy_body(self, node, depth, body);
    finish(self, &loop, body);
    return loop;
}

static Nest changed(Change change)
{
    Nest nest = *change.nest;
    NestArray *arrays = ARENA_COPY(change.arena, NestArray, nest.arrays, nest.array_count);
    change.accesses = g_array_new(FALSE, FALSE, sizeof(NestAccess));
    nest.root = copy(&change, &change.nest->root, 1);
    nest.accesses = arena_take_array(change.arena, change.accesses, &nest.access_count);
    for (size_t i = 0; i < nest.array_count; i++)
        arrays[i].address += moves(&change, &arrays[i]) ? change.shift : 0;
    nest.arrays = arrays;
    return nest;
}

/* ---- Layout ---- */

Nest nest_with_gap(Arena *arena, const Nest *nest, uint32_t array, uint32_t bytes)
{
    const NestArray *own = &nest->arrays[array];
    return changed(
        (Change){ arena, nest, .first = own->address, .last = own->reach, .shift = bytes });
}

Nest nest_with_longer_rows(Arena *arena, const Nest *nest, uint32_t array, uint32_t row_bytes,
                           uint32_t bytes)
{
    const NestArray *own = &nest->arrays[array];
    return changed((Change){ arena, nest, .array = array, .row_bytes = row_bytes,
                             .row_growth = bytes, .first = own->address + 1, .last = own->reach,
                             .shift = own->bytes / row_bytes * bytes });
}

/* ---- Loops ---- */

const NestNode *nest_sole_inner(const NestNode *outer)
{
    const NestNode *inner = NULL;
    for (const NestNode *each = outer->body; each < outer->body + outer->count; each++) {
        if (!each->address && inner)
            return NULL;
        inner = each->address ? inner : each;
    }
    return inner && poly_is_constant(inner->repeats) && poly_is_constant(outer->repeats) ? inner
                                                                                         : NULL;
}

double nest_passes(const NestNode *loop)
{
    return poly_constant_part(loop->repeats) + (loop->tested == loop->count);
}

/* A loop that tests at its end, with the cycles of `like`. */
static NestNode loop_of(Change *self, const NestNode *like, double passes, GArray *body)
{
    NestNode loop = *like;
    loop.repeats = poly_constant(self->arena, passes - 1);
    finish(self, &loop, body);
    loop.tested = loop.count;
    return loop;
}

static NestNode around(Change *self, const NestNode *like, double passes, NestNode inner)
{
    return loop_of(self, like, passes, g_array_append_val(new_body(), inner));
}

static NestNode sunk(Change *self, double passes)
{
    const NestNode *outer = self->loop;
    const NestNode *inner = nest_sole_inner(outer);
    GArray *body = new_body();
    for (const NestNode *each = outer->body; each < outer->body + outer->count; each++) {
        if (each == inner) {
            copy_body(self, inner, self->depth + 1, body);
            continue;
        }
        NestAccess access = self->nest->accesses[each->access];
        for (int store = 0, stores = access.store; store <= stores; store++) {
            access.store = store;
            const NestNode node = copy_access(self, each, access);
            g_array_append_val(body, node);
        }
    }
    NestNode loop = loop_of(self, inner, passes, body);
    loop.cycles += ACCESS_CYCLES * (loop.count - inner->count);
    return loop;
}

static NestNode interchange(Change *self)
{
    const NestNode *outer = self->loop;
    self->passes[self->depth] = poly_symbol(self->arena, self->depth + 1);
    self->passes[self->depth + 1] = poly_symbol(self->arena, self->depth);
    return around(self, outer, nest_passes(nest_sole_inner(outer)), sunk(self, nest_passes(outer)));
}

Nest nest_interchanged(Arena *arena, const Nest *nest, const NestNode *outer)
{
    return changed((Change){ arena, nest, .loop = outer, .rebuild = interchange });
}

static NestNode tile_loops(Change *self)
{
    const NestNode *outer = self->loop;
    const NestNode *inner = nest_sole_inner(outer);
    for (SymbolId depth = self->depth; depth < NEST_MAX_DEPTH; depth++)
        self->passes[depth] = poly_symbol(self->arena, depth + 1);
    self->passes[self->depth + 1] = poly_mix(self->arena, 1, self->passes[self->depth + 1],
                                             self->tile, poly_symbol(self->arena, self->depth));
    /* What is around the inner loop stays there, and so is done once for each tile. */
    GArray *body = new_body();
    copy_body(self, outer, self->depth + 1, body);
    NestNode *strip = &g_array_index(body, NestNode, inner - outer->body);
    strip->repeats = poly_constant(self->arena, self->tile - (inner->tested == inner->count));
    return around(self, outer, nest_passes(inner) / self->tile,
                  loop_of(self, outer, nest_passes(outer), body));
}

Nest nest_tiled(Arena *arena, const Nest *nest, const NestNode *outer, uint32_t tile)
{
    return changed((Change){ arena, nest, .loop = outer, .rebuild = tile_loops, .tile = tile });
}

static NestNode fuse(Change *self)
{
    GArray *body = new_body();
    copy_body(self, self->loop, self->depth, body);
    copy_body(self, self->loop + 1, self->depth, body);
    NestNode loop = loop_of(self, self->loop, nest_passes(self->loop), body);
    loop.cycles += self->loop[1].cycles;
    return loop;
}

Nest nest_fused(Arena *arena, const Nest *nest, const NestNode *first)
{
    return changed((Change){ arena, nest, .loop = first, .rebuild = fuse });
}

/* ---- Limits ---- */

/* Two loops in a row, inside one of a single pass that takes their place. */
static NestNode split(Change *self)
{
    const NestNode *whole = self->loop;
    GArray *halves = new_body();
    for (SymbolId depth = self->depth; depth < NEST_MAX_DEPTH; depth++)
        self->passes[depth] = poly_symbol(self->arena, depth + 1);
    for (int half = 0; half < 2; half++) {
        GArray *body = new_body();
        NestNode loop = *whole;
        copy_body(self, whole, self->depth + 1, body);
        finish(self, &loop, body);
        loop.repeats = half ? poly_offset(self->arena, whole->repeats, -self->turn)
                            : poly_constant(self->arena, self->turn - 1);
        loop.tested = half ? whole->tested : loop.count;
        g_array_append_val(halves, loop);
        self->passes[self->depth] = poly_offset(self->arena, self->passes[self->depth], self->turn);
        self->limit_holds = !self->limit_holds;
    }
    return loop_of(self, &(NestNode){ .function = whole->function, .loop = whole->loop }, 1,
                   halves);
}

/* Leaves the way to it in `loops`, by depth. */
static const NestNode *find_limited(const NestNode *node, SymbolId depth, const NestNode **loops)
{
    const NestNode *found = node->limit ? node : NULL;
    for (uint32_t i = 0; !found && i < node->count; i++) {
        loops[depth] = node;
        found = find_limited(&node->body[i], depth + 1, loops);
    }
    return found;
}

static unsigned depth_of(const NestNode *node)
{
    unsigned deepest = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        const unsigned inner = depth_of(&node->body[i]);
        deepest = MAX(deepest, inner);
    }
    return deepest + !node->address;
}

static Change change_for_limit(Arena *arena, const Nest *nest, const NestNode *limited,
                               const NestNode *const *loops)
{
    /* Of two equal counts, the one that is tested sooner holds. */
    const Poly *spare = poly_offset(arena, poly_subtract(arena, limited->limit, limited->repeats),
                                    limited->limit_tested < limited->tested ? -0.5 : 0.5);
    const double first = poly_constant_part(spare);
    Change change = { arena, nest, .limited = limited,
                      .limit_holds = poly_is_constant(spare) && first < 0 };
    if (!spare || spare->count != 2 || first == 0 || poly_degree(spare) != 1)
        return change;
    const NestNode *outer = loops[spare->terms[1].symbols[0]];
    if (!poly_is_constant(outer->repeats))
        return change;
    change.turn = ceil(-first / spare->terms[1].factor);
    if (change.turn <= 0 || change.turn > poly_constant_part(outer->repeats)) {
        change.limit_holds = first < 0;
    } else if (depth_of(&nest->root) < NEST_MAX_DEPTH && nest->access_count < MAX_SPLIT_ACCESSES) {
        change.limit_holds = first < 0;
        change.loop = outer;
        change.rebuild = split;
    }
    return change;
}

Nest nest_without_limits(Arena *arena, const Nest *nest)
{
    Nest result = *nest;
    const NestNode *loops[NEST_MAX_DEPTH + 2] = { 0 };
    for (int round = 0; round < MAX_LIMITS; round++) {
        const NestNode *limited = find_limited(&result.root, 1, loops);
        if (!limited)
            break;
        result = changed(change_for_limit(arena, &result, limited, loops));
    }
    return result;
}
