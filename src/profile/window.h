/* profile/window.h - Lets through only part of a run, with its calls still properly nested.
 * What is spent outside the window is dropped. A call that is seen only in part is marked so. */
#pragma once
#include "base/arena.h"
#include "profile/trace.h"

typedef struct {
    const uint64_t *addresses;
    size_t count;
} AddressSet;

bool address_set_holds(AddressSet set, uint64_t address);

/* Control comes to one of the points, or the time comes. With neither, it never fires. */
typedef struct {
    AddressSet points;
    bool timed;
    uint64_t time;
} Trigger;

/* All zero is the whole run. */
typedef struct {
    /* It is open from each start, or from the beginning if there is none, to the next stop. */
    Trigger start, stop;
    AddressSet within; /* if not empty, only in calls of these functions */
    bool one_task;
    uint64_t task;
    AddressSet excluded; /* functions whose calls are hidden, and cost counts as their callers' */
} WindowSpec;

typedef struct Window Window;

/* Copies the spec, but not its addresses. */
Window *window_new(Arena *arena, const TraceInfo *info, const WindowSpec *spec, TraceSink *next);
TraceSink *window_sink(Window *window);
/* Keeps it shut, whatever the spec says. */
void window_hold(Window *window, bool held);
/* It has stopped, and nothing can start it again. */
bool window_is_over(const Window *window);
