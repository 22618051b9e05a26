#include "estimate/saved.h"

const char *const cost_kind_names[COST_KIND_COUNT] = { "cycles", "size", "stack" };

static uint64_t count_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) && json_integer_value(value) >= 0
               ? (uint64_t)json_integer_value(value)
               : COST_UNKNOWN;
}

static const char *text_at(Arena *arena, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? arena_strdup(arena, text) : NULL;
}

/* An entry of `analyze` has its place in the row that its own table gives it. */
static DiagPlace place_at(Arena *arena, const json_t *object, const char *elf)
{
    const json_t *own = json_object_get(object, "functions");
    for (size_t i = 0; i < json_array_size(own); i++)
        if (json_equal(json_object_get(json_array_get(own, i), "address"),
                       json_object_get(object, "address")))
            return place_at(arena, json_array_get(own, i), elf);
    const char *file = text_at(arena, object, "file");
    const uint64_t line = count_at(object, "line");
    return file && line <= UINT32_MAX ? (DiagPlace){ file, (uint32_t)line } : (DiagPlace){ elf, 0 };
}

const SavedResult *saved_result(Arena *arena, const json_t *root, const char *path, Diag *diag)
{
    const json_t *proofs_tried = json_object_get(root, "proofs_tried");
    const json_t *list = json_object_get(root, proofs_tried ? "functions" : "entries");
    const char *elf = text_at(arena, root, "elf");
    SavedFunction *functions = ARENA_NEW(arena, SavedFunction, json_array_size(list));
    const SavedResult result = { text_at(arena, root, "target"), proofs_tried != NULL,
                                 !json_is_false(proofs_tried), functions, json_array_size(list) };
    bool good = json_is_array(list) && result.target && count_at(root, "format") == 1;
    for (size_t i = 0; good && i < result.count; i++) {
        const json_t *each = json_array_get(list, i);
        functions[i] = (SavedFunction){
            text_at(arena, each, "name"),
            place_at(arena, each, elf ? elf : path),
            { count_at(each, "high_nominal"), count_at(each, "code_bytes"),
              count_at(each, "stack") },
            text_at(arena, each, "high_formula"),
            count_at(each, "wcet"),
        };
        good = functions[i].name != NULL;
    }
    if (good)
        return ARENA_COPY(arena, SavedResult, &result, 1);
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
             "give an ELF, or what estimate or analyze wrote with --format json",
             "this is no result of format 1");
    return NULL;
}

static Change change_of(const SavedFunction *before, const SavedFunction *after, bool proofs)
{
    Change change = { .before = before, .after = after };
    for (CostKind kind = 0; kind < COST_KIND_COUNT; kind++) {
        change.old[kind] = before ? before->of[kind] : COST_UNKNOWN;
        change.new[kind] = after ? after->of[kind] : COST_UNKNOWN;
    }
    /* A bound is never set beside an estimate. */
    const bool bounded =
        before ? before->wcet != COST_UNKNOWN : after && after->wcet != COST_UNKNOWN;
    change.proven = proofs && (bounded || change.old[COST_CYCLES] == COST_UNKNOWN ||
                               change.new[COST_CYCLES] == COST_UNKNOWN);
    if (change.proven) {
        change.old[COST_CYCLES] = before ? before->wcet : COST_UNKNOWN;
        change.new[COST_CYCLES] = after ? after->wcet : COST_UNKNOWN;
    }
    return change;
}

GArray *saved_compare(Arena *arena, const SavedResult *before, const SavedResult *after)
{
    const bool proofs = before->has_proofs && after->has_proofs;
    GArray *changes = arena_array(arena, sizeof(Change));
    GHashTable *unmatched = arena_hash_table(arena, g_str_hash, g_str_equal);
    for (const SavedFunction *old = before->functions; old < before->functions + before->count;
         old++)
        g_hash_table_insert(unmatched, (gpointer)old->name, (gpointer)old);
    for (const SavedFunction *new = after->functions; new < after->functions + after->count;
         new ++) {
        const Change change = change_of(g_hash_table_lookup(unmatched, new->name), new, proofs);
        g_hash_table_remove(unmatched, new->name);
        g_array_append_val(changes, change);
    }
    for (const SavedFunction *old = before->functions; old < before->functions + before->count;
         old++) {
        const Change change = change_of(old, NULL, proofs);
        if (g_hash_table_contains(unmatched, old->name))
            g_array_append_val(changes, change);
    }
    return changes;
}

bool change_exceeds(const Change *change, Threshold threshold)
{
    const uint64_t old = change->old[threshold.kind];
    const uint64_t new = change->new[threshold.kind];
    if (!change->before || !change->after || old == COST_UNKNOWN || new <= old)
        return false;
    if (new == COST_UNKNOWN)
        return threshold.kind == COST_CYCLES;
    const double growth = (double)(new - old);
    return threshold.relative ? 100 * growth > threshold.amount * (double)old
                              : growth > threshold.amount;
}
