/* Random programs on random memory systems, from random starting contents: `validate` holds every
 * answer, class, cap, miss count and block time of the analysis against the simulated core.
 * For a longer campaign: test_whole_core FIRST_SEED COUNT */
#include <stdlib.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

enum { ENTRIES = 6, HELPERS = 3, TARGETS_PER_PROGRAM = 8 };

typedef struct {
    uint32_t first_seed, count;
} Campaign;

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
        PICK_TEXT(random, "for (int i = 0; i < N; i++) t += words[AT + i * S + k];",
                  "for (int i = N; i-- > 0;) more[AT + i * S] = t + bytes[AT * 9 + i];",
                  "for (int i = 0; i < N; i++) if (noise[i] & 8) t ^= words[AT * 4 + i];",
                  "for (int i = 0; i < N; i++) t += table[(t ^ bytes[i * S]) & 63];",
                  "for (int i = 0; i < N; i++) t += p[i + k];",
                  "for (int i = N; i > 0; i -= 2) p[i] += p[i - 1] + more[i];",
                  "for (int i = 0; i < N; i++) local[i & 7] += t;", "t += local[t & 7];",
                  "words[t & 511] += t; t += words[AT];", "more[AT] = t; t += more[(t + k) & 255];",
                  "t += sum(words + AT * 4, N);", "t += deep(S);", "t = t / (noise[AT] | 1) << k;",
                  "switch (t & 7) { case 0: t += 9; break; case 1: t ^= more[AT]; break; "
                  "case 2: t *= t; case 3: words[AT] = t; break; case 5: t += p[S]; break; }",
                  "if (S == 1) FLUSH;", helpers > 0 ? call : "t++;", helpers > 0 ? call : "t--;"));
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
                                         "vast[LONG - i] + table[t & 63]", "(vast[i] += more[3])",
                                         "vast[i] + local[0]", "((char *)p)[i & 255] + more[7]",
                                         "vast[i] + deep(0)"));
    for (int i = 1 + pick(random, helpers == HELPERS ? 4 : 2); i > 0; i--)
        add_statement(out, random, helpers == HELPERS ? 0 : 1, helpers);
    if (helpers > 0 && pick(random, 3) == 0)
        g_string_append_printf(out, "if (t & 32) return helper%d(p, t);\n", pick(random, helpers));
    g_string_append(out, "return t + local[0]; }\n");
}

/* Every other entry has its address taken, so that its sp is not known. */
static const char *build_program(Arena *arena, GRand *random, bool thumb, bool compressed)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out, "#define PAD %d\n#define LONG %d\n#define FLUSH %s\n%s",
                           1 + pick(random, 300), pick(random, 4) == 0 ? 20000 : 50,
                           thumb ? "asm volatile(\"isb\")" : "asm volatile(\".word 0x100f\")",
                           prelude);
    g_string_append(out, "unsigned char vast[LONG + 4100];\n");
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
    const char *flags = arena_printf(arena, "%s %s", PICK_TEXT(random, "-O0", "-O2", "-O2", "-Os"),
                                     compressed ? "-march=rv32imac" : "");
    return snippet_build(
        arena, (Snippet){ "random.c", out->str, thumb ? ARM_GCC : RV32_GCC, .flags = flags });
}

/* ---- Targets ---- */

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

static const char *generic_target(Arena *arena, GRand *random, int policy)
{
    static const char *const policies[] = { "lru", "fifo", "plru", "random" };
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out,
                           "<target version='1' name='random' extends='generic-rv32'>\n"
                           "<core shift-bits-per-cycle='%d'/>\n"
                           "<region name='memory' wait-states='%d'/>\n"
                           "<predictor bimodal='%d' btb='%d'/>\n",
                           1 << pick(random, 6), 1 + pick(random, 6),
                           pick(random, 2) << pick(random, 7), pick(random, 2) << pick(random, 7));
    if (pick(random, 3) == 0) {
        add_cache(out, random, "cache", policies[policy]);
    } else {
        add_cache(out, random, "icache", policies[pick(random, 4)]);
        add_cache(out, random, "dcache", policies[policy]);
    }
    if (pick(random, 3) == 0)
        add_cache(out, random, "l2", policies[pick(random, 4)]);
    g_string_append(out, "</target>\n");
    return arena_strdup(arena, out->str);
}

static const char *vexriscv_target(Arena *arena, GRand *random)
{
    return arena_printf(arena,
                        "<target version='1' name='random' extends='vexriscv'>\n"
                        "<cache name='icache' size='%d'/><cache name='dcache' size='%d'/></target>",
                        64 << pick(random, 7), 64 << pick(random, 7));
}

/* ---- Checking ---- */

static int64_t check(Arena *arena, uint32_t seed, const char *elf, const char *target)
{
    g_autoptr(GString) entries = g_string_new(NULL);
    for (int i = 0; i < ENTRIES; i++)
        g_string_append_printf(entries, " --entry entry%d", i);
    const ToolRun run =
        run_tool(arena, "validate %s --target %s %s --cold --warm --random-starts 2 --format json",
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
        const bool compressed = seed % 2;
        const char *elf = build_program(arena, random, false, compressed);
        for (int i = 0; i < TARGETS_PER_PROGRAM; i++) {
            const char *target = !compressed && i >= TARGETS_PER_PROGRAM / 2
                                     ? vexriscv_target(arena, random)
                                     : generic_target(arena, random, i % 4);
            assert_true(check(arena, seed, elf, target) > 0);
        }
    }
}

int main(int argc, char **argv)
{
    Campaign campaign = { 1, 4 };
    if (argc == 3)
        campaign = (Campaign){ (uint32_t)strtoul(argv[1], NULL, 10),
                               (uint32_t)strtoul(argv[2], NULL, 10) };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_run_breaks_a_claim, &campaign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
