/* Runs random instructions of every row, on random operands, as micro-operations and on Unicorn. */
#include <inttypes.h>
#include <unicorn/unicorn.h>

#include "isa/thumb/fpu.h"
#include "support/test.h"
#include "support/thumb_rows.h"

enum {
    CODE = 0x100000,
    CODE_BYTES = 0x4000,
    DATA = 0x20000000,
    DATA_BYTES = 0x3000,
    TRIALS = 120,
    FLOAT_TRIALS = 1200,
    UDF = 0xde,
};

typedef struct {
    uint32_t registers[REG_COUNT];
    uint32_t pc;
    uint8_t code[CODE_BYTES], data[DATA_BYTES];
} Machine;

typedef struct {
    Arena *arena;
    const Isa *isa;
    GRand *random;
    uc_engine *unicorn;
    Machine machine;
    Insn insns[3]; /* the one under test is last */
    size_t insn_count;
} Bench;

/* ---- Our side ---- */

static uint8_t *memory_at(Machine *machine, uint32_t address)
{
    if (address - CODE < CODE_BYTES - 4)
        return machine->code + (address - CODE);
    assert_in_range(address, DATA, DATA + DATA_BYTES - 4);
    return machine->data + (address - DATA);
}

static void execute(const Isa *isa, Machine *machine, const Insn *insn)
{
    uint32_t *registers = machine->registers;
    machine->pc = insn_end(insn);
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        const uint32_t a = registers[uop->a];
        const uint32_t b = uop->b == REG_IMM ? uop->imm : registers[uop->b];
        uint32_t result = 0;
        if (uop->op < OP_OPERATOR_COUNT)
            result = op_apply(uop->op, a, b);
        else if (uop->op == OP_SELECT)
            result = registers[uop->c] ? a : b;
        else if (uop->op == OP_PURE)
            result = isa->pure(uop->imm, a, b, registers[uop->c]);
        else if (uop->op == OP_STORE)
            memcpy(memory_at(machine, a + uop->imm), &b, uop->bytes);
        else if (uop_is_access(uop))
            memcpy(&result, memory_at(machine, a + uop->imm), uop->bytes);
        else if (uop->op == OP_GUARD && !op_apply(uop->test, a, b))
            return;
        else if (uop->op == OP_JUMP || (uop->op == OP_BRANCH && op_apply(uop->test, a, b)))
            machine->pc = uop->imm;
        else if (uop->op == OP_JUMP_REG)
            machine->pc = (a + uop->imm) & ~1U;
        registers[uop->dst] =
            uop->op == OP_LOAD_SIGNED ? op_apply(OP_SEXT, result, 8U * uop->bytes) : result;
    }
}

/* ---- Making up a trial ---- */

static uint32_t any_below(Bench *bench, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(bench->random, 0, (int32_t)limit);
}

static uint32_t any_word(Bench *bench)
{
    static const uint32_t edges[] = { 0,          0,          0x80000000, 0x80008000, 0x7fff7fff,
                                      0x80808080, 0x7f7f7f7f, 0xffff,     32,         256 };
    if (any_below(bench, 2) == 0)
        return g_rand_int(bench->random) >> (any_below(bench, 2) * any_below(bench, 32));
    return edges[any_below(bench, G_N_ELEMENTS(edges))] + any_below(bench, 3) - 1;
}

static uint32_t any_single(Bench *bench)
{
    static const uint32_t exponents[] = { 0,   0,   1,   2,   63,  64,  102, 103, 112, 113, 126,
                                          127, 127, 128, 142, 143, 150, 158, 159, 191, 254, 255 };
    static const uint32_t fractions[] = { 0, 0, 1, 0x400000, 0x7fffff, 0x7ff000, 0x1000 };
    if (any_below(bench, 8) == 0)
        return any_word(bench);
    const uint32_t fraction = any_below(bench, 2)
                                  ? any_below(bench, 1 << 23)
                                  : fractions[any_below(bench, G_N_ELEMENTS(fractions))];
    return any_below(bench, 2) << 31 | exponents[any_below(bench, G_N_ELEMENTS(exponents))] << 23 |
           fraction;
}

static void randomize_registers(Bench *bench)
{
    uint32_t *registers = bench->machine.registers;
    for (Reg reg = 0; reg < (Reg)THUMB_PC; reg++)
        registers[reg] = reg > 0 && any_below(bench, 6) == 0 ? registers[reg - 1] : any_word(bench);
    registers[THUMB_SP] &= ~3U;
    for (Reg reg = THUMB_S0; reg < (Reg)REG_ARCH_COUNT; reg++)
        registers[reg] = any_single(bench);
    thumb_set_apsr(registers, g_rand_int(bench->random));
    registers[THUMB_FPSCR] = any_below(bench, 2) * any_below(bench, 1 << 10) << 22 & FPSCR_WRITABLE;
    registers[THUMB_FPSCR] |= any_below(bench, 4) << 3; /* inexact or underflowed already */
    registers[THUMB_EXCLUSIVE] = 0;
}

/* Points the instruction's accesses at the data, and a jump through a register at Thumb code. */
static bool aim(Bench *bench, const ThumbFields *fields, const Insn *insn)
{
    uint32_t *registers = bench->machine.registers;
    if (insn->access_count == 0) {
        if (insn->timing_class == CLASS_JUMP_REG && fields->m != THUMB_PC)
            registers[fields->m] = (registers[fields->m] & 0xfffffff) | 1;
        return true;
    }
    const bool may_be_unaligned = fields->row->operation <= THUMB_STR && fields->n != THUMB_SP;
    if (fields->m != THUMB_NO_REG)
        registers[fields->m] = 4 * any_below(bench, 32);
    if (fields->n != THUMB_PC)
        registers[fields->n] = DATA + 0x1000 + any_below(bench, 256) * (may_be_unaligned ? 1 : 4);
    return fields->m != fields->n;
}

static bool append(Bench *bench, uint32_t encoding)
{
    const Insn *previous = bench->insn_count > 0 ? &bench->insns[bench->insn_count - 1] : NULL;
    const uint32_t address = previous ? insn_end(previous) : bench->machine.pc;
    return thumb_decode_encoding(bench->isa, bench->arena, address, encoding,
                                 previous ? previous->next_mode : 0,
                                 &bench->insns[bench->insn_count++]) == DECODE_OK;
}

/* A STREX follows a CLREX, or an LDREX of its own address and size. */
static uint32_t monitor_setter(Bench *bench, const ThumbFields *fields)
{
    const uint32_t operands = (uint32_t)fields->n << 16 | (uint32_t)fields->d << 12;
    if (any_below(bench, 3) == 0)
        return 0xf3bf8f2f;
    if (fields->bytes == 4)
        return 0xe8500f00 | operands | fields->imm / 4;
    return 0xe8d00f3f + 0x10 * fields->bytes + operands;
}

static bool make_trial(Bench *bench, const ThumbRow *row)
{
    const uint32_t encoding = thumb_random_encoding(row, bench->random);
    ThumbFields fields;
    if (!thumb_fields(0, encoding, 0, &fields) || fields.row != row)
        return false;
    /* Cores run a wide list of one register, and sp in an exclusive, which Unicorn rejects. */
    if (encoding > 0xffff && __builtin_popcount(fields.list) == 1)
        return false;
    if ((row->operation == THUMB_LDREX || row->operation == THUMB_STREX) &&
        (fields.t == THUMB_SP || fields.d == THUMB_SP))
        return false;
    bench->insn_count = 0;
    bench->machine.pc = CODE + CODE_BYTES / 2 + 2 * any_below(bench, 2);
    if (row->operation == THUMB_STREX && !append(bench, monitor_setter(bench, &fields)))
        return false;
    if (any_below(bench, 3) == 0)
        append(bench, 0xbf08 | any_below(bench, 15) << 4); /* an IT of one instruction */
    if (!append(bench, encoding))
        return false;
    randomize_registers(bench);
    /* The manual has fixed point round to nearest in every mode, and Unicorn 2.0 does not. */
    if (row->operation == THUMB_VCVT_FIXED && !thumb_has(&fields, ROW_OUTWARD))
        bench->machine.registers[THUMB_FPSCR] &= ~(3U << 22);
    return aim(bench, &fields, &bench->insns[bench->insn_count - 1]);
}

/* ---- Unicorn's side ---- */

static int unicorn_register(Reg reg)
{
    if (reg >= THUMB_S0)
        return UC_ARM_REG_S0 + reg - THUMB_S0;
    if (reg <= THUMB_R12)
        return UC_ARM_REG_R0 + reg;
    return reg == THUMB_SP      ? UC_ARM_REG_SP
           : reg == THUMB_LR    ? UC_ARM_REG_LR
           : reg == THUMB_FPSCR ? UC_ARM_REG_FPSCR
                                : UC_ARM_REG_INVALID;
}

static void load_unicorn(Bench *bench)
{
    Machine *machine = &bench->machine;
    const uint32_t start = bench->insns[0].address & ~3U;
    for (uint32_t i = 1; i < 16; i += 2)
        *memory_at(machine, start + i) = UDF;
    for (const Insn *insn = bench->insns; insn < bench->insns + bench->insn_count; insn++) {
        uint8_t bytes[4];
        memcpy(memory_at(machine, insn->address), bytes,
               thumb_encoding_bytes(insn->encoding, bytes));
    }
    uc_mem_write(bench->unicorn, start, memory_at(machine, start), 16);
    uc_mem_write(bench->unicorn, DATA, machine->data, DATA_BYTES);
    uc_ctl_remove_cache(bench->unicorn, (uint64_t)start, (uint64_t)start + 16);

    for (Reg reg = 0; reg < (Reg)REG_ARCH_COUNT; reg++)
        if (unicorn_register(reg) != UC_ARM_REG_INVALID)
            uc_reg_write(bench->unicorn, unicorn_register(reg), &machine->registers[reg]);
    const uint32_t xpsr = thumb_apsr(machine->registers);
    uc_reg_write(bench->unicorn, UC_ARM_REG_XPSR_NZCVQG, &xpsr);
}

static void expect(Bench *bench, const Machine *before, const char *what, int id, uint32_t ours,
                   uint32_t mask)
{
    uint32_t theirs = 0;
    uc_reg_read(bench->unicorn, id, &theirs);
    if (((ours ^ theirs) & mask) == 0)
        return;
    const Insn *insn = &bench->insns[bench->insn_count - 1];
    g_autoptr(GString) text = g_string_new(NULL);
    bench->isa->disassemble(insn, text);
    for (Reg reg = 0; reg < (Reg)REG_ARCH_COUNT; reg++)
        if (insn->reads & REG_BIT(reg))
            g_string_append_printf(text, "; %s = %#" PRIx32, bench->isa->register_name(reg),
                                   before->registers[reg]);
    fail_msg("%#" PRIx32 " %s: %s is %#" PRIx32 ", and on Unicorn %#" PRIx32, insn->encoding,
             text->str, what, ours, theirs);
}

static void compare(Bench *bench, const Machine *before)
{
    const Machine *machine = &bench->machine;
    expect(bench, before, "pc", UC_ARM_REG_PC, machine->pc, UINT32_MAX);
    expect(bench, before, "apsr", UC_ARM_REG_XPSR, thumb_apsr(machine->registers), 0xf80f0000);
    for (Reg reg = REG_ARCH_COUNT; reg-- > 0;)
        if (unicorn_register(reg) != UC_ARM_REG_INVALID)
            expect(bench, before, bench->isa->register_name(reg), unicorn_register(reg),
                   machine->registers[reg], reg == THUMB_FPSCR ? FPSCR_WRITABLE : UINT32_MAX);
    uint8_t data[DATA_BYTES];
    uc_mem_read(bench->unicorn, DATA, data, DATA_BYTES);
    assert_memory_equal(data, machine->data, DATA_BYTES);
}

/* Every other halfword of the code is undefined, so Unicorn stops wherever control goes next. */
static bool run_trial(Bench *bench)
{
    Machine *machine = &bench->machine;
    load_unicorn(bench);
    const Machine before = *machine;
    for (size_t i = 0; i < bench->insn_count; i++)
        execute(bench->isa, machine, &bench->insns[i]);
    const uint32_t start = bench->insns[0].address;
    const bool loops =
        machine->pc - start < insn_end(&bench->insns[bench->insn_count - 1]) - start ||
        machine->pc - CODE < 4;
    if (loops || machine->pc - DATA < DATA_BYTES || machine->pc >= 0xe0000000)
        return false;
    uc_emu_start(bench->unicorn, start | 1, 0, 0, 0);
    compare(bench, &before);
    return true;
}

static void open_unicorn(Bench *bench)
{
    assert_int_equal(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &bench->unicorn), UC_ERR_OK);
    uc_ctl_set_cpu_model(bench->unicorn, UC_CPU_ARM_CORTEX_M4);
    uc_mem_map(bench->unicorn, CODE, CODE_BYTES, UC_PROT_ALL);
    uc_mem_map(bench->unicorn, DATA, DATA_BYTES, UC_PROT_READ | UC_PROT_WRITE);
    for (size_t i = 0; i < CODE_BYTES; i++)
        bench->machine.code[i] = i % 2 ? UDF : (uint8_t)any_below(bench, 256);
    for (size_t i = 0; i < DATA_BYTES; i++)
        bench->machine.data[i] = (uint8_t)any_below(bench, 256);
    /* The first use of the FPU resets FPSCR, so get that over with. */
    thumb_encoding_bytes(0xeeb00a40, bench->machine.code); /* vmov.f32 s0, s0 */
    uc_mem_write(bench->unicorn, CODE, bench->machine.code, CODE_BYTES);
    uc_emu_start(bench->unicorn, CODE | 1, 0, 0, 0);
}

/* ---- The test ---- */

/* What talks to the system is tested with the simulator, and IT along with everything else. */
static bool is_self_contained(ThumbOperation operation)
{
    return operation != THUMB_UNDEFINED && operation != THUMB_IT &&
           !(operation >= THUMB_WFI && operation <= THUMB_SEV) &&
           !(operation >= THUMB_CPS && operation <= THUMB_UDF);
}

static void every_row_does_what_unicorn_does(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Bench *bench = ARENA_NEW(arena, Bench, 1);
    *bench = (Bench){ .arena = arena, .isa = thumb_isa(arena, THUMB_EVERYTHING), .random = random };
    open_unicorn(bench);
    const ThumbRow *row = NULL;
    for (size_t i = 0; (row = thumb_row_at(i)) != NULL; i++) {
        if (!is_self_contained(row->operation))
            continue;
        const int wanted = row->operation >= THUMB_VCMP ? FLOAT_TRIALS : TRIALS;
        int done = 0;
        for (int attempt = 0; done < wanted && attempt < 100 * wanted; attempt++)
            done += make_trial(bench, row) && run_trial(bench);
        if (done < wanted)
            fail_msg("only %d trials of `%s`", done, row->syntax);
    }
    uc_close(bench->unicorn);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_row_does_what_unicorn_does) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
