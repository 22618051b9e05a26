#include "report/cache.h"

#include "cachemodel/cachemodel.h"
#include "report/place.h"
#include "report/text.h"

enum { CLASS_NAMES = CACHE_UNKNOWN + 1 };

/* One access of one instruction in one cache, over all its contexts; or a whole source line's. */
typedef struct {
    uint32_t address; /* of the instruction */
    uint32_t fetched; /* the address that a fetch reads */
    uint8_t kind, slot;
    AccessPurpose purpose;
    SourcePosition position;
    CacheClass cache_class;
    bool writes_around;
    uint64_t min_misses, max_misses;
} Row;

typedef struct {
    Arena *arena;
    const Image *image;
    const Target *target;
    const BoundResult *bound;
    uint32_t cache;
    GArray *accesses, *lines; /* of Row */
} CacheReport;

static int compare_words(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static gint compare_accesses(gconstpointer left, gconstpointer right)
{
    const Row *a = left;
    const Row *b = right;
    int order = compare_words(a->address, b->address);
    order = order ? order : compare_words(a->kind, b->kind);
    order = order ? order : compare_words(a->slot, b->slot);
    return order ? order : compare_words(a->fetched, b->fetched);
}

/* Code without a line stays apart, instruction by instruction. */
static gint compare_lines(gconstpointer left, gconstpointer right)
{
    const Row *a = left;
    const Row *b = right;
    if (!a->position.file || !b->position.file)
        return a->position.file != b->position.file ? (a->position.file ? -1 : 1)
                                                    : compare_words(a->address, b->address);
    const int order = compare_words(a->position.file->index, b->position.file->index);
    return order ? order : compare_words(a->position.line, b->position.line);
}

/* What always hits in one place and first misses in another still misses only at first. */
static CacheClass classes_joined(CacheClass a, CacheClass b)
{
    if (a == b)
        return a;
    return MIN(a, b) == CACHE_ALWAYS_HIT && MAX(a, b) == CACHE_FIRST_MISS ? CACHE_FIRST_MISS
                                                                          : CACHE_UNKNOWN;
}

/* No row fills lines more often than `most`, the bound on the whole cache. */
static void merge_rows(GArray *rows, GCompareFunc compare, uint64_t most)
{
    g_array_sort(rows, compare);
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        Row *last = kept ? &g_array_index(rows, Row, kept - 1) : NULL;
        if (last && compare(last, row) == 0) {
            last->cache_class = classes_joined(last->cache_class, row->cache_class);
            last->writes_around |= row->writes_around;
            last->min_misses = count_add(last->min_misses, row->min_misses);
            last->max_misses = count_add(last->max_misses, row->max_misses);
        } else {
            g_array_index(rows, Row, kept++) = *row;
        }
    }
    g_array_set_size(rows, kept);
    for (Row *row = (Row *)(void *)rows->data; kept > 0; row++, kept--)
        if (!row->writes_around)
            row->max_misses = MIN(row->max_misses, most);
}

static void add_site(const CacheReport *report, size_t index)
{
    const Site *site = &report->bound->caches->table.sites[index];
    const CacheAccess *access = &report->bound->caches->accesses[index];
    const Port port = site->kind == ASK_FETCH ? PORT_CODE : PORT_DATA;
    for (uint32_t level = 0; level < report->target->cache_levels[port]; level++) {
        const CacheVerdict *verdict = &access->levels[level];
        if (report->target->cache_path[port][level] != report->cache ||
            verdict->cache_class == CACHE_NOT_REACHED)
            continue;
        const Row row = {
            .address = site_insn(report->bound->flow, site)->address,
            .fetched = site->kind == ASK_FETCH ? site->address : 0,
            .kind = site->kind,
            .slot = site->slot,
            .purpose = access->purpose,
            .cache_class = verdict->cache_class,
            .writes_around = access_writes_around(report->target, site->kind, level),
            .min_misses = verdict->min_misses,
            .max_misses = verdict->max_misses,
        };
        g_array_append_val(report->accesses, row);
    }
}

static uint64_t most_misses(const BoundResult *bound, uint32_t cache)
{
    return cache < bound->event_count ? bound->events[cache].max : COUNT_UNBOUNDED;
}

static CacheReport gather(Arena *arena, const Image *image, const Target *target,
                          const BoundResult *bound, uint32_t cache)
{
    const GDestroyNotify free_array = (GDestroyNotify)g_array_unref;
    CacheReport report = { arena, image, target, bound, cache, NULL, NULL };
    report.accesses = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Row)), free_array);
    for (size_t i = 0; i < bound->caches->table.site_count; i++)
        add_site(&report, i);
    const uint64_t most = most_misses(bound, cache);
    merge_rows(report.accesses, compare_accesses, most);
    for (guint i = 0; i < report.accesses->len; i++) {
        Row *row = &g_array_index(report.accesses, Row, i);
        row->position = place_position(image, row->address);
    }
    report.lines = arena_adopt(arena, g_array_copy(report.accesses), free_array);
    merge_rows(report.lines, compare_lines, most);
    return report;
}

static const char *access_name(const Row *row)
{
    static const char *const fetches[] = { "fetch", "wrong-path-fetch", "replayed-fetch",
                                           "prefetch" };
    if (row->kind == ASK_FETCH)
        return fetches[row->purpose];
    return row->kind == ASK_LOAD ? "load" : "store";
}

static void add_verdict(Table *table, const Row *row)
{
    table_text(table, cache_class_name(row->cache_class));
    table_count(table, row->min_misses);
    table_count(table, row->max_misses);
}

/* Fetches that always hit are most of all accesses, and are only counted. */
static Table *access_table(const CacheReport *report)
{
    static const TableColumn columns[] = {
        { "address", NULL }, TABLE_POSITION_COLUMNS(NULL), { "access", NULL },
        { "class", NULL },   { "min_misses", NULL },       { "max_misses", NULL },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    for (guint i = 0; i < report->accesses->len; i++) {
        const Row *row = &g_array_index(report->accesses, Row, i);
        if (row->kind == ASK_FETCH && row->cache_class == CACHE_ALWAYS_HIT)
            continue;
        table_address(table, row->address);
        table_position(table, row->position);
        table_text(table, access_name(row));
        add_verdict(table, row);
    }
    return table;
}

static Table *line_table(const CacheReport *report, bool hits_too)
{
    static const TableColumn columns[] = {
        TABLE_POSITION_COLUMNS("Line"), { NULL, "Code" },
        { "class", "Class" },           { "min_misses", "Misses, at least" },
        { "max_misses", "At most" },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    for (guint i = 0; i < report->lines->len; i++) {
        const Row *row = &g_array_index(report->lines, Row, i);
        if (hits_too ? !row->position.file : row->max_misses == 0)
            continue;
        table_position(table, row->position);
        table_text(table, image_address_name(report->image, report->arena, row->address));
        add_verdict(table, row);
    }
    return table;
}

static const char *party_name(Arena *arena, CacheParty party)
{
    if (party.kind == PARTY_FLUSH || party.kind == PARTY_WRONG_PATH_FLUSH)
        return arena_printf(arena, "(%sflush%s%s)", party.kind == PARTY_FLUSH ? "" : "wrong-path ",
                            party.symbol ? " in " : "", party.symbol ? party.symbol->name : "");
    if (party.kind == PARTY_SYMBOL)
        return party.symbol->name;
    return party.kind == PARTY_STACK ? "(stack)" : "(unknown)";
}

static Table *conflict_table(const CacheReport *report)
{
    static const TableColumn columns[] = {
        { "evicted", "Evicted" },
        { "by", "By" },
        { "misses", "Possible misses" },
    };
    const CacheModel *caches = report->bound->caches;
    Table *table = TABLE_NEW(report->arena, columns);
    for (const CacheConflict *conflict = caches->conflicts;
         conflict < caches->conflicts + caches->conflict_count; conflict++) {
        if (conflict->cache != report->cache)
            continue;
        table_text(table, party_name(report->arena, conflict->victim));
        table_text(table, party_name(report->arena, conflict->evictor));
        table_count(table, MIN(conflict->misses, most_misses(report->bound, report->cache)));
    }
    return table;
}

static void count_classes(const CacheReport *report, uint64_t counts[CLASS_NAMES])
{
    memset(counts, 0, CLASS_NAMES * sizeof *counts);
    for (guint i = 0; i < report->accesses->len; i++)
        counts[g_array_index(report->accesses, Row, i).cache_class]++;
}

static const char *heading_of(const CacheReport *report)
{
    uint64_t counts[CLASS_NAMES];
    count_classes(report, counts);
    g_autoptr(GString) text = g_string_new("Accesses to ");
    g_string_append(text, report->target->caches[report->cache].name);
    const char *separator = ": ";
    for (CacheClass each = CACHE_ALWAYS_HIT; each <= CACHE_UNKNOWN; each++) {
        if (counts[each] == 0)
            continue;
        g_string_append_printf(text, "%s%s %s", separator, text_count(report->arena, counts[each]),
                               cache_class_name(each));
        separator = ", ";
    }
    return arena_printf(report->arena, "%s%s", text->str, report->accesses->len ? "" : ": none");
}

CacheTables report_cache_tables(Arena *arena, const Image *image, const Target *target,
                                const BoundResult *bound, uint32_t cache)
{
    const CacheReport report = gather(arena, image, target, bound, cache);
    CacheTables tables = { heading_of(&report), line_table(&report, false),
                           conflict_table(&report) };
    table_sort(tables.lines, "max_misses");
    return tables;
}

bool report_cache_text(FILE *out, const Image *image, const Target *target,
                       const BoundResult *bound, size_t max_rows)
{
    bool shortened = false;
    for (uint32_t cache = 0; cache < target->cache_count; cache++) {
        g_autoptr(Arena) arena = arena_new();
        const CacheTables parts = report_cache_tables(arena, image, target, bound, cache);
        const Table *tables[] = { parts.lines, parts.conflicts };
        text_print(out, "\n%s\n", parts.heading);
        for (size_t i = 0; i < G_N_ELEMENTS(tables) && table_row_count(tables[i]) > 0; i++) {
            text_print(out, "%s", i > 0 ? "\n" : "");
            table_write_text(tables[i], out, "  ", max_rows);
            shortened |= table_row_count(tables[i]) > max_rows;
        }
    }
    return shortened;
}

json_t *report_cache_json(const Image *image, const Target *target, const BoundResult *bound)
{
    json_t *list = json_array();
    for (uint32_t cache = 0; cache < target->cache_count; cache++) {
        g_autoptr(Arena) arena = arena_new();
        const CacheReport report = gather(arena, image, target, bound, cache);
        uint64_t counts[CLASS_NAMES];
        count_classes(&report, counts);
        json_t *classes = json_object();
        for (CacheClass each = CACHE_ALWAYS_HIT; each <= CACHE_UNKNOWN; each++)
            json_object_set_new(classes, cache_class_name(each), json_count(counts[each]));
        json_t *object = json_object();
        json_object_set_new(object, "name", json_text(target->caches[cache].name));
        json_object_set_new(object, "classes", classes);
        json_object_set_new(object, "accesses", table_json(access_table(&report)));
        json_object_set_new(object, "lines", table_json(line_table(&report, true)));
        json_object_set_new(object, "conflicts", table_json(conflict_table(&report)));
        json_array_append_new(list, object);
    }
    return list;
}
