/* base/diag.h - Diagnostics, collected as values. Each names a place, a cause and a remedy. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* The kind of an error decides the exit status. */
typedef enum {
    DIAG_NOTE,
    DIAG_WARNING,
    DIAG_CHECK_FAILED, /* a run faulted or left its bounds */
    DIAG_BAD_INPUT,    /* wrong usage, or input that is unreadable or unsupported */
    DIAG_NO_BOUND,     /* a fact is missing */
} DiagKind;

typedef struct {
    const char *file; /* NULL where no file is at fault */
    uint32_t line;    /* 0 where it is the file as a whole */
} DiagPlace;

typedef struct {
    DiagKind kind;
    DiagPlace place;
    const char *cause;
    const char *remedy; /* may be NULL, or span lines */
} Diagnostic;

typedef struct Diag Diag;

Diag *diag_new(Arena *arena);
/* Copies every string. A diagnostic equal to an earlier one is dropped. */
void diag_add(Diag *diag, DiagKind kind, DiagPlace place, const char *remedy,
              const char *cause_format, ...) G_GNUC_PRINTF(5, 6);
size_t diag_count(const Diag *diag);
const Diagnostic *diag_at(const Diag *diag, size_t index);
bool diag_has(const Diag *diag, DiagKind kind);
bool diag_has_errors(const Diag *diag);
