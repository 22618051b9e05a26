/* base/arena.h - Memory that is freed all at once. Running out of it is fatal. */
#pragma once
#include <glib.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Zeroed, aligned for any type, and never NULL, even for no items. */
void *arena_alloc(Arena *arena, size_t count, size_t size) G_GNUC_MALLOC;
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Calls destroy(object) when the arena is freed, latest first. Returns `object`. */
void *arena_adopt(Arena *arena, void *object, GDestroyNotify destroy);
/* Empty containers that are freed with the arena. They do not own their items. */
GHashTable *arena_hash_table(Arena *arena, GHashFunc hash, GEqualFunc equal);
GPtrArray *arena_ptr_array(Arena *arena);
GArray *arena_array(Arena *arena, size_t item_bytes);
/* Frees the array and leaves its items to the arena. */
void *arena_take_array(Arena *arena, GArray *array, size_t *count);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define ARENA_COPY(arena, Type, items, count)                                                      \
    ((Type *)arena_copy(arena, items, count, sizeof(Type)))
