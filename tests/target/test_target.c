/* Target files and overrides: what they come to, and how each fault in them is reported. */
#include "core/core.h"
#include "support/test.h"
#include "support/tool.h"
#include "target/quantity.h"

static const Target *try_load(Arena *arena, const char *name, const char *settings, Diag *diag)
{
    char **words = arena_adopt(arena, g_strsplit(settings, " ", -1), (GDestroyNotify)g_strfreev);
    const Target *target = target_load(
        arena, &(TargetRequest){ .name = name, .settings = (const char *const *)words }, diag);
    return target != NULL && core_new(arena, target, diag) != NULL ? target : NULL;
}

static const Target *load(Arena *arena, const char *name, const char *settings)
{
    Diag *diag = diag_new(arena);
    const Target *target = try_load(arena, name, settings, diag);
    if (target == NULL)
        fail_msg("%s: %s", name, diag_at(diag, 0)->cause);
    return target;
}

/* The body starts on line 2. */
static const char *extension_of(Arena *arena, const char *base, const char *body)
{
    return scratch_file(arena, "board.xml",
                        arena_printf(arena,
                                     "<target version='1' name='board' extends='%s'>\n%s</target>",
                                     base, body));
}

static void quantities_are_read_as_people_write_them(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        uint64_t value;
    } sizes[] = { { "96", 96 },         { "010", 10 },        { " 4 KiB ", 4096 },
                  { "1.5MB", 3 << 19 }, { "4g", 1ULL << 32 }, { "0X2000_00Ab", 0x200000ab } },
      frequencies[] = { { "168MHz", 168000000 }, { "32.768 khz", 32768 }, { "8M", 8000000 } };
    static const char *const bad[] = { "",
                                       "K",
                                       "-1",
                                       "0x",
                                       "1.5",
                                       "1,024",
                                       "4KK",
                                       "4T",
                                       "1.2.3",
                                       "99999999999999999999",
                                       "17179869184G" };
    uint64_t value = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        assert_true(quantity_parse_size(sizes[i].text, &value) && value == sizes[i].value);
    for (size_t i = 0; i < G_N_ELEMENTS(frequencies); i++)
        assert_true(quantity_parse_frequency(frequencies[i].text, &value) &&
                    value == frequencies[i].value);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(quantity_parse_size(bad[i], &value));
}

static void every_builtin_prints_a_file_that_loads_the_same(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *const *names = target_builtin_names(arena);
    assert_true(g_strv_contains(names, "vexriscv"));
    for (; *names != NULL; names++) {
        const Target *builtin = load(arena, *names, "");
        const Target *copy = load(arena, scratch_file(arena, "copy.xml", builtin->xml), "");
        assert_string_equal(builtin->name, *names);
        assert_string_equal(copy->xml, builtin->xml);
        assert_int_equal(copy->region_count, builtin->region_count);
        assert_int_equal(copy->evidence, EVIDENCE_DESCRIBED);
    }
}

static void regions_nest_alias_and_follow_the_clock(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *file = extension_of(
        arena, "generic-rv32",
        "<clock frequency='61MHz'/><cache name='cache' size='1K' ways='full' write='Back'/>"
        "<region name='memory' size='0'/>"
        "<region name='flash' kind='ROM' start='0x8000' size='32K' hz-per-wait-state='30MHz'/>"
        "<region name='tcm' kind='scratchpad' start='0x9000' size='4K'/>"
        "<region name='boot' start='0' size='16K' alias-of='flash'/>");
    const Target *target = load(arena, file, "");
    assert_int_equal(target->region_count, 4);
    assert_int_equal(target->region_class_count, 2);
    assert_null(target_region_at(target, 0x4000));
    assert_int_equal(region_backing(target_region_at(target, 0x10), 0x10), 0x8010);
    assert_int_equal(target_region_at(target, 0x10)->kind, REGION_ROM);
    assert_string_equal(target_region_at(target, 0xa000)->name, "flash");
    assert_int_equal(region_backing(target_region_at(target, 0xa000), 0xa000), 0xa000);
    assert_int_equal(target_region_classes(target, 0x4000, 0x8fff), 1);
    assert_int_equal(target_region_classes(target, 0x8fff, 0x9000), 3);

    const Region *tcm = target_region_at(target, 0x9fff);
    assert_true(tcm->kind == REGION_RAM && !region_timing(target, tcm)->cached[PORT_DATA]);
    assert_int_equal(target->region_classes[0].read_waits, 2);
    assert_int_equal(load(arena, file, "clock.frequency=60MHz")->region_classes[0].read_waits, 1);

    const CacheSpec *cache = target_cache(target, PORT_CODE, 0);
    assert_ptr_equal(cache, target_cache(target, PORT_DATA, 0));
    assert_true(cache->sets == 1 && cache->ways == 32 && cache->write_back &&
                cache->write_allocate);
    assert_int_equal(cache->write_back_cycles, 8 * 3);
}

static void only_an_unaltered_target_is_exact(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_int_equal(load(arena, "vexriscv", "clock.frequency=50MHz icache.size=4K")->evidence,
                     EVIDENCE_RTL);
    assert_int_equal(
        load(arena, extension_of(arena, "ibex", "<energy CYCLES='2.5'/>"), "")->evidence,
        EVIDENCE_RTL);

    const Target *altered = load(arena, "vexriscv", "icache.size=8K");
    assert_int_equal(target_cache(altered, PORT_CODE, 0)->sets, 256);
    assert_int_equal(altered->evidence, EVIDENCE_DESCRIBED);
    assert_contains(altered->evidence_text, "icache.size");

    const char *claim = extension_of(
        arena, "ibex",
        "<evidence level='exact'>So.</evidence><region name='memory' wait-states='1'/>");
    assert_int_equal(load(arena, claim, "")->evidence, EVIDENCE_DESCRIBED);
    assert_int_equal(load(arena, "targets/ibex.xml", "")->evidence, EVIDENCE_DESCRIBED);
}

static void a_file_extends_its_neighbour_however_it_is_saved(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *base = scratch_file(arena, "base é.xml",
                                    "\xef\xbb\xbf<target version='1' name='a' extends='IBEX'>\r\n"
                                    "<clock frequency='8MHz'/>\r\n</target>\r\n");
    glong length = 0;
    g_autofree gunichar2 *wide = g_utf8_to_utf16(
        "\xef\xbb\xbf<target version='1' name='b' extends='base é.xml'/>", -1, NULL, &length, NULL);
    g_autofree char *folder = g_path_get_dirname(base);
    const char *path = arena_printf(arena, "%s/wide.xml", folder);
    assert_true(g_file_set_contents(path, (const char *)wide, 2 * length, NULL));
    const Target *target = load(arena, path, "");
    assert_string_equal(target->name, "b");
    assert_int_equal(target->clock_hz, 8000000);
}

static void check_refusal(Arena *arena, const char *name, const char *settings, uint32_t line,
                          const char *part)
{
    Diag *diag = diag_new(arena);
    if (try_load(arena, name, settings, diag) != NULL)
        fail_msg("it was accepted, though %s", part);
    const Diagnostic *first = diag_at(diag, 0);
    assert_non_null(first->remedy);
    assert_contains(arena_printf(arena, "%s; %s", first->cause, first->remedy), part);
    assert_int_equal(first->kind, DIAG_BAD_INPUT);
    assert_int_equal(first->place.line, line);
}

static void faults_in_a_file_give_their_line(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *base, *body;
        uint32_t line;
        const char *part;
    } cases[] = {
        { "ibx", "", 1, "did you mean 'ibex'" },
        { "board.xml", "", 1, "in a circle" },
        { "ibex", "\n<clock>", 3, "mismatch" },
        { "ibex", "\n\n<clock speed='1'/>", 4, "'speed' is not allowed" },
        { "ibex", "<clock/>\n<clock/>", 3, "described twice" },
        { "ibex", "<clock frequency='9MHz' max='8MHz'/>", 2, "no more than 8MHz" },
        { "ibex", "<region name='l2' start='0' size='4'/>", 2, "not a name" },
        { "ibex", "<region name='a' size='4K'/>", 2, "a.start is missing" },
        { "ibex", "<region name='a' start='0xffff0000' size='1M'/>", 2, "past the last address" },
        { "ibex", "<region name='a' start='0' size='8'/>\n<region name='b' start='4' size='8'/>", 3,
          "overlaps a" },
        { "ibex", "<region name='a' start='0' alias-of='a'/>", 2, "cannot be an alias" },
        { "ibex", "<region name='memory' hz-per-wait-state='1MHz'/>", 2, "depend on the clock" },
        { "ibex", "<energy CYCLES='1,5'/>", 2, "picojoules" },
        { "ibex", "<cache name='icache' size='1K'/>", 2, "cannot time a cache" },
        { "hazard3", "<region name='memory' wait-states='1'/>", 2, "cannot time wait states" },
        { "vexriscv", "<cache name='dcache' ways='2'/>", 2, "more than one way" },
        { "vexriscv", "<core isa='rv32imc'/>", 2, "cannot time all of rv32imc" },
        { "generic-rv32", "<core model='rocket'/>", 2, "no model of the core 'rocket'" },
        { "generic-rv32", "<core load-dealy='1'/>", 2, "did you mean 'load-delay'" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check_refusal(arena, extension_of(arena, cases[i].base, cases[i].body), "", cases[i].line,
                      cases[i].part);

    check_refusal(arena, scratch_file(arena, "t.xml", "<target version='2'/>"), "", 1,
                  "version '2'");
    check_refusal(arena, scratch_file(arena, "t.xml", "<flowfacts/>"), "", 1, "not a target file");
    check_refusal(arena, scratch_file(arena, "t.xml", "<target version='1' name='a'/>"), "", 0,
                  "no core");
    check_refusal(arena,
                  scratch_file(arena, "t.xml", "\n<!DOCTYPE target [<!ENTITY e 'x'>]><target/>"),
                  "", 2, "DOCTYPE");
    check_refusal(arena, scratch_file(arena, "t.xml", ""), "", 0, "empty");
    check_refusal(arena, "missing.xml", "", 0, "cannot read");
}

static void faults_in_overrides_are_named(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "icache", "PART.SETTING=VALUE" },
        { "memry.size=1K", "did you mean 'memory'" },
        { "icache.sise=1K", "did you mean 'size'" },
        { "icache.size=big", "icache.size cannot be 'big'" },
        { "icache.size=3K", "ways x line x a power of two" },
        { "icache.size=1K icache.ways=0", "ways x line x a power of two" },
        { "icache.size=1K icache.line=24", "lines of 24 bytes" },
        { "icache.size=96 icache.ways=3 icache.policy=plru", "needs a power of two" },
        { "icache.size=1K icache.policy=mru", "icache.policy cannot be" },
        { "icache.size=64 icache.locked=0+4G", "has room for 1" },
        { "icache.size=64 icache.locked=main", "cannot lock 'main'" },
        { "icache.size=1K cache.size=1K", "cannot stand beside icache" },
        { "l2.size=1K", "needs a first level" },
        { "dcache.size=1K l2.size=4K l2.line=16", "shorter" },
        { "dcache.size=1K memory.size=1000", "cuts a 32-byte line" },
        { "dcache.size=1K core.isa=rv32imc_zcmp", "Zcmp through a data cache" },
        { "memory.size=0", "no memory" },
        { "predictor.btb=3", "power of two" },
        { "core.load-delay=8", "from 0 to 7" },
        { "core.isa=rv32imf", "'f' is not supported" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check_refusal(arena, "generic-rv32", cases[i][0], 0, cases[i][1]);
}

static void the_command_lists_and_prints(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_contains(run_tool(arena, "targets --format csv").out,
                    "\nibex,rv32imc_zicsr_zifencei,exact,");
    const ToolRun printed = run_tool(arena, "targets vexriscv --set dcache.size=16K --clock 50MHz");
    json_t *copy =
        run_tool_json(arena, 0, "targets %s", scratch_file(arena, "my.xml", printed.out));
    assert_int_equal(json_integer_at(copy, "caches.1.sets"), 512);
    assert_int_equal(json_integer_at(copy, "clock_hz"), 50000000);
    assert_string_equal(json_string_at(copy, "evidence"), "described");

    const ToolRun refused = run_tool(arena, "targets ibex --clock fast");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "--clock fast: error:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_people_write_them),
        cmocka_unit_test(every_builtin_prints_a_file_that_loads_the_same),
        cmocka_unit_test(regions_nest_alias_and_follow_the_clock),
        cmocka_unit_test(only_an_unaltered_target_is_exact),
        cmocka_unit_test(a_file_extends_its_neighbour_however_it_is_saved),
        cmocka_unit_test(faults_in_a_file_give_their_line),
        cmocka_unit_test(faults_in_overrides_are_named),
        cmocka_unit_test(the_command_lists_and_prints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
