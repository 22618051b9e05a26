/* Advice on single instructions: stalls, calls, and loads and stores that need not be there. */
#include <inttypes.h>

#include "estimate/advice/finders.h"
#include "estimate/advice/helpers.h"
#include "image/place.h"
#include "image/variables.h"

enum { MAX_INLINED_INSNS = 24 };

static const char *text_of(const Advisor *self, const Insn *insn)
{
    g_autoptr(GString) text = g_string_new(NULL);
    self->job->estimator->request->isa->disassemble(insn, text);
    return arena_strdup(self->arena, text->str);
}

static bool is_load(const Insn *insn)
{
    return insn->timing_class == CLASS_LOAD || insn->timing_class == CLASS_LOAD_MULTIPLE;
}

/* A value that decides whether a loop goes on cannot be loaded sooner. */
static void find_load_use(const Advisor *self, uint32_t index)
{
    const CfgBlock *block = &self->job->survey.cfg->blocks[index];
    const CoreCost *costs = self->job->pace.blocks[index].insns;
    for (uint32_t i = 1; i < block->insn_count; i++) {
        const Insn *load = &block->insns[i - 1];
        const uint32_t stall = costs[i].causes[CAUSE_INTERLOCK];
        const bool waits =
            i + 1 == block->insn_count && !self->job->survey.loops[block->loop].repeats;
        if (stall == 0 || waits || !is_load(load) || !(load->writes & block->insns[i].reads))
            continue;
        advisor_add(self,
                    (Advice){ "load-use", load->address,
                              .change = "put other work between this load and its use, or load "
                                        "the value a pass ahead",
                              .evidence = arena_printf(
                                  self->arena, "`%s` waits %" PRIu32 " cycle%s for `%s`",
                                  text_of(self, &block->insns[i]), stall, stall == 1 ? "" : "s",
                                  text_of(self, load)) },
                    advisor_times_runs(self, index, stall));
    }
}

/* ---- Calls ---- */

static void find_helper_call(const Advisor *self, uint32_t index, const char *callee,
                             HelperKind kind)
{
    static const char *const texts[][2] = {
        [HELPER_FLOAT] = { "soft-float", "use fixed point here, or build for a core with an FPU" },
        [HELPER_DOUBLE] = { "double",
                            "use float in place of double here, with constants such as 0.5f" },
        [HELPER_DIVISION] = { "division", "divide by a power of two, multiply by a reciprocal, or "
                                          "divide less often" },
    };
    const Job *job = self->job;
    const Poly *cost = job->calls[index]->of[MEASURE_HIGH];
    advisor_add(
        self,
        (Advice){ texts[kind][0], cfg_last_insn(&job->survey.cfg->blocks[index])->address,
                  .change = texts[kind][1],
                  .evidence = arena_printf(self->arena, "it calls %s, which takes up to %s cycles",
                                           callee, job_amount(job, cost, true).text) },
        advisor_over_runs(self, index, cost));
}

static void find_call(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const CfgBlock *block = &job->survey.cfg->blocks[index];
    const Summary *callee = job_callee(job, index);
    if (!job->calls[index] || job->survey.blocks[index].callee == CFG_NONE)
        return;
    const char *name =
        image_unique_name(self->image, self->arena, job->survey.blocks[index].callee);
    const HelperKind kind = helper_kind(name);
    if (kind != HELPER_NONE) {
        find_helper_call(self, index, name, kind);
    } else if (callee && callee->inline_cycles > 0 && block->loop != CFG_NONE) {
        const uint32_t cycles =
            callee->inline_cycles + job->pace.blocks[index].insns[block->insn_count - 1].cycles;
        advisor_add(self,
                    (Advice){ "inline", cfg_last_insn(block)->address,
                              .change = arena_printf(self->arena, "inline %s", name),
                              .evidence = arena_printf(self->arena,
                                                       "it has %" PRIu32 " bytes, and the call and "
                                                       "return take %" PRIu32 " cycles",
                                                       callee->result.code_bytes, cycles) },
                    advisor_times_runs(self, index, cycles));
    }
}

/* The return, with the first instruction's wait for the call. */
static void note_inline_cycles(const Advisor *self)
{
    const Job *job = self->job;
    const CfgFunction *cfg = job->survey.cfg;
    for (uint32_t b = 0; cfg->insn_count <= MAX_INLINED_INSNS && b < cfg->block_count; b++) {
        const CfgBlock *block = &cfg->blocks[b];
        if (block->insn_count == 0 || cfg_last_insn(block) != job->survey.conduct.a_return)
            continue;
        const CoreCost *first = &job->pace.blocks[0].insns[0];
        job->summary->inline_cycles = job->pace.blocks[b].insns[block->insn_count - 1].cycles +
                                      first->causes[CAUSE_FLOW] + first->causes[CAUSE_FETCH];
    }
}

/* ---- Accesses ---- */

static bool is_stored(const GArray *accesses, const Poly *address)
{
    for (guint i = 0; i < accesses->len; i++) {
        const BlockAccess *each = &g_array_index(accesses, BlockAccess, i);
        if (each->store && poly_equal(each->address, address))
            return true;
    }
    return false;
}

/* NULL if it has to be read each time. */
static const char *steady_value(const Advisor *self, const Poly *address)
{
    const uint32_t fixed =
        nest_address(poly_constant(self->arena, poly_constant_part(address)), NULL);
    const ImageSection *section = image_section_at(self->image, fixed);
    if (!poly_is_constant(address))
        return "the same address";
    if (!section || image_any_volatile(self->image, fixed, fixed))
        return NULL;
    return section->executable ? "the same constant"
                               : image_data_name(self->image, self->arena, fixed);
}

static void find_invariant_load(const Advisor *self, uint32_t loop, const GArray *accesses,
                                const BlockAccess *load)
{
    const Job *job = self->job;
    /* A loop with no count may be waiting for that very value. */
    const bool may_wait = !job->survey.loops[loop].repeats && !poly_is_constant(load->address);
    if (load->store || may_wait || !advisor_is_invariant(self, loop, load->address) ||
        is_stored(accesses, load->address))
        return;
    const char *what = steady_value(self, load->address);
    if (what)
        advisor_add(self,
                    (Advice){ "invariant-load", load->insn->address,
                              .change = "read the value into a local before the loop, if nothing "
                                        "in the loop changes it",
                              .evidence = arena_printf(self->arena, "`%s` reads %s in every pass",
                                                       text_of(self, load->insn), what) },
                    advisor_times_runs(self, load->block, load->cycles));
}

static bool is_volatile_local(const Advisor *self, const BlockAccess *access, const Slot *slot)
{
    const StackFrame *frame = image_frame_at(self->image, access->insn->address);
    for (size_t i = 0; frame && i < frame->count; i++) {
        const StackVariable *each = &frame->variables[i];
        if (each->holds_volatile && each->from_cfa &&
            slot->address - (uint32_t)each->offset < each->size)
            return true;
    }
    return false;
}

static void find_accesses(const Advisor *self, uint32_t index)
{
    const CfgFunction *cfg = self->job->survey.cfg;
    const CfgLoop *loop = &cfg->loops[index];
    const GArray *accesses = advisor_accesses(self, loop->header, loop->end);
    const bool calls = advisor_has_calls(self, loop);
    const Poly *spilled = poly_constant(self->arena, 0);
    unsigned spills[2] = { 0 };
    for (guint i = 0; i < accesses->len; i++) {
        const BlockAccess *each = &g_array_index(accesses, BlockAccess, i);
        Slot slot;
        if (cfg->blocks[each->block].loop != index || self->way[each->block] == CFG_NONE)
            continue;
        if (!evaluator_slot(self->job->survey.evaluator, each->address, &slot) || !slot.on_stack) {
            if (!calls)
                find_invariant_load(self, index, accesses, each);
        } else if (!is_volatile_local(self, each, &slot)) {
            spills[each->store]++;
            spilled =
                poly_add(self->arena, spilled, advisor_times_runs(self, each->block, each->cycles));
        }
    }
    Advice advice = advisor_at_loop(self, cfg, index, "spills");
    advice.change = "keep fewer values alive in this loop, split it, or compile with optimization";
    advice.evidence =
        arena_printf(self->arena, "a pass has %u loads from the stack frame and %u stores to it",
                     spills[false], spills[true]);
    advisor_add(self, advice, spilled);
}

void find_in_instructions(const Advisor *advisor)
{
    const CfgFunction *cfg = advisor->job->survey.cfg;
    note_inline_cycles(advisor);
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        if (advisor->way[b] == CFG_NONE)
            continue;
        find_call(advisor, b);
        if (cfg->blocks[b].loop != CFG_NONE)
            find_load_use(advisor, b);
    }
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        if (advisor->job->survey.loops[l].pass)
            find_accesses(advisor, l);
}
