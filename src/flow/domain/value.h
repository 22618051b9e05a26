/* flow/domain/value.h - Operators, joins and listings of symbolic values.
 * Soundness: on every run that `known` describes, a result stands for the word that the core
 * computes. Rewriting keeps values linear wherever it can, since loop bounds rest on that. */
#pragma once
#include "flow/domain/knowledge.h"

Value value_apply(Terms *terms, Knowledge *known, Op op, Value a, Value b);
/* A Value for any sum: what does not fit becomes one new atom. */
Value value_of_sum(Terms *terms, const Knowledge *known, const Linear *sum);
/* The low `bytes` bytes of a value, extended as a load would. */
Value value_extend(Terms *terms, Knowledge *known, Value value, uint32_t bytes, bool is_signed);
/* Takes sp at the root's entry out of a sum that holds it exactly once. */
bool value_strip_stack_base(Linear *sum);

/* The same condition, as a comparison of the values behind any flags and truncations. */
Condition condition_normalized(Terms *terms, Knowledge *known, Condition condition);
/* Appends the comparisons that must all hold for `condition` to. */
void condition_split(Condition condition, GArray *conditions);

/* Lists every word that the value may be, ascending, unless there may be more than `limit`. */
bool value_list(const Knowledge *known, Value value, uint32_t limit, GArray *words);
/* Sorts the words and drops repeats. */
void words_normalize(GArray *words);
const WordSet *word_set_new(Arena *arena, const GArray *words);

/* Joins values of two paths pair by pair. Pairs that differ in proportion, as a pointer and its
 * index do, come to share one atom and so stay related. */
enum { JOINER_MEMORY = 6 };
typedef struct {
    Terms *terms;
    const Knowledge *left, *right;
    Knowledge *joined;
    uint32_t count;
    struct {
        Linear left, right, joined;
    } recent[JOINER_MEMORY];
    Value clamp, clamp_left,
        clamp_right; /* the latest pair whose join is its lower or its higher */

} Joiner;

void joiner_start(Joiner *joiner, Terms *terms, const Knowledge *left, const Knowledge *right,
                  Knowledge *joined);
Value joiner_join(Joiner *joiner, Value a, Value b, uint64_t origin);
/* Either value, on one path. */
Value value_either(Terms *terms, Knowledge *known, Value a, Value b);
