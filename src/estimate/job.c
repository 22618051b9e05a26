#include "estimate/job.h"

#include <math.h>

Summary *job_callee(const Job *job, uint32_t block)
{
    const SurveyedBlock *found = &job->survey.blocks[block];
    Summary *callee =
        found->call == CALLS_KNOWN
            ? g_hash_table_lookup(job->estimator->summaries, GUINT_TO_POINTER(found->callee))
            : NULL;
    return callee && callee->done ? callee : NULL;
}

/* Pointers may be opaque and still differ by a known amount, so all are
 * tried at once; failing that, those that are not known stay the callee's. */
const Poly *job_with_arguments(const Job *job, const SurveyedBlock *call, const Poly *cost,
                               bool largest)
{
    const Symbols *symbols = job->estimator->symbols;
    const Poly *all = cost;
    const Poly *some = cost;
    for (size_t i = 0; cost && i < cost->count; i++) {
        for (size_t k = 0; k < POLY_MAX_DEGREE && cost->terms[i].symbols[k]; k++) {
            const SymbolId id = cost->terms[i].symbols[k];
            const Term *term = symbols_at(symbols, id);
            if (term->kind != TERM_ARGUMENT || term->function != call->callee)
                continue;
            const Poly *value = call->arguments[term->place];
            const Poly *known = symbols_settle(symbols, job->scratch, value, largest);
            all = poly_substitute(job->scratch, all, id, value);
            some = known ? poly_substitute(job->scratch, some, id, known) : some;
        }
    }
    all = symbols_settle(symbols, job->scratch, all, largest);
    return poly_not_negative(job->scratch, all ? all : some);
}

Amount job_amount(const Job *job, const Poly *poly, bool round_up)
{
    const Symbols *symbols = job->estimator->symbols;
    const uint32_t function = job->summary->result.address;
    if (!poly)
        return (Amount){ 0 };
    poly = poly_not_negative(job->scratch, symbols_apply(symbols, job->scratch, poly, function));
    const double nominal = fmax(symbols_nominal(symbols, poly), 0);
    const double whole = round_up ? ceil(nominal - 1e-6) : floor(nominal + 1e-6);
    return (Amount){
        arena_strdup(job->estimator->arena,
                     symbols_text(symbols, job->scratch, poly, function, round_up)),
        poly_is_constant(poly),
        whole < 0x1p63 ? (uint64_t)whole : INT64_MAX,
    };
}
