/* A template stands for operands by capital letters: D, S and T are rd, rs1 and rs2; I is the
 * immediate, U its upper 20 bits and A the address it leads to; C is the CSR, F a fence's sets and
 * L a register list. */
#include "isa/rv32/syntax.h"

#include <inttypes.h>

#include "isa/rv32/encoding.h"

static const char *const register_names[] = {
    "zero", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
    "a1",   "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
    "s6",   "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};

static const char *const templates[] = {
    [FORMAT_NONE] = "",      [FORMAT_R] = " D, S, T",     [FORMAT_UNARY] = " D, S",
    [FORMAT_I] = " D, S, I", [FORMAT_SHAMT] = " D, S, I", [FORMAT_LOAD] = " D, I(S)",
    [FORMAT_S] = " T, I(S)", [FORMAT_B] = " S, T, A",     [FORMAT_U] = " D, U",
    [FORMAT_J] = " D, A",    [FORMAT_CSR] = " D, C, S",   [FORMAT_CSR_IMM] = " D, C, I",
    [FORMAT_FENCE] = " F",   [FORMAT_LR] = " D, (S)",     [FORMAT_AMO] = " D, T, (S)",
    [FORMAT_RS1] = " S",     [FORMAT_PUSH] = " {L}, -I",  [FORMAT_POP] = " {L}, I",
    [FORMAT_PAIR] = " S, T",
};

enum { ANY = INT16_MIN };

/* clang-format off */
/* The pseudo-instructions of the assembly programmer's manual. The first that fits is used. */
static const struct {
    Rv32Opcode opcode;
    int32_t rd, rs1, rs2, imm;
    const char *text;
} aliases[] = {
    { RV32_ADDI,   0,   0,   ANY, 0,    "nop" },
    { RV32_ADDI,   ANY, 0,   ANY, ANY,  "li D, I" },
    { RV32_ADDI,   ANY, ANY, ANY, 0,    "mv D, S" },
    { RV32_ADD,    ANY, 0,   ANY, ANY,  "mv D, T" },
    { RV32_XORI,   ANY, ANY, ANY, -1,   "not D, S" },
    { RV32_SUB,    ANY, 0,   ANY, ANY,  "neg D, T" },
    { RV32_SLTIU,  ANY, ANY, ANY, 1,    "seqz D, S" },
    { RV32_SLTU,   ANY, 0,   ANY, ANY,  "snez D, T" },
    { RV32_SLT,    ANY, ANY, 0,   ANY,  "sltz D, S" },
    { RV32_SLT,    ANY, 0,   ANY, ANY,  "sgtz D, T" },
    { RV32_BEQ,    ANY, ANY, 0,   ANY,  "beqz S, A" },
    { RV32_BNE,    ANY, ANY, 0,   ANY,  "bnez S, A" },
    { RV32_BGE,    ANY, 0,   ANY, ANY,  "blez T, A" },
    { RV32_BGE,    ANY, ANY, 0,   ANY,  "bgez S, A" },
    { RV32_BLT,    ANY, ANY, 0,   ANY,  "bltz S, A" },
    { RV32_BLT,    ANY, 0,   ANY, ANY,  "bgtz T, A" },
    { RV32_JAL,    0,   ANY, ANY, ANY,  "j A" },
    { RV32_JAL,    1,   ANY, ANY, ANY,  "jal A" },
    { RV32_JALR,   0,   1,   ANY, 0,    "ret" },
    { RV32_JALR,   0,   ANY, ANY, 0,    "jr S" },
    { RV32_JALR,   1,   ANY, ANY, 0,    "jalr S" },
    { RV32_JALR,   ANY, ANY, ANY, 0,    "jalr D, S" },
    { RV32_JALR,   0,   ANY, ANY, ANY,  "jr I(S)" },
    { RV32_JALR,   1,   ANY, ANY, ANY,  "jalr I(S)" },
    { RV32_FENCE,  ANY, ANY, ANY, 0xff, "fence" },
    { RV32_CSRRS,  ANY, 0,   ANY, ANY,  "csrr D, C" },
    { RV32_CSRRW,  0,   ANY, ANY, ANY,  "csrw C, S" },
    { RV32_CSRRS,  0,   ANY, ANY, ANY,  "csrs C, S" },
    { RV32_CSRRC,  0,   ANY, ANY, ANY,  "csrc C, S" },
    { RV32_CSRRWI, 0,   ANY, ANY, ANY,  "csrwi C, I" },
    { RV32_CSRRSI, 0,   ANY, ANY, ANY,  "csrsi C, I" },
    { RV32_CSRRCI, 0,   ANY, ANY, ANY,  "csrci C, I" },
    { RV32_DCACHE_FLUSH, ANY, 0, ANY, ANY, "dcache.flush" },
};

static const struct {
    uint16_t number;
    const char *name;
} csr_names[] = {
    { 0x300, "mstatus" },   { 0x301, "misa" },          { 0x304, "mie" },
    { 0x305, "mtvec" },     { 0x320, "mcountinhibit" }, { 0x340, "mscratch" },
    { 0x341, "mepc" },      { 0x342, "mcause" },        { 0x343, "mtval" },
    { 0x344, "mip" },       { 0xb00, "mcycle" },        { 0xb02, "minstret" },
    { 0xb80, "mcycleh" },   { 0xb82, "minstreth" },     { 0xc00, "cycle" },
    { 0xc01, "time" },      { 0xc02, "instret" },       { 0xc80, "cycleh" },
    { 0xc81, "timeh" },     { 0xc82, "instreth" },      { 0xf11, "mvendorid" },
    { 0xf12, "marchid" },   { 0xf13, "mimpid" },        { 0xf14, "mhartid" },
};
/* clang-format on */

const char *rv32_register_name(Reg reg)
{
    return reg < G_N_ELEMENTS(register_names) ? register_names[reg] : NULL;
}

bool rv32_find_register(const char *name, Reg *reg)
{
    guint64 number = 0;
    if (g_ascii_tolower(name[0]) == 'x' &&
        g_ascii_string_to_unsigned(name + 1, 10, 0, 31, &number, NULL)) {
        *reg = number != 0 ? (Reg)number : REG_ZERO;
        return true;
    }
    if (g_ascii_strcasecmp(name, "fp") == 0)
        name = "s0";
    for (size_t i = 0; i < G_N_ELEMENTS(register_names); i++) {
        if (g_ascii_strcasecmp(name, register_names[i]) == 0) {
            *reg = i != 0 ? (Reg)i : REG_ZERO;
            return true;
        }
    }
    return false;
}

static void append_csr(GString *text, uint16_t csr)
{
    for (size_t i = 0; i < G_N_ELEMENTS(csr_names); i++) {
        if (csr_names[i].number == csr) {
            g_string_append(text, csr_names[i].name);
            return;
        }
    }
    g_string_append_printf(text, "%#x", csr);
}

static void append_fence_set(GString *text, uint32_t set)
{
    if (set == 0)
        g_string_append_c(text, '0');
    for (unsigned i = 0; i < 4; i++)
        if (set & 8U >> i)
            g_string_append_c(text, "iorw"[i]);
}

static void append_register_list(GString *text, RegSet registers)
{
    const int saved_count = __builtin_popcountll(registers) - 1;
    g_string_append(text, saved_count > 0 ? "ra, s0" : "ra");
    if (saved_count > 1)
        g_string_append_printf(text, "-s%d", saved_count - 1);
}

static void expand(GString *text, const char *form, const Rv32Operands *operands, uint32_t pc)
{
    for (; *form != '\0'; form++) {
        switch (*form) {
        case 'D':
            g_string_append(text, register_names[operands->rd]);
            break;
        case 'S':
            g_string_append(text, register_names[operands->rs1]);
            break;
        case 'T':
            g_string_append(text, register_names[operands->rs2]);
            break;
        case 'I':
            g_string_append_printf(text, "%" PRId32, (int32_t)operands->imm);
            break;
        case 'U':
            g_string_append_printf(text, "0x%" PRIx32, operands->imm >> 12);
            break;
        case 'A':
            g_string_append_printf(text, "0x%" PRIx32, pc + operands->imm);
            break;
        case 'C':
            append_csr(text, operands->csr);
            break;
        case 'F':
            append_fence_set(text, rv32_bits(operands->imm, 7, 4));
            g_string_append(text, ", ");
            append_fence_set(text, rv32_bits(operands->imm, 3, 0));
            break;
        case 'L':
            append_register_list(text, operands->registers);
            break;
        default:
            g_string_append_c(text, *form);
        }
    }
}

static bool allows(int32_t wanted, uint32_t value)
{
    return wanted == ANY || wanted == (int32_t)value;
}

static const char *find_alias(const Rv32Decoded *decoded)
{
    const Rv32Operands *operands = &decoded->operands;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (aliases[i].opcode == decoded->opcode && allows(aliases[i].rd, operands->rd) &&
            allows(aliases[i].rs1, operands->rs1) && allows(aliases[i].rs2, operands->rs2) &&
            allows(aliases[i].imm, operands->imm))
            return aliases[i].text;
    return NULL;
}

void rv32_disassemble(const Insn *insn, GString *text)
{
    Rv32Decoded decoded;
    if (!rv32_match(insn->encoding, &decoded)) {
        g_string_append_printf(text, ".insn 0x%0*" PRIx32, 2 * insn->bytes, insn->encoding);
        return;
    }
    const char *form = find_alias(&decoded);
    if (form == NULL) {
        static const char *const orderings[] = { "", ".rl", ".aq", ".aqrl" };
        const Rv32Operation *operation = rv32_operation(decoded.opcode);
        g_string_append(text, operation->name);
        if (operation->timing_class == CLASS_ATOMIC)
            g_string_append(text, orderings[rv32_bits(insn->encoding, 26, 25)]);
        form = templates[operation->format];
    }
    expand(text, form, &decoded.operands, insn->address);
}
