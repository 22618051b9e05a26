#include <glib/gstdio.h>
#include <utime.h>

#include "support/annotated.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char source[] =
    "volatile int n;\n"
    "#define CLEAR() _Pragma(\"loopbound min 4 max 4\") for (int k = 0; k < 4; k++) n = 0\n"
    "int walk(int x) { return x ? walk(x - 1) + walk(x / 2) : n; }\n"
    "void _Pragma(\"entrypoint\") task(void)\n"
    "{\n"
    "    _Pragma ( \"loopbound min 1 max 8\" );\n"
    "    _Pragma(\"marker outer-loop\")\n"
    "    while (n) {\n"
    "        // _Pragma(\"loopbound min 0 max 1\")\n"
    "#pragma loopbounds min 0 max 3\n"
    "        do n++; while (n & 1);\n"
    "        _Pragma(\"marker site\")\n"
    "        n = walk(n);\n"
    "    }\n"
    "    CLEAR();\n"
    "    _Pragma(\"flowrestriction 1*walk <= 31*site\")\n"
    "    _Pragma(\"flowrestriction 2*outer-loop + 1*task >= 1*site\")\n"
    "}\n";

static const Annotations *load_from(Arena *arena, const char *text, time_t changed, Diag *diag)
{
    const Image *image = snippet_load(arena, (Snippet){ .name = "marked.c", .source = source });
    const char *path = scratch_file(arena, "marked.c", text);
    assert_int_equal(g_utime(path, &(struct utimbuf){ changed, changed }), 0);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *dirs[] = { folder, NULL };
    return annot_load(arena, image, &(AnnotRequest){ .source_dirs = dirs }, diag);
}

static const char *edited(Arena *arena, const char *from, const char *to)
{
    g_autoptr(GString) text = g_string_new(source);
    assert_int_equal(g_string_replace(text, from, to, 1), 1);
    return arena_strdup(arena, text->str);
}

static void reads_bounds_markers_and_restrictions(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Annotations *annotations = load_from(arena, source, 0, diag);
    assert_string_equal(diagnostics_text(arena, diag), "");
    assert_int_equal(annotations->count, 5);
    const char *facts = annotations_text(arena, annotations);
    assert_contains(facts, "marked.c:8:5 repeats at most 8 times\n");
    assert_contains(facts, "marked.c:11:9 repeats at most 3 times\n");
    assert_contains(facts, "marked.c:15:5 repeats at most 4 times\n");
    assert_contains(facts, "recursion of walk makes at most 31 calls\n");
    assert_contains(facts, "marked.c:13) <= 2 * runs(");
}

static void reads_none_unless_asked(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(arena, (Snippet){ .name = "marked.c", .source = source });
    assert_int_equal(annot_load(arena, image, &(AnnotRequest){ 0 }, diag_new(arena))->count, 0);
    const AnnotRequest request = { .pragmas = true };
    assert_int_equal(annot_load(arena, image, &request, diag_new(arena))->count, 5);
}

static void a_newer_source_is_read_with_a_warning(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Annotations *annotations =
        load_from(arena, edited(arena, "max 8", "max 9"), INT32_MAX, diag);
    assert_contains(diagnostics_text(arena, diag), "newer than the ELF");
    assert_contains(annotations_text(arena, annotations), "at most 9 times");
}

static void a_source_whose_code_moved_is_left_out(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    assert_int_equal(load_from(arena, edited(arena, "{\n", "{\n\n"), 0, diag)->count, 0);
    assert_contains(diagnostics_text(arena, diag), "not the text that was compiled");
}

static void a_wrong_pragma_is_an_error_at_its_line(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    assert_null(load_from(arena, edited(arena, "max 3", "max 3 * N"), 0, diag));
    assert_contains(diagnostics_text(arena, diag), "10: in this pragma: expected nothing more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_bounds_markers_and_restrictions),
        cmocka_unit_test(reads_none_unless_asked),
        cmocka_unit_test(a_newer_source_is_read_with_a_warning),
        cmocka_unit_test(a_source_whose_code_moved_is_left_out),
        cmocka_unit_test(a_wrong_pragma_is_an_error_at_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
