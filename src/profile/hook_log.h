/* profile/hook_log.h - Turns the entry and exit records that a board logged into a trace.
 * A log may begin and end inside calls, and its timer may wrap, though less than once between two
 * records. Its time is counted in ticks, with the hooks' own cost taken out. */
#pragma once
#include "profile/hook_records.h"
#include "profile/window.h"

typedef struct {
    HookLayout layout;
    bool cost_given;                /* else the calibration records give it, or it is 0 */
    uint64_t entry_cost, exit_cost; /* ticks from such a record to the next that are the hooks' */
    AddressSet handlers;            /* functions that interrupt, and so are nobody's callees */
    uint64_t clock_hz;
} HookLogSpec;

typedef struct HookLog HookLog;

/* NULL, with the reason in `diag`, if it cannot be read or is not of this program. */
HookLog *hook_log_open(Arena *arena, const char *path, const HookLogSpec *spec,
                       const SymbolList *symbols, Diag *diag);
const TraceInfo *hook_log_info(const HookLog *log);
/* Only once. Records that do not pair up draw a warning. */
void hook_log_play(HookLog *log, TraceSink *sink, Diag *diag);
