#include "smt/formula.h"

#include <string.h>

#include "smt/encode.h"

enum { NODE_CONSTANT = OP_SELECT + 1, NODE_UNKNOWN };

/* The solver does not count the work of turning words into gates, so that is counted here. */
enum { STEPS_PER_ADDER = 300, MAX_ADDERS = 4000 };
enum { GUESSES = 100 };

typedef struct {
    uint32_t op;      /* an operator, OP_SELECT or one of the above */
    Word operands[3]; /* of a constant: its value; of an unknown: its own number */
} Meaning;

typedef struct {
    Meaning meaning;
    Word word;
    bool is_truth; /* it is 0 or 1 */
    Z3_ast term;   /* a truth value if `is_truth`; NULL until a question needs it */
} Node;

struct Formula {
    Arena *arena;
    GPtrArray *nodes;
    GHashTable *by_meaning;
    Z3_context z3; /* NULL until the first question */
    Z3_solver solver;
};

static guint hash_meaning(gconstpointer key)
{
    const Meaning *m = key;
    return ((m->op * 1021 + m->operands[0]) * 8191 + m->operands[1]) * 131 + m->operands[2];
}

static gboolean same_meaning(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Meaning)) == 0;
}

static Node *node_of(const Formula *formula, Word word)
{
    return g_ptr_array_index(formula->nodes, word);
}

static Word intern(Formula *formula, Meaning meaning, bool is_truth)
{
    Node *node = g_hash_table_lookup(formula->by_meaning, &meaning);
    if (!node) {
        node = ARENA_NEW(formula->arena, Node, 1);
        *node = (Node){ meaning, formula->nodes->len, is_truth, NULL };
        g_ptr_array_add(formula->nodes, node);
        g_hash_table_insert(formula->by_meaning, &node->meaning, node);
    }
    return node->word;
}

static void stop(gpointer object)
{
    Formula *formula = object;
    Z3_solver_dec_ref(formula->z3, formula->solver);
    Z3_del_context(formula->z3);
}

Formula *formula_new(Arena *arena)
{
    Formula *formula = ARENA_NEW(arena, Formula, 1);
    *formula = (Formula){ arena, arena_ptr_array(arena),
                          arena_hash_table(arena, hash_meaning, same_meaning), NULL, NULL };
    formula_constant(formula, 0);
    formula_constant(formula, 1);
    return formula;
}

uint32_t formula_size(const Formula *formula)
{
    return formula->nodes->len;
}

/* ---- Building ---- */

Word formula_constant(Formula *formula, uint32_t value)
{
    return intern(formula, (Meaning){ NODE_CONSTANT, { value } }, value <= 1);
}

Word formula_unknown(Formula *formula)
{
    return intern(formula, (Meaning){ NODE_UNKNOWN, { formula->nodes->len } }, false);
}

Word formula_base(const Formula *formula, Word word, uint32_t *offset)
{
    const Meaning *meaning = &node_of(formula, word)->meaning;
    *offset = 0;
    if (meaning->op == NODE_CONSTANT) {
        *offset = meaning->operands[0];
        return WORD_FALSE;
    }
    if (meaning->op == OP_ADD && formula_base(formula, meaning->operands[1], offset) == WORD_FALSE)
        return meaning->operands[0];
    *offset = 0;
    return word;
}

/* A sum keeps its constant outermost, so that addresses can be told apart. */
static Word sum(Formula *formula, Op op, Word a, Word b)
{
    uint32_t offsets[2];
    Word base = formula_base(formula, a, &offsets[0]);
    Word other = formula_base(formula, b, &offsets[1]);
    if (op == OP_SUB && base == other)
        base = WORD_FALSE;
    else if (op == OP_ADD && base == WORD_FALSE)
        base = other;
    else if (base == other) /* The solver would multiply out a chain of such sums. */
        base = intern(formula, (Meaning){ OP_SHL, { base, WORD_TRUE } }, false);
    else if (other != WORD_FALSE)
        base = intern(formula, (Meaning){ op, { base, other } }, false);
    Word offset = formula_constant(formula, op_apply(op, offsets[0], offsets[1]));
    return base == WORD_FALSE     ? offset
           : offset == WORD_FALSE ? base
                                  : intern(formula, (Meaning){ OP_ADD, { base, offset } }, false);
}

static Word logic(Formula *formula, Op op, Word a, Word b)
{
    Word first = MIN(a, b);
    Word second = MAX(a, b);
    bool is_truth = node_of(formula, a)->is_truth && node_of(formula, b)->is_truth;
    if (first == WORD_FALSE)
        return op == OP_AND ? first : second;
    if (first == second)
        return op == OP_XOR ? WORD_FALSE : first;
    if (first == WORD_TRUE && is_truth && op != OP_XOR)
        return op == OP_AND ? second : first;
    return intern(formula, (Meaning){ op, { first, second } }, is_truth);
}

Word formula_apply(Formula *formula, Op op, Word a, Word b)
{
    const Node *left = node_of(formula, a);
    const Node *right = node_of(formula, b);
    if (left->meaning.op == NODE_CONSTANT && right->meaning.op == NODE_CONSTANT)
        return formula_constant(
            formula, op_apply(op, left->meaning.operands[0], right->meaning.operands[0]));
    if (op == OP_ADD || op == OP_SUB)
        return sum(formula, op, a, b);
    if (op == OP_AND || op == OP_OR || op == OP_XOR)
        return logic(formula, op, a, b);
    if (op <= OP_NE && left->is_truth && b == WORD_FALSE)
        return logic(formula, OP_XOR, a, op == OP_EQ ? WORD_TRUE : WORD_FALSE);
    if (op >= OP_LTU && op <= OP_GEU && left->is_truth && right->is_truth)
        return logic(formula, OP_XOR,
                     logic(formula, OP_AND, logic(formula, OP_XOR, a, WORD_TRUE), b),
                     op == OP_GEU ? WORD_TRUE : WORD_FALSE);
    return intern(formula, (Meaning){ op, { a, b } }, op_is_comparison(op));
}

Word formula_select(Formula *formula, Word condition, Word a, Word b)
{
    if (a == b || node_of(formula, condition)->meaning.op == NODE_CONSTANT)
        return condition == WORD_FALSE ? b : a;
    return intern(formula, (Meaning){ OP_SELECT, { condition, a, b } },
                  node_of(formula, a)->is_truth && node_of(formula, b)->is_truth);
}

/* ---- Asking ---- */

static Z3_ast as_word(const Formula *formula, Word word)
{
    const Node *node = node_of(formula, word);
    Z3_context z3 = formula->z3;
    return node->is_truth
               ? Z3_mk_ite(z3, node->term, encode_constant(z3, 1), encode_constant(z3, 0))
               : node->term;
}

static Z3_ast as_truth(const Formula *formula, Word word)
{
    const Node *node = node_of(formula, word);
    Z3_context z3 = formula->z3;
    return node->is_truth ? node->term : encode_test(z3, OP_NE, node->term, encode_constant(z3, 0));
}

/* They cost the solver far more than its count of steps admits. */
static bool is_left_unknown(const Formula *formula, const Meaning *meaning)
{
    if (meaning->op < OP_MUL || meaning->op > OP_REMU)
        return meaning->op == NODE_UNKNOWN;
    return node_of(formula, meaning->operands[1])->meaning.op != NODE_CONSTANT &&
           (meaning->op >= OP_DIV ||
            node_of(formula, meaning->operands[0])->meaning.op != NODE_CONSTANT);
}

static uint32_t count_operands(const Formula *formula, const Meaning *meaning)
{
    if (meaning->op == NODE_CONSTANT || is_left_unknown(formula, meaning))
        return 0;
    return meaning->op == OP_SELECT ? 3 : 2;
}

static Z3_ast encode_node(const Formula *formula, const Node *node)
{
    Z3_context z3 = formula->z3;
    const uint32_t op = node->meaning.op;
    const Word *operands = node->meaning.operands;
    if (op == NODE_CONSTANT && node->is_truth)
        return operands[0] ? Z3_mk_true(z3) : Z3_mk_false(z3);
    if (op == NODE_CONSTANT)
        return encode_constant(z3, operands[0]);
    if (is_left_unknown(formula, &node->meaning))
        return Z3_mk_const(z3, Z3_mk_int_symbol(z3, (int)node->word), Z3_mk_bv_sort(z3, 32));
    Z3_ast (*const as_operand)(const Formula *, Word) =
        node->is_truth && op > OP_GEU ? as_truth : as_word;
    if (op == OP_SELECT)
        return Z3_mk_ite(z3, as_truth(formula, operands[0]), as_operand(formula, operands[1]),
                         as_operand(formula, operands[2]));
    const Z3_ast pair[] = { as_operand(formula, operands[0]), as_operand(formula, operands[1]) };
    if (!node->is_truth)
        return encode_apply(z3, (Op)op, pair[0], pair[1]);
    if (op <= OP_GEU)
        return encode_test(z3, (Op)op, pair[0], pair[1]);
    return op == OP_XOR ? Z3_mk_xor(z3, pair[0], pair[1])
                        : (op == OP_AND ? Z3_mk_and : Z3_mk_or)(z3, 2, pair);
}

/* Its gates, in units of a word's adder. */
static uint32_t count_adders(const Formula *formula, const Node *node)
{
    const uint32_t op = node->meaning.op;
    if (count_operands(formula, &node->meaning) == 0 || (node->is_truth && op > OP_GEU))
        return 0;
    if (op >= OP_SHL && op <= OP_ROR)
        return node_of(formula, node->meaning.operands[1])->meaning.op == NODE_CONSTANT ? 1 : 4;
    if (op >= OP_MULH && op <= OP_REMU)
        return 64;
    return op == OP_MUL || (op >= OP_CLZ && op <= OP_POPCOUNT) ? 24 : 1;
}

/* Encodes all that a word depends on, unless that is too much for `*steps`, and pays for it.
 * Operands come before what uses them, so two sweeps do for any depth. */
static bool encode_up_to(const Formula *formula, Word word, uint32_t *steps)
{
    g_autofree bool *needed = g_new0(bool, word + 1);
    uint64_t adders = 0;
    needed[word] = true;
    for (Word w = word + 1; w-- > 0;) {
        const Node *node = node_of(formula, w);
        adders += needed[w] ? count_adders(formula, node) : 0;
        for (uint32_t i = 0; needed[w] && i < count_operands(formula, &node->meaning); i++)
            needed[node->meaning.operands[i]] = true;
    }
    if (adders > MAX_ADDERS || adders * STEPS_PER_ADDER >= *steps)
        return false;
    *steps -= (uint32_t)adders * STEPS_PER_ADDER;
    for (Word w = 0; w <= word; w++)
        if (needed[w] && !node_of(formula, w)->term)
            node_of(formula, w)->term = encode_node(formula, node_of(formula, w));
    return true;
}

/* Most words that can be other than 0 are so for some guess, which costs next to nothing. */
static bool holds_for_a_guess(const Formula *formula, Word word)
{
    g_autofree uint32_t *values = g_new0(uint32_t, word + 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    for (int guess = 0; guess < GUESSES && !values[word]; guess++) {
        for (Word w = 0; w <= word; w++) {
            const Meaning *m = &node_of(formula, w)->meaning;
            const Word *from = m->operands;
            if (m->op == NODE_CONSTANT) {
                values[w] = from[0];
            } else if (is_left_unknown(formula, m)) {
                const uint32_t bits = g_rand_int(random);
                values[w] = guess % 2 ? bits : op_apply(OP_SAR, bits, g_rand_int(random));
            } else if (m->op == OP_SELECT) {
                values[w] = values[from[0]] ? values[from[1]] : values[from[2]];
            } else {
                values[w] = op_apply((Op)m->op, values[from[0]], values[from[1]]);
            }
        }
    }
    return values[word] != 0;
}

static void start(Formula *formula)
{
    static const char *const tactics[] = { "simplify", "bit-blast", "sat" };
    Z3_context z3 = formula->z3 = encode_new_context(false);
    Z3_tactic chain = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(tactics); i++) {
        Z3_tactic next = Z3_mk_tactic(z3, tactics[i]);
        Z3_tactic_inc_ref(z3, next);
        if (chain) {
            Z3_tactic both = Z3_tactic_and_then(z3, chain, next);
            Z3_tactic_inc_ref(z3, both);
            Z3_tactic_dec_ref(z3, chain);
            Z3_tactic_dec_ref(z3, next);
            next = both;
        }
        chain = next;
    }
    formula->solver = Z3_mk_solver_from_tactic(z3, chain);
    Z3_solver_inc_ref(z3, formula->solver);
    Z3_tactic_dec_ref(z3, chain);
    arena_adopt(formula->arena, formula, stop);
}

static uint32_t steps_taken(const Formula *formula)
{
    Z3_context z3 = formula->z3;
    Z3_stats stats = Z3_solver_get_statistics(z3, formula->solver);
    Z3_stats_inc_ref(z3, stats);
    uint32_t steps = 0;
    for (unsigned i = 0; i < Z3_stats_size(z3, stats); i++)
        if (strcmp(Z3_stats_get_key(z3, stats, i), "rlimit count") == 0)
            steps = Z3_stats_get_uint_value(z3, stats, i);
    Z3_stats_dec_ref(z3, stats);
    return steps;
}

bool formula_is_never(Formula *formula, Word word, uint32_t *steps)
{
    if (node_of(formula, word)->meaning.op == NODE_CONSTANT || *steps == 0)
        return word == WORD_FALSE;
    if (holds_for_a_guess(formula, word))
        return false;
    if (!formula->z3)
        start(formula);
    if (!encode_up_to(formula, word, steps))
        return false;
    Z3_context z3 = formula->z3;
    Z3_solver_reset(z3, formula->solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "rlimit"), *steps);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    /* Flattening a sum that each pass of a loop adds to takes quadratic time. */
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "flat"), false);
    Z3_solver_set_params(z3, formula->solver, params);
    Z3_params_dec_ref(z3, params);

    Z3_solver_assert(z3, formula->solver, as_truth(formula, word));
    uint32_t before = steps_taken(formula);
    bool never =
        Z3_solver_check(z3, formula->solver) == Z3_L_FALSE && Z3_get_error_code(z3) == Z3_OK;
    *steps -= MIN(*steps, steps_taken(formula) - before);
    return never;
}
