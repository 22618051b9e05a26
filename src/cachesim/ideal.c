#include "cachesim/ideal.h"

enum { LINES_PER_MASK = 32 };

struct IdealCache {
    uint32_t capacity;
    GQueue order;        /* of lines, the latest first */
    GHashTable *present; /* line to its link in `order` */
    GHashTable *seen;    /* line / LINES_PER_MASK to a mask of lines */
};

static void destroy(void *object)
{
    IdealCache *cache = object;
    g_queue_clear(&cache->order);
    g_hash_table_unref(cache->present);
    g_hash_table_unref(cache->seen);
}

IdealCache *ideal_new(Arena *arena, uint32_t lines)
{
    IdealCache *cache = ARENA_NEW(arena, IdealCache, 1);
    *cache = (IdealCache){ lines, G_QUEUE_INIT, g_hash_table_new(NULL, NULL),
                           g_hash_table_new(NULL, NULL) };
    return arena_adopt(arena, cache, destroy);
}

/* Returns what it was before. */
static bool set_seen(IdealCache *cache, uint32_t line, bool seen)
{
    void *key = GUINT_TO_POINTER(line / LINES_PER_MASK);
    const uint32_t bit = UINT32_C(1) << line % LINES_PER_MASK;
    const uint32_t mask = GPOINTER_TO_UINT(g_hash_table_lookup(cache->seen, key));
    const bool was_seen = (mask & bit) != 0;
    if (was_seen != seen)
        g_hash_table_insert(cache->seen, key, GUINT_TO_POINTER(mask ^ bit));
    return was_seen;
}

MissKind ideal_access(IdealCache *cache, uint32_t line, bool allocates)
{
    void *key = GUINT_TO_POINTER(line);
    GList *link = g_hash_table_lookup(cache->present, key);
    if (link != NULL) {
        g_queue_unlink(&cache->order, link);
        g_queue_push_head_link(&cache->order, link);
        return MISS_CONFLICT;
    }
    if (allocates) {
        if (cache->order.length == cache->capacity)
            g_hash_table_remove(cache->present, g_queue_pop_tail(&cache->order));
        g_queue_push_head(&cache->order, key);
        g_hash_table_insert(cache->present, key, cache->order.head);
    }
    return set_seen(cache, line, true) ? MISS_CAPACITY : MISS_COMPULSORY;
}

void ideal_invalidate(IdealCache *cache, uint32_t line)
{
    GList *link = g_hash_table_lookup(cache->present, GUINT_TO_POINTER(line));
    if (link != NULL) {
        g_hash_table_remove(cache->present, link->data);
        g_queue_delete_link(&cache->order, link);
    }
    set_seen(cache, line, false);
}

void ideal_invalidate_all(IdealCache *cache)
{
    g_queue_clear(&cache->order);
    g_hash_table_remove_all(cache->present);
    g_hash_table_remove_all(cache->seen);
}
