#include "soak/generator.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "soak/grammar.h"

enum {
    MAX_FUNCTIONS = 4,
    MAX_EXPRESSION_DEPTH = 2,
    MAX_STATEMENT_DEPTH = 3,
    LARGE_FUNCTION_STATEMENTS = 12,
    /* The product of the passes of the loops around a statement, which keeps runs short. */
    MAX_REPEATS = 400,
    MAX_REPEATS_OF_A_CALL = 8,
    MAX_REPEATS_OF_A_NEAR_MISS = 4,
};

typedef struct {
    GRand *random;
    GString *text;
    uint32_t functions; /* defined so far */
    uint32_t loops;     /* likewise; numbers their counters */
    int statements_left;
    bool uses_library;
    uint32_t near_miss_percent, assembly_percent; /* of the statements */
} Generator;

typedef struct Loop Loop;
struct Loop {
    uint32_t number, passes;
    const Loop *outer;
};

/* Where in the program a piece of text goes. */
typedef struct {
    const Loop *defining; /* the loop whose rule is being expanded */
    const Loop *inside;   /* the innermost one whose counter may be read */
    uint32_t repeats;
    int expression_depth, statement_depth;
} Setting;

static void expand(Generator *generator, const char *text, Setting setting);

static uint32_t below(Generator *generator, size_t limit)
{
    return (uint32_t)g_rand_int_range(generator->random, 0, (gint32)limit);
}

static void apply(Generator *generator, const Rule *rule, Setting setting)
{
    expand(generator, rule->choices[below(generator, rule->count)], setting);
}

static void add_expression(Generator *generator, Setting setting)
{
    uint32_t choice = below(generator, 100);
    bool deepest = setting.expression_depth++ >= MAX_EXPRESSION_DEPTH;
    if (setting.inside && choice < 25) {
        const Loop *loop = setting.inside;
        while (loop->outer && below(generator, 3) == 0)
            loop = loop->outer;
        g_string_append_printf(generator->text, "(u32)i%" PRIu32, loop->number);
    } else if (deepest || choice < 60) {
        apply(generator, &grammar_leaves, setting);
    } else if (generator->uses_library && choice < 64) {
        apply(generator, &grammar_rare_operations, setting);
    } else {
        apply(generator, &grammar_operations, setting);
    }
}

static const uint32_t sizes[] = { 1, 2, 3, 4, 5, 7, 8, 10, 16, 33, 100 };

static void add_loop(Generator *generator, Setting setting)
{
    const LoopRule *rule = NULL;
    Loop loop = { .number = generator->loops++, .outer = setting.inside };
    do {
        rule = &grammar_loops[below(generator, grammar_loop_count)];
        loop.passes = rule->passes ? rule->passes : sizes[below(generator, G_N_ELEMENTS(sizes))];
    } while (setting.repeats * loop.passes > MAX_REPEATS);
    setting.defining = &loop;
    expand(generator, rule->text, setting);
}

static void add_near_miss(Generator *generator, Setting setting)
{
    const Loop loop = { generator->loops++, sizes[G_N_ELEMENTS(sizes) - 1 - below(generator, 4)],
                        NULL };
    setting.defining = &loop;
    g_string_append(generator->text, "fuel = 0;\n");
    apply(generator, &grammar_near_misses, setting);
}

static void add_statement(Generator *generator, Setting setting)
{
    uint32_t choice = below(generator, 100);
    bool nests = setting.statement_depth++ < MAX_STATEMENT_DEPTH && generator->statements_left > 0;
    generator->statements_left--;
    if (setting.repeats <= MAX_REPEATS_OF_A_NEAR_MISS &&
        below(generator, 100) < generator->near_miss_percent)
        add_near_miss(generator, setting);
    else if (below(generator, 100) < generator->assembly_percent)
        apply(generator, &grammar_assembly, setting);
    else if (nests && choice < 32)
        add_loop(generator, setting);
    else if (nests && choice < 52)
        apply(generator, &grammar_branches, setting);
    else if (choice >= 52 && choice < 66 && generator->functions > 0 &&
             setting.repeats <= MAX_REPEATS_OF_A_CALL)
        apply(generator, &grammar_calls, setting);
    else if (choice >= 66 && choice < 74 && setting.inside)
        apply(generator, &grammar_exits, setting);
    else
        apply(generator, &grammar_statements, setting);
}

static void add_statements(Generator *generator, Setting setting)
{
    for (uint32_t count = 1 + below(generator, 3); count > 0; count--)
        add_statement(generator, setting);
}

static void add_loop_part(Generator *generator, char symbol, Setting setting)
{
    const Loop *loop = setting.defining;
    g_assert(loop);
    if (symbol == 'b') {
        setting.inside = loop;
        setting.repeats *= loop->passes;
        add_statements(generator, setting);
    } else if (symbol == 'i') {
        g_string_append_printf(generator->text, "i%" PRIu32, loop->number);
    } else {
        uint32_t mask = (1U << (g_bit_storage(loop->passes + 1) - 1)) - 1;
        g_string_append_printf(generator->text, "%" PRIu32, symbol == 'N' ? loop->passes : mask);
    }
}

static void add_symbol(Generator *generator, char symbol, Setting setting)
{
    static const Rule *const plain[128] = {
        ['v'] = &grammar_variables, ['k'] = &grammar_constants, ['T'] = &grammar_counter_types,
        ['n'] = &grammar_limits,    ['A'] = &grammar_assembly,  ['a'] = &grammar_instructions,
        ['r'] = &grammar_registers, ['g'] = &grammar_guards,
    };
    if (plain[(int)symbol]) {
        apply(generator, plain[(int)symbol], setting);
        return;
    }
    switch (symbol) {
    case 'e':
        add_expression(generator, setting);
        break;
    case 't':
        setting.expression_depth++;
        apply(generator, &grammar_tests, setting);
        break;
    case 'l':
        g_string_append_printf(generator->text, "f%" PRIu32, generator->functions - 1);
        break;
    case 's':
        add_statements(generator, setting);
        break;
    case 'd':
        g_string_append_printf(generator->text, "%" PRIu32, 1 + below(generator, 4));
        break;
    case 'f':
        g_string_append_printf(generator->text, "f%" PRIu32,
                               below(generator, generator->functions));
        break;
    default:
        add_loop_part(generator, symbol, setting);
        break;
    }
}

/* `text` is behind a "$[". Returns the last character of the "$]". */
static const char *add_alternative(Generator *generator, const char *text, Setting setting)
{
    const char *end = strstr(text, "$]");
    g_assert(end);
    g_autofree char *all = g_strndup(text, (size_t)(end - text));
    g_auto(GStrv) choices = g_strsplit(all, "$|", -1);
    expand(generator, choices[below(generator, g_strv_length(choices))], setting);
    return end + 1;
}

static void expand(Generator *generator, const char *text, Setting setting)
{
    for (; *text; text++) {
        if (g_str_has_prefix(text, "$["))
            text = add_alternative(generator, text + 2, setting);
        else if (*text == '$')
            add_symbol(generator, *++text, setting);
        else
            g_string_append_c(generator->text, *text);
    }
}

const char *generate_program(Arena *arena, uint32_t seed)
{
    static const char *const linkages[] = { "static", "", "__attribute__((noinline))",
                                            "static __attribute__((noinline))" };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new(grammar_prologue);
    Generator generator = { .random = random, .text = text };
    const Setting outermost = { .repeats = 1 };
    generator.uses_library = below(&generator, 4) == 0;
    generator.near_miss_percent = below(&generator, 2) ? 35 : 0;
    generator.assembly_percent = below(&generator, 8) ? 0 : 60;
    /* The time to analyze a program grows faster than its size, so most are small. */
    const bool large = below(&generator, 8) == 0;
    expand(&generator, grammar_recursion, outermost);
    for (uint32_t count = 1 + below(&generator, large ? MAX_FUNCTIONS : 2);
         generator.functions < count; generator.functions++) {
        g_string_append_printf(text, "\n%s u32 f%" PRIu32,
                               linkages[below(&generator, G_N_ELEMENTS(linkages))],
                               generator.functions);
        generator.statements_left =
            large ? LARGE_FUNCTION_STATEMENTS : 2 + (int)below(&generator, 4);
        expand(&generator, grammar_function, outermost);
    }
    g_string_append(text, "\n__attribute__((noinline, used)) void task(void)\n{\n");
    apply(&generator, &grammar_tasks, outermost);
    g_string_append_printf(text, "}\nenum { CALLS = %d };\n", GENERATED_CALLS);
    expand(&generator, grammar_epilogue, outermost);
    return arena_strdup(arena, text->str);
}
