#include "estimate/arguments.h"

#include <string.h>

#include "image/variables.h"

enum { WORD_BYTES = 4 };

/* The place of the argument behind `number`, or ARGUMENT_COUNT. */
static unsigned next_place(RegSet integers, unsigned number)
{
    for (number++; number < REG_ARCH_COUNT && !(integers & REG_BIT(number));)
        number++;
    return MIN(number, ARGUMENT_COUNT);
}

/* DWARF may have a parameter in the frame, as without optimisation, or nowhere yet. Its number then
 * tells its place, up to the first that is not one word; but a clone may have lost any of them. */
static void find_parameters(const Evaluator *evaluator, uint32_t function, bool is_clone,
                            const ImageLocal *parameters[ARGUMENT_COUNT])
{
    const Isa *isa = evaluator->isa;
    /* Any floating-point registers are further up. */
    const RegSet lowest = isa->abi.arguments & -isa->abi.arguments;
    const RegSet integers = isa->abi.arguments & ~(isa->abi.arguments + lowest);
    size_t count = 0;
    const ImageLocal *locals =
        image_locals_at(evaluator->image, evaluator->arena, function, &count);
    unsigned next = is_clone ? ARGUMENT_COUNT : (unsigned)__builtin_ctzll(integers);
    for (const ImageLocal *local = locals; local < locals + count; local++) {
        const VariableLocation *location = &local->location;
        if (!local->is_parameter || local->instance->caller)
            continue;
        if (local->type->size > WORD_BYTES || local->type->kind == TYPE_FLOAT)
            next = ARGUMENT_COUNT;
        unsigned place = next;
        Reg reg = 0;
        if (location->kind == LOCATION_REGISTER && isa->dwarf_register(location->reg, &reg) &&
            (isa->abi.arguments & REG_BIT(reg)))
            place = reg;
        else if (location->kind == LOCATION_CFA && location->offset >= 0)
            place = REG_ARCH_COUNT + (unsigned)location->offset / WORD_BYTES;
        if (place < ARGUMENT_COUNT && !parameters[place])
            parameters[place] = local;
        next = next_place(integers, next);
    }
}

void arguments_enter(Arena *lasting, const Evaluator *evaluator, uint32_t function,
                     const char *name, Values *values)
{
    const Isa *isa = evaluator->isa;
    const ImageLocal *parameters[ARGUMENT_COUNT] = { 0 };
    const ImageSymbol *symbol = image_function_starting_at(evaluator->image, function);
    find_parameters(evaluator, function, symbol && strchr(symbol->name, '.'), parameters);
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
        const ImageLocal *parameter = parameters[i];
        if (i < REG_ARCH_COUNT ? !(isa->abi.arguments & REG_BIT(i)) : !parameter)
            continue;
        const Term term = { TERM_ARGUMENT,
                            parameter ? arena_strdup(lasting, parameter->name)
                                      : isa->register_name((Reg)i),
                            .function = function,
                            .function_name = name,
                            .place = i,
                            .type = parameter ? parameter->type : NULL };
        const Poly *value = poly_symbol(evaluator->arena, symbols_add(evaluator->symbols, term));
        if (i < REG_ARCH_COUNT)
            values->registers[i].poly = value;
        else
            values->slots[values->slot_count++] =
                (Slot){ true, WORD_BYTES, (i - REG_ARCH_COUNT) * WORD_BYTES, value };
    }
}

const Poly **arguments_at_call(const Evaluator *evaluator, Values *values)
{
    const Abi *abi = &evaluator->isa->abi;
    const Poly **arguments = ARENA_NEW(evaluator->arena, const Poly *, ARGUMENT_COUNT);
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if ((abi->arguments & REG_BIT(reg)) && !values->registers[reg].signs)
            arguments[reg] = values->registers[reg].poly;
    Slot place = { .bytes = WORD_BYTES };
    if (!evaluator_slot(evaluator, values->registers[abi->sp].poly, &place))
        return arguments;
    for (unsigned i = REG_ARCH_COUNT; i < ARGUMENT_COUNT; i++, place.address += WORD_BYTES) {
        const Slot *slot = values_slot(values, &place);
        arguments[i] = slot ? slot->value : NULL;
    }
    return arguments;
}
