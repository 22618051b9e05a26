#include "cachemodel/pointers.h"

/* Families are short-lived but for a few. One that loses its place here only starts counting anew.
 */
enum { FAMILY_PLACES = 251 };

typedef struct {
    uint32_t family;
    uint32_t first_item;
    uint32_t most;
    uint32_t misses[LOOKUP_RESIDUES]; /* by the residue of the family's base */
} Tally;

struct Pointers {
    Arena *arena;
    GArray *places;
    GHashTable *indices; /* in `places`, by family and origin */
    GHashTable *items;   /* a Tally by item */
    Tally families[TARGET_MAX_CACHES][FAMILY_PLACES];
};

static guint place_hash(gconstpointer key)
{
    const PointerPlace *place = key;
    return place->family * 0x9e3779b1 + place->origin;
}

static gboolean place_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(PointerPlace)) == 0;
}

Pointers *pointers_new(Arena *arena)
{
    const GDestroyNotify free_table = (GDestroyNotify)g_hash_table_unref;
    Pointers *pointers = ARENA_NEW(arena, Pointers, 1);
    pointers->arena = arena;
    pointers->places = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(PointerPlace)),
                                   (GDestroyNotify)g_array_unref);
    pointers->indices = arena_adopt(arena, g_hash_table_new(place_hash, place_equal), free_table);
    pointers->items = arena_adopt(arena, g_hash_table_new(NULL, NULL), free_table);
    return pointers;
}

void pointers_locate(Pointers *pointers, const Probes *probes, const FlowAccess *access,
                     uint32_t offset, Lookup *lookup)
{
    if (access->family == 0 || lookup->lines.count == 1 ||
        (offset > 0 && lookup->lines.uncached_too) ||
        !address_keeps_distances(probes->request, access->address))
        return;
    const PointerPlace place = { access->family, access->origin + offset };
    gpointer index = NULL;
    if (!g_hash_table_lookup_extended(pointers->indices, &place, NULL, &index)) {
        index = GUINT_TO_POINTER(pointers->places->len);
        g_hash_table_insert(pointers->indices, ARENA_COPY(pointers->arena, PointerPlace, &place, 1),
                            index);
        g_array_append_val(pointers->places, place);
    }
    lookup->places = &g_array_index(pointers->places, PointerPlace, 0);
    lookup->place = GPOINTER_TO_UINT(index);
}

static uint64_t count_miss(Tally *tally, const Lookup *lookup, Finding finding, uint32_t item)
{
    const uint32_t family = lookup->places[lookup->place].family;
    if (tally->family != family)
        *tally = (Tally){ .family = family, .first_item = item };
    const uint32_t before = tally->most;
    for (uint32_t base = 0; base < LOOKUP_RESIDUES; base++) {
        tally->misses[base] += !(finding.hitting_bases >> base & 1);
        tally->most = MAX(tally->most, tally->misses[base]);
    }
    return tally->most - before;
}

uint64_t pointers_own_misses(Pointers *pointers, const Lookup *lookup, Finding finding,
                             uint32_t item)
{
    Tally *tally = g_hash_table_lookup(pointers->items, GUINT_TO_POINTER(item));
    if (!tally) {
        tally = ARENA_NEW(pointers->arena, Tally, 1);
        g_hash_table_insert(pointers->items, GUINT_TO_POINTER(item), tally);
    }
    return count_miss(tally, lookup, finding, item);
}

uint64_t pointers_family_misses(Pointers *pointers, const Lookup *lookup, Finding finding,
                                uint32_t table, uint32_t item, uint32_t *partner)
{
    Tally *tally = &pointers->families[table][lookup->places[lookup->place].family % FAMILY_PLACES];
    const uint64_t misses = count_miss(tally, lookup, finding, item);
    *partner = tally->first_item;
    return misses;
}
