#include "isa/rv32/semantics.h"

#include <assert.h>

enum { T0 = REG_TEMP, T1, T2, MAX_UOPS = 16 };

typedef struct {
    Insn *insn;
    const Rv32Operation *operation;
    Rv32Opcode opcode;
    Reg rd, rs1, rs2;
    Reg second; /* rs2, or REG_IMM */
    uint32_t imm;
    Uop uops[MAX_UOPS];
    uint8_t count;
} Builder;

static Uop *emit(Builder *out, Op op, Reg dst, Reg a, Reg b, uint32_t imm)
{
    assert(out->count < MAX_UOPS);
    Uop *uop = &out->uops[out->count++];
    *uop = (Uop){ .op = (uint8_t)op, .dst = dst, .a = a, .b = b, .c = REG_ZERO, .imm = imm };
    return uop;
}

static void with_reg(Builder *out, Op op, Reg dst, Reg a, Reg b)
{
    emit(out, op, dst, a, b, 0);
}

static void with_imm(Builder *out, Op op, Reg dst, Reg a, uint32_t imm)
{
    emit(out, op, dst, a, REG_IMM, imm);
}

static void move(Builder *out, Reg dst, Reg source)
{
    with_imm(out, OP_ADD, dst, source, 0);
}

static void constant(Builder *out, Reg dst, uint32_t value)
{
    with_imm(out, OP_ADD, dst, REG_ZERO, value);
}

static void load(Builder *out, Op op, Reg dst, Reg base, uint32_t offset, unsigned bytes)
{
    emit(out, op, dst, base, REG_ZERO, offset)->bytes = (uint8_t)bytes;
}

static void store(Builder *out, Reg value, Reg base, uint32_t offset, unsigned bytes)
{
    emit(out, OP_STORE, REG_SINK, base, value, offset)->bytes = (uint8_t)bytes;
}

static void apply_operator(Builder *out, Op op)
{
    if (op == OP_ADD && out->rs1 == REG_ZERO && out->second != REG_IMM)
        move(out, out->rd, out->rs2); /* c.mv: a copy has one form, whatever its encoding */
    else
        emit(out, op, out->rd, out->rs1, out->second, out->imm);
}

static void change_one_bit(Builder *out, Op op)
{
    if (out->second == REG_IMM) {
        const uint32_t bit = UINT32_C(1) << out->imm;
        with_imm(out, op, out->rd, out->rs1, op == OP_AND ? ~bit : bit);
        return;
    }
    constant(out, T0, 1);
    with_reg(out, OP_SHL, T0, T0, out->rs2);
    if (op == OP_AND)
        with_imm(out, OP_XOR, T0, T0, UINT32_MAX);
    with_reg(out, op, out->rd, out->rs1, T0);
}

static void pack(Builder *out, uint32_t bits)
{
    const uint32_t mask = (UINT32_C(1) << bits) - 1;
    with_imm(out, OP_AND, T0, out->rs1, mask);
    with_imm(out, OP_AND, T1, out->rs2, mask);
    with_imm(out, OP_SHL, T1, T1, bits);
    with_reg(out, OP_OR, out->rd, T0, T1);
}

static void reverse_bytes(Builder *out)
{
    with_imm(out, OP_ROR, T0, out->rs1, 8);
    with_imm(out, OP_AND, T0, T0, 0xff00ff00);
    with_imm(out, OP_ROR, T1, out->rs1, 24);
    with_imm(out, OP_AND, T1, T1, 0x00ff00ff);
    with_reg(out, OP_OR, out->rd, T0, T1);
}

static void read_modify_write(Builder *out, Op op)
{
    const bool swap = out->opcode == RV32_AMOSWAP_W;
    load(out, OP_LOAD, T0, out->rs1, 0, 4);
    if (!swap)
        with_reg(out, op, T1, T0, out->rs2);
    store(out, swap ? out->rs2 : T1, out->rs1, 0, 4);
    move(out, out->rd, T0);
}

static void store_conditional(Builder *out)
{
    emit(out, OP_SYSTEM, T0, out->rs1, REG_ZERO, RV32_REQUEST_RELEASE);
    move(out, T1, out->rs1);
    move(out, T2, out->rs2);
    with_reg(out, OP_NE, out->rd, T0, REG_ZERO);
    emit(out, OP_GUARD, REG_SINK, T0, REG_ZERO, 0)->test = OP_EQ;
    store(out, T2, T1, 0, 4);
}

static void access_csr(Builder *out, Rv32Request request, uint16_t csr)
{
    Reg value = out->rs1;
    if (out->imm != 0) {
        constant(out, T0, out->imm);
        value = T0;
    }
    if (value == REG_ZERO && request != RV32_REQUEST_CSR_WRITE)
        request = RV32_REQUEST_CSR_READ;
    emit(out, OP_SYSTEM, out->rd, value, REG_ZERO, request | csr);
}

static Control control_of_request(Rv32Request request)
{
    if (request == RV32_REQUEST_MRET)
        return CONTROL_RETURN_FROM_TRAP;
    return request == RV32_REQUEST_ECALL || request == RV32_REQUEST_WFI ? CONTROL_SERVICE
                                                                        : CONTROL_FAULT;
}

static void branch(Builder *out, Op test)
{
    out->insn->control = CONTROL_BRANCH;
    out->insn->target = out->insn->address + out->imm;
    emit(out, OP_BRANCH, REG_SINK, out->rs1, out->rs2, out->insn->target)->test = (uint8_t)test;
}

static bool is_link(Reg reg)
{
    return reg == RV32_RA || reg == RV32_T0;
}

static void write_link(Builder *out)
{
    if (out->rd != REG_SINK)
        constant(out, out->rd, insn_end(out->insn));
}

static void jump(Builder *out)
{
    out->insn->control = is_link(out->rd) ? CONTROL_CALL : CONTROL_JUMP;
    out->insn->target = out->insn->address + out->imm;
    write_link(out);
    emit(out, OP_JUMP, REG_SINK, REG_ZERO, REG_ZERO, out->insn->target);
}

static void jump_through_register(Builder *out)
{
    if (is_link(out->rd))
        out->insn->control = CONTROL_CALL_REG;
    else if (out->rd == REG_SINK && is_link(out->rs1) && out->imm == 0)
        out->insn->control = CONTROL_RETURN;
    else
        out->insn->control = CONTROL_JUMP_REG;

    const Reg base = out->rs1 == out->rd ? T0 : out->rs1;
    if (base == T0)
        move(out, T0, out->rs1);
    write_link(out);
    emit(out, OP_JUMP_REG, REG_SINK, base, REG_ZERO, out->imm);
}

/* The registers lie at the top of the frame, the highest-numbered one highest. */
static void push_or_pop(Builder *out, RegSet registers)
{
    const bool push = out->opcode == RV32_CM_PUSH;
    uint32_t offset = (push ? 0 : out->imm) - 4 * (uint32_t)__builtin_popcountll(registers);
    for (RegSet left = registers; left != 0; left &= left - 1, offset += 4) {
        const Reg reg = (Reg)__builtin_ctzll(left);
        if (push)
            store(out, reg, RV32_SP, offset, 4);
        else
            load(out, OP_LOAD, reg, RV32_SP, offset, 4);
    }
    if (out->opcode == RV32_CM_POPRETZ)
        constant(out, RV32_A0, 0);
    with_imm(out, OP_ADD, RV32_SP, RV32_SP, push ? -out->imm : out->imm);
    if (out->opcode == RV32_CM_POPRET || out->opcode == RV32_CM_POPRETZ) {
        out->insn->control = CONTROL_RETURN;
        emit(out, OP_JUMP_REG, REG_SINK, RV32_RA, REG_ZERO, 0);
    }
}

static void translate_own(Builder *out, RegSet registers)
{
    switch (out->opcode) {
    case RV32_AUIPC:
        constant(out, out->rd, out->insn->address + out->imm);
        break;
    case RV32_JAL:
        jump(out);
        break;
    case RV32_JALR:
        jump_through_register(out);
        break;
    case RV32_LR_W:
        emit(out, OP_SYSTEM, REG_SINK, out->rs1, REG_ZERO, RV32_REQUEST_RESERVE);
        load(out, OP_LOAD, out->rd, out->rs1, 0, 4);
        break;
    case RV32_SC_W:
        store_conditional(out);
        break;
    case RV32_ZEXT_H:
        with_imm(out, OP_AND, out->rd, out->rs1, 0xffff);
        break;
    case RV32_ROL:
        with_reg(out, OP_SUB, T0, REG_ZERO, out->rs2);
        with_reg(out, OP_ROR, out->rd, out->rs1, T0);
        break;
    case RV32_REV8:
        reverse_bytes(out);
        break;
    case RV32_BEXT:
    case RV32_BEXTI:
        emit(out, OP_SHR, T0, out->rs1, out->second, out->imm);
        with_imm(out, OP_AND, out->rd, T0, 1);
        break;
    case RV32_CM_MVSA01:
        move(out, out->rs1, RV32_A0);
        move(out, out->rs2, RV32_A1);
        break;
    case RV32_CM_MVA01S:
        move(out, RV32_A0, out->rs1);
        move(out, RV32_A1, out->rs2);
        break;
    default:
        push_or_pop(out, registers);
    }
}

static void translate(Builder *out, const Rv32Operands *operands)
{
    const unsigned detail = out->operation->detail;
    switch (out->operation->meaning) {
    case MEANS_NOTHING:
        break;
    case MEANS_OPERATOR:
        apply_operator(out, detail);
        break;
    case MEANS_INVERTED:
        with_imm(out, OP_XOR, T0, out->rs2, UINT32_MAX);
        with_reg(out, detail, out->rd, out->rs1, T0);
        break;
    case MEANS_ONE_BIT:
        change_one_bit(out, detail);
        break;
    case MEANS_BRANCH:
        branch(out, detail);
        break;
    case MEANS_AMO:
        read_modify_write(out, detail);
        break;
    case MEANS_LOAD:
        load(out, OP_LOAD, out->rd, out->rs1, out->imm, detail);
        break;
    case MEANS_LOAD_SIGNED:
        load(out, OP_LOAD_SIGNED, out->rd, out->rs1, out->imm, detail);
        break;
    case MEANS_STORE:
        store(out, out->rs2, out->rs1, out->imm, detail);
        break;
    case MEANS_SHIFT_ADD:
        with_imm(out, OP_SHL, T0, out->rs1, detail);
        with_reg(out, OP_ADD, out->rd, T0, out->rs2);
        break;
    case MEANS_SIGN_EXTEND:
        with_imm(out, OP_SEXT, out->rd, out->rs1, detail);
        break;
    case MEANS_PACK:
        pack(out, detail);
        break;
    case MEANS_CSR:
        access_csr(out, detail, operands->csr);
        break;
    case MEANS_REQUEST:
        out->insn->control = control_of_request(detail);
        emit(out, OP_SYSTEM, REG_SINK, REG_ZERO, REG_ZERO, detail);
        break;
    case MEANS_PURE:
        emit(out, OP_PURE, out->rd, out->rs1, REG_ZERO, out->opcode);
        break;
    case MEANS_OWN:
        translate_own(out, operands->registers);
        break;
    }
}

static RegSet set_of(Reg reg)
{
    return reg < REG_ARCH_COUNT ? REG_BIT(reg) : 0;
}

static void summarize(const Builder *out, Insn *insn)
{
    for (const Uop *uop = out->uops; uop < out->uops + out->count; uop++) {
        insn->reads |= (set_of(uop->a) | set_of(uop->b)) & ~insn->writes;
        insn->writes |= set_of(uop->dst);
        insn->guarded |= uop->op == OP_GUARD;
        if (uop_is_access(uop))
            insn->access_count++;
    }
    if (out->opcode == RV32_DCACHE_FLUSH)
        insn->reads = set_of(out->rs1);

    const InsnClass class = insn->timing_class;
    const bool both =
        class == CLASS_MULTIPLY || class == CLASS_MULTIPLY_HIGH || class == CLASS_DIVIDE;
    insn->timed_operands[0] = both ? out->rs1 : REG_ZERO;
    insn->timed_operands[1] = both || class == CLASS_SHIFT ? out->rs2 : REG_ZERO;
}

void rv32_translate(Arena *arena, const Rv32Decoded *decoded, Insn *insn)
{
    const Rv32Operands *operands = &decoded->operands;
    Builder out = {
        .insn = insn,
        .operation = rv32_operation(decoded->opcode),
        .opcode = decoded->opcode,
        .rd = operands->rd != 0 ? operands->rd : REG_SINK,
        .rs1 = operands->rs1 != 0 ? operands->rs1 : REG_ZERO,
        .rs2 = operands->rs2 != 0 ? operands->rs2 : REG_ZERO,
        .imm = operands->imm,
    };
    const Rv32Format format = out.operation->format;
    out.second = format == FORMAT_R || format == FORMAT_UNARY ? out.rs2 : REG_IMM;
    translate(&out, operands);

    insn->opcode = (uint16_t)decoded->opcode;
    insn->timing_class = out.operation->timing_class;
    insn->uops = ARENA_COPY(arena, Uop, out.uops, out.count);
    insn->uop_count = out.count;
    summarize(&out, insn);
}

/* Which bit of the operand becomes `bit` of a permutation's result. */
static unsigned source_bit(Rv32Opcode opcode, unsigned bit)
{
    if (opcode == RV32_BREV8)
        return bit ^ 7;
    return opcode == RV32_ZIP ? bit / 2 + bit % 2 * 16 : bit % 16 * 2 + bit / 16;
}

uint32_t rv32_pure(uint32_t function, uint32_t a, uint32_t b G_GNUC_UNUSED,
                   uint32_t c G_GNUC_UNUSED)
{
    uint32_t result = 0;
    if (function == RV32_ORC_B) {
        for (uint32_t byte = 0xff; byte != 0; byte <<= 8)
            result |= a & byte ? byte : 0;
        return result;
    }
    for (unsigned bit = 0; bit < 32; bit++)
        result |= (a >> source_bit(function, bit) & 1) << bit;
    return result;
}
