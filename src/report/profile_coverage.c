/* Coverage, as tables and in the tracefile format of geninfo(1). */
#include <inttypes.h>

#include "profile/lines.h"
#include "report/profile_parts.h"
#include "report/text.h"

static Table *new_coverage_table(Arena *arena, bool named)
{
    static const TableColumn columns[] = {
        { "name", "Function" },
        { "lines_covered", "Lines" },
        { "lines", "of" },
        { "line_share", "" },
        { "instructions_covered", "Instructions" },
        { "instructions", "of" },
        { "instruction_share", "" },
        { "branches_covered", "Branch ways" },
        { "branches", "of" },
        { "branch_share", "" },
    };
    return table_new(arena, columns + !named, G_N_ELEMENTS(columns) - !named);
}

static void add_coverage(Table *table, const Coverage *coverage)
{
    const Covered parts[] = { coverage->lines, coverage->instructions, coverage->branches };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        table_count(table, parts[i].covered);
        table_count(table, parts[i].total);
        table_share(table, (double)parts[i].covered, (double)parts[i].total);
    }
}

static Coverage line_coverage(const LineSite *line)
{
    Coverage coverage = { .lines = { line->runs > 0, 1 } };
    for (guint i = 0; i < line->code->len; i++)
        coverage_add_code(&coverage, g_ptr_array_index(line->code, i));
    return coverage;
}

/* Those of its sites from `first` on that are in one function. Returns where they end. */
static size_t add_function(const ProfileReport *report, Table *table, size_t first)
{
    const SiteProfile *sites = &report->sites;
    TraceCall function = profile_function_at(report, sites->code[first]->insn.address);
    size_t end = first;
    Coverage coverage = { 0 };
    for (;
         end < sites->code_count &&
         profile_function_at(report, sites->code[end]->insn.address).function == function.function;
         end++)
        coverage_add_code(&coverage, sites->code[end]);

    g_autoptr(Arena) scratch = arena_new();
    SiteProfile own = { .code = sites->code + first, .code_count = end - first };
    const GPtrArray *lines = lines_gather(scratch, report->image, &own, 1);
    coverage.lines.total = lines->len;
    for (guint i = 0; i < lines->len; i++)
        coverage.lines.covered += ((const LineSite *)g_ptr_array_index(lines, i))->runs > 0;
    table_text(table, profile_function_info(report, function).name);
    add_coverage(table, &coverage);
    return end;
}

ProfileView profile_coverage_view(const ProfileReport *report)
{
    static const TableColumn missed_columns[] = {
        TABLE_POSITION_COLUMNS("Line"),
        { "runs", "Runs" },
        { "instructions_missed", "Instructions missed" },
        { "branches_missed", "Ways missed" },
        { "source", "Source" },
    };
    Arena *arena = report->arena;
    Table *functions = new_coverage_table(arena, true);
    for (size_t next = 0; next < report->sites.code_count;)
        next = add_function(report, functions, next);
    table_sort(functions, "instructions_covered");

    Coverage all = { 0 };
    for (size_t i = 0; i < report->sites.code_count; i++)
        coverage_add_code(&all, report->sites.code[i]);
    Table *missed = TABLE_NEW(arena, missed_columns);
    const GPtrArray *lines = lines_gather(arena, report->image, &report->sites, 1);
    for (guint i = 0; i < lines->len; i++) {
        const LineSite *line = g_ptr_array_index(lines, i);
        Coverage own = line_coverage(line);
        all.lines.covered += own.lines.covered;
        all.lines.total++;
        if (own.instructions.covered == own.instructions.total &&
            own.branches.covered == own.branches.total)
            continue;
        table_position(missed, line->position);
        table_count(missed, line->runs);
        table_sparse_count(missed, own.instructions.total - own.instructions.covered);
        table_sparse_count(missed, own.branches.total - own.branches.covered);
        table_text(missed, source_text_line(report->sources, line->position));
    }
    Table *total = new_coverage_table(arena, false);
    add_coverage(total, &all);
    return (ProfileView){ {
        { "functions", "Coverage by function", functions, 0 },
        { "missed", "Lines not fully covered", missed, 0 },
        { "coverage", "Coverage in all", total, 0 },
    } };
}

/* ---- lcov ---- */

typedef struct {
    const char *name;
    uint32_t line;
    uint64_t calls;
} LcovFunction;

/* From each SourceFile to a GPtrArray of the LcovFunctions defined in it. */
static GHashTable *functions_by_file(const ProfileReport *report)
{
    Arena *arena = report->arena;
    GHashTable *files = arena_hash_table(arena, NULL, NULL);
    g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < report->sites.code_count; i++) {
        const CodeSite *site = report->sites.code[i];
        if (!image_function_starting_at(report->image, site->insn.address))
            continue;
        FunctionInfo info =
            profile_function_info(report, (TraceCall){ .function = site->insn.address });
        if (!info.position.file || info.position.line == 0)
            continue;
        LcovFunction *function = ARENA_NEW(arena, LcovFunction, 1);
        /* A comma would end the name. */
        char *name = g_strdelimit(arena_strdup(arena, text_safe(arena, info.name)), ",", '_');
        *function = (LcovFunction){ name, info.position.line, 0 };
        if (!g_hash_table_contains(files, info.position.file))
            g_hash_table_insert(files, (gpointer)info.position.file, arena_ptr_array(arena));
        g_ptr_array_add(g_hash_table_lookup(files, info.position.file), function);
        g_hash_table_insert(by_address, GUINT_TO_POINTER(site->insn.address), function);
    }
    for (size_t i = 0; i < report->calls.function_count; i++) {
        const ProfiledFunction *profiled = report->calls.functions[i];
        LcovFunction *function =
            g_hash_table_lookup(by_address, GUINT_TO_POINTER(profiled->id.function));
        if (function && !profiled->id.inlined)
            function->calls += profiled->calls;
    }
    return files;
}

static void write_functions(FILE *out, const GPtrArray *functions)
{
    guint count = functions ? functions->len : 0;
    guint called = 0;
    for (guint i = 0; i < count; i++) {
        const LcovFunction *function = g_ptr_array_index(functions, i);
        fprintf(out, "FN:%" PRIu32 ",%s\nFNDA:%" PRIu64 ",%s\n", function->line, function->name,
                function->calls, function->name);
        called += function->calls > 0;
    }
    fprintf(out, "FNF:%u\nFNH:%u\n", count, called);
}

static void write_line(FILE *out, const LineSite *line, Coverage *coverage)
{
    unsigned branch = 0;
    for (guint i = 0; i < line->code->len; i++) {
        const CodeSite *site = g_ptr_array_index(line->code, i);
        coverage_add_code(coverage, site);
        const uint64_t ways[] = { site->taken, site->runs - site->taken };
        for (size_t way = 0; site_is_branch(site) && way < G_N_ELEMENTS(ways); way++) {
            fprintf(out, "BRDA:%" PRIu32 ",0,%u,", line->position.line, branch++);
            if (site->runs > 0)
                fprintf(out, "%" PRIu64 "\n", ways[way]);
            else
                fputs("-\n", out);
        }
    }
    fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->position.line, line->runs);
    coverage->lines.covered += line->runs > 0;
    coverage->lines.total++;
}

static const LineSite *line_at(const GPtrArray *lines, guint index)
{
    return g_ptr_array_index(lines, index);
}

void profile_write_lcov(FILE *out, const ProfileReport *report)
{
    const GPtrArray *lines = lines_gather(report->arena, report->image, &report->sites, 1);
    GHashTable *functions = functions_by_file(report);
    for (guint first = 0, end = 0; first < lines->len; first = end) {
        const SourceFile *file = line_at(lines, first)->position.file;
        while (end < lines->len && line_at(lines, end)->position.file == file)
            end++;
        /* genhtml stops at a file that it cannot read, such as one of the compiler's libraries. */
        const char *path = source_file_locate(report->arena, file, report->source_dirs);
        if (!path)
            continue;
        g_autofree char *absolute = g_canonicalize_filename(path, NULL);
        fprintf(out, "TN:\nSF:%s\n", text_safe(report->arena, absolute));
        write_functions(out, g_hash_table_lookup(functions, file));
        Coverage coverage = { 0 };
        for (guint i = first; i < end; i++)
            write_line(out, line_at(lines, i), &coverage);
        fprintf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\nLF:%" PRIu64 "\nLH:%" PRIu64 "\n",
                coverage.branches.total, coverage.branches.covered, coverage.lines.total,
                coverage.lines.covered);
        fputs("end_of_record\n", out);
    }
}
