/* CMSIS-SVD and LiteX maps, and the files that `import` drafts from them. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"
#include "target/device_map.h"

#define FIELD(name, bit, more)                                                                     \
    "<field><name>" name "</name><bitOffset>" #bit "</bitOffset>" more "</field>"
#define REGISTER(name, offset, more, fields)                                                       \
    "<register><name>" name "</name><addressOffset>" #offset "</addressOffset>" more               \
    "<fields>" fields "</fields></register>"
#define READ_ONLY "<access>read-only</access>"
#define PERIPHERAL(name, base, registers)                                                          \
    "<peripheral><name>" name "</name><baseAddress>" #base "</baseAddress><registers>" registers   \
    "</registers></peripheral>"
#define DEVICE(peripherals)                                                                        \
    "<device><name>Chip -- "                                                                       \
    "1</name><size>32</size><resetValue>0</resetValue><peripherals>" peripherals                   \
    "</peripherals></device>"

/* clang-format off */
static const char svd[] = DEVICE(
    PERIPHERAL("CLOCK", 0x60000000,
        REGISTER("CR", 0, "<resetValue>#11</resetValue>",
                 FIELD("PLLON", 24, "") FIELD("PLLRDY", 25, READ_ONLY)))
    PERIPHERAL("UART0", 0x60001000,
        REGISTER("SR", 0, "", FIELD("TXE", 7, READ_ONLY) FIELD("RXNE", 5, ""))
        REGISTER("DR", 4, "", ""))
    "<peripheral derivedFrom='UART0'><name>UART1</name><baseAddress>0x60002000</baseAddress>"
    "<interrupt><name>UART1</name><value>9</value></interrupt></peripheral>"
    PERIPHERAL("DMA", 0x60003000,
        REGISTER("ISR", 0, READ_ONLY "<resetValue>0x30</resetValue>", FIELD("TCIF", 5, ""))
        REGISTER("IFCR", 4, "", FIELD("CTCIF", 5, ""))
        "<cluster><name>CH%s</name><dim>2</dim><dimIncrement>0x10</dimIncrement>"
        "<dimIndex>A,B</dimIndex><addressOffset>0x20</addressOffset>"
        REGISTER("FLAGS", 4, "", "<field><name>E</name><bitRange>[3:2]</bitRange>"
                 "<modifiedWriteValues>oneToClear</modifiedWriteValues></field>"
                 "<field><name>F</name><lsb>8</lsb><msb>9</msb><readAction>clear</readAction></field>")
        REGISTER("LOW", 8, "<size>16</size><resetValue>1</resetValue>", "")
        REGISTER("HIGH", 10, "<size>16</size><resetValue>2</resetValue>" READ_ONLY, "")
        "</cluster>")
    PERIPHERAL("NVIC", 0xe000e100, REGISTER("ISER", 0, "", "")));
/* clang-format on */

static const DeviceRegister *word_at(const DeviceMap *map, uint32_t address)
{
    for (guint i = 0; i < map->registers->len; i++)
        if (g_array_index(map->registers, DeviceRegister, i).address == address)
            return &g_array_index(map->registers, DeviceRegister, i);
    fail_msg("no register at 0x%x", address);
    return NULL;
}

static void arrays_derivation_and_shared_words_are_resolved(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const DeviceMap *map =
        device_map_load(arena, scratch_file(arena, "a.svd", svd), diag_new(arena));
    assert_non_null(map);
    assert_int_equal(map->registers->len, 12);
    assert_int_equal(word_at(map, 0x60000000)->reset, 3);
    assert_int_equal(word_at(map, 0x60000000)->writable, ~(1U << 25));
    assert_string_equal(word_at(map, 0x60002004)->peripheral, "UART1");
    assert_string_equal(word_at(map, 0x60003034)->name, "CHB.FLAGS");
    assert_int_equal(word_at(map, 0x60003034)->write_one_clears, 0xc);
    assert_int_equal(word_at(map, 0x60003034)->read_clears, 0x300);
    assert_int_equal(word_at(map, 0x60003028)->reset, 0x20001);
    assert_int_equal(word_at(map, 0x60003028)->writable, 0xffff);
}

static const char firmware[] =
    "#define AT(a) (*(volatile unsigned *)(a))\n"
    "int main(void) {\n"
    "  if (AT(0x60000000) >> 25 & 1) return 1;\n"
    "  AT(0x60000000) |= 1 << 24; while (!(AT(0x60000000) >> 25 & 1)) {}\n"
    "  AT(0x60002000) = ~0u; if (AT(0x60002000) & 0x20) return 2;\n"
    "  AT(0x60003004) = 0x20; if (AT(0x60003000) != 0x10) return 3;\n"
    "  for (const char *c = \"up\\n\"; *c; c++) { while (!(AT(0x60002000) & 0x80)) {}\n"
    "    AT(0x60002004) = *c; }\n"
    "  return 0; }\n";

static const char *build(Arena *arena)
{
    return snippet_build(arena,
                         (Snippet){ .name = "boot.c", .source = firmware, .toolchain = ARM_GCC });
}

static void a_drafted_stimulus_boots_a_program(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *stimulus = scratch_path(arena, "board.xml");
    const char *import =
        arena_printf(arena, "import %s -o %s", scratch_file(arena, "a.svd", svd), stimulus);
    assert_int_equal(run_tool(arena, "%s", import).status, 0);
    assert_contains(file_contents(arena, stimulus), "9 UART1");
    assert_null(strstr(file_contents(arena, stimulus), "NVIC"));
    const ToolRun run = run_tool(arena, "simulate %s -t cortex-m3 --max-cycles 1e5 --stimulus %s",
                                 build(arena), stimulus);
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "up\n");
    assert_contains(run_tool(arena, "%s", import).err, "would replace this file");
}

static const char *filled_in(Arena *arena, const char *draft)
{
    g_autoptr(GString) text = g_string_new(draft);
    assert_true(g_string_replace(text, "\"?\"", "\"1\"", 0) > 0);
    return scratch_file(arena, "target.xml", text->str);
}

static void a_drafted_target_maps_and_names_the_registers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *path = g_canonicalize_filename(scratch_file(arena, "a.svd", svd), NULL);
    const char *draft = run_tool(arena, "import %s --as target -t stm32f4", path).out;
    assert_contains(draft, "name=\"uart1\" kind=\"device\" start=\"0x60002000\" size=\"0x8\"");
    assert_null(strstr(draft, "nvic"));
    assert_contains(run_tool(arena, "simulate %s --max-cycles 1e3 --set sram.size=256K -t %s",
                             build(arena), filled_in(arena, draft))
                        .err,
                    "no device is modelled at 0x60000000 (CLOCK.CR)");

    const Snippet send = { "send.c", "void task(void) { *(volatile int *)0x60002004 = 1; }",
                           .toolchain = ARM_GCC };
    assert_contains(run_tool(arena, "analyze %s -e task -t %s --format html",
                             snippet_build(arena, send), filled_in(arena, draft))
                        .out,
                    "; UART1.DR");
}

static void a_litex_map_gives_a_whole_target(void **state G_GNUC_UNUSED)
{
    static const char csv[] = "#--- made by LiteX\n"
                              "csr_base,uart,0xf0001000,,\n"
                              "csr_base,uart_phy,0xf0001800,,\n"
                              "csr_register,uart_rxtx,0xf0001000,1,rw\n"
                              "csr_register,uart_phy_word,0xf0001800,2,ro\n"
                              "constant,config_clock_frequency,48000000,,\n"
                              "constant,uart_interrupt,2,,\n\n"
                              "memory_region,rom,0x00000000,131072,cached\n"
                              "memory_region,main_ram,0x40000000,4194304,cached\n"
                              "memory_region,csr,0xf0000000,65536,io\n";
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_file(arena, "csr.csv", csv);
    const char *stimulus = run_tool(arena, "import %s", path).out;
    assert_contains(stimulus, "name=\"uart.rxtx\" console=\"true\"");
    assert_contains(stimulus, "0xf0001804\" name=\"uart_phy.word[1]\" writable=\"0x0\"");
    assert_contains(stimulus, "2 uart");
    json_t *target = run_tool_json(
        arena, 0, "targets %s",
        filled_in(arena, run_tool(arena, "import %s --as target -t vexriscv", path).out));
    assert_int_equal(json_integer_at(target, "clock_hz"), 48000000);
    assert_int_equal(json_array_size(json_at(target, "regions")), 3);
    assert_string_equal(json_string_at(target, "regions.0.kind"), "rom");
    assert_string_equal(json_string_at(target, "regions.1.name"), "main_ram");
    assert_string_equal(json_string_at(target, "regions.2.kind"), "device");

    g_autoptr(GString) saved = g_string_new(csv);
    g_string_replace(saved, ",", ";", 0);
    g_string_replace(saved, "\n", "\r\n", 0);
    g_string_prepend(saved, "\xef\xbb\xbf");
    assert_string_equal(
        run_tool(arena, "import %s", scratch_file(arena, "CSR.CSV", saved->str)).out, stimulus);
}

static void bad_maps_are_refused_with_their_cause(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { "a.svd", "<target/>", "not a CMSIS-SVD file" },
        { "a.svd", DEVICE("<peripheral><name>A</name></peripheral>"), "has no <baseAddress>" },
        { "a.svd", DEVICE("<peripheral derivedFrom='B'><name>A</name></peripheral>"), "no 'B'" },
        { "a.svd", DEVICE("<peripheral derivedFrom='A'><name>A</name></peripheral>"),
          "in a circle" },
        { "a.svd", DEVICE(PERIPHERAL("A", 0xfffffff0, REGISTER("R", 64, "", ""))),
          "past the last" },
        { "a.svd", DEVICE(PERIPHERAL("A", 0, REGISTER("R", four, "", ""))), "cannot be 'four'" },
        { "a.svd", DEVICE(PERIPHERAL("A", 0, REGISTER("R%s", 0, "<dim>4000000000</dim>", ""))),
          "over 200000 registers" },
        /* The array is at fault, and not the register at which the limit is reached. */
        { "a.svd",
          DEVICE(PERIPHERAL("A", 0,
                            "\n<cluster><name>C%s</name><dim>200001</dim><addressOffset>0</"
                            "addressOffset>\n" REGISTER("R", 0, "", "") "</cluster>")),
          "a.svd:2: error: there are over 200000 registers" },
        { "a.svd",
          DEVICE(PERIPHERAL("A", 0,
                            "<cluster><name>C%s</name><dim>4000001</dim><addressOffset>0</"
                            "addressOffset></cluster>")),
          "over 4000000 parts" },
        { "a.csv", "\nmemory_region,rom,0xffffff00,4096,cached\n", "a.csv:2: error" },
        { "csr.json", "{}", "give the csr.csv" },
        { "a.csv", "a,b\n", "no memory_region" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun run =
            run_tool(arena, "import %s", scratch_file(arena, cases[i][0], cases[i][1]));
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i][2]);
    }
}

static void long_texts_are_not_multiplied_by_arrays(void **state G_GNUC_UNUSED)
{
    static const char format[] = DEVICE(
        PERIPHERAL("A", 0, REGISTER("%s%%s", 0, "<dim>100000</dim><access>%s</access>", "")));
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *text = g_strnfill(100000, 'x');
    const ToolRun name = run_tool(
        arena, "import %s", scratch_file(arena, "a.svd", arena_printf(arena, format, text, "")));
    assert_int_equal(name.status, 2);
    assert_contains(name.err, "this name has over 1024 bytes");
    const ToolRun access = run_tool(
        arena, "import %s", scratch_file(arena, "a.svd", arena_printf(arena, format, "R", text)));
    assert_int_equal(access.status, 2);
    assert_contains(access.err, "over 4000000 parts");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_texts_are_not_multiplied_by_arrays),
        cmocka_unit_test(arrays_derivation_and_shared_words_are_resolved),
        cmocka_unit_test(a_drafted_stimulus_boots_a_program),
        cmocka_unit_test(a_drafted_target_maps_and_names_the_registers),
        cmocka_unit_test(a_litex_map_gives_a_whole_target),
        cmocka_unit_test(bad_maps_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
