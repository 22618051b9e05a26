#include "cachemodel/phases.h"

/* After this much work, an access that may reach several lines ends all phases. */
#define LINE_BUDGET INT64_C(30000000)

typedef struct {
    uint32_t line;
    uint32_t item;               /* the first that may miss it, or GROUP_END */
    bool was_absent, has_missed; /* on every path, at some point of the phase */
} PhaseLine;

typedef struct {
    uint64_t era; /* the phase is over unless this is its table's */
    uint32_t count;
} Phase;

typedef struct {
    uint64_t era;
    Phase *phases;    /* by set */
    PhaseLine *lines; /* by set and way */
} TablePhases;

struct Phases {
    const Probes *probes;
    TablePhases tables[TAGGED_TABLE_COUNT];
    PhaseCounts counts;
    int64_t budget;
};

Phases *phases_new(Arena *arena, const Probes *probes)
{
    const size_t items = probes->probe_count * CACHE_LEVELS;
    Phases *phases = ARENA_NEW(arena, Phases, 1);
    phases->probes = probes;
    phases->counts = (PhaseCounts){ groups_new(arena, items), ARENA_NEW(arena, uint64_t, items),
                                    ARENA_NEW(arena, uint64_t, items) };
    phases->budget = LINE_BUDGET * MAX(probes->request->effort, 1);
    for (size_t t = 0; t < TAGGED_TABLE_COUNT; t++) {
        const CacheSpec *spec = probes->tables[t].spec;
        if (spec)
            phases->tables[t] =
                (TablePhases){ 0, ARENA_NEW(arena, Phase, spec->sets),
                               ARENA_NEW(arena, PhaseLine, (size_t)spec->sets * spec->ways) };
    }
    return phases;
}

void phases_cut_table(Phases *phases, uint32_t table)
{
    phases->tables[table].era++;
}

void phases_cut(Phases *phases)
{
    for (uint32_t table = 0; table < TAGGED_TABLE_COUNT; table++)
        phases_cut_table(phases, table);
}

/* Finds the line in its set's phase, or adds it to that or to a new one. NULL if it cannot stay. */
static PhaseLine *enter_line(Phases *phases, uint32_t table_index, uint32_t line)
{
    const Geometry *geometry = &phases->probes->tables[table_index];
    const TablePhases *table = &phases->tables[table_index];
    const uint32_t set = geometry_set(geometry, line);
    Phase *phase = &table->phases[set];
    PhaseLine *lines = &table->lines[(size_t)set * geometry->spec->ways];
    for (uint32_t i = phase->era == table->era ? phase->count : 0; i-- > 0;)
        if (lines[i].line == line)
            return &lines[i];
    const uint32_t room = geometry_set_rules(geometry, set).must_ways;
    if (room == 0)
        return NULL;
    if (phase->era != table->era || phase->count == room)
        *phase = (Phase){ table->era, 0 };
    lines[phase->count] = (PhaseLine){ .line = line, .item = GROUP_END };
    return &lines[phase->count++];
}

static void share_line(PhaseCounts *counts, PhaseLine *line, const PhaseAccess *access)
{
    if (line->item == GROUP_END) {
        line->item = access->item;
        counts->max_misses[line->item] = count_add(counts->max_misses[line->item], access->passes);
    }
    groups_unite(&counts->groups, line->item, access->item);
    if (!access->on_every_path || access->lookup->lines.count > 1 || line->has_missed)
        return;
    /* If it was absent before and is certainly used now, one of the accesses since has missed. */
    line->was_absent |= !access->finding.may_hit;
    line->has_missed =
        line->was_absent && access->lookup->certain && !access->lookup->lines.uncached_too;
    counts->min_misses[line->item] += line->has_missed;
}

void phases_note(Phases *phases, const PhaseAccess *access)
{
    const Geometry *geometry = &phases->probes->tables[access->table];
    const Lookup *lookup = access->lookup;
    const Lines lines = lookup->lines;
    const bool disturbs =
        lookup->fill != FILL_NEVER || geometry_rules(geometry, geometry->spec->ways).hits_reorder;
    const bool traceable =
        lines.granule_shift == 0 &&
        (lines.count == 1 || (lines.count <= PHASE_MAX_LINES && phases->budget > 0));
    const bool shares = access->partner == GROUP_END && traceable && lookup->fill == FILL_ALWAYS &&
                        (lines.count == 1 || access->passes == 1);
    if (disturbs && !traceable)
        phases_cut_table(phases, access->table);
    bool all_stay = true;
    for (uint32_t i = 0; disturbs && traceable && i < lines.count; i++) {
        if (geometry_is_locked(geometry, lines.first + i * lines.step))
            continue;
        PhaseLine *line = enter_line(phases, access->table, lines.first + i * lines.step);
        all_stay &= line != NULL;
        if (line && shares && access->finding.may_miss)
            share_line(&phases->counts, line, access);
        else if (line)
            line->was_absent = false;
        phases->budget -= i > 0;
    }
    if (access->partner != GROUP_END)
        groups_unite(&phases->counts.groups, access->partner, access->item);
    uint64_t *own = &phases->counts.max_misses[access->item];
    if (access->finding.may_miss && !(shares && all_stay))
        *own = count_add(*own, access->misses);
}

const PhaseCounts *phases_finish(Phases *phases)
{
    groups_link(&phases->counts.groups);
    return &phases->counts;
}
