#include "base/parallel.h"
#include "support/test.h"

enum { PIECES = 3, PATIENCE_MICROSECONDS = 60000000 };

typedef struct {
    GAsyncQueue *turns[PIECES];
    const char *results[PIECES];
} Relay;

/* Each piece waits for the next, so they end only if all run at once, and the last ends first. */
static void wait_for_the_next(void *context, size_t index, Arena *arena, Diag *diag)
{
    Relay *relay = context;
    if (index + 1 < PIECES &&
        !g_async_queue_timeout_pop(relay->turns[index], PATIENCE_MICROSECONDS))
        return;
    relay->results[index] = arena_printf(arena, "piece %zu", index);
    diag_add(diag, DIAG_WARNING, (DiagPlace){ "file", 7 }, "mend it", "100%% of piece %zu", index);
    diag_add(diag, DIAG_NOTE, (DiagPlace){ 0 }, NULL, "the same for all");
    if (index > 0)
        g_async_queue_push(relay->turns[index - 1], relay);
}

static void pieces_run_at_once_and_report_in_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    Relay relay = { 0 };
    for (size_t i = 0; i < PIECES; i++)
        relay.turns[i] =
            arena_adopt(arena, g_async_queue_new(), (GDestroyNotify)g_async_queue_unref);
    parallel_each(arena, PIECES, PIECES, wait_for_the_next, &relay, diag);
    static const char *const causes[] = { "100% of piece 0", "the same for all", "100% of piece 1",
                                          "100% of piece 2" };
    assert_int_equal(diag_count(diag), G_N_ELEMENTS(causes));
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        assert_string_equal(diag_at(diag, i)->cause, causes[i]);
    assert_string_equal(diag_at(diag, 0)->remedy, "mend it");
    assert_int_equal(diag_at(diag, 0)->place.line, 7);
    assert_string_equal(relay.results[1], "piece 1");
}

static void count_run(void *runs, size_t index, Arena *arena G_GNUC_UNUSED,
                      Diag *diag G_GNUC_UNUSED)
{
    ((int *)runs)[index]++;
}

static void each_piece_runs_once_on_any_number_of_threads(void **state G_GNUC_UNUSED)
{
    for (uint32_t threads = 0; threads < 6; threads++) {
        for (size_t count = 0; count < 200; count = 3 * count + 1) {
            g_autoptr(Arena) arena = arena_new();
            int *runs = ARENA_NEW(arena, int, count + 1);
            parallel_each(arena, threads, count, count_run, runs, diag_new(arena));
            for (size_t i = 0; i <= count; i++)
                assert_int_equal(runs[i], i < count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_run_at_once_and_report_in_order),
        cmocka_unit_test(each_piece_runs_once_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
