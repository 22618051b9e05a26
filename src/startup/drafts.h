/* startup/drafts.h - Finds which of the fields that start-up set the entries read and never write.
 * The entries are analyzed as if all were fixed. Those that some entry then stores to are dropped,
 * until no entry does: by induction over their stores, the rest keep their values. */
#pragma once
#include "bound/bound.h"
#include "startup/fields.h"

typedef struct {
    const Annotations *annotations; /* those of the requests, and a fact for each element */
    const char *const *elements;    /* FFX, on one line each, in the order that they need */
    size_t count;
} StartupDrafts;

/* There is at least one request; they differ only in their entries. Marks the fields that change.
 */
StartupDrafts startup_draft(Arena *arena, const BoundRequest *requests, size_t request_count,
                            GPtrArray *fields);
