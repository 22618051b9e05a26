#include "base/near.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_SUGGESTIONS = 3, MAX_COMPARED_BYTES = 255, MIN_FRAGMENT_BYTES = 3 };

typedef struct {
    const char *name;
    size_t distance;
} Candidate;

/* Edits from one to the other, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_COMPARED_BYTES);
    size_t b_length = strnlen(b, MAX_COMPARED_BYTES);
    size_t rows[3][MAX_COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return strcmp(a->name, b->name);
}

static GArray *find_candidates(const char *typed, const char *const *names, size_t count)
{
    g_autofree char *wanted = g_ascii_strdown(typed, -1);
    size_t length = strlen(wanted);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_ascii_strdown(names[i], -1);
        Candidate candidate = { names[i], edit_distance(wanted, name) };
        bool is_part = length >= MIN_FRAGMENT_BYTES && strstr(name, wanted);
        if ((is_part || candidate.distance <= (length + 1) / 3) &&
            g_hash_table_add(seen, (gpointer)names[i]))
            g_array_append_val(found, candidate);
    }
    g_array_sort(found, compare_candidates);
    return found;
}

const char *near_suggestion(Arena *arena, const char *typed, const char *const *names, size_t count)
{
    g_autoptr(GArray) found = find_candidates(typed, names, count);
    if (found->len == 0)
        return NULL;
    guint shown = MIN(found->len, MAX_SUGGESTIONS);
    g_autoptr(GString) text = g_string_new("did you mean ");
    for (guint i = 0; i < shown; i++) {
        if (i > 0)
            g_string_append(text, i + 1 == shown ? " or " : ", ");
        g_string_append_printf(text, "'%s'", g_array_index(found, Candidate, i).name);
    }
    return arena_printf(arena, "%s?", text->str);
}

const char *near_or_all(Arena *arena, const char *typed, const char *lead, const char *const *names)
{
    const char *near = near_suggestion(arena, typed, names, g_strv_length((char **)names));
    if (near != NULL)
        return near;
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return arena_printf(arena, "%s %s", lead, list);
}
