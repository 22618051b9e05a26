#include "cachemodel/contents.h"

#include <stdalign.h>

enum {
    SMALL_CHUNK_BYTES = 256,
    MAX_TABLE_CHUNKS = 64,
    STACK_GRANULES = 48,
    POINTER_PLACES = 24,
    CHUNK_COUNTERS = 256,
    ALL_COUNTER_VALUES = 0xf,
};

/* Zero bytes say nothing, and nor does a missing chunk. Counters hold the values they cannot have.
 */
typedef struct {
    uint32_t users;
    uint32_t size;
    alignas(AgeSet) uint8_t bytes[];
} Chunk;

struct Contents {
    const Layout *layout;
    Chunk *chunks[];
};

static TableLayout table_layout(const Geometry *geometry, uint32_t first_chunk)
{
    TableLayout table = { geometry, ages_shape(geometry), .first_chunk = first_chunk };
    /* A loose line may be in the smallest set, or in one under other rules than that. */
    SetRules loose = table.shape.rules;
    loose.must_ways = geometry_rules(geometry, geometry->fewest_ways).must_ways;
    loose.may_ways = 0;
    table.loose_shapes[LOOSE_STACK] = (SetShape){ loose, .must_room = STACK_GRANULES };
    table.loose_shapes[LOOSE_POINTERS] = (SetShape){ loose, .must_room = POINTER_PLACES };

    const uint32_t sets = geometry->spec->sets;
    while (sets >> table.sets_shift > 1 &&
           (sets >> table.sets_shift > MAX_TABLE_CHUNKS ||
            ages_bytes(&table.shape) << table.sets_shift < SMALL_CHUNK_BYTES))
        table.sets_shift++;
    table.chunk_count = sets >> table.sets_shift;
    return table;
}

Layout layout_new(const Geometry tables[TAGGED_TABLE_COUNT], uint32_t counters)
{
    Layout layout = { 0 };
    for (size_t t = 0; t < TAGGED_TABLE_COUNT; t++) {
        if (tables[t].spec) {
            layout.tables[t] = table_layout(&tables[t], layout.chunk_count);
            layout.chunk_count += layout.tables[t].chunk_count + LOOSE_COUNT;
        }
    }
    layout.first_counter_chunk = layout.chunk_count;
    layout.chunk_count += (counters + CHUNK_COUNTERS - 1) / CHUNK_COUNTERS;
    return layout;
}

static size_t contents_bytes(const Layout *layout)
{
    return sizeof(Contents) + layout->chunk_count * sizeof(Chunk *);
}

Contents *contents_new(const Layout *layout)
{
    Contents *contents = g_malloc0(contents_bytes(layout));
    contents->layout = layout;
    return contents;
}

Contents *contents_copy(const Contents *contents)
{
    Contents *copy = g_memdup2(contents, contents_bytes(contents->layout));
    for (uint32_t i = 0; i < contents->layout->chunk_count; i++)
        if (copy->chunks[i])
            copy->chunks[i]->users++;
    return copy;
}

static void drop(Contents *contents, uint32_t index)
{
    Chunk *chunk = g_steal_pointer(&contents->chunks[index]);
    if (chunk && --chunk->users == 0)
        g_free(chunk);
}

void contents_forget(Contents *contents)
{
    for (uint32_t i = 0; i < contents->layout->chunk_count; i++)
        drop(contents, i);
}

void contents_free(Contents *contents)
{
    contents_forget(contents);
    g_free(contents);
}

static uint8_t *edit(Contents *contents, uint32_t index, size_t size)
{
    Chunk *chunk = contents->chunks[index];
    if (chunk && chunk->users == 1)
        return chunk->bytes;
    Chunk *own = chunk ? g_memdup2(chunk, sizeof *chunk + size) : g_malloc0(sizeof *chunk + size);
    drop(contents, index);
    own->users = 1;
    own->size = (uint32_t)size;
    contents->chunks[index] = own;
    return own->bytes;
}

static size_t set_offset(const TableLayout *table, uint32_t set)
{
    return (set & ((1U << table->sets_shift) - 1)) * ages_bytes(&table->shape);
}

const AgeSet *contents_set(const Contents *contents, const TableLayout *table, uint32_t set)
{
    const Chunk *chunk = contents->chunks[table->first_chunk + (set >> table->sets_shift)];
    return chunk ? (const AgeSet *)(chunk->bytes + set_offset(table, set)) : NULL;
}

const AgeSet *contents_loose(const Contents *contents, const TableLayout *table, Loose which)
{
    const Chunk *chunk = contents->chunks[table->first_chunk + table->chunk_count + which];
    return chunk ? (const AgeSet *)chunk->bytes : NULL;
}

AgeSet *contents_edit_set(Contents *contents, const TableLayout *table, uint32_t set)
{
    uint8_t *bytes = edit(contents, table->first_chunk + (set >> table->sets_shift),
                          ages_bytes(&table->shape) << table->sets_shift);
    return (AgeSet *)(bytes + set_offset(table, set));
}

AgeSet *contents_edit_loose(Contents *contents, const TableLayout *table, Loose which)
{
    return (AgeSet *)edit(contents, table->first_chunk + table->chunk_count + which,
                          ages_bytes(&table->loose_shapes[which]));
}

void contents_trim(Contents *contents, const TableLayout *table)
{
    for (uint32_t i = table->first_chunk; i < table->first_chunk + table->chunk_count; i++) {
        const Chunk *chunk = contents->chunks[i];
        size_t offset = 0;
        while (chunk && offset < chunk->size &&
               ages_say_nothing((const AgeSet *)(chunk->bytes + offset)))
            offset += ages_bytes(&table->shape);
        if (chunk && offset == chunk->size)
            drop(contents, i);
    }
}

/* `shape` is NULL for counters. */
static bool join_chunk(Contents *contents, const Contents *other, uint32_t index,
                       const SetShape *shape)
{
    const Chunk *theirs = other->chunks[index];
    if (!contents->chunks[index] || contents->chunks[index] == theirs)
        return false;
    if (!theirs) {
        drop(contents, index);
        return true;
    }
    bool changed = false;
    for (size_t at = 0; at < theirs->size; at += shape ? ages_bytes(shape) : 1) {
        const uint8_t *mine = contents->chunks[index]->bytes + at;
        const uint8_t *their = theirs->bytes + at;
        if (shape ? ages_cover((const AgeSet *)mine, (const AgeSet *)their, shape)
                  : (*mine & ~*their) == 0)
            continue;
        changed = true;
        uint8_t *own = edit(contents, index, theirs->size) + at;
        if (shape)
            ages_join((AgeSet *)own, (const AgeSet *)their, shape);
        else
            *own &= *their;
    }
    return changed;
}

bool contents_join(Contents *contents, const Contents *other)
{
    const Layout *layout = contents->layout;
    bool changed = false;
    for (const TableLayout *table = layout->tables; table < layout->tables + TAGGED_TABLE_COUNT;
         table++)
        for (uint32_t i = 0; table->geometry && i < table->chunk_count + LOOSE_COUNT; i++)
            changed |=
                join_chunk(contents, other, table->first_chunk + i,
                           i < table->chunk_count ? &table->shape
                                                  : &table->loose_shapes[i - table->chunk_count]);
    for (uint32_t i = layout->first_counter_chunk; i < layout->chunk_count; i++)
        changed |= join_chunk(contents, other, i, NULL);
    return changed;
}

uint8_t contents_counter(const Contents *contents, uint32_t index)
{
    const Chunk *chunk =
        contents->chunks[contents->layout->first_counter_chunk + index / CHUNK_COUNTERS];
    return ALL_COUNTER_VALUES ^ (chunk ? chunk->bytes[index % CHUNK_COUNTERS] : 0);
}

void contents_set_counter(Contents *contents, uint32_t index, uint8_t values)
{
    if (contents_counter(contents, index) != values)
        edit(contents, contents->layout->first_counter_chunk + index / CHUNK_COUNTERS,
             CHUNK_COUNTERS)[index % CHUNK_COUNTERS] = ALL_COUNTER_VALUES ^ values;
}

void contents_forget_counters(Contents *contents)
{
    for (uint32_t i = contents->layout->first_counter_chunk; i < contents->layout->chunk_count; i++)
        drop(contents, i);
}
