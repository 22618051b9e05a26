/* The motor drive under benchmarks/system. */
#include "report/text.h"
#include "support/page.h"
#include "support/test.h"
#include "support/tool.h"

static const char *build(Arena *arena, const char *target)
{
    const char *elf = scratch_path(arena, arena_printf(arena, "motor.%s.elf", target));
    g_autofree char *whole = g_canonicalize_filename(elf, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    assert_int_equal(
        run_command(arena, "make -s -C benchmarks/system OUT=%s %s", folder, whole).status, 0);
    return elf;
}

static void certify(const char *target, int phasings, double least_reached)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, target);
    const char *certificate = scratch_path(arena, "motor.cert");
    json_t *report = run_tool_json(
        arena, 0, "check benchmarks/system/%s.xml --elf %s --simulate %d --certificate %s", target,
        elf, phasings, certificate);
    assert_int_equal(json_array_size(json_at(report, "simulation")), 4);
    for (int i = 0; i < 4; i++) {
        const int64_t bound = json_integer_at(report, arena_printf(arena, "tasks.%d.response", i));
        assert_in_range(json_integer_at(report, arena_printf(arena, "simulation.%d.max", i)),
                        (int64_t)(least_reached * (double)bound), bound);
    }
    const ToolRun verified =
        run_tool(arena, "verify %s %s --system benchmarks/system/%s.xml", certificate, elf, target);
    assert_int_equal(verified.status, 0);
    assert_contains(verified.out, "control: the schedule's numbers give a response time");
}

static void it_is_certified_on_cortex_m4(void **state G_GNUC_UNUSED)
{
    certify("cortex-m4", 1000, 0.85);
}

static void it_is_certified_on_vexriscv(void **state G_GNUC_UNUSED)
{
    certify("vexriscv", 200, 0.45);
}

static void the_slow_variant_says_why_it_fails(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *certificate = scratch_path(arena, "motor.cert");
    const char *check = arena_printf(arena, "check benchmarks/system/too-slow.xml --elf %s",
                                     build(arena, "cortex-m4"));
    const ToolRun run = run_tool(arena, "%s --certificate %s", check, certificate);
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "error: control may miss its deadline of 4800 cycles (100 us) by");
    assert_contains(run.err, "for other jobs");
    assert_false(g_file_test(certificate, G_FILE_TEST_EXISTS));
    const int clock = (int)json_integer_at(run_tool_json(arena, 1, "%s", check), "lowest_clock_hz");
    run_tool_json(arena, 0, "%s --clock %d", check, clock);
    run_tool_json(arena, 1, "%s --clock %d", check, clock - 1);
}

static void the_page_has_the_verdict_and_its_grounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *options = arena_printf(arena, "--elf %s --simulate 20", build(arena, "cortex-m4"));
    const char *certificate = scratch_path(arena, "motor.cert");
    json_t *report =
        run_tool_json(arena, 0, "check benchmarks/system/cortex-m4.xml %s --certificate %s",
                      options, certificate);
    xmlDoc *page = run_tool_page(arena, 0, "check benchmarks/system/cortex-m4.xml %s", options);
    assert_contains(page_text(arena, page, "//p[@class='verdict passed']"), "13 checks passed");
    assert_int_equal(page_count(page, "//section[h2='Verdict']//div[@class='scale']"), 4);
    const char *took = page_text(arena, page, "//div[@class='together timeline'][4]/h3/span");
    assert_string_equal(
        took,
        arena_printf(arena, "took %s cycles",
                     text_count(arena, (uint64_t)json_integer_at(report, "simulation.3.max"))));
    assert_contains(page_follow(arena, page, "//td/a[starts-with(., 'board.h:')]"), "primask");
    assert_contains(page_follow(arena, page, "//td/a[.='deadline']"), "encoder_edge");
    const char *const *hashes = page_texts(arena, page, "//section[h2='Inputs']//td[3]");
    assert_int_equal(g_strv_length((char **)hashes), 4);
    for (; *hashes; hashes++)
        assert_contains(file_contents(arena, certificate), *hashes);

    page = run_tool_page(arena, 1, "check benchmarks/system/too-slow.xml %s", options);
    assert_contains(page_text(arena, page, "//p[@class='verdict failed']"),
                    "control may miss its deadline");
}

static void a_draft_needs_only_its_blanks_filled(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const targets[] = { "cortex-m4", "vexriscv" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const char *path = scratch_path(arena, "draft.xml");
        const char *draft =
            arena_printf(arena, "check --draft %s --target %s --clock 50MHz --output %s",
                         build(arena, targets[i]), targets[i], path);
        assert_int_equal(run_tool(arena, "%s", draft).status, 0);
        assert_contains(run_tool(arena, "%s", draft).err, "a draft would replace this file");
        assert_contains(run_tool(arena, "check %s", path).err, "period is still to be filled in");
        g_autofree char *text = NULL;
        assert_true(g_file_get_contents(path, &text, NULL, NULL));
        assert_contains(text, i == 0 ? "name=\"IRQ 2\" entry=\"frame_received\" line=\"2\""
                                     : "entry=\"trap\"");
        g_autoptr(GString) filled = g_string_new(text);
        g_string_replace(filled, "period=\"?\"", "period=\"1ms\"", 0);
        g_string_replace(filled, "\"?\"", "\"4\"", 0);
        assert_true(g_file_set_contents(path, filled->str, -1, NULL));
        assert_int_equal(
            json_array_size(json_at(run_tool_json(arena, 0, "check %s", path), "tasks")),
            i == 0 ? 3 : 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_certified_on_cortex_m4),
        cmocka_unit_test(it_is_certified_on_vexriscv),
        cmocka_unit_test(the_slow_variant_says_why_it_fails),
        cmocka_unit_test(the_page_has_the_verdict_and_its_grounds),
        cmocka_unit_test(a_draft_needs_only_its_blanks_filled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
