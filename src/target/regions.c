/* The memory map of a target. Regions may nest in a file; here they are cut into pieces apart. */
#include <inttypes.h>
#include <string.h>

#include "target/parts.h"

enum { MAX_WAITS = 4095, MAX_WIDTH_BYTES = 128, MAX_BUS = 255 };

#define ADDRESS_SPACE (UINT64_C(1) << 32)

typedef struct {
    Region region;
    RegionTiming timing;
    bool contended;
} Declared;

/* A scratchpad is RAM that is not cached unless it says so. */
enum { SCRATCHPAD = REGION_DEVICE + 1 };
static const char *const kinds[] = { "any", "rom", "ram", "device", "scratchpad", NULL };
static const char *const models[] = { "none", "rp2040-sio", "rp2040-aliases", NULL };

const char *region_kind_name(RegionKind kind)
{
    return kinds[kind];
}

static uint32_t read_clock_waits(Fields *fields, const Target *target)
{
    const uint64_t step_hz = fields_frequency(fields, "hz-per-wait-state");
    if (step_hz == 0)
        return 0;
    if (target->clock_hz != 0 && (target->clock_hz - 1) / step_hz <= MAX_WAITS)
        return (uint32_t)((target->clock_hz - 1) / step_hz);
    if (target->clock_hz == 0)
        fields_refuse(fields, "hz-per-wait-state", "give one, as in --clock 48MHz",
                      "the wait states of %s depend on the clock", fields->section->name);
    else
        fields_refuse(fields, "hz-per-wait-state", "check its unit",
                      "this gives %s over %d wait states", fields->section->name, MAX_WAITS);
    return 0;
}

static RegionTiming read_timing(Fields *fields, const Target *target, bool cached_by_default)
{
    enum { NONE = 0, ALL = 3 }; /* with bit n for Port n */
    static const char *const cached_ports[] = { "no", "code", "data", "yes", NULL };

    RegionTiming timing = { 0 };
    timing.read_waits =
        fields_count(fields, "wait-states", 0, MAX_WAITS) + read_clock_waits(fields, target);
    timing.write_waits = fields_count(fields, "write-wait-states", timing.read_waits, MAX_WAITS);
    timing.burst_waits = fields_count(fields, "burst-wait-states", timing.read_waits, MAX_WAITS);
    timing.unsure_waits = fields_count(fields, "unsure-wait-states", 0, MAX_WAITS);
    timing.bus = fields_count(fields, "bus", 0, MAX_BUS);
    timing.width_bytes = fields_count(fields, "width", 4, MAX_WIDTH_BYTES);
    if (!is_power_of_two(timing.width_bytes))
        fields_refuse(fields, "width", "give its bytes, a power of two",
                      "%s cannot be %" PRIu32 " bytes wide", fields->section->name,
                      timing.width_bytes);
    const uint32_t ports =
        fields_choice(fields, "cached", cached_ports, cached_by_default ? ALL : NONE);
    for (Port port = PORT_CODE; port < PORT_COUNT; port++)
        timing.cached[port] = (ports >> port & 1) != 0 && target->cache_levels[port] > 0;
    return timing;
}

/* An alias takes every setting that it does not give from its original. */
static void follow_alias(Fields *fields)
{
    const Setting *alias = section_setting(fields->section, "alias-of");
    if (alias == NULL)
        return;
    const Section *original = description_section(fields->description, alias->value);
    if (original != NULL && strcmp(original->element, "region") == 0 &&
        section_setting(original, "alias-of") == NULL)
        fields->defaults = original;
    else
        fields_refuse(fields, "alias-of", "name a region that is not itself an alias",
                      "%s cannot be an alias of '%s'", fields->section->name, alias->value);
}

/* Appends the region, unless it has size 0. */
static bool read_region(GArray *declared, const Target *target, const Description *description,
                        const Section *section)
{
    Fields fields = { description, section, NULL, false };
    fields_allow(&fields, (const char *const[]){ "start", "size", "kind", "alias-of", "cached",
                                                 "width", "bus", "wait-states", "hz-per-wait-state",
                                                 "write-wait-states", "burst-wait-states",
                                                 "unsure-wait-states", "model", "image",
                                                 "image-sha256", "bits-of", NULL });
    fields_require(&fields, "start");
    const uint32_t first = fields_count(&fields, "start", 0, UINT32_MAX);
    follow_alias(&fields);
    fields_require(&fields, "size");
    const uint64_t size = fields_size(&fields, "size", 0, ADDRESS_SPACE);
    if (size == 0)
        return !fields.failed;

    Fields original = { description, fields.defaults != NULL ? fields.defaults : section, NULL,
                        false };
    const uint32_t backing = fields_count(&original, "start", 0, UINT32_MAX);
    if (first + size > ADDRESS_SPACE)
        fields_refuse(&fields, "size", "lower its start or size",
                      "%s reaches past the last address", section->name);
    else if (size > fields_size(&original, "size", 0, ADDRESS_SPACE))
        fields_refuse(&fields, "size", "leave its size out", "%s is larger than its original",
                      section->name);
    else if (first % 4 != 0 || size % 4 != 0)
        fields_refuse(&fields, NULL, "make its start and size multiples of 4",
                      "%s starts or ends inside a word", section->name);

    const uint32_t kind = fields_choice(&fields, "kind", kinds, REGION_ANY);
    Declared region = {
        .region = { section->name, first, (uint32_t)(first + size - 1), backing,
                    kind == SCRATCHPAD ? REGION_RAM : kind, .place = section->place },
        .timing = read_timing(&fields, target, kind < REGION_DEVICE),
    };
    region.region.model = fields_choice(&fields, "model", models, REGION_MODEL_NONE);
    if (region.region.model != REGION_MODEL_NONE && kind != REGION_DEVICE)
        fields_refuse(&fields, "model", "make its kind device",
                      "%s is memory, and can have no model", section->name);
    const uint32_t contention = target_contention(target, &fields, &region.timing);
    region.timing.unsure_waits += contention;
    region.contended = contention > 0;
    g_array_append_val(declared, region);
    return !fields.failed && !original.failed;
}

static bool is_cached(const RegionTiming *timing)
{
    return timing->cached[PORT_CODE] || timing->cached[PORT_DATA];
}

/* Once another master goes through the cache, any access may hit and any may miss. Of a cache that
 * holds no code, the core's model sees to that. */
static void give_up_shared_cache(Target *target, const Description *description, GArray *declared)
{
    if (target->cache_levels[PORT_DATA] == 0)
        return;
    CacheSpec *cache = &target->caches[target->cache_path[PORT_DATA][0]];
    Declared *all = (Declared *)declared->data;
    for (guint i = 0; i < declared->len; i++)
        cache->is_disturbed |= all[i].contended && is_cached(&all[i].timing) && cache->is_shared;
    if (!cache->is_disturbed || strcmp(cache->name, "dcache") == 0)
        return;
    const uint32_t lines = target_prefetches(description) ? 2 : 1; /* one may be in the way */
    for (guint i = 0; i < declared->len; i++) {
        RegionTiming *timing = &all[i].timing;
        if (!is_cached(timing))
            continue;
        timing->unsure_waits += lines * region_transfer_cycles(timing, cache->line_bytes, false);
        timing->width_bytes = MIN(timing->width_bytes, 4);
        timing->read_waits = timing->burst_waits = 0;
        timing->cached[PORT_CODE] = timing->cached[PORT_DATA] = false;
    }
}

static bool lies_inside(const Region *inner, const Region *outer)
{
    return outer->first <= inner->first && inner->last <= outer->last &&
           inner->last - inner->first < outer->last - outer->first;
}

static bool check_nesting(const GArray *declared, Diag *diag)
{
    for (guint i = 0; i < declared->len; i++) {
        const Region *a = &g_array_index(declared, Declared, i).region;
        for (guint k = 0; k < i; k++) {
            const Region *b = &g_array_index(declared, Declared, k).region;
            if (a->last < b->first || b->last < a->first || lies_inside(a, b) || lies_inside(b, a))
                continue;
            diag_add(diag, DIAG_BAD_INPUT, a->place,
                     "keep them apart, or one wholly inside a larger one; size 0 removes a region",
                     "%s (0x%08" PRIx32 " to 0x%08" PRIx32 ") overlaps %s (0x%08" PRIx32
                     " to 0x%08" PRIx32 ")",
                     a->name, a->first, a->last, b->name, b->first, b->last);
            return false;
        }
    }
    return true;
}

static bool same_timing(const RegionTiming *a, const RegionTiming *b)
{
    return a->read_waits == b->read_waits && a->write_waits == b->write_waits &&
           a->burst_waits == b->burst_waits && a->unsure_waits == b->unsure_waits &&
           a->width_bytes == b->width_bytes && a->bus == b->bus &&
           a->cached[PORT_CODE] == b->cached[PORT_CODE] &&
           a->cached[PORT_DATA] == b->cached[PORT_DATA];
}

static bool classify(Target *target, Region *region, const RegionTiming *timing, Diag *diag)
{
    uint32_t index = 0;
    while (index < target->region_class_count &&
           !same_timing(&target->region_classes[index], timing))
        index++;
    if (index == TARGET_MAX_REGION_CLASSES) {
        diag_add(diag, DIAG_BAD_INPUT, region->place, "give some regions the same timing",
                 "the regions have more than %d different timings", TARGET_MAX_REGION_CLASSES);
        return false;
    }
    target->region_classes[index] = *timing;
    target->region_class_count = MAX(target->region_class_count, index + 1);
    region->timing_class = index;
    return true;
}

/* The innermost region at `address`, or NULL. Up to `*end` the answer is the same. */
static const Declared *innermost(const GArray *declared, uint32_t address, uint64_t *end)
{
    const Declared *found = NULL;
    *end = ADDRESS_SPACE;
    for (guint i = 0; i < declared->len; i++) {
        const Declared *candidate = &g_array_index(declared, Declared, i);
        const Region *region = &candidate->region;
        if (region->first > address) {
            *end = MIN(*end, region->first);
        } else if (region->last >= address) {
            *end = MIN(*end, (uint64_t)region->last + 1);
            if (found == NULL || lies_inside(region, &found->region))
                found = candidate;
        }
    }
    return found;
}

static bool flatten(Target *target, const GArray *declared, Arena *arena, Diag *diag)
{
    Region *pieces = ARENA_NEW(arena, Region, 2 * (size_t)declared->len);
    target->regions = pieces;
    uint64_t end = 0;
    for (uint64_t at = 0; at < ADDRESS_SPACE; at = end) {
        const Declared *owner = innermost(declared, (uint32_t)at, &end);
        if (owner == NULL)
            continue;
        Region *piece = &pieces[target->region_count++];
        *piece = owner->region;
        piece->backing = region_backing(&owner->region, (uint32_t)at);
        piece->first = (uint32_t)at;
        piece->last = (uint32_t)(end - 1);
        if (!classify(target, piece, &owner->timing, diag))
            return false;
    }
    return true;
}

/* A line is filled as a whole, so it must have one timing and one backing. */
static bool check_line_alignment(const Target *target, Diag *diag)
{
    for (size_t i = 0; i < target->region_count; i++) {
        const Region *region = &target->regions[i];
        for (Port port = PORT_CODE; port < PORT_COUNT; port++) {
            if (!region_timing(target, region)->cached[port])
                continue;
            const CacheSpec *cache = target_cache(target, port, target->cache_levels[port] - 1U);
            if (((region->first | region->backing | (region->last + 1)) % cache->line_bytes) == 0)
                continue;
            diag_add(diag, DIAG_BAD_INPUT, region->place,
                     "align it, and the regions inside it, to whole lines",
                     "%s is cached from 0x%08" PRIx32 " to 0x%08" PRIx32 ", which cuts a %" PRIu32
                     "-byte line of %s",
                     region->name, region->first, region->last, cache->line_bytes, cache->name);
            return false;
        }
    }
    return true;
}

bool target_read_regions(Target *target, const Description *description)
{
    g_autoptr(GArray) declared = g_array_new(FALSE, FALSE, sizeof(Declared));
    bool good = true;
    for (guint i = 0; i < description->sections->len; i++) {
        const Section *section = g_ptr_array_index(description->sections, i);
        if (strcmp(section->element, "region") == 0)
            good &= read_region(declared, target, description, section);
    }
    give_up_shared_cache(target, description, declared);
    if (good && declared->len == 0) {
        diag_add(description->diag, DIAG_BAD_INPUT, (DiagPlace){ 0 },
                 "add a region; <region name=\"memory\" start=\"0\" size=\"4G\"/> takes any layout",
                 "the target has no memory");
        return false;
    }
    return good && check_nesting(declared, description->diag) &&
           flatten(target, declared, description->arena, description->diag) &&
           check_line_alignment(target, description->diag);
}

const Region *target_region_at(const Target *target, uint32_t address)
{
    size_t low = 0;
    size_t high = target->region_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const Region *region = &target->regions[middle];
        if (address < region->first)
            high = middle;
        else if (address > region->last)
            low = middle + 1;
        else
            return region;
    }
    return NULL;
}

uint32_t target_region_classes(const Target *target, uint32_t first, uint32_t last)
{
    uint32_t classes = 0;
    for (size_t i = 0; i < target->region_count; i++)
        if (target->regions[i].first <= last && first <= target->regions[i].last)
            classes |= UINT32_C(1) << target->regions[i].timing_class;
    return classes;
}

uint32_t region_transfer_cycles(const RegionTiming *timing, uint32_t bytes, bool write)
{
    const uint32_t later_transfers = (bytes - 1) / timing->width_bytes;
    return 1 + (write ? timing->write_waits : timing->read_waits) +
           later_transfers * (1 + timing->burst_waits);
}
