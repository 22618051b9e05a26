#include "estimate/estimate.h"

#include <inttypes.h>
#include <math.h>

#include "estimate/advice/advisor.h"
#include "estimate/chain.h"
#include "estimate/lines.h"
#include "estimate/prediction.h"
#include "estimate/switches.h"
#include "image/place.h"

/* A callee's formula that is larger than this is one term to its callers. */
enum { MAX_PASSED_TERMS = 12, MAX_PASSED_DEGREE = 3 };
enum { MAX_CALL_DEPTH = 500, MAX_LOOP_DEPTH = 200 };

static const Summary *summary_of(Estimator *self, uint32_t address);

static Conduct conduct_of(void *context, uint32_t callee)
{
    const Estimator *self = context;
    const Summary *summary = summary_of(context, callee);
    return summary && summary->done ? summary->conduct
                                    : (Conduct){ .changes = survey_unsaved(self->request->isa) };
}

static const Insn *return_of(void *context, uint32_t callee)
{
    return conduct_of(context, callee).a_return;
}

/* "kind@file.c:27" or, without a line, "kind@task+0x1c". */
static const Poly *term_at(const Job *job, TermKind kind, const char *what, SourcePosition position,
                           uint32_t address)
{
    const Image *image = job->estimator->request->image;
    const char *name = position.file && position.line > 0
                           ? arena_printf(job->scratch, "%s@%s:%" PRIu32, what,
                                          position.file->base_name, position.line)
                           : arena_printf(job->scratch, "%s@%s", what,
                                          image_address_name(image, job->scratch, address));
    return symbols_named(job->estimator->symbols, job->scratch, (Term){ kind, .name = name });
}

/* ---- Loops and calls ---- */

static LoopCount count_loop(const Job *job, uint32_t index)
{
    const Estimator *self = job->estimator;
    Arena *arena = job->scratch;
    const CfgFunction *cfg = job->survey.cfg;
    const CfgLoop *loop = &cfg->loops[index];
    const SurveyedLoop *found = &job->survey.loops[index];
    LoopCount count = {
        poly_not_negative(arena, symbols_settle(self->symbols, arena, found->repeats, false)),
        poly_not_negative(arena, symbols_settle(self->symbols, arena, found->repeats, true)),
        lines_of_code(job, loop->header, loop->end),
        0,
    };
    if (count.code_lines > 0)
        count.code_conflicts = lines_conflicts(job, loop).lines;
    if (!count.least || found->leaves_early)
        count.least = poly_constant(arena, 0);
    if (count.most)
        return count;
    const FlowCallStep step = { cfg->address, FLOW_NONE };
    const BindLoop stated = bind_loop(self->binder, cfg, loop, (BindPath){ &step, 1, true });
    const uint64_t most = MIN(stated.max, stated.total);
    count.most = most != COUNT_UNBOUNDED
                     ? poly_constant(arena, (double)most)
                     : term_at(job, TERM_LOOP, "loop", bind_loop_position(self->binder, cfg, loop),
                               cfg->blocks[loop->header].address);
    return count;
}

static Costs cycles_only(Arena *arena, const Poly *least, const Poly *most)
{
    const Poly *none = poly_constant(arena, 0);
    return (Costs){ { least ? least : none, most, most, none, none, none, none } };
}

static const Poly *term_of(const Job *job, Measure measure, const char *function, double nominal)
{
    static const char *const words[MEASURE_COUNT] = {
        "low",           "typical",    "cycles", "icache_misses", "icache_conflicts",
        "dcache_misses", "picojoules",
    };
    const char *name = arena_printf(job->scratch, "%s(%s)", words[measure], function);
    return symbols_named(job->estimator->symbols, job->scratch,
                         (Term){ TERM_CYCLES, name, .nominal = nominal });
}

static Costs callee_costs(const Job *job, const SurveyedBlock *call, const Summary *callee)
{
    Costs costs;
    for (Measure m = 0; m < MEASURE_COUNT; m++) {
        const Poly *cost = job_with_arguments(job, call, callee->costs.of[m], m != MEASURE_LOW);
        if (!cost || cost->count > MAX_PASSED_TERMS || poly_degree(cost) > MAX_PASSED_DEGREE)
            cost = m == MEASURE_LOW ? poly_constant(job->scratch, 0)
                                    : term_of(job, m, callee->result.name,
                                              symbols_nominal(job->estimator->symbols, cost));
        costs.of[m] = cost;
    }
    return costs;
}

/* False if it never returns. */
static bool cost_call(const Job *job, uint32_t block, Costs *costs)
{
    const Estimator *self = job->estimator;
    const Image *image = self->request->image;
    Arena *arena = job->scratch;
    const SurveyedBlock *call = &job->survey.blocks[block];
    const CfgBlock *own = &job->survey.cfg->blocks[block];
    const Summary *callee = job_callee(job, block);
    FunctionEstimate *result = &job->summary->result;
    if (callee) {
        g_ptr_array_add(job->summary->callees, (gpointer)callee);
        result->stack_bytes =
            MAX(result->stack_bytes, call->frame_bytes + callee->result.stack_bytes);
        for (Port port = 0; port < PORT_COUNT; port++)
            job->summary->miss_cycles[port] =
                MAX(job->summary->miss_cycles[port], callee->miss_cycles[port]);
    }
    result->stack_open |= !callee || callee->result.stack_open;

    if (call->callee != CFG_NONE) {
        const FlowCallStep step = { call->callee, FLOW_NONE };
        const BindFunction stated =
            bind_function(self->binder, call->callee, (BindPath){ &step, 1, true });
        if (stated.cost_fact)
            *costs = cycles_only(arena, poly_constant(arena, (double)stated.min_cycles),
                                 poly_constant(arena, (double)stated.max_cycles));
        else if (callee)
            *costs = callee_costs(job, call, callee);
        else
            *costs = cycles_only(
                arena, NULL,
                term_of(job, MEASURE_HIGH, image_unique_name(image, arena, call->callee), 0));
        return stated.cost_fact || !callee || callee->result.returns;
    }
    const uint32_t site = own->insn_count > 0 ? cfg_last_insn(own)->address : own->address;
    *costs = cycles_only(arena, NULL,
                         term_at(job, TERM_CYCLES, own->end == BLOCK_INVALID ? "code" : "call",
                                 image_position_at(image, site), site));
    return true;
}

/* ---- Results ---- */

static void conclude(const Job *job, Costs costs)
{
    Estimator *self = job->estimator;
    Arena *arena = job->scratch;
    Summary *summary = job->summary;
    FunctionEstimate *result = &summary->result;
    const double code_lines = lines_of_code(job, 0, job->survey.cfg->block_count);
    const Poly **code_misses = &costs.of[MEASURE_CODE_MISSES];
    if (code_lines > 0 &&
        !(poly_is_constant(*code_misses) && poly_constant_part(*code_misses) < code_lines))
        *code_misses = poly_constant(arena, floor(code_lines));
    for (Measure m = 0; m < MEASURE_COUNT; m++) {
        if (!costs.of[m]) /* Its degree is too high. */
            costs.of[m] =
                m == MEASURE_LOW ? poly_constant(arena, 0) : term_of(job, m, result->name, 0);
        summary->costs.of[m] = poly_copy(self->arena, costs.of[m]);
    }

    const Poly *misses[PORT_COUNT] = {
        poly_add(arena, *code_misses, costs.of[MEASURE_CODE_CONFLICTS]),
        poly_offset(arena, costs.of[MEASURE_DATA_MISSES], lines_of_fixed_data(job)),
    };
    if (job->unfolded.nest && !job->unfolded.wild) {
        misses[PORT_DATA] = poly_constant(arena, round(miss_sum(&job->misses.total)));
        /* The values that were given are not those of its callers. */
        if (!job->unfolded.uses_values)
            summary->costs.of[MEASURE_DATA_MISSES] = poly_copy(self->arena, misses[PORT_DATA]);
    }
    const Poly *high = costs.of[MEASURE_HIGH];
    for (Port port = 0; port < PORT_COUNT; port++) {
        high = poly_mix(arena, 1, high, summary->miss_cycles[port], misses[port]);
        misses[port] = lines_capacity(self, port) > 0 ? misses[port] : NULL;
    }
    result->low = job_amount(job, costs.of[MEASURE_LOW], false);
    result->typical = job_amount(job, costs.of[MEASURE_TYPICAL], true);
    result->high = job_amount(job, high, true);
    result->code_misses = job_amount(job, misses[PORT_CODE], true);
    result->data_misses = job_amount(job, misses[PORT_DATA], true);
    result->picojoules =
        job_amount(job, self->energy.known ? costs.of[MEASURE_PICOJOULES] : NULL, true);
}

static const EstimateListing *listing_of(const Job *job)
{
    const Sums *sums = &job->sums;
    Arena *arena = job->estimator->arena;
    const CfgFunction *cfg = job->survey.cfg;
    const CoreCost **instructions = ARENA_NEW(arena, const CoreCost *, cfg->block_count);
    LoopEstimate *loops = ARENA_NEW(arena, LoopEstimate, cfg->loop_count);
    EstimateListing listing = { cfg, instructions, loops, 0 };
    for (uint32_t b = 0; b < cfg->block_count; b++)
        if (job->survey.blocks[b].reached)
            instructions[b] =
                ARENA_COPY(arena, CoreCost, job->pace.blocks[b].insns, cfg->blocks[b].insn_count);
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        if (job->survey.loops[l].pass)
            loops[listing.loop_count++] = (LoopEstimate){
                &cfg->loops[l],
                bind_loop_position(job->estimator->binder, cfg, &cfg->loops[l]),
                job_amount(job, job->counts[l].most, true),
                job_amount(job, sums->passes[l].of[MEASURE_LOW], false),
                job_amount(job, sums->passes[l].of[MEASURE_HIGH], true),
                chain_longest(cfg, &cfg->loops[l]),
            };
    return ARENA_COPY(arena, EstimateListing, &listing, 1);
}

static void note_pace(const Job *job)
{
    const Target *target = job->estimator->request->target;
    Summary *summary = job->summary;
    const CfgFunction *cfg = job->survey.cfg;
    const Region *region = target_region_at(target, cfg->address);
    const CacheSpec *cache = target_cache(target, PORT_CODE, 0);
    memcpy(summary->miss_cycles, job->pace.miss_cycles, sizeof summary->miss_cycles);
    /* A fetch ahead shows its cost only in a later instruction. */
    if (cache && region)
        summary->miss_cycles[PORT_CODE] =
            MAX(summary->miss_cycles[PORT_CODE],
                region_transfer_cycles(region_timing(target, region), cache->line_bytes, false));
    lines_note(job);
}

static void estimate_function(Estimator *self, Summary *summary, const CfgFunction *cfg)
{
    const EstimateRequest *request = self->request;
    FunctionEstimate *result = &summary->result;
    g_autoptr(Arena) scratch = arena_new();
    const Evaluator evaluator = evaluator_new(scratch, request->image, request->isa, self->symbols);
    Job job = { self, scratch, summary,
                .survey =
                    survey_function(self->arena, &(SurveyRequest){ &evaluator, cfg, result->name,
                                                                   conduct_of, self }) };
    const bool wanted = g_hash_table_contains(self->wanted, GUINT_TO_POINTER(cfg->address));
    const bool listed = request->listings && wanted;
    job.pacing = (PaceRequest){ self->core, &self->energy,  &job.survey, listed || request->advice,
                                return_of,  .context = self };
    job.pace = pace_function(scratch, &job.pacing);
    job.traffic = traffic_of(scratch, &job.survey, request->target);
    note_pace(&job);
    summary->conduct = job.survey.conduct;
    result->stack_bytes = job.survey.frame_bytes;
    result->stack_open = job.survey.frame_varies;

    const Costs **calls = ARENA_NEW(scratch, const Costs *, cfg->block_count);
    LoopCount *counts = ARENA_NEW(scratch, LoopCount, cfg->loop_count);
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        Costs costs;
        if (job.survey.blocks[b].call != CALLS_NOTHING && cost_call(&job, b, &costs))
            calls[b] = ARENA_COPY(scratch, Costs, &costs, 1);
    }
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        if (job.survey.loops[l].pass)
            counts[l] = count_loop(&job, l);
    job.calls = calls;
    job.counts = counts;
    job.sums =
        sums_of(scratch, &(SumRequest){ &job.survey, &job.pace, &job.traffic, counts, calls });
    result->returns = job.sums.returns;
    prediction_make(&job);
    if (result->returns)
        conclude(&job, job.sums.whole);
    if (listed)
        result->listing = listing_of(&job);
    if (request->misses && wanted)
        result->prediction = prediction_keep(&job);
    if (request->advice)
        advisor_run(&job);
    if (wanted)
        g_ptr_array_add(self->reported, summary);
}

static bool nests_too_deep(const CfgFunction *cfg)
{
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        if (cfg->loops[l].depth > MAX_LOOP_DEPTH)
            return true;
    return false;
}

/* Not yet `done` if it is recursive, and NULL if the calls are too deep to follow. */
static const Summary *summary_of(Estimator *self, uint32_t address)
{
    const Image *image = self->request->image;
    Summary *summary = g_hash_table_lookup(self->summaries, GUINT_TO_POINTER(address));
    if (summary || self->depth == MAX_CALL_DEPTH)
        return summary;
    const ImageSymbol *symbol = image_function_starting_at(image, address);
    summary = ARENA_NEW(self->arena, Summary, 1);
    summary->advice = arena_array(self->arena, sizeof(Saving));
    summary->callees = arena_ptr_array(self->arena);
    summary->result = (FunctionEstimate){
        .name = image_unique_name(image, self->arena, address),
        .address = address,
        .code_bytes = symbol ? symbol->size : 0,
        .returns = true,
        .stack_open = true,
    };
    g_hash_table_insert(self->summaries, GUINT_TO_POINTER(address), summary);
    const CfgFunction *cfg = switches_decode(self->cfg, image, self->request->isa, address);
    if (nests_too_deep(cfg))
        return summary;
    self->depth++;
    estimate_function(self, summary, cfg);
    self->depth--;
    summary->done = true;
    return summary;
}

static const uint32_t *all_functions(Arena *arena, const Image *image, size_t *count)
{
    size_t symbol_count = 0;
    const ImageSymbol *symbols = image_symbols(image, &symbol_count);
    uint32_t *addresses = ARENA_NEW(arena, uint32_t, symbol_count);
    *count = 0;
    for (const ImageSymbol *symbol = symbols; symbol < symbols + symbol_count; symbol++)
        if (symbol->kind == SYMBOL_FUNCTION && image_section_at(image, symbol->address) &&
            (*count == 0 || addresses[*count - 1] != symbol->address))
            addresses[(*count)++] = symbol->address;
    return addresses;
}

const Estimate *estimate_program(Arena *arena, const EstimateRequest *request, Diag *diag)
{
    size_t count = request->function_count;
    const uint32_t *addresses =
        request->functions ? request->functions : all_functions(arena, request->image, &count);
    if (count == 0) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ image_info(request->image)->path, 0 },
                 "use the ELF from before it is stripped, or give an address with --entry",
                 "the program has no function symbols");
        return NULL;
    }
    Estimator self = {
        .arena = arena,
        .request = request,
        .core = core_new(arena, request->target, diag),
        .cfg = cfg_new(arena, request->image, request->isa),
        .symbols = symbols_new(arena, request->values, request->value_count),
        .binder =
            bind_new(arena, request->image, request->isa, request->annotations, addresses[0], diag),
        .summaries = arena_hash_table(arena, NULL, NULL),
        .reported = arena_ptr_array(arena),
        .wanted = arena_hash_table(arena, NULL, NULL),
    };
    if (!self.core || !energy_model_read(arena, self.core, &self.energy, diag))
        return NULL;
    FunctionEstimate *functions = ARENA_NEW(arena, FunctionEstimate, count);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(self.wanted, GUINT_TO_POINTER(addresses[i]));
    for (size_t i = 0; i < count; i++)
        functions[i] = summary_of(&self, addresses[i])->result;
    Estimate estimate = { functions, count, NULL, 0 };
    if (request->advice)
        estimate.advice = advisor_rank(&self, &estimate.advice_count);
    return diag_has(diag, DIAG_BAD_INPUT) ? NULL : ARENA_COPY(arena, Estimate, &estimate, 1);
}
