#include <math.h>
#include <stdlib.h>

#include "base/count.h"
#include "base/near.h"
#include "report/table.h"
#include "report/text.h"
#include "support/test.h"
#include "support/tool.h"

static const char *written(Arena *arena, const Table *table, bool as_csv, size_t max_rows)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (as_csv)
        table_write_csv(table, out);
    else
        table_write_text(table, out, "  ", max_rows);
    assert_int_equal(fclose(out), 0);
    return arena_adopt(arena, text, free);
}

static Table *example(Arena *arena)
{
    static const TableColumn columns[] = {
        { "name", "Name" },   { "address", NULL }, { "cycles", "Cycles" },
        { "share", "Share" }, { NULL, "Unused" },
    };
    static const struct {
        const char *name;
        uint64_t cycles;
    } rows[] = { { "größe", 25 }, { "中", 1234567 }, { "endless", COUNT_UNBOUNDED } };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        table_text(table, rows[i].name);
        table_address(table, 0x8000 + i);
        table_count(table, rows[i].cycles);
        table_share(table, 1, (double)i * 4);
        table_none(table);
    }
    return table;
}

static void one_table_gives_three_formats(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Table *table = example(arena);
    assert_string_equal(written(arena, table, false, 2), "  Name      Cycles  Share\n"
                                                         "  größe         25\n"
                                                         "  中     1,234,567  25.0%\n"
                                                         "  ... and 1 more\n");
    assert_string_equal(written(arena, table, true, 0), "name,address,cycles,share\n"
                                                        "größe,0x00008000,25,\n"
                                                        "中,0x00008001,1234567,0.25\n"
                                                        "endless,0x00008002,,0.125\n");
    json_auto_t *rows = table_json(table);
    assert_int_equal(json_object_size(json_at(rows, "1")), 4);
    assert_int_equal(json_integer_at(rows, "1.cycles"), 1234567);
    assert_true(json_is_null(json_at(rows, "2.cycles")));
}

static void numbers_sort_downwards_with_blanks_last(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Table *table = example(arena);
    assert_false(table_sort(table, "weight"));
    assert_true(table_sort(table, "SHARE"));
    json_auto_t *rows = table_json(table);
    assert_string_equal(json_string_at(rows, "0.name"), "中");
    assert_string_equal(json_string_at(rows, "2.name"), "größe");
}

static void text_stays_text_in_a_spreadsheet(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const cases[][2] = {
        { "=1+1", "'=1+1" },
        { " @x", "' @x" },
        { "-x", "'-x" },
        { "a;=1", "\"a;=1\"" },
        { "a,\"b\"", "\"a,\"\"b\"\"\"" },
        { "a\n=1", "a\\x0a=1" },
        { "\t=1", "\\x09=1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Table *table = table_new(arena, &(TableColumn){ "name", "Name" }, 1);
        table_text(table, cases[i][0]);
        assert_string_equal(written(arena, table, true, 0),
                            arena_printf(arena, "name\n%s\n", cases[i][1]));
    }
}

static void text_cannot_drive_a_terminal_or_leave_a_label(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(text_safe(arena, "a\033[2J\xc2\x9b\xff\xc3"),
                        "a\\x1b[2J\\xc2\\x9b\\xff\\xc3");
    assert_string_equal(text_dot_label(arena, "\"];\\N &lt;\n"), "\"\\\"];\\\\N &amp;lt;\\l\"");
}

static void json_survives_any_bytes_and_any_count(void **state G_GNUC_UNUSED)
{
    json_auto_t *values = json_pack("[oooo]", json_text("a\xff"), json_count(INT64_MAX),
                                    json_count(UINT64_C(1) << 63), json_fraction(HUGE_VAL));
    assert_string_equal(json_string_at(values, "0"), "a\xef\xbf\xbd");
    assert_int_equal(json_integer_at(values, "1"), INT64_MAX);
    assert_string_equal(json_string_at(values, "2"), "9223372036854775808");
    assert_true(json_is_null(json_at(values, "3")));
}

static void a_time_is_rounded_to_the_safe_side(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const struct {
        uint64_t cycles, hertz;
        const char *down, *up;
    } cases[] = {
        { 0, 1, "0 s", "0 s" },
        { 1, 3000000, "333.3 ns", "333.4 ns" },
        { 1234, 50000000, "24.68 us", "24.68 us" },
        { 99999, 100000000, "999.9 us", "1000.0 us" },
        { 1, 3000000000, "333.3 ps", "333.4 ps" },
        { UINT64_MAX - 1, 4, "4611686018427387903 s", "4611686018427387904 s" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(text_time(arena, cases[i].cycles, cases[i].hertz, ROUND_DOWN),
                            cases[i].down);
        assert_string_equal(text_time(arena, cases[i].cycles, cases[i].hertz, ROUND_UP),
                            cases[i].up);
    }
    assert_string_equal(text_time(arena, 2, 3, ROUND_NEAREST), "666.7 ms");
    assert_string_equal(text_time(arena, 9991, 10000, ROUND_UP), "999.1 ms");
}

static void only_near_names_are_suggested(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const names[] = { "control_task", "main", "task", "task", "Tusk" };
    assert_string_equal(near_suggestion(arena, "mian", names, 5), "did you mean 'main'?");
    assert_string_equal(near_suggestion(arena, "TASK", names, 5),
                        "did you mean 'task', 'Tusk' or 'control_task'?");
    assert_null(near_suggestion(arena, "reset", names, 5));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_table_gives_three_formats),
        cmocka_unit_test(numbers_sort_downwards_with_blanks_last),
        cmocka_unit_test(text_stays_text_in_a_spreadsheet),
        cmocka_unit_test(text_cannot_drive_a_terminal_or_leave_a_label),
        cmocka_unit_test(json_survives_any_bytes_and_any_count),
        cmocka_unit_test(a_time_is_rounded_to_the_safe_side),
        cmocka_unit_test(only_near_names_are_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
