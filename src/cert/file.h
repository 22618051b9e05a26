/* cert/file.h - Certificate files: what bounds rest on, and the proof of each.
 * docs/certificates.md has the format. Nothing in one depends on the time, the machine or a folder.
 */
#pragma once
#include <jansson.h>

#include "cert/cert.h"
#include "image/image.h"

enum { CERT_FILE_VERSION = 1 };

/* The results live as long as `arena`, and are SHA-256 in hexadecimal. */
const char *cert_hash(Arena *arena, const void *bytes, size_t size);
/* Of each segment's load address, size and bytes: what a programmer writes to the device. */
const char *cert_hash_loaded(Arena *arena, const Image *image);
/* Of the file's members but "sha256" itself, written compactly with sorted keys. */
const char *cert_hash_document(Arena *arena, const json_t *document);

/* A new document, which names the tool and the ELF and has no bounds. */
json_t *cert_file_new(const Image *image);
/* The members of a bound that hold its proof, for the caller to add to. */
json_t *cert_file_proof(const IlpProblem *problem, const Certificate *certificate, uint64_t wcet);
/* Adds its hash, after which nothing may change. */
void cert_file_seal(json_t *document);
