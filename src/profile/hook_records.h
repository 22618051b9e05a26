/* profile/hook_records.h - Reads the records of an entry and exit log: a TI CCS .dat file, a raw
 * memory dump or CSV, told apart by their content. */
#pragma once
#include "image/symbol_list.h"
#include "profile/hook_layout.h"

typedef struct {
    HookKind kind;
    uint32_t line;                 /* 0 in a raw dump */
    uint64_t function, site, time; /* of HOOK_TASK: the next task, the previous one, the time */
} HookRecord;

typedef struct {
    const char *path;
    const HookRecord *records;
    size_t count;
    /* Else every record says HOOK_ENTRY, and one that names the open function is its exit. */
    bool has_kinds;
    uint32_t timer_bits;
} HookRecords;

/* Unused records at the end of a buffer, which are all zeros, are dropped. */
bool hook_records_read(Arena *arena, const char *path, const HookLayout *layout,
                       const SymbolList *symbols, HookRecords *records, Diag *diag);
