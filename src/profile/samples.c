#include "profile/samples.h"

#include "base/count.h"
#include "base/file.h"
#include "profile/rows.h"

typedef struct {
    TraceSink sink;
    Arena *arena;
    size_t metric;
    uint64_t period, counted;
    GHashTable *by_address;
    GPtrArray *items;
    Samples *samples;
} Sampler;

static void add_samples(Sampler *sampler, uint64_t address, uint64_t count)
{
    Sample *sample = g_hash_table_lookup(sampler->by_address, &address);
    if (!sample) {
        sample = ARENA_NEW(sampler->arena, Sample, 1);
        sample->address = address;
        g_hash_table_insert(sampler->by_address, &sample->address, sample);
        g_ptr_array_add(sampler->items, sample);
    }
    sample->count = count_add(sample->count, count);
    *sampler->samples = (Samples){ (const Sample *const *)sampler->items->pdata,
                                   sampler->items->len, count_add(sampler->samples->total, count) };
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Sampler *sampler = (Sampler *)sink;
    if (sampler->counted + event->spent[sampler->metric] >= sampler->period &&
        trace_expand(sink, event))
        return;
    sampler->counted += event->spent[sampler->metric];
    if (event->kind == TRACE_CODE && sampler->counted >= sampler->period) {
        add_samples(sampler, event->code.address, sampler->counted / sampler->period);
        sampler->counted %= sampler->period;
    }
}

TraceSink *samples_sink(Arena *arena, size_t metric, uint64_t period, Samples *samples)
{
    Sampler *sampler = ARENA_NEW(arena, Sampler, 1);
    *sampler = (Sampler){
        .sink = { take },
        .arena = arena,
        .metric = metric,
        .period = period,
        .by_address = arena_hash_table(arena, g_int64_hash, g_int64_equal),
        .items = arena_ptr_array(arena),
        .samples = samples,
    };
    *samples = (Samples){ 0 };
    return &sampler->sink;
}

static bool read_rows(Sampler *sampler, TextRows *rows, const SymbolList *symbols, Diag *diag)
{
    static const char *const address_titles[] = { "pc", "address", NULL };
    static const char *const count_titles[] = { "count", "samples", "hits", NULL };
    const TextRow *heading = rows_take_heading(rows, address_titles);
    size_t address_column = heading ? row_find_column(heading, address_titles) : 0;
    size_t count_column = heading ? row_find_column(heading, count_titles) : ROWS_NO_COLUMN;
    bool counted = false; /* A title such as "PC samples" names a column that no row has. */
    for (size_t i = 0; i < rows->count; i++)
        counted |= count_column < rows->rows[i].field_count;
    unsigned base = rows_address_base(rows, address_column, symbols, diag);
    for (size_t i = 0; base && i < rows->count; i++) {
        const TextRow *row = &rows->rows[i];
        uint64_t address = 0;
        uint64_t count = 1;
        const char *trouble = NULL;
        if (!heading && row->field_count > 1)
            trouble = "has several columns, and no heading says what they are";
        else if (!rows_number(row_field(row, address_column), base, &address))
            trouble = "has no address";
        else if (counted && !rows_number(row_field(row, count_column), 10, &count))
            trouble = "has no count that is a plain whole number";
        if (trouble) {
            diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ rows->path, row->line },
                     "give an address on each line, or name the columns pc and count in a heading",
                     "this line %s", trouble);
            return false;
        }
        add_samples(sampler, symbols->thumb ? address & ~UINT64_C(1) : address, count);
    }
    return base != 0;
}

bool samples_read(Arena *arena, const char *path, const SymbolList *symbols, Samples *samples,
                  Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, ROWS_MAX_FILE_BYTES, &size, diag);
    TextRows rows;
    if (!bytes || !rows_split(scratch, path, bytes, size, &rows, diag) ||
        !read_rows((Sampler *)samples_sink(arena, 0, 1, samples), &rows, symbols, diag))
        return false;
    for (size_t i = 0; i < samples->count; i++)
        if (symbol_list_at(symbols, samples->items[i]->address))
            return true;
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
             "check that the symbols are of the program that ran", "no sample lies in a function");
    return false;
}
