#include "cachemodel/lookup.h"

/* An access that may reach more lines of one set than this is taken to reach any. */
enum { FEW_LINES = 8, FEW_GRANULES = 32 };

#define ANY_AGE UINT32_MAX

static SetShape shape_of(const TableLayout *table, uint32_t set, GArray *evicted)
{
    SetShape shape = table->shape;
    if (table->geometry->free_ways)
        shape.rules = geometry_set_rules(table->geometry, set);
    shape.evicted = evicted;
    return shape;
}

/* Lines whose highest age is below the result may grow older. `entry` is the accessed line's. */
static uint32_t disturbance(const SetRules *rules, const Lookup *lookup, const AgedLine *entry,
                            bool may_hit)
{
    if (entry)
        return rules->fifo ? 0 : entry->age;
    return lookup->fill != FILL_NEVER || (may_hit && rules->hits_reorder) ? ANY_AGE : 0;
}

/* Records that the line is now there. */
static void put(AgeSet *set, const SetShape *shape, const Lookup *lookup, AgedLine before,
                bool was_sure, bool may_hit)
{
    AgedLine entry = { before.line, 0, before.dirty || lookup->dirties };
    /* Under FIFO a hit leaves the line where it was, which may be next to go. */
    if (shape->rules.fifo && may_hit)
        entry.age = was_sure ? before.age : (uint16_t)(shape->rules.must_ways - 1);
    ages_must_put(set, shape, entry);
}

static void age_loose(Contents *contents, const TableLayout *table, Loose which, uint32_t limit,
                      uint32_t count)
{
    const AgeSet *known = contents_loose(contents, table, which);
    if (limit > 0 && count > 0 && known && known->must_count > 0)
        ages_grow(contents_edit_loose(contents, table, which), &table->loose_shapes[which], limit,
                  count, NULL, NULL);
}

static void age_all_loose(Contents *contents, const TableLayout *table, uint32_t limit,
                          uint32_t count)
{
    for (Loose which = LOOSE_STACK; which < LOOSE_COUNT; which++)
        age_loose(contents, table, which, limit, count);
}

/* After any access. One through a pointer sees to the lines of pointers itself. */
static void age_pointers(Contents *contents, const TableLayout *table, const Lookup *lookup,
                         uint32_t limit)
{
    if (!lookup->places)
        age_loose(contents, table, LOOSE_POINTERS, limit, 1);
}

/* A line that is only possibly there becomes possibly the youngest if the access can put it so. */
static bool may_promote(const SetShape *shape, const Lookup *lookup, bool may_hit)
{
    return lookup->fill != FILL_NEVER || (may_hit && shape->rules.hits_reorder);
}

static Finding apply_to_line(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    const uint32_t line = lookup->lines.first;
    const uint32_t index = geometry_set(table->geometry, line);
    const AgeSet *known = contents_set(contents, table, index);
    const AgedLine *entry = known ? ages_must_hold(known, line) : NULL;
    const AgedLine before = entry ? *entry : (AgedLine){ .line = line };
    if (entry && (entry->age == 0 || table->shape.rules.fifo) && (entry->dirty || !lookup->dirties))
        return (Finding){ .may_hit = true, .already_dirty = entry->dirty };
    if (geometry_is_locked(table->geometry, line))
        return (Finding){ .may_hit = true, .already_dirty = true };
    const SetShape shape = shape_of(table, index, lookup->evicted);
    if (shape.rules.must_ways == 0)
        return (Finding){ .may_miss = true, .already_dirty = true };

    const Finding finding = { entry || !known || ages_may_hold(known, &shape, line), !entry,
                              .already_dirty = before.dirty };
    const bool then_there =
        lookup->certain && !lookup->lines.uncached_too && (entry || lookup->fill == FILL_ALWAYS);
    const uint32_t limit = disturbance(&shape.rules, lookup, entry, finding.may_hit);
    const bool promotes = may_promote(&shape, lookup, finding.may_hit);
    if (then_there || (known && promotes)) {
        AgeSet *set = contents_edit_set(contents, table, index);
        ages_grow(set, &shape, limit, 1, NULL, NULL);
        if (then_there)
            put(set, &shape, lookup, before, !finding.may_miss, finding.may_hit);
        if (promotes && !(shape.rules.fifo && !finding.may_miss))
            ages_may_use(set, &shape, line, then_there);
    }
    const Lines stack = table->stack_lines;
    if (stack.count == 0 || geometry_set(table->geometry, line - stack.first) < stack.count)
        age_loose(contents, table, LOOSE_STACK, limit, 1);
    age_pointers(contents, table, lookup, limit);
    return finding;
}

/* `lines` are those of the access that fall in one set. Returns the disturbance. */
static uint32_t apply_to_set(Contents *contents, const TableLayout *table, const Lookup *lookup,
                             Lines lines, Finding *finding)
{
    const uint32_t index = geometry_set(table->geometry, lines.first);
    const AgeSet *known = contents_set(contents, table, index);
    const SetShape shape = shape_of(table, index, lookup->evicted);
    const bool few = lines.count <= FEW_LINES;
    uint32_t limit = 0;
    bool may_hit = !few && (table->geometry->free_ways || ages_may_hold_any(known, &shape));
    bool may_miss = !few;
    for (uint32_t i = 0; few && i < lines.count; i++) {
        const uint32_t line = lines.first + i * lines.step;
        const AgedLine *entry = ages_must_hold(known, line);
        const bool locked = geometry_is_locked(table->geometry, line);
        may_hit |= entry || locked || ages_may_hold(known, &shape, line);
        may_miss |= !entry && !locked;
        if (entry)
            limit = MAX(limit, disturbance(&shape.rules, lookup, entry, true));
    }
    if (may_miss)
        limit = MAX(limit, disturbance(&shape.rules, lookup, NULL, may_hit));
    finding->may_hit |= may_hit;
    finding->may_miss |= may_miss;
    if (ages_say_nothing(known) || !may_promote(&shape, lookup, may_hit) ||
        (limit == 0 && !may_miss))
        return limit;

    AgeSet *set = contents_edit_set(contents, table, index);
    ages_grow(set, &shape, limit, 1, NULL, NULL);
    for (uint32_t i = 0; few && i < lines.count; i++)
        ages_may_use(set, &shape, lines.first + i * lines.step, false);
    if (!few)
        ages_may_use_any(set);
    return limit;
}

/* Only the sets in which one of `lines` falls can change. Returns the highest disturbance. */
static uint32_t apply_to_sets(Contents *contents, const TableLayout *table, const Lookup *lookup,
                              Lines lines, Finding *finding)
{
    const uint32_t period = lines_period(lines, table->geometry);
    const uint32_t last_in_chunk = (1U << table->sets_shift) - 1;
    uint32_t limit = 0;
    for (uint32_t i = 0; i < MIN(lines.count, period); i++) {
        const Lines in_set = { lines.first + i * lines.step, (lines.count - i - 1) / period + 1,
                               lines.step * period, 0, false };
        const uint32_t index = geometry_set(table->geometry, in_set.first);
        uint32_t disturbed = 0;
        if (contents_set(contents, table, index)) {
            disturbed = apply_to_set(contents, table, lookup, in_set, finding);
        } else {
            finding->may_hit = finding->may_miss = true;
            disturbed = disturbance(&table->shape.rules, lookup, NULL, true);
            i += lines.step == 1 ? ~index & last_in_chunk : 0;
        }
        limit = MAX(limit, disturbed);
    }
    if (lines.count > last_in_chunk)
        contents_trim(contents, table);
    return limit;
}

static Finding apply_to_lines(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    Finding finding = { 0 };
    const uint32_t limit = apply_to_sets(contents, table, lookup, lookup->lines, &finding);
    age_loose(contents, table, LOOSE_STACK, limit, 1);
    age_pointers(contents, table, lookup, limit);
    return finding;
}

/* Some line comes into every set `count` times, or none does. */
static void disturb_all_sets(Contents *contents, const TableLayout *table, uint32_t limit,
                             uint32_t count, GArray *evicted)
{
    for (uint32_t index = 0; index < table->geometry->spec->sets; index++) {
        const AgeSet *known = contents_set(contents, table, index);
        if (!known) {
            index |= (1U << table->sets_shift) - 1;
        } else if (!ages_say_nothing(known)) {
            const SetShape shape = shape_of(table, index, evicted);
            AgeSet *set = contents_edit_set(contents, table, index);
            ages_grow(set, &shape, limit, count, NULL, NULL);
            ages_may_use_any(set);
        }
    }
    contents_trim(contents, table);
}

typedef struct {
    const Geometry *geometry;
    Lines granules;
} StackAccess;

/* Whether two places can be in different lines of one set. They count in parts of a line. */
static bool may_conflict(const Geometry *geometry, uint32_t a, uint32_t b, uint32_t per_line_shift)
{
    const uint32_t apart = MIN(a - b, b - a);
    const uint32_t least = apart >> per_line_shift;
    const uint32_t most = least + (apart != least << per_line_shift);
    return (least != 0 && geometry_set(geometry, least) == 0) ||
           (most != 0 && geometry_set(geometry, most) == 0);
}

/* Whether no accessed granule can be in another line of this granule's set. */
static bool is_clear_of(const void *context, uint32_t granule)
{
    const StackAccess *access = context;
    const Lines *lines = &access->granules;
    const uint32_t sets = access->geometry->spec->sets;
    const uint32_t per_line_shift = access->geometry->line_shift - lines->granule_shift;
    for (uint32_t i = 0; i < MIN(lines->count, FEW_GRANULES); i++)
        if (may_conflict(access->geometry, granule, lines->first + i * lines->step, per_line_shift))
            return false;
    const uint32_t last = lines->first + (lines->count - 1) * lines->step;
    return lines->count <= FEW_GRANULES ||
           MAX(last, granule) - MIN(lines->first, granule) <= (sets - 1) << per_line_shift;
}

/* The stack's lines may be in any set, and may be known by their addresses too. */
static Finding apply_to_stack(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    const SetShape *shape = &table->loose_shapes[LOOSE_STACK];
    const Lines lines = lookup->lines;
    const AgeSet *known = contents_loose(contents, table, LOOSE_STACK);
    Finding finding = { .may_hit = true };
    AgedLine before = { .line = lines.first };
    uint32_t limit = 0;
    for (uint32_t i = 0; i < lines.count && !finding.may_miss; i++) {
        const AgedLine *entry = known ? ages_must_hold(known, lines.first + i * lines.step) : NULL;
        limit = MAX(limit, disturbance(&shape->rules, lookup, entry, true));
        finding.may_miss = !entry;
        before = entry && lines.count == 1 ? *entry : before;
    }
    finding.already_dirty = before.dirty;
    if (limit > 0) {
        const StackAccess access = { table->geometry, lines };
        ages_grow(contents_edit_loose(contents, table, LOOSE_STACK), shape, limit, 1, is_clear_of,
                  &access);
        if (table->stack_lines.count > 0)
            apply_to_sets(contents, table, lookup, table->stack_lines, &(Finding){ 0 });
        else
            disturb_all_sets(contents, table, limit, 1, lookup->evicted);
        age_pointers(contents, table, lookup, limit);
    }
    const bool then_there = lookup->certain && lines.count == 1 && shape->rules.must_ways > 0 &&
                            (!finding.may_miss || lookup->fill == FILL_ALWAYS);
    if (then_there && (limit > 0 || lookup->dirties != before.dirty))
        put(contents_edit_loose(contents, table, LOOSE_STACK), shape, lookup, before,
            !finding.may_miss, true);
    return finding;
}

static Finding apply_by_address(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    if (lookup->lines.granule_shift != 0)
        return apply_to_stack(contents, table, lookup);
    return lookup->lines.count == 1 ? apply_to_line(contents, table, lookup)
                                    : apply_to_lines(contents, table, lookup);
}

typedef struct {
    const Geometry *geometry;
    const Lookup *lookup;
} PointerAccess;

static bool is_clear_of_pointer(const void *context, uint32_t place)
{
    const PointerAccess *access = context;
    const PointerPlace own = access->lookup->places[access->lookup->place];
    const PointerPlace other = access->lookup->places[place];
    return own.family == other.family &&
           !may_conflict(access->geometry, own.origin, other.origin, access->geometry->line_shift);
}

static uint64_t bases_in_one_line(const Geometry *geometry, PointerPlace a, PointerPlace b)
{
    const uint32_t bytes = MIN(geometry->spec->line_bytes, LOOKUP_RESIDUES);
    uint64_t bases = 0;
    if (a.family != b.family || MIN(a.origin - b.origin, b.origin - a.origin) >= bytes)
        return 0;
    for (uint32_t base = 0; base < LOOKUP_RESIDUES; base++)
        bases |= (uint64_t)(((base + a.origin) ^ (base + b.origin)) < bytes) << base;
    return bases;
}

static Finding apply_to_pointer(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    const SetShape *shape = &table->loose_shapes[LOOSE_POINTERS];
    const AgeSet *known = contents_loose(contents, table, LOOSE_POINTERS);
    const AgedLine *entry = known ? ages_must_hold(known, lookup->place) : NULL;
    const AgedLine before = entry ? *entry : (AgedLine){ .line = lookup->place };
    const bool was_sure = entry != NULL;
    Finding finding = { .may_hit = true, .already_dirty = before.dirty };
    for (uint32_t i = 0; known && i < known->must_count; i++)
        finding.hitting_bases |= bases_in_one_line(table->geometry, lookup->places[lookup->place],
                                                   lookup->places[known->entries[i].line]);
    const uint32_t limit = disturbance(&shape->rules, lookup, entry, true);
    if (limit > 0 || !was_sure) {
        const Finding by_address = apply_by_address(contents, table, lookup);
        finding.may_hit = by_address.may_hit;
        finding.may_miss = by_address.may_miss && finding.hitting_bases != UINT64_MAX;
    }
    const PointerAccess access = { table->geometry, lookup };
    AgeSet *set = contents_edit_loose(contents, table, LOOSE_POINTERS);
    if (finding.may_miss || shape->rules.hits_reorder)
        ages_grow(set, shape, limit, 1, is_clear_of_pointer, &access);
    if (lookup->certain && shape->rules.must_ways > 0 && (was_sure || lookup->fill == FILL_ALWAYS))
        put(set, shape, lookup, before, was_sure, true);
    return finding;
}

Finding lookup_apply(Contents *contents, const TableLayout *table, const Lookup *lookup)
{
    return lookup->places ? apply_to_pointer(contents, table, lookup)
                          : apply_by_address(contents, table, lookup);
}

void lookup_flush(Contents *contents, const TableLayout *table, bool certain, GArray *evicted)
{
    for (uint32_t index = 0; index < table->geometry->spec->sets; index++) {
        const SetShape shape = shape_of(table, index, evicted);
        const AgeSet *known = contents_set(contents, table, index);
        if (certain || (known && known->must_count > 0))
            ages_flush(contents_edit_set(contents, table, index), &shape, certain);
    }
    age_all_loose(contents, table, ANY_AGE, ANY_AGE);
    contents_trim(contents, table);
}

typedef struct {
    const uint32_t *lines;
    uint32_t count;
} SetLines;

static bool is_among(const void *context, uint32_t line)
{
    const SetLines *among = context;
    for (uint32_t i = 0; i < among->count; i++)
        if (among->lines[i] == line)
            return true;
    return false;
}

static bool is_not_among(const void *context, uint32_t line)
{
    return !is_among(context, line);
}

void lookup_footprint(Contents *contents, const TableLayout *table, const Footprint *footprint)
{
    const uint32_t stack_lines = footprint_stack_pressure(footprint);
    if (footprint->everything || stack_lines > 0)
        disturb_all_sets(contents, table, ANY_AGE, footprint->everything ? ANY_AGE : stack_lines,
                         NULL);
    age_all_loose(contents, table, ANY_AGE,
                  footprint->everything ? ANY_AGE : footprint->most_in_a_set + stack_lines);
    for (size_t first = 0; first < footprint->count;) {
        const SetLines used = { footprint->lines + first, footprint_run(footprint, first) };
        const uint32_t index = geometry_set(table->geometry, used.lines[0]);
        const AgeSet *known = contents_set(contents, table, index);
        first += used.count;
        if (!known || ages_say_nothing(known))
            continue;
        const SetShape shape = shape_of(table, index, NULL);
        AgeSet *set = contents_edit_set(contents, table, index);
        ages_grow(set, &shape, ANY_AGE, used.count, is_among, &used);
        ages_grow(set, &shape, ANY_AGE, used.count - 1, is_not_among, &used);
        for (uint32_t i = 0; i < used.count; i++)
            ages_may_use(set, &shape, used.lines[i], false);
        if (used.count > shape.rules.must_ways)
            ages_may_use_any(set); /* not all of them are listed */
    }
}
