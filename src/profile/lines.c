#include "profile/lines.h"

static int by_position(const void *left, const void *right)
{
    const SourcePosition *a = &(*(const LineSite *const *)left)->position;
    const SourcePosition *b = &(*(const LineSite *const *)right)->position;
    if (a->file != b->file)
        return strcmp(a->file->path, b->file->path);
    return (a->line > b->line) - (a->line < b->line);
}

static guint position_hash(const void *key)
{
    const SourcePosition *position = key;
    return position->file->index * 65599 + position->line;
}

static gboolean position_equal(const void *left, const void *right)
{
    const SourcePosition *a = left;
    const SourcePosition *b = right;
    return a->file == b->file && a->line == b->line;
}

static uint64_t count_runs(const Image *image, const GPtrArray *code)
{
    g_autoptr(GHashTable) busiest = g_hash_table_new(NULL, NULL); /* by SourceInstance */
    uint64_t runs = 0;
    for (guint i = 0; i < code->len; i++) {
        const CodeSite *site = g_ptr_array_index(code, i);
        const SourceInstance *instance = image_instance_at(image, site->insn.address);
        const CodeSite *best = g_hash_table_lookup(busiest, instance);
        if (best && best->runs >= site->runs)
            continue;
        runs += site->runs - (best ? best->runs : 0);
        g_hash_table_insert(busiest, (gpointer)instance, (gpointer)site);
    }
    return runs;
}

const GPtrArray *lines_gather(Arena *arena, const Image *image, const SiteProfile *sites,
                              size_t metric_count)
{
    GPtrArray *lines = arena_ptr_array(arena);
    g_autoptr(GHashTable) known = g_hash_table_new(position_hash, position_equal);
    for (size_t i = 0; i < sites->code_count; i++) {
        const CodeSite *site = sites->code[i];
        SourcePosition position = image_position_at(image, site->insn.address);
        if (!position.file || position.line == 0)
            continue;
        LineSite *line = g_hash_table_lookup(known, &position);
        if (!line) {
            line = ARENA_NEW(arena, LineSite, 1);
            *line = (LineSite){ position, 0, ARENA_NEW(arena, uint64_t, metric_count),
                                arena_ptr_array(arena) };
            g_hash_table_insert(known, &line->position, line);
            g_ptr_array_add(lines, line);
        }
        trace_add(line->spent, site->spent, metric_count);
        g_ptr_array_add(line->code, (gpointer)site);
    }
    for (guint i = 0; i < lines->len; i++) {
        LineSite *line = g_ptr_array_index(lines, i);
        line->runs = count_runs(image, line->code);
    }
    g_ptr_array_sort(lines, by_position);
    return lines;
}

void coverage_add_code(Coverage *coverage, const CodeSite *site)
{
    coverage->instructions.total++;
    coverage->instructions.covered += site->runs > 0;
    if (!site_is_branch(site))
        return;
    coverage->branches.total += 2;
    coverage->branches.covered += site->taken > 0;
    coverage->branches.covered += site->taken < site->runs;
}
