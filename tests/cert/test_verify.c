/* Certificate files. `test_verify all` tries every reference ELF, and not one in fourteen. */
#include <glib/gstdio.h>

#include "cert/file.h"
#include "support/test.h"
#include "support/tool.h"

#define FOLDER "tests/reference/elf/"
#define ELF FOLDER "listwalk.rv32im-O2.elf"
#define FACTS "annotations/examples/listwalk.ffx"

static char *contents_of(Arena *arena, const char *path, gsize *size)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, size, NULL));
    return arena_adopt(arena, text, g_free);
}

static gint by_name(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void the_reference_programs_verify(void **state)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GDir) folder = g_dir_open(FOLDER, 0, NULL);
    GPtrArray *names = arena_ptr_array(arena);
    for (const char *name = NULL; (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, arena_strdup(arena, name));
    g_ptr_array_sort(names, by_name);
    assert_true(names->len > 180);
    const char *path = scratch_path(arena, "task.cert");
    for (guint i = *state ? 0 : 9; i < names->len; i += *state ? 1 : 14) {
        const char *name = g_ptr_array_index(names, i);
        const char *target = strstr(name, "rv32imc") ? "hazard3"
                             : strstr(name, "rv32")  ? "vexriscv"
                             : strstr(name, ".m0")   ? "cortex-m0"
                                                     : "cortex-m4";
        json_t *analyzed =
            run_tool_json(arena, 0, "analyze " FOLDER "%s -t %s -e task --certificate %s %s", name,
                          target, path, strstr(name, "listwalk") ? "-a " FACTS : "");
        json_t *verified = run_tool_json(arena, 0, "verify %s " FOLDER "%s", path, name);
        assert_int_equal(json_integer_at(verified, "entries.0.wcet"),
                         json_integer_at(analyzed, "entries.0.wcet"));
    }
}

/* Of a system, with all its inputs beside it. */
typedef struct {
    const char *path, *facts, *target, *system;
} Made;

static const char *write_beside(Arena *arena, const char *neighbour, const char *name,
                                const char *text)
{
    g_autofree char *folder = g_path_get_dirname(neighbour);
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static Made make(Arena *arena)
{
    Made made = { .path = scratch_path(arena, "system.cert") };
    made.facts = write_beside(arena, made.path, "facts.ffx", contents_of(arena, FACTS, NULL));
    made.target =
        write_beside(arena, made.path, "board.xml", contents_of(arena, "targets/ibex.xml", NULL));
    made.system = write_beside(arena, made.path, "system.xml",
                               "<system version='1' elf='-' target='board.xml' "
                               "clock='9MHz'><annotations file='facts.ffx'/>"
                               "<task name='fast' wcet='40' priority='1' period='400'/><task "
                               "entry='task' priority='2' period='1ms'/></system>");
    run_tool_json(arena, 0, "check %s --elf " ELF " --certificate %s", made.system, made.path);
    return made;
}

static void assert_rejected(Arena *arena, const char *arguments, const char *reason)
{
    const ToolRun run = run_tool(arena, "verify %s", arguments);
    assert_contains(run.err, reason);
    assert_int_equal(run.status, 1);
    assert_string_equal(run.out, "");
}

static void the_same_inputs_give_the_same_bytes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Made made = make(arena);
    char *text = contents_of(arena, made.path, NULL);
    assert_string_equal(text, contents_of(arena, make(arena).path, NULL));
    assert_int_equal(json_array_size(json_at(run_tool_json(arena, 0, "verify %s " ELF, made.path),
                                             "not_compared")),
                     0);

    g_autoptr(GString) windows = g_string_new(text);
    g_string_replace(windows, "\n", "\r\n", 0);
    const char *moved =
        scratch_file(arena, "moved.cert", g_string_prepend(windows, "\xef\xbb\xbf")->str);
    assert_int_equal(
        json_array_size(json_at(run_tool_json(arena, 0, "verify %s " ELF, moved), "not_compared")),
        3);
}

static void any_changed_digit_fails(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    gsize size = 0;
    char *text = contents_of(arena, make(arena).path, &size);
    for (int trials = 0; trials < 30;) {
        char *digit = &text[g_rand_int_range(random, 0, (gint32)size)];
        if (!g_ascii_isdigit(*digit))
            continue;
        *digit ^= 1;
        assert_rejected(arena,
                        arena_printf(arena, "%s " ELF, scratch_file(arena, "changed.cert", text)),
                        "the certificate");
        *digit ^= 1;
        trials++;
    }
    text[size / 2] = '\0';
    assert_rejected(arena, arena_printf(arena, "%s " ELF, scratch_file(arena, "cut.cert", text)),
                    "is damaged");
}

/* Whoever changes a certificate can give it a new hash too. */
static void a_resealed_change_fails_its_proof(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Made made = make(arena);
    static const struct {
        const char *holder, *key, *value, *reason;
    } changes[] = {
        { "bounds.0", "wcet", "100", "proves another number" },
        { "bounds.0", "wcet", "100000", "proves another number" },
        { "bounds.0", "deadline", "1", "above its deadline" },
        { "bounds.0", "denominator", "\"0\"", "does not fit" },
        { "bounds.0", "denominator", "\"1000\"", "does not fit" },
        { "bounds.0", "multipliers", "[]", "cannot be read" },
        { "bounds.0.multipliers", NULL, "\"-1\"", "does not fit" },
        { "bounds.0.potentials", NULL, "\"50\"", "does not fit" },
        { "bounds.0.edges", NULL, "\"0 1 99999\"", "does not fit" },
        { "bounds.0.edges", NULL, "\"0 99999 1\"", "cannot be read" },
        { "bounds.0.edges", NULL, "\"0 1 1 99999:1\"", "cannot be read" },
        { "bounds.0.rows", NULL, "\"<= 1000 loop_max\"", "proves another number" },
        { "system.tasks.1", "response_cycles", "1", "give other times" },
        { "system.tasks.0", "cost", "80", "give other times" },
        { "system.tasks.1", "cost", "10", "below its bound" },
        { "system.tasks.1", "period", "[0, 0]", "cannot be read" },
        { "system.tasks.1", "has_deadline", "false", "it has no deadline" },
        { "elf", "loaded_sha256", "\"00\"", "not the ELF of the certificate" },
        { "target", "clock", "\"90MHz\"", "this target is not the one" },
        { "files.1", "sha256", "\"00\"", "has changed since" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        json_t *document = json_load_file(made.path, 0, NULL);
        json_t *holder = json_at(document, changes[i].holder);
        json_t *value = json_loads(changes[i].value, JSON_DECODE_ANY, NULL);
        if (changes[i].key)
            json_object_set_new(holder, changes[i].key, value);
        for (size_t k = 0;
             !changes[i].key &&
             k < (strstr(changes[i].holder, "potentials") ? 1 : json_array_size(holder));
             k++)
            json_array_set(holder, k, value);
        if (!changes[i].key)
            json_decref(value);
        cert_file_seal(document);
        const char *path = write_beside(arena, made.path, "changed.cert",
                                        arena_adopt(arena, json_dumps(document, 0), g_free));
        json_decref(document);
        assert_rejected(arena, arena_printf(arena, "%s " ELF, path), changes[i].reason);
    }
}

static void any_changed_input_fails(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Made made = make(arena);
    const char *plain = arena_printf(arena, "%s " ELF, made.path);
    const char *const inputs[][4] = {
        { made.facts, "24", "25", "has changed since" },
        { made.system, "1ms", "2ms", "has changed since" },
        { made.target, "small", "maxperf", "this target is not the one" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        const char *before = contents_of(arena, inputs[i][0], NULL);
        g_autoptr(GString) after = g_string_new(before);
        assert_int_not_equal(g_string_replace(after, inputs[i][1], inputs[i][2], 1), 0);
        assert_true(g_file_set_contents(inputs[i][0], after->str, -1, NULL));
        assert_rejected(arena, plain, inputs[i][3]);
        assert_true(g_file_set_contents(inputs[i][0], before, -1, NULL));
    }
    assert_rejected(arena, arena_printf(arena, "%s -a annotations/examples/uart.ffx", plain),
                    "was not made with this file");
    assert_rejected(arena, arena_printf(arena, "%s -t hazard3", plain),
                    "this target is not the one");

    gsize size = 0;
    char *elf = contents_of(arena, ELF, &size);
    const char *changed = scratch_path(arena, "changed.elf");
    for (int in_code = 0; in_code < 2; in_code++) {
        elf[in_code ? 0x1100 : 15] ^= 1; /* the second is padding in the file's header */
        assert_true(g_file_set_contents(changed, elf, (gssize)size, NULL));
        assert_rejected(arena, arena_printf(arena, "%s %s", made.path, changed),
                        in_code ? "the bytes that it loads differ" : "it loads the same bytes");
    }
    assert_int_equal(run_tool(arena, "verify " ELF " %s", made.path).status, 2);
}

static void the_check_calls_no_solver(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run =
        run_command(arena, "nm -u " BUILD_DIR "/src/cert/verify.o " BUILD_DIR
                           "/src/cert/cert.o " BUILD_DIR "/src/cert/file.o " BUILD_DIR
                           "/src/sched/certify.o " BUILD_DIR "/src/sched/response.o");
    assert_contains(run.out, "__gmpz_");
    assert_false(g_regex_match_simple(" (glp|Z3|ilp|ipet|flow|bound)_", run.out, 0, 0));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_reference_programs_verify, argc > 1 ? argv : NULL),
        cmocka_unit_test(the_same_inputs_give_the_same_bytes),
        cmocka_unit_test(any_changed_digit_fails),
        cmocka_unit_test(a_resealed_change_fails_its_proof),
        cmocka_unit_test(any_changed_input_fails),
        cmocka_unit_test(the_check_calls_no_solver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
