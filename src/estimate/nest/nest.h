/* estimate/nest/nest.h - One call of a function as a tree of loops and cached data accesses, with
 * its callees in place. Counts and addresses are polynomials in the passes of the loops around
 * them: the symbol d counts from 0 the passes of the loop at depth d. The root is a loop of one
 * pass, at depth 1. */
#pragma once
#include "cfg/cfg.h"
#include "estimate/poly.h"

enum { NEST_MAX_DEPTH = 16 };

typedef enum {
    ARRAY_FIXED,   /* at its address in the image */
    ARRAY_ASSUMED, /* the stack, or what a pointer of unknown value points at */
    ARRAY_WILD,    /* stands for every address that is not understood */
} ArrayKind;

typedef struct {
    const char *name;
    ArrayKind kind;
    uint32_t address, bytes;
    uint32_t row_bytes; /* of an array of arrays; else 0 */
    uint32_t reach;     /* of a fixed one: the last address that room made before it would move */
} NestArray;

typedef struct {
    uint32_t insn, array;
    uint32_t miss_cycles;
    bool store;
    bool scattered; /* its address is not affine, and is taken to be anywhere in the array */
} NestAccess;

typedef struct NestNode NestNode;
struct NestNode {
    const Poly *address; /* NULL for a loop */
    uint32_t access;

    const Poly *repeats;
    NestNode *body;
    uint32_t count;
    uint32_t tested; /* so many nodes come before its exit, and run once more than it repeats */
    /* A second count and its exit, of which the lower holds; only until nest_without_limits(). */
    const Poly *limit;
    uint32_t limit_tested;
    double cycles; /* of one pass while the caches hit, without its inner loops */
    const CfgFunction *function;
    uint32_t loop; /* in that */
};

typedef struct {
    NestNode root;
    const NestAccess *accesses; /* each belongs to one node */
    size_t access_count;
    const NestArray *arrays;
    size_t array_count;
} Nest;

/* `passes` is indexed by depth. */
double nest_evaluate(const Poly *poly, const double *passes);
uint32_t nest_address(const Poly *poly, const double *passes);
/* The sum of `each` over the runs of the loop's node `index`, in one entry of the loop. */
const Poly *nest_sum(Arena *arena, const NestNode *loop, SymbolId depth, uint32_t index,
                     const Poly *each);
/* Of the whole call, while the caches hit. */
double nest_cycles(const Nest *nest);
