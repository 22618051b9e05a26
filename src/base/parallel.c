#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

/* The analyses recurse, and GLib's threads cannot be given as much stack as the first one has. */
enum { STACK_BYTES = 16 << 20 };

typedef struct {
    Arena *arena;
    Diag *diag;
} Piece;

typedef struct {
    ParallelWork *work;
    void *context;
    const Piece *pieces;
    size_t count;
    atomic_size_t next;
} Queue;

static void *drain(void *shared)
{
    Queue *queue = shared;
    for (size_t i = queue->next++; i < queue->count; i = queue->next++)
        queue->work(queue->context, i, queue->pieces[i].arena, queue->pieces[i].diag);
    return NULL;
}

/* Where a thread cannot be started, the others do its share. */
static void drain_on_threads(Queue *queue, size_t threads)
{
    g_autofree pthread_t *helpers = g_new(pthread_t, threads);
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (started + 1 < threads &&
           pthread_create(&helpers[started], &attributes, drain, queue) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    drain(queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

void parallel_each(Arena *arena, uint32_t threads, size_t count, ParallelWork *work, void *context,
                   Diag *diag)
{
    g_autofree Piece *pieces = g_new0(Piece, count);
    for (size_t i = 0; i < count; i++) {
        Arena *own = arena_adopt(arena, arena_new(), (GDestroyNotify)arena_free);
        pieces[i] = (Piece){ own, diag_new(own) };
    }
    drain_on_threads(&(Queue){ work, context, pieces, count, 0 }, MIN(threads, count));
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < diag_count(pieces[i].diag); k++) {
            const Diagnostic *each = diag_at(pieces[i].diag, k);
            diag_add(diag, each->kind, each->place, each->remedy, "%s", each->cause);
        }
    }
}
