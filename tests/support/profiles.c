#include "support/profiles.h"

#include "base/file.h"
#include "support/test.h"
#include "target/target.h"

static const char *read_text(Arena *arena, const char *path)
{
    size_t size = 0;
    const char *text = file_read(arena, path, 1 << 20, &size, diag_new(arena));
    assert_non_null(text);
    return text;
}

static const char *program_text(Arena *arena, const char *name)
{
    return read_text(arena, arena_printf(arena, "tests/profile/programs/%s", name));
}

/* For a chip, the benchmarks' script moved to its flash, and with little RAM. */
static const char *linker_script(Arena *arena, const Target *target)
{
    const Region *flash = NULL;
    for (const Region *it = target->regions; it < target->regions + target->region_count; it++)
        if (it->kind == REGION_ROM && it->backing == it->first &&
            (!flash || it->last - it->first > flash->last - flash->first))
            flash = it;
    if (!flash)
        return NULL;
    g_autoptr(GString) script = g_string_new(read_text(arena, "benchmarks/platform/link.ld"));
    const char *origin = arena_printf(arena, "? %#x :", (unsigned)flash->first);
    assert_int_equal(g_string_replace(script, "? __rom :", origin, 0), 1);
    assert_int_equal(g_string_replace(script, "256K", "16K", 0), 1);
    return arena_strdup(arena, script->str);
}

const char *profile_program(Arena *arena, const char *name, const char *target, const char *flags,
                            const char *second)
{
    const Target *loaded = target_load(arena, &(TargetRequest){ .name = target }, diag_new(arena));
    assert_non_null(loaded);
    bool is_arm = g_str_has_prefix(loaded->isa, "arm");
    const char *machine = g_str_has_prefix(loaded->isa, "armv6") ? "-mcpu=cortex-m0" : "";
    Snippet snippet = {
        .name = name,
        .source = program_text(arena, name),
        .toolchain = is_arm ? ARM_GCC : RV32_GCC,
        .flags = arena_printf(arena, "%s %s", machine, flags),
        .second_name = second ? strrchr(second, '/') + 1 : NULL,
        .second_source = second ? read_text(arena, second) : NULL,
        .linker_script = linker_script(arena, loaded),
    };
    return snippet_build(arena, snippet);
}

int profile_program_line(Arena *arena, const char *name, const char *text)
{
    const char *source = program_text(arena, name);
    const char *found = strstr(source, text);
    assert_non_null(found);
    int line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return line;
}

json_t *row_where(json_t *table, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(table); i++) {
        json_t *row = json_array_get(table, i);
        if (g_strcmp0(json_string_value(json_object_get(row, key)), value) == 0)
            return row;
    }
    return NULL;
}

int64_t function_value(json_t *report, const char *name, const char *key)
{
    json_t *row = row_where(json_at(report, "functions"), "name", name);
    if (!row)
        fail_msg("the report has no function %s", name);
    return json_integer_at(row, key);
}

int64_t column_sum(json_t *table, const char *key)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(table); i++)
        sum += json_integer_at(json_array_get(table, i), key);
    return sum;
}
