#include "support/test.h"

#include "image/image.h"
#include "support/snippet.h"
#include "support/tool.h"

#define REFERENCE "tests/reference/elf/"

static void riscv_header_and_sections(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, REFERENCE "softfloat.rv32im-O2.elf");
    const ImageInfo *info = image_info(image);
    assert_int_equal(info->machine, IMAGE_RISCV);
    assert_int_equal(info->entry_point, 0x10080);
    assert_string_equal(info->riscv_arch, "rv32i2p1_m2p0_zmmul1p0");

    const ImageSection *text = image_section_at(image, 0x10080);
    assert_string_equal(text->name, ".text");
    assert_true(text->executable && !text->writable);
    const ImageSection *bss = image_section_at(image, test_symbol(image, "softfloat_gain"));
    assert_true(bss->writable && !bss->bytes);
    assert_null(image_section_at(image, 0xffff));
    assert_null(image_section_at(image, bss->address + bss->size));

    uint32_t value = 0;
    assert_true(image_read(image, test_symbol(image, "__clz_tab") + 2, 4, &value));
    assert_int_equal(value, 0x03030202);
    assert_false(image_read(image, bss->address, 1, &value));
    size_t size = 0;
    assert_contains((const char *)image_raw_section(image, ".comment", &size), "GCC");
    assert_null(image_raw_section(image, ".bss", &size));
}

static void arm_attributes_and_thumb_symbols(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, REFERENCE "fir.m4f-O2.elf");
    const ImageArmAttributes *arm = &image_info(image)->arm;
    assert_string_equal(arm->cpu_name, "7E-M");
    assert_int_equal(arm->cpu_arch, 13);
    assert_int_equal(arm->profile, 'M');
    assert_int_equal(arm->fp_arch, 6);
    assert_int_equal(arm->hard_fp_use, 1);
    assert_int_equal(arm->vfp_args, 1);
    assert_int_equal(image_info(image)->entry_point, 0x80);

    const ImageSymbol *start = image_function_starting_at(image, 0x80);
    assert_string_equal(start->name, "_start");
    assert_true(start->thumb);
    assert_null(image_function_starting_at(image, 0x82));
    assert_null(image_symbol_named(image, "$t"));
    assert_int_equal(image_content_at(image, 0x80), IMAGE_CONTENT_CODE);
    assert_int_equal(image_content_at(image, start->address + start->size), IMAGE_CONTENT_DATA);
    assert_int_equal(image_content_at(image, 0x30000000), IMAGE_CONTENT_UNMARKED);
}

static void overlapping_aliased_and_sizeless_symbols(void **state)
{
    (void)state;
    static const char source[] = ".globl outer, __alias, inner, bare\n"
                                 ".type outer, @function; .type __alias, @function\n"
                                 ".type inner, @function\n"
                                 "__alias: outer: nop\n"
                                 "inner: nop\n"
                                 "label: nop; .size inner, . - inner\n"
                                 "nop; .size outer, . - outer; .size __alias, . - outer\n"
                                 "bare: nop; nop\n";
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(arena, (Snippet){ .name = "overlap.S", .source = source });
    static const char *const names[] = { "outer",     "inner", "inner+0x4",
                                         "outer+0xc", "bare",  "bare+0x4" };
    for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(image_address_name(image, arena, test_symbol(image, "outer") + 4 * i),
                            names[i]);
    assert_string_equal(image_address_name(image, arena, 0x40000000), "0x40000000");
}

static void load_address_apart_from_run_address(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(
        arena, (Snippet){ .name = "copied.c",
                          .source = "int first = 0x1234; void _start(void) { first++; }",
                          .linker_script = "SECTIONS { .text 0x1000 : { *(.text*) }\n"
                                           ".data 0x20000000 : AT(0x3000) { *(.sdata*) } }",
                          .bare = true });
    const ImageSection *data = image_section_at(image, test_symbol(image, "first"));
    assert_int_equal(data->address, 0x20000000);
    assert_int_equal(data->load_address, 0x3000);
    size_t count = 0;
    const ImageSegment *segments = image_segments(image, &count);
    assert_int_equal(segments[count - 1].load_address, 0x3000);
    assert_memory_equal(segments[count - 1].bytes, "\x34\x12\0\0", 4);
}

static void a_file_without_sections_works_by_address(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "stripped.elf");
    ToolRun run =
        run_command(arena, "llvm-objcopy --strip-sections " REFERENCE "fir.m3-O2.elf %s", path);
    assert_int_equal(run.status, 0);
    const Image *image = test_load_image(arena, path);
    assert_false(image_info(image)->has_symbols || image_info(image)->has_dwarf);
    assert_true(image_section_at(image, 0x80)->executable);
    assert_null(image_section_at(image, 0x20000000)->bytes);
}

static void assert_refused(Arena *arena, const char *path, const char *cause)
{
    Diag *diag = diag_new(arena);
    assert_null(image_load(arena, path, diag));
    assert_int_equal(diag_count(diag), 1);
    assert_int_equal(diag_at(diag, 0)->kind, DIAG_BAD_INPUT);
    assert_string_equal(diag_at(diag, 0)->place.file, path);
    assert_contains(diag_at(diag, 0)->cause, cause);
    assert_non_null(diag_at(diag, 0)->remedy);
}

static const char *compiled(Arena *arena, const char *compiler)
{
    const char *source = scratch_file(arena, "a.c", "void _start(void) {}");
    const char *path = scratch_path(arena, "a.out");
    assert_int_equal(run_command(arena, "%s -nostdlib %s -o %s", compiler, source, path).status, 0);
    return path;
}

static void other_files_get_one_clear_message(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    assert_refused(arena, "no/such.elf", "No such file");
    assert_refused(arena, "tests", "a folder");
    assert_refused(arena, "Makefile", "not an ELF file");
    assert_refused(arena, scratch_file(arena, "empty", ""), "empty");
    assert_refused(arena, scratch_file(arena, "a.hex", ":00000001FF\n"), "Intel HEX");
    assert_refused(arena, compiled(arena, "clang --target=x86_64-linux -fuse-ld=lld"), "x86-64");
    assert_refused(arena, compiled(arena, "riscv64-unknown-elf-gcc"), "64-bit");
    assert_refused(arena, compiled(arena, "arm-none-eabi-gcc -mbig-endian"), "big-endian");
    assert_refused(arena, compiled(arena, "arm-none-eabi-gcc -c"), "object file");
    assert_refused(arena, compiled(arena, "arm-none-eabi-gcc -shared"), "fixed addresses");
}

static void every_truncation_is_named(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const ImageInfo *whole = image_info(test_load_image(arena, REFERENCE "fir.rv32im-O2.elf"));
    const char *path = scratch_path(arena, "cut.elf");
    for (size_t size = 4; size < whole->file_size; size += 1 + size / 8) {
        assert_true(g_file_set_contents_full(path, (const char *)whole->file_bytes, (gssize)size,
                                             G_FILE_SET_CONTENTS_NONE, 0644, NULL));
        assert_refused(arena, path, "truncated");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(riscv_header_and_sections),
        cmocka_unit_test(arm_attributes_and_thumb_symbols),
        cmocka_unit_test(overlapping_aliased_and_sizeless_symbols),
        cmocka_unit_test(load_address_apart_from_run_address),
        cmocka_unit_test(a_file_without_sections_works_by_address),
        cmocka_unit_test(other_files_get_one_clear_message),
        cmocka_unit_test(every_truncation_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
