/* The encoding tables, what the decoder says of an instruction, and its disassembly. */
#include "isa/catalog.h"
#include "isa/rv32/encoding.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define EVERYTHING "rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb_zcb_zcmp_xvexriscv"
/* What LLVM 14 knows. */
#define KNOWN_TO_LLVM "rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb"

enum { PC = 0x10080 };

static const Isa *isa_named(Arena *arena, const char *name)
{
    const char *unknown = NULL;
    const Isa *isa = rv32_isa(arena, name, &unknown);
    assert_non_null(isa);
    return isa;
}

static DecodeStatus decode_at(Arena *arena, const Isa *isa, uint32_t pc, uint64_t words, Insn *insn)
{
    const uint64_t bytes = GUINT64_TO_LE(words);
    return isa->decode(isa, arena, pc, (const uint8_t *)&bytes, sizeof bytes, 0, insn);
}

static Insn decoded(Arena *arena, uint64_t words)
{
    Insn insn;
    assert_int_equal(decode_at(arena, isa_named(arena, EVERYTHING), PC, words, &insn), DECODE_OK);
    return insn;
}

static const char *text_of(Arena *arena, const Isa *isa, const Insn *insn)
{
    g_autoptr(GString) text = g_string_new(NULL);
    isa->disassemble(insn, text);
    return arena_strdup(arena, text->str);
}

/* Two patterns share a word unless they differ in a bit that both fix, or one fixes to 0 all that
 * the other needs not to be. */
static bool patterns_meet(Rv32Pattern a, Rv32Pattern b)
{
    return a.mask != 0 && b.mask != 0 && ((a.match ^ b.match) & a.mask & b.mask) == 0 &&
           (a.nonzero == 0 || (a.nonzero & (~b.mask | b.match)) != 0) &&
           (b.nonzero == 0 || (b.nonzero & (~a.mask | a.match)) != 0);
}

static void no_word_fits_two_rows(void **state G_GNUC_UNUSED)
{
    for (Rv32Opcode a = 0; a < RV32_FOREIGN; a++) {
        assert_non_null(rv32_operation(a)->name);
        for (Rv32Opcode b = 0; b < a; b++)
            if (patterns_meet(rv32_operation(a)->pattern, rv32_operation(b)->pattern))
                fail_msg("%s and %s overlap", rv32_operation(a)->name, rv32_operation(b)->name);
    }
    Rv32Pattern pack = rv32_operation(RV32_PACK)->pattern;
    pack.nonzero = 0;
    assert_true(patterns_meet(pack, rv32_operation(RV32_ZEXT_H)->pattern));

    Rv32Decoded result;
    for (uint32_t half = 0; half <= UINT16_MAX; half++)
        assert_in_range(rv32_match_compressed(half, &result), 0, rv32_is_compressed(half));
}

static void control_follows_the_calling_convention(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint64_t words;
        Control control;
    } cases[] = {
        { 0x010000ef, CONTROL_CALL },             /* jal ra */
        { 0x010002ef, CONTROL_CALL },             /* jal t0 */
        { 0x0100006f, CONTROL_JUMP },             /* j */
        { 0x0100036f, CONTROL_JUMP },             /* jal t1 */
        { 0x00008067, CONTROL_RETURN },           /* ret */
        { 0x00028067, CONTROL_RETURN },           /* jr t0 */
        { 0x00408067, CONTROL_JUMP_REG },         /* jr 4(ra) */
        { 0x00030067, CONTROL_JUMP_REG },         /* jr t1 */
        { 0x010080e7, CONTROL_CALL_REG },         /* jalr 16(ra) */
        { 0x8082, CONTROL_RETURN },               /* c.jr ra */
        { 0xbe42, CONTROL_RETURN },               /* cm.popret {ra}, 16 */
        { 0x00000073, CONTROL_SERVICE },          /* ecall */
        { 0x10500073, CONTROL_SERVICE },          /* wfi */
        { 0x4070501300100073, CONTROL_SERVICE },  /* semihosting */
        { 0x00100073, CONTROL_FAULT },            /* ebreak */
        { 0xc0001073, CONTROL_FAULT },            /* unimp */
        { 0x0000, CONTROL_FAULT },                /* c.unimp */
        { 0x30200073, CONTROL_RETURN_FROM_TRAP }, /* mret */
        { 0x0000500f, CONTROL_NEXT },             /* VexRiscv's flush */
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (decoded(arena, cases[i].words).control != cases[i].control)
            fail_msg("case %zu", i);
}

static void registers_read_and_written_are_listed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Insn call = decoded(arena, 0x010080e7); /* jalr 16(ra) */
    assert_int_equal(call.reads, REG_BIT(RV32_RA));
    assert_int_equal(call.writes, REG_BIT(RV32_RA));

    const Insn discarded = decoded(arena, 0x02b54033); /* div zero, a0, a1 */
    assert_int_equal(discarded.reads, REG_BIT(RV32_A0) | REG_BIT(RV32_A1));
    assert_int_equal(discarded.writes, 0);
    assert_int_equal(discarded.timed_operands[1], RV32_A1);

    const Insn fixed_shift = decoded(arena, 0x00351513); /* slli a0, a0, 3 */
    assert_false(insn_has_timed_operands(&fixed_shift));
    assert_int_equal(rv32_operands(&fixed_shift).imm, 3);

    const Insn read = decoded(arena, 0x30002573);  /* csrr a0, mstatus */
    const Insn write = decoded(arena, 0x30046073); /* csrsi mstatus, 8 */
    assert_false(rv32_writes_csr(&read));
    assert_true(rv32_writes_csr(&write));
}

static void what_a_target_lacks_is_named(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *isa;
        uint32_t word;
        const char *message;
    } cases[] = {
        { "rv32i", 0x02b50533, "lacks `mul a0, a0, a1`, which is in M" },
        { "rv32i_zmmul", 0x02b54533, "lacks `div a0, a0, a1`, which is in M" },
        { "rv32im", 0x0505, "lacks `addi a0, a0, 1`, which is in C" },
        { "rv32imc", 0x60051513, "lacks `clz a0, a0`, which is in Zbb" },
        { "rv32imc", 0x9d61, "which is in Zcb" },
        { "rv32em", 0x02b80533, "which is in I (registers x16 to x31)" },
        { "rv32imc", 0x00b57553, "which is in F" }, /* fadd.s */
        { "rv32imc", 0x6108, "which is in F" },     /* c.flw */
        { "rv32imc", 0x00053507, "which is in D" }, /* fld */
        { "rv32imc", 0x0eb55533, "which is in Zicond" },
        { "rv32imc", 0xffffffff, "0xffffffff is not an instruction" },
        { "rv32imc", 0x4002, "0x4002 is not an instruction" }, /* c.lwsp into x0 */
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Isa *isa = isa_named(arena, cases[i].isa);
        Insn insn;
        const DecodeStatus status = decode_at(arena, isa, PC, cases[i].word, &insn);
        assert_int_not_equal(status, DECODE_OK);
        assert_contains(isa_explain(arena, isa, &insn, status), cases[i].message);
    }
    const Isa *isa = isa_named(arena, "rv32i");
    Insn insn;
    assert_int_equal(isa->decode(isa, arena, PC, (const uint8_t *)"\x13", 2, 0, &insn),
                     DECODE_TRUNCATED);
}

static void isa_strings_are_read_as_toolchains_write_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_int_equal(isa_named(arena, "RV32I2p1_M2p0_zicsr2p0_Zmmul1p0")->extensions,
                     RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZICSR) | RV32_EXT(ZMMUL));
    assert_int_equal(isa_named(arena, "rv32eb")->extensions,
                     RV32_EXT(ZBA) | RV32_EXT(ZBB) | RV32_EXT(ZBS));
    assert_int_equal(isa_named(arena, "rv32i_zca")->code_align, 2);

    const char *refused[][2] = { { "rv32imf", "f" }, { "rv32i_zbc", "zbc" }, { "rv64i", "rv64i" } };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        const char *unknown = NULL;
        assert_null(rv32_isa(arena, refused[i][0], &unknown));
        assert_string_equal(unknown, refused[i][1]);
    }
}

static void a_program_for_something_else_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Image *arm = test_load_image(arena, "tests/reference/elf/fir.m3-O2.elf");
    assert_null(isa_select(arena, "rv32imc", "ibex", arm, diag));
    assert_contains(diag_at(diag, 0)->cause, "built for Arm, but target 'ibex' is RISC-V");

    const Snippet hard = { "hard.c", "", RV32_GCC, .flags = "-march=rv32imafc -mabi=ilp32f" };
    assert_null(isa_select(arena, "rv32imc", "ibex", snippet_load(arena, hard), diag));
    assert_contains(diag_at(diag, 1)->cause, "hardware floating point");
}

/* No tool here knows Zcb or Zcmp. These follow the encodings and examples in their specification.
 */
static void code_size_extensions_decode_as_specified(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint16_t half;
        const char *text;
    } cases[] = {
        { 0x81c8, "lbu a0, 1(a1)" },
        { 0x81a8, "lbu a0, 2(a1)" },
        { 0x85a8, "lhu a0, 2(a1)" },
        { 0x85e8, "lh a0, 2(a1)" },
        { 0x89e8, "sb a0, 3(a1)" },
        { 0x8da8, "sh a0, 2(a1)" },
        { 0x9c61, "andi s0, s0, 255" },
        { 0x9c65, "sext.b s0, s0" },
        { 0x9c69, "zext.h s0, s0" },
        { 0x9c6d, "sext.h s0, s0" },
        { 0x9c75, "not s0, s0" },
        { 0x9c45, "mul s0, s0, s1" },
        { 0xb842, "cm.push {ra}, -16" },
        { 0xb87e, "cm.push {ra, s0-s2}, -64" },
        { 0xb8fe, "cm.push {ra, s0-s11}, -112" },
        { 0xba52, "cm.pop {ra, s0}, 16" },
        { 0xbc86, "cm.popretz {ra, s0-s3}, 48" },
        { 0xbee2, "cm.popret {ra, s0-s9}, 48" },
        { 0xaca2, "cm.mvsa01 s1, s0" },
        { 0xad7e, "cm.mva01s s2, s7" },
        { 0xac22, ".insn 0xac22" }, /* cm.mvsa01 into one register twice */
        { 0xb832, ".insn 0xb832" }, /* a reserved register list */
    };
    g_autoptr(Arena) arena = arena_new();
    const Isa *isa = isa_named(arena, EVERYTHING);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Insn insn;
        decode_at(arena, isa, PC, cases[i].half, &insn);
        assert_string_equal(text_of(arena, isa, &insn), cases[i].text);
    }
}

/* ---- Against llvm-objdump ---- */

/* It has its own names for hints and special fences, and calls only a 16-bit add a move. */
static bool is_comparable(const Insn *insn)
{
    const Rv32Operands operands = rv32_operands(insn);
    if (insn->bytes == 2 && insn->timing_class <= CLASS_SHIFT)
        return insn->writes != 0 &&
               (operands.imm != 0 || rv32_operation(insn->opcode)->format == FORMAT_R);
    if (insn->opcode == RV32_ADD)
        return operands.rs1 != 0;
    if (insn->timing_class == CLASS_FENCE)
        return (insn->encoding & 0xf00fffff) == 0xf && (operands.imm & 0xf) && (operands.imm >> 4);
    return insn->opcode != RV32_FENCE_I || insn->encoding == 0x100f;
}

static void add_word(GString *source, GArray *insns, Arena *arena, const Isa *isa, uint32_t word)
{
    const uint32_t pc = insns->len > 0 ? insn_end(&g_array_index(insns, Insn, insns->len - 1)) : PC;
    Insn insn;
    if (decode_at(arena, isa, pc, word, &insn) != DECODE_OK || !is_comparable(&insn))
        return;
    g_array_append_val(insns, insn);
    g_string_append_printf(source, ".%dbyte %#x\n", insn.bytes, word);
}

static uint32_t random_word(GRand *random, const Rv32Operation *operation)
{
    static const uint32_t fields[] = { 0xf80, 0xf8000, 0x1f00000, 0xfff00000 };
    uint32_t word = g_rand_int(random);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        word &= g_rand_int_range(random, 0, 5) == 0 ? ~fields[i] : UINT32_MAX;
    if (operation->meaning == MEANS_CSR)
        word = (word & 0x4fffff) | 0x34000000; /* mscratch or mip */
    if (operation->format == FORMAT_FENCE)
        word &= 0x0ff00000;
    return (word & ~operation->pattern.mask) | operation->pattern.match;
}

/* Newer versions write immediates in hexadecimal, and have one more alias. */
static const char *normalized(Arena *arena, const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit_set(text, " \t,()", -1);
    const bool zext_b = g_str_has_prefix(text, "zext.b");
    for (char **word = words; *word != NULL && **word != '<'; word++) {
        char *end = NULL;
        const gint64 number = g_ascii_strtoll(*word, &end, 0);
        if (**word != '\0' && *end == '\0')
            g_string_append_printf(out, "%d ", (int32_t)number);
        else if (**word != '\0')
            g_string_append_printf(out, "%s ", zext_b && word == words ? "andi" : *word);
    }
    return arena_printf(arena, "%s%s", out->str, zext_b ? "255 " : "");
}

static void disassembly_agrees_with_objdump(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) insns = g_array_new(false, false, sizeof(Insn));
    g_autoptr(GString) source =
        g_string_new(".section .text.start, \"ax\"\n.globl _start\n_start:\n");
    const Isa *isa = isa_named(arena, KNOWN_TO_LLVM);
    for (Rv32Opcode opcode = 0; opcode < RV32_FOREIGN; opcode++)
        for (int i = 0; i < 100 && rv32_operation(opcode)->pattern.mask != 0; i++)
            add_word(source, insns, arena, isa, random_word(random, rv32_operation(opcode)));
    for (uint32_t half = 0; half <= UINT16_MAX; half++)
        if (rv32_is_compressed(half))
            add_word(source, insns, arena, isa, half);
    assert_true(insns->len > 35000);

    /* Stripping removes the marks that say the words are data. */
    const Snippet snippet = { "words.S", source->str, RV32_GCC, .link_flags = "-s", .bare = true };
    const ToolRun run = run_command(arena,
                                    "llvm-objdump -d -z --no-show-raw-insn --start-address=%d "
                                    "--mattr=+m,+a,+c,+zba,+zbb,+zbs,+zbkb %s",
                                    PC, snippet_build(arena, snippet));
    char *rest = NULL;
    char *listing = strstr(arena_strdup(arena, run.out), " 10080:");
    assert_non_null(listing);
    for (guint i = 0; i < insns->len; i++) {
        const Insn *insn = &g_array_index(insns, Insn, i);
        const char *line = strtok_r(i == 0 ? listing : NULL, "\n", &rest);
        assert_non_null(line);
        assert_string_equal(normalized(arena, text_of(arena, isa, insn)),
                            normalized(arena, strchr(line, '\t') + 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_word_fits_two_rows),
        cmocka_unit_test(control_follows_the_calling_convention),
        cmocka_unit_test(registers_read_and_written_are_listed),
        cmocka_unit_test(what_a_target_lacks_is_named),
        cmocka_unit_test(isa_strings_are_read_as_toolchains_write_them),
        cmocka_unit_test(a_program_for_something_else_is_refused),
        cmocka_unit_test(code_size_extensions_decode_as_specified),
        cmocka_unit_test(disassembly_agrees_with_objdump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
