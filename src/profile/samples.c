#include "profile/samples.h"

#include <inttypes.h>

#include "base/count.h"
#include "base/file.h"
#include "profile/rows.h"
#include "profile/swo.h"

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

/* What GDB prints for `p $pc` and `info registers pc`, and OpenOCD for `reg pc` and `mdw` of the
 * DWT's PCSR. False if there is no such line. */
static bool read_console(Sampler *sampler, const char *text, const SymbolList *symbols)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "^[ \\t]*(?:(?:\\$\\d+ = (?:\\(.*\\) )?|pc(?: \\(/32\\):)?[ \\t]+)0x|"
        "(?:0x)?e000101c(?::| =)[ \\t]+(?:0x)?)([[:xdigit:]]{1,16})\\b",
        G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        add_samples(sampler, g_ascii_strtoull(digits, NULL, 16) & ~(uint64_t)symbols->thumb, 1);
    }
    return sampler->samples->count > 0;
}

static bool read_swo(Sampler *sampler, SwoStream stream, const char *path,
                     const SymbolList *symbols, Diag *diag)
{
    uint64_t placed = 0;
    for (SwoSample sample; swo_next_sample(&stream, &sample);) {
        add_samples(sampler, sample.asleep ? SAMPLE_ASLEEP : sample.pc & ~UINT32_C(1), 1);
        placed += sample.asleep ? sample.pc == 0 : symbol_list_at(symbols, sample.pc) != NULL;
    }
    if (2 * placed <= sampler->samples->total) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "check the symbols and the baud rate, and turn the TPIU's formatter off",
                 "this is not text, and as a capture of SWO only %" PRIu64 " of its %" PRIu64
                 " samples lie in functions",
                 placed, sampler->samples->total);
        return false;
    }
    if (stream.overflows > 0)
        diag_add(diag, DIAG_WARNING, (DiagPlace){ path, 0 },
                 "sample less often, or raise the baud rate",
                 "the trace unit lost packets in %" PRIu64 " place%s", stream.overflows,
                 stream.overflows == 1 ? "" : "s");
    return true;
}

static bool read_any(Sampler *sampler, const char *path, const SymbolList *symbols, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, ROWS_MAX_FILE_BYTES, &size, diag);
    if (!bytes)
        return false;
    const uint8_t *start = (const uint8_t *)bytes;
    const char *text = file_decode(scratch, bytes, size);
    if (!text || swo_has_sample_header(text, strlen(text)))
        return read_swo(sampler, (SwoStream){ start, start + size, 0 }, path, symbols, diag);
    TextRows rows;
    return rows_split(scratch, path, text, &rows, diag) &&
           (read_console(sampler, text, symbols) || read_rows(sampler, &rows, symbols, diag));
}

bool samples_read(Arena *arena, const char *path, const SymbolList *symbols, Samples *samples,
                  Diag *diag)
{
    if (!read_any((Sampler *)samples_sink(arena, 0, 1, samples), path, symbols, diag))
        return false;
    for (size_t i = 0; i < samples->count; i++)
        if (symbol_list_at(symbols, samples->items[i]->address))
            return true;
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
             "check that the symbols are of the program that ran", "no sample lies in a function");
    return false;
}
