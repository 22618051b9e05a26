#include "cachemodel/conflicts.h"

/* How far above its sp an entry is taken to reach for its arguments. */
enum { CALLER_FRAME_BYTES = 64 };

struct Conflicts {
    Arena *arena;
    const ModelRequest *request;
    CacheParty stack, unknown;
    GHashTable *symbols;                     /* a CacheParty by its symbol */
    GHashTable *evictors[TARGET_MAX_CACHES]; /* a CacheParty by the line that it last evicted */
    GHashTable *known;                       /* the set of `all` */
    GPtrArray *all;                          /* of CacheConflict, in the order found */
};

static guint conflict_hash(gconstpointer key)
{
    const CacheConflict *conflict = key;
    return g_direct_hash(conflict->victim.symbol) * 31 + g_direct_hash(conflict->evictor.symbol);
}

static gboolean conflict_equal(gconstpointer left, gconstpointer right)
{
    const CacheConflict *a = left;
    const CacheConflict *b = right;
    return a->cache == b->cache && a->victim.kind == b->victim.kind &&
           a->victim.symbol == b->victim.symbol && a->evictor.kind == b->evictor.kind &&
           a->evictor.symbol == b->evictor.symbol;
}

Conflicts *conflicts_new(Arena *arena, const ModelRequest *request)
{
    Conflicts *conflicts = ARENA_NEW(arena, Conflicts, 1);
    *conflicts = (Conflicts){
        .arena = arena,
        .request = request,
        .stack = { PARTY_STACK, NULL },
        .unknown = { PARTY_UNKNOWN, NULL },
        .symbols = arena_hash_table(arena, NULL, NULL),
        .known = arena_hash_table(arena, conflict_hash, conflict_equal),
        .all = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
    };
    for (size_t i = 0; i < TARGET_MAX_CACHES; i++)
        conflicts->evictors[i] = arena_hash_table(arena, NULL, NULL);
    return conflicts;
}

static CacheParty *party_at(Conflicts *conflicts, FlowAddress address)
{
    const FlowResult *flow = conflicts->request->flow;
    const uint32_t first = range_umin(address.range);
    const uint32_t below_top = flow->callers.sp + CALLER_FRAME_BYTES - first;
    if (address.on_stack || (flow->callers.sp_known && flow->stack_bytes != COUNT_UNBOUNDED &&
                             below_top <= flow->stack_bytes + CALLER_FRAME_BYTES))
        return &conflicts->stack;
    const ImageSymbol *symbol = image_symbol_at(conflicts->request->image, first);
    if (!symbol || address.range.span > 2 * (uint64_t)symbol->size)
        return &conflicts->unknown;
    CacheParty *party = g_hash_table_lookup(conflicts->symbols, symbol);
    if (!party) {
        party = ARENA_NEW(conflicts->arena, CacheParty, 1);
        *party = (CacheParty){ PARTY_SYMBOL, symbol };
        g_hash_table_insert(conflicts->symbols, (gpointer)symbol, party);
    }
    return party;
}

static void blame(Conflicts *conflicts, const CacheConflict *pair, uint64_t misses)
{
    CacheConflict *conflict = g_hash_table_lookup(conflicts->known, pair);
    if (!conflict) {
        conflict = ARENA_COPY(conflicts->arena, CacheConflict, pair, 1);
        g_hash_table_add(conflicts->known, conflict);
        g_ptr_array_add(conflicts->all, conflict);
    }
    conflict->misses = count_add(conflict->misses, misses);
}

static void note_evictor(GHashTable *evictors, const GArray *evicted, CacheParty *party)
{
    for (guint i = 0; i < evicted->len; i++)
        g_hash_table_insert(evictors, GUINT_TO_POINTER(g_array_index(evicted, uint32_t, i)), party);
}

void conflicts_note(Conflicts *conflicts, uint32_t cache, FlowAddress address, Lines lines,
                    uint64_t misses, const GArray *evicted)
{
    GHashTable *evictors = conflicts->evictors[cache];
    gpointer evictor = NULL;
    if (misses > 0 && lines.count == 1 && lines.granule_shift == 0)
        g_hash_table_steal_extended(evictors, GUINT_TO_POINTER(lines.first), NULL, &evictor);
    if (!evictor && evicted->len == 0)
        return;
    CacheParty *party = party_at(conflicts, address);
    if (evictor)
        blame(conflicts, &(CacheConflict){ cache, *party, *(CacheParty *)evictor, 0 }, misses);
    note_evictor(evictors, evicted, party);
}

void conflicts_note_flush(Conflicts *conflicts, uint32_t cache, uint32_t address,
                          AccessPurpose purpose, const GArray *evicted)
{
    const CacheParty party = { purpose == PURPOSE_WRONG_PATH ? PARTY_WRONG_PATH_FLUSH : PARTY_FLUSH,
                               image_symbol_at(conflicts->request->image, address) };
    note_evictor(conflicts->evictors[cache], evicted,
                 ARENA_COPY(conflicts->arena, CacheParty, &party, 1));
}

static gint most_misses_first(gconstpointer left, gconstpointer right)
{
    const CacheConflict *a = *(const CacheConflict *const *)left;
    const CacheConflict *b = *(const CacheConflict *const *)right;
    return (a->misses < b->misses) - (a->misses > b->misses);
}

const CacheConflict *conflicts_finish(Arena *arena, Conflicts *conflicts, size_t *count)
{
    g_ptr_array_sort(conflicts->all, most_misses_first);
    *count = conflicts->all->len;
    CacheConflict *list = ARENA_NEW(arena, CacheConflict, *count);
    for (guint i = 0; i < conflicts->all->len; i++)
        list[i] = *(const CacheConflict *)g_ptr_array_index(conflicts->all, i);
    return list;
}
