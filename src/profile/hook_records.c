#include "profile/hook_records.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "profile/dumps.h"

#define CHECK_LAYOUT "dump only the records that were written, and check --layout"

typedef struct {
    Arena *arena;
    const HookLayout *layout;
    const SymbolList *symbols;
    Diag *diag;
    HookRecords *result;
    GArray *records;
} Reader;

static DiagPlace place_of(const Reader *reader, uint32_t line)
{
    return (DiagPlace){ reader->result->path, line };
}

static bool find_kind(const Reader *reader, uint64_t code, HookRecord *record)
{
    for (record->kind = 0; record->kind < HOOK_KIND_COUNT; record->kind++)
        if (reader->layout->codes[record->kind] == code)
            return true;
    diag_add(reader->diag, DIAG_BAD_INPUT, place_of(reader, record->line), CHECK_LAYOUT,
             "record %u is of the unknown kind %#" PRIx64, reader->records->len + 1, code);
    return false;
}

/* ---- Memory dumps ---- */

static uint64_t field_value(const HookLayout *layout, const uint8_t *record, HookField field)
{
    uint32_t bytes = layout->fields[field].bytes;
    uint64_t value = 0;
    for (uint32_t i = 0; i < bytes; i++)
        value = value << 8 |
                record[layout->fields[field].offset + (layout->big_endian ? i : bytes - 1 - i)];
    return value;
}

/* `lines` has the line of each word of a dump in text, or is NULL. */
static bool read_memory(Reader *reader, const uint8_t *bytes, size_t size, const uint32_t *lines)
{
    const HookLayout *layout = reader->layout;
    size_t used = size;
    while (used > 0 && bytes[used - 1] == 0)
        used--;
    reader->result->has_kinds = layout->fields[FIELD_KIND].bytes > 0;
    reader->result->timer_bits = 8 * layout->fields[FIELD_TIME].bytes;
    size_t at = 0;
    for (; at < used && at + layout->record_bytes <= size; at += layout->record_bytes) {
        HookRecord record = {
            .line = lines ? lines[at / 4] : 0,
            .function = field_value(layout, bytes + at, FIELD_FUNCTION),
            .site = field_value(layout, bytes + at, FIELD_SITE),
            .time = field_value(layout, bytes + at, FIELD_TIME),
        };
        if (reader->result->has_kinds &&
            !find_kind(reader, field_value(layout, bytes + at, FIELD_KIND), &record))
            return false;
        g_array_append_val(reader->records, record);
    }
    if (at < used)
        diag_add(reader->diag, DIAG_WARNING, place_of(reader, 0), CHECK_LAYOUT,
                 "the dump ends inside a record of %" PRIu32 " bytes, which is left out",
                 layout->record_bytes);
    return true;
}

/* ---- CSV ---- */

static const char *const *const column_titles[FIELD_COUNT] = {
    [FIELD_KIND] = (const char *const[]){ "kind", "event", "type", "mode", NULL },
    [FIELD_FUNCTION] = (const char *const[]){ "function", "address", "name", "func", NULL },
    [FIELD_SITE] = (const char *const[]){ "site", "call_site", "previous", NULL },
    [FIELD_TIME] = (const char *const[]){ "time", "timestamp", "cycles", "cycle", "ticks", NULL },
};

typedef struct {
    size_t columns[FIELD_COUNT];
    unsigned address_base;
    GHashTable *named; /* to a ListedSymbol, or to NULL where several have the name */
} Csv;

static bool refuse_field(const Reader *reader, const TextRow *row, const char *text,
                         const char *expected, const char *remedy)
{
    diag_add(reader->diag, DIAG_BAD_INPUT, place_of(reader, row->line), remedy, "'%s' is not %s",
             text, expected);
    return false;
}

static bool read_kind(const Reader *reader, const TextRow *row, const char *text,
                      HookRecord *record)
{
    static const struct {
        const char *word;
        HookKind kind;
    } words[] = {
        { "entry", HOOK_ENTRY }, { "enter", HOOK_ENTRY }, { "call", HOOK_ENTRY },
        { "exit", HOOK_EXIT },   { "leave", HOOK_EXIT },  { "return", HOOK_EXIT },
        { "task", HOOK_TASK },   { "switch", HOOK_TASK }, { "calibration", HOOK_CALIBRATION },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        record->kind = words[i].kind;
        if (g_ascii_strcasecmp(text, words[i].word) == 0)
            return true;
    }
    uint64_t code = 0;
    if (rows_number(text, 10, &code))
        return find_kind(reader, code, record);
    return refuse_field(reader, row, text, "a kind of record",
                        "write entry, exit or task, or name the columns in a heading");
}

static bool read_row(Reader *reader, const Csv *csv, const TextRow *row)
{
    HookRecord record = { .line = row->line };
    if (reader->result->has_kinds &&
        !read_kind(reader, row, row_field(row, csv->columns[FIELD_KIND]), &record))
        return false;

    const char *function = row_field(row, csv->columns[FIELD_FUNCTION]);
    const ListedSymbol *named = g_hash_table_lookup(csv->named, function);
    if (named)
        record.function = named->address;
    else if (!rows_number(function, csv->address_base, &record.function))
        return refuse_field(reader, row, function, "an address or the name of just one function",
                            "write the address, as in 0x8100, and check the file of symbols");

    const char *site = row_field(row, csv->columns[FIELD_SITE]);
    if (record.kind >= HOOK_CALIBRATION && *site &&
        !rows_number(site, csv->address_base, &record.site))
        return refuse_field(reader, row, site, "a number", "write it as in 0x8100");

    const char *time = row_field(row, csv->columns[FIELD_TIME]);
    if (!rows_number(time, 10, &record.time))
        return refuse_field(
            reader, row, time, "a whole number of ticks",
            "write the timer's value in full and with no separators, as in 12000 or 0x2ee0");
    if (record.time > UINT32_MAX)
        reader->result->timer_bits = 64;
    g_array_append_val(reader->records, record);
    return true;
}

static bool read_csv(Reader *reader, TextRows *rows)
{
    const HookLayout *layout = reader->layout;
    const TextRow *heading = rows_take_heading(rows, column_titles[FIELD_FUNCTION]);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    Csv csv = { .named = named };
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        size_t by_layout = layout->fields[i].bytes ? layout->fields[i].column : ROWS_NO_COLUMN;
        csv.columns[i] = heading ? row_find_column(heading, column_titles[i]) : by_layout;
    }
    if (heading && csv.columns[FIELD_TIME] == ROWS_NO_COLUMN) {
        diag_add(reader->diag, DIAG_BAD_INPUT, place_of(reader, heading->line),
                 "name the columns kind, function and time", "no column here is named 'time'");
        return false;
    }
    for (size_t i = 0; i < reader->symbols->count; i++) {
        const ListedSymbol *symbol = &reader->symbols->symbols[i];
        bool known = g_hash_table_contains(named, symbol->name);
        g_hash_table_insert(named, (gpointer)symbol->name, known ? NULL : (gpointer)symbol);
    }
    csv.address_base =
        rows_address_base(rows, csv.columns[FIELD_FUNCTION], reader->symbols, reader->diag);
    reader->result->has_kinds = csv.columns[FIELD_KIND] != ROWS_NO_COLUMN;
    reader->result->timer_bits = 8 * layout->fields[FIELD_TIME].bytes;
    for (size_t i = 0; csv.address_base && i < rows->count; i++)
        if (!read_row(reader, &csv, &rows->rows[i]))
            return false;
    return csv.address_base != 0;
}

static bool read_any(Reader *reader, const char *bytes, size_t size)
{
    const char *text = file_decode(reader->arena, bytes, size);
    if (!text)
        return read_memory(reader, (const uint8_t *)bytes, size, NULL);
    TextRows rows;
    if (!rows_split(reader->arena, reader->result->path, text, &rows, reader->diag))
        return false;
    MemoryDump dump;
    DumpStatus status =
        dump_read(reader->arena, text, &rows, reader->layout->big_endian, &dump, reader->diag);
    if (status == DUMP_ABSENT)
        return read_csv(reader, &rows);
    return status == DUMP_READ && read_memory(reader, dump.bytes->data, dump.bytes->len,
                                              (const uint32_t *)(const void *)dump.lines->data);
}

bool hook_records_read(Arena *arena, const char *path, const HookLayout *layout,
                       const SymbolList *symbols, HookRecords *records, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, ROWS_MAX_FILE_BYTES, &size, diag);
    if (!bytes)
        return false;
    *records = (HookRecords){ .path = path };
    GArray *found = g_array_new(FALSE, FALSE, sizeof(HookRecord));
    Reader reader = { scratch, layout, symbols, diag, records, found };
    bool valid = read_any(&reader, bytes, size);
    records->records = arena_take_array(arena, found, &records->count);
    if (layout->timer_bits > 0)
        records->timer_bits = layout->timer_bits;
    return valid;
}
