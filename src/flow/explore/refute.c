#include "flow/explore/refute.h"

/* Operations further down than this are left unknown. */
enum { MAX_DEPTH = 4, MAX_TERMS = 24, TRIALS = 48 };

/* Steps are numbered by the order of discovery, so that the same question about other atoms,
 * as in the next pass of a loop, comes out as the same bytes. */
typedef struct {
    GArray *steps;
    uint32_t count;
    struct {
        const Term *atom;
        uint32_t step;
    } seen[MAX_TERMS];
} Question;

static uint32_t emit(Question *q, SmtStep step)
{
    return g_array_append_val(q->steps, step)->len - 1;
}

static uint32_t emit_constant(Question *q, uint32_t word)
{
    return emit(q, (SmtStep){ SMT_CONSTANT, 0, word, 0 });
}

static uint32_t emit_with(Question *q, Op op, uint32_t a, uint32_t word)
{
    return emit(q, (SmtStep){ SMT_OPERATOR, op, a, emit_constant(q, word) });
}

static uint32_t emit_unknown(Question *q, Range range)
{
    uint32_t step = emit(q, (SmtStep){ SMT_UNKNOWN, 0, 0, 0 });
    if (range.span < UINT32_MAX) {
        uint32_t offset = emit_with(q, OP_SUB, step, range.lo);
        emit(q, (SmtStep){ SMT_ASSERT, OP_GEU, emit_constant(q, range.span), offset });
    }
    return step;
}

/* Products and quotients cost the solver far more than its count of steps admits. */
static bool is_spelt_out(const Term *atom)
{
    return atom->kind == TERM_OPERATION && (atom->op < OP_MUL || atom->op > OP_REMU ||
                                            (atom->op >= OP_DIV && !atom->operands[1].term));
}

static uint32_t emit_value(Question *q, Value value, int depth);

static uint32_t emit_atom(Question *q, const Term *atom, int depth)
{
    for (uint32_t i = 0; i < q->count; i++)
        if (q->seen[i].atom == atom)
            return q->seen[i].step;
    uint32_t step = 0;
    if (is_spelt_out(atom) && depth < MAX_DEPTH && q->count < MAX_TERMS) {
        uint32_t a = emit_value(q, atom->operands[0], depth + 1);
        uint32_t b = emit_value(q, atom->operands[1], depth + 1);
        step = emit(q, (SmtStep){ SMT_OPERATOR, atom->op, a, b });
    } else {
        step = emit_unknown(q, atom->range);
    }
    if (q->count < MAX_TERMS) {
        q->seen[q->count].atom = atom;
        q->seen[q->count++].step = step;
    }
    return step;
}

static uint32_t emit_value(Question *q, Value value, int depth)
{
    Linear sum = linear_of(value);
    uint32_t total = emit_constant(q, sum.constant);
    for (uint32_t i = 0; i < sum.count; i++) {
        uint32_t size = word_magnitude(sum.factors[i]);
        uint32_t part = emit_atom(q, sum.atoms[i], depth);
        if (size != 1)
            part = emit_with(q, OP_MUL, part, size);
        total = emit(
            q, (SmtStep){ SMT_OPERATOR, size == sum.factors[i] ? OP_ADD : OP_SUB, total, part });
    }
    return total;
}

static void emit_condition(Question *q, Condition condition)
{
    uint32_t a = emit_value(q, condition.a, 0);
    uint32_t b = emit_value(q, condition.b, 0);
    emit(q, (SmtStep){ SMT_ASSERT, condition.test, a, b });
}

static uint64_t support_of(Condition condition)
{
    return (condition.a.term ? condition.a.term->support : 0) |
           (condition.b.term ? condition.b.term->support : 0);
}

/* A word near one of the question's constants, or any word. */
static uint32_t likely_word(const GArray *steps, uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    uint32_t random = (uint32_t)(*seed >> 32);
    const SmtStep *step = &g_array_index(steps, SmtStep, (random >> 8) % steps->len);
    if (step->kind == SMT_CONSTANT)
        return step->a + random % 3 - 1;
    return op_apply(random & 32 ? OP_SAR : OP_SHR, random * 0x9e3779b1U, random);
}

/* Most questions have an answer that a few guesses find, at far less than the solver's cost. */
static bool has_easy_answer(const GArray *steps)
{
    g_autofree uint32_t *values = g_new0(uint32_t, steps->len);
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        guint i = 0;
        for (; i < steps->len; i++) {
            const SmtStep *step = &g_array_index(steps, SmtStep, i);
            values[i] = step->kind == SMT_CONSTANT ? step->a
                        : step->kind == SMT_UNKNOWN
                            ? likely_word(steps, &seed)
                            : op_apply(step->op, values[step->a], values[step->b]);
            if (step->kind == SMT_ASSERT && !values[i])
                break;
        }
        if (i == steps->len)
            return true;
    }
    return false;
}

bool refute_condition(SmtSolver *solver, const Condition *earlier, size_t count,
                      Condition condition)
{
    uint64_t support = support_of(condition);
    uint32_t related = 0;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            if (support_of(earlier[i]) & support) {
                related |= 1U << i;
                support |= support_of(earlier[i]);
            }
        }
    }
    if (!related || !smt_may_answer(solver))
        return false;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(SmtStep));
    Question q;
    q.steps = steps;
    q.count = 0;
    emit_condition(&q, condition);
    for (size_t i = 0; i < count; i++)
        if (related & 1U << i)
            emit_condition(&q, earlier[i]);
    return !has_easy_answer(steps) &&
           smt_is_impossible(solver, (const SmtStep *)steps->data, steps->len);
}
