#include "flow/explore/routines.h"

#include "base/embedded.h"

/* No function of another size is worth a digest. */
enum { MIN_INSNS = 10, MAX_INSNS = 300 };

struct Routines {
    Arena *arena;
    const Isa *isa;
    GKeyFile *facts;   /* a group for each digest */
    GHashTable *found; /* by CfgFunction: a Routine, or NULL */
};

Routines *routines_new(Arena *arena, const Isa *isa)
{
    Routines *routines = ARENA_NEW(arena, Routines, 1);
    *routines = (Routines){ arena, isa,
                            arena_adopt(arena, g_key_file_new(), (GDestroyNotify)g_key_file_unref),
                            arena_hash_table(arena, NULL, NULL) };
    const EmbeddedFile *file = embedded_find("annotations/routines.ini");
    g_key_file_load_from_data(routines->facts, file->data, file->size, G_KEY_FILE_NONE, NULL);
    return routines;
}

static gint compare_texts(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *routine_digest(Arena *arena, const CfgFunction *function)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (const CfgBlock *b = function->blocks; b < function->blocks + function->block_count; b++)
        for (const Insn *insn = b->insns; insn < b->insns + b->insn_count; insn++)
            g_ptr_array_add(lines, g_strdup_printf("%08x %08x", insn->address - function->address,
                                                   b->end == BLOCK_CALL && insn == cfg_last_insn(b)
                                                       ? 0
                                                       : insn->encoding));
    g_ptr_array_sort(lines, compare_texts);
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return arena_strdup(arena, digest);
}

static bool read_register(const Routines *routines, const char *group, const char *key, Reg *reg)
{
    g_autofree char *name = g_key_file_get_string(routines->facts, group, key, NULL);
    return name && routines->isa->find_register(name, reg);
}

static const Routine *read_routine(const Routines *routines, const char *group)
{
    static const struct {
        const char *key;
        Op op;
    } kinds[] = { { "unsigned-quotient", OP_DIVU },
                  { "unsigned-remainder", OP_REMU },
                  { "signed-quotient", OP_DIV },
                  { "signed-remainder", OP_REM } };
    Routine routine = { 0 };
    if (!read_register(routines, group, "dividend", &routine.operands[0]) ||
        !read_register(routines, group, "divisor", &routine.operands[1]))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && routine.result_count < ROUTINE_MAX_RESULTS; i++)
        if (read_register(routines, group, kinds[i].key,
                          &routine.results[routine.result_count].reg))
            routine.results[routine.result_count++].op = kinds[i].op;
    return ARENA_COPY(routines->arena, Routine, &routine, 1);
}

const Routine *routines_find(Routines *routines, const CfgFunction *function)
{
    gpointer routine = NULL;
    if (function->insn_count >= MIN_INSNS && function->insn_count <= MAX_INSNS &&
        !g_hash_table_lookup_extended(routines->found, function, NULL, &routine)) {
        routine = (gpointer)read_routine(routines, routine_digest(routines->arena, function));
        g_hash_table_insert(routines->found, (gpointer)function, routine);
    }
    return routine;
}
