#include "support/test.h"

#include "image/place.h"
#include "image/symbol_list.h"
#include "support/snippet.h"
#include "support/tool.h"

#define TWIN                                                                                       \
    "static volatile int level[2];\n"                                                              \
    "__attribute__((noipa)) static void step(void) { level[1]++; }\n"

static const Image *load_twins(Arena *arena, const char *flags)
{
    return snippet_load(
        arena, (Snippet){ .name = "motor/util.c",
                          .source = TWIN "static void folded(void) { step(); }\n"
                                         "void motor_task(void) { folded(); step(); }\n",
                          .flags = flags,
                          .second_name = "pump/util.c",
                          .second_source = TWIN "void motor_task(void);\n"
                                                "int main(void) { step(); motor_task(); }\n" });
}

static const Diagnostic *code_error(Arena *arena, const Image *image, const char *text)
{
    Diag *diag = diag_new(arena);
    ImagePlace place;
    assert_false(image_find_code(image, text, (DiagPlace){ "a.ffx", 3 }, diag, &place));
    assert_int_equal(diag_count(diag), 1);
    assert_int_equal(diag_at(diag, 0)->place.line, 3);
    return diag_at(diag, 0);
}

static uint32_t code_address(const Image *image, const char *text)
{
    ImagePlace place;
    if (!image_find_code(image, text, (DiagPlace){ 0 }, NULL, &place))
        fail_msg("%s has no %s", image_info(image)->path, text);
    return place.address;
}

static void statics_of_one_name_are_told_apart(void **state)
{
    (void)state;
    static const char *const flags[] = { "-O2", "-flto" };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autoptr(Arena) arena = arena_new();
        const Image *image = load_twins(arena, flags[i]);
        assert_contains(code_error(arena, image, "step")->cause, "2 symbols are named 'step'");
        uint32_t motor = code_address(image, "motor/util.c:step");
        assert_int_not_equal(motor, code_address(image, "pump/util.c:step"));
        assert_int_equal(code_address(image, image_unique_name(image, arena, motor + 4)),
                         motor + 4);
    }
}

static void places_take_offsets_and_addresses(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, "tests/reference/elf/fir.m3-O2.elf");
    assert_int_equal(code_address(image, "_start+0x4"), 0x84);
    assert_int_equal(code_address(image, " _start + 010 "), 0x8a);
    assert_int_equal(code_address(image, "0X81"), 0x80);
    assert_int_equal(code_address(image, "fir.c:task"), test_symbol(image, "task"));
}

static void a_wrong_name_gets_a_remedy(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = load_twins(arena, "-O2");
    assert_contains(code_error(arena, image, "motor_tsak")->remedy, "did you mean 'motor_task'");
    assert_contains(code_error(arena, image, "step")->remedy, "pump/util.c:step'");
    assert_contains(code_error(arena, image, "other.c:main")->remedy, "write 'main'");
    assert_contains(code_error(arena, image, "folded")->remedy, "inlined into 'motor_task'");
    assert_contains(code_error(arena, image, "pump/util.c:level")->cause, "data, not code");
    assert_contains(code_error(arena, image, "0x40000000")->cause, "not in the program's code");
    assert_contains(code_error(arena, image, "0x100000000")->cause, "32-bit address");
    assert_contains(code_error(arena, image, "main+x")->cause, "offset");
    assert_contains(code_error(arena, load_twins(arena, "-s"), "main")->remedy, "stripped");
}

static void a_wrong_variable_gets_a_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "level", "2 variables" },
        { "pump/util.c:level[2]", "past the last element, 1" },
        { "pump/util.c:level.x", "not a structure" },
        { "pump/util.c:level[0][0]", "not an array" },
        { "pump/util.c:level[-1]", "an index" },
        { "main", "a function" },
        { "tohost[1]", "type of 'tohost' is unknown" },
    };
    g_autoptr(Arena) arena = arena_new();
    const Image *image = load_twins(arena, "-O2");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Diag *diag = diag_new(arena);
        ImageData data;
        assert_false(image_find_data(image, cases[i][0], (DiagPlace){ 0 }, diag, &data));
        assert_contains(diag_at(diag, 0)->cause, cases[i][1]);
    }
}

static void symbols_of_any_machine_are_listed(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "wide.elf");
    ToolRun run =
        run_command(arena,
                    "riscv64-unknown-elf-gcc -nostdlib -mcmodel=medany "
                    "-Wl,-Ttext=0x500000000 %s -o %s",
                    scratch_file(arena, "a.c", "int x; void _start(void) { x++; }"), path);
    assert_int_equal(run.status, 0);
    const SymbolList *list = symbol_list_load(arena, path, diag_new(arena));
    assert_int_equal(list->count, 1);
    assert_string_equal(symbol_list_at(list, 0x500000004)->name, "_start");
    assert_null(symbol_list_at(list, 4));
}

static void the_output_of_nm_is_a_list_too(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_file(arena, "symbols.txt",
                                    "\xef\xbb\xbf"
                                    "00001040 t helper(int, char)\r\n"
                                    "         U missing\r\n\r\n"
                                    "00001000 00000020 T main\r\n"
                                    "00001000 00000020 W alias\r\n"
                                    "00001080 R table\r\n");
    Diag *diag = diag_new(arena);
    const SymbolList *list = symbol_list_load(arena, path, diag);
    assert_int_equal(list->count, 2);
    assert_string_equal(symbol_list_at(list, 0x101f)->name, "main");
    assert_null(symbol_list_at(list, 0x1020));
    assert_string_equal(symbol_list_at(list, 0x107f)->name, "helper(int, char)");
    assert_null(symbol_list_at(list, 0x1080));
    assert_null(symbol_list_load(arena, "Makefile", diag));
    assert_contains(diag_at(diag, 0)->cause, "neither an ELF file nor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statics_of_one_name_are_told_apart),
        cmocka_unit_test(places_take_offsets_and_addresses),
        cmocka_unit_test(a_wrong_name_gets_a_remedy),
        cmocka_unit_test(a_wrong_variable_gets_a_cause),
        cmocka_unit_test(symbols_of_any_machine_are_listed),
        cmocka_unit_test(the_output_of_nm_is_a_list_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
