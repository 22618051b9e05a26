#include "support/test.h"

#include "image/place.h"
#include "support/snippet.h"

static const char program[] =
    "#include <stdint.h>\n"
    "typedef volatile uint8_t shared_byte;\n"
    "enum mode { BACK = -1, IDLE, RUN = 7 };\n"
    "struct channel { uint16_t id; shared_byte ready; int8_t gain; int32_t samples[2][3]; };\n"
    "struct channel channels[100];\n"
    "struct { uint32_t low : 3, wide : 11; union { enum mode mode; volatile char raw; }; } state;\n"
    "char odd = 1; int64_t aligned = 2;\n"
    "_Atomic int atomic;\n"
    "const volatile int calibration = 5;\n"
    "volatile int *pointer;\n"
    "const struct { int n; volatile int tail[]; } flexible = { 2, { 1, 2 } };\n"
    "extern const volatile int patched; extern int foreign;\n"
    "__attribute__((noinline)) void use(volatile void *p) { __asm__ volatile(\"\" : : \"r\"(p) : "
    "\"memory\"); }\n"
    "static inline __attribute__((always_inline)) void inlined(void)\n"
    "{ static volatile short calls; volatile int flag[3]; use(flag); use(&calls); }\n"
    "__attribute__((noinline, used)) void work(int limit)\n"
    "{ char buffer[40]; use(buffer); inlined(); use(buffer + limit); }\n"
    "__attribute__((noinline, used)) void sized_late(int n) { volatile char v[n]; use(v); }\n"
    "int main(void) { use(channels); use(&state); use(&odd); use(&aligned); use(&atomic);\n"
    "  use((void *)&calibration); use(&pointer); use((void *)&flexible); use(&foreign);\n"
    "  return patched; }\n";

static const char assembly[] = ".section .rodata\n.globl patched\n.balign 4\npatched: .word 1\n"
                               ".data\n.globl foreign\n.balign 4\nforeign: .word 0\n";

static const struct {
    Toolchain toolchain;
    const char *flags;
} builds[] = {
    { RV32_GCC, "-O2" },
    { RV32_GCC, "-O0 -gdwarf-2" },
    { RV32_GCC, "-flto" },
    { RV32_CLANG, "-O2" },
    { ARM_GCC, "-Os -gdwarf-4 -fdebug-types-section" },
    { ARM_GCC, "-fdebug-types-section" },
    { ARM_CLANG, "-O0 -gdwarf-5" },
};

static const Image *load(Arena *arena, Toolchain toolchain, const char *flags)
{
    return snippet_load(arena, (Snippet){ .name = "variables.c",
                                          .source = program,
                                          .toolchain = toolchain,
                                          .flags = flags,
                                          .second_name = "foreign.S",
                                          .second_source = assembly });
}

static void for_each_build(void (*check)(Arena *arena, const Image *image, const char *flags))
{
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        check(arena, load(arena, builds[i].toolchain, builds[i].flags), builds[i].flags);
    }
}

static ImageData find(const Image *image, const char *text)
{
    ImageData data;
    if (!image_find_data(image, text, (DiagPlace){ 0 }, NULL, &data))
        fail_msg("%s has no %s", image_info(image)->path, text);
    return data;
}

static bool is_volatile(const Image *image, const char *text)
{
    ImageData data = find(image, text);
    return image_any_volatile(image, data.address, data.address + data.part.size - 1);
}

static void check_parts(Arena *arena, const Image *image, const char *flags)
{
    (void)flags;
    ImageData sample = find(image, "channels[2].samples[1][2]");
    assert_int_equal(sample.address, test_symbol(image, "channels") + 2 * 28 + 4 + 5 * 4);
    assert_int_equal(sample.part.size, 4);
    assert_true(sample.part.type->is_signed);
    assert_false(find(image, "channels[0].id").part.type->is_signed);
    assert_string_equal(image_data_name(image, arena, sample.address + 1),
                        "channels[2].samples[1][2]+1");

    DataPart wide = find(image, "state.wide").part;
    assert_true(wide.offset == 0 && wide.bit_offset == 3 && wide.bit_size == 11 && wide.size == 2);
    const DataType *mode = find(image, "state.mode").part.type;
    assert_true(mode->kind == TYPE_ENUM && mode->is_signed && mode->count == 3);
    assert_true(mode->enumerators[0].value == -1 && mode->enumerators[2].value == 7);
}

static void members_and_elements_resolve_both_ways(void **state)
{
    (void)state;
    for_each_build(check_parts);
}

static void check_volatile(Arena *arena, const Image *image, const char *flags)
{
    (void)arena;
    uint32_t base = test_symbol(image, "channels");
    for (uint32_t first = 0; first < 3 * 28; first++)
        for (uint32_t last = first; last < first + 40; last++)
            assert_int_equal(image_any_volatile(image, base + first, base + last),
                             first + (30 - first % 28) % 28 <= last);
    assert_true(is_volatile(image, "state.mode"));
    assert_false(is_volatile(image, "state.wide") || is_volatile(image, "pointer"));
    assert_true(is_volatile(image, "calibration") && is_volatile(image, "variables.c:calls"));
    assert_true(is_volatile(image, "flexible.tail[1]") && !is_volatile(image, "flexible.n"));
    /* Before version 5, DWARF cannot say _Atomic. */
    assert_true(is_volatile(image, "atomic") || strstr(flags, "-gdwarf"));
    assert_true(image_any_volatile(image, 0, UINT32_MAX));
}

static void volatile_bytes_are_found_exactly(void **state)
{
    (void)state;
    for_each_build(check_volatile);
}

static void a_declaration_makes_foreign_data_volatile(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    assert_true(is_volatile(load(arena, RV32_GCC, "-O2"), "patched"));
    assert_true(is_volatile(load(arena, RV32_GCC, "-flto"), "patched"));
}

static void check_untyped(Arena *arena, const Image *image, const char *flags)
{
    (void)arena;
    (void)flags;
    uint32_t odd = test_symbol(image, "odd");
    uint32_t aligned = test_symbol(image, "aligned");
    assert_false(image_any_untyped(image, MIN(odd, aligned), MAX(odd, aligned + 7)));
    uint32_t foreign = test_symbol(image, "foreign");
    assert_true(image_any_untyped(image, foreign + 3, foreign + 3));
    const ImageSection *bss = image_section_at(image, test_symbol(image, "channels"));
    assert_false(image_any_untyped(image, bss->address, bss->address + bss->size - 1));
    assert_false(image_any_untyped(image, 0, 0x1fffffff));
}

static void only_undescribed_objects_are_untyped(void **state)
{
    (void)state;
    for_each_build(check_untyped);
    static const char *const levels[] = { "-g0", "-g1" };
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        g_autoptr(Arena) arena = arena_new();
        const Image *image = load(arena, RV32_GCC, levels[i]);
        assert_true(image_any_untyped(image, test_symbol(image, "odd"), test_symbol(image, "odd")));
        assert_false(is_volatile(image, "odd"));
        assert_null(image_frame_at(image, test_symbol(image, "work")));
    }
}

static StackVariable slot_named(const StackFrame *frame, const char *name)
{
    for (size_t i = 0; i < frame->count; i++)
        if (strcmp(frame->variables[i].name, name) == 0)
            return frame->variables[i];
    fail_msg("no slot for %s", name);
    return (StackVariable){ 0 };
}

static void check_frames(Arena *arena, const Image *image, const char *flags)
{
    (void)arena;
    (void)flags;
    const StackFrame *frame = image_frame_at(image, test_symbol(image, "work") + 8);
    assert_false(frame->incomplete || frame->unlisted_volatile);
    StackVariable buffer = slot_named(frame, "buffer");
    StackVariable flag = slot_named(frame, "flag");
    assert_true(buffer.size == 40 && !buffer.holds_volatile);
    assert_true(flag.size == 12 && flag.holds_volatile);
    assert_true(buffer.offset + 40 <= flag.offset || flag.offset + 12 <= buffer.offset);
    assert_true(!buffer.from_cfa || buffer.offset + 40 <= 0);
    assert_true(image_frame_at(image, test_symbol(image, "sized_late"))->unlisted_volatile);
}

static void frames_list_inlined_variables_too(void **state)
{
    (void)state;
    for_each_build(check_frames);
}

static void check_parameter(Arena *arena, const Image *image, const char *flags)
{
    size_t count = 0;
    const ImageLocal *locals = image_locals_at(image, arena, test_symbol(image, "work"), &count);
    assert_int_equal(count, 2);
    assert_string_equal(locals[0].name, "limit");
    assert_true(locals[0].is_parameter && !locals[1].is_parameter);
    if (strstr(flags, "-O0")) {
        assert_in_range(locals[0].location.kind, LOCATION_BASED, LOCATION_CFA);
    } else {
        assert_int_equal(locals[0].location.kind, LOCATION_REGISTER);
        assert_int_equal(locals[0].location.reg, image_info(image)->machine == IMAGE_ARM ? 0 : 10);
    }
}

static void a_parameter_is_found_at_the_entry(void **state)
{
    (void)state;
    for_each_build(check_parameter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_and_elements_resolve_both_ways),
        cmocka_unit_test(volatile_bytes_are_found_exactly),
        cmocka_unit_test(a_declaration_makes_foreign_data_volatile),
        cmocka_unit_test(only_undescribed_objects_are_untyped),
        cmocka_unit_test(frames_list_inlined_variables_too),
        cmocka_unit_test(a_parameter_is_found_at_the_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
