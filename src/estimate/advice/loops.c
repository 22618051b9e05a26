/* Advice on whole loops: unrolling, fusing and polling. */
#include <inttypes.h>

#include "estimate/advice/finders.h"
#include "image/variables.h"

enum { UNROLL_FACTOR = 4, MIN_UNROLLED_PASSES = 8, MAX_UNROLLED_INSNS = 16 };

static uint32_t insn_count(const CfgFunction *cfg, const CfgLoop *loop)
{
    uint32_t count = 0;
    for (uint32_t b = loop->header; b < loop->end; b++)
        count += cfg->blocks[b].insn_count;
    return count;
}

/* Of the test and the jump back, with the head's wait for that, and of one counter's step. */
static double control_cycles(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const uint32_t exit = job->survey.loops[index].exit;
    const CoreCost *head = &job->pace.blocks[job->survey.cfg->loops[index].header].insns[0];
    const uint32_t last = job->survey.cfg->blocks[exit].insn_count - 1;
    return job->pace.blocks[exit].insns[last].cycles + head->causes[CAUSE_FLOW] + 1;
}

static bool is_plain(const Advisor *self, uint32_t index)
{
    const CfgFunction *cfg = self->job->survey.cfg;
    const SurveyedLoop *found = &self->job->survey.loops[index];
    return found->repeats && !found->leaves_early && self->way[found->exit] != CFG_NONE &&
           cfg_nest_size(cfg, &cfg->loops[index]) == 1 &&
           !advisor_has_calls(self, &cfg->loops[index]);
}

static void find_unrolling(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const CfgFunction *cfg = job->survey.cfg;
    const Poly *repeats = job->counts[index].most;
    const double control = control_cycles(self, index);
    const double pass = poly_constant_part(job->sums.passes[index].of[MEASURE_HIGH]);
    if (insn_count(cfg, &cfg->loops[index]) > MAX_UNROLLED_INSNS || control < pass / 5 ||
        (poly_is_constant(repeats) && poly_constant_part(repeats) + 1 < MIN_UNROLLED_PASSES))
        return;
    Advice advice = advisor_at_loop(self, cfg, index, "unroll");
    advice.change =
        arena_printf(self->arena, "unroll this loop, as with #pragma GCC unroll %d", UNROLL_FACTOR);
    advice.evidence = arena_printf(
        self->arena, "counting and jumping back take %.0f of a pass's %.0f cycles", control, pass);
    advisor_add(self, advice,
                advisor_times_runs(self, job->survey.loops[index].exit,
                                   control * (UNROLL_FACTOR - 1) / UNROLL_FACTOR));
}

static void find_fusion(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const CfgFunction *cfg = job->survey.cfg;
    const CfgLoop *before = &cfg->loops[index - 1];
    const CfgLoop between = { before->end, .end = cfg->loops[index].header };
    if (before->parent != cfg->loops[index].parent || !is_plain(self, index - 1) ||
        !poly_equal(job->counts[index - 1].most, job->counts[index].most) ||
        advisor_has_calls(self, &between))
        return;
    const double control = control_cycles(self, index);
    Advice advice = advisor_at_loop(self, cfg, index, "fuse");
    advice.change = FUSION_CHANGE;
    advice.evidence = arena_printf(
        self->arena, "both make %s passes, and counting takes %.0f cycles a pass",
        job_amount(job,
                   poly_offset(self->arena, job->counts[index].most,
                               job->survey.loops[index].exit + 1 == cfg->loops[index].end),
                   true)
            .text,
        control);
    advisor_add(self, advice, advisor_times_runs(self, job->survey.loops[index].exit, control));
}

/* What a loop that only reads is waiting for, or NULL. */
static const char *polled(const Advisor *self, uint32_t index)
{
    const CfgLoop *loop = &self->job->survey.cfg->loops[index];
    const GArray *accesses = advisor_accesses(self, loop->header, loop->end);
    const char *what = NULL;
    for (guint i = 0; i < accesses->len; i++) {
        const BlockAccess *each = &g_array_index(accesses, BlockAccess, i);
        Slot slot;
        const bool fixed = evaluator_slot(self->job->survey.evaluator, each->address, &slot);
        if (fixed && slot.on_stack)
            continue;
        if (each->store || !advisor_is_invariant(self, index, each->address))
            return NULL;
        if (!fixed)
            what = "one address";
        else if (!image_section_at(self->image, slot.address) ||
                 image_any_volatile(self->image, slot.address, slot.address))
            what = image_data_name(self->image, self->arena, slot.address);
    }
    return what;
}

static double pass_picojoules(const Advisor *self, uint32_t index)
{
    return poly_constant_part(self->job->sums.passes[index].of[MEASURE_PICOJOULES]);
}

static void find_polling(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const CfgLoop *loop = &job->survey.cfg->loops[index];
    const Poly *pass = job->sums.passes[index].of[MEASURE_HIGH];
    const char *what = advisor_has_calls(self, loop) ? NULL : polled(self, index);
    if (!what || !poly_is_constant(pass))
        return;
    Advice advice = advisor_at_loop(self, job->survey.cfg, index, "polling");
    advice.change = "sleep until an interrupt in place of polling; that saves energy, not time";
    advice.evidence =
        arena_printf(self->arena, "it only reads %s, awake for %.0f cycles%s a pass", what,
                     poly_constant_part(pass),
                     job->estimator->energy.known
                         ? arena_printf(self->arena, " and %.0f pJ", pass_picojoules(self, index))
                         : "");
    advisor_add(self, advice, advisor_over_runs(self, loop->header, pass));
}

void find_in_loops(const Advisor *advisor)
{
    const Survey *survey = &advisor->job->survey;
    for (uint32_t l = 0; l < survey->cfg->loop_count; l++) {
        const SurveyedLoop *found = &survey->loops[l];
        if (!found->pass || found->exit == CFG_NONE)
            continue;
        if (!found->repeats || found->leaves_early)
            find_polling(advisor, l);
        if (is_plain(advisor, l))
            find_unrolling(advisor, l);
        if (is_plain(advisor, l) && l > 0)
            find_fusion(advisor, l);
    }
}
