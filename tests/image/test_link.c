/* Objects and archives, held against what the real linker makes of them. */
#include "image/link.h"
#include "image/source.h"
#include "support/profiles.h"
#include "support/snippet.h"
#include "support/test.h"

#define RV32 "riscv64-unknown-elf-gcc -mabi=ilp32 -march=rv32im"
#define ARM "arm-none-eabi-gcc -mthumb -mcpu="

static const char first_source[] =
    "extern int table[600], far(int), limit;\n"
    "int shared, *where = &table[599], (*hook)(int) = far;\n"
    "__attribute__((weak)) int choice(void) { return 1; }\n"
    "__attribute__((noinline)) static int near(int x) { return x * table[x] + table[590]; }\n"
    "int tail(int x) { return x ? far(x + 1) : near(x + limit); }\n"
    "int total(int n) { int sum = 0; while (n--) sum += near(n) + choice(); return shared = sum; "
    "}\n";

static const char second_source[] =
    "int table[600] = { 1 }, limit = 3, shared, total(int);\n"
    "int choice(void) { return 2; }\n"
    "int far(int x) { switch (x) { case 0: return total(3); case 1: return limit; case 2: "
    "shared++;\n"
    "case 3: return table[5]; case 4: return 9; case 5: limit = 4; } return 0; }\n";

static const char script[] = "SECTIONS { .text 0x10000 : { *(.text*) }\n"
                             ".rodata 0x%x : { *(.rodata* .srodata*) }\n"
                             ".data 0x20000000 : { *(.data* .sdata*) }\n"
                             ".bss : { *(.bss* .sbss* COMMON) } }";

static void succeed(ToolRun run)
{
    if (run.status != 0)
        fail_msg("%s", run.err);
}

static const char *compile(Arena *arena, const char *compiler, const char *name, const char *source)
{
    const char *object = scratch_path(arena, arena_printf(arena, "%s.o", name));
    succeed(run_command(arena, "%s -O2 -g -fcommon -c %s -o %s", compiler,
                        scratch_file(arena, name, source), object));
    return object;
}

static void assert_same_program(const Image *own, const Image *real)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(real, &count);
    for (const ImageSection *each = sections; each < sections + count; each++) {
        size_t size = 0;
        const uint8_t *bytes = image_bytes_at(own, each->address, &size);
        assert_int_equal(size, each->bytes ? each->size : 0);
        assert_memory_equal(bytes, each->bytes, size);
        for (uint32_t at = each->address; each->executable && at < each->address + size; at += 2)
            assert_int_equal(image_position_at(own, at).line, image_position_at(real, at).line);
    }
    assert_string_equal(image_position_at(own, test_symbol(own, "far")).file->base_name, "two.c");
    assert_string_equal(image_instance_at(own, test_symbol(own, "far"))->name, "far");
}

static void the_bytes_and_lines_are_those_of_the_linker(void **state G_GNUC_UNUSED)
{
    static const char *const builds[][2] = {
        { RV32 "c -ffunction-sections", RV32 },
        { RV32 " -mcmodel=medany -gdwarf-4 -gz", RV32 },
        { "clang --target=riscv32 -march=rv32im -mno-relax", RV32 },
        { ARM "cortex-m3 -mslow-flash-data", ARM "cortex-m3" },
        { ARM "cortex-m0 -mpure-code", ARM "cortex-m0" },
        { ARM "cortex-m4 -ffunction-sections", ARM "cortex-m4" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        Diag *diag = diag_new(arena);
        const char *paths[] = { compile(arena, builds[i][0], "one.c", first_source),
                                compile(arena, builds[i][0], "two.c", second_source), NULL };
        const Image *own = link_objects(
            arena, paths, (LinkPlacement){ 0x10000, 0xfffff, false, 0x20000000 }, diag);
        assert_int_equal(diag_count(diag), 0);
        size_t count = 0;
        const uint32_t constants = image_sections(own, &count)[1].address;
        const char *elf = scratch_path(arena, "real.elf");
        succeed(run_command(arena, "%s -nostdlib -Wl,--no-relax,-e,far -T %s %s %s -o %s",
                            builds[i][1],
                            scratch_file(arena, "link.ld", arena_printf(arena, script, constants)),
                            paths[0], paths[1], elf));
        assert_same_program(own, test_load_image(arena, elf));
    }
}

static const char *high_of(json_t *report, const char *name)
{
    return json_string_at(row_where(json_at(report, "functions"), "name", name), "high_formula");
}

static void what_is_undefined_stays_a_term(void **state G_GNUC_UNUSED)
{
    static const char *const builds[][2] = { { RV32, "ibex" }, { ARM "cortex-m3", "stm32f103" } };
    static const char source[] = "extern int limit; void send(int);\n"
                                 "volatile int sink;\n"
                                 "void burst(int n) { while (n--) send(n); }\n"
                                 "void last(void) { send(0); }\n"
                                 "void fill(void) { for (int i = limit; i > 0; i--) sink = i; }\n";
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *object = compile(arena, builds[i][0], "user.c", source);
        json_t *alone = run_tool_json(arena, 0, "estimate %s -t %s", object, builds[i][1]);
        assert_int_equal(json_array_size(json_at(alone, "functions")), 3);
        assert_contains(high_of(alone, "burst"), "cycles(send)");
        assert_contains(high_of(alone, "last"), "cycles(send)");
        assert_contains(high_of(alone, "fill"), "*limit");
        assert_contains(json_string_at(alone, "placement"), i == 0 ? "0x00010000" : "0x08000000");

        const char *archive = scratch_path(arena, "libsend.a");
        succeed(run_command(arena, "ar rc %s %s", archive,
                            compile(arena, builds[i][0], "a_name_too_long_for_a_header.c",
                                    "void send(int x) { *(volatile int *)0x40000000 = x; }")));
        json_t *both =
            run_tool_json(arena, 0, "estimate %s %s -t %s", object, archive, builds[i][1]);
        assert_null(strstr(high_of(both, "burst"), "send"));
        assert_contains(run_tool(arena, "diff %s %s -t %s", object, archive, builds[i][1]).out,
                        "added");
    }
}

static void assert_refused(Arena *arena, const char *files, const char *cause)
{
    const ToolRun run = run_tool(arena, "estimate %s -t ibex", files);
    assert_int_equal(run.status, 2);
    assert_contains(run.err, cause);
}

static void what_cannot_be_linked_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *good = compile(arena, RV32, "good.c", first_source);
    const char *arm = compile(arena, ARM "cortex-m3", "arm.c", second_source);
    const char *archive = scratch_path(arena, "lib.a");
    const char *thin = scratch_path(arena, "thin.a");
    succeed(run_command(arena, "ar rc %s %s", archive, good));
    succeed(run_command(arena, "truncate -s -100 %s", archive));
    succeed(run_command(arena, "ar rcT %s %s", thin, good));
    assert_refused(arena, archive, "truncated");
    assert_refused(arena, thin, "thin archive");
    assert_refused(arena, arena_printf(arena, "%s %s", good, arm), "another machine");
    assert_refused(arena, arena_printf(arena, "%s --prove", good), "not yet linked");
    assert_refused(arena, arena_printf(arena, "%s tests/reference/elf/fir.rv32im-O2.elf", good),
                   "already linked");
    assert_refused(arena, compile(arena, RV32 " -flto", "lto.c", first_source), "link-time");
    assert_refused(arena, compile(arena, "clang --target=riscv32 -flto", "bits.c", first_source),
                   "link-time");
    assert_refused(arena, compile(arena, RV32, "data.c", "int x = 1;"), "no code");
    assert_refused(arena, scratch_file(arena, "empty.a", "!<arch>\n"), "no code");
}

static void a_damaged_object_is_refused_or_loaded(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    assert_true(
        g_file_get_contents(compile(arena, RV32, "one.c", first_source), &bytes, &size, NULL));
    const char *paths[] = { scratch_path(arena, "damaged.o"), NULL };
    size_t refused = 0;
    for (int trial = 0; trial < 300; trial++) {
        g_autoptr(Arena) each = arena_new();
        Diag *diag = diag_new(each);
        char *copy = ARENA_COPY(each, char, bytes, size);
        for (int i = 0; i < 8; i++)
            copy[g_rand_int_range(random, 0, (gint32)size)] = (char)g_rand_int(random);
        assert_true(g_file_set_contents_full(paths[0], copy, (gssize)size, 0, 0600, NULL));
        const Image *image =
            link_objects(each, paths, (LinkPlacement){ 0x10000, 0xfffff, true, 0 }, diag);
        assert_int_equal(image == NULL, diag_has(diag, DIAG_BAD_INPUT));
        refused += image == NULL;
    }
    assert_in_range(refused, 1, 299);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_and_lines_are_those_of_the_linker),
        cmocka_unit_test(what_is_undefined_stays_a_term),
        cmocka_unit_test(what_cannot_be_linked_is_named),
        cmocka_unit_test(a_damaged_object_is_refused_or_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
