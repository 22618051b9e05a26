/* The views of where in the code, and on which data, things happened. */
#include <inttypes.h>

#include "base/count.h"
#include "image/place.h"
#include "profile/lines.h"
#include "report/profile_parts.h"
#include "report/text.h"

enum { MAX_SOURCE_CHARACTERS = 60 };

static const char *function_name_at(const ProfileReport *report, uint64_t address)
{
    return profile_function_info(report, profile_function_at(report, address)).name;
}

static const char *disassembly(const ProfileReport *report, const CodeSite *site)
{
    if (site->insn.bytes == 0)
        return "(not in the ELF)";
    g_autoptr(GString) text = g_string_new(NULL);
    report->isa->disassemble(&site->insn, text);
    return arena_strdup(report->arena, text->str);
}

static void add_source_columns(Table *table)
{
    table_add_column(table, (TableColumn){ NULL, "Source" });
    table_add_column(table, (TableColumn){ "source", NULL });
}

static void add_source(const ProfileReport *report, Table *table, SourcePosition position)
{
    const char *source = source_text_line(report->sources, position);
    g_autofree char *valid = source ? g_utf8_make_valid(source, -1) : NULL;
    if (valid && g_utf8_strlen(valid, -1) > MAX_SOURCE_CHARACTERS)
        g_strlcpy(g_utf8_offset_to_pointer(valid, MAX_SOURCE_CHARACTERS - 3), "...", sizeof "...");
    table_text(table, valid);
    table_text(table, source);
}

ProfileView profile_lines_view(const ProfileReport *report)
{
    static const TableColumn columns[] = { TABLE_POSITION_COLUMNS("Line"),
                                           { "function", NULL },
                                           { "runs", "Runs" } };
    Table *table = TABLE_NEW(report->arena, columns);
    profile_add_metric_columns(report, table);
    add_source_columns(table);
    const GPtrArray *lines =
        lines_gather(report->arena, report->image, &report->sites, report->info->metric_count);
    uint64_t unplaced[TRACE_MAX_METRICS];
    memcpy(unplaced, report->totals, sizeof unplaced);
    for (guint i = 0; i < lines->len; i++) {
        const LineSite *line = g_ptr_array_index(lines, i);
        if (line->runs == 0 && line->spent[0] == 0)
            continue;
        uint32_t address = ((const CodeSite *)g_ptr_array_index(line->code, 0))->insn.address;
        const SourceInstance *instance = image_instance_at(report->image, address);
        table_position(table, line->position);
        table_text(table, instance ? instance->name : function_name_at(report, address));
        table_count(table, line->runs);
        profile_add_metrics(report, table, line->spent);
        add_source(report, table, line->position);
        for (size_t k = 0; k < report->info->metric_count; k++)
            unplaced[k] -= line->spent[k];
    }
    if (unplaced[0] > 0) {
        table_text(table, "(no line)");
        for (size_t column = 1; column < G_N_ELEMENTS(columns); column++)
            table_none(table);
        profile_add_metrics(report, table, unplaced);
        add_source(report, table, (SourcePosition){ 0 });
    }
    table_sort(table, profile_metric_key(report, 0));
    return (ProfileView){ { { "lines", "Source lines, with stall cycles by cause", table, 0 } } };
}

/* ---- Instructions ---- */

static int by_falling_cost(const void *left, const void *right)
{
    uint64_t a = ((const CodeGroup *)left)->spent;
    uint64_t b = ((const CodeGroup *)right)->spent;
    return (a < b) - (a > b);
}

const GArray *profile_code_groups(const ProfileReport *report)
{
    GArray *groups = arena_array(report->arena, sizeof(CodeGroup));
    uint64_t function = 0;
    for (size_t i = 0; i < report->sites.code_count; i++) {
        const CodeSite *site = report->sites.code[i];
        uint64_t holder = profile_function_at(report, site->insn.address).function;
        if (i == 0 || holder != function)
            g_array_append_vals(groups, &(CodeGroup){ .first = i }, 1);
        function = holder;
        CodeGroup *group = &g_array_index(groups, CodeGroup, groups->len - 1);
        group->end = i + 1;
        group->spent += site->spent[report->shown[0]];
    }
    g_array_sort(groups, by_falling_cost);
    return groups;
}

static void add_instruction_columns(Table *table)
{
    static const TableColumn columns[] = { { "address", NULL },
                                           { "place", "Place" },
                                           { "instruction", "Instruction" } };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        table_add_column(table, columns[i]);
}

static void add_instruction(const ProfileReport *report, Table *table, uint32_t address,
                            const char *text)
{
    table_address(table, address);
    table_text(table, image_address_name(report->image, report->arena, address));
    table_text(table, text);
}

ProfileView profile_code_view(const ProfileReport *report)
{
    static const TableColumn last_columns[] = { TABLE_POSITION_COLUMNS(NULL), { NULL, "Source" } };
    Table *table = table_new(report->arena, NULL, 0);
    add_instruction_columns(table);
    table_add_column(table, (TableColumn){ "runs", "Runs" });
    profile_add_metric_columns(report, table);
    for (size_t i = 0; i < G_N_ELEMENTS(last_columns); i++)
        table_add_column(table, last_columns[i]);

    const GArray *groups = profile_code_groups(report);
    SourcePosition shown = { 0 };
    for (guint g = 0; g < groups->len; g++) {
        const CodeGroup *group = &g_array_index(groups, CodeGroup, g);
        for (size_t i = group->first; i < group->end; i++) {
            const CodeSite *site = report->sites.code[i];
            if (site->runs == 0 && site->spent[0] == 0)
                continue;
            SourcePosition position = image_position_at(report->image, site->insn.address);
            add_instruction(report, table, site->insn.address, disassembly(report, site));
            table_count(table, site->runs);
            profile_add_metrics(report, table, site->spent);
            table_position(table, position);
            const char *source = source_text_line(report->sources, position);
            if (position.line == 0 || (position.file == shown.file && position.line == shown.line))
                table_none(table);
            else
                table_printf(table, "%s:%" PRIu32 "  %.*s", position.file->base_name, position.line,
                             MAX_SOURCE_CHARACTERS, source ? source : "");
            shown = position;
        }
    }
    const char *heading = "Code that ran, the costliest function first, with stall cycles by cause";
    return (ProfileView){ { { "code", heading, table, 0 } } };
}

ProfileView profile_listing_view(const ProfileReport *report)
{
    Table *table = table_new(report->arena, &(TableColumn){ "retired", "Retired" }, 1);
    add_instruction_columns(table);
    for (size_t i = 0; i < report->shown_count; i++)
        table_add_column(
            table, (TableColumn){ profile_metric_key(report, i), profile_metric_title(report, i) });
    table_add_column(table, (TableColumn){ NULL, "Line" });
    table_add_column(table, (TableColumn){ "file", NULL });
    table_add_column(table, (TableColumn){ "line", NULL });
    for (guint i = 0; i < report->listing.rows->len; i++) {
        const ListingRow *row = g_ptr_array_index(report->listing.rows, i);
        table_count(table, row->time);
        add_instruction(report, table, row->address,
                        row->is_pause
                            ? "(exception or sleep)"
                            : disassembly(report, sites_find(&report->sites, row->address)));
        for (size_t k = 0; k < report->shown_count; k++)
            table_sparse_count(table, row->spent[report->shown[k]]);
        table_position(table, image_position_at(report->image, row->address));
    }
    const char *heading = "Instructions as they ran, with stall cycles by cause";
    return (ProfileView){ { { "listing", heading, table, report->listing.seen } } };
}

/* ---- Data ---- */

ProfileView profile_data_view(const ProfileReport *report)
{
    static const TableColumn columns[] = {
        { "name", "Object" },
        { "address", NULL },
        { "size", "Bytes" },
        { "reads", "Reads" },
        { "writes", "Writes" },
        { "read_misses", "Read misses" },
        { "write_misses", "Write misses" },
        { "miss_rate", "Miss rate" },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    profile_add_metric_columns(report, table);
    for (size_t i = 0; i < report->sites.data_count; i++) {
        const DataSite *site = report->sites.data[i];
        if (site->symbol) {
            table_text(table,
                       image_unique_name(report->image, report->arena, site->symbol->address));
            table_address(table, site->symbol->address);
            table_count(table, site->symbol->size);
        } else {
            table_text(table, site->name);
            table_none(table);
            table_none(table);
        }
        table_count(table, site->reads);
        table_count(table, site->writes);
        table_sparse_count(table, site->read_misses);
        table_sparse_count(table, site->write_misses);
        table_share(table, (double)(site->read_misses + site->write_misses),
                    (double)(site->reads + site->writes));
        profile_add_metrics(report, table, site->spent);
    }
    table_sort(table, profile_metric_key(report, 0));
    table_sort(table, "read_misses");
    const char *heading = "Data objects, with what the instructions that access them take";
    return (ProfileView){ { { "data", heading, table, 0 } } };
}

/* ---- Samples ---- */

typedef struct {
    uint64_t address; /* of one of its samples */
    SourcePosition position;
    uint64_t count;
} SampleGroup;

/* By function and, if `by_line`, by line or failing that by address. */
static GPtrArray *group_samples(const ProfileReport *report, bool by_line)
{
    GPtrArray *groups = arena_ptr_array(report->arena);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < report->samples.count; i++) {
        const Sample *sample = report->samples.items[i];
        SourcePosition position = { 0 };
        if (by_line && report->image && sample->address <= UINT32_MAX)
            position = place_position(report->image, (uint32_t)sample->address);
        uint64_t line = position.line > 0 || !by_line ? position.line : sample->address;
        char *key = g_strdup_printf("%" PRIx64 " %p %" PRIx64,
                                    profile_function_at(report, sample->address).function,
                                    (const void *)position.file, line);
        SampleGroup *group = g_hash_table_lookup(known, key);
        if (!group) {
            group = ARENA_NEW(report->arena, SampleGroup, 1);
            *group = (SampleGroup){ sample->address, position, 0 };
            g_ptr_array_add(groups, group);
        }
        g_hash_table_replace(known, key, group);
        group->count = count_add(group->count, sample->count);
    }
    return groups;
}

static Table *sample_table(const ProfileReport *report, bool by_line)
{
    static const TableColumn columns[] = {
        { "samples", "Samples" },       { "share", "Share" },     { "function", "Function" },
        TABLE_POSITION_COLUMNS("Line"), { "address", "Address" },
    };
    Table *table = table_new(report->arena, columns, by_line ? G_N_ELEMENTS(columns) : 3);
    if (by_line)
        add_source_columns(table);
    const GPtrArray *groups = group_samples(report, by_line);
    for (guint i = 0; i < groups->len; i++) {
        const SampleGroup *group = g_ptr_array_index(groups, i);
        table_count(table, group->count);
        table_share(table, (double)group->count, (double)report->samples.total);
        table_text(table, function_name_at(report, group->address));
        if (!by_line)
            continue;
        table_position(table, group->position);
        if (group->position.line > 0 || group->address == SAMPLE_ASLEEP)
            table_none(table);
        else
            table_address(table, group->address);
        add_source(report, table, group->position);
    }
    table_sort(table, "samples");
    return table;
}

ProfileView profile_samples_view(const ProfileReport *report)
{
    const char *heading = "Samples by line";
    if (report->sample_period > 0)
        heading = arena_printf(report->arena, "Samples by line, one for every %s of %s",
                               text_count(report->arena, report->sample_period),
                               profile_metric_key(report, 0));
    return (ProfileView){ {
        { "lines", heading, sample_table(report, true), 0 },
        { "functions", "Samples by function", sample_table(report, false), 0 },
    } };
}
