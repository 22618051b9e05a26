#include "cachemodel/lines.h"

#include <stdlib.h>

#define SIGN_BIT UINT32_C(0x80000000)
#define DEVICE_WINDOW_BYTES (UINT32_C(1) << 30)

static Geometry geometry_new(Arena *arena, const CacheSpec *spec)
{
    Geometry geometry = { spec, (uint32_t)__builtin_ctz(spec->line_bytes), NULL, spec->ways };
    if (spec->locked_count == 0)
        return geometry;
    uint32_t *ways = ARENA_NEW(arena, uint32_t, spec->sets);
    for (uint32_t set = 0; set < spec->sets; set++)
        ways[set] = spec->ways;
    for (size_t i = 0; i < spec->locked_count; i++) {
        const uint32_t left = --ways[geometry_set(&geometry, spec->locked[i] / spec->line_bytes)];
        geometry.fewest_ways = MIN(geometry.fewest_ways, left);
    }
    geometry.free_ways = ways;
    return geometry;
}

void geometries_init(Arena *arena, const Target *target, Geometry tables[TAGGED_TABLE_COUNT])
{
    memset(tables, 0, TAGGED_TABLE_COUNT * sizeof *tables);
    for (uint32_t i = 0; i < target->cache_count; i++)
        tables[i] = geometry_new(arena, &target->caches[i]);
    const CacheSpec btb = {
        .name = "btb", .sets = target->predictor.btb_entries, .ways = 1, .line_bytes = 1
    };
    if (btb.sets > 0)
        tables[TABLE_BTB] = geometry_new(arena, ARENA_COPY(arena, CacheSpec, &btb, 1));
}

SetRules geometry_rules(const Geometry *geometry, uint32_t ways)
{
    const CachePolicy policy = geometry->spec->policy;
    if (ways <= 1 || policy == POLICY_LRU || (policy == POLICY_PLRU && ways == 2))
        return (SetRules){ ways, ways, .hits_reorder = ways > 1 };
    if (policy == POLICY_FIFO)
        return (SetRules){ ways, 2 * ways - 1, .fifo = true };
    if (policy == POLICY_PLRU)
        return (SetRules){ g_bit_storage(ways), 0, .hits_reorder = true };
    return (SetRules){ .must_ways = 1 };
}

static int compare_addresses(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

bool geometry_is_locked(const Geometry *geometry, uint32_t line)
{
    const uint32_t address = line << geometry->line_shift;
    return geometry->free_ways &&
           bsearch(&address, geometry->spec->locked, geometry->spec->locked_count, sizeof address,
                   compare_addresses);
}

FlowAddress address_in_any_frame(const FlowResult *flow, FlowAddress address)
{
    const uint64_t below =
        count_add(flow->stack_bytes, (uint64_t)-MIN(range_smin(address.range), INT64_C(0)));
    const uint64_t above = (uint64_t)MAX(range_smax(address.range), 0);
    if (count_add(below, above) > INT32_MAX)
        return (FlowAddress){ range_any(), false };
    const Range offsets = range_between(-(uint32_t)below, (uint32_t)above);
    return flow->callers.sp_known ? (FlowAddress){ range_offset(offsets, flow->callers.sp), false }
                                  : (FlowAddress){ offsets, true };
}

FlowAddress address_in_root(const FlowResult *flow, FlowAddress address, uint32_t root)
{
    if (!address.on_stack || root != 0 || !flow->callers.sp_known)
        return address;
    return (FlowAddress){ range_offset(address.range, flow->callers.sp), false };
}

FlowAddress address_in_call(const Scopes *scopes, uint32_t node, FlowAddress address)
{
    const bool in_entry_frame = scopes->node_root[node] == 0 && scopes->root_runs[0] == 1;
    return in_entry_frame || !address.on_stack ? address_in_root(scopes->flow, address, 0)
                                               : address_in_any_frame(scopes->flow, address);
}

static bool holds_section(const Image *image, const Region *region)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (region->first <= sections[i].address && sections[i].address <= region->last)
            return true;
    return false;
}

static bool has_variables(const Image *image)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (sections[i].writable)
            return true;
    return false;
}

bool region_may_hold_stack(const Image *image, const Target *target, const Region *region)
{
    if (region->kind != REGION_ANY)
        return region->kind == REGION_RAM;
    const bool looks_like_devices = target->cache_levels[PORT_DATA] > 0 &&
                                    !region_timing(target, region)->cached[PORT_DATA] &&
                                    region->last - region->first >= DEVICE_WINDOW_BYTES - 1;
    return !looks_like_devices || holds_section(image, region) || !has_variables(image);
}

static bool splits_lines(const Target *target, const Region *region)
{
    for (uint32_t level = 0; level < target->cache_levels[PORT_DATA]; level++) {
        const uint32_t line_bytes = target_cache(target, PORT_DATA, level)->line_bytes;
        if (region->first % line_bytes != 0 || (region->last + 1) % line_bytes != 0)
            return true;
    }
    return false;
}

bool address_keeps_distances(const ModelRequest *request, FlowAddress address)
{
    const Target *target = core_target(request->core);
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        if (!region_timing(target, region)->cached[PORT_DATA] ||
            (region->backing == region->first && !splits_lines(target, region)))
            continue;
        if (address.on_stack ? region_may_hold_stack(request->image, target, region)
                             : region->first <= range_umax(address.range) &&
                                   range_umin(address.range) <= region->last)
            return false;
    }
    return true;
}

AnswerSet address_region_classes(const ModelRequest *request, FlowAddress address)
{
    const Target *target = core_target(request->core);
    AnswerSet classes = 0;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        Range inside = address.range;
        if (address.on_stack ? region_may_hold_stack(request->image, target, region)
                             : range_meet(&inside, range_between(region->first, region->last)))
            classes |= 1U << region->timing_class;
    }
    return classes;
}

/* Of the addresses of `range` from `first` to `last`, once `shift` is added to each. */
static Lines lines_between(Range range, uint32_t first, uint32_t last, uint32_t shift,
                           uint32_t line_shift)
{
    const bool skips_lines = range.stride >> line_shift > 0 &&
                             range.stride % (1U << line_shift) == 0 &&
                             range.lo + range.span >= range.lo;
    Lines lines = { .step = skips_lines ? range.stride >> line_shift : 1 };
    if (skips_lines) {
        first += (range.stride - (first - range.lo) % range.stride) % range.stride;
        if (first > last || first < range.lo)
            return lines;
    }
    lines.first = (first + shift) >> line_shift;
    lines.count = (((last + shift) >> line_shift) - lines.first) / lines.step + 1;
    return lines;
}

static Lines granules_of(const ModelRequest *request, const Geometry *geometry, Range offsets,
                         uint32_t stack_align)
{
    const Target *target = core_target(request->core);
    const uint32_t shift = MIN(geometry->line_shift, (uint32_t)__builtin_ctz(stack_align));
    const Range biased = range_offset(offsets, SIGN_BIT);
    Lines lines = lines_between(biased, range_umin(biased), range_umax(biased), 0, shift);
    lines.granule_shift = (uint8_t)shift;
    bool cached = false;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        cached |= region_may_hold_stack(request->image, target, region) &&
                  region_timing(target, region)->cached[PORT_DATA];
        lines.uncached_too |= region_may_hold_stack(request->image, target, region) &&
                              !region_timing(target, region)->cached[PORT_DATA];
    }
    lines.count = cached ? lines.count : 0;
    return lines;
}

static Lines lines_hull(Lines a, Lines b)
{
    const uint32_t first = MIN(a.first, b.first);
    const uint32_t last = MAX(a.first + (a.count - 1) * a.step, b.first + (b.count - 1) * b.step);
    return (Lines){ .first = first, .count = last - first + 1, .step = 1 };
}

Lines lines_of_data(const ModelRequest *request, const Geometry *geometry, FlowAddress address,
                    uint32_t offset, uint32_t stack_align)
{
    const Target *target = core_target(request->core);
    const Range range = range_offset(address.range, offset);
    if (address.on_stack)
        return granules_of(request, geometry, range, stack_align);

    /* The region of an access's first byte decides whether any of it is cached. */
    const uint32_t lowest = range_is_constant(range) ? range.lo : range_umin(range);
    const uint32_t highest = range_is_constant(range) ? range.lo : range_umax(range);
    const uint32_t lowest_start = lowest - MIN(offset, lowest);
    Lines lines = { .step = 1 };
    bool uncached = false;
    bool cached = false;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        if (region->last < lowest_start || region->first > highest)
            continue;
        const bool is_cached = region_timing(target, region)->cached[PORT_DATA];
        const bool run_into = cached && offset > 0 && region->first >= lowest;
        const uint32_t last = MIN(highest, is_cached ? region->last : region->first + offset - 1);
        uncached |= !is_cached;
        cached |= is_cached;
        if (region->last < lowest || !(is_cached || run_into))
            continue;
        const Lines part = lines_between(range, MAX(lowest, region->first), last,
                                         region->backing - region->first, geometry->line_shift);
        if (part.count > 0)
            lines = lines.count == 0 ? part : lines_hull(lines, part);
    }
    lines.uncached_too = uncached;
    return lines;
}
