/* What a target says of the chip around the core: its other bus masters, the registers that choose
 * its timing, and the files that complete a program. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "target/parts.h"

enum { MAX_HELD_CYCLES = 4095, MAX_IMAGE_BYTES = 256 << 20 };

/* Its words, up to a NULL. */
static const char *const *read_list(const Fields *fields, const char *key)
{
    Arena *arena = fields->description->arena;
    const Setting *setting = fields_find(fields, key);
    g_auto(GStrv) parts = g_strsplit_set(setting ? setting->value : "", " \t\r\n,", -1);
    GPtrArray *words = arena_ptr_array(arena);
    for (char **part = parts; *part; part++)
        if (**part)
            g_ptr_array_add(words, arena_strdup(arena, *part));
    g_ptr_array_add(words, NULL);
    return (const char *const *)words->pdata;
}

static bool is_region(const Description *description, const char *name)
{
    const Section *section = description_section(description, name);
    return section && strcmp(section->element, "region") == 0;
}

static bool read_master(BusMaster *master, const Description *description, const Section *section)
{
    static const char *const arbitrations[] = { "round-robin", "tdma", NULL };
    Fields fields = { description, section, NULL, false };
    fields_allow(&fields, (const char *const[]){ "uses", "cycles", "arbitration", "writes", NULL });
    *master = (BusMaster){
        .name = section->name,
        .uses = read_list(&fields, "uses"),
        .cycles = fields_count(&fields, "cycles", 0, MAX_HELD_CYCLES),
        .has_slot = fields_choice(&fields, "arbitration", arbitrations, 0) == 1,
        .writes = read_list(&fields, "writes"),
        .place = section->place,
    };
    for (const char *const *region = master->uses; *region; region++)
        if (!is_region(description, *region))
            fields_refuse(&fields, "uses", "'cyclebound targets NAME' lists the regions",
                          "%s uses '%s', which is no region", section->name, *region);
    if (!fields.failed && (*master->uses != NULL) != (master->cycles > 0))
        fields_refuse(&fields, NULL,
                      "give the regions that it uses, and the cycles for which it holds the bus",
                      "%s has only one of `uses` and `cycles`", section->name);
    else if (*master->writes && !*master->uses)
        fields_refuse(&fields, "writes", "give the regions that it uses",
                      "%s writes memory, but uses no region", section->name);
    return !fields.failed;
}

bool target_read_masters(Target *target, const Description *description)
{
    Fields chip = { description, description_section(description, "chip"), NULL, false };
    fields_allow(&chip, (const char *const[]){ "masters", "svd", NULL });
    const Setting *masters = fields_find(&chip, "masters");
    const Setting *svd = fields_find(&chip, "svd");
    target->chip_masters = masters ? masters->value : NULL;
    target->svd = svd ? svd->value : NULL;

    BusMaster *all = ARENA_NEW(description->arena, BusMaster, description->sections->len);
    bool good = !chip.failed;
    for (guint i = 0; i < description->sections->len; i++) {
        const Section *section = g_ptr_array_index(description->sections, i);
        if (strcmp(section->element, "master") == 0)
            good &= read_master(&all[target->master_count++], description, section);
    }
    target->masters = all;
    return good;
}

/* An alias and its original are one memory, behind one arbiter. */
static const Section *memory_of(const Description *description, const char *region)
{
    const Section *section = description_section(description, region);
    const Setting *alias = section_setting(section, "alias-of");
    return alias ? description_section(description, alias->value) : section;
}

static bool uses_region(const Description *description, const BusMaster *master, const char *region)
{
    for (const char *const *used = master->uses; *used; used++)
        if (memory_of(description, *used) == memory_of(description, region))
            return true;
    return false;
}

static uint32_t delay_in(const Target *target, const Description *description, const char *region,
                         const RegionTiming *timing)
{
    uint32_t cycles = 0;
    bool has_slots = false;
    for (const BusMaster *master = target->masters; master < target->masters + target->master_count;
         master++) {
        const bool shares = uses_region(description, master, region);
        cycles += shares ? master->cycles : 0;
        has_slots |= shares && master->has_slot;
    }
    if (!has_slots)
        return cycles;
    /* A transfer that would outlast the core's slot waits for the next. */
    uint32_t bytes = sizeof(uint32_t);
    for (Port port = PORT_CODE; port < PORT_COUNT; port++)
        if (timing->cached[port])
            bytes =
                MAX(bytes, target_cache(target, port, target->cache_levels[port] - 1U)->line_bytes);
    return cycles + timing->unsure_waits - 1 +
           MAX(region_transfer_cycles(timing, bytes, false),
               region_transfer_cycles(timing, bytes, true));
}

uint32_t target_contention(const Target *target, Fields *fields, const RegionTiming *timing)
{
    const Description *description = fields->description;
    uint32_t cycles = delay_in(target, description, fields->section->name, timing);
    /* A store to a bit-band is a read and a write of the memory behind it. */
    for (const char *const *behind = read_list(fields, "bits-of"); *behind; behind++) {
        if (is_region(description, *behind))
            cycles = MAX(cycles, 2 * delay_in(target, description, *behind, timing));
        else
            fields_refuse(fields, "bits-of", "'cyclebound targets NAME' lists the regions",
                          "%s shows the bits of '%s', which is no region", fields->section->name,
                          *behind);
    }
    return cycles;
}

/* ---- The control register ---- */

static bool has_cache(const Target *target, const char *name)
{
    for (uint32_t i = 0; i < target->cache_count; i++)
        if (strcmp(target->caches[i].name, name) == 0)
            return true;
    return false;
}

bool target_prefetches(const Description *description)
{
    const Setting *setting = section_setting(description_section(description, "core"), "prefetch");
    return setting && g_ascii_strcasecmp(setting->value, "on") == 0;
}

static uint32_t wait_states_of(const Target *target, Fields *fields)
{
    const char *name = fields_require(fields, "region");
    for (size_t i = 0; i < target->region_count; i++)
        if (g_ascii_strcasecmp(target->regions[i].name, name) == 0)
            return region_timing(target, &target->regions[i])->read_waits;
    if (!fields->failed)
        fields_refuse(fields, "region", "name the region whose wait states it sets",
                      "there is no region '%s'", name);
    return 0;
}

bool target_read_control(Target *target, const Description *description)
{
    static const char *const settings[] = { "wait-states", "prefetch", "icache", "dcache",
                                            "cache" };
    Fields fields = { description, description_section(description, "control"), NULL, false };
    fields_allow(&fields, (const char *const[]){ "address", "reset", "region", "wait-states",
                                                 "prefetch", "icache", "dcache", "cache", NULL });
    ControlField *parts = ARENA_NEW(description->arena, ControlField, G_N_ELEMENTS(settings));
    ControlRegister *control = &target->control;
    *control = (ControlRegister){ fields_count(&fields, "address", 0, UINT32_MAX),
                                  fields_count(&fields, "reset", 0, UINT32_MAX), parts, 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const uint32_t mask = fields_count(&fields, settings[i], 0, UINT32_MAX);
        if (mask == 0)
            continue;
        const uint32_t assumed = i == 0   ? wait_states_of(target, &fields)
                                 : i == 1 ? target_prefetches(description)
                                          : has_cache(target, settings[i]);
        parts[control->field_count++] = (ControlField){ settings[i], mask, assumed };
    }
    const Region *region = target_region_at(target, control->address);
    if (control->field_count > 0 &&
        (control->address % 4 != 0 || !region || region->kind != REGION_DEVICE))
        fields_refuse(&fields, "address", "give the address of a word in a device region",
                      "the control register cannot be at 0x%08" PRIx32, control->address);
    return !fields.failed;
}

/* ---- Images ---- */

/* The digest becomes part of the description, so that a certificate covers the image too. */
static bool pin_image(Description *description, const Section *section, const char *path)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, MAX_IMAGE_BYTES, &size, description->diag);
    if (!bytes)
        return false;
    Fields fields = { description, section, NULL, false };
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(lower, ".bin") &&
        size > fields_size(&fields, "size", UINT64_MAX, UINT64_MAX)) {
        fields_refuse(&fields, "image", "give the bytes of that region alone",
                      "%s is larger than %s", path, section->name);
        return false;
    }
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, size);
    const Setting *stated = section_setting(section, "image-sha256");
    if (stated && g_ascii_strcasecmp(stated->value, digest) != 0) {
        diag_add(description->diag, DIAG_BAD_INPUT, stated->place,
                 "give the right file, or remove image-sha256",
                 "%s is not the image that %s is meant to hold", path, section->name);
        return false;
    }
    return description_override(description,
                                arena_printf(scratch, "%s.image-sha256=%s", section->name, digest),
                                (DiagPlace){ .file = path });
}

bool target_read_images(Target *target, Description *description)
{
    RegionImage *images = ARENA_NEW(description->arena, RegionImage, description->sections->len);
    target->images = images;
    for (guint i = 0; i < description->sections->len; i++) {
        Fields fields = { description, g_ptr_array_index(description->sections, i), NULL, false };
        const Setting *image = fields_find(&fields, "image");
        if (!image || strcmp(fields.section->element, "region") != 0)
            continue;
        const char *path = image->value;
        images[target->image_count++] =
            (RegionImage){ path, fields_count(&fields, "start", 0, UINT32_MAX) };
        if (!pin_image(description, fields.section, path))
            return false;
    }
    return true;
}
