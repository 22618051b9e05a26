#include "support/test.h"

#include <inttypes.h>

#include "image/source.h"
#include "support/snippet.h"
#include "support/tool.h"

/* The unit starts with a function from another file, which libdwarf 20210528 gets wrong. */
static const char inlining[] = "#line 1 \"include/helper.h\"\n"
                               "volatile int sink;\n"
                               "__attribute__((noinline)) void first(void) { sink = 1; }\n"
                               "static inline __attribute__((always_inline)) void leaf(int n)\n"
                               "{ for (int i = 0; i < n; i++) sink = i; }\n"
                               "#line 10 \"main.c\"\n"
                               "static inline __attribute__((always_inline)) void middle(int n)\n"
                               "{ leaf(n);\n"
                               "  if (sink) leaf(n + 3); }\n"
                               "int count;\n"
                               "void unused(void) { middle(count); middle(sink); middle(sink); }\n"
                               "__attribute__((noinline, used)) void task(void)\n"
                               "{ first();\n"
                               "  middle(count); }\n"
                               "int main(void) { task(); return 0; }\n";

static void append_frame(GString *text, const char *function, SourcePosition position)
{
    g_string_append_printf(text, "%s\n%s:%u:%u\n", function, position.file->base_name,
                           position.line, position.column);
}

/* Every instruction's inline stack must be the one that LLVM's own reader finds. */
static void compare_with_llvm(Arena *arena, const Image *image, const char *function)
{
    const ImageSymbol *symbol = image_symbol_named(image, function);
    g_autoptr(GString) addresses = g_string_new(NULL);
    g_autoptr(GString) ours = g_string_new(NULL);
    for (uint32_t pc = symbol->address; pc < symbol->address + symbol->size; pc += 2) {
        g_string_append_printf(addresses, " 0x%" PRIx32, pc);
        SourcePosition position = image_position_at(image, pc);
        for (const SourceInstance *at = image_instance_at(image, pc); at; at = at->caller) {
            append_frame(ours, at->name, position);
            position = at->call;
        }
        g_string_append_c(ours, '\n');
    }
    ToolRun run = run_command(arena, "llvm-symbolizer --basenames --functions=short --obj=%s%s",
                              image_info(image)->path, addresses->str);
    assert_string_equal(ours->str, run.out);
}

static void lines_and_inline_stacks_match_llvm(void **state)
{
    (void)state;
    static const struct {
        Toolchain toolchain;
        const char *flags;
    } builds[] = {
        { RV32_GCC, "-gdwarf-5" },      { RV32_GCC, "-gdwarf-2 -O0" },
        { RV32_GCC, "-flto" },          { RV32_CLANG, "-gdwarf-5" },
        { ARM_GCC, "-gdwarf-3 -Os" },   { ARM_GCC, "-gz" },
        { ARM_CLANG, "-gdwarf-4 -O3" }, { ARM_CLANG, "-gdwarf-5 -ffunction-sections" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        const Image *image = snippet_load(arena, (Snippet){ .name = "inlining.c",
                                                            .source = inlining,
                                                            .toolchain = builds[i].toolchain,
                                                            .flags = builds[i].flags });
        compare_with_llvm(arena, image, "task");
        assert_string_equal(image_out_of_line_at(image, test_symbol(image, "first"))->name,
                            "first");
        DiagPlace place = image_diag_place(image, test_symbol(image, "first"));
        assert_string_equal(place.file, "include/helper.h");
        assert_int_equal(place.line, 2);
    }
}

static void dropped_code_does_not_cover_live_code(void **state)
{
    (void)state;
    for (Toolchain toolchain = ARM_GCC; toolchain <= ARM_CLANG; toolchain++) {
        g_autoptr(Arena) arena = arena_new();
        const Image *image = snippet_load(arena, (Snippet){ .name = "inlining.c",
                                                            .source = inlining,
                                                            .toolchain = toolchain,
                                                            .flags = "-O0 -ffunction-sections",
                                                            .link_flags = "-Wl,--gc-sections" });
        assert_null(image_symbol_named(image, "unused"));
        assert_null(image_position_at(image, 8).file);
        assert_null(image_instance_at(image, 8));
        const SourceFile *file = image_position_at(image, test_symbol(image, "task")).file;
        size_t count = 0;
        image_rows_of_line(image, file, 14, &count);
        assert_int_equal(count, 0);
        const SourceRow *const *rows = image_rows_of_line(image, file, 16, &count);
        assert_true(count > 0);
        assert_string_equal(image_out_of_line_at(image, rows[0]->address)->name, "task");
    }
}

static void real_code_at_address_zero_is_kept(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(
        arena, (Snippet){ .name = "zero.c",
                          .source = "volatile int x;\n"
                                    "void dropped(void) { x = 1; x = 2; x = 3; x = 4; x = 5; }\n"
                                    "void _start(void) { x = 1; }\n",
                          .toolchain = ARM_GCC,
                          .flags = "-ffunction-sections",
                          .link_flags = "-Wl,--gc-sections",
                          .linker_script = "ENTRY(_start) SECTIONS { .text 0 : { *(.text*) } }",
                          .bare = true });
    assert_int_equal(test_symbol(image, "_start"), 0);
    assert_int_equal(image_position_at(image, 0).line, 3);
    assert_string_equal(image_instance_at(image, 0)->name, "_start");
}

static void all_rows_of_an_address_are_given(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(
        arena,
        (Snippet){ .name = "rows.S",
                   .source = ".file 1 \"C:\\\\work\\\\src\\\\..\\\\lib\\\\rows.c\"\n"
                             "task: .loc 1 7 2\n .loc 1 8 3\n nop\n nop\n.loc 1 9\n ret\n" });
    size_t count = 0;
    const SourceRow *rows = image_rows_at(image, test_symbol(image, "task") + 4, &count);
    assert_int_equal(count, 2);
    assert_int_equal(rows[0].position.line, 7);
    assert_int_equal(rows[1].position.column, 3);
    assert_int_equal(rows[1].end, test_symbol(image, "task") + 8);
    const SourceFile *file = rows[0].position.file;
    assert_string_equal(file->path, "C:/work/lib/rows.c");
    assert_true(source_file_matches(file, "Lib\\ROWS.C"));
    assert_true(source_file_matches(file, "lib\\rows.c") && source_file_matches(file, "./rows.c"));
    assert_false(source_file_matches(file, "ows.c") || source_file_matches(file, "src/rows.c"));
}

/* Whatever is damaged, loading ends, and with a reason if it fails. */
static void damaged_files_never_crash(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const ImageInfo *whole =
        image_info(test_load_image(arena, "tests/reference/elf/queue.rv32imc-clang.elf"));
    const char *path = scratch_path(arena, "damaged.elf");
    int without_dwarf = 0;
    for (int trial = 0; trial < 300; trial++) {
        g_autoptr(Arena) scratch = arena_new();
        char *bytes = ARENA_COPY(scratch, char, whole->file_bytes, whole->file_size);
        for (int i = 0; i < 8; i++)
            bytes[g_rand_int(random) % whole->file_size] = (char)g_rand_int(random);
        assert_true(g_file_set_contents_full(path, bytes, (gssize)whole->file_size,
                                             G_FILE_SET_CONTENTS_NONE, 0644, NULL));
        Diag *diag = diag_new(scratch);
        const Image *image = image_load(scratch, path, diag);
        assert_int_equal(image == NULL, diag_has_errors(diag));
        without_dwarf += image && !image_info(image)->has_dwarf && diag_has(diag, DIAG_WARNING);
    }
    assert_true(without_dwarf > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_and_inline_stacks_match_llvm),
        cmocka_unit_test(dropped_code_does_not_cover_live_code),
        cmocka_unit_test(real_code_at_address_zero_is_kept),
        cmocka_unit_test(all_rows_of_an_address_are_given),
        cmocka_unit_test(damaged_files_never_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
