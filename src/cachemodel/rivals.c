#include "cachemodel/rivals.h"

/* After this much work, an access that may reach several lines counts as reaching any. */
#define LINE_BUDGET INT64_C(4000000)
#define ADDRESSES UINT32_C(0) /* in place of a family */
#define STACK UINT32_MAX

/* Only so many streams are told apart as rivals. The lesser ones are added up. */
enum { MAIN_STREAMS = 16, MAX_LINES = 256, MAX_SPANS = 1024 };

/* Bounds on some misses: in all, in one set, and on the sets that have any. */
typedef struct {
    uint64_t total, peak, sets;
} Load;

typedef struct {
    uint32_t family;
    uint32_t first_item;
    Load load;
    uint64_t alone; /* its misses if it had the table to itself */
} Stream;

/* What one stream does in one of its sets. */
typedef struct {
    gint64 key;    /* family and set */
    uint32_t line; /* the latest */
    bool several_lines, out_of_order;
    uint64_t misses, switches;
} SetUse;

typedef struct {
    gint64 key;
    uint64_t misses;
} LineUse;

/* The accesses that may each be to any of several lines in a row, at known addresses. */
typedef struct {
    gint64 key; /* first and count */
    uint32_t first, count;
    uint64_t misses, misses_in_a_set;
} SpanUse;

typedef struct {
    const Geometry *geometry;
    GHashTable *streams;      /* by family */
    GHashTable *sets, *lines; /* the latter are of known addresses */
    GHashTable *spans;
    GPtrArray *by_size;  /* the streams; once finished, the largest first */
    Load sweeps, strays; /* that are in no stream */
    Load lesser;         /* the streams beyond the main ones */
    uint64_t flushes;
} TableRivals;

struct Rivals {
    Arena *arena;
    TableRivals tables[TAGGED_TABLE_COUNT];
    StreamCounts counts;
    int64_t budget;
};

static guint hash_key(gconstpointer key)
{
    return (guint)((uint64_t) * (const gint64 *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

Rivals *rivals_new(Arena *arena, const Probes *probes)
{
    const size_t items = probes->probe_count * CACHE_LEVELS;
    Rivals *rivals = ARENA_NEW(arena, Rivals, 1);
    rivals->arena = arena;
    rivals->counts = (StreamCounts){ groups_new(arena, items), ARENA_NEW(arena, uint64_t, items) };
    rivals->budget = LINE_BUDGET * MAX(probes->request->effort, 1);
    for (size_t t = 0; t < TAGGED_TABLE_COUNT; t++)
        rivals->tables[t] = (TableRivals){
            .geometry = &probes->tables[t],
            .streams = arena_hash_table(arena, NULL, NULL),
            .sets = arena_hash_table(arena, hash_key, g_int64_equal),
            .lines = arena_hash_table(arena, hash_key, g_int64_equal),
            .spans = arena_hash_table(arena, hash_key, g_int64_equal),
            .by_size = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
        };
    return rivals;
}

/* ---- Noting ---- */

static void load_add(Load *load, Load more)
{
    *load = (Load){ count_add(load->total, more.total), count_add(load->peak, more.peak),
                    count_add(load->sets, more.sets) };
}

/* Finds a record that starts with its key, or makes one of zeros. */
static void *record_for(Arena *arena, GHashTable *records, gint64 key, size_t bytes)
{
    gint64 *record = g_hash_table_lookup(records, &key);
    if (!record) {
        record = ARENA_NEW(arena, gint64, bytes / sizeof *record);
        *record = key;
        g_hash_table_add(records, record);
    }
    return record;
}

static gint64 set_key(uint32_t family, uint32_t set)
{
    return (gint64)((uint64_t)family << 32 | set);
}

static uint64_t misses_alone(const SetUse *use)
{
    return use->several_lines && use->out_of_order ? use->misses : use->switches;
}

static void use_line(Rivals *rivals, Stream *stream, const RivalAccess *access, uint32_t line)
{
    TableRivals *table = &rivals->tables[access->table];
    SetUse *use =
        record_for(rivals->arena, table->sets,
                   set_key(stream->family, geometry_set(table->geometry, line)), sizeof *use);
    const uint64_t before = misses_alone(use);
    const bool is_first = use->misses == 0;
    use->several_lines |= !is_first && use->line != line;
    use->switches += is_first || use->line != line;
    use->out_of_order |= !access->in_order;
    use->line = line;
    use->misses = count_add(use->misses, access->misses_in_a_set);
    stream->alone = count_add(stream->alone, misses_alone(use) - before);
    stream->load.sets += is_first;
    stream->load.peak = MAX(stream->load.peak, use->misses);
    if (stream->family == ADDRESSES) {
        LineUse *own = record_for(rivals->arena, table->lines, line, sizeof *own);
        own->misses = count_add(own->misses, access->misses_in_a_set);
    }
}

static Stream *stream_for(Rivals *rivals, const RivalAccess *access, uint32_t family)
{
    TableRivals *table = &rivals->tables[access->table];
    Stream *stream = g_hash_table_lookup(table->streams, GUINT_TO_POINTER(family));
    if (!stream) {
        stream = ARENA_NEW(rivals->arena, Stream, 1);
        *stream = (Stream){ .family = family, .first_item = access->item };
        g_hash_table_insert(table->streams, GUINT_TO_POINTER(family), stream);
        g_ptr_array_add(table->by_size, stream);
    }
    return stream;
}

/* Returns the lines, counted from the stream's base, and sets `family`. A base may lie anywhere
 * in its line, so that an access may be in the line after the one that its distance gives. */
static Lines lines_in_stream(const Geometry *geometry, const RivalAccess *access, uint32_t *family)
{
    const Lines lines = access->lines;
    const Lookup *lookup = access->lookup;
    const uint32_t last = lines.first + (lines.count - 1) * lines.step;
    if (lookup->places && access->in_order && lines.granule_shift == 0 &&
        lines.count > geometry->spec->sets / 2) {
        const PointerPlace place = lookup->places[lookup->place];
        *family = place.family;
        return (Lines){ .first = place.origin >> geometry->line_shift, .count = 2 };
    }
    const uint32_t shift = lines.granule_shift ? geometry->line_shift - lines.granule_shift : 0;
    const uint64_t count = (uint64_t)(last >> shift) - (lines.first >> shift) + 1 + (shift > 0);
    *family = lines.granule_shift ? STACK : ADDRESSES;
    return (Lines){ .first = lines.first >> shift, .count = (uint32_t)MIN(count, UINT32_MAX) };
}

static void use_span(Rivals *rivals, const RivalAccess *access, Lines lines)
{
    GHashTable *spans = rivals->tables[access->table].spans;
    if (lines.count == 1 || g_hash_table_size(spans) == MAX_SPANS)
        return;
    SpanUse *use = record_for(rivals->arena, spans, set_key(lines.first, lines.count), sizeof *use);
    use->first = lines.first;
    use->count = lines.count;
    use->misses = count_add(use->misses, access->misses);
    use->misses_in_a_set = count_add(use->misses_in_a_set, access->misses_in_a_set);
}

void rivals_note(Rivals *rivals, const RivalAccess *access)
{
    TableRivals *table = &rivals->tables[access->table];
    const Geometry *geometry = table->geometry;
    if (access->misses == 0 || access->lines.count == 0)
        return;
    uint32_t family = ADDRESSES;
    const Lines lines = lines_in_stream(geometry, access, &family);
    if (lines.count > MIN(geometry->spec->sets, rivals->budget > 0 ? MAX_LINES : 2)) {
        load_add(access->misses_in_a_set < access->misses ? &table->sweeps : &table->strays,
                 (Load){ access->misses, access->misses_in_a_set, geometry->spec->sets });
        uint64_t *own = &rivals->counts.max_misses[access->item];
        *own = count_add(*own, access->misses);
        return;
    }
    Stream *stream = stream_for(rivals, access, family);
    stream->load.total = count_add(stream->load.total, access->misses);
    groups_unite(&rivals->counts.groups, stream->first_item, access->item);
    rivals->budget -= lines.count - 1;
    if (family == ADDRESSES)
        use_span(rivals, access, lines);
    for (uint32_t i = 0; i < lines.count; i++)
        use_line(rivals, stream, access, (lines.first + i) & UINT32_MAX >> geometry->line_shift);
}

void rivals_note_flush(Rivals *rivals, uint32_t table, uint64_t runs)
{
    rivals->tables[table].flushes = count_add(rivals->tables[table].flushes, runs);
}

/* ---- Bounding ---- */

/* Each such miss needs a miss of each kind in one set. */
static uint64_t collisions(Load victim, Load rival)
{
    return MIN(MIN(victim.total, rival.total),
               MIN(count_mul(victim.sets, rival.peak), count_mul(victim.peak, rival.sets)));
}

/* The misses that all but the stream `own` can add to `load`. */
static uint64_t misses_by_others(const TableRivals *table, uint32_t own, Load load)
{
    uint64_t misses = count_mul(table->flushes, load.sets);
    const Load loose[] = { table->sweeps, table->strays, table->lesser };
    for (size_t i = 0; i < G_N_ELEMENTS(loose); i++)
        misses = count_add(misses, collisions(load, loose[i]));
    for (guint i = 0; i < MIN(table->by_size->len, MAIN_STREAMS); i++) {
        const Stream *other = g_ptr_array_index(table->by_size, i);
        if (other->family != own)
            misses = count_add(misses, collisions(load, other->load));
    }
    return misses;
}

static gint largest_first(gconstpointer left, gconstpointer right)
{
    const Stream *a = *(const Stream *const *)left;
    const Stream *b = *(const Stream *const *)right;
    return (a->load.total < b->load.total) - (a->load.total > b->load.total);
}

static void finish_table(TableRivals *table, uint64_t *max_misses)
{
    g_ptr_array_sort(table->by_size, largest_first);
    for (guint i = MAIN_STREAMS; i < table->by_size->len; i++)
        load_add(&table->lesser, ((const Stream *)g_ptr_array_index(table->by_size, i))->load);
    for (guint i = 0; i < table->by_size->len; i++) {
        const Stream *stream = g_ptr_array_index(table->by_size, i);
        const uint64_t misses =
            table->geometry->fewest_ways == 0
                ? COUNT_UNBOUNDED
                : count_add(stream->alone, misses_by_others(table, stream->family, stream->load));
        uint64_t *own = &max_misses[stream->first_item];
        *own = count_add(*own, MIN(misses, stream->load.total));
    }
}

void rivals_finish(Rivals *rivals)
{
    for (size_t t = 0; t < TAGGED_TABLE_COUNT; t++)
        finish_table(&rivals->tables[t], rivals->counts.max_misses);
    groups_link(&rivals->counts.groups);
}

static uint32_t overlap(int64_t a, uint32_t a_count, int64_t b, uint32_t b_count)
{
    return (uint32_t)MAX(MIN(a + a_count, b + b_count) - MAX(a, b), 0);
}

/* Adding up set by set counts an access to a span once for each set that it shares with these
 * lines, though each miss is in only one. Returns the excess. */
static uint64_t counted_again(const TableRivals *table, uint32_t first, uint32_t count)
{
    const uint32_t sets = table->geometry->spec->sets;
    uint64_t excess = 0;
    GHashTableIter spans;
    g_hash_table_iter_init(&spans, table->spans);
    for (gpointer item = NULL; count > 1 && g_hash_table_iter_next(&spans, &item, NULL);) {
        const SpanUse *span = item;
        const int64_t ahead = geometry_set(table->geometry, span->first - first);
        const uint32_t rival_lines = overlap(0, count, ahead, span->count) +
                                     overlap(0, count, ahead - sets, span->count) -
                                     overlap(first, count, span->first, span->count);
        const uint64_t counted = count_mul(rival_lines, span->misses_in_a_set);
        excess = count_add(excess, counted - MIN(counted, span->misses));
    }
    return excess;
}

uint64_t rivals_line_misses(const Rivals *rivals, uint32_t table_index, uint32_t first,
                            uint32_t count)
{
    const TableRivals *table = &rivals->tables[table_index];
    if (table->geometry->fewest_ways == 0 || count > table->geometry->spec->sets)
        return COUNT_UNBOUNDED;
    const Load load = { COUNT_UNBOUNDED, COUNT_UNBOUNDED, count };
    uint64_t misses = count_add(count, misses_by_others(table, ADDRESSES, load));
    for (gint64 line = first; line < (gint64)first + count; line++) {
        const gint64 key = set_key(ADDRESSES, geometry_set(table->geometry, (uint32_t)line));
        const SetUse *all = g_hash_table_lookup(table->sets, &key);
        const LineUse *own = g_hash_table_lookup(table->lines, &line);
        if (all && all->misses == COUNT_UNBOUNDED)
            return COUNT_UNBOUNDED;
        misses = count_add(misses, (all ? all->misses : 0) - (own ? own->misses : 0));
    }
    return misses == COUNT_UNBOUNDED ? misses : misses - counted_again(table, first, count);
}

const StreamCounts *rivals_streams(const Rivals *rivals)
{
    return &rivals->counts;
}
