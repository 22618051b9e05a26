/* Keeps the fuzzers' seeds good, and tries each with a little seeded damage. A seed named found-*
 * once broke its reader, and need not be accepted. */
#include "fuzz/readers.h"
#include "support/test.h"

enum { DAMAGED_COPIES = 20 };

static void try_damage(const Fuzzer *fuzzer, const uint8_t *bytes, size_t size)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)size);
    for (int copy = 0; size > 0 && copy < DAMAGED_COPIES; copy++) {
        g_autofree uint8_t *damaged = g_memdup2(bytes, size);
        for (int change = 0; change <= copy % 4; change++)
            damaged[g_rand_int(random) % size] = bytes[g_rand_int(random) % size];
        fuzzer_run(fuzzer, damaged, copy % 5 == 0 ? g_rand_int(random) % size : size);
    }
}

static void try_seeds(Arena *arena, const char *reader)
{
    const Fuzzer *fuzzer = fuzzer_new(arena, reader);
    g_autoptr(GDir) folder = g_dir_open(arena_printf(arena, FUZZER_SEEDS "/%s", reader), 0, NULL);
    size_t good = 0;
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        const char *path = arena_printf(arena, FUZZER_SEEDS "/%s/%s", reader, name);
        assert_true(g_file_get_contents(path, &bytes, &size, NULL));
        const bool accepted = fuzzer_run(fuzzer, (const uint8_t *)bytes, size);
        if (g_str_has_prefix(name, "found-"))
            continue;
        if (!accepted)
            fail_msg("%s is refused", path);
        try_damage(fuzzer, (const uint8_t *)bytes, size);
        good++;
    }
    if (good == 0)
        fail_msg("the reader '%s' has no seed", reader);
}

static void each_reader_takes_its_seeds_and_survives_their_damage(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (const char *const *name = fuzzer_names(arena); *name; name++)
        try_seeds(arena, *name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reader_takes_its_seeds_and_survives_their_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
