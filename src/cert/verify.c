#include "cert/verify.h"

#include <string.h>

#include "base/file.h"

enum { MAX_FILE_BYTES = 1 << 30, MAX_DIGITS = 100000 };

#define REMAKE "make it again from the same inputs"

const char *cert_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void free_document(void *document)
{
    json_decref(document);
}

json_t *cert_read(Arena *arena, const char *path, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, MAX_FILE_BYTES, &size, diag);
    if (!bytes)
        return NULL;
    const char *decoded = file_decode(scratch, bytes, size);
    const char *text = decoded ? decoded : bytes;
    json_error_t error;
    json_t *document =
        json_loadb(text, decoded ? strlen(text) : size, JSON_REJECT_DUPLICATES, &error);
    const json_t *version = json_object_get(document, "certificate");
    arena_adopt(arena, document, free_document);
    if (!document && g_strstr_len(text, 64, "\"certificate\""))
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ path, (uint32_t)MAX(error.line, 0) }, REMAKE,
                 "the certificate is damaged: %s", error.text);
    else if (!version)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "analyze and check write one with --certificate FILE; name it before the ELF",
                 "this is not a certificate");
    else if (strcmp(cert_text(document, "sha256"), cert_hash_document(scratch, document)) != 0)
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ path, 0 }, REMAKE,
                 "the certificate has been altered: it does not have the hash that it ends with");
    else if (json_integer_value(version) != CERT_FILE_VERSION)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "use the release of cyclebound that wrote it",
                 "only version %d of certificates is known", CERT_FILE_VERSION);
    else
        return document;
    return NULL;
}

/* ---- A proof ---- */

static bool read_number(const char *text, int64_t min, int64_t max, int64_t *value)
{
    return text && g_ascii_string_to_signed(text, 10, min, max, value, NULL);
}

static bool read_row(const char *text, IlpRow *row)
{
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 3);
    row->equality = words[0] && strcmp(words[0], "=") == 0;
    return words[0] && (row->equality || strcmp(words[0], "<=") == 0) &&
           read_number(words[1], INT64_MIN, INT64_MAX, &row->limit);
}

static bool read_edge(Arena *arena, const char *text, const IlpProblem *problem, IlpEdge *edge,
                      int64_t *gain)
{
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " :", -1);
    const guint count = g_strv_length(words);
    int64_t from = 0;
    int64_t to = 0;
    if (count < 3 || count % 2 == 0 || !read_number(words[0], 0, ilp_sink(problem), &from) ||
        !read_number(words[1], 0, ilp_sink(problem), &to) ||
        !read_number(words[2], INT64_MIN, INT64_MAX, gain))
        return false;
    IlpTerm *terms = ARENA_NEW(arena, IlpTerm, (count - 3) / 2);
    *edge = (IlpEdge){ (uint32_t)from, (uint32_t)to, terms, (count - 3) / 2 };
    for (uint32_t i = 0; i < edge->term_count; i++) {
        int64_t row = 0;
        if (problem->row_count == 0 ||
            !read_number(words[3 + 2 * i], 0, (int64_t)problem->row_count - 1, &row) ||
            !read_number(words[4 + 2 * i], INT64_MIN, INT64_MAX, &terms[i].factor))
            return false;
        terms[i].row = (uint32_t)row;
    }
    return true;
}

static bool read_problem(Arena *arena, const json_t *bound, IlpProblem *problem)
{
    const json_t *rows = json_object_get(bound, "rows");
    const json_t *edges = json_object_get(bound, "edges");
    IlpRow *row_items = ARENA_NEW(arena, IlpRow, json_array_size(rows));
    IlpEdge *edge_items = ARENA_NEW(arena, IlpEdge, json_array_size(edges));
    int64_t *gains = ARENA_NEW(arena, int64_t, json_array_size(edges));
    *problem = (IlpProblem){ json_array_size(json_object_get(bound, "potentials")),
                             edge_items,
                             gains,
                             json_array_size(edges),
                             row_items,
                             json_array_size(rows) };
    bool good = problem->node_count >= 2 && problem->edge_count > 0;
    for (size_t i = 0; good && i < problem->row_count; i++)
        good = read_row(json_string_value(json_array_get(rows, i)), &row_items[i]);
    for (size_t i = 0; good && i < problem->edge_count; i++)
        good = read_edge(arena, json_string_value(json_array_get(edges, i)), problem,
                         &edge_items[i], &gains[i]);
    return good;
}

static bool read_integer(const json_t *json, mpz_t value)
{
    return json_is_string(json) && json_string_length(json) <= MAX_DIGITS &&
           mpz_set_str(value, json_string_value(json), 10) == 0;
}

static bool read_integers(const json_t *list, mpz_t *values, size_t count)
{
    bool good = json_is_array(list) && json_array_size(list) == count;
    for (size_t i = 0; good && i < count; i++)
        good = read_integer(json_array_get(list, i), values[i]);
    return good;
}

/* NULL if it holds. */
static const char *fault_of_proof(const json_t *bound)
{
    g_autoptr(Arena) arena = arena_new();
    IlpProblem problem;
    const json_t *wcet = json_object_get(bound, "wcet");
    if (!read_problem(arena, bound, &problem) || !json_is_integer(wcet))
        return "its constraints cannot be read";
    const json_t *deadline = json_object_get(bound, "deadline");
    if (deadline && json_integer_value(deadline) < json_integer_value(wcet))
        return "it is above its deadline";
    Certificate *certificate = cert_new(arena, &problem);
    if (!read_integer(json_object_get(bound, "denominator"), certificate->denominator) ||
        !read_integers(json_object_get(bound, "multipliers"), certificate->multipliers,
                       problem.row_count) ||
        !read_integers(json_object_get(bound, "potentials"), certificate->potentials,
                       problem.node_count))
        return "its dual solution cannot be read";
    mpz_t proven;
    mpz_init(proven);
    const char *fault = !cert_check(&problem, certificate, proven)
                            ? "its dual solution does not fit its constraints and costs"
                        : mpz_cmp_si(proven, json_integer_value(wcet)) != 0
                            ? "its dual solution proves another number"
                            : NULL;
    mpz_clear(proven);
    return fault;
}

static bool verify_elf(const json_t *elf, const Image *image, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const ImageInfo *info = image_info(image);
    const bool same_file =
        strcmp(cert_text(elf, "sha256"), cert_hash(arena, info->file_bytes, info->file_size)) == 0;
    const bool same_load =
        strcmp(cert_text(elf, "loaded_sha256"), cert_hash_loaded(arena, image)) == 0;
    if (!same_file || !same_load)
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ info->path, 0 },
                 "name the ELF that was analyzed, or make a certificate for this one",
                 "this is not the ELF of the certificate: %s",
                 same_load ? "it loads the same bytes, but its symbols or debug information differ"
                           : "the bytes that it loads differ");
    return same_file && same_load;
}

bool cert_verify(const json_t *document, const char *path, const Image *image, Diag *diag)
{
    bool holds = verify_elf(json_object_get(document, "elf"), image, diag);
    const json_t *bounds = json_object_get(document, "bounds");
    if (json_array_size(bounds) == 0 && !json_object_get(document, "system")) {
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ path, 0 }, REMAKE,
                 "the certificate holds no bound");
        return false;
    }
    for (size_t i = 0; i < json_array_size(bounds); i++) {
        const json_t *bound = json_array_get(bounds, i);
        const char *fault = fault_of_proof(bound);
        if (fault)
            diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ path, 0 }, REMAKE,
                     "the bound of %s is not proven: %s", cert_text(bound, "name"), fault);
        holds &= !fault;
    }
    return holds;
}
