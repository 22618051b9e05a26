/* What instructions do, run by both of the simulator's executors: against Unicorn, against QEMU for
 * the extensions that Unicorn lacks, and against the specification for those that both lack. */
#include <unicorn/unicorn.h>

#include "isa/rv32/encoding.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

enum {
    CODE = 0x20010000,
    CODE_BYTES = 0x4000,
    DATA = 0x20020000,
    DATA_BYTES = 0x2000,
    BASE = 8, /* like sp, it points into the data and is never written */
    SEQUENCE_LENGTH = 150,
    MAX_SKIP_BYTES = 40,
};

static uint32_t any_value(GRand *random)
{
    static const uint32_t edges[] = {
        0, 1, 31, 32, 0x80, 0xffff, INT32_MAX, 0x80000000, UINT32_MAX
    };
    const uint32_t word = g_rand_int(random);
    return g_rand_boolean(random) ? edges[word % G_N_ELEMENTS(edges)] : word >> (word & 8);
}

/* ---- Random sequences ---- */

typedef struct {
    GRand *random;
    const Isa *isa;
    bool misaligns;
    GByteArray *code;
    bool seen[RV32_OPCODE_COUNT][2];
} Generator;

static void emit(Generator *generator, uint32_t word)
{
    const uint32_t bytes = GUINT32_TO_LE(word);
    g_byte_array_append(generator->code, (const uint8_t *)&bytes, rv32_is_compressed(word) ? 2 : 4);
}

static uint32_t any_word(GRand *random)
{
    const uint32_t word = g_rand_int(random);
    if (word % 16 < 12 && rv32_is_compressed(word >> 16))
        return word >> 16;
    const Rv32Operation *row = rv32_operation(g_rand_int(random) % RV32_SH1ADD);
    uint32_t bits = g_rand_int(random);
    if (row->timing_class >= CLASS_LOAD && row->timing_class <= CLASS_ATOMIC)
        bits = (bits & ~UINT32_C(0xf8000)) | BASE << 15;
    if (row->format == FORMAT_B || row->format == FORMAT_J)
        bits &= row->format == FORMAT_B ? 0x01ffff7f : 0x01e00fff;
    if (row->format == FORMAT_FENCE)
        bits &= 0x0ff00000;
    return (bits & ~row->pattern.mask) | row->pattern.match;
}

static bool is_harmless(const Generator *generator, const Insn *insn)
{
    const Rv32Operands operands = rv32_operands(insn);
    if (insn->timing_class >= CLASS_FENCE_CODE ||
        (insn->writes & (REG_BIT(BASE) | REG_BIT(RV32_SP))))
        return false;
    /* Unicorn's sc.w succeeds by the value in memory, not by a reservation. */
    if (insn->opcode == RV32_LR_W || insn->opcode == RV32_SC_W)
        return false;
    if (insn->access_count > 0)
        return (operands.rs1 == BASE || operands.rs1 == RV32_SP) &&
               (generator->misaligns || operands.imm % 4 == 0);
    if (insn->timing_class == CLASS_JUMP_REG)
        return operands.rs1 != 0 && operands.rs1 != BASE && operands.rs1 != RV32_SP &&
               (int32_t)operands.imm > -2000;
    return insn->control == CONTROL_NEXT ||
           (operands.imm >= insn->bytes && operands.imm <= MAX_SKIP_BYTES);
}

/* A jump or branch goes forward, over additions that show whether it was taken. */
static void add_instruction(Generator *generator, Arena *arena)
{
    Insn insn;
    uint32_t word = 0;
    do {
        word = GUINT32_TO_LE(any_word(generator->random));
    } while (generator->isa->decode(generator->isa, arena, CODE, (const uint8_t *)&word,
                                    sizeof word, 0, &insn) != DECODE_OK ||
             !is_harmless(generator, &insn));
    generator->seen[insn.opcode][insn.bytes == 2] = true;

    const Rv32Operands operands = rv32_operands(&insn);
    uint32_t distance = insn.control != CONTROL_NEXT ? operands.imm : 0;
    if (insn.timing_class == CLASS_JUMP_REG) {
        distance = 6;
        const uint32_t odd_offset = 8 + distance + 1 - operands.imm;
        emit(generator, 0x17U | (uint32_t)operands.rs1 << 7);               /* auipc */
        emit(generator, 0x13U | operands.rs1 * 0x8080U | odd_offset << 20); /* addi */
    }
    emit(generator, insn.encoding);
    for (uint32_t offset = insn.bytes; offset < distance; offset += 2)
        emit(generator, 0x0505); /* c.addi a0, 1 */
}

typedef struct {
    uint32_t registers[32];
    uint8_t data[DATA_BYTES];
} State;

static void run_unicorn(const GByteArray *code, State *state)
{
    uc_engine *unicorn = NULL;
    assert_int_equal(uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &unicorn), UC_ERR_OK);
    uc_mem_map(unicorn, CODE, CODE_BYTES, UC_PROT_ALL);
    uc_mem_map(unicorn, DATA, DATA_BYTES, UC_PROT_ALL);
    uc_mem_write(unicorn, CODE, code->data, code->len);
    uc_mem_write(unicorn, DATA, state->data, DATA_BYTES);
    for (int i = 1; i < 32; i++)
        uc_reg_write(unicorn, UC_RISCV_REG_X0 + i, &state->registers[i]);
    assert_int_equal(uc_emu_start(unicorn, CODE, CODE + code->len, 0, 0), UC_ERR_OK);
    for (int i = 1; i < 32; i++)
        uc_reg_read(unicorn, UC_RISCV_REG_X0 + i, &state->registers[i]);
    uc_mem_read(unicorn, DATA, state->data, DATA_BYTES);
    uc_close(unicorn);
}

/* Runs into the zeros after the code, which trap. */
static void run_ours(Sim *sim, const void *code, uint32_t bytes, State *state)
{
    assert_true(sim_write(sim, CODE, code, bytes) && sim_write(sim, CODE + bytes, "\0\0\0", 4));
    assert_true(sim_write(sim, DATA, state->data, DATA_BYTES));
    memcpy(sim_registers(sim), state->registers, sizeof state->registers);
    sim_jump(sim, CODE, NULL);
    assert_int_equal(sim_run(sim, SIM_NO_LIMIT).end, SIM_FAULTED);
    assert_int_equal(sim_pc(sim), CODE + bytes);
    memcpy(state->registers, sim_registers(sim), sizeof state->registers);
    assert_true(sim_read(sim, DATA, state->data, DATA_BYTES));
}

static State any_state(GRand *random)
{
    State state = { 0 };
    for (size_t i = 1; i < 32; i++)
        state.registers[i] = any_value(random);
    state.registers[BASE] = state.registers[RV32_SP] = DATA + DATA_BYTES / 2;
    for (size_t i = 0; i < DATA_BYTES; i += 4)
        memcpy(&state.data[i], &(uint32_t){ any_value(random) }, 4);
    return state;
}

static Sim *new_sim(Arena *arena, const char *target)
{
    const Image *image = test_load_image(arena, "tests/reference/elf/fir.rv32im-O2.elf");
    const SimConfig config = test_config(arena, image, target);
    return test_sim(arena, &config);
}

static void compare_sequences(Generator *generator, Arena *arena, const char *target)
{
    Sim *sims[] = { new_sim(arena, target), new_sim(arena, target) };
    test_interpret(sims[1]);
    for (int trial = 0; trial < 150; trial++) {
        g_autoptr(Arena) scratch = arena_new();
        g_byte_array_set_size(generator->code, 0);
        for (int i = 0; i < SEQUENCE_LENGTH; i++)
            add_instruction(generator, scratch);
        const State before = any_state(generator->random);
        State expected = before;
        run_unicorn(generator->code, &expected);
        for (size_t i = 0; i < G_N_ELEMENTS(sims); i++) {
            State found = before;
            run_ours(sims[i], generator->code->data, generator->code->len, &found);
            assert_memory_equal(&found, &expected, sizeof found);
        }
        assert_memory_equal(sim_counts(sims[0]), sim_counts(sims[1]), sizeof(PmuCounts));
    }
}

static void random_sequences_agree_with_unicorn(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GByteArray) code = g_byte_array_new();
    const char *unknown = NULL;
    Generator generator = { random, rv32_isa(arena, "rv32imac", &unknown), .code = code };
    compare_sequences(&generator, arena, "hazard3");
    generator.isa = rv32_isa(arena, "rv32imc", &unknown);
    generator.misaligns = true;
    compare_sequences(&generator, arena, "ibex");

    for (Rv32Opcode opcode = 0; opcode < RV32_SH1ADD; opcode++)
        if (opcode <= RV32_FENCE || (opcode >= RV32_MUL && opcode <= RV32_REMU) ||
            opcode > RV32_SC_W)
            assert_true(generator.seen[opcode][0]);
    assert_true(generator.seen[RV32_JALR][1] && generator.seen[RV32_BNE][1]);
}

/* ---- Bit manipulation and reservations ---- */

static const char reservations[] = "mv a1, s0\n"
                                   "li a0, 5\n sw a0, (a1)\n"
                                   "lr.w a2, (a1)\n addi a2, a2, 1\n sc.w a2, a2, (a1)\n"
                                   "sc.w a3, a0, (a1)\n snez a3, a3\n"
                                   "sw a2, 4(s0)\n sw a3, 8(s0)\n addi s0, s0, 12\n";

static void bit_manipulation_agrees_with_qemu(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) source =
        g_string_new(".option norelax\n.globl _start\n_start: la s0, out\n");
    g_string_append(source, reservations);
    uint32_t bytes = 12;
    for (Rv32Opcode opcode = RV32_SH1ADD; opcode <= RV32_UNZIP; opcode++) {
        const Rv32Pattern pattern = rv32_operation(opcode)->pattern;
        for (int i = 0; i < 60; i++, bytes += 4) {
            const uint32_t rd = RV32_A0 + (uint32_t)i % 3;
            const uint32_t second =
                rv32_operation(opcode)->format == FORMAT_R ? RV32_A1 : (uint32_t)i % 32;
            const uint32_t operands = rd << 7 | RV32_A0 << 15 | second << 20;
            g_string_append_printf(
                source, "li a0, %#x\n li a1, %#x\n .4byte %#x\n sw x%u, (s0)\n addi s0, s0, 4\n",
                any_value(random), any_value(random), pattern.match | (operands & ~pattern.mask),
                rd);
        }
    }
    g_string_append_printf(source,
                           "li a0, 1\n la a1, out\n li a2, %u\n li a7, 64\n ecall\n"
                           "li a0, 0\n li a7, 93\n ecall\n .data\n out: .space %u\n",
                           bytes, bytes);
    const char *elf = snippet_build(
        arena, (Snippet){ "bits.S", source->str, RV32_GCC, "-march=rv32ia", .bare = true });

    const char *theirs = scratch_path(arena, "qemu");
    const char *ours = scratch_path(arena, "ours");
    assert_int_equal(
        run_command(arena, "sh -c 'qemu-riscv32 -cpu rv32,zbkb=true %s > %s'", elf, theirs).status,
        0);
    assert_int_equal(run_tool(arena, "simulate %s -t hazard3 --console %s", elf, ours).status, 0);
    g_autofree char *expected = NULL;
    g_autofree char *found = NULL;
    gsize sizes[2] = { 0 };
    assert_true(g_file_get_contents(theirs, &expected, &sizes[0], NULL));
    assert_true(g_file_get_contents(ours, &found, &sizes[1], NULL));
    assert_true(sizes[0] == bytes && sizes[1] == bytes);
    assert_memory_equal(found, expected, bytes);
}

/* ---- Zcmp, against the sequences that its specification says it stands for ---- */

static void push_and_pop_agree_with_their_expansions(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "0xb87e",
          "sw s2, -4(sp); sw s1, -8(sp); sw s0, -12(sp); sw ra, -16(sp); addi sp, sp, -64" },
        { "0xb8fe",
          "sw s11, -4(sp); sw s10, -8(sp); sw s9, -12(sp); sw s8, -16(sp); sw s7, -20(sp);"
          "sw s6, -24(sp); sw s5, -28(sp); sw s4, -32(sp); sw s3, -36(sp); sw s2, -40(sp);"
          "sw s1, -44(sp); sw s0, -48(sp); sw ra, -52(sp); addi sp, sp, -112" },
        { "0xba86", "lw s3, 44(sp); lw s2, 40(sp); lw s1, 36(sp); lw s0, 32(sp); lw ra, 28(sp);"
                    "addi sp, sp, 48" },
        { "0xbe42", "lw ra, 12(sp); addi sp, sp, 16; ret" },
        { "0xbc52", "lw s0, 12(sp); lw ra, 8(sp); li a0, 0; addi sp, sp, 16; ret" },
        { "0xaca2", "mv s1, a0; mv s0, a1" },
        { "0xad7e", "mv a0, s2; mv a1, s7" },
    };
    enum { SLOT_BYTES = 128, END = SLOT_BYTES - 4 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GString) source = g_string_new(".globl _start\n.balign 128\n_start:\n");
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++)
        g_string_append_printf(source, "1: %s %s\n li t0, 1\n j 1b + 124\n .org 1b + 128\n",
                               i % 2 ? "" : ".2byte", cases[i / 2][i % 2]);
    const Image *image =
        snippet_load(arena, (Snippet){ "zcmp.S", source->str, RV32_GCC, "-march=rv32imc -mno-relax",
                                       .bare = true });

    Sim *sim = new_sim(arena, "hazard3");
    for (uint32_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        State states[2] = { any_state(random) };
        for (size_t offset = 8; offset <= 12; offset += 4)
            memcpy(&states[0].data[DATA_BYTES / 2 + offset],
                   &(uint32_t){ GUINT32_TO_LE(CODE + END) }, 4);
        states[1] = states[0];
        for (uint32_t form = 0; form < 2; form++) {
            size_t size = 0;
            const uint32_t slot = test_symbol(image, "_start") + (2 * i + form) * SLOT_BYTES;
            run_ours(sim, image_bytes_at(image, slot, &size), END, &states[form]);
        }
        assert_memory_equal(&states[0], &states[1], sizeof(State));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_sequences_agree_with_unicorn),
        cmocka_unit_test(bit_manipulation_agrees_with_qemu),
        cmocka_unit_test(push_and_pop_agree_with_their_expansions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
