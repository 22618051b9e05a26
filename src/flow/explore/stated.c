/* Annotations that speak of the running program's values. */
#include "flow/domain/access.h"
#include "flow/explore/explorer.h"

static Site site_of(Explorer *x, const Frame *frame, State *state, const BindExpr *load)
{
    return access_site(&x->machine, state, stated_evaluate(x, frame, state, load->a), load->bytes);
}

Value stated_evaluate(Explorer *x, const Frame *frame, State *state, const BindExpr *expr)
{
    switch (expr->kind) {
    case BIND_CONSTANT:
        return value_constant(expr->constant);
    case BIND_REGISTER:
        return state_read(&x->machine, state, expr->reg);
    case BIND_FRAME:
        return value_plus(frame->user.entry_sp, expr->constant);
    case BIND_LOAD: {
        Site site = site_of(x, frame, state, expr);
        return access_load(&x->machine, state, &site, expr->is_signed);
    }
    default: {
        Value a = stated_evaluate(x, frame, state, expr->a);
        Value b = expr->b ? stated_evaluate(x, frame, state, expr->b) : value_constant(0);
        return value_apply(x->machine.terms, &state->known, expr->op, a, b);
    }
    }
}

bool stated_assume(Explorer *x, const Frame *frame, State *state, const BindValue *values,
                   size_t count)
{
    for (const BindValue *stated = values; stated < values + count; stated++) {
        Value value = stated_evaluate(x, frame, state, stated->place);
        Linear sum = linear_of(value);
        bool redundant = range_includes(stated->range, knowledge_range(&state->known, value));
        if (!knowledge_pin(x->machine.terms, &state->known, &sum, stated->range))
            return false;
        explorer_judge(x, stated->fact, redundant ? BIND_REDUNDANT : BIND_NEEDED, NULL);
    }
    return true;
}
