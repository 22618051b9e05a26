#include "core/core.h"

#include <inttypes.h>

#include "base/near.h"
#include "core/model.h"
#include "target/quantity.h"

static const CoreModel *const models[] = {
    &cortex_m0_model, &cortex_m0plus_model, &cortex_m3_model, &cortex_m4_model, &generic_model,
    &hazard3_model,   &ibex_model,          &picorv32_model,  &vexriscv_model,
};

static const CoreModel *find_model(Arena *arena, const Target *target, Diag *diag)
{
    const char *names[G_N_ELEMENTS(models) + 1] = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
        if (g_ascii_strcasecmp(models[i]->name, target->core) == 0)
            return models[i];
        names[i] = models[i]->name;
    }
    diag_add(diag, DIAG_BAD_INPUT, target->core_place,
             near_or_all(arena, target->core, "the models are", names),
             "there is no model of the core '%s'", target->core);
    return NULL;
}

static bool parse_parameter(const CoreParameter *parameter, const char *text, uint32_t *value)
{
    for (uint32_t i = 0; parameter->choices != NULL && parameter->choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(parameter->choices[i], text) == 0) {
            *value = i;
            return true;
        }
    }
    uint64_t number = 0;
    if (parameter->choices != NULL || !quantity_parse_size(text, &number) ||
        number < parameter->min || number > parameter->max)
        return false;
    *value = (uint32_t)number;
    return true;
}

static void set_parameter(Core *core, const TargetParameter *given, Arena *arena, Diag *diag)
{
    const CoreParameter uncertain = { "uncertain", .choices = (const char *const[]){
                                                       "typical", "fastest", "slowest", NULL } };
    const char *names[CORE_MAX_PARAMETERS + 4] = { "model", "isa" };
    for (size_t i = 0; i <= core->model->parameter_count; i++) {
        const bool is_own = i < core->model->parameter_count;
        const CoreParameter *parameter = is_own ? &core->model->parameters[i] : &uncertain;
        names[i + 2] = parameter->name;
        if (g_ascii_strcasecmp(parameter->name, given->name) != 0)
            continue;
        if (!parse_parameter(parameter, given->value,
                             is_own ? &core->parameters[i] : &core->uncertain))
            diag_add(diag, DIAG_BAD_INPUT, given->place,
                     parameter->choices != NULL
                         ? near_or_all(arena, given->value, "choose from", parameter->choices)
                         : arena_printf(arena, "give a whole number from %" PRIu32 " to %" PRIu32,
                                        parameter->min, parameter->max),
                     "core.%s cannot be '%s'", given->name, given->value);
        return;
    }
    diag_add(diag, DIAG_BAD_INPUT, given->place, near_or_all(arena, given->name, "it has", names),
             "the core %s has no setting '%s'", core->model->name, given->name);
}

static uint32_t memory_questions(const Target *target)
{
    return (target->region_class_count > 1 ? BIT(ASK_REGION) : 0) |
           (target->cache_levels[PORT_CODE] > 0 ? BIT(ASK_FETCH) : 0) |
           (target->cache_levels[PORT_DATA] > 0 ? BIT(ASK_LOAD) | BIT(ASK_STORE) : 0);
}

const Core *core_new(Arena *arena, const Target *target, Diag *diag)
{
    const CoreModel *model = find_model(arena, target, diag);
    if (model == NULL)
        return NULL;
    Core *core = ARENA_NEW(arena, Core, 1);
    *core = (Core){
        .model = model,
        .target = target,
        .question_kinds = model->question_kinds | memory_questions(target),
        .events = model->events,
        .traps_misaligned = model->traps_misaligned,
    };
    for (size_t i = 0; i < model->parameter_count; i++)
        core->parameters[i] = model->parameters[i].fallback;

    /* `diag` may hold errors already, and would drop one that it has seen before. */
    Diag *refusals = diag_new(arena);
    for (size_t i = 0; i < target->parameter_count; i++)
        set_parameter(core, &target->parameters[i], arena, refusals);
    if (!diag_has_errors(refusals))
        model->configure(core, arena, refusals);
    for (size_t i = 0; i < diag_count(refusals); i++) {
        const Diagnostic *refusal = diag_at(refusals, i);
        diag_add(diag, refusal->kind, refusal->place, refusal->remedy, "%s", refusal->cause);
    }
    return diag_has_errors(refusals) ? NULL : core;
}

const Target *core_target(const Core *core)
{
    return core->target;
}

bool core_traps_misaligned(const Core *core)
{
    return core->traps_misaligned;
}

uint32_t core_question_kinds(const Core *core)
{
    return core->question_kinds;
}

uint32_t core_events(const Core *core)
{
    return core->events;
}

static Step step_of(const Core *core, const CoreInsn *step, const CoreCode *code)
{
    return (Step){ core, step->insn, step->next_pc, step->taken, step->skipped, code, NULL, NULL };
}

void core_step(const Core *core, CoreState *state, const CoreInsn *step, const CoreCode *code,
               const Oracle *oracle, CoreCost *cost)
{
    *cost = (CoreCost){ 0 };
    Step own = step_of(core, step, code);
    own.oracle = oracle;
    own.cost = cost;
    core->model->step(&own, state);
}

size_t core_accesses(const Core *core, const CoreInsn *step, const CoreCode *code,
                     CoreAccess accesses[CORE_MAX_ACCESSES])
{
    AccessList list = { .items = accesses };
    const Step own = step_of(core, step, code);
    if (core->model->accesses != NULL)
        core->model->accesses(&own, &list);
    return list.count;
}

bool core_is_measured(const Core *core, const Insn *insn)
{
    return core->model->is_measured == NULL || core->model->is_measured(core, insn);
}

uint32_t core_operand_class(const Core *core, const Insn *insn, uint32_t a, uint32_t b)
{
    return core->model->operand_class != NULL ? core->model->operand_class(core, insn, a, b) : 0;
}

AnswerSet core_operand_classes(const Core *core, const Insn *insn, Range a, Range b)
{
    return core->model->operand_classes != NULL ? core->model->operand_classes(core, insn, a, b)
                                                : BIT(0);
}

CoreState core_idle_state(const Core *core, uint32_t address)
{
    return core->model->idle_state(core, address);
}

void core_entry_states(const Core *core, const Insn *transfer, uint32_t address,
                       const CoreCode *code, GArray *states)
{
    core->model->entry_states(core, transfer, address, code, states);
}

void core_exception(const Core *core, CoreState *state, const CoreException *exception,
                    const Oracle *oracle, CoreCost *cost)
{
    *cost = (CoreCost){ 0 };
    const Step step = {
        .core = core, .next_pc = exception->next_pc, .taken = true, .oracle = oracle, .cost = cost
    };
    core->model->exception(&step, exception, state);
}
