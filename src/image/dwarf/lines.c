/* Merges the units' line tables into one, without the code that the linker dropped. */
#include <stdlib.h>
#include <string.h>

#include "image/dwarf/line_program.h"
#include "image/dwarf/loader.h"

typedef struct {
    uint32_t address, end;
    const SourceRow *rows;
    size_t count;
} Sequence;

typedef struct {
    DebugLoader *loader;
    GPtrArray *files;
    GHashTable *files_by_path;
    GArray *sequences;
} LineMerger;

static const SourceFile *intern_file(LineMerger *merger, const char *path, const char *folder)
{
    SourceFile *file = g_hash_table_lookup(merger->files_by_path, path);
    if (file)
        return file;
    file = ARENA_NEW(merger->loader->arena, SourceFile, 1);
    file->path = arena_strdup(merger->loader->arena, path);
    size_t length = strlen(folder);
    bool inside = length > 0 && g_str_has_prefix(path, folder) && path[length] == '/';
    file->name = inside ? file->path + length + 1 : file->path;
    const char *slash = strrchr(file->path, '/');
    file->base_name = slash ? slash + 1 : file->path;
    file->index = merger->files->len;
    g_ptr_array_add(merger->files, file);
    g_hash_table_insert(merger->files_by_path, (char *)file->path, file);
    return file;
}

/* The linker moves dropped code to address 0, where there may be real code too. Returns the end
 * of the unit's function there, or 0 if it has none. */
static uint32_t end_of_code_at_zero(const DebugLoader *loader, const DieUnit *unit)
{
    for (const Die *die = unit->root->child; die; die = die->sibling) {
        size_t count = 0;
        const AddressRange *ranges = live_ranges(loader, loader->scratch, die, &count);
        if (count > 0 && ranges[0].address == 0)
            return ranges[0].end;
    }
    return 0;
}

static Sequence make_sequence(Arena *arena, const DieUnit *unit, const LineState *states,
                              size_t count)
{
    SourceRow *rows = ARENA_NEW(arena, SourceRow, count);
    Sequence sequence = { states[0].address, states[count].address, rows, 0 };
    for (size_t i = 0; i < count; i++) {
        const LineState *state = &states[i];
        if (state->address > state[1].address)
            return (Sequence){ 0 };
        if (state->address >= sequence.end)
            continue;
        rows[sequence.count++] = (SourceRow){
            .address = state->address,
            .end = state[1].address,
            .position = { state->file < unit->file_count ? unit->files[state->file] : NULL,
                          state->line, state->column },
            .discriminator = state->discriminator,
            .is_statement = state->is_statement,
        };
    }
    return sequence;
}

static void add_sequences(LineMerger *merger, const DieUnit *unit, const GArray *states)
{
    const DebugLoader *loader = merger->loader;
    uint32_t end_at_zero = end_of_code_at_zero(loader, unit);
    guint first = 0;
    for (guint i = 0; i < states->len; i++) {
        if (!g_array_index(states, LineState, i).ends_sequence)
            continue;
        Sequence sequence = make_sequence(loader->scratch, unit,
                                          &g_array_index(states, LineState, first), i - first);
        first = i + 1;
        bool dropped = sequence.address == 0 && (end_at_zero == 0 || sequence.end < end_at_zero);
        if (sequence.count > 0 && !dropped && image_section_at(loader->image, sequence.address))
            g_array_append_val(merger->sequences, sequence);
    }
}

static bool add_unit(LineMerger *merger, DieUnit *unit)
{
    uint64_t offset = die_number(unit->root, DW_AT_stmt_list, UINT64_MAX);
    if (offset == UINT64_MAX || unit->root->tag == DW_TAG_type_unit)
        return true;
    const char *stated = die_string(unit->root, DW_AT_comp_dir);
    g_autofree char *folder = source_path_join(NULL, stated ? stated : "");
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(LineState));
    if (!line_program_decode(merger->loader->image, offset, folder,
                             &(LineProgram){ paths, states }))
        return false;
    const SourceFile **files = ARENA_NEW(merger->loader->scratch, const SourceFile *, paths->len);
    for (guint i = 0; i < paths->len; i++)
        files[i] = paths->pdata[i] ? intern_file(merger, paths->pdata[i], folder) : NULL;
    unit->files = files;
    unit->file_count = paths->len;
    add_sequences(merger, unit, states);
    return true;
}

static int compare_sequences(const void *left, const void *right)
{
    const Sequence *a = left;
    const Sequence *b = right;
    return compare_numbers((uint64_t)a->address << 32 | a->end,
                           (uint64_t)b->address << 32 | b->end);
}

static int compare_by_line(const void *left, const void *right)
{
    const SourceRow *a = *(const SourceRow *const *)left;
    const SourceRow *b = *(const SourceRow *const *)right;
    int order = compare_numbers(source_line_key(a->position), source_line_key(b->position));
    return order != 0 ? order : (a > b) - (a < b);
}

/* Of sequences that overlap, as after identical functions are folded, the first is kept. */
static void store_rows(DebugLoader *loader, GArray *sequences)
{
    g_array_sort(sequences, compare_sequences);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(SourceRow));
    uint32_t covered_to = 0;
    for (guint i = 0; i < sequences->len; i++) {
        const Sequence *sequence = &g_array_index(sequences, Sequence, i);
        if (sequence->address < covered_to)
            continue;
        g_array_append_vals(rows, sequence->rows, (guint)sequence->count);
        covered_to = sequence->end;
    }
    ImageDebug *debug = &loader->debug;
    debug->rows = arena_take_array(loader->arena, rows, &debug->row_count);
    const SourceRow **by_line = ARENA_NEW(loader->arena, const SourceRow *, debug->row_count);
    for (size_t i = 0; i < debug->row_count; i++)
        by_line[i] = &debug->rows[i];
    qsort(by_line, debug->row_count, sizeof(const SourceRow *), compare_by_line);
    debug->rows_by_line = by_line;
}

const char *lines_load(DebugLoader *loader)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) files_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) sequences = g_array_new(FALSE, FALSE, sizeof(Sequence));
    LineMerger merger = { loader, files, files_by_path, sequences };
    for (size_t i = 0; i < loader->tree.unit_count; i++)
        if (!add_unit(&merger, loader->tree.units[i]))
            return "a line table is damaged";
    loader->debug.files = ARENA_COPY(loader->arena, const SourceFile *, files->pdata, files->len);
    loader->debug.file_count = files->len;
    store_rows(loader, sequences);
    return NULL;
}
