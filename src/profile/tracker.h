/* profile/tracker.h - Finds the calls, returns and changes of stack in a run's changes of flow.
 * A return is known by its address and stack pointer, and not by its encoding, so that millicode,
 * longjmp and context switches all come out right. Tasks need no help to be told apart: each
 * resumes with the stack pointer that it was left with. */
#pragma once
#include "image/image.h"
#include "isa/insn.h"
#include "profile/trace.h"

typedef struct Tracker Tracker;

/* Each function sends its events to `out`, at the time that `*now` then holds. */
Tracker *tracker_new(Arena *arena, const Image *image, TraceOutlet *out, const uint64_t *now);
/* Calls from now on belong to this task, unless they are a handler's. */
void tracker_set_task(Tracker *tracker, uint64_t task);
void tracker_start(Tracker *tracker, uint32_t address);
/* Leaves every open call, and sends TRACE_END. */
void tracker_finish(Tracker *tracker);

/* False if the instruction can never change the call stack. */
bool tracker_wants(Tracker *tracker, const Insn *insn);
/* A wanted instruction went to `target`, and left `sp`. */
void tracker_transfer(Tracker *tracker, const Insn *insn, uint32_t target, uint32_t sp);

/* `sp` is that of the code that is interrupted, or resumed. */
void tracker_interrupt(Tracker *tracker, uint32_t handler, uint32_t sp);
void tracker_chain(Tracker *tracker, uint32_t handler);
void tracker_resume(Tracker *tracker, uint32_t address, uint32_t sp);

/* Calls were nested deeper than TRACE_MAX_DEPTH, and those counted as their callers' own work. */
bool tracker_overflowed(const Tracker *tracker);
