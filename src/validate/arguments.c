#include "validate/arguments.h"

enum { FIRST_FLOAT_REGISTER = 32, MAX_WORDS = 256 };

/* What has not been handed out yet. */
typedef struct {
    bool arm;
    RegSet integers, floats;
    uint32_t stack;
} Slots;

static bool is_all_floats(const DataType *type)
{
    if (type->kind == TYPE_ARRAY)
        return is_all_floats(type->element);
    bool all = type->kind == TYPE_STRUCT && type->count > 0;
    for (uint32_t i = 0; all && i < type->count; i++)
        all = is_all_floats(type->members[i].type);
    return all || type->kind == TYPE_FLOAT;
}

static ArgumentWord take_word(Slots *slots, RegSet *registers)
{
    if (*registers == 0) {
        slots->stack += 4;
        return (ArgumentWord){ PATCH_STACK, slots->stack - 4 };
    }
    const uint32_t reg = (uint32_t)__builtin_ctzll(*registers);
    *registers &= *registers - 1;
    return (ArgumentWord){ PATCH_REGISTER, reg };
}

static void assign(Arena *arena, Slots *slots, bool hard_float, Argument *argument)
{
    const DataType *type = argument->type;
    const uint32_t count = (type->size + 3) / 4;
    const bool is_wide_scalar = type->size == 8 && type->kind != TYPE_STRUCT;
    RegSet *registers =
        hard_float && count <= 4 && is_all_floats(type) ? &slots->floats : &slots->integers;
    if ((!slots->arm && count > 2) || count > MAX_WORDS) {
        take_word(slots, registers);
        return;
    }
    if (is_wide_scalar && slots->arm && *registers != 0 && __builtin_ctzll(*registers) % 2 != 0)
        take_word(slots, registers);
    if (is_wide_scalar && *registers == 0)
        slots->stack += slots->stack % 8;
    ArgumentWord *words = ARENA_NEW(arena, ArgumentWord, count);
    for (uint32_t i = 0; i < count; i++)
        words[i] = take_word(slots, registers);
    argument->words = words;
    argument->word_count = count;
}

const Argument *arguments_find(Arena *arena, const Image *image, const Isa *isa, uint32_t entry,
                               size_t *count)
{
    const ImageInfo *info = image_info(image);
    const RegSet integers = isa->abi.arguments & (REG_BIT(FIRST_FLOAT_REGISTER) - 1);
    Slots slots = { info->machine == IMAGE_ARM, integers, isa->abi.arguments & ~integers, 0 };
    size_t local_count = 0;
    const ImageLocal *locals = image_locals_at(image, arena, entry, &local_count);
    Argument *arguments = ARENA_NEW(arena, Argument, local_count);
    *count = 0;
    for (const ImageLocal *local = locals; local < locals + local_count; local++) {
        if (!local->is_parameter || local->instance->caller)
            continue;
        Argument *argument = &arguments[(*count)++];
        *argument = (Argument){ local->name, local->type, NULL, 0 };
        Reg reg = 0;
        if (local->location.kind == LOCATION_REGISTER && local->type->size <= 4 &&
            isa->dwarf_register(local->location.reg, &reg) && (isa->abi.arguments & REG_BIT(reg))) {
            RegSet *registers = reg < FIRST_FLOAT_REGISTER ? &slots.integers : &slots.floats;
            *registers &= ~(REG_BIT(reg) | (REG_BIT(reg) - 1));
            const ArgumentWord word = { PATCH_REGISTER, reg };
            argument->words = ARENA_COPY(arena, ArgumentWord, &word, 1);
            argument->word_count = 1;
        } else if (local->location.kind != LOCATION_CONSTANT) {
            assign(arena, &slots, info->arm.vfp_args == 1, argument);
        }
    }
    return arguments;
}
