#include "support/nest_program.h"

enum { MAX_DEPTH = 3 };

static const char prelude[] =
    "unsigned state = 1, sum, cells[64];\n"
    "volatile unsigned sink;\n"
    "unsigned limits[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13 };\n"
    "struct { unsigned words[100]; } from, to;\n"
    "#define CHANCE(mask) ((state = state * 69069 + 1) >> 20 & (mask))\n"
    "#define SPIN() for (unsigned k = 0; k < limits[13] + 9; k++) sink = k\n"
    "#define EACH(k) for (unsigned k = 0; k < limits[13] + 9; k++)\n"
    "void *memcpy(void *, const void *, __SIZE_TYPE__);\n";

typedef struct {
    GString *text;
    GRand *random;
    int function;
    int labels;
} Writer;

static void write_block(Writer *writer, int depth);

static int pick(Writer *writer, int count)
{
    return g_rand_int_range(writer->random, 0, count);
}

/* A counter is cleared after its loop, so that nothing need stand before an inner loop. */
static void write_loop(Writer *writer, int depth)
{
    static const int bounds[] = { 1, 2, 2, 3, 6, 13 };
    static const char *const forms[][2] = {
        { "for (@ = 0; @ < #; @++) {\n", "}\n" },
        { "for (@ = #; @ > 0; @--) {\n", "}\n" },
        { "while (@++ < #) {\n", "}\n" },
        { "while (@++ < # && CHANCE(31)) {\n", "}\n" },
        { "do {\n", "} while (++@ < #);\n" },
        { "for (;;) {\nif (@++ >= #)\nbreak;\n", "}\n" },
        { "while (1) {\n", "if (++@ >= #)\nbreak;\n}\n" },
        { "for (int done = 0; !done;) {\n", "if (++@ >= #)\ndone = 1;\n}\n" },
    };
    const int bound = bounds[pick(writer, G_N_ELEMENTS(bounds))];
    const int form = pick(writer, G_N_ELEMENTS(forms));
    g_autofree char *counter = g_strdup_printf("i%d", depth);
    g_autofree char *limit = g_strdup_printf(pick(writer, 3) ? "limits[%d]" : "%d", bound);
    g_string_append_printf(writer->text, "_Pragma(\"loopbound min 0 max %d\")\n", bound);
    for (int part = 0; part < 2; part++) {
        g_autoptr(GString) text = g_string_new(forms[form][part]);
        g_string_replace(text, "@", counter, 0);
        g_string_replace(text, "#", limit, 0);
        g_string_append(writer->text, text->str);
        if (part == 0)
            write_block(writer, depth + 1);
        /* Where the count is kept at the end of the body, `continue` would skip it. */
        if (part == 0 && form < 6 && pick(writer, 4) == 0)
            g_string_append(writer->text, "if (CHANCE(1))\ncontinue;\nsink = 3;\n");
    }
    g_string_append_printf(writer->text, "%s = 0;\n", counter);
}

static void write_restarted_loop(Writer *writer, int depth)
{
    const int label = writer->labels++;
    g_string_append_printf(writer->text,
                           "again%d:\n_Pragma(\"loopbound min 0 max 2\")\n"
                           "for (i%d = 0; i%d < limits[2]; i%d++)\nif (CHANCE(1))\ngoto again%d;\n"
                           "i%d = 0;\n",
                           label, depth, depth, depth, label, depth);
}

/* The outer loop has no test of its own. */
static void write_search(Writer *writer, int depth)
{
    const int label = writer->labels++;
    g_string_append_printf(writer->text,
                           "_Pragma(\"loopbound min 0 max 9\")\nfor (;;) {\n"
                           "_Pragma(\"loopbound min 0 max 2\")\n"
                           "for (i%d = 0; i%d < %s; i%d++)\nif (++tries > 9)\ngoto found%d;\n%s}\n"
                           "found%d:\ntries = i%d = 0;\n",
                           depth, depth, pick(writer, 2) ? "limits[2]" : "2", depth, label,
                           pick(writer, 2) ? "sum++;\n" : "", label, depth);
}

static void write_statement(Writer *writer, int depth)
{
    static const char *const simple[] = {
        "sink = sum;\n",
        "sum += cells[sum & 63];\n",
        "cells[state & 63] = sum++;\n",
        "if (CHANCE(1))\nsink = 1;\nelse\nsum ^= state;\n",
        "if (!CHANCE(63))\nreturn;\n",
        "to = from;\n",
        "SPIN();\n",
        "EACH(k)\nif (CHANCE(1))\nsink = k;\n",
    };
    const int choice = pick(writer, 20);
    if (choice < (depth == 0 ? 16 : 8) && depth < MAX_DEPTH)
        write_loop(writer, depth);
    else if (choice == 16 && writer->function > 0 && writer->function % 3 == 0)
        g_string_append_printf(writer->text, "f%d();\n", writer->function - 1 - pick(writer, 2));
    else if (choice == 17 && depth > 0)
        g_string_append(writer->text, "if (!CHANCE(15))\nbreak;\n");
    else if (choice == 18 && pick(writer, 2))
        write_restarted_loop(writer, depth);
    else if (choice == 19)
        write_search(writer, depth);
    else
        g_string_append(writer->text, simple[pick(writer, G_N_ELEMENTS(simple))]);
}

static void write_block(Writer *writer, int depth)
{
    for (int count = 1 + pick(writer, 2); count > 0; count--)
        write_statement(writer, depth);
}

const char *nest_program(Arena *arena, guint32 seed, int function_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new(prelude);
    Writer writer = { .text = text, .random = random };
    for (; writer.function < function_count; writer.function++) {
        g_string_append_printf(text,
                               "%svoid f%d(void)\n{\nunsigned i0 = 0, i1 = 0, i2 = 0, i3 = 0, "
                               "tries = 0;\n",
                               writer.function % 3 ? "static inline " : "", writer.function);
        write_block(&writer, 0);
        g_string_append(text, "}\n");
    }
    g_string_append(text, "int main(void)\n{\n");
    for (int i = 0; i < function_count; i++)
        g_string_append_printf(text, "f%d();\n", i);
    g_string_append(text, "return 0;\n}\n");
    return arena_strdup(arena, text->str);
}
