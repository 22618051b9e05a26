/* C++ and Rust: names as in the source, virtual calls, and shared cells. */
#include "base/demangle.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static void names_are_demangled_and_cut_to_their_stems(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { "plain", "plain", "plain" },
        { "_ZNK3ctl4Loop4tickEi", "ctl::Loop::tick(int) const", "ctl::Loop::tick" },
        { "_Z5clampIjET_PFS0_iE", "unsigned int clamp<unsigned int>(unsigned int (*)(int))",
          "clamp<unsigned int>" },
        { "_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step()",
          "(anonymous namespace)::step" },
        { "_ZZ4stepvE5count", "step()::count", "step()::count" },
        { "_Z4stepi.constprop.0", "step(int) [clone .constprop.0]",
          "step(int) [clone .constprop.0]" },
        { "_RNvNtCs2OpA4fNwd7R_3app5motor4step", "app::motor::step", "app::motor::step" },
        { "_RNvCs1_3app2_3d", "app::3d", "app::3d" },
        { "_RNvMNtCsdOmxBqW8nI2_1m3ctlNtB2_3Pid6update", "m::ctl::Pid::update",
          "m::ctl::Pid::update" },
        { "_RNvXs_CsdOmxBqW8nI2_1mNtB4_3RepNtB4_1F4step", "<m::Rep as m::F>::step",
          "<m::Rep as m::F>::step" },
        { "_RINvC1m3sumQAhj10_TlRSsEKj3_EB2_", "m::sum<&mut [u8; 16], (i32, &[i16]), 3>",
          "m::sum<&mut [u8; 16], (i32, &[i16]), 3>" },
        { "_RNCNvC1m4main0B3_", "m::main::{{closure}}", "m::main::{{closure}}" },
        { "_RNvB_1a", "_RNvB_1a", "_RNvB_1a" },
        { "_RINvC1m1fTh", "_RINvC1m1fTh", "_RINvC1m1fTh" },
        { "_RNvC3app9cut", "_RNvC3app9cut", "_RNvC3app9cut" },
        { "_ZN3app5motor4step17h0123456789abcdefE", "app::motor::step", "app::motor::step" },
        { "_ZN40_$LT$app..Pid$u20$as$u20$app..Filter$GT$3run17h0123456789abcdefE",
          "<app::Pid as app::Filter>::run", "<app::Pid as app::Filter>::run" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(demangle(arena, cases[i][0]), cases[i][1]);
        assert_string_equal(demangled_stem(arena, cases[i][1]), cases[i][2]);
    }
}

static const char program[] =
    "#define APART __attribute__((noipa))\n"
    "namespace ctl {\n"
    "struct Filter { virtual int step(int) = 0; };\n"
    "template <int N> struct Delay : Filter { int times = N;\n"
    "  APART int step(int x) override { for (int i = 0; i < times; i++) asm volatile(\"\"); return "
    "x; } "
    "};\n"
    "struct Loop { Filter *filter; APART int operator+(int x) { return filter->step(x) + 1; } };\n"
    "Delay<50> delay; Loop loop; }\n"
    "namespace spare { ctl::Loop loop; }\n"
    "template <class T> struct atomic { T value; }; atomic<unsigned char> shared;\n"
    "APART int control(int x) { return ctl::loop + x; }\n"
    "APART void control(char) { shared.value = 2; asm volatile(\"\" ::: \"memory\");\n"
    "  for (int i = shared.value; i > 0; i--) asm volatile(\"\"); }\n"
    "extern \"C\" void __cxa_pure_virtual() {}\n"
    "int main() { ctl::loop.filter = &ctl::delay; return control(1) != 2; }\n";

static void a_cxx_program_is_named_and_bounded_through_its_vtable(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(
        arena, (Snippet){ "loop.cpp", program, ARM_GCC, .flags = "-fno-exceptions -fno-rtti" });
    const char *common = arena_printf(arena, "%s -t cortex-m3 -e", elf);
    assert_contains(run_tool(arena, "analyze %s control", common).err, "'control(int)'");
    assert_contains(run_tool(arena, "analyze %s ctl::Loop::operator+", common).out,
                    "the call at ctl::Loop::operator++0x");

    const char *facts = scratch_path(arena, "state.ffx");
    run_tool(arena, "annotate %s 'control(int)' --start-up 'control(int)' -o %s", common, facts);
    assert_contains(file_contents(arena, facts),
                    "of=\"ctl::loop.filter\" value=\"&amp;ctl::delay\"");
    json_t *report = run_tool_json(arena, 0, "analyze %s 'control(int)' -a %s", common, facts);
    assert_string_equal(json_string_at(report, "entries.0.name"), "control(int)");
    assert_string_equal(json_string_at(report, "entries.0.functions.0.name"),
                        "ctl::Delay<50>::step");
    run_tool_json(arena, 0, "validate %s _Z7controli -a %s", common, facts);

    report = run_tool_json(arena, 0, "analyze %s 'control(char)'", common);
    assert_int_equal(json_integer_at(report, "entries.0.loops.0.max"), 254);
}

static void an_atomic_flag_may_change_at_any_time(void **state G_GNUC_UNUSED)
{
    static const char source[] =
        "struct atomic_flag { char set; } flag;\n"
        "void spin() { flag.set = 0; while (*(volatile char *)&flag.set) asm(\"\"); }\n"
        "int main() {}\n";
    g_autoptr(Arena) arena = arena_new();
    run_tool_json(
        arena, 3, "analyze %s -t cortex-m3 -e spin",
        snippet_build(arena, (Snippet){ "flag.cpp", source, ARM_GCC, .flags = "-fno-exceptions" }));
}

/* What read_volatile() of a `static mut` comes to; only the unit's language is not C's. */
static void any_variable_of_rust_may_change_at_any_time(void **state G_GNUC_UNUSED)
{
    static const char source[] = "char busy; void spin(void) { *(volatile char *)&busy = 0; while "
                                 "(*(volatile char *)&busy) {} }\n"
                                 "int main(void) { return 0; }\n";
    g_autoptr(Arena) arena = arena_new();
    const char *assembly =
        run_command(arena, "arm-none-eabi-gcc -mcpu=cortex-m3 -std=c99 -O2 -g -dA -S -o - %s",
                    scratch_file(arena, "spin.c", source))
            .out;
    g_autoptr(GString) text = g_string_new(assembly);
    for (int is_rust = 0; is_rust < 2; is_rust++) {
        if (is_rust)
            assert_int_equal(g_string_replace(text, "0xc\t@ DW_AT_language", "0x1c", 0), 1);
        const char *elf =
            snippet_build(arena, (Snippet){ "spin.S", text->str, ARM_GCC, .flags = "-g0" });
        run_tool_json(arena, is_rust ? 3 : 0, "analyze %s -t cortex-m3 -e spin", elf);
        snippet_discard(elf);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled_and_cut_to_their_stems),
        cmocka_unit_test(a_cxx_program_is_named_and_bounded_through_its_vtable),
        cmocka_unit_test(an_atomic_flag_may_change_at_any_time),
        cmocka_unit_test(any_variable_of_rust_may_change_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
