/* Logs and samples from boards, and the recorder that makes such logs. */
#include "isa/catalog.h"
#include "sim/sim.h"
#include "support/profiles.h"
#include "support/test.h"

static const char symbols[] = "00008100 00000080 T outer\n"
                              "00008200 00000040 T inner\n"
                              "00008300 00000020 T isr\n"
                              "00008400 00000020 t =2+5;\"x\"\n";

static ToolRun run_on(Arena *arena, const char *option, const char *text, const char *options)
{
    return run_tool(arena, "profile %s %s %s %s", scratch_file(arena, "symbols.txt", symbols),
                    option, scratch_file(arena, "board.txt", text), options);
}

static void assert_folded(const char *log, const char *options, const char *expected)
{
    g_autoptr(Arena) arena = arena_new();
    ToolRun run = run_on(arena, "--log", log, arena_printf(arena, "--format folded %s", options));
    assert_string_equal(run.err, "");
    assert_string_equal(run.out, expected);
}

#define PLAIN_CALLS "outer 70\nouter;inner 30\n"

static void a_ccs_dump_gives_the_function_table(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *dump =
        "1651 1 0 0 0\r\n"
        "0x2\r\n0x1\r\n0x1\r\n0x5\r\n0x2\r\n0x1\r\n0x2\r\n0x3\r\n"
        "0x1\r\n0x8100\r\n0x0\r\n0x10\r\n1\r\n8200\r\n0\r\n24\r\n"
        "0\r\n8200\r\n0\r\n42\r\n0x0\r\n0x8100\r\n0x0\r\n0x74\r\n0\r\n0\r\n0\r\n0\r\n";
    json_auto_t *report = json_loads(run_on(arena, "--log", dump, "--format json").out, 0, NULL);
    assert_int_equal(function_value(report, "inner", "exclusive"), 30 - 5);
    assert_int_equal(function_value(report, "outer", "exclusive"), 70 - 5 - 3);
    assert_int_equal(function_value(report, "outer", "max"), 100 - 5 - 5 - 3);
    assert_int_equal(function_value(report, "outer", "size"), 0x80);
    assert_folded(dump, "--hook-cost 0", PLAIN_CALLS);
    assert_folded(dump, "--hook-cost 0 --exclude inner", "outer 100\n");
    assert_folded("1651 2 80000000 0 8\n1\n33024\n0\n-10\n0\n33024\n0\n90\n", "", "outer 100\n");
    /* An M4's timer runs at twice its clock. */
    assert_folded("1651 1 0 0 0\n2\n3\n1\n0\n1\n8100\n0\n0\n0\n8100\n0\n64\n", "", "outer 50\n");
}

static void csv_is_read_as_people_save_it(void **state G_GNUC_UNUSED)
{
    static const char *const logs[] = {
        "1,0x8100,0,16\n1,0x8200,0,36\n0,0x8200,0,66\n0,0x8100,0,116\n",
        "\xef\xbb\xbfTime (ticks);Event;Function\r\n16;Enter;outer\r\n36;ENTER;inner\r\n;;\r\n"
        "66;Exit;inner\r\n116;exit;\"outer\"\r\n\r\n",
        "Board "
        "7,2024\n\nkind\taddress\tcycles\n1\t8100\t16\n1\t8200\t36\n0\t8200\t66\n0\t8100\t116",
        "# made by a script\nentry 33024 0 16\nentry  33280 0 36\nexit 33280 0 66\nexit 33024 0 "
        "116\n",
        "address, timestamp\r0x8100, 16\r0x8200, 36\r0x8200, 66\r0x8100, 116\r",
        "name,time\nouter,1.6E+01\ninner,36.0\ninner,6.600000e+01\nouter,1.16E+02\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        assert_folded(logs[i], "", PLAIN_CALLS);
}

static void dumps_are_read_as_debuggers_print_them(void **state G_GNUC_UNUSED)
{
    static const char *const dumps[] = {
        "(gdb) x/16xw records\n"
        "0x20000100 <records>:\t0x00000001\t0x00008100\t0x00000000\t0x00000010\n"
        "0x20000110 <records+16>:\t0x00000001\t0x00008200\t0x00000000\t0x00000024\n"
        "--Type <RET> for more, q to quit, c to continue without paging--\n"
        "0x20000120 <records+32>:\t0x00000000\t0x00008200\t0x00000000\t0x00000042\n"
        "0x20000130 <records+48>:\t0x00000000\t0x00008100\t0x00000000\t0x00000074\n",
        "> mdw 0x20000100 16\r\n"
        "0x20000100: 00000001 00008100 00000000 00000010 00000001 00008200 00000000 00000024 \r\n"
        "0x20000120: 00000000 00008200 00000000 00000042 00000000 00008100 00000000 00000074 \r\n",
        "J-Link>mem32 20000100, 10\n"
        "20000100 = 00000001 00008100 00000000 00000010 00000001 00008200\n"
        "20000118 = 00000000 00000024 00000000 00008200 00000000 00000042\n"
        "20000130 = 00 00 00 00 00 81 00 00 00 00 00 00 74 00 00 00\n",
        ":020000042000DA\r\n:10FFE000010000000081000000000000100000007F\r\n"
        ":10FFF000010000000082000000000000240000005A\r\n:020000042001D9\r\n"
        ":10000000000000000082000000000000420000002C\r\n"
        ":1000100000000000008100000000000074000000EB\r\n:00000001FF\r\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++)
        assert_folded(dumps[i], "", PLAIN_CALLS);
}

static void a_raw_dump_follows_its_layout(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    /* A 12-bit timer that counts down, and wraps between the second and third records. */
    static const uint8_t dump[] = {
        0x81, 0x00, 0x00, 30,   0xaa, 0, 0x82, 0x00, 0x00, 10,   0xaa, 0,
        0x82, 0x00, 0x0f, 0xec, 0xaa, 1, 0x81, 0x00, 0x0f, 0xba, 0xaa, 1,
    };
    const char *path = scratch_path(arena, "dump.bin");
    assert_true(g_file_set_contents(path, (const char *)dump, sizeof dump, NULL));
    ToolRun run = run_tool(arena,
                           "profile %s --log %s --format folded --layout "
                           "function:2,time:2,skip:1,kind:1,entry=0,exit=1,big-endian,down,bits=12",
                           scratch_file(arena, "symbols.txt", symbols), path);
    assert_string_equal(run.out, PLAIN_CALLS);
}

#define HEADING "kind,function,time,previous\n"

static void a_log_may_begin_and_end_inside_calls(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *log = HEADING "entry,inner,4294967290\nexit,inner,4\nexit,inner,6\nexit,outer,9\n"
                              "entry,outer,20\nentry,inner,25\n";
    assert_folded(log, "", "outer 8\nouter;inner 12\n(no function) 11\n");
    json_auto_t *report = json_loads(run_on(arena, "--log", log, "--format json").out, 0, NULL);
    assert_int_equal(function_value(report, "inner", "calls"), 2);
    assert_int_equal(function_value(report, "inner", "min"), 10);
    assert_int_equal(function_value(report, "inner", "max"), 10);
    assert_true(
        json_is_null(json_at(row_where(json_at(report, "functions"), "name", "outer"), "max")));
}

static void tasks_and_handlers_keep_their_own_time(void **state G_GNUC_UNUSED)
{
    const char *log = HEADING "entry,outer,0\nentry,isr,10\ntask,2,15,1\nexit,isr,17\n"
                              "exit,inner,47\ntask,1,47,2\nexit,outer,147\n";
    assert_folded(log, "--handler isr", "[1];outer 110\n[2];inner 30\n[interrupts];isr 7\n");
    assert_folded(log, "--handler isr --task 2", "[2];inner 30\n");
}

static void records_that_do_not_pair_draw_a_warning(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    ToolRun run = run_on(arena, "--log",
                         HEADING "entry,outer,0\nentry,inner,70\nexit,isr,80\nexit,outer,100\n",
                         "--format folded");
    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, PLAIN_CALLS);
    assert_contains(run.err, "board.txt:4: warning: entries and exits fail to pair up in 2 places");
}

static void symbols_stay_text_in_every_format(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *log = "1,0x8400,0,0\n0,0x8400,0,9\n";
    assert_folded(log, "", "=2+5:\"x\" 9\n");
    assert_contains(run_on(arena, "--log", log, "--format csv").out, ",\"'=2+5;\"\"x\"\"\",");
    json_auto_t *chrome = json_loads(run_on(arena, "--log", log, "--format chrome").out, 0, NULL);
    assert_string_equal(json_string_at(chrome, "traceEvents.2.name"), "=2+5;\"x\"");
}

static void sampled_addresses_are_counted_by_function(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const lists[] = {
        "0x8104\n0x8204\n0x8108\n0x8104\n",
        "PC samples\r\n00008104\r\n00008204\r\n\r\n00008108\r\n00008104\r\n",
        "Count;PC\n2.0;8104\n1;8204\n1;8108\n",
        ("(gdb) p $pc\n$1 = (void (*)()) 0x8104 <outer+4>\n$2 = 0x8204\n"
         "pc             0x8108              0x8108 <outer+8>\npc (/32): 0x00008104\n"),
        "0xe000101c: 00008104 \n0xe000101c: 00008204 \nE000101C = 00008108\nE000101C = 00008104\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        assert_string_equal(run_on(arena, "--samples", lists[i], "--format csv").out,
                            "samples,share,function,file,line,address,source\n"
                            "2,0.5,outer,,,0x00008104,\n"
                            "1,0.25,inner,,,0x00008204,\n"
                            "1,0.25,outer,,,0x00008108,\n");
}

static void a_capture_of_swo_gives_its_samples(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char capture[] = "\0\0\0\0\0\x80"       /* synchronization */
                                  "\x17\x04\x81\0\0"     /* a sample */
                                  "\x01\x17"             /* a byte for port 0 */
                                  "\xc0\x97\x17"         /* a time stamp */
                                  "\x0e\x17\x10"         /* an exception's entry */
                                  "\x15\0\x15\0\x15\0"   /* asleep */
                                  "\x70\x17\x04\x82\0\0" /* an overflow, and a sample */
                                  "\x17\x08\x81\0\0\x17\x04";
    const char *path = scratch_path(arena, "swo.bin");
    assert_true(g_file_set_contents(path, capture, sizeof capture - 1, NULL));
    ToolRun run = run_tool(arena, "profile %s --samples %s --format csv",
                           scratch_file(arena, "symbols.txt", symbols), path);
    assert_contains(run.err, "lost packets in 1 place");
    assert_string_equal(run.out, "samples,share,function,file,line,address,source\n"
                                 "3,0.5,(asleep),,,,\n"
                                 "1,0.1666666667,outer,,,0x00008104,\n"
                                 "1,0.1666666667,inner,,,0x00008204,\n"
                                 "1,0.1666666667,outer,,,0x00008108,\n");
}

static void names_in_cpp_are_shown_and_found_as_written(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *names = scratch_file(arena, "symbols.txt",
                                     "00008100 00000080 T _ZN3dsp3Fir3runEi\n"
                                     "00008200 00000040 T _ZN3dsp5twiceIiEET_S1_\n");
    const char *log = scratch_file(arena, "log.csv",
                                   "1,0x8100,0,0\n1,0x8200,0,10\n0,0x8200,0,40\n0,0x8100,0,100\n");
    const char *command = arena_printf(arena, "profile %s --log %s --format folded", names, log);
    const char *run = "dsp::Fir::run(int) 70\ndsp::Fir::run(int);int dsp::twice<int>(int) 30\n";
    assert_string_equal(run_tool(arena, "%s %s", command, "--within dsp::Fir::run").out, run);
    assert_string_equal(run_tool(arena, "%s %s", command, "--exclude dsp::twice<int>").out,
                        "dsp::Fir::run(int) 100\n");
    assert_int_equal(run_tool(arena, "%s %s", command, "--within Fir").status, 2);
}

static void bad_logs_are_explained(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const cases[][4] = {
        { "--log", "", "", "holds no entry or exit" },
        { "--log", "1,0x100,0,5\n", "", "in no function" },
        { "--log", "1,0x8100,0,5\n9,0x8100,0,6\n", "",
          ":2: error: record 2 is of the unknown kind" },
        { "--log", HEADING "entry,outer,1.5\n", "", ":2: error: '1.5' is not a whole number" },
        { "--log", HEADING "entry,outer,1.23457E+09\n", "", "'1.23457E+09' is not a whole" },
        { "--log", HEADING "entry,other,1\n", "", "'other' is not an address" },
        { "--log", "kind,function,when\n1,outer,1\n", "", "no column here is named 'time'" },
        { "--log", "1651 4 0 0 0\n1.0\n", "", "floating-point" },
        { "--log", ":020000042000DB\n", "", ":1: error: this line of Intel HEX is damaged" },
        { "--log", "0x2000: 00000001\n0x2008: 00008100\n", "", ":2: error: this line is at 0x0" },
        { "--log", "0x2000 <records>:\t1\t33024\n", "", "'1' is not a value with all its" },
        { "--samples", "\x17wxyz", "", "as a capture of SWO only 0 of its 1 samples" },
        { "--log", "1651 1 0 0 0\n1\nxyz\n", "", ":3: error: this line is not one 32-bit word" },
        { "--log", "1,0x8100,0,5\n", "--layout kind,time", "lacks the field" },
        { "--log", "1,0x8100,0,5\n", "--layout function,time:9", "needs a size" },
        { "--log", "1,0x8100,0,5\n", "-v lines", "a log holds only calls" },
        { "--log", "1,0x8100,0,5\n", "--format gmon", "only for an RV32 or Cortex-M ELF" },
        { "--samples", "0x8104\nnone\n", "", ":2: error: this line has no address" },
        { "--samples", "pc,count\n0x8104,\n0x8108,2\n", "", ":2: error: this line has no count" },
        { "--samples", "0x10\n", "", "no sample lies in a function" },
        { "--samples", "8104\n33284\n", "", "may be decimal or hexadecimal" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ToolRun run = run_on(arena, cases[i][0], cases[i][1], cases[i][2]);
        assert_contains(run.err, cases[i][3]);
        assert_int_equal(run.status, 2);
    }
}

/* Runs the program, and dumps its log as a debugger would. */
static const char *dump_records(Arena *arena, const char *elf, const char *target_name)
{
    Diag *diag = diag_new(arena);
    const Image *image = test_load_image(arena, elf);
    const Target *target = target_load(arena, &(TargetRequest){ .name = target_name }, diag);
    SimConfig config = {
        .image = image,
        .isa = isa_select(arena, target->isa, target->name, image, diag),
        .core = core_new(arena, target, diag),
    };
    Sim *sim = sim_new(arena, &config, diag);
    SimOutcome outcome = sim_run(sim, 1000000);
    assert_int_equal(outcome.end, SIM_EXITED);
    assert_int_equal(outcome.exit_status, 0);

    const ImageSymbol *records = image_symbol_named(image, "records");
    char *bytes = ARENA_NEW(arena, char, records->size);
    assert_true(sim_read(sim, records->address, bytes, records->size));
    const char *path = scratch_path(arena, "records.bin");
    assert_true(g_file_set_contents(path, bytes, (gssize)records->size, NULL));
    return path;
}

static void the_recorder_agrees_with_the_simulator(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const targets[] = { "ibex", "cortex-m3", "cortex-m0" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const char *elf = profile_program(arena, "hooked.c", targets[i],
                                          "-finstrument-functions -Iruntime -Wall -Wextra -Werror",
                                          "runtime/cyclebound_hooks.c");
        json_t *logged = run_tool_json(arena, 0, "profile %s --log %s", elf,
                                       dump_records(arena, elf, targets[i]));
        assert_int_equal(function_value(logged, "outer", "calls"), 4);
        assert_int_equal(function_value(logged, "inner", "calls"), 6);
        assert_null(row_where(json_at(logged, "functions"), "name", "unlogged"));

        /* With the hooks' cost taken out, it is close to the time of the program without them. */
        const char *plain = profile_program(arena, "hooked.c", targets[i], "-Iruntime",
                                            "runtime/cyclebound_hooks.c");
        json_t *simulated = run_tool_json(arena, 1, "profile %s -t %s", plain, targets[i]);
        int64_t shortest = function_value(simulated, "inner", "min");
        int64_t whole = function_value(simulated, "outer", "max");
        assert_in_range(function_value(logged, "inner", "min"), shortest - 15, shortest + 15);
        assert_in_range(function_value(logged, "outer", "max"), whole - 50, whole + 50);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ccs_dump_gives_the_function_table),
        cmocka_unit_test(csv_is_read_as_people_save_it),
        cmocka_unit_test(dumps_are_read_as_debuggers_print_them),
        cmocka_unit_test(a_raw_dump_follows_its_layout),
        cmocka_unit_test(a_capture_of_swo_gives_its_samples),
        cmocka_unit_test(names_in_cpp_are_shown_and_found_as_written),
        cmocka_unit_test(a_log_may_begin_and_end_inside_calls),
        cmocka_unit_test(tasks_and_handlers_keep_their_own_time),
        cmocka_unit_test(records_that_do_not_pair_draw_a_warning),
        cmocka_unit_test(symbols_stay_text_in_every_format),
        cmocka_unit_test(sampled_addresses_are_counted_by_function),
        cmocka_unit_test(bad_logs_are_explained),
        cmocka_unit_test(the_recorder_agrees_with_the_simulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
