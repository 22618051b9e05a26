#include "isa/rv32/rv32.h"

#include <string.h>

#include "isa/rv32/semantics.h"
#include "isa/rv32/syntax.h"

static const char *const extension_names[RV32_EXT_COUNT] = {
    "I",   "M",   "A",   "C",    "Zicsr", "Zifencei", "Zmmul",
    "Zba", "Zbb", "Zbs", "Zbkb", "Zcb",   "Zcmp",     "Xvexriscv",
};

/* Other names that an ISA string may hold. Those with no bits add no instruction of their own. */
static const struct {
    const char *name;
    uint32_t extensions;
} synonyms[] = {
    { "e", 0 },
    { "b", RV32_EXT(ZBA) | RV32_EXT(ZBB) | RV32_EXT(ZBS) },
    { "zca", RV32_EXT(C) },
    { "zicntr", RV32_EXT(ZICSR) },
    { "zihpm", RV32_EXT(ZICSR) },
    { "zihintpause", 0 },
};

#define LOWER_REGISTERS UINT64_C(0xffff)
/* `srai zero, zero, 7`, which marks the ebreak before it as a call of the debugger. */
static const uint8_t semihosting_mark[] = { 0x13, 0x50, 0x70, 0x40 };

static bool provides(uint32_t extensions, uint32_t any_of)
{
    return any_of == 0 || (extensions & any_of) != 0;
}

static DecodeStatus decode(const Isa *isa, Arena *arena, uint32_t address, const uint8_t *bytes,
                           size_t size, IsaMode mode G_GNUC_UNUSED, Insn *insn)
{
    *insn = (Insn){
        .address = address,
        .opcode = RV32_FOREIGN,
        .bytes = size > 0 && rv32_is_compressed(bytes[0]) ? 2 : 4,
        .timing_class = CLASS_SYSTEM,
        .timed_operands = { REG_ZERO, REG_ZERO },
    };
    if (size < insn->bytes)
        return DECODE_TRUNCATED;
    for (unsigned i = 0; i < insn->bytes; i++)
        insn->encoding |= (uint32_t)bytes[i] << 8 * i;

    Rv32Decoded decoded;
    if (!rv32_match(insn->encoding, &decoded)) {
        insn->control = CONTROL_FAULT;
        return rv32_foreign_extension(insn->encoding) ? DECODE_LACKING : DECODE_INVALID;
    }
    rv32_translate(arena, &decoded, insn);
    if (decoded.opcode == RV32_EBREAK && insn->bytes == 4 && size >= 8 &&
        memcmp(bytes + 4, semihosting_mark, sizeof semihosting_mark) == 0)
        insn->control = CONTROL_SERVICE;

    if (!provides(isa->extensions, decoded.form_extension) ||
        !provides(isa->extensions, rv32_operation(decoded.opcode)->extensions))
        return DECODE_LACKING;
    if (!(isa->extensions & RV32_EXT(I)) && ((insn->reads | insn->writes) & ~LOWER_REGISTERS)) {
        insn->opcode = RV32_UPPER_REGISTER;
        return DECODE_LACKING;
    }
    return DECODE_OK;
}

static const char *extension_of(const Insn *insn)
{
    Rv32Decoded decoded;
    if (!rv32_match(insn->encoding, &decoded))
        return rv32_foreign_extension(insn->encoding);
    if (insn->opcode == RV32_UPPER_REGISTER)
        return "I (registers x16 to x31)";
    const uint32_t extensions = decoded.form_extension != 0
                                    ? decoded.form_extension
                                    : rv32_operation(decoded.opcode)->extensions;
    return extension_names[extensions != 0 ? __builtin_ctz(extensions) : RV32_EXT_I];
}

static bool dwarf_register(uint32_t number, Reg *reg)
{
    if (number >= 32)
        return false;
    *reg = number != 0 ? (Reg)number : REG_ZERO;
    return true;
}

static bool add_extension(const char *name, uint32_t *extensions)
{
    for (unsigned i = 0; i < RV32_EXT_COUNT; i++) {
        if (g_ascii_strcasecmp(name, extension_names[i]) == 0) {
            *extensions |= UINT32_C(1) << i;
            return true;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        if (strcmp(name, synonyms[i].name) == 0) {
            *extensions |= synonyms[i].extensions;
            return true;
        }
    }
    return false;
}

/* A name is one letter, or a word that begins with z, s or x. A version such as 2p1 may follow. */
static const char *parse_extensions(Arena *arena, const char *text, uint32_t *extensions)
{
    while (*text != '\0') {
        const size_t length = strchr("zsx", *text) ? strcspn(text, "_0123456789") : 1;
        const char *name = arena_printf(arena, "%.*s", (int)length, text);
        if (!add_extension(name, extensions))
            return name;
        text += length;
        if (g_ascii_isdigit(*text))
            text += strspn(text, "0123456789p");
        text += strspn(text, "_");
    }
    return NULL;
}

const Isa *rv32_isa(Arena *arena, const char *name, const char **unknown)
{
    const char *text = arena_adopt(arena, g_ascii_strdown(name, -1), g_free);
    uint32_t extensions = 0;
    const bool has_base = g_str_has_prefix(text, "rv32i") || g_str_has_prefix(text, "rv32e");
    *unknown = has_base ? parse_extensions(arena, text + strlen("rv32"), &extensions) : text;
    if (*unknown != NULL)
        return NULL;
    if (extensions & (RV32_EXT(ZCB) | RV32_EXT(ZCMP)))
        extensions |= RV32_EXT(C);

    const bool embedded = !(extensions & RV32_EXT(I));
    const RegSet present = embedded ? LOWER_REGISTERS : UINT32_MAX;
    Isa *isa = ARENA_NEW(arena, Isa, 1);
    *isa = (Isa){
        .name = text,
        .extensions = extensions,
        .code_align = extensions & RV32_EXT(C) ? 2 : 4,
        .abi = {
            .sp = RV32_SP,
            .link = RV32_RA,
            .frame = 8, /* s0 */
            .gp = RV32_GP,
            .preserved = 0x0ffc0318 & present, /* gp, tp, s0 to s11 */
            .arguments = 0x0003fc00 & present, /* a0 to a7 */
 .results = 0x00000c00, /* a0 and a1 */
            .stack_align = embedded ? 4 : 16,
        },
        .decode = decode,
        .disassemble = rv32_disassemble,
        .extension_of = extension_of,
        .pure = rv32_pure,
        .register_name = rv32_register_name,
        .find_register = rv32_find_register,
        .dwarf_register = dwarf_register,
    };
    return isa;
}

Rv32Operands rv32_operands(const Insn *insn)
{
    Rv32Decoded decoded = { 0 };
    rv32_match(insn->encoding, &decoded);
    return decoded.operands;
}

bool rv32_writes_csr(const Insn *insn)
{
    return insn->timing_class == CLASS_SYSTEM_REGISTER &&
           (insn->uops[insn->uop_count - 1].imm & ~(uint32_t)RV32_CSR_MASK) !=
               RV32_REQUEST_CSR_READ;
}
