#include "cert/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/version.h"

const char *cert_hash(Arena *arena, const void *bytes, size_t size)
{
    return arena_adopt(arena, g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size), g_free);
}

const char *cert_hash_loaded(Arena *arena, const Image *image)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    size_t count = 0;
    const ImageSegment *segments = image_segments(image, &count);
    for (const ImageSegment *segment = segments; segment < segments + count; segment++) {
        const uint32_t head[] = { GUINT32_TO_LE(segment->load_address),
                                  GUINT32_TO_LE(segment->file_size) };
        if (segment->file_size == 0)
            continue;
        g_checksum_update(sum, (const guchar *)head, sizeof head);
        g_checksum_update(sum, segment->bytes, segment->file_size);
    }
    return arena_strdup(arena, g_checksum_get_string(sum));
}

static int add_to_sum(const char *bytes, size_t size, void *sum)
{
    g_checksum_update(sum, (const guchar *)bytes, (gssize)size);
    return 0;
}

const char *cert_hash_document(Arena *arena, const json_t *document)
{
    json_t *rest = json_copy((json_t *)document);
    json_object_del(rest, "sha256");
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    json_dump_callback(rest, add_to_sum, sum, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(rest);
    return arena_strdup(arena, g_checksum_get_string(sum));
}

json_t *cert_file_new(const Image *image)
{
    g_autoptr(Arena) arena = arena_new();
    const ImageInfo *info = image_info(image);
    return json_pack("{sisss{ssss}}", "certificate", CERT_FILE_VERSION, "tool",
                     "cyclebound " CYCLEBOUND_VERSION, "elf", "sha256",
                     cert_hash(arena, info->file_bytes, info->file_size), "loaded_sha256",
                     cert_hash_loaded(arena, image));
}

static json_t *integer_json(const mpz_t value)
{
    g_autofree char *digits = g_malloc(mpz_sizeinbase(value, 10) + 2);
    return json_string(mpz_get_str(digits, 10, value));
}

static json_t *integers_json(mpz_t *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, integer_json(values[i]));
    return list;
}

json_t *cert_file_proof(const IlpProblem *problem, const Certificate *certificate, uint64_t wcet)
{
    g_autoptr(GString) line = g_string_new(NULL);
    json_t *rows = json_array();
    for (const IlpRow *row = problem->rows; row < problem->rows + problem->row_count; row++)
        json_array_append_new(rows, json_sprintf("%s %" PRId64 " %s 0x%08" PRIx32,
                                                 row->equality ? "=" : "<=", row->limit,
                                                 row->kind ? row->kind : "row", row->address));
    json_t *edges = json_array();
    for (size_t e = 0; e < problem->edge_count; e++) {
        const IlpEdge *edge = &problem->edges[e];
        g_string_printf(line, "%" PRIu32 " %" PRIu32 " %" PRId64, edge->from, edge->to,
                        problem->gains[e]);
        for (uint32_t i = 0; i < edge->term_count; i++)
            g_string_append_printf(line, " %" PRIu32 ":%" PRId64, edge->terms[i].row,
                                   edge->terms[i].factor);
        json_array_append_new(edges, json_string(line->str));
    }
    return json_pack("{sIsososososo}", "wcet", (json_int_t)wcet, "rows", rows, "edges", edges,
                     "denominator", integer_json(certificate->denominator), "multipliers",
                     integers_json(certificate->multipliers, certificate->row_count), "potentials",
                     integers_json(certificate->potentials, certificate->node_count));
}

void cert_file_seal(json_t *document)
{
    g_autoptr(Arena) arena = arena_new();
    json_object_set_new(document, "sha256", json_string(cert_hash_document(arena, document)));
}
