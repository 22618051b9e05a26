#include "support/shapes.h"

#include <inttypes.h>

#include "support/test.h"
#include "support/tool.h"

/* NULL if all is as expected. */
static const char *find_fault(Arena *arena, json_t *entry, int most_percent)
{
    if (json_integer_at(entry, "observed.runs") == 0)
        return "it never ran";
    if (json_array_size(json_at(entry, "violations")) > 0)
        return arena_printf(arena, "UNSAFE: %s", json_string_at(entry, "violations.0.text"));
    if (most_percent == SHAPE_MAYBE_BOUND)
        return NULL;
    const bool bounded = json_is_true(json_at(entry, "bounded"));
    if (bounded != (most_percent != SHAPE_NO_BOUND))
        return bounded ? "it has a bound"
                       : arena_printf(arena, "no bound at %s: %s",
                                      json_string_at(entry, "missing.0.place"),
                                      json_string_at(entry, "missing.0.reason"));
    const int64_t slowest = json_integer_at(entry, "observed.max");
    if (most_percent > 0 && json_integer_at(entry, "wcet") > slowest * most_percent / 100)
        return arena_printf(arena, "the WCET of %" PRId64 " is over %d%% of the run of %" PRId64,
                            json_integer_at(entry, "wcet"), most_percent, slowest);
    return NULL;
}

static int limit_in(Arena *arena, const ShapeBuild *build, const Shape *shape)
{
    if (build->excused && strstr(build->excused, arena_printf(arena, " %s ", shape->entry)))
        return SHAPE_MAYBE_BOUND;
    return shape->most_percent > 0 ? shape->most_percent + build->slack_percent
                                   : shape->most_percent;
}

static size_t count_faults(const char *source_path, const ShapeBuild *build, const Shape *shapes,
                           size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *name = g_path_get_basename(source_path);
    const char *elf =
        snippet_build(arena, (Snippet){ .name = name,
                                        .source = file_contents(arena, source_path),
                                        .toolchain = build->toolchain,
                                        .flags = arena_printf(arena, "-Itests %s", build->flags) });
    const char *command =
        arena_printf(arena, "validate %s --target %s --format json", elf, build->target);
    for (size_t i = 0; i < count; i++)
        command = arena_printf(arena, "%s --entry %s", command, shapes[i].entry);
    const ToolRun run = run_tool(arena, "%s", command);
    json_auto_t *report = json_loads(run.out, 0, NULL);
    if (!report)
        fail_msg("%s:\n%s", command, run.err);

    size_t faults = 0;
    for (size_t i = 0; i < count; i++) {
        const char *fault = find_fault(arena, json_array_get(json_at(report, "entries"), i),
                                       limit_in(arena, build, &shapes[i]));
        if (fault)
            print_error("%s in %s (%s %s, %s): %s\n", shapes[i].entry, elf,
                        toolchain_is_clang(build->toolchain) ? "clang" : "gcc", build->flags,
                        build->target, fault);
        faults += fault != NULL;
    }
    return faults;
}

void assert_shapes(const char *source_path, const ShapeBuild *builds, size_t build_count,
                   const Shape *shapes, size_t shape_count)
{
    size_t faults = 0;
    for (size_t i = 0; i < build_count; i++)
        faults += count_faults(source_path, &builds[i], shapes, shape_count);
    assert_int_equal(faults, 0);
}
