/* The decoder against GNU objdump: on the C libraries, and on random instructions of every row. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/test.h"
#include "support/thumb_rows.h"
#include "support/tool.h"

#define OBJDUMP "arm-none-eabi-objdump -M reg-names-std"

/* Spellings that differ between versions of objdump, or that it takes from the A profile. */
static const struct {
    const char *pattern, *replacement;
} respellings[] = {
    { "^nop(..)?$", "mov\\1 r8, r8" },
    { "^(lsl|lsr|asr|ror)(s?(?:..)?\\.w \\w+, \\w+), #", "mov\\2, \\1 #" },
    { "^rrx(s?(?:..)?)(?:\\.w)? (.*)", "mov\\1.w \\2, rrx" },
    { "^push(..)?\\.w", "stmdb\\1 sp!," },
    { "^pop(..)?\\.w", "ldmia\\1.w sp!," },
    { "^(msr\\w*) CPSR_f", "\\1 APSR_nzcvq" },
    { "^(mrs.*) CPSR", "\\1 APSR" },
    { "^(ldr\\w*)t (\\w+, \\[pc)", "\\1.w \\2" },
    { ", #-?0\\]", "]" },
    { "#-0$", "#0" },
};

static char *respell(const char *text)
{
    char *result = g_strdup(text);
    for (size_t i = 0; i < G_N_ELEMENTS(respellings); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(respellings[i].pattern, 0, 0, NULL);
        g_autofree char *old = result;
        result = g_regex_replace(pattern, old, -1, 0, respellings[i].replacement, 0, NULL);
    }
    return result;
}

/* Drops the comment, and writes "1c <name+0x4>" as "0x1c". */
static char *bare_text(char *text)
{
    text[strcspn(text, "@;")] = '\0';
    g_strchomp(g_strdelimit(text, "\t", ' '));
    char *symbol = strstr(text, " <");
    if (symbol == NULL)
        return g_strdup(text);
    *symbol = '\0';
    char *target = strrchr(text, ' ');
    *target = '\0';
    return g_strdup_printf("%s 0x%s", text, target + 1);
}

static void check_text(const Isa *isa, const Insn *insn, char *listed)
{
    g_autofree char *theirs = bare_text(listed);
    g_autoptr(GString) ours = g_string_new(NULL);
    isa->disassemble(insn, ours);
    if (strcmp(theirs, ours->str) == 0)
        return;
    g_autofree char *their_form = respell(theirs);
    g_autofree char *our_form = respell(ours->str);
    if (strcmp(their_form, our_form) != 0)
        fail_msg("%#" PRIx32 " is `%s`, and to objdump `%s`", insn->encoding, ours->str, theirs);
}

/* Decodes each "ADDRESS:\tHALFWORDS\tTEXT" of a listing, and returns how many there were. */
static size_t check_listing(const Isa *isa, const char *listing)
{
    g_autoptr(Arena) arena = arena_new();
    size_t count = 0;
    Insn insn = { 0 };
    bool is_foreign = false;
    char *rest = NULL;
    for (char *line = strtok_r(arena_strdup(arena, listing), "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        /* The unwinder can save every coprocessor that Arm ever made. */
        if (g_str_has_suffix(line, ">:"))
            is_foreign = strstr(line, "_Unwind_Save_") || strstr(line, "_Unwind_Restore_");
        char *end = NULL;
        const uint32_t address = (uint32_t)strtoul(line, &end, 16);
        char *text = g_str_has_prefix(end, ":\t") ? strchr(end + 2, '\t') : NULL;
        if (text == NULL || text[1] == '.' || is_foreign)
            continue;
        *text++ = '\0';
        uint32_t encoding = (uint32_t)strtoul(end + 2, &end, 16);
        if (thumb_is_wide(encoding))
            encoding = encoding << 16 | (uint32_t)strtoul(end, NULL, 16);
        if (thumb_decode_encoding(isa, arena, address, encoding, insn.next_mode, &insn) !=
            DECODE_OK)
            fail_msg("%#" PRIx32 " `%s` is not decoded", encoding, text);
        check_text(isa, &insn, text);
        count++;
    }
    return count;
}

/* Linked, since objdump applies relocations to the targets that it shows in an object file. */
static void check_libraries(const char *flags, uint32_t extensions)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = scratch_path(arena, "libraries.elf");
    const ToolRun link = run_command(arena,
                                     "arm-none-eabi-gcc -mthumb %s -nostdlib -o %s "
                                     "-Wl,-S,-z,muldefs,--unresolved-symbols=ignore-all "
                                     "-Wl,--whole-archive -lc -lm -lgcc",
                                     flags, elf);
    assert_int_equal(link.status, 0);
    const ToolRun listing = run_command(arena, OBJDUMP " -d %s", elf);
    assert_true(check_listing(thumb_isa(arena, extensions), listing.out) > 50000);
}

static void the_libraries_for_m0_decode(void **state G_GNUC_UNUSED)
{
    check_libraries("-mcpu=cortex-m0", 0);
}

static void the_libraries_for_m3_decode(void **state G_GNUC_UNUSED)
{
    check_libraries("-mcpu=cortex-m3", THUMB_V7);
}

static void the_libraries_for_m4f_decode(void **state G_GNUC_UNUSED)
{
    check_libraries("-mcpu=cortex-m4 -mfloat-abi=hard", THUMB_EVERYTHING);
}

/* For most values of their options, objdump has the names of other profiles. */
static bool has_common_spelling(const ThumbFields *fields)
{
    switch (fields->row->operation) {
    case THUMB_BARRIER:
    case THUMB_ISB:
        return fields->imm == 15;
    case THUMB_MRS:
    case THUMB_MSR:
        return fields->imm >= THUMB_IPSR && fields->e != 1 && fields->e != 3;
    case THUMB_NOP:
        return fields->imm == 0;
    default:
        return fields->row->operation != THUMB_IT;
    }
}

static void every_row_reads_as_in_objdump(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) code = g_string_new(NULL);
    const Isa *isa = thumb_isa(arena, THUMB_EVERYTHING);
    size_t count = 0;
    const ThumbRow *row = NULL;
    for (size_t i = 0; (row = thumb_row_at(i)) != NULL; i++) {
        for (int trial = 0; trial < 40; trial++) {
            const uint32_t encoding = thumb_random_encoding(row, random);
            ThumbFields fields;
            Insn insn;
            if (thumb_decode_encoding(isa, arena, 0, encoding, 0, &insn) != DECODE_OK ||
                !thumb_fields(0, encoding, 0, &fields) || !has_common_spelling(&fields))
                continue;
            uint8_t bytes[4];
            g_string_append_len(code, (char *)bytes, (gssize)thumb_encoding_bytes(encoding, bytes));
            count++;
        }
    }
    const char *path = scratch_path(arena, "rows.bin");
    assert_true(g_file_set_contents(path, code->str, (gssize)code->len, NULL));
    const ToolRun listing =
        run_command(arena, OBJDUMP ",force-thumb -Dz -b binary -m armv7e-m %s", path);
    assert_int_equal(check_listing(isa, listing.out), count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_libraries_for_m0_decode),
        cmocka_unit_test(the_libraries_for_m3_decode),
        cmocka_unit_test(the_libraries_for_m4f_decode),
        cmocka_unit_test(every_row_reads_as_in_objdump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
