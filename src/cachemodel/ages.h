/* cachemodel/ages.h - What one cache set must hold and may hold, as bounds on the ages of lines.
 * A line of age n is evicted once the set's size less n others have been put before it. The LRU
 * rules are those of Ferdinand and Wilhelm, "Efficient and precise cache behavior prediction for
 * real-time systems" (1999). A set of all zero bytes says nothing. */
#pragma once
#include "cachemodel/lines.h"

typedef struct {
    uint32_t line;
    uint16_t age;
    bool dirty; /* for certain */
} AgedLine;

typedef struct {
    uint16_t must_count, may_count;
    uint32_t others;    /* no line that is not listed as one that it may hold is younger */
    AgedLine entries[]; /* with their highest ages, and from must_room on with their lowest */
} AgeSet;

typedef struct {
    SetRules rules;
    uint32_t must_room, may_room;
    GArray *evicted; /* if not NULL, gets each line that the set is no longer sure to hold */
} SetShape;

/* The shape that fits every set of the cache. */
SetShape ages_shape(const Geometry *geometry);

static inline size_t ages_bytes(const SetShape *shape)
{
    return sizeof(AgeSet) + (shape->must_room + shape->may_room) * sizeof(AgedLine);
}

/* The entry of a line that is sure to be there, or NULL. */
static inline const AgedLine *ages_must_hold(const AgeSet *set, uint32_t line)
{
    for (const AgedLine *entry = set->entries; entry < set->entries + set->must_count; entry++)
        if (entry->line == line)
            return entry;
    return NULL;
}

bool ages_may_hold(const AgeSet *set, const SetShape *shape, uint32_t line);
/* False if the set is sure to be empty. */
bool ages_may_hold_any(const AgeSet *set, const SetShape *shape);

/* ---- Must ---- */

/* Makes the lines whose highest age is below `limit` older by `count`, but for `spared`. */
void ages_grow(AgeSet *set, const SetShape *shape, uint32_t limit, uint32_t count,
               bool (*spared)(const void *context, uint32_t line), const void *context);
void ages_must_put(AgeSet *set, const SetShape *shape, AgedLine entry);

/* ---- May ---- */

/* The line is accessed, or may be. */
void ages_may_use(AgeSet *set, const SetShape *shape, uint32_t line, bool certain);
/* Any line may be accessed. */
void ages_may_use_any(AgeSet *set);

/* ---- Both ---- */

void ages_flush(AgeSet *set, const SetShape *shape, bool certain);
/* Whether all that `set` says holds of `other` too. */
bool ages_cover(const AgeSet *set, const AgeSet *other, const SetShape *shape);
void ages_join(AgeSet *set, const AgeSet *other, const SetShape *shape);

static inline bool ages_say_nothing(const AgeSet *set)
{
    return set->must_count == 0 && set->others == 0;
}
