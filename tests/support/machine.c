#include "support/machine.h"

#include "isa/catalog.h"
#include "sim/system.h"
#include "support/snippet.h"
#include "support/test.h"

enum { MAX_TEST_CYCLES = 200000000 };

static void require(const void *made, const Diag *diag)
{
    if (made == NULL)
        fail_msg("%s", diag_at(diag, 0)->cause);
}

SimConfig test_config(Arena *arena, const Image *image, const char *target)
{
    Diag *diag = diag_new(arena);
    char **words = arena_adopt(arena, g_strsplit(target, " ", -1), (GDestroyNotify)g_strfreev);
    const TargetRequest request = { .name = words[0], .settings = (const char *const *)words + 1 };
    const Target *loaded = target_load(arena, &request, diag);
    require(loaded, diag);
    const SimConfig config = {
        .image = image,
        .isa = isa_select(arena, loaded->isa, loaded->name, image, diag),
        .core = core_new(arena, loaded, diag),
    };
    require(config.isa, diag);
    require(config.core, diag);
    return config;
}

Sim *test_sim(Arena *arena, const SimConfig *config)
{
    Diag *diag = diag_new(arena);
    Sim *sim = sim_new(arena, config, diag);
    require(sim, diag);
    return sim;
}

void test_interpret(Sim *sim)
{
    static const SimObserver observer = { .detailed = true };
    sim_add_observer(sim, &observer);
}

void test_run_to_exit(Sim *sim)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const SimOutcome outcome = sim_run(sim, MAX_TEST_CYCLES);
    sim_diagnose(sim, outcome, diag);
    if (diag_count(diag) > 0)
        fail_msg("%s: %s", image_info(sim_config(sim)->image)->path, diag_at(diag, 0)->cause);
    assert_int_equal(outcome.end, SIM_EXITED);
}

uint32_t test_word(Sim *sim, const char *symbol, uint32_t index)
{
    uint32_t value = 0;
    assert_true(
        sim_read_word(sim, test_symbol(sim_config(sim)->image, symbol) + 4 * index, &value));
    return value;
}
