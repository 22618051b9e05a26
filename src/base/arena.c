#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

enum { CHUNK_BYTES = 64 * 1024 };

/* AddressSanitizer sees an overrun only of a block of its own. */
#if defined(__SANITIZE_ADDRESS__) || g_macro__has_feature(address_sanitizer)
enum { MAX_SHARING_BYTES = 0 };
#else
enum { MAX_SHARING_BYTES = CHUNK_BYTES / 4 };
#endif

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Owned;

struct Arena {
    GArray *owned;
    char *next;
    size_t left;
};

Arena *arena_new(void)
{
    Arena *arena = g_new0(Arena, 1);
    arena->owned = g_array_new(FALSE, FALSE, sizeof(Owned));
    return arena;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    for (guint i = arena->owned->len; i-- > 0;) {
        Owned owned = g_array_index(arena->owned, Owned, i);
        owned.destroy(owned.object);
    }
    g_array_unref(arena->owned);
    g_free(arena);
}

void *arena_adopt(Arena *arena, void *object, GDestroyNotify destroy)
{
    Owned owned = { object, destroy };
    g_array_append_val(arena->owned, owned);
    return object;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > MAX_SHARING_BYTES)
        return arena_adopt(arena, g_malloc0_n(count, size), g_free);
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->left) {
        arena->next = arena_adopt(arena, g_malloc0(CHUNK_BYTES), g_free);
        arena->left = CHUNK_BYTES;
    }
    void *items = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return items;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    if (count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_adopt(arena, text, g_free);
}

void *arena_take_array(Arena *arena, GArray *array, size_t *count)
{
    if (count)
        *count = array->len;
    void *items = g_array_free(array, FALSE);
    return items ? arena_adopt(arena, items, g_free) : arena_alloc(arena, 0, 1);
}

GHashTable *arena_hash_table(Arena *arena, GHashFunc hash, GEqualFunc equal)
{
    return arena_adopt(arena, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}

GPtrArray *arena_ptr_array(Arena *arena)
{
    return arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GArray *arena_array(Arena *arena, size_t item_bytes)
{
    return arena_adopt(arena, g_array_new(FALSE, TRUE, (guint)item_bytes),
                       (GDestroyNotify)g_array_unref);
}
