#include "soak/setups.h"

#include <string.h>

/* Lists of choices are words with spaces between. */
typedef struct {
    Toolchain gcc, clang;
    const char *flags;
    const char *targets;
    const char *link_flags; /* where the libraries are built for less, or the code lies elsewhere */
} Machine;

#define HARD_FLOAT "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"

static const Machine machines[] = {
    { RV32_GCC, RV32_CLANG, "-march=rv32im", "vexriscv vexriscv generic-rv32 ibex hazard3", NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m0", "cortex-m0 cortex-m0plus", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32imc", "picorv32 ibex ibex-maxperf hazard3 generic-rv32",
      NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m3", "cortex-m3", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32im", "vexriscv generic-rv32 generic-rv32 picorv32", NULL },
    { ARM_GCC, ARM_CLANG, HARD_FLOAT, "stm32f4", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32imac_zba_zbb_zbs", "hazard3 generic-rv32",
      "-march=rv32imac" },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m3", "stm32f103", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32i -msave-restore",
      "picorv32 vexriscv ibex-maxperf generic-rv32", NULL },
    { ARM_GCC, ARM_CLANG, HARD_FLOAT, "cortex-m4", NULL },
    { RV32_GCC, RV32_GCC, "-march=rv32emac -mabi=ilp32e", "hazard3 generic-rv32", NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m0plus", "rp2040", "-Wl,--defsym=__rom=0x10000000" },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m4", "cortex-m4", NULL },
};

/* A setting that may be made on the targets whose names start so. */
static const struct {
    const char *targets, *key, *values;
} variations[] = {
    { "generic-rv32", "memory.wait-states", "0 1 3 9" },
    { "generic-rv32", "memory.unsure-wait-states", "0 0 0 2" },
    { "generic-rv32", "predictor.bimodal", "0 0 4 64" },
    { "generic-rv32", "predictor.btb", "0 0 2 32" },
    { "generic-rv32", "core.shift-bits-per-cycle", "32 32 4" },
    { "generic-rv32", "core.load-delay", "0 1 2" },
    { "generic-rv32", "core.multiply-delay", "0 1 3" },
    { "generic-rv32", "core.bypass", "full full late none" },
    { "generic-rv32", "core.prediction", "not-taken backward-taken taken" },
    { "picorv32", "memory.wait-states", "1 2 5" },
    { "ibex", "memory.wait-states", "1 2 5" },
    { "vexriscv", "memory.wait-states", "0 1 4 7" },
    { "vexriscv", "icache.size", "128 512 1K 4K" },
    { "vexriscv", "dcache.size", "64 256 1K 4K" },
    { "cortex-m0", "core.multiplier", "fast small" },
    { "cortex-m0", "memory.wait-states", "0 1 2" },
    { "cortex-m", "core.uncertain", "typical fastest slowest" },
    { "cortex-m3", "code.wait-states", "0 1 3" },
    { "cortex-m3", "system.wait-states", "0 0 1" },
    { "cortex-m4", "code.wait-states", "0 1 3" },
    { "cortex-m4", "system.bus", "0 1" },
    { "stm32", "core.uncertain", "typical fastest slowest" },
    { "stm32", "core.prefetch", "on on off" },
    { "stm32f103", "clock.frequency", "24MHz 48MHz 72MHz" },
    { "stm32f4", "clock.frequency", "30MHz 84MHz 168MHz" },
    { "stm32f4", "icache.size", "64 256 1K" },
    { "rp2040", "core.uncertain", "typical fastest slowest" },
    { "rp2040", "cache.size", "256 2K 16K" },
    { "rp2040", "cache.policy", "random random lru fifo" },
};

typedef struct {
    Arena *arena;
    GRand *random;
    GPtrArray *settings;
} Chooser;

static int below(const Chooser *chooser, int limit)
{
    return g_rand_int_range(chooser->random, 0, limit);
}

static const char *one_of(const Chooser *chooser, const char *words)
{
    g_auto(GStrv) choices = g_strsplit(words, " ", -1);
    return arena_strdup(chooser->arena, choices[below(chooser, (int)g_strv_length(choices))]);
}

#define SET(chooser, ...)                                                                          \
    g_ptr_array_add((chooser)->settings, arena_printf((chooser)->arena, __VA_ARGS__))

static void add_cache(const Chooser *chooser, const char *name, int line_bytes, bool writes_back)
{
    const int ways = 1 << below(chooser, 3);
    SET(chooser, "%s.size=%d", name, (ways * line_bytes) << below(chooser, 7));
    SET(chooser, "%s.ways=%d", name, ways);
    SET(chooser, "%s.line=%d", name, line_bytes);
    SET(chooser, "%s.policy=%s", name, one_of(chooser, "lru lru lru fifo plru random"));
    if (!writes_back)
        return;
    SET(chooser, "%s.write=%s", name, one_of(chooser, "through back"));
    SET(chooser, "%s.write-allocate=%s", name, one_of(chooser, "yes no"));
}

static void add_caches(const Chooser *chooser, bool of_any_kind)
{
    const int line_bytes = 8 << below(chooser, 3);
    if (below(chooser, 6) == 0) {
        add_cache(chooser, "cache", line_bytes, of_any_kind);
    } else {
        add_cache(chooser, "icache", line_bytes, false);
        add_cache(chooser, "dcache", line_bytes, of_any_kind);
    }
    if (of_any_kind && below(chooser, 4) == 0)
        add_cache(chooser, "l2", 32, true);
}

/* A shipped target as it is, or with other memory, caches and parameters. */
static TargetRequest choose_target(Chooser *chooser, const Machine *machine)
{
    const char *name = one_of(chooser, machine->targets);
    const bool generic = strcmp(name, "generic-rv32") == 0;
    const bool varied = generic || below(chooser, 3) > 0;
    chooser->settings = arena_ptr_array(chooser->arena);
    /* The test platform's linker script has more RAM than these chips. */
    if (g_str_has_prefix(name, "stm32"))
        SET(chooser, "sram.size=256K");
    if (generic || (varied && g_str_has_prefix(name, "cortex-m") && below(chooser, 3) == 0))
        add_caches(chooser, generic);
    for (size_t i = 0; varied && i < G_N_ELEMENTS(variations); i++)
        if (g_str_has_prefix(name, variations[i].targets))
            SET(chooser, "%s=%s", variations[i].key, one_of(chooser, variations[i].values));
    g_ptr_array_add(chooser->settings, NULL);
    return (TargetRequest){ name, .settings = (const char *const *)chooser->settings->pdata };
}

static const char *choose_flags(const Chooser *chooser, Toolchain toolchain)
{
    const bool clang = toolchain_is_clang(toolchain);
    const char *level =
        one_of(chooser, clang ? "-O0 -O1 -O2 -O2 -O3 -Os -Oz" : "-O0 -O1 -O2 -O2 -O3 -Os -Og");
    const char *extra = one_of(chooser, clang ? "-g -g -g -gdwarf-4 -gline-tables-only -fno-inline "
                                                "-fomit-frame-pointer -fomit-frame-pointer"
                                              : "-g -g -g -gdwarf-2 -g0 -fno-inline -flto "
                                                "-funroll-loops -fno-omit-frame-pointer");
    return arena_printf(chooser->arena, "-w -fwrapv -fno-strict-aliasing %s %s", level, extra);
}

/* Large programs use up one budget after another, and are then analyzed in other ways: with every
 * loop folded, then with functions shared, then with coarse invariants. */
static uint64_t choose_spent_work(uint32_t seed)
{
    static const uint64_t amounts[] = { 1600000, 2500000, 4500000 };
    return seed % 5 == 2 ? amounts[seed / 5 % G_N_ELEMENTS(amounts)] : 0;
}

const char *setup_target_options(Arena *arena, const TargetRequest *target)
{
    const char *text = arena_printf(arena, "--target %s", target->name);
    for (const char *const *setting = target->settings; *setting; setting++)
        text = arena_printf(arena, "%s --set %s", text, *setting);
    return text;
}

Setup setup_choose(Arena *arena, uint32_t seed, size_t target_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
    Chooser chooser = { arena, random, NULL };
    const Machine *machine = &machines[seed % G_N_ELEMENTS(machines)];
    const Toolchain toolchain = below(&chooser, 5) < 2 ? machine->clang : machine->gcc;
    const char *flags = choose_flags(&chooser, toolchain);
    TargetRequest *targets = ARENA_NEW(arena, TargetRequest, target_count);
    Setup setup = { .snippet = { .name = "generated.c",
                                 .toolchain = toolchain,
                                 .flags = arena_printf(arena, "%s %s", machine->flags, flags),
                                 .link_flags = machine->link_flags },
                    .targets = targets,
                    .spent_work = choose_spent_work(seed) };
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t tries = 0; tries < 2 * target_count && setup.target_count < target_count; tries++) {
        const TargetRequest target = choose_target(&chooser, machine);
        if (g_hash_table_add(chosen, (gpointer)setup_target_options(arena, &target)))
            targets[setup.target_count++] = target;
    }
    return setup;
}
