/* profile/hook_layout.h - How the records of an entry and exit log are laid out. */
#pragma once
#include "base/diag.h"

typedef enum { FIELD_KIND, FIELD_FUNCTION, FIELD_SITE, FIELD_TIME, FIELD_COUNT } HookField;
typedef enum { HOOK_ENTRY, HOOK_EXIT, HOOK_CALIBRATION, HOOK_TASK, HOOK_KIND_COUNT } HookKind;

typedef struct {
    struct {
        uint32_t column, offset, bytes; /* `bytes` is 0 for a field that records lack */
    } fields[FIELD_COUNT];
    uint32_t record_bytes;
    uint64_t codes[HOOK_KIND_COUNT]; /* of two kinds with one code, the first is meant */
    bool big_endian, counts_down;
    uint32_t timer_bits;      /* 0 for the width of the field */
    uint32_t ticks_per_cycle; /* 0 for 1, or for what the calibration records imply */
} HookLayout;

/* docs/hardware-logs.md has the syntax. NULL gives the layout of TI's hooks and of ours. */
bool hook_layout_parse(const char *text, HookLayout *layout, Diag *diag);
