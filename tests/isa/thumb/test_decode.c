/* What the decoder says about instructions beyond their effect, and which programs it takes. */
#include "isa/catalog.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/thumb_rows.h"
#include "support/tool.h"

enum { AT = 0x1002, IT_EQ = 0x08, ITT_EQ = 0x04 };

static void every_row_has_the_right_number_of_bits(void **state G_GNUC_UNUSED)
{
    const ThumbRow *row = NULL;
    for (size_t i = 0; (row = thumb_row_at(i)) != NULL; i++) {
        size_t bits = 0;
        for (const char *bit = row->bits; *bit != '\0'; bit++)
            bits += *bit != ' ';
        if (bits != (i < thumb_narrow_table.count ? 16 : 32))
            fail_msg("`%s` has %zu bits", row->syntax, bits);
    }
}

static void control_flow_is_classified(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint32_t encoding;
        uint32_t mode;
        Control control;
        bool guarded;
        uint32_t target;
    } cases[] = {
        { 0xd0fe, 0, CONTROL_BRANCH, false, AT },         /* beq . */
        { 0xe000, 0, CONTROL_JUMP, false, AT + 4 },       /* b */
        { 0xe000, IT_EQ, CONTROL_BRANCH, false, AT + 4 }, /* beq, by an IT */
        { 0xb108, 0, CONTROL_BRANCH, false, AT + 6 },     /* cbz */
        { 0xf7fffffe, 0, CONTROL_CALL, false, AT },       /* bl . */
        { 0xf7fffffe, IT_EQ, CONTROL_CALL, true, AT },    /* bleq . */
        { 0x4798, 0, CONTROL_CALL_REG, false, 0 },        /* blx r3 */
        { 0x4770, IT_EQ, CONTROL_RETURN, true, 0 },       /* bxeq lr */
        { 0x46f7, 0, CONTROL_RETURN, false, 0 },          /* mov pc, lr */
        { 0xbd10, 0, CONTROL_RETURN, false, 0 },          /* pop {r4, pc} */
        { 0xf85dfb04, 0, CONTROL_RETURN, false, 0 },      /* ldr pc, [sp], #4 */
        { 0xf85ff000, 0, CONTROL_JUMP_REG, false, 0 },    /* ldr pc, [pc] */
        { 0x449f, 0, CONTROL_JUMP_REG, false, 0 },        /* add pc, r3 */
        { 0xe8dff003, 0, CONTROL_JUMP_REG, false, 0 },    /* tbb [pc, r3] */
        { 0xdf00, 0, CONTROL_SERVICE, false, 0 },         /* svc 0 */
        { 0xbeab, 0, CONTROL_SERVICE, false, 0 },         /* semihosting */
        { 0xbe00, 0, CONTROL_FAULT, false, 0 },           /* bkpt 0 */
        { 0xde00, 0, CONTROL_FAULT, false, 0 },           /* udf */
    };
    g_autoptr(Arena) arena = arena_new();
    const Isa *isa = thumb_isa(arena, THUMB_V7);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Insn insn;
        assert_int_equal(
            thumb_decode_encoding(isa, arena, AT, cases[i].encoding, (IsaMode)cases[i].mode, &insn),
            DECODE_OK);
        assert_int_equal(insn.control, cases[i].control);
        assert_int_equal(insn.guarded, cases[i].guarded);
        assert_int_equal(insn.target, cases[i].target);
    }
}

static void what_cannot_run_is_explained(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint32_t encoding, extensions;
        IsaMode mode;
        const char *why;
    } cases[] = {
        { 0xfbb0f0f1, 0, 0, "lacks `udiv r0, r0, r1`, which is in ARMv7-M" },
        { 0xbf08, 0, 0, "lacks `it eq`" },
        { 0xfb200001, THUMB_V7, 0, "the DSP extension" },
        { 0xee300a20, THUMB_V7 | THUMB_DSP, 0, "FPv4-SP" },
        { 0xee300b01, THUMB_EVERYTHING, 0, "double-precision" },
        { 0xf000e800, THUMB_EVERYTHING, 0, "not an instruction" },  /* blx to A32 */
        { 0x4778, THUMB_EVERYTHING, 0, "not an instruction" },      /* bx pc, likewise */
        { 0xeb000f01, THUMB_EVERYTHING, 0, "not an instruction" },  /* add.w pc, r0, r1 */
        { 0xf8500b04, THUMB_EVERYTHING, 0, "not an instruction" },  /* ldr r0, [r0], #4 */
        { 0x4770, THUMB_EVERYTHING, ITT_EQ, "not an instruction" }, /* leaves an IT block early */
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Isa *isa = thumb_isa(arena, cases[i].extensions);
        Insn insn;
        const DecodeStatus status =
            thumb_decode_encoding(isa, arena, AT, cases[i].encoding, cases[i].mode, &insn);
        assert_int_not_equal(status, DECODE_OK);
        assert_contains(isa_explain(arena, isa, &insn, status), cases[i].why);
    }
}

static void half_an_instruction_is_truncated(void **state G_GNUC_UNUSED)
{
    static const uint8_t bytes[] = { 0xff, 0xf7, 0xfe };
    g_autoptr(Arena) arena = arena_new();
    const Isa *isa = thumb_isa(arena, 0);
    for (size_t size = 0; size <= sizeof bytes; size++) {
        Insn insn;
        assert_int_equal(isa->decode(isa, arena, AT, bytes, size, 0, &insn), DECODE_TRUNCATED);
    }
}

static void switching_stacks_writes_sp(void **state G_GNUC_UNUSED)
{
    static const uint32_t msr_r0[] = { THUMB_MSP, THUMB_PSP, THUMB_CONTROL, THUMB_PRIMASK };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(msr_r0); i++) {
        Insn insn;
        thumb_decode_encoding(thumb_isa(arena, 0), arena, AT, 0xf3808800 | msr_r0[i], 0, &insn);
        assert_int_equal((insn.writes & REG_BIT(THUMB_SP)) != 0, msr_r0[i] != THUMB_PRIMASK);
    }
}

static void any_bytes_decode_to_something(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const Isa *isa = thumb_isa(arena, THUMB_EVERYTHING);
    for (uint32_t trial = 0; trial < 200000; trial++) {
        const uint32_t encoding =
            trial < 0xe800 ? trial : g_rand_int(random) | 0xe8000000 >> (trial & 1);
        Insn insn;
        thumb_decode_encoding(isa, arena, AT, encoding, trial % 3 ? 0 : IT_EQ, &insn);
        g_autoptr(GString) text = g_string_new(NULL);
        isa->disassemble(&insn, text);
        assert_true(text->len > 0);
        assert_int_equal((insn.reads | insn.writes) & REG_BIT(THUMB_PC), 0);
    }
}

static void other_arm_cores_are_refused_by_name(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *flags, *named;
    } cases[] = {
        { "-mcpu=cortex-m7 -mfloat-abi=hard", "Cortex-M7" },
        { "-mcpu=cortex-m33", "Cortex-M33" },
        { "-mcpu=cortex-m23", "Cortex-M23" },
        { "-mcpu=cortex-m55", "M55" },
        { "-mcpu=cortex-r5", "Cortex-R" },
        { "-mcpu=arm7tdmi -marm", "A32" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Image *image = snippet_load(arena, (Snippet){ .name = "core.c",
                                                            .source = "void _start(void) {}",
                                                            .toolchain = ARM_GCC,
                                                            .flags = cases[i].flags,
                                                            .bare = true });
        Diag *diag = diag_new(arena);
        assert_null(isa_select(arena, "armv7e-m+fp", "cortex-m4", image, diag));
        assert_contains(diag_at(diag, 0)->cause, cases[i].named);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_has_the_right_number_of_bits),
        cmocka_unit_test(control_flow_is_classified),
        cmocka_unit_test(what_cannot_run_is_explained),
        cmocka_unit_test(half_an_instruction_is_truncated),
        cmocka_unit_test(switching_stacks_writes_sp),
        cmocka_unit_test(any_bytes_decode_to_something),
        cmocka_unit_test(other_arm_cores_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
