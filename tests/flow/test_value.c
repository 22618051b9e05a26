/* Symbolic values against real ones: random operations, branches and joins on a few registers. */
#include "support/test.h"

#include <inttypes.h>

#include "flow/domain/value.h"
#include "support/snippet.h"

enum { REGISTERS = 5, STEPS = 14, TRIALS = 12000, MAX_NESTING = 2 };

/* One abstract path. Only if it is `real` does the run follow it, and `words` mean anything. */
typedef struct {
    Knowledge known;
    Value values[REGISTERS];
    uint32_t words[REGISTERS];
    bool real;
} Path;

typedef struct {
    GRand *random;
    Terms *terms;
    int trial;
} Bench;

/* An operand, as the analysis and as the run see it. */
typedef struct {
    Value value;
    uint32_t word;
} Pair;

static uint32_t below(const Bench *bench, uint32_t limit)
{
    return g_rand_int(bench->random) % limit;
}

static uint32_t any_word(const Bench *bench)
{
    static const uint32_t edges[] = { 0, 0, 0, 8, 0x80, 0x100, 0x10000, 0x80000000 };
    const uint32_t kind = below(bench, 8);
    return kind < 5   ? edges[below(bench, G_N_ELEMENTS(edges))] + below(bench, 5) - 2
           : kind < 6 ? ~0U << below(bench, 32)
                      : g_rand_int(bench->random) >> below(bench, 32);
}

static Pair constant(uint32_t word)
{
    return (Pair){ value_constant(word), word };
}

static Pair any_register(const Bench *bench, const Path *path)
{
    const uint32_t index = below(bench, REGISTERS);
    return (Pair){ path->values[index], path->words[index] };
}

static Pair any_operand(const Bench *bench, const Path *path)
{
    return below(bench, 2) ? any_register(bench, path) : constant(any_word(bench));
}

static Pair apply(const Bench *bench, Path *path, Op op, Pair a, Pair b)
{
    return (Pair){ value_apply(bench->terms, &path->known, op, a.value, b.value),
                   op_apply(op, a.word, b.word) };
}

/* As compilers divide by a constant, but with any shift and so often with a wrong result. */
static Pair divide(const Bench *bench, Path *path, Pair x, uint32_t divisor, uint32_t shift,
                   uint32_t form)
{
    const Pair factor = constant((uint32_t)(((uint64_t)1 << (32 + shift)) / divisor + 1));
    Pair high = apply(bench, path, form < 3 ? OP_MULHU : OP_MULH, x, factor);
    if (form == 0)
        return apply(bench, path, OP_SHR, high, constant(shift));
    if (form == 1) {
        const Pair half =
            apply(bench, path, OP_SHR, apply(bench, path, OP_SUB, x, high), constant(1));
        return apply(bench, path, OP_SHR, apply(bench, path, OP_ADD, half, high),
                     constant(shift - 1));
    }
    if (form == 2) {
        const Pair narrow = constant((1U << (shift + 9)) / divisor + 1);
        return apply(bench, path, OP_SHR, apply(bench, path, OP_MUL, x, narrow),
                     constant(shift + 9));
    }
    if (factor.word > INT32_MAX)
        high = apply(bench, path, OP_ADD, high, x);
    const Pair floor = apply(bench, path, OP_SAR, high, constant(shift));
    return form == 3
               ? apply(bench, path, OP_SUB, floor, apply(bench, path, OP_SAR, x, constant(31)))
               : apply(bench, path, OP_ADD, floor, apply(bench, path, OP_SHR, high, constant(31)));
}

static Pair remainder_by(const Bench *bench, Path *path, Pair x, Pair quotient, Pair divisor)
{
    return apply(bench, path, OP_SUB, x, apply(bench, path, OP_MUL, quotient, divisor));
}

static Pair any_result(const Bench *bench, Path *path)
{
    static const Op common[] = { OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_AND, OP_OR, OP_XOR, OP_LTU };
    const Pair x = any_register(bench, path);
    const Pair y = any_operand(bench, path);
    const uint32_t divisor = 3 + below(bench, 30);
    switch (below(bench, 12)) {
    case 0:
        return apply(bench, path, (Op)below(bench, OP_SEXT), y, x);
    case 1:
        return apply(bench, path, (Op)below(bench, OP_SEXT), x, y);
    case 2:
        return apply(bench, path, OP_SEXT, x, constant(8U << below(bench, 2)));
    case 3:
        return apply(bench, path, OP_AND, x, constant(word_mask(1U << below(bench, 5))));
    case 4:
        return apply(bench, path, (Op)(OP_SHL + below(bench, 3)), x, constant(1 + below(bench, 3)));
    case 5:
        return apply(bench, path, OP_AND, x, apply(bench, path, OP_ADD, x, constant(~0U)));
    case 6:
        return remainder_by(bench, path, x,
                            divide(bench, path, x, divisor, below(bench, 6), below(bench, 5)),
                            constant(divisor));
    case 7:
        return remainder_by(bench, path, x,
                            apply(bench, path, (Op)(OP_DIV + below(bench, 2)), x, y), y);
    default:
        return apply(bench, path, common[below(bench, G_N_ELEMENTS(common))], x, y);
    }
}

static void check(const Bench *bench, const Path *path)
{
    for (int a = 0; path->real && a < REGISTERS; a++) {
        if (!range_contains(knowledge_range(&path->known, path->values[a]), path->words[a]))
            fail_msg("trial %d lost the value %#" PRIx32, bench->trial, path->words[a]);
        for (int b = 0; b < a; b++) {
            const Linear gap = linear_difference(path->values[a], path->values[b]);
            if (!range_contains(knowledge_sum_range(&path->known, &gap),
                                path->words[a] - path->words[b]))
                fail_msg("trial %d lost a difference", bench->trial);
        }
    }
}

static void run(const Bench *bench, Path *path, uint32_t steps, int nesting);

static void join(const Bench *bench, Path *joined, const Path *a, const Path *b)
{
    *joined = a->real ? *a : *b;
    knowledge_join(&joined->known, &a->known, &b->known);
    Joiner joiner;
    joiner_start(&joiner, bench->terms, &a->known, &b->known, &joined->known);
    for (int i = 0; i < REGISTERS; i++)
        joined->values[i] = joiner_join(&joiner, a->values[i], b->values[i], 0);
}

static void branch(const Bench *bench, Path *path, int nesting)
{
    const Pair a = any_register(bench, path);
    const Pair b = any_operand(bench, path);
    const Op test = (Op)below(bench, OP_GEU + 1);
    const Condition condition =
        condition_normalized(bench->terms, &path->known, (Condition){ test, a.value, b.value });
    const uint32_t taken = op_apply(test, a.word, b.word);
    Path sides[2] = { *path, *path };
    bool possible[2];
    for (uint32_t side = 0; side < 2; side++) {
        sides[side].real &= side == taken;
        possible[side] =
            range_contains(knowledge_test(bench->terms, &path->known, condition), side) &&
            knowledge_assume(bench->terms, &sides[side].known,
                             side ? condition : condition_negated(condition));
        if (sides[side].real && !possible[side])
            fail_msg("trial %d ruled out the way that the run takes", bench->trial);
        if (possible[side])
            run(bench, &sides[side], below(bench, 3), nesting + 1);
    }
    if (possible[0] && possible[1] && below(bench, 2))
        join(bench, path, &sides[0], &sides[1]);
    else if (possible[taken])
        *path = sides[taken];
}

static void run(const Bench *bench, Path *path, uint32_t steps, int nesting)
{
    for (check(bench, path); steps-- > 0; check(bench, path)) {
        const uint32_t index = below(bench, REGISTERS);
        if (nesting < MAX_NESTING && below(bench, 3) == 0) {
            branch(bench, path, nesting);
        } else {
            const Pair result =
                below(bench, 8) ? any_result(bench, path) : any_operand(bench, path);
            path->values[index] = result.value;
            path->words[index] = result.word;
        }
    }
}

static const Image *any_image(Arena *arena)
{
    return test_load_image(arena, "tests/reference/elf/listwalk.rv32im-O2.elf");
}

static void no_step_loses_the_real_value(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) lasting = arena_new();
    const Image *image = any_image(lasting);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(Arena) arena = arena_new();
        const Bench bench = { random, terms_new(arena, image), trial };
        Path path = { .real = true };
        for (int i = 0; i < REGISTERS; i++) {
            path.words[i] = any_word(&bench);
            const Range near =
                range_between(path.words[i] - below(&bench, 40), path.words[i] + below(&bench, 40));
            path.values[i] = term_input(bench.terms, below(&bench, 3) ? range_any() : near, 0);
        }
        run(&bench, &path, STEPS, 0);
    }
}

static void remainders_by_multiplication_are_exact(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint32_t divisor, shift, form, most;
    } cases[] = { { 10, 3, 0, ~0U }, { 641, 0, 0, ~0U }, { 7, 3, 1, ~0U }, { 10, 2, 2, 255 },
                  { 10, 2, 3, ~0U }, { 7, 2, 3, ~0U },   { 7, 2, 4, ~0U }, { 10, 2, 3, 1000 } };
    g_autoptr(Arena) arena = arena_new();
    const Bench bench = { .terms = terms_new(arena, any_image(arena)) };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Path path = { 0 };
        const Pair x = { term_input(bench.terms, range_between(0, cases[i].most), 0), 0 };
        const uint32_t divisor = cases[i].divisor;
        const Pair quotient = divide(&bench, &path, x, divisor, cases[i].shift, cases[i].form);
        const Range range = knowledge_range(
            &path.known, remainder_by(&bench, &path, x, quotient, constant(divisor)).value);
        const bool may_be_negative = cases[i].form >= 3 && cases[i].most > INT32_MAX;
        assert_int_equal(range_smin(range), may_be_negative ? 1 - (int32_t)divisor : 0);
        assert_int_equal(range_smax(range), divisor - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_step_loses_the_real_value),
        cmocka_unit_test(remainders_by_multiplication_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
