#include "estimate/pace.h"

#include "cachemodel/steps.h"
#include "estimate/placement.h"
#include "sim/tally.h"

enum { MAX_STATES = 8 }; /* of one block in one kind of pass */

typedef struct {
    CoreState states[MAX_STATES];
    uint32_t count, done;
} StateSet;

typedef struct {
    const PaceRequest *request;
    const Survey *survey;
    const Image *image;
    const Target *target;
    uint32_t data_class; /* of the region that the program's variables are in */
    StateSet (*sets)[PASS_KINDS];
    bool news;
    BlockPace *blocks;
    Pace pace;
} Pacer;

/* The oracle of one step. */
typedef struct {
    const Pacer *pacer;
    const CoreInsn *step;
    const SurveyedBlock *block;
    uint32_t first_access; /* of the instruction, in the block */
    uint32_t operand_class;
    bool slow, predicted;
    int missing; /* the Port whose accesses miss, or -1 */
    AnswerSet operand_classes;
    bool asked[PORT_COUNT];
    SimAnswer given[CORE_MAX_ACCESSES];
    size_t given_count;
} Answers;

static uint32_t region_class(const Answers *answers, const Question *question)
{
    const Evaluator *evaluator = answers->pacer->survey->evaluator;
    const Poly *address =
        symbols_expand(evaluator->symbols, evaluator->arena,
                       answers->block->addresses[answers->first_access + question->access]);
    /* A table's address is the constant in that of its elements; a mere offset is in no section. */
    const uint32_t base = (uint32_t)(int64_t)poly_constant_part(address);
    const Move *move = &answers->pacer->request->move;
    const bool is_literal = poly_is_constant(address) &&
                            image_content_at(answers->pacer->image, base) == IMAGE_CONTENT_DATA &&
                            image_section_at(answers->pacer->image, base)->executable;
    const Region *region =
        target_region_at(answers->pacer->target, base + (is_literal ? move->code_shift : 0));
    const ImageSymbol *symbol = image_symbol_at(answers->pacer->image, base);
    const bool known =
        poly_is_constant(address) || (base > UINT8_MAX && symbol && symbol->kind == SYMBOL_OBJECT);
    if (symbol && symbol == move->table)
        return move->table_class;
    return region && known ? region->timing_class : answers->pacer->data_class;
}

/* A load from the stack often follows the store to it, in this block or the one before. */
static bool may_overlap(const Answers *answers, const Question *question)
{
    const Poly *const *addresses = answers->block->addresses;
    const uint32_t own = answers->first_access + question->access;
    for (uint32_t i = 0; i < own; i++)
        if (poly_equal(addresses[i], addresses[own]))
            return true;
    Slot slot;
    return own == 0 && evaluator_slot(answers->pacer->survey->evaluator, addresses[own], &slot);
}

static uint32_t wanted_answer(Answers *answers, const Question *question)
{
    const Port port = question->kind == ASK_FETCH ? PORT_CODE : PORT_DATA;
    switch ((QuestionKind)question->kind) {
    case ASK_FETCH:
    case ASK_LOAD:
    case ASK_STORE:
        answers->asked[port] = true;
        return answers->missing == (int)port ? g_bit_storage(question->possible) - 1 : OUTCOME_HIT;
    case ASK_REGION:
        return region_class(answers, question);
    case ASK_OPERANDS:
        if (!insn_has_timed_operands(answers->step->insn))
            return core_operand_class(answers->pacer->request->core, answers->step->insn, 0, 0);
        answers->operand_classes = question->possible;
        return answers->operand_class;
    case ASK_OVERLAP:
        return answers->slow && may_overlap(answers, question);
    case ASK_DIRECTION:
    case ASK_TARGET:
        return answers->slow && !answers->predicted;
    case ASK_UNCERTAIN:
        return question->typical;
    default:
        return 0;
    }
}

static uint32_t answer(void *context, const Question *question)
{
    Answers *answers = context;
    uint32_t given = wanted_answer(answers, question);
    if (!(question->possible >> given & 1))
        given = (uint32_t)__builtin_ctz(question->possible);
    if (answers->given_count < G_N_ELEMENTS(answers->given))
        answers->given[answers->given_count++] = (SimAnswer){ *question, given };
    return given;
}

static bool read_code(const void *context, uint32_t address, uint16_t *halfword)
{
    const Pacer *self = context;
    const CodeView view = { self->image, NULL };
    const CoreCode code = steps_code(&view);
    return code.read(code.context, address - self->request->move.code_shift, halfword);
}

static CoreCost step_once(Answers *answers, CoreState *state)
{
    const uint32_t shift = answers->pacer->request->move.code_shift;
    const CoreCode code = { answers->pacer, read_code };
    Insn insn = *answers->step->insn;
    CoreInsn step = *answers->step;
    insn.address += shift;
    insn.target += shift;
    step.insn = &insn;
    step.next_pc += shift;
    CoreCost cost;
    answers->given_count = 0;
    core_step(answers->pacer->request->core, state, &step, &code, &(Oracle){ answers, answer },
              &cost);
    return cost;
}

/* With the slowest operands, or the fastest. */
static CoreCost step_extreme(Answers *answers, CoreState *state)
{
    const CoreState before = *state;
    answers->operand_class = 0;
    answers->operand_classes = 0;
    CoreCost extreme = step_once(answers, state);
    for (AnswerSet left = answers->operand_classes & ~1U; left; left &= left - 1) {
        CoreState after = before;
        answers->operand_class = (uint32_t)__builtin_ctz(left);
        const CoreCost cost = step_once(answers, &after);
        if (answers->slow ? cost.cycles > extreme.cycles : cost.cycles < extreme.cycles) {
            extreme = cost;
            *state = after;
        }
    }
    return extreme;
}

static double picojoules_of(const Pacer *self, const Answers *answers, const CoreCost *cost)
{
    const EnergyModel *energy = self->request->energy;
    if (!energy->known)
        return 0;
    uint32_t events[PMU_EVENT_COUNT] = { 0 };
    PmuCounts counts;
    tally_step(events, self->target, answers->step, cost, answers->given, answers->given_count);
    for (size_t i = 0; i < PMU_EVENT_COUNT; i++)
        counts.of[i] = events[i];
    return energy_estimate_picojoules(energy, &counts);
}

static void probe_misses(Pacer *self, Answers *answers, CoreState before, uint32_t on_hits)
{
    for (int port = 0; port < PORT_COUNT; port++) {
        CoreState state = before;
        answers->missing = port;
        const uint32_t cycles = answers->asked[port] ? step_once(answers, &state).cycles : 0;
        if (cycles > on_hits)
            self->pace.miss_cycles[port] = MAX(self->pace.miss_cycles[port], cycles - on_hits);
    }
}

/* ---- Blocks ---- */

/* A walk through a block with the fastest answers, and one with the slowest. */
typedef struct {
    CoreState fast, slow;
    uint32_t least, most, accesses;
    double picojoules;
} Walk;

static CoreCost advance(Pacer *self, uint32_t block, Walk *walk, CoreInsn step, bool predicted)
{
    Answers answers;
    answers.pacer = self;
    answers.step = &step;
    answers.block = &self->survey->blocks[block];
    answers.first_access = walk->accesses;
    answers.predicted = predicted;
    answers.missing = -1;
    answers.asked[PORT_CODE] = answers.asked[PORT_DATA] = false;

    const bool skipped = step.skipped;
    answers.slow = false;
    step.skipped |= step.insn->guarded && step.insn->control == CONTROL_NEXT;
    walk->least += step_extreme(&answers, &walk->fast).cycles;

    const CoreState before = walk->slow;
    answers.slow = true;
    step.skipped = skipped;
    const CoreCost cost = step_extreme(&answers, &walk->slow);
    walk->most += cost.cycles;
    walk->picojoules += picojoules_of(self, &answers, &cost);
    walk->accesses += step.insn->access_count;
    probe_misses(self, &answers, before, cost.cycles);
    return cost;
}

static void arrive(Pacer *self, uint32_t block, PassKind kind, CoreState state)
{
    StateSet *set = &self->sets[block][kind];
    for (uint32_t i = 0; i < set->count; i++)
        if (core_state_equal(&set->states[i], &state))
            return;
    if (set->count < MAX_STATES) {
        set->states[set->count++] = state;
        self->news = true;
    }
}

static void pass_on(Pacer *self, uint32_t from, PassKind kind, uint32_t to, CoreState state)
{
    const CfgFunction *cfg = self->survey->cfg;
    const uint32_t loop = cfg->blocks[to].loop;
    if (loop != CFG_NONE && !cfg_loop_holds(&cfg->loops[loop], from))
        kind = PASS_FIRST;
    else if (loop == CFG_NONE || loop != cfg->blocks[from].loop)
        kind = PASS_LATER;
    else if (cfg->loops[loop].header == to)
        kind = kind == PASS_FIRST ? PASS_SECOND : PASS_LATER;
    arrive(self, to, kind, state);
}

/* The state that a jump through a register leaves, which stands for a call or a return. */
static CoreState state_after(const Pacer *self, const Insn *jump, uint32_t address)
{
    const Poly *nowhere[CORE_MAX_ACCESSES] = { 0 };
    const Core *core = self->request->core;
    const uint32_t shift = self->request->move.code_shift;
    CoreState state = core_idle_state(core, (jump ? jump->address : address) + shift);
    if (!jump)
        return state;
    const SurveyedBlock block = { .addresses = nowhere };
    Answers answers = { self, &(CoreInsn){ jump, address, true, false }, &block, .missing = -1 };
    step_once(&answers, &state);
    return state;
}

static void note_way(WayPace *pace, const Walk *walk, PassKind kind)
{
    const bool is_new = pace->typical == 0;
    pace->least = MIN(is_new ? UINT32_MAX : pace->least, MIN(walk->least, walk->most));
    if (is_new || (kind == PASS_LATER && (pace->most[kind] == 0 || walk->most < pace->typical))) {
        pace->typical = walk->most;
        pace->picojoules = walk->picojoules;
    }
    pace->most[kind] = MAX(pace->most[kind], walk->most);
}

/* Where the last instruction really goes. A return may go to any alignment. */
static uint32_t next_pc_of(const Pacer *self, uint32_t index, Way way, unsigned variant)
{
    const CfgFunction *cfg = self->survey->cfg;
    const SurveyedBlock *found = &self->survey->blocks[index];
    if (way.taken && found->callee != CFG_NONE)
        return found->callee;
    if (way.to != CFG_NONE && !(way.taken && found->call != CALLS_NOTHING))
        return cfg->blocks[way.to].address;
    return cfg->address + variant * self->survey->evaluator->isa->code_align;
}

static void keep_cost(CoreCost *kept, CoreCost cost, PassKind kind)
{
    if (kept && kind == PASS_LATER && cost.cycles > kept->cycles)
        *kept = cost;
}

static void time_block(Pacer *self, uint32_t index, PassKind kind, CoreState state)
{
    const CfgBlock *block = &self->survey->cfg->blocks[index];
    const SurveyedBlock *found = &self->survey->blocks[index];
    BlockPace *pace = &self->blocks[index];
    const uint32_t last = block->insn_count - 1;
    Walk walk = { .fast = state, .slow = state };
    for (uint32_t i = 0; i < last; i++) {
        const CoreInsn step = { &block->insns[i], insn_end(&block->insns[i]), false, false };
        keep_cost(pace->insns ? &pace->insns[i] : NULL, advance(self, index, &walk, step, true),
                  kind);
    }
    const Insn *insn = &block->insns[last];
    const bool transfers = insn->control != CONTROL_NEXT && insn->control != CONTROL_BRANCH &&
                           insn->control != CONTROL_SERVICE;
    for (uint32_t i = 0; i < survey_way_count(self->survey, index); i++) {
        const Way way = survey_way(self->survey, index, i);
        const bool predicted = kind != PASS_FIRST && way.to <= index;
        for (unsigned variant = 0; way.open && variant <= (way.to == CFG_NONE); variant++) {
            Walk rest = walk;
            const CoreInsn step = { insn, next_pc_of(self, index, way, variant), way.taken,
                                    transfers && !way.taken };
            keep_cost(pace->insns ? &pace->insns[last] : NULL,
                      advance(self, index, &rest, step, predicted), kind);
            note_way(&pace->ways[i], &rest, kind);
            if (way.to == CFG_NONE)
                continue;
            if (way.taken && found->call != CALLS_NOTHING)
                rest.slow = state_after(
                    self,
                    found->call == CALLS_KNOWN
                        ? self->request->return_of(self->request->context, found->callee)
                        : NULL,
                    self->survey->cfg->blocks[way.to].address);
            pass_on(self, index, kind, way.to, rest.slow);
        }
    }
}

uint32_t pace_steady_cycles(const WayPace *pace)
{
    if (pace->most[PASS_LATER] > 0)
        return pace->most[PASS_LATER];
    return MAX(pace->most[PASS_FIRST], pace->most[PASS_SECOND]);
}

Pace pace_function(Arena *arena, const PaceRequest *request)
{
    const Survey *survey = request->survey;
    const CfgFunction *cfg = survey->cfg;
    Pacer self = {
        .request = request,
        .survey = survey,
        .image = survey->evaluator->image,
        .target = core_target(request->core),
        .sets = arena_alloc(arena, cfg->block_count, sizeof *self.sets),
        .blocks = ARENA_NEW(arena, BlockPace, cfg->block_count),
    };
    self.data_class = placement_data_class(self.image, self.target);
    self.pace.blocks = self.blocks;
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        self.blocks[b].ways = ARENA_NEW(arena, WayPace, survey_way_count(survey, b));
        if (request->by_instruction)
            self.blocks[b].insns = ARENA_NEW(arena, CoreCost, cfg->blocks[b].insn_count);
    }
    arrive(&self, 0, cfg->blocks[0].loop == CFG_NONE ? PASS_LATER : PASS_FIRST,
           state_after(&self, survey->conduct.a_return, cfg->address));
    while (self.news) {
        self.news = false;
        for (uint32_t b = 0; b < cfg->block_count; b++) {
            for (PassKind kind = PASS_FIRST; kind < PASS_KINDS; kind++) {
                StateSet *set = &self.sets[b][kind];
                while (survey->blocks[b].reached && cfg->blocks[b].insn_count > 0 &&
                       set->done < set->count)
                    time_block(&self, b, kind, set->states[set->done++]);
            }
        }
    }
    return self.pace;
}
