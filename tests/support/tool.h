/* support/tool.h - Runs programs, the built tool above all. A failure fails the test. */
#pragma once
#include <jansson.h>

#include "base/arena.h"

typedef struct {
    int status;
    const char *out, *err;
} ToolRun;

/* The command is split as a shell would, but no shell runs. Ending by a signal is a failure. */
ToolRun run_command(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Runs cyclebound with these arguments. */
ToolRun run_tool(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Runs cyclebound with these arguments and `--format json`; it must exit with `status`. */
json_t *run_tool_json(Arena *arena, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The value at a path such as "entries.0.wcet", which must exist. */
json_t *json_at(json_t *root, const char *path);
int64_t json_integer_at(json_t *root, const char *path);
const char *json_string_at(json_t *root, const char *path);

/* A path in a new folder of the build's, which is removed with the arena. */
const char *scratch_path(Arena *arena, const char *name);
const char *scratch_file(Arena *arena, const char *name, const char *text);
const char *file_contents(Arena *arena, const char *path);
void remove_tree(void *path);

void assert_contains(const char *text, const char *part);
