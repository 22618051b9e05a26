#include "core/model.h"

#include <assert.h>

/* ---- Asking ---- */

static uint32_t ask(const Step *step, Question question)
{
    const uint32_t answer = step->oracle->ask(step->oracle->context, &question);
    assert(answer < 32 && (question.possible & BIT(answer)) != 0);
    return answer;
}

static uint32_t ask_if_open(const Step *step, Question question)
{
    const bool open = (question.possible & (question.possible - 1)) != 0;
    return open ? ask(step, question) : (uint32_t)__builtin_ctz(question.possible);
}

static AnswerSet first_answers(uint32_t count)
{
    return UINT32_MAX >> (32 - count);
}

static AnswerSet possible_outcomes(const Target *target, Port port, bool store)
{
    const CacheSpec *first = target_cache(target, port, 0);
    const CacheSpec *second = target_cache(target, port, 1);
    const bool fills = !store || first->write_allocate;
    const AnswerSet hit = BIT(OUTCOME_HIT);
    const AnswerSet misses =
        BIT(OUTCOME_MISS) |
        (fills && first->write_back ? BIT(OUTCOME_MISS | OUTCOME_WRITE_BACK) : 0);
    if (second == NULL)
        return hit | misses;

    const AnswerSet passing = misses | (store && !first->write_back ? hit : 0);
    const AnswerSet filling = second->write_allocate ? passing : fills ? misses : 0;
    return hit | misses | passing << OUTCOME_L2_MISS |
           (second->write_back ? filling << (OUTCOME_L2_MISS | OUTCOME_L2_WRITE_BACK) : 0);
}

uint32_t step_ask_fetch(const Step *step, uint8_t slot, uint32_t address)
{
    if (!core_code_is_cached(step->core, address))
        return OUTCOME_MISS;
    return ask(step,
               (Question){ .kind = ASK_FETCH,
                           .slot = slot,
                           .address = address,
                           .possible = possible_outcomes(step->core->target, PORT_CODE, false) });
}

uint32_t step_ask_data(const Step *step, QuestionKind kind, uint8_t slot, uint8_t access,
                       uint32_t offset)
{
    const AnswerSet possible = possible_outcomes(step->core->target, PORT_DATA, kind == ASK_STORE);
    return ask(step, (Question){ (uint8_t)kind, slot, access, 0, offset, possible });
}

void step_flush(const Step *step, Port port, uint8_t slot)
{
    if (step->core->target->cache_levels[port] == 0)
        return;
    step_count(step, CORE_EVENT_CACHE_FLUSH);
    ask(step, (Question){ .kind = port == PORT_CODE ? ASK_FLUSH_CODE : ASK_FLUSH_DATA,
                          .slot = slot,
                          .possible = BIT(0) });
}

const RegionTiming *step_ask_region(const Step *step, uint8_t access)
{
    const Target *target = step->core->target;
    const AnswerSet possible = first_answers(target->region_class_count);
    return &target->region_classes[ask_if_open(
        step, (Question){ .kind = ASK_REGION, .access = access, .possible = possible })];
}

uint32_t step_ask_alignment(const Step *step, uint8_t access)
{
    static const AnswerSet by_size[] = { [1] = 0x1, [2] = 0xb, [4] = 0xf };
    const AnswerSet possible = by_size[insn_access(step->insn, access)->bytes];
    return ask_if_open(step,
                       (Question){ .kind = ASK_ALIGNMENT, .access = access, .possible = possible });
}

static Range any_value_of(Reg reg)
{
    return reg == REG_ZERO ? range_constant(0) : range_any();
}

uint32_t step_ask_operands(const Step *step)
{
    const Insn *insn = step->insn;
    if (!insn_has_timed_operands(insn))
        return core_operand_class(step->core, insn, 0, 0);
    const AnswerSet possible =
        core_operand_classes(step->core, insn, any_value_of(insn->timed_operands[0]),
                             any_value_of(insn->timed_operands[1]));
    return ask_if_open(step, (Question){ .kind = ASK_OPERANDS, .possible = possible });
}

bool step_ask_overlap(const Step *step, uint8_t access, uint32_t stores_ago)
{
    return ask(step, (Question){ .kind = ASK_OVERLAP,
                                 .access = access,
                                 .address = stores_ago,
                                 .possible = first_answers(2) });
}

bool step_ask_predictor(const Step *step, QuestionKind kind)
{
    return ask(step, (Question){ .kind = (uint8_t)kind,
                                 .address = step->insn->address,
                                 .possible = first_answers(2) });
}

uint32_t step_ask_uncertain(const Step *step, uint32_t min, uint32_t typical, uint32_t max)
{
    assert(min <= typical && typical <= max && max - min < 32);
    return min + ask_if_open(step, (Question){ .kind = ASK_UNCERTAIN,
                                               .typical = (uint8_t)(typical - min),
                                               .possible = first_answers(max - min + 1) });
}

uint32_t core_simulated(const Core *core, uint32_t min, uint32_t typical, uint32_t max)
{
    return core->uncertain == CORE_FASTEST ? min : core->uncertain == CORE_SLOWEST ? max : typical;
}

uint32_t step_ask_unsure_waits(const Step *step, const RegionTiming *timing)
{
    const uint32_t most = timing->unsure_waits;
    return step_ask_uncertain(step, 0, core_simulated(step->core, 0, 0, most), most);
}

uint32_t step_ask_extremes(const Step *step, uint32_t min, uint32_t typical, uint32_t max)
{
    const uint32_t values[] = { typical, min, max };
    const AnswerSet possible = BIT(0) | (min < typical ? BIT(1) : 0) | (typical < max ? BIT(2) : 0);
    return values[ask_if_open(step, (Question){ .kind = ASK_UNCERTAIN, .possible = possible })];
}

/* ---- Looking things up ---- */

const Uop *insn_access(const Insn *insn, uint32_t access)
{
    assert(access < insn->access_count);
    const Uop *uop = insn->uops;
    while (!uop_is_access(uop) || access-- > 0)
        uop++;
    return uop;
}

const RegionTiming *core_code_timing(const Core *core, uint32_t address)
{
    const Region *region = target_region_at(core->target, address);
    return region_timing(core->target, region != NULL ? region : core->target->regions);
}

bool core_code_is_cached(const Core *core, uint32_t address)
{
    const Region *region = target_region_at(core->target, address);
    return region != NULL && region_timing(core->target, region)->cached[PORT_CODE];
}

bool code_read_word(const CoreCode *code, uint32_t address, uint32_t *word)
{
    uint16_t low = 0;
    uint16_t high = 0;
    if (!code->read(code->context, address, &low) || !code->read(code->context, address + 2, &high))
        return false;
    *word = (uint32_t)high << 16 | low;
    return true;
}

void access_list_add(AccessList *list, const Core *core, CoreAccess access)
{
    const Port port = access.kind == ASK_FLUSH_CODE ? PORT_CODE : PORT_DATA;
    if (access.kind == ASK_FETCH ? !core_code_is_cached(core, access.address)
                                 : core->target->cache_levels[port] == 0)
        return;
    assert(list->count < CORE_MAX_ACCESSES && access.slot < CORE_MAX_ACCESSES);
    list->items[list->count++] = access;
}

void core_states_add(GArray *states, const CoreState *state)
{
    for (guint i = 0; i < states->len; i++)
        if (core_state_equal(&g_array_index(states, CoreState, i), state))
            return;
    g_array_append_val(states, *state);
}

/* ---- Refusing ---- */

static const char *remove_or_describe(const Core *core)
{
    return g_str_has_prefix(core->target->isa, "rv32")
               ? "remove that, or extend generic-rv32, which takes any memory system"
               : "remove that";
}

void core_refuse(const Core *core, Diag *diag, DiagPlace place, const char *what_format, ...)
{
    va_list arguments;
    va_start(arguments, what_format);
    g_autofree char *what = g_strdup_vprintf(what_format, arguments);
    va_end(arguments);
    diag_add(diag, DIAG_BAD_INPUT, place, remove_or_describe(core),
             "the model of %s cannot time %s", core->model->name, what);
}

void core_refuse_caches(const Core *core, Diag *diag)
{
    for (uint32_t i = 0; i < core->target->cache_count; i++)
        core_refuse(core, diag, core->target->caches[i].place, "a cache (%s)",
                    core->target->caches[i].name);
}

void core_refuse_predictor(const Core *core, Diag *diag)
{
    const PredictorSpec *predictor = &core->target->predictor;
    if (predictor->bimodal_entries + predictor->btb_entries > 0)
        core_refuse(core, diag, predictor->place, "a bimodal predictor or a BTB");
}

void core_require_isa(const Core *core, const char *prefix, Diag *diag)
{
    if (g_ascii_strncasecmp(core->target->isa, prefix, strlen(prefix)) != 0)
        diag_add(diag, DIAG_BAD_INPUT, core->target->core_place, "change core.isa or core.model",
                 "the core %s runs %s, not '%s'", core->model->name, prefix, core->target->isa);
}
