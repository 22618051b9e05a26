#include "support/test.h"

#include "base/count.h"
#include "base/diag.h"

static void arena_memory_is_zeroed_and_apart(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    for (size_t count = 1; count < 100000; count *= 3) {
        uint8_t *first = ARENA_NEW(arena, uint8_t, count);
        memset(first, 0xff, count);
        const uint8_t *second = ARENA_NEW(arena, uint8_t, count);
        assert_int_equal(second[0] | second[count - 1], 0);
    }
}

static void equal_diagnostics_are_kept_once(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    diag_add(diag, DIAG_WARNING, (DiagPlace){ "a.c", 3 }, NULL, "%d loops", 2);
    diag_add(diag, DIAG_WARNING, (DiagPlace){ "a.c", 3 }, NULL, "2 loops");
    assert_int_equal(diag_count(diag), 1);
    assert_false(diag_has_errors(diag));
    diag_add(diag, DIAG_NO_BOUND, (DiagPlace){ 0 }, "state one", "no bound");
    assert_true(diag_has_errors(diag));
    assert_string_equal(diag_at(diag, 1)->remedy, "state one");
}

static void counts_stick_instead_of_wrapping(void **state)
{
    (void)state;
    assert_true(count_add(COUNT_UNBOUNDED - 1, 2) == COUNT_UNBOUNDED);
    assert_true(count_mul(1ULL << 32, 1ULL << 32) == COUNT_UNBOUNDED);
    assert_int_equal(count_mul(COUNT_UNBOUNDED, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_memory_is_zeroed_and_apart),
        cmocka_unit_test(equal_diagnostics_are_kept_once),
        cmocka_unit_test(counts_stick_instead_of_wrapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
