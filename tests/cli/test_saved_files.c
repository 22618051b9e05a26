/* Every kind of file that users give, as their editors and shells save it, and past its limits. */
#include <unistd.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define ELF "tests/reference/elf/listwalk.rv32im-O2.elf"
#define SEEDS "tests/fuzz/seeds/"
#define ON_IBEX ELF " -t ibex"
#define TASK ON_IBEX " -e task"
#define VALIDATE "validate " TASK " -a " SEEDS "ffx/listwalk.ffx"
#define DECLARATION "<?xml version='1.0' encoding='UTF-8'?>\n"

typedef struct {
    const char *command; /* the file's path follows it */
    const char *name, *text;
    const char *shows; /* what the output has only if the file was understood */
} Kind;

static const Kind kinds[] = {
    { "analyze " TASK " -a", "facts.ffx",
      DECLARATION
      "<flowfacts>\n<!-- é -->\n<loop address='0x10138' maxcount='24'/>\n</flowfacts>\n",
      "  WCET  " },
    { "analyze " TASK " -a", "facts.ff", "// é\nloop 0x10138 24;\n", "  WCET  " },
    { "analyze " TASK " -a", "facts.ais", "# é\nloop 0x10138 bound: 24;\n", "  WCET  " },
    { "targets", "board.xml",
      DECLARATION "<target version='1' name='b' extends='ibex'>\n<summary>Café</summary></target>",
      "Café" },
    { "simulate " ON_IBEX " --stimulus", "devices.xml",
      DECLARATION "<stimulus version='1'>\n<timer divider='4'/>\n</stimulus>\n", "9,755" },
    { "check --elf " ELF, "system.xml",
      DECLARATION "<system version='1' elf='none' target='ibex' clock='1MHz'>\n"
                  "<task name='tâche' wcet='777' priority='1' period='1s'/>\n</system>\n",
      "tâche" },
    { "simulate " ON_IBEX " --input", "call.json",
      "{\"format\": 1,\n\"entry\": \"task_checksum\", \"comment\": \"é\"}\n", "Returned after" },
    { VALIDATE " --measured", "cycles.csv", "Essai du 1er août\n\nFunction;Cycles\ntask;777\n",
      "777" },
    { "profile " ELF " --log", "log.csv", "kind,function,time\nentry,task,10\nexit,task,787\n",
      "777" },
    { "profile " ELF " --log", "gdb.txt",
      "0x2000 <log>:\t0x00000001\t0x00010128\t0x00000000\t0x00000000\n"
      "0x2010 <log+16>:\t0x00000000\t0x00010128\t0x00000000\t0x00000309\n",
      "777" },
    { "profile " ELF " --samples", "samples.csv", "pc\tcount\n0x1012c\t777\n", "777" },
    { "import --as target -t vexriscv", "csr.csv", "#--\nmemory_region,ram7,0x1000,4096,cached\n",
      "ram7" },
    { "profile --samples " SEEDS "samples/table.csv", "nm.txt", "00010128 00000100 T tâche\n",
      "tâche" },
};

typedef struct {
    const char *encoding, *mark, *line_end;
} Form;

static const Form forms[] = {
    { "UTF-8", "", "\r\n" },
    { "UTF-8", "\ufeff", "\r\n" },
    { "UTF-16LE", "\ufeff", "\r\n" }, /* PowerShell's > */
    { "UTF-16BE", "\ufeff", "\n" },
};

static void save(const char *path, const char *text, Form form)
{
    g_autoptr(GString) marked = g_string_prepend(g_string_new(text), form.mark);
    g_string_replace(marked, "\n", form.line_end, 0);
    gsize size = 0;
    g_autofree char *bytes = g_convert(marked->str, -1, form.encoding, "UTF-8", NULL, &size, NULL);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void assert_forms_agree(Arena *arena, Kind kind)
{
    const char *path = scratch_file(arena, arena_printf(arena, "déjà vu %s", kind.name), kind.text);
    const ToolRun plain = run_tool(arena, "%s '%s'", kind.command, path);
    if (plain.status != 0)
        fail_msg("%s: %s%s", kind.name, plain.out, plain.err);
    assert_contains(plain.out, kind.shows);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        save(path, kind.text, forms[i]);
        const ToolRun run = run_tool(arena, "%s '%s'", kind.command, path);
        assert_string_equal(run.err, plain.err);
        assert_string_equal(run.out, plain.out);
    }
}

static void encodings_and_line_ends_change_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        assert_forms_agree(arena, kinds[i]);
}

static void a_result_may_be_saved_by_any_shell(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *other = "tests/reference/elf/listwalk.rv32im-O0.elf";
    assert_forms_agree(arena, (Kind){ arena_printf(arena, "diff -t ibex %s", other), "costs.json",
                                      run_tool(arena, "estimate " ON_IBEX " --format json").out,
                                      "task_checksum" });
    const char *path = scratch_path(arena, "task.cert");
    const char *certificate =
        run_tool(arena, "analyze " ON_IBEX " -e task_checksum -o /dev/null --certificate -").out;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        save(path, certificate, forms[i]);
        assert_int_equal(run_tool(arena, "verify %s " ELF, path).status, 0);
    }
}

/* Its first record is for the time 0xfeff. */
static void a_raw_log_may_start_like_utf16(void **state G_GNUC_UNUSED)
{
    static const uint32_t records[] = { 0xfeff, 1, 0x10128, 0xfeff + 777, 0, 0x10128 };
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "log.bin");
    assert_true(g_file_set_contents(path, (const char *)records, sizeof records, NULL));
    assert_string_equal(
        run_tool(arena, "profile " ELF " --log %s --layout time,kind,function --format folded",
                 path)
            .out,
        "task 777\n");
}

/* `format` has a %s for the path of the file `other`, as Windows writes it. */
static const char *file_that_names(Arena *arena, const char *other, const char *format)
{
    g_autofree char *folder = g_path_get_dirname(other);
    g_autofree char *inner = g_path_get_basename(folder);
    g_autofree char *name = g_path_get_basename(other);
    g_autoptr(GString) text = g_string_new(format);
    g_string_replace(text, "%s", arena_printf(arena, "..\\%s\\%s", inner, name), 1);
    return scratch_file(arena, "outer.xml", text->str);
}

static void a_file_may_name_another_with_backslashes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *facts = scratch_file(arena, "facts.ffx", kinds[0].text);
    const char *including = file_that_names(arena, facts,
                                            "<flowfacts xmlns:xi='http://www.w3.org/2001/XInclude'>"
                                            "<xi:include href='%s'/></flowfacts>");
    const char *base =
        scratch_file(arena, "base.xml", "<target version='1' name='base' extends='ibex'/>");
    const char *board = file_that_names(arena, base, "<target version='1' name='b' extends='%s'/>");
    assert_contains(run_tool(arena, "analyze " ELF " -e task -t %s -a %s", board, including).out,
                    "  WCET  ");
    const char *system = file_that_names(
        arena, facts,
        "<system version='1' elf='none' target='ibex' clock='1MHz'><annotations file='%s'/>"
        "<task entry='task' priority='1' period='1s'/></system>");
    assert_int_equal(run_tool(arena, "check %s --elf " ELF, system).status, 0);
}

static void sources_of_a_windows_build_are_found(void **state G_GNUC_UNUSED)
{
    static const char source[] = "#line 2 \"C:\\\\Users\\\\Zo\u00eb B\\\\src\\\\wait.c\"\n"
                                 "volatile int busy;\n"
                                 "void task(void) {\n"
                                 "    _Pragma(\"loopbound min 0 max 77\")\n"
                                 "    while (busy)\n"
                                 "        busy--;\n"
                                 "}\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "windows.c", .source = source });
    const char *copy = scratch_path(arena, "wait.c");
    save(copy, strchr(source, '\n'), forms[1]);
    g_autofree char *folder = g_path_get_dirname(copy);
    const ToolRun found =
        run_tool(arena, "analyze %s -t ibex -e task --pragmas --source-dir %s", elf, folder);
    assert_int_equal(found.status, 0);

    static const char *const names[] = { "wait.c", "src\\wait.c", "C:\\Users\\Zoë B\\src\\wait.c" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *facts = scratch_file(
            arena, "facts.ffx",
            arena_printf(arena, "<flowfacts><loop source='%s' line='5' maxcount='77'/></flowfacts>",
                         names[i]));
        assert_int_equal(run_tool(arena, "analyze %s -t ibex -e task -a %s", elf, facts).status, 0);
    }
}

static void assert_refused(Arena *arena, const char *command, const char *path, const char *cause)
{
    const ToolRun run = run_tool(arena, "%s %s", command, path);
    assert_contains(run.err, cause);
    assert_int_equal(run.status, 2);
    assert_string_equal(run.out, "");
}

static const char *repeated(Arena *arena, const char *part, size_t count)
{
    const size_t length = strlen(part);
    char *text = ARENA_NEW(arena, char, count *length + 1);
    for (size_t i = 0; i < count * length; i++)
        text[i] = part[i % length];
    return text;
}

static void xml_loads_no_entity_and_has_a_greatest_depth(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *other = scratch_file(arena, "other.txt", "<!-- good XML -->");
    const char *entity = scratch_file(
        arena, "entity.xml",
        arena_printf(arena, "<!DOCTYPE a [<!ENTITY e SYSTEM '%s'>]><a>&e;</a>", other));
    const char *deep = scratch_file(arena, "deep.xml", repeated(arena, "<a>", 300));
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        if (g_str_has_prefix(kind->text, DECLARATION)) {
            assert_refused(arena, kind->command, entity, "a DOCTYPE is not accepted");
            assert_refused(arena, kind->command, deep, "elements nest over 256 deep");
        }
    }
}

static void a_file_past_a_limit_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *huge = scratch_file(arena, "huge.xml", "");
    assert_int_equal(truncate(huge, (1 << 30) + 1), 0); /* It takes no room. */
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        assert_refused(arena, kinds[i].command, huge, "the file is over the limit of");
    assert_refused(arena, "check", "/dev/zero", "over the limit of 64 MiB");
    assert_refused(arena, "profile " ELF " --log",
                   scratch_file(arena, "wide.csv", repeated(arena, ",", (64 << 10) + 1)),
                   ":1: error: this line is over the limit of 64 KiB");
    assert_refused(arena, "profile " ELF " --samples",
                   scratch_file(arena, "long.csv", repeated(arena, "\n", 25000001)),
                   "over the limit of 25 million lines");
}

static void a_loop_takes_only_so_many_annotations(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t count = 1000; count <= 1001; count++) {
        const char *facts =
            repeated(arena, "<loop source='listwalk.c' line='27' maxcount='24'/>\n", count);
        const ToolRun run =
            run_tool(arena, "analyze " TASK " -a %s", scratch_file(arena, "many.ffx", facts));
        assert_int_equal(run.status, count > 1000 ? 3 : 0);
        assert_int_equal(strstr(run.err, "over the limit of 1,000 annotations") != NULL,
                         count > 1000);
    }
}

static void an_undeclared_prefix_has_a_remedy(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_refused(arena, "analyze " TASK " -a",
                   scratch_file(arena, "a.ffx", "<flowfacts><cb:retries max='1'/></flowfacts>"),
                   "xmlns:cb");
}

static void running_out_of_memory_is_an_error(void **state G_GNUC_UNUSED)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* It cannot start under a limit. */
#endif
    g_autoptr(Arena) arena = arena_new();
    const char *samples = scratch_file(arena, "many.txt", repeated(arena, "0x10128\n", 2000000));
    const char *report = scratch_file(arena, "report", "old");
    const ToolRun run = run_command(arena,
                                    "sh -c 'ulimit -d 40000; " BUILD_DIR "/cyclebound profile " ELF
                                    " --samples %s -o %s'",
                                    samples, report);
    assert_int_equal(run.status, 2);
    assert_contains(run.err, "out of memory");
    assert_string_equal(file_contents(arena, report), "old");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_change_nothing),
        cmocka_unit_test(a_result_may_be_saved_by_any_shell),
        cmocka_unit_test(a_raw_log_may_start_like_utf16),
        cmocka_unit_test(a_file_may_name_another_with_backslashes),
        cmocka_unit_test(sources_of_a_windows_build_are_found),
        cmocka_unit_test(xml_loads_no_entity_and_has_a_greatest_depth),
        cmocka_unit_test(a_file_past_a_limit_is_refused),
        cmocka_unit_test(a_loop_takes_only_so_many_annotations),
        cmocka_unit_test(an_undeclared_prefix_has_a_remedy),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
