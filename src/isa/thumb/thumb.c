#include "isa/thumb/thumb.h"

#include "isa/thumb/fpu.h"
#include "isa/thumb/lift.h"
#include "isa/thumb/packed.h"
#include "isa/thumb/syntax.h"

static const struct {
    const char *name;
    uint32_t extensions;
} architectures[] = {
    { "armv6-m", 0 },
    { "armv7-m", THUMB_V7 },
    { "armv7e-m", THUMB_V7 | THUMB_DSP },
    { "armv7e-m+fp", THUMB_V7 | THUMB_DSP | THUMB_FPU },
};

/* The FPU's opcode space. What no row defines there is double precision, or a later FPU's. */
static bool is_foreign_float(uint32_t encoding)
{
    return (encoding & 0xec000e00) == 0xec000a00;
}

/* ITAdvance. */
static IsaMode advance_it(IsaMode mode)
{
    return (IsaMode)((mode & 7) == 0 ? 0 : (mode & 0xe0) | (mode << 1 & 0x1f));
}

static bool may_jump(const Insn *insn)
{
    return insn->control != CONTROL_NEXT && insn->control != CONTROL_SERVICE &&
           insn->control != CONTROL_FAULT;
}

static DecodeStatus decode(const Isa *isa, Arena *arena, uint32_t address, const uint8_t *bytes,
                           size_t size, IsaMode mode, Insn *insn)
{
    const Insn undecoded = {
        .address = address,
        .bytes = size >= 2 && thumb_is_wide((uint32_t)bytes[1] << 8) ? 4 : 2,
        .mode = mode,
        .next_mode = advance_it(mode),
        .timing_class = CLASS_SYSTEM,
        .control = CONTROL_FAULT,
        .timed_operands = { REG_ZERO, REG_ZERO },
    };
    *insn = undecoded;
    if (size < insn->bytes)
        return DECODE_TRUNCATED;
    uint32_t encoding = 0;
    for (size_t i = 0; i < insn->bytes; i += 2)
        encoding = encoding << 16 | (uint32_t)bytes[i + 1] << 8 | bytes[i];
    insn->encoding = encoding;

    ThumbFields fields;
    if (!thumb_fields(address, encoding, mode, &fields))
        return is_foreign_float(encoding) ? DECODE_LACKING : DECODE_INVALID;
    /* Only the last instruction of an IT block may leave it. */
    if (!thumb_lift(arena, &fields, insn) || (may_jump(insn) && insn->next_mode != 0)) {
        *insn = undecoded;
        insn->encoding = encoding;
        return DECODE_INVALID;
    }
    return thumb_has(&fields, ROW_EXTENSIONS & ~isa->extensions) ? DECODE_LACKING : DECODE_OK;
}

static const char *extension_of(const Insn *insn)
{
    ThumbFields fields;
    if (!thumb_fields(insn->address, insn->encoding, insn->mode, &fields))
        return "a double-precision or FPv5 floating-point unit";
    return thumb_has(&fields, THUMB_FPU)   ? "FPv4-SP, the floating-point unit"
           : thumb_has(&fields, THUMB_DSP) ? "ARMv7E-M, the DSP extension"
           : thumb_has(&fields, THUMB_V7)  ? "ARMv7-M"
                                           : "ARMv6-M";
}

static uint32_t pure(uint32_t function, uint32_t a, uint32_t b, uint32_t c)
{
    return (function & FPU_FUNCTION_MASK) >= FPU_FIRST ? thumb_fpu(function, a, b, c)
                                                       : thumb_packed(function, a, b, c);
}

static bool dwarf_register(uint32_t number, Reg *reg)
{
    enum { DWARF_S0 = 64 };
    if (number >= THUMB_PC && number - DWARF_S0 >= 32)
        return false;
    *reg = (Reg)(number < THUMB_PC ? number : number - DWARF_S0 + THUMB_S0);
    return true;
}

static Abi procedure_call_standard(bool has_fpu)
{
    const RegSet low_singles = has_fpu ? (RegSet)0xffff << THUMB_S0 : 0;
    return (Abi){
        .sp = THUMB_SP,
        .link = THUMB_LR,
        .frame = 7,
        .gp = REG_ZERO,
        /* r4 to r11, s16 to s31, and the choice of stack */
        .preserved = 0x0ff0 | low_singles << 16 | REG_BIT(THUMB_ON_PSP),
        .arguments = 0x000f | low_singles,                       /* r0 to r3, s0 to s15 */
        .results = 0x000f | (low_singles & ~(low_singles << 4)), /* r0 to r3, s0 to s3 */
        .flags = REG_BIT(THUMB_N) | REG_BIT(THUMB_Z) | REG_BIT(THUMB_C) | REG_BIT(THUMB_L) |
                 REG_BIT(THUMB_Q),
        .monitor = REG_BIT(THUMB_EXCLUSIVE),
        .stack_align = 4, /* the standard's 8 holds only between separately compiled functions */
        .code_address_tag = 1,
    };
}

/* A frame of 8 or 26 words may need one more to align it (B1.5.7). */
static ExceptionAbi exception_standard(bool has_fpu)
{
    return (ExceptionAbi){
        .frame_bytes = { 4 * (8 + 1), has_fpu ? 4 * (26 + 1) : 4 * (8 + 1) },
        .return_first = 0xffffffe0,
        .cleared = REG_BIT(THUMB_ON_PSP),
    };
}

const Isa *thumb_isa(Arena *arena, uint32_t extensions)
{
    /* A word for each bit of the first megabyte of SRAM. Cortex-M3 and M4 have it. */
    static const MemoryAlias bit_band = { 0x22000000, 0x23ffffff, 0x20000000, 5 };
    Isa *isa = ARENA_NEW(arena, Isa, 1);
    *isa = (Isa){
        .extensions = extensions,
        .code_align = 2,
        .abi = procedure_call_standard((extensions & THUMB_FPU) != 0),
        .exceptions = exception_standard((extensions & THUMB_FPU) != 0),
        .bit_band = extensions & THUMB_V7 ? &bit_band : NULL,
        .decode = decode,
        .disassemble = thumb_disassemble,
        .extension_of = extension_of,
        .pure = pure,
        .register_name = thumb_register_name,
        .find_register = thumb_find_register,
        .dwarf_register = dwarf_register,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if ((architectures[i].extensions & ~extensions) == 0)
            isa->name = architectures[i].name;
    return isa;
}

bool thumb_parse_name(const char *name, uint32_t *extensions)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
        if (g_ascii_strcasecmp(name, architectures[i].name) == 0) {
            *extensions = architectures[i].extensions;
            return true;
        }
    }
    return false;
}

uint32_t thumb_apsr(const uint32_t *registers)
{
    return registers[THUMB_N] << 31 | registers[THUMB_Z] << 30 | registers[THUMB_C] << 29 |
           (registers[THUMB_N] ^ registers[THUMB_L]) << 28 | registers[THUMB_Q] << 27 |
           registers[THUMB_GE] << 16;
}

void thumb_set_apsr(uint32_t *registers, uint32_t apsr)
{
    registers[THUMB_N] = apsr >> 31;
    registers[THUMB_Z] = apsr >> 30 & 1;
    registers[THUMB_C] = apsr >> 29 & 1;
    registers[THUMB_L] = (apsr >> 31 ^ apsr >> 28) & 1;
    registers[THUMB_Q] = apsr >> 27 & 1;
    registers[THUMB_GE] = apsr >> 16 & 0xf;
}
