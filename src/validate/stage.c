#include "validate/stage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flow/callers.h"
#include "image/variables.h"
#include "isa/catalog.h"
#include "sim/measure.h"

enum {
    START_UP_CYCLES = 1 << 16,
    CALLER_FRAME_BYTES = 128, /* room for arguments on the stack */
    SPARE_ALIGNMENT = 64,
    SPARE_BYTES = 1 << 16,
    USUAL_RAM = 0x20000000,
};

const char *start_kind_name(StartKind kind)
{
    static const char *const names[START_KIND_COUNT] = { "program", "cold", "warm", "random",
                                                         "adversarial" };
    return names[kind];
}

Sim *stage_quiet_sim(Arena *arena, const SimConfig *config)
{
    SimConfig quiet = *config;
    quiet.output = NULL;
    return sim_new(arena, &quiet, diag_new(arena));
}

/* The first address from `address` on with room for `size` bytes between the sections. */
static uint32_t free_address(const Image *image, uint32_t address, uint32_t size)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0;; i++) {
        address = (address + SPARE_ALIGNMENT - 1) & -(uint32_t)SPARE_ALIGNMENT;
        if (i == count || sections[i].address >= (uint64_t)address + size)
            return address;
        address = MAX(address, sections[i].address + sections[i].size);
    }
}

uint32_t stage_spare_memory(const Image *image, const Target *target)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (sections[i].writable)
            return free_address(image, sections[i].address, SPARE_BYTES);
    for (size_t i = 0; i < target->region_count; i++)
        if (target->regions[i].kind == REGION_RAM)
            return free_address(image, target->regions[i].first, SPARE_BYTES);
    return free_address(image, USUAL_RAM, SPARE_BYTES);
}

/* ---- Running up to the entry ---- */

typedef struct {
    Sim *sim;
    Stage *stage;
    const Measurement *measured; /* of the entry; NULL to stop at the first call of anything */
    bool arrived;
    SimObserver observer;
} Approach;

static bool may_enter(void *context, const Insn *insn)
{
    const Approach *approach = context;
    return insn->control != CONTROL_NEXT || insn_end(insn) == approach->stage->place.entry;
}

static void approach_retired(void *context, const SimStep *step)
{
    Approach *approach = context;
    Stage *stage = approach->stage;
    for (size_t i = 0; approach->observer.detailed && i < step->answer_count; i++)
        if (step->answers[i].question.kind == ASK_FETCH)
            stage->last_fetch = step->answers[i].question.address;
    const Measurement *measured = approach->measured;
    if (measured ? !measured->open || measured->call_count + 1 < stage->place.call
                 : !insn_is_call(step->insn))
        return;
    const Reg link = sim_config(approach->sim)->isa->abi.link;
    approach->arrived = !measured || step->next_pc == stage->place.entry;
    stage->place.site = step->insn->address;
    stage->return_address =
        insn_is_call(step->insn) ? insn_end(step->insn) : sim_registers(approach->sim)[link] & ~1U;
    sim_stop(approach->sim);
}

static bool approach(Arena *arena, Sim *sim, Stage *stage, bool of_entry, uint64_t max_cycles)
{
    const Target *target = core_target(sim_config(sim)->core);
    Approach run = { .sim = sim, .stage = stage };
    run.observer = (SimObserver){ .context = &run,
                                  .detailed = target->cache_levels[PORT_CODE] > 0,
                                  .wants = may_enter,
                                  .retired = approach_retired };
    if (of_entry)
        run.measured =
            measure_functions(arena, sim, &(Measurement){ .address = stage->place.entry }, 1);
    sim_add_observer(sim, &run.observer);
    sim_run(sim, max_cycles);
    sim_remove_observer(sim, &run.observer);
    return run.arrived;
}

/* ---- Calling it with no program ---- */

/* As the start-up code leaves them for its first call. */
static void find_pointers(Arena *arena, const SimConfig *config, uint32_t *sp, uint32_t *gp)
{
    const Abi *abi = &config->isa->abi;
    Sim *sim = stage_quiet_sim(arena, config);
    approach(arena, sim, &(Stage){ 0 }, false, START_UP_CYCLES);
    uint32_t top = sim_registers(sim)[abi->sp];
    if (top == 0)
        top = stage_spare_memory(config->image, core_target(config->core)) + SPARE_BYTES;
    *sp = (top - CALLER_FRAME_BYTES) & -abi->stack_align;
    *gp = sim_registers(sim)[abi->gp];
}

/* Runs the one instruction at `site`, and says whether it went to the entry. */
static bool call_from(Arena *arena, Sim *sim, Stage *stage, uint32_t site)
{
    const Isa *isa = sim_config(sim)->isa;
    uint8_t bytes[4];
    Insn insn;
    if (!sim_read(sim, site, bytes, sizeof bytes) ||
        isa->decode(isa, arena, site, bytes, sizeof bytes, 0, &insn) != DECODE_OK ||
        insn.control < CONTROL_JUMP || insn.control > CONTROL_CALL_REG || insn.access_count > 0)
        return false;
    uint32_t *registers = sim_registers(sim);
    const uint32_t tag = isa->abi.code_address_tag;
    registers[isa->abi.link] = insn_end(&insn) | tag; /* which a tail call leaves alone */
    const Uop *transfer = &insn.uops[insn.uop_count - 1];
    if (transfer->op == OP_JUMP_REG && insn.reads != 0)
        registers[__builtin_ctzll(insn.reads)] = (stage->place.entry | tag) - transfer->imm;
    sim_jump(sim, site, NULL);
    return approach(arena, sim, stage, true, sim_cycles(sim) + 1);
}

/* Each attempt has a machine of its own, since a failed one has changed it. */
static Sim *try_site(Arena *arena, const SimConfig *config, Stage *stage, uint32_t gp,
                     uint32_t site)
{
    Sim *sim = stage_quiet_sim(arena, config);
    sim_registers(sim)[config->isa->abi.sp] = stage->place.sp;
    if (config->isa->abi.gp != REG_ZERO)
        sim_registers(sim)[config->isa->abi.gp] = gp;
    if (site != FLOW_NONE)
        return call_from(arena, sim, stage, site) ? sim : NULL;
    size_t size = 0;
    const uint8_t *stub = isa_call_stub(config->image, &size);
    site = free_address(config->image, stage->place.entry, SPARE_ALIGNMENT);
    const bool called = sim_write(sim, site, stub, size) && call_from(arena, sim, stage, site);
    stage->place.site = FLOW_NONE;
    return called ? sim : NULL;
}

static Sim *call_alone(Arena *arena, const SimConfig *config, Stage *stage)
{
    const CallPlace asked = stage->place;
    const FlowRequest request = { .image = config->image,
                                  .isa = config->isa,
                                  .entry = asked.entry };
    Cfg *cfg = cfg_new(arena, config->image, config->isa);
    const FlowCallers callers = callers_find(arena, &request, cfg);
    uint32_t sp = 0;
    uint32_t gp = 0;
    uint32_t stated_gp = 0;
    find_pointers(arena, config, &sp, &gp);
    if (callers_find_gp(&request, cfg, &stated_gp))
        gp = stated_gp;
    if (asked.sp == FLOW_NONE)
        stage->place.sp = callers.sp_known ? callers.sp : sp;
    if (asked.site != FLOW_NONE)
        return try_site(arena, config, stage, gp, asked.site);
    Sim *sim = NULL;
    for (size_t i = 0; !sim && i <= callers.site_count; i++)
        sim = try_site(arena, config, stage, gp,
                       i < callers.site_count ? callers.sites[i] : FLOW_NONE);
    return sim;
}

const Stage *stage_new(Arena *arena, const SimConfig *config, CallPlace place, uint64_t max_cycles,
                       DiagPlace where, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *name = image_address_name(config->image, scratch, place.entry);
    Stage stage = { .place = place, .last_fetch = FLOW_NONE };
    Sim *sim = place.call ? stage_quiet_sim(scratch, config) : call_alone(scratch, config, &stage);
    if (place.call && !approach(scratch, sim, &stage, true, max_cycles)) {
        diag_add(
            diag, DIAG_BAD_INPUT, where,
            "give the --stimulus and --max-cycles that the program needs, or start from call 0",
            "the program does not come to call %" PRIu64 " of %s", place.call, name);
        return NULL;
    }
    if (!sim && place.site != FLOW_NONE)
        diag_add(diag, DIAG_BAD_INPUT, where, "correct start.site, or leave it out",
                 "the instruction at %s does not call %s",
                 image_address_name(config->image, scratch, place.site), name);
    else if (!sim)
        diag_add(diag, DIAG_BAD_INPUT, where, "let the program call it",
                 "nothing calls %s, and there is no room for an instruction that does", name);
    if (!sim)
        return NULL;
    stage.place.sp = sim_registers(sim)[config->isa->abi.sp];
    stage.snapshot = sim_snapshot(sim, arena);
    return ARENA_COPY(arena, Stage, &stage, 1);
}

/* ---- Making the call ---- */

static void blend(uint8_t *old, const Patch *patch)
{
    for (uint32_t i = 0; i < patch->size; i++) {
        const uint8_t mask = patch->mask ? patch->mask[i] : UINT8_MAX;
        old[i] = (uint8_t)((old[i] & ~mask) | (patch->bytes[i] & mask));
    }
}

static bool apply(Sim *sim, const Stage *stage, const Patch *patch)
{
    if (patch->kind == PATCH_REGISTER) {
        uint32_t word = GUINT32_TO_LE(sim_registers(sim)[patch->at]);
        blend((uint8_t *)&word, patch);
        sim_registers(sim)[patch->at] = GUINT32_FROM_LE(word);
        return true;
    }
    const uint32_t address = patch_address(stage, patch);
    if (patch->kind == PATCH_READS) {
        uint64_t present = 0;
        sim_feed(sim, (SimFeed){ address, patch->read_bytes, patch->bytes,
                                 patch->size / patch->read_bytes });
        return sim_peek(sim, address, &present, patch->read_bytes);
    }
    if (!patch->mask)
        return sim_preset(sim, address, patch->bytes, patch->size);
    g_autofree uint8_t *bytes = g_malloc0(patch->size);
    sim_peek(sim, address, bytes, patch->size);
    blend(bytes, patch);
    return sim_preset(sim, address, bytes, patch->size);
}

bool stage_enter(Sim *sim, const Stage *stage, const Patch *patches, size_t count,
                 const Hardware *hardware)
{
    sim_restore(sim, stage->snapshot);
    const CoreState state = sim_core_state(sim);
    uint32_t *link = &sim_registers(sim)[sim_config(sim)->isa->abi.link];
    const uint32_t linked = *link;
    sim_call(sim, stage->place.entry, stage->return_address, &state);
    *link = linked;
    if (hardware) {
        hardware_copy(sim_hardware(sim), hardware);
        /* The core remembers the line that it is fetching from, so that one has to be there. */
        if (stage->last_fetch != FLOW_NONE)
            hardware_access(sim_hardware(sim), ASK_FETCH, stage->last_fetch);
    }
    bool fits = true;
    for (size_t i = 0; i < count; i++)
        fits &= apply(sim, stage, &patches[i]);
    return fits;
}

static int compare_patches(const void *left, const void *right)
{
    const Patch *a = left;
    const Patch *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

/* A part of a variable becomes all of it, so that it can be written by name. */
static Patch widen(const Image *image, Patch patch)
{
    const ImageGlobal *global =
        patch.kind == PATCH_MEMORY ? image_global_at(image, patch.at) : NULL;
    if (global && global->size <= SPARE_BYTES &&
        patch.at - global->address + patch.size <= global->size)
        return (Patch){ .at = global->address, .size = global->size };
    return (Patch){ .kind = patch.kind, .at = patch.at, .size = patch.size };
}

/* Of two for one place, the later holds. */
static void settle_reads(Arena *arena, const CallInput *input, Patch *patches, size_t *count)
{
    const Patch *end = input->patches + input->patch_count;
    for (const Patch *patch = input->patches; patch < end; patch++) {
        bool holds = patch->kind == PATCH_READS && patch->size > 0;
        for (const Patch *later = patch + 1; holds && later < end; later++)
            holds = compare_patches(patch, later) != 0;
        if (!holds)
            continue;
        patches[*count] = *patch;
        patches[(*count)++].bytes = ARENA_COPY(arena, uint8_t, patch->bytes, patch->size);
    }
}

const CallInput *stage_settle(Arena *arena, Sim *sim, const Stage *stage, const CallInput *input)
{
    if (!stage_enter(sim, stage, input->patches, input->patch_count, NULL))
        return NULL;
    Patch *patches = ARENA_NEW(arena, Patch, input->patch_count);
    size_t count = 0;
    for (size_t i = 0; i < input->patch_count; i++)
        if (input->patches[i].kind != PATCH_READS)
            patches[count++] = widen(sim_config(sim)->image, input->patches[i]);
    qsort(patches, count, sizeof *patches, compare_patches);
    CallInput settled = { input->origin, stage->place, patches, 0, input->caches };
    for (const Patch *next = patches; next < patches + count; next++) {
        Patch *last = settled.patch_count ? &patches[settled.patch_count - 1] : NULL;
        if (last && last->kind == next->kind &&
            next->at - last->at < (last->kind == PATCH_REGISTER ? 1 : last->size))
            last->size = MAX(last->size, next->at - last->at + next->size);
        else
            patches[settled.patch_count++] = *next;
    }
    for (Patch *patch = patches; patch < patches + settled.patch_count; patch++) {
        uint8_t *bytes = ARENA_NEW(arena, uint8_t, patch->size);
        if (patch->kind == PATCH_REGISTER)
            bits_set(bytes, 0, 32, sim_registers(sim)[patch->at]);
        else
            sim_peek(sim, patch_address(stage, patch), bytes, patch->size);
        patch->bytes = bytes;
    }
    settle_reads(arena, input, patches, &settled.patch_count);
    return ARENA_COPY(arena, CallInput, &settled, 1);
}
