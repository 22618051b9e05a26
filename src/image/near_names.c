#include "image/near_names.h"

#include <string.h>

#include "image/spans.h"

enum { MAX_SUGGESTIONS = 4, MAX_NAME_BYTES = 255, MIN_PART_BYTES = 3 };

typedef struct {
    const char *name;
    size_t distance;
} Candidate;

/* Levenshtein's, blind to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[MAX_NAME_BYTES + 1];
    size_t length = strnlen(b, MAX_NAME_BYTES);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    return a->distance != b->distance ? compare_numbers(a->distance, b->distance)
                                      : strcmp(a->name, b->name);
}

const char *near_names_suggest(Arena *arena, const char *wanted, const GPtrArray *names)
{
    size_t length = strlen(wanted);
    g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; length <= MAX_NAME_BYTES && i < names->len; i++) {
        const char *name = g_ptr_array_index(names, i);
        Candidate candidate = { name, edit_distance(name, wanted) };
        if (candidate.distance <= (length + 2) / 3 ||
            (length >= MIN_PART_BYTES && strstr(name, wanted)))
            g_array_append_val(near, candidate);
    }
    g_array_sort(near, compare_candidates);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(near->len, MAX_SUGGESTIONS); i++) {
        const Candidate *candidate = &g_array_index(near, Candidate, i);
        if (i == 0 || strcmp(candidate->name, candidate[-1].name) != 0)
            g_string_append_printf(text, "%s'%s'", i > 0 ? " or " : "", candidate->name);
    }
    return text->len > 0 ? arena_printf(arena, "did you mean %s?", text->str) : NULL;
}
