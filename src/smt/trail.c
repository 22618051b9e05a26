/* Terms are kept in the order in which they were made, so what a recent unknown affects is a short
 * tail of them. A question frees a few unknowns and holds only that part: the rest are constants.
 */
#include "smt/trail.h"

#include <string.h>

#include "smt/encode.h"

enum {
    TERM_UNKNOWN = OP_SELECT + 1,
    COUNTED_BITS = 8, /* trying every value of so few is quicker than asking */
    STEPS_PER_QUESTION = 150000,
    WORK_PER_STEP = 60,
    WORK_PER_QUESTION = 100000,
    WORK_PER_FORMULA_TERM = 2000,
    MAX_FORMULA_TERMS = 6000,
};

typedef struct {
    uint8_t op;   /* an operator, OP_SELECT or TERM_UNKNOWN */
    uint8_t bits; /* of an unknown */
    bool pinned;
    bool loose, needed; /* in the question at hand: it may change; a pinned term rests on it */
    TrailWord operands[3];
    uint32_t value;
    uint32_t newest; /* of the unknowns that it depends on */
    Z3_ast formula;
} Term;

struct Trail {
    GArray *terms;
    GArray *loose, *freed; /* indices of terms, ascending */
    TrailEffort effort;
    Z3_context z3; /* NULL until it is needed */
    Z3_solver solver;
    uint64_t solver_steps;
};

static Term *term_at(const Trail *trail, uint32_t index)
{
    return &g_array_index(trail->terms, Term, index);
}

static Term *listed(const Trail *trail, const GArray *list, guint position)
{
    return term_at(trail, g_array_index(list, uint32_t, position));
}

static void stop(gpointer object)
{
    const Trail *trail = object;
    if (trail->z3) {
        Z3_solver_dec_ref(trail->z3, trail->solver);
        Z3_del_context(trail->z3);
    }
}

Trail *trail_new(Arena *arena)
{
    Trail *trail = ARENA_NEW(arena, Trail, 1);
    trail->terms = arena_array(arena, sizeof(Term));
    trail->loose = arena_array(arena, sizeof(uint32_t));
    trail->freed = arena_array(arena, sizeof(uint32_t));
    g_array_append_vals(trail->terms, &(Term){ 0 }, 1);
    return arena_adopt(arena, trail, stop);
}

uint32_t trail_value(const Trail *trail, TrailWord word)
{
    return word.term ? term_at(trail, word.term)->value : word.constant;
}

TrailEffort trail_effort(const Trail *trail)
{
    return trail->effort;
}

/* ---- Terms ---- */

static uint32_t evaluate(const Trail *trail, const Term *term)
{
    if (term->op == TERM_UNKNOWN)
        return term->value;
    const uint32_t a = trail_value(trail, term->operands[0]);
    const uint32_t b = trail_value(trail, term->operands[1]);
    if (term->op == OP_SELECT)
        return trail_value(trail, term->operands[2]) ? a : b;
    return op_apply(term->op, a, b);
}

static TrailWord add(Trail *trail, Term term)
{
    term.value = evaluate(trail, &term);
    for (size_t i = 0; i < G_N_ELEMENTS(term.operands); i++)
        term.newest = MAX(term.newest, term_at(trail, term.operands[i].term)->newest);
    if (term.newest == 0)
        return trail_constant(term.value);
    g_array_append_val(trail->terms, term);
    trail->effort.work += 8;
    return (TrailWord){ .term = trail->terms->len - 1 };
}

/* What is pinned can no longer change, and need not burden what is made of it. */
static TrailWord settled(const Trail *trail, TrailWord word)
{
    return term_at(trail, word.term)->pinned ? trail_constant(trail_value(trail, word)) : word;
}

TrailWord trail_unknown(Trail *trail, uint32_t bits, uint32_t first_value)
{
    return add(trail, (Term){ .op = TERM_UNKNOWN,
                              .bits = (uint8_t)bits,
                              .value = first_value,
                              .newest = trail->terms->len });
}

TrailWord trail_apply(Trail *trail, Op op, TrailWord a, TrailWord b)
{
    a = settled(trail, a);
    b = settled(trail, b);
    if (!a.term && !b.term)
        return trail_constant(op_apply(op, a.constant, b.constant));
    if (!b.term && b.constant == 0 && op >= OP_ADD && op <= OP_ROR)
        return op == OP_AND ? b : a;
    if (!a.term && a.constant == 0 && (op == OP_ADD || op == OP_OR))
        return b;
    return add(trail, (Term){ .op = (uint8_t)op, .operands = { a, b } });
}

TrailWord trail_select(Trail *trail, TrailWord condition, TrailWord a, TrailWord b)
{
    condition = settled(trail, condition);
    if (!condition.term)
        return condition.constant ? a : b;
    return add(trail, (Term){ .op = OP_SELECT, .operands = { a, b, condition } });
}

uint32_t trail_pin(Trail *trail, TrailWord word)
{
    if (word.term)
        term_at(trail, word.term)->pinned = true;
    return trail_value(trail, word);
}

/* ---- The part that a question is about ---- */

/* Frees the latest `count` unknowns that the goal depends on. */
static void free_unknowns(Trail *trail, uint32_t goal, guint count)
{
    g_autofree bool *reached = count > 1 ? g_new0(bool, goal + 1) : NULL;
    g_array_set_size(trail->freed, 0);
    if (!reached) {
        g_array_append_val(trail->freed, term_at(trail, goal)->newest);
        return;
    }
    reached[goal] = true;
    for (uint32_t index = goal; index > 0 && trail->freed->len < count; index--) {
        const Term *term = term_at(trail, index);
        trail->effort.work++;
        if (!reached[index] || term->pinned)
            continue;
        if (term->op == TERM_UNKNOWN)
            g_array_prepend_val(trail->freed, index);
        for (size_t i = 0; i < G_N_ELEMENTS(term->operands); i++)
            reached[term->operands[i].term] = true;
    }
}

/* Lists the terms that may change with them, and returns how many of those the question needs. */
static guint loosen(Trail *trail, uint32_t goal)
{
    for (guint i = 0; i < trail->freed->len; i++)
        listed(trail, trail->freed, i)->loose = true;
    const uint32_t first = g_array_index(trail->freed, uint32_t, 0);
    for (uint32_t index = first; index < trail->terms->len; index++) {
        Term *term = term_at(trail, index);
        for (size_t i = 0; i < G_N_ELEMENTS(term->operands); i++)
            term->loose |= term_at(trail, term->operands[i].term)->loose;
        term->needed = term->loose && (term->pinned || index == goal);
        if (term->loose)
            g_array_append_val(trail->loose, index);
    }
    trail->effort.work += 2 * (uint64_t)(trail->terms->len - first);
    guint needed = 0;
    for (guint position = trail->loose->len; position-- > 0;) {
        const Term *term = listed(trail, trail->loose, position);
        needed += term->needed;
        for (size_t i = 0; term->needed && i < G_N_ELEMENTS(term->operands); i++)
            term_at(trail, term->operands[i].term)->needed = true;
    }
    return needed;
}

/* Brings every term up to date with the unknowns, and ends the question. */
static void fasten(Trail *trail)
{
    for (guint position = 0; position < trail->loose->len; position++) {
        Term *term = listed(trail, trail->loose, position);
        term->value = evaluate(trail, term);
        term->loose = false;
    }
    g_array_set_size(trail->loose, 0);
}

/* ---- Answering it ---- */

static bool count_through(Trail *trail, const Term *goal, uint32_t wanted)
{
    Term *unknown = listed(trail, trail->freed, 0);
    const uint32_t first = unknown->value;
    for (uint32_t change = 1; !unknown->pinned && change >> unknown->bits == 0; change++) {
        unknown->value = first ^ change;
        bool holds = true;
        for (guint position = 1; holds && position < trail->loose->len; position++) {
            Term *term = listed(trail, trail->loose, position);
            const uint32_t value = evaluate(trail, term);
            holds = !term->pinned || value == term->value;
            term->value = holds ? value : term->value;
            trail->effort.work += 2;
        }
        if (holds && goal->value == wanted)
            return true;
    }
    unknown->value = first;
    return false;
}

static void start(Trail *trail)
{
    Z3_context z3 = trail->z3 = encode_new_context(true);
    trail->solver = Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, trail->solver);
    encode_set_limit(z3, trail->solver, STEPS_PER_QUESTION);
}

static Z3_ast formula_of(const Trail *trail, TrailWord word)
{
    const Term *term = term_at(trail, word.term);
    return term->loose ? term->formula : encode_constant(trail->z3, trail_value(trail, word));
}

static Z3_ast encode_term(const Trail *trail, const Term *term, guint position)
{
    Z3_context z3 = trail->z3;
    if (term->op == TERM_UNKNOWN) {
        Z3_ast bits =
            Z3_mk_const(z3, Z3_mk_int_symbol(z3, (int)position), Z3_mk_bv_sort(z3, term->bits));
        return term->bits < 32 ? Z3_mk_zero_ext(z3, 32U - term->bits, bits) : bits;
    }
    Z3_ast a = formula_of(trail, term->operands[0]);
    Z3_ast b = formula_of(trail, term->operands[1]);
    if (term->op != OP_SELECT)
        return encode_apply(z3, term->op, a, b);
    return Z3_mk_ite(z3, Z3_mk_eq(z3, formula_of(trail, term->operands[2]), encode_constant(z3, 0)),
                     b, a);
}

static void take_model(const Trail *trail)
{
    Z3_context z3 = trail->z3;
    Z3_model model = Z3_solver_get_model(z3, trail->solver);
    Z3_model_inc_ref(z3, model);
    for (guint i = 0; i < trail->freed->len; i++) {
        Term *unknown = listed(trail, trail->freed, i);
        Z3_ast value = NULL;
        unsigned word = 0;
        if (unknown->needed && Z3_model_eval(z3, model, unknown->formula, true, &value) &&
            Z3_get_numeral_uint(z3, value, &word))
            unknown->value = word;
    }
    Z3_model_dec_ref(z3, model);
}

static void charge_solver(Trail *trail)
{
    Z3_context z3 = trail->z3;
    Z3_stats stats = Z3_solver_get_statistics(z3, trail->solver);
    Z3_stats_inc_ref(z3, stats);
    for (unsigned i = 0; i < Z3_stats_size(z3, stats); i++) {
        if (strcmp(Z3_stats_get_key(z3, stats, i), "rlimit count") != 0 ||
            !Z3_stats_is_uint(z3, stats, i))
            continue;
        const uint64_t steps = Z3_stats_get_uint_value(z3, stats, i);
        trail->effort.work += WORK_PER_STEP * (steps - MIN(steps, trail->solver_steps));
        trail->solver_steps = steps;
    }
    Z3_stats_dec_ref(z3, stats);
    trail->effort.work += WORK_PER_QUESTION;
    trail->effort.questions++;
}

static Z3_lbool ask(Trail *trail, const Term *goal, uint32_t wanted)
{
    if (!trail->z3)
        start(trail);
    Z3_context z3 = trail->z3;
    Z3_solver_push(z3, trail->solver);
    for (guint position = 0; position < trail->loose->len; position++) {
        Term *term = listed(trail, trail->loose, position);
        if (!term->needed)
            continue;
        term->formula = encode_term(trail, term, position);
        trail->effort.work += WORK_PER_FORMULA_TERM;
        if (term->pinned || term == goal)
            Z3_solver_assert(z3, trail->solver,
                             Z3_mk_eq(z3, term->formula,
                                      encode_constant(z3, term == goal ? wanted : term->value)));
    }
    const Z3_lbool answer = Z3_solver_check(z3, trail->solver);
    if (answer == Z3_L_TRUE)
        take_model(trail);
    charge_solver(trail);
    Z3_solver_pop(z3, trail->solver, 1);
    return answer;
}

bool trail_steer(Trail *trail, TrailWord word, uint32_t value)
{
    static const guint widths[] = { 1, 4, 64 };
    const Term *goal = term_at(trail, word.term);
    Z3_lbool answer = word.term && !goal->pinned ? Z3_L_FALSE : Z3_L_UNDEF;
    guint tried = 0;
    for (size_t i = 0;
         i < G_N_ELEMENTS(widths) && answer == Z3_L_FALSE && trail_value(trail, word) != value;
         i++) {
        free_unknowns(trail, word.term, widths[i]);
        if (trail->freed->len <= tried)
            break;
        tried = trail->freed->len;
        if (loosen(trail, word.term) > MAX_FORMULA_TERMS)
            answer = Z3_L_UNDEF;
        else if (tried == 1 && listed(trail, trail->freed, 0)->bits <= COUNTED_BITS)
            count_through(trail, goal, value);
        else
            answer = ask(trail, goal, value);
        fasten(trail);
    }
    return trail_value(trail, word) == value;
}
