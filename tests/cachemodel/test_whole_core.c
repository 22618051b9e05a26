/* Random programs on random memory systems, from random starting contents: `validate` holds every
 * answer, class, cap, miss count and block time of the analysis against the simulated core.
 * For a longer campaign: test_whole_core FIRST_SEED COUNT */
#include <stdlib.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

enum { ENTRIES = 6, HELPERS = 3 };

typedef struct {
    uint32_t first_seed, count;
} Campaign;

/* A kind of core: how to build for it, and how to draw a memory system that it accepts. */
typedef struct {
    Toolchain toolchain;
    const char *flags, *flush_code, *flush_data;
    unsigned rom_alias, ram_alias; /* how much higher each can be seen again */
    const char *base;
    void (*add_parts)(GString *out, GRand *random, const char *policy);
} Family;

static int pick(GRand *random, int limit)
{
    return g_rand_int_range(random, 0, limit);
}

#define PICK_TEXT(random, ...)                                                                     \
    ((const char *const[]){                                                                        \
        __VA_ARGS__ })[pick(random, (int)G_N_ELEMENTS(((const char *const[]){ __VA_ARGS__ })))]

/* ---- Programs ---- */

static const char prelude[] =
    "#define KEPT __attribute__((noipa))\n"
    "unsigned words[512], more[256], pad[PAD], noise[64];\n"
    "unsigned char bytes[700];\n"
    "const unsigned short table[64] = { 3, 1, 4, 1, 5, 9, 2, 6 };\n"
    "const unsigned char text[400] = { 2, 7, 1, 8 };\n"
    "struct __attribute__((packed)) Loose { unsigned word; };\n"
    "#define SEEN_AT(array, distance) ((typeof(&*array))((unsigned)array + distance))\n"
    "#define WORD_AT(bytes) ((const volatile struct Loose *)(bytes))->word\n"
    "KEPT unsigned sum(const unsigned *p, unsigned n) {\n"
    "    unsigned t = 0; while (n--) t += *p++; return t; }\n"
    "KEPT unsigned deep(unsigned n) {\n"
    "    volatile unsigned v = words[n * 9]; return n ? deep(n - 1) * 3 ^ v : v; }\n";

static void add_statement(GString *out, GRand *random, int depth, int helpers);

static void add_compound(GString *out, GRand *random, int depth, int helpers)
{
    const int n = 2 + pick(random, 5);
    switch (pick(random, 4)) {
    case 0:
        g_string_append_printf(out, "if (noise[(t + %d) & 63] & 16)", n);
        add_statement(out, random, depth + 1, helpers);
        g_string_append(out, "else");
        break;
    case 1:
        g_string_append_printf(out, "if (noise[%d] & 4)", pick(random, 64));
        break;
    case 2:
        g_string_append_printf(out, "for (unsigned k = 0; k < %d; k++)", n);
        break;
    default:
        g_string_append_printf(out, "for (unsigned k = noise[%d] & 3; k < 5; k++)", n);
    }
    g_string_append(out, "{\n");
    for (int i = pick(random, 3); i >= 0; i--)
        add_statement(out, random, depth + 1, helpers);
    g_string_append(out, "}\n");
}

static void add_statement(GString *out, GRand *random, int depth, int helpers)
{
    if (depth < 2 && pick(random, 3) == 0) {
        g_string_append(out, "{");
        add_compound(out, random, depth, helpers);
        g_string_append(out, "}");
        return;
    }
    g_autofree char *call = g_strdup_printf("t += helper%d(p, t);", pick(random, MAX(helpers, 1)));
    g_string_append_printf(
        out, "{ enum { N = %d, S = %d, AT = %d }; %s }\n", 2 + pick(random, 20),
        1 << pick(random, 4), pick(random, 64),
        PICK_TEXT(
            random, "for (int i = 0; i < N; i++) t += words[AT + i * S + k];",
            "for (int i = N; i-- > 0;) more[AT + i * S] = t + bytes[AT * 9 + i];",
            "for (int i = 0; i < N; i++) if (noise[i] & 8) t ^= words[AT * 4 + i];",
            "for (int i = 0; i < N; i++) t += table[(t ^ bytes[i * S]) & 63];",
            "for (int i = 0; i < N; i++) t += WORD_AT(text + AT + i * (S + 1));",
            "for (int i = 0; i < N; i++) t += SEEN_AT(text, ROM_ALIAS)[AT + i * S] * text[i];",
            "for (int i = 0; i < N; i++) SEEN_AT(more, RAM_ALIAS)[AT + i] += more[i * S];",
            "t += WORD_AT(text + (t & 255)) + WORD_AT(bytes + AT);",
            "for (int i = 0; i < N; i++) t += p[i + k];",
            "for (int i = N; i > 0; i -= 2) p[i] += p[i - 1] + more[i];",
            "for (int i = 0; i < N; i++) local[i & 7] += t;", "t += local[t & 7];",
            "words[t & 511] += t; t += words[AT];", "more[AT] = t; t += more[(t + k) & 255];",
            "t += sum(words + AT * 4, N);", "t += deep(S);", "t = t / (noise[AT] | 1) << k;",
            "switch (t & 7) { case 0: t += 9; break; case 1: t ^= more[AT]; break; "
            "case 2: t *= t; case 3: words[AT] = t; break; case 5: t += p[S]; break; }",
            "if (S == 1) FLUSH;", "if (S == 2) FLUSH_DATA;", helpers > 0 ? call : "t++;",
            helpers > 0 ? call : "t--;"));
}

static void add_function(GString *out, GRand *random, const char *name, int index, int helpers)
{
    g_string_append_printf(out,
                           "KEPT unsigned %s%d(unsigned *p, unsigned t) {\n"
                           "volatile unsigned local[8]; const unsigned k = 0; local[0] = t;\n%s\n",
                           name, index, pick(random, 2) ? "p = more + 100;" : "");
    /* Long enough to be folded. */
    if (helpers == HELPERS && index == 0)
        g_string_append_printf(out, "for (int i = 0; i < LONG; i++) t += %s;\n",
                               PICK_TEXT(random, "vast[i]", "vast[i] + vast[i + 4096]",
                                         "vast[i] + vast[9 * i]", "vast[LONG - i] + table[t & 63]",
                                         "(vast[i] += more[3])", "vast[i] + local[0]",
                                         "((char *)p)[i & 255] + more[7]", "vast[i] + deep(0)"));
    for (int i = 1 + pick(random, helpers == HELPERS ? 4 : 2); i > 0; i--)
        add_statement(out, random, helpers == HELPERS ? 0 : 1, helpers);
    if (helpers > 0 && pick(random, 3) == 0)
        g_string_append_printf(out, "if (t & 32) return helper%d(p, t);\n", pick(random, helpers));
    g_string_append(out, "return t + local[0]; }\n");
}

/* Every other entry has its address taken, so that its sp is not known. */
static const char *build_program(Arena *arena, GRand *random, const Family *family)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out,
                           "#define PAD %d\n#define LONG %d\n#define FLUSH asm volatile(\"%s\")\n"
                           "#define FLUSH_DATA asm volatile(\"%s\")\n%s",
                           1 + pick(random, 300), pick(random, 4) == 0 ? 20000 : 50,
                           family->flush_code, family->flush_data, prelude);
    g_string_append_printf(out, "#define ROM_ALIAS %u\n#define RAM_ALIAS %u\n", family->rom_alias,
                           family->ram_alias);
    g_string_append(out, "unsigned char vast[9 * LONG + 4100];\n");
    for (int i = 0; i < HELPERS; i++)
        add_function(out, random, "helper", i, i);
    for (int i = 0; i < ENTRIES; i++)
        add_function(out, random, "entry", i, HELPERS);
    g_string_append(out, "unsigned (*volatile taken)(unsigned *, unsigned);\n"
                         "int main(void) { unsigned x = 1; for (int run = 0; run < 2; run++) {\n"
                         "for (int i = 0; i < 64; i++) noise[i] = (x = x * 69069 + 1) >> 9;\n");
    for (int i = 0; i < ENTRIES; i++)
        g_string_append_printf(out,
                               i % 2 ? "taken = entry%d; x += taken(words + (x >> 9 & 255), x);\n"
                                     : "x += entry%d(words + (x >> 9 & 255), x);\n",
                               i);
    g_string_append(out, "} return 0; }\n");
    const char *flags =
        arena_printf(arena, "%s %s", PICK_TEXT(random, "-O0", "-O2", "-O2", "-Os"), family->flags);
    return snippet_build(arena,
                         (Snippet){ "random.c", out->str, family->toolchain, .flags = flags });
}

/* ---- Targets ---- */

static const char *const policies[] = { "lru", "fifo", "plru", "random" };

static void add_cache(GString *out, GRand *random, const char *name, const char *policy)
{
    const bool second = strcmp(name, "l2") == 0;
    const int line = second ? 32 << pick(random, 2) : 8 << pick(random, 3);
    const int ways = strcmp(policy, "plru") == 0 ? 1 << pick(random, 4) : 1 + pick(random, 4);
    g_string_append_printf(out, "<cache name='%s' size='%d' ways='%d' line='%d' policy='%s'", name,
                           (ways * line) << pick(random, 7), ways, line, policy);
    if (strcmp(name, "icache") != 0)
        g_string_append_printf(out, " write-allocate='%s' %s", PICK_TEXT(random, "yes", "no"),
                               PICK_TEXT(random, "", "write='back' write-back-cycles='7'"));
    if (ways <= 2 && pick(random, 4) == 0)
        g_string_append_printf(out, " locked='%s'", PICK_TEXT(random, "0x10200", "0x20000400"));
    g_string_append(out, "/>\n");
}

static const char *any_policy(GRand *random)
{
    return policies[pick(random, G_N_ELEMENTS(policies))];
}

/* It cuts through the code, the variables or the stack. */
static void add_island(GString *out, GRand *random)
{
    g_string_append_printf(
        out, "<region name='island' start='%s' size='%d' %s/>\n",
        PICK_TEXT(random, "0x10200", "0x20000400", "0x2003fe80", "0x2003ff00"),
        128 << pick(random, 2),
        PICK_TEXT(random, "kind='scratchpad'", "wait-states='9' unsure-wait-states='2'",
                  "wait-states='3' cached='code'", "wait-states='5' cached='data' width='2'"));
}

static void add_generic_parts(GString *out, GRand *random, const char *policy)
{
    g_string_append_printf(out,
                           "<core shift-bits-per-cycle='%d' bypass='%s'/>\n"
                           "<region name='memory' wait-states='%d'/>\n"
                           "<predictor bimodal='%d' btb='%d'/>\n",
                           1 << pick(random, 6), PICK_TEXT(random, "full", "late", "none"),
                           1 + pick(random, 6), pick(random, 2) << pick(random, 7),
                           pick(random, 2) << pick(random, 7));
    g_string_append_printf(out,
                           "<region name='low' start='0' size='1G' wait-states='%d'/>\n"
                           "<region name='again' start='1G' alias-of='low' cached='%s'/>\n",
                           1 + pick(random, 6), PICK_TEXT(random, "yes", "no"));
    if (pick(random, 2) == 0)
        add_island(out, random);
    if (pick(random, 3) == 0) {
        add_cache(out, random, "cache", policy);
    } else {
        add_cache(out, random, "icache", any_policy(random));
        add_cache(out, random, "dcache", policy);
    }
    if (pick(random, 3) == 0)
        add_cache(out, random, "l2", any_policy(random));
}

static void add_vexriscv_parts(GString *out, GRand *random, const char *policy G_GNUC_UNUSED)
{
    g_string_append_printf(out,
                           "<region name='memory' wait-states='%d'/>\n"
                           "<cache name='icache' size='%d' line='%d'/>\n"
                           "<cache name='dcache' size='%d' line='%d'/>\n",
                           pick(random, 8), 64 << pick(random, 7), 16 << pick(random, 2),
                           64 << pick(random, 7), 16 << pick(random, 2));
}

/* The code runs from the flash's alias at 0. */
static void add_stm32f4_parts(GString *out, GRand *random, const char *policy)
{
    g_string_append_printf(out,
                           "<core prefetch='%s'/><clock frequency='%dMHz'/>\n"
                           "<region name='sram' size='256K'/>\n"
                           "<cache name='icache' size='%d' ways='%d' policy='%s'/>\n"
                           "<cache name='dcache' size='%d' ways='%d' policy='%s'/>\n",
                           PICK_TEXT(random, "on", "off"), 42 * (1 + pick(random, 4)),
                           64 << pick(random, 5), 1 << pick(random, 3), policy,
                           64 << pick(random, 3), 1 << pick(random, 3), any_policy(random));
}

static void add_rp2040_parts(GString *out, GRand *random, const char *policy)
{
    g_string_append_printf(out,
                           "<region name='rom' size='0'/><region name='flash' start='0'/>\n"
                           "<cache name='cache' size='%d' policy='%s'/>\n",
                           64 << pick(random, 9), policy);
}

#define FENCE_I ".insn i 15, 1, x0, x0, 0"

static const Family families[] = {
    { RV32_GCC, "", FENCE_I, "", 1 << 30, 1 << 30, "generic-rv32", add_generic_parts },
    { RV32_GCC, "-march=rv32imac", FENCE_I, "", 1 << 30, 1 << 30, "generic-rv32",
      add_generic_parts },
    { RV32_GCC, "", FENCE_I, ".insn i 15, 5, x0, x0, 0", 0, 0, "vexriscv", add_vexriscv_parts },
    { ARM_GCC, "-mcpu=cortex-m4", "isb", "dsb", 0x08000000, 0, "stm32f4", add_stm32f4_parts },
    { ARM_GCC, "-mcpu=cortex-m0plus", "isb", "dsb", 0x13000000, 0, "rp2040", add_rp2040_parts },
};

static const char *draw_target(Arena *arena, GRand *random, const Family *family,
                               const char *policy)
{
    g_autoptr(GString) parts = g_string_new(NULL);
    family->add_parts(parts, random, policy);
    return arena_printf(arena, "<target version='1' name='random' extends='%s'>\n%s</target>\n",
                        family->base, parts->str);
}

/* ---- Checking ---- */

static int64_t check(Arena *arena, uint32_t seed, const char *elf, const char *target)
{
    g_autoptr(GString) entries = g_string_new(NULL);
    for (int i = 0; i < ENTRIES; i++)
        g_string_append_printf(entries, " --entry entry%d", i);
    const ToolRun run = run_tool(
        arena,
        "validate %s --target %s %s --cold --warm --adversarial --random-starts 2 --format json",
        elf, scratch_file(arena, "target.xml", target), entries->str);
    if (run.status != 0)
        fail_msg("seed %u, %s on\n%s\n%s", seed, elf, target, run.err);
    json_t *report = json_loads(run.out, 0, NULL);
    int64_t classes = 0;
    for (int i = 0; i < ENTRIES; i++) {
        assert_true(json_integer_at(report, arena_printf(arena, "entries.%d.observed.runs", i)) >
                    2);
        classes += json_integer_at(report, arena_printf(arena, "entries.%d.checks.cache-class", i));
    }
    json_decref(report);
    return classes;
}

static void no_run_breaks_a_claim(void **state)
{
    const Campaign *campaign = *state;
    for (uint32_t seed = campaign->first_seed; seed < campaign->first_seed + campaign->count;
         seed++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const Family *family = &families[seed % G_N_ELEMENTS(families)];
        const char *elf = build_program(arena, random, family);
        for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
            const char *target = draw_target(arena, random, family, policies[i]);
            assert_true(check(arena, seed, elf, target) > 0);
        }
    }
}

int main(int argc, char **argv)
{
    Campaign campaign = { 3, 10 };
    if (argc == 3)
        campaign = (Campaign){ (uint32_t)strtoul(argv[1], NULL, 10),
                               (uint32_t)strtoul(argv[2], NULL, 10) };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_run_breaks_a_claim, &campaign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
