/* flow/bind/nest.h - The source loops around a position, through inlined calls. */
#pragma once
#include "flow/bind/binder.h"

/* A region that may repeat, in one inlined copy of its function. There is one of each, so pointers
 * can be compared. */
typedef struct Nest Nest;
struct Nest {
    const Nest *parent;
    const SourceInstance *instance;
    const CodeRegion *region; /* NULL for code whose source is not at hand */
    const SourceFile *file;
    uint32_t depth;
};

typedef struct {
    const Nest *nest; /* the innermost; NULL if nothing around it can repeat */
    bool at_head;     /* of that loop */
    bool at_test;     /* at the head, or at the condition of an `if` or a `switch` */
} NestedPosition;

NestedPosition bind_nest_at(Binder *binder, const SourceInstance *instance,
                            SourcePosition position);
NestedPosition bind_nest_of_address(Binder *binder, uint32_t address);
/* A nest holds itself, and NULL holds all. */
bool nest_holds(const Nest *outer, const Nest *inner);
