#include "target/target.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "target/parts.h"

enum { MAX_PREDICTOR_ENTRIES = 65536 };

const char *evidence_name(Evidence evidence)
{
    static const char *const names[] = { "described", "manual", "silicon", "exact" };
    return names[evidence];
}

static Fields fields_of(const Description *description, const char *name)
{
    return (Fields){ .description = description,
                     .section = description_section(description, name) };
}

static bool read_core(Target *target, const Description *description, const char *file)
{
    Fields fields = fields_of(description, "core");
    if (fields.section == NULL) {
        diag_add(description->diag, DIAG_BAD_INPUT, (DiagPlace){ .file = file },
                 "add a <core>, or extend a built-in target, as in extends=\"generic-rv32\"",
                 "the target has no core");
        return false;
    }
    target->core = fields_require(&fields, "model");
    target->isa = fields_require(&fields, "isa");
    target->core_place = fields.section->place;

    const guint count = fields.section->settings->len;
    TargetParameter *parameters = ARENA_NEW(description->arena, TargetParameter, count);
    for (guint i = 0; i < count; i++) {
        const Setting *setting = section_setting_at(fields.section, i);
        if (setting != fields_find(&fields, "model") && setting != fields_find(&fields, "isa"))
            parameters[target->parameter_count++] =
                (TargetParameter){ setting->key, setting->value, setting->place };
    }
    target->parameters = parameters;
    return !fields.failed;
}

static bool read_clock(Target *target, const Description *description)
{
    Fields fields = fields_of(description, "clock");
    fields_allow(&fields, (const char *const[]){ "frequency", "max", NULL });
    target->clock_hz = fields_frequency(&fields, "frequency");
    const uint64_t max_hz = fields_frequency(&fields, "max");
    if (max_hz != 0 && target->clock_hz > max_hz)
        fields_refuse(&fields, "frequency", "lower it, or raise the limit with --set clock.max=...",
                      "%s runs at no more than %s", description->name,
                      fields_find(&fields, "max")->value);
    return !fields.failed;
}

static uint32_t read_entries(Fields *fields, const char *key)
{
    const uint32_t entries = fields_count(fields, key, 0, MAX_PREDICTOR_ENTRIES);
    if (entries != 0 && !is_power_of_two(entries))
        fields_refuse(fields, key, "give a power of two, or 0 for none",
                      "predictor.%s cannot have %" PRIu32 " entries", key, entries);
    return entries;
}

static bool read_predictor(Target *target, const Description *description)
{
    Fields fields = fields_of(description, "predictor");
    if (fields.section == NULL)
        return true;
    fields_allow(&fields, (const char *const[]){ "bimodal", "btb", NULL });
    target->predictor.bimodal_entries = read_entries(&fields, "bimodal");
    target->predictor.btb_entries = read_entries(&fields, "btb");
    target->predictor.place = fields.section->place;
    return !fields.failed;
}

static bool read_energy(Target *target, const Description *description)
{
    Fields fields = fields_of(description, "energy");
    if (fields.section == NULL)
        return true;
    target->energy_count = fields.section->settings->len;
    EnergyCost *costs = ARENA_NEW(description->arena, EnergyCost, target->energy_count);
    for (size_t i = 0; i < target->energy_count; i++) {
        const Setting *setting = section_setting_at(fields.section, i);
        char *end = NULL;
        costs[i] =
            (EnergyCost){ setting->key, g_ascii_strtod(setting->value, &end), setting->place };
        if (end == setting->value || *end != '\0' || !isfinite(costs[i].picojoules) ||
            costs[i].picojoules < 0)
            fields_refuse(&fields, setting->key, "give picojoules as a plain number, such as 12.5",
                          "energy.%s cannot be '%s'", setting->key, setting->value);
    }
    target->energy = costs;
    return !fields.failed;
}

/* A chip's family members differ in how much memory they have, and share its evidence. */
static bool keeps_evidence(const Description *description, const Section *section,
                           const Setting *setting)
{
    static const char *const harmless[] = { "clock", "energy", "chip", "control", "master", NULL };
    if (!setting->altered || g_strv_contains(harmless, section->element) ||
        g_str_has_prefix(setting->key, "image"))
        return true;
    return description->evidence != EVIDENCE_RTL && strcmp(section->element, "region") == 0 &&
           strcmp(setting->key, "size") == 0;
}

static void weigh_evidence(Target *target, const Description *description)
{
    target->evidence = EVIDENCE_DESCRIBED;
    target->evidence_text = "Described by a target file, and checked against no hardware.";
    if (description->builtin == NULL)
        return;

    const char *first_change = NULL;
    unsigned changes = 0;
    for (guint i = 0; i < description->sections->len; i++) {
        const Section *section = g_ptr_array_index(description->sections, i);
        for (guint k = 0; k < section->settings->len; k++) {
            const Setting *setting = section_setting_at(section, k);
            if (!keeps_evidence(description, section, setting) && changes++ == 0)
                first_change =
                    arena_printf(description->arena, "%s.%s", section->name, setting->key);
        }
    }
    if (changes == 0) {
        target->evidence = description->evidence;
        target->evidence_text = description->evidence_text;
    } else {
        target->evidence_text = arena_printf(
            description->arena, "Altered from %s (%s%s), and checked against no hardware.",
            description->builtin, first_change, changes > 1 ? " and more" : "");
    }
}

/* No measurement behind a built-in target had another master on the bus. */
static void weigh_masters(Arena *arena, Target *target)
{
    bool contended = false;
    for (size_t i = 0; i < target->master_count; i++)
        contended |= target->masters[i].cycles > 0;
    if (!contended)
        return;
    target->evidence = MIN(target->evidence, EVIDENCE_MANUAL);
    target->evidence_text = arena_printf(
        arena, "%s The delays by other bus masters are as declared.", target->evidence_text);
}

static bool apply_overrides(Description *description, const TargetRequest *request)
{
    Arena *arena = description->arena;
    const TargetPlaces *places = &request->places;
    bool good = true;
    for (size_t i = 0; request->settings != NULL && request->settings[i] != NULL; i++) {
        const DiagPlace option = { .file = arena_printf(arena, "--set %s", request->settings[i]) };
        good &= description_override(description, request->settings[i],
                                     i < places->setting_count ? places->settings[i] : option);
    }
    if (request->clock != NULL) {
        const DiagPlace option = { .file = arena_printf(arena, "--clock %s", request->clock) };
        good &= description_override(description,
                                     arena_printf(arena, "clock.frequency=%s", request->clock),
                                     places->clock.file ? places->clock : option);
    }
    return good;
}

const Target *target_load(Arena *arena, const TargetRequest *request, Diag *diag)
{
    Description *description = description_load(arena, request->name, diag);
    if (description == NULL || !apply_overrides(description, request))
        return NULL;

    Target *target = ARENA_NEW(arena, Target, 1);
    target->name = description->name;
    target->summary = description->summary;
    if (!read_core(target, description, request->name) || !read_clock(target, description) ||
        !target_read_caches(target, description) || !target_read_masters(target, description) ||
        !target_read_regions(target, description) || !target_read_control(target, description) ||
        !target_read_images(target, description) || !read_predictor(target, description) ||
        !read_energy(target, description))
        return NULL;
    target_finish_caches(target, description);
    weigh_evidence(target, description);
    weigh_masters(arena, target);
    target->xml = description_to_xml(description);
    return target;
}
