#include "cachemodel/ages.h"

/* Joins can list more lines than a set holds. Those beyond this many are counted among the rest. */
enum { MAY_SPARE_ROOM = 2 };

SetShape ages_shape(const Geometry *geometry)
{
    const uint32_t ways = geometry->spec->ways;
    const SetRules rules = geometry_rules(geometry, ways);
    /* Locked lines can leave a set so small that its policy no longer matters. */
    const uint32_t may_ways = MAX(rules.may_ways, geometry->free_ways ? 2 : 0);
    return (SetShape){ rules, MAX(rules.must_ways, geometry->free_ways ? 2 : 0),
                       may_ways == 0 ? 0 : may_ways + MAY_SPARE_ROOM, NULL };
}

static uint32_t may_index(const AgeSet *set, const SetShape *shape, uint32_t line)
{
    uint32_t i = 0;
    while (i < set->may_count && set->entries[shape->must_room + i].line != line)
        i++;
    return i;
}

static uint32_t lowest_age(const AgeSet *set, const SetShape *shape, uint32_t line)
{
    const uint32_t i = may_index(set, shape, line);
    return i < set->may_count ? set->entries[shape->must_room + i].age : set->others;
}

bool ages_may_hold(const AgeSet *set, const SetShape *shape, uint32_t line)
{
    return shape->rules.may_ways == 0 || lowest_age(set, shape, line) < shape->rules.may_ways;
}

bool ages_may_hold_any(const AgeSet *set, const SetShape *shape)
{
    return shape->rules.may_ways == 0 || set->may_count > 0 || set->others < shape->rules.may_ways;
}

void ages_grow(AgeSet *set, const SetShape *shape, uint32_t limit, uint32_t count,
               bool (*spared)(const void *context, uint32_t line), const void *context)
{
    uint16_t kept = 0;
    for (uint32_t i = 0; i < set->must_count; i++) {
        AgedLine entry = set->entries[i];
        const bool grows = entry.age < limit && !(spared && spared(context, entry.line));
        const uint64_t age = (uint64_t)entry.age + (grows ? count : 0);
        entry.age = (uint16_t)age;
        if (age < shape->rules.must_ways)
            set->entries[kept++] = entry;
        else if (shape->evicted)
            g_array_append_val(shape->evicted, entry.line);
    }
    set->must_count = kept;
}

void ages_must_put(AgeSet *set, const SetShape *shape, AgedLine entry)
{
    /* The latest comes last, so that it is the one longest unused that makes room. */
    const AgedLine *old = ages_must_hold(set, entry.line);
    if (old || set->must_count == shape->must_room) {
        AgedLine *gone = old ? &set->entries[old - set->entries] : set->entries;
        set->must_count--;
        memmove(gone, gone + 1, (size_t)(set->entries + set->must_count - gone) * sizeof *gone);
    }
    set->entries[set->must_count++] = entry;
}

static void may_tidy(AgeSet *set, const SetShape *shape)
{
    AgedLine *listed = set->entries + shape->must_room;
    uint16_t kept = 0;
    for (uint32_t i = 0; i < set->may_count; i++)
        if (listed[i].age < set->others)
            listed[kept++] = listed[i];
    set->may_count = kept;
}

/* Lowers a line's lowest age to `age`. */
static void may_lower(AgeSet *set, const SetShape *shape, uint32_t line, uint32_t age)
{
    AgedLine *listed = set->entries + shape->must_room;
    const uint32_t index = may_index(set, shape, line);
    if (index < set->may_count) {
        listed[index].age = (uint16_t)MIN(listed[index].age, age);
        return;
    }
    if (age < set->others && set->may_count == shape->may_room) {
        set->others = age;
        for (uint32_t i = 0; i < set->may_count; i++)
            set->others = MAX(set->others, listed[i].age);
        may_tidy(set, shape);
    }
    if (age < set->others)
        listed[set->may_count++] = (AgedLine){ .line = line, .age = (uint16_t)age };
}

void ages_may_use(AgeSet *set, const SetShape *shape, uint32_t line, bool certain)
{
    if (shape->rules.may_ways == 0)
        return;
    if (certain) {
        AgedLine *listed = set->entries + shape->must_room;
        const uint32_t age = lowest_age(set, shape, line);
        for (uint32_t i = 0; i < set->may_count; i++)
            if (listed[i].age <= age)
                listed[i].age++;
        if (set->others <= age && set->others < shape->rules.may_ways)
            set->others++;
        may_tidy(set, shape);
    }
    may_lower(set, shape, line, 0);
}

void ages_may_use_any(AgeSet *set)
{
    set->others = 0;
    set->may_count = 0;
}

void ages_flush(AgeSet *set, const SetShape *shape, bool certain)
{
    ages_grow(set, shape, UINT32_MAX, UINT32_MAX, NULL, NULL);
    if (certain) {
        set->others = shape->rules.may_ways;
        set->may_count = 0;
    }
}

bool ages_cover(const AgeSet *set, const AgeSet *other, const SetShape *shape)
{
    for (const AgedLine *entry = set->entries; entry < set->entries + set->must_count; entry++) {
        const AgedLine *twin = ages_must_hold(other, entry->line);
        if (!twin || twin->age > entry->age || (entry->dirty && !twin->dirty))
            return false;
    }
    const AgedLine *listed = other->entries + shape->must_room;
    for (uint32_t i = 0; i < other->may_count; i++)
        if (listed[i].age < lowest_age(set, shape, listed[i].line))
            return false;
    return set->others <= other->others;
}

void ages_join(AgeSet *set, const AgeSet *other, const SetShape *shape)
{
    uint16_t kept = 0;
    for (uint32_t i = 0; i < set->must_count; i++) {
        const AgedLine entry = set->entries[i];
        const AgedLine *twin = ages_must_hold(other, entry.line);
        if (twin)
            set->entries[kept++] =
                (AgedLine){ entry.line, MAX(entry.age, twin->age), entry.dirty && twin->dirty };
    }
    set->must_count = kept;

    set->others = MIN(set->others, other->others);
    may_tidy(set, shape);
    const AgedLine *listed = other->entries + shape->must_room;
    for (uint32_t i = 0; i < other->may_count; i++)
        may_lower(set, shape, listed[i].line, listed[i].age);
}
