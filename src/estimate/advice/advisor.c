#include "estimate/advice/finders.h"
#include "estimate/advice/helpers.h"

#include <string.h>

enum { MAX_KEPT = 32 };

static const Poly *over_passes(const Advisor *self, uint32_t index, uint32_t block,
                               const Poly *each)
{
    const SurveyedLoop *loop = &self->job->survey.loops[index];
    /* A loop that is never left is taken for one pass. */
    if (loop->exit == CFG_NONE)
        return poly_substitute(self->arena, each, loop->pass, poly_constant(self->arena, 0));
    return poly_sum(self->arena, each, loop->pass,
                    poly_offset(self->arena, self->job->counts[index].most, block <= loop->exit));
}

const Poly *advisor_over_runs(const Advisor *advisor, uint32_t block, const Poly *each)
{
    const CfgFunction *cfg = advisor->job->survey.cfg;
    if (advisor->way && advisor->way[block] == CFG_NONE)
        return poly_constant(advisor->arena, 0);
    for (uint32_t l = cfg->blocks[block].loop; l != CFG_NONE; l = cfg->loops[l].parent)
        each = over_passes(advisor, l, block, each);
    return each;
}

const Poly *advisor_times_runs(const Advisor *advisor, uint32_t block, double each)
{
    return advisor_over_runs(advisor, block, poly_constant(advisor->arena, each));
}

GArray *advisor_accesses(const Advisor *advisor, uint32_t first, uint32_t end)
{
    const Job *job = advisor->job;
    GArray *all = arena_array(advisor->arena, sizeof(BlockAccess));
    for (uint32_t b = first; b < end; b++) {
        const CfgBlock *block = &job->survey.cfg->blocks[b];
        const Poly **address = job->survey.blocks[b].addresses;
        for (uint32_t i = 0; job->survey.blocks[b].reached && i < block->insn_count; i++) {
            const Insn *insn = &block->insns[i];
            for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
                if (!uop_is_access(uop))
                    continue;
                const BlockAccess access = {
                    insn, symbols_unalias(job->estimator->symbols, advisor->arena, *address++),
                    uop->op == OP_STORE, b,
                    (double)job->pace.blocks[b].insns[i].cycles / insn->access_count
                };
                g_array_append_val(all, access);
            }
        }
    }
    return all;
}

bool advisor_is_invariant(const Advisor *advisor, uint32_t loop, const Poly *address)
{
    const SymbolId pass = advisor->job->survey.loops[loop].pass;
    return address && !symbols_vary(advisor->job->estimator->symbols, address, pass - 1);
}

bool advisor_has_calls(const Advisor *advisor, const CfgLoop *loop)
{
    for (uint32_t b = loop->header; b < loop->end; b++)
        if (advisor->job->survey.blocks[b].call != CALLS_NOTHING)
            return true;
    return false;
}

/* ---- Collecting ---- */

Advice advisor_at_loop(const Advisor *advisor, const CfgFunction *cfg, uint32_t loop,
                       const char *kind)
{
    return (Advice){ kind, cfg->blocks[cfg->loops[loop].header].address,
                     .position = bind_loop_position(advisor->job->estimator->binder, cfg,
                                                    &cfg->loops[loop]) };
}

static bool is_same_place(const Advice *a, const Advice *b)
{
    return a->address == b->address && strcmp(a->kind, b->kind) == 0;
}

void advisor_add(const Advisor *advisor, Advice advice, const Poly *cycles)
{
    Arena *arena = advisor->job->estimator->arena;
    if (!cycles || cycles->count == 0)
        return;
    for (guint i = 0; advice.of_nest && i < advisor->savings->len; i++) {
        const Saving *known = &g_array_index(advisor->savings, Saving, i);
        if (known->advice->of_nest || !is_same_place(known->advice, &advice))
            continue;
        advice.evidence =
            arena_printf(advisor->arena, "%s; %s", known->advice->evidence, advice.evidence);
        advice.of_nest = advisor->job->unfolded.uses_values;
        cycles = poly_add(advisor->arena, cycles, known->cycles);
        g_array_remove_index(advisor->savings, i);
        break;
    }
    advice.change = arena_strdup(arena, advice.change);
    advice.evidence = arena_strdup(arena, advice.evidence);
    if (!advice.position.file)
        advice.position = image_position_at(advisor->image, advice.address);
    const Saving saving = { ARENA_COPY(arena, Advice, &advice, 1), cycles, .own = true };
    g_array_append_val(advisor->savings, saving);
}

/* What the function found of its callees' arrays takes the place of what they found alone. */
static void inherit(const Advisor *self, const Advice *advice, const Poly *cycles)
{
    for (guint i = 0; cycles && i < self->savings->len; i++) {
        Saving *known = &g_array_index(self->savings, Saving, i);
        if (!is_same_place(known->advice, advice))
            continue;
        if (!known->own)
            known->cycles = poly_add(self->arena, known->cycles, cycles);
        return;
    }
    if (cycles)
        g_array_append_vals(self->savings, &(Saving){ advice, .cycles = cycles }, 1);
}

static void inherit_from(const Advisor *self, uint32_t block, const Summary *callee)
{
    const Job *job = self->job;
    for (guint i = 0; i < callee->advice->len; i++) {
        const Saving *each = &g_array_index(callee->advice, Saving, i);
        /* Its nest has been counted again here, with this caller's arguments and cache. */
        if (each->cycles && !(each->advice->of_nest && job->unfolded.nest))
            inherit(self, each->advice,
                    advisor_over_runs(
                        self, block,
                        job_with_arguments(job, &job->survey.blocks[block], each->cycles, true)));
    }
}

static int compare_amounts(const Amount *a, const Amount *b)
{
    return (a->value < b->value) - (a->value > b->value);
}

static int compare_savings(const void *a, const void *b)
{
    return compare_amounts(&((const Saving *)a)->amount, &((const Saving *)b)->amount);
}

static void keep_best(const Advisor *self)
{
    const Job *job = self->job;
    for (guint i = 0; i < self->savings->len; i++) {
        Saving *each = &g_array_index(self->savings, Saving, i);
        each->amount = job_amount(job, each->cycles, false);
    }
    g_array_sort(self->savings, compare_savings);
    for (guint i = 0; i < MIN(self->savings->len, MAX_KEPT); i++) {
        Saving each = g_array_index(self->savings, Saving, i);
        const bool passes_on = !(each.own && each.advice->of_nest && job->unfolded.uses_values);
        each.cycles = passes_on ? poly_copy(job->estimator->arena, each.cycles) : NULL;
        if (each.amount.value > 0)
            g_array_append_val(job->summary->advice, each);
    }
}

void advisor_run(const Job *job)
{
    const EstimateRequest *request = job->estimator->request;
    Advisor self = { job, request->image, request->target, job->scratch,
                     .savings = arena_array(job->scratch, sizeof(Saving)) };
    if (helper_kind(job->summary->result.name) != HELPER_NONE) /* That is not the user's code. */
        return;
    self.way = worst_path_ways(&self);
    find_in_instructions(&self);
    find_in_loops(&self);
    find_in_placement(&self);
    if (job->unfolded.nest)
        find_in_layout(&self);
    for (uint32_t b = 0; request->functions && b < job->survey.cfg->block_count; b++)
        if (self.way[b] != CFG_NONE && job_callee(job, b))
            inherit_from(&self, b, job_callee(job, b));
    keep_best(&self);
}

/* ---- Ranking ---- */

static int compare_ranks(const void *a, const void *b)
{
    return compare_amounts(&((const RankedAdvice *)a)->cycles, &((const RankedAdvice *)b)->cycles);
}

const RankedAdvice *advisor_rank(const Estimator *estimator, size_t *count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(RankedAdvice));
    for (guint f = 0; f < estimator->reported->len; f++) {
        const Summary *summary = g_ptr_array_index(estimator->reported, f);
        for (guint i = 0; i < summary->advice->len; i++) {
            const Saving *each = &g_array_index(summary->advice, Saving, i);
            const Advice *advice = each->advice;
            /* All callers of a nest find the same, and the innermost speaks for them. */
            if (!advice->of_nest || estimator->request->functions ||
                g_hash_table_add(seen, g_strdup_printf("%s %u", advice->kind, advice->address)))
                g_array_append_vals(
                    ranked, &(RankedAdvice){ advice, summary->result.name, each->amount }, 1);
        }
    }
    g_array_sort(ranked, compare_ranks);
    return arena_take_array(estimator->arena, ranked, count);
}
