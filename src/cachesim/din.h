/* cachesim/din.h - Reads address traces in Dinero's two `din` formats, one line at a time. */
#pragma once
#include <stdio.h>

#include "base/diag.h"

/* In the order of the traditional format's labels. */
typedef enum {
    DIN_READ,
    DIN_WRITE,
    DIN_FETCH,
    DIN_OTHER_READ,
    DIN_CLEAN,
    DIN_INVALIDATE,
} DinKind;

typedef struct {
    DinKind kind;
    uint32_t address;
    uint32_t bytes; /* the last has an address too; 0 only to clean or invalidate everything */
} DinRecord;

typedef struct {
    FILE *file;
    const char *name;
    Diag *diag;
    uint64_t line, records;
    uint64_t title_line; /* the first line that is not blank, if it was no record; or 0 */
    bool failed;
} DinReader;

/* False at the end, or with `failed` set and the reason in `diag`. */
bool din_next(DinReader *reader, DinRecord *record);
