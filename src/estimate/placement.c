#include "estimate/placement.h"

/* Debug information takes code at address 0 for dropped, and small constants look like offsets. */
enum { LOWEST_ADDRESS = 0x10000, LOWEST_IN_SMALL_MEMORY = 0x100 };

static const Region *largest(const Target *target, RegionKind kind)
{
    const Region *best = NULL;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++)
        if (region->kind == kind && region->backing == region->first &&
            (!best || region->last - region->first > best->last - best->first))
            best = region;
    return best;
}

static uint32_t start_of(const Region *region)
{
    if (region->first > 0)
        return region->first;
    return region->kind == REGION_ANY && region->last / 2 > LOWEST_ADDRESS ? LOWEST_ADDRESS
                                                                           : LOWEST_IN_SMALL_MEMORY;
}

LinkPlacement placement_assumed(const Target *target)
{
    const Region *ram = largest(target, REGION_RAM);
    const Region *code = largest(target, REGION_ROM);
    code = code ? code : largest(target, REGION_ANY);
    code = code ? code : ram;
    if (!code)
        return (LinkPlacement){ LOWEST_ADDRESS, UINT32_MAX, .data_follows = true };
    return (LinkPlacement){ start_of(code), code->last, !ram || ram == code,
                            ram ? start_of(ram) : 0 };
}

uint32_t placement_data_class(const Image *image, const Target *target)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++) {
        const Region *region = target_region_at(target, sections[i].address);
        if (sections[i].writable && region)
            return region->timing_class;
    }
    for (size_t i = 0; i < target->region_count; i++)
        if (target->regions[i].kind == REGION_RAM)
            return target->regions[i].timing_class;
    return 0;
}
