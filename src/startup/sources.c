#include "startup/sources.h"

#include <inttypes.h>

#include "base/count.h"
#include "image/blob.h"

/* ---- A run ---- */

typedef struct {
    Sim *sim;
    uint32_t place;
    bool reached;
    GHashTable *by_address; /* StartupField */
} Run;

static bool read_simulated(const void *context, uint32_t address, uint32_t bytes, uint32_t *value)
{
    const Run *run = context;
    const Region *region = target_region_at(core_target(sim_config(run->sim)->core), address);
    uint32_t word = 0;
    if (!region || region->kind == REGION_DEVICE || !sim_read(run->sim, address, &word, bytes))
        return false;
    *value = GUINT32_FROM_LE(word);
    return true;
}

static bool is_place(void *context, const Insn *insn)
{
    return insn->address == ((const Run *)context)->place;
}

static void stop_at_place(void *context, const SimStep *step G_GNUC_UNUSED)
{
    Run *run = context;
    run->reached = true;
    sim_stop(run->sim);
}

static void note_store(void *context, uint32_t address, uint32_t word)
{
    const Run *run = context;
    for (uint32_t byte = 0; byte < sizeof word; byte++) {
        StartupField *field =
            g_hash_table_lookup(run->by_address, GUINT_TO_POINTER(address + byte));
        if (field)
            field->changes |=
                (word >> 8 * byte & UINT32_MAX >> (32 - 8 * field->type->size)) != field->value;
    }
}

static SimOutcome run_observed(Sim *sim, const SimObserver *observer, uint64_t limit)
{
    sim_add_observer(sim, observer);
    const SimOutcome outcome = sim_run(sim, limit);
    sim_remove_observer(sim, observer);
    return outcome;
}

GPtrArray *startup_from_run(Arena *arena, Sim *sim, uint32_t place, uint64_t limit,
                            uint64_t watch_cycles, Diag *diag)
{
    const Image *image = sim_config(sim)->image;
    Run run = { sim, place, false, arena_hash_table(arena, NULL, NULL) };
    const SimObserver arrival = { &run, .wants = is_place, .retired = stop_at_place };
    const SimOutcome boot = run_observed(sim, &arrival, limit);
    if (!run.reached) {
        sim_diagnose(sim, boot, diag);
        diag_add(diag, DIAG_BAD_INPUT, image_diag_place(image, place),
                 "give the devices that start-up waits for in a --stimulus, or name another place",
                 "the run ended after %" PRIu64 " cycles without coming to %s", sim_cycles(sim),
                 image_address_name(image, arena, place));
        return NULL;
    }

    GPtrArray *fields = startup_fields(arena, image, (StartupMemory){ &run, read_simulated }, diag);
    uint32_t *words = ARENA_NEW(arena, uint32_t, fields->len);
    for (guint i = 0; i < fields->len; i++) {
        StartupField *field = g_ptr_array_index(fields, i);
        words[i] = field->address & ~UINT32_C(3);
        g_hash_table_insert(run.by_address, GUINT_TO_POINTER(field->address), field);
    }
    const SimObserver watch = { &run, .stored = note_store, .watched = words,
                                .watched_count = fields->len };
    const SimOutcome rest = run_observed(sim, &watch, count_add(sim_cycles(sim), watch_cycles));
    if (rest.end == SIM_FAULTED)
        sim_diagnose(sim, rest, diag);
    return fields;
}

/* ---- Dumps ---- */

static bool read_dumped(const void *context, uint32_t address, uint32_t bytes, uint32_t *value)
{
    const GArray *dumps = context;
    bool found = false;
    for (guint i = 0; i < dumps->len; i++) {
        const Blob *dump = &g_array_index(dumps, Blob, i);
        if (address < dump->address || (uint64_t)address + bytes - dump->address > dump->size)
            continue;
        uint32_t word = 0;
        memcpy(&word, dump->bytes + (address - dump->address), bytes);
        if (found && *value != GUINT32_FROM_LE(word))
            return false;
        *value = GUINT32_FROM_LE(word);
        found = true;
    }
    return found;
}

static bool covers_variables(const Image *image, const Blob *dump)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (const ImageSection *section = sections; section < sections + count; section++)
        if (section->writable && (section->address - dump->address < dump->size ||
                                  dump->address - section->address < section->size))
            return true;
    return false;
}

GPtrArray *startup_from_dumps(Arena *arena, const Image *image, const char *const *dumps,
                              Diag *diag)
{
    GArray *blobs = arena_array(arena, sizeof(Blob));
    for (; *dumps; dumps++) {
        Blob blob;
        if (!blob_load(arena, *dumps, diag, &blob))
            return NULL;
        if (!covers_variables(image, &blob))
            diag_add(diag, DIAG_WARNING, (DiagPlace){ blob.path, 0 },
                     "check the address at which the dump starts",
                     "none of the program's variables is in this dump");
        g_array_append_val(blobs, blob);
    }
    return startup_fields(arena, image, (StartupMemory){ blobs, read_dumped }, diag);
}
