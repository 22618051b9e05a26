/* profile/trace_file.h - Traces on disk, written and read as streams. The format is in
 * docs/traces.md. A trace names code by address, so it belongs with one ELF. */
#pragma once
#include <stdio.h>

#include "image/image.h"
#include "profile/trace.h"

extern const char *const trace_level_names[TRACE_INSTRUCTIONS + 1];

/* Write errors are left in the stream. */
TraceSink *trace_writer_new(Arena *arena, const TraceInfo *info, const Image *image, FILE *file);

typedef struct TraceReader TraceReader;

/* NULL, with the reason in `diag`, unless the file starts as a trace of this program. */
TraceReader *trace_reader_open(Arena *arena, const char *path, const Image *image, Diag *diag);
const TraceInfo *trace_reader_info(const TraceReader *reader);
/* False, with the reason in `diag`, if the file is damaged; no TRACE_END is then sent. */
bool trace_reader_play(TraceReader *reader, TraceSink *sink, Diag *diag);
