#include "profile/probe.h"

#include <inttypes.h>

#include "profile/tracker.h"

/* Only the sp at the end of a burst is known, by when a frame may be gone. */
enum { MAX_LABEL_BYTES = 200, NEAR_SP_BELOW = 4 << 10, NEAR_SP_ABOVE = 64 << 10 };

struct Probe {
    Sim *sim;
    ProbeSpec asked, spec; /* they differ while it skims */
    SimObserver observer;
    uint32_t watched[2];
    TraceOutlet out;
    Tracker *tracker;
    uint64_t cycles, instructions;      /* accounted for so far */
    uint32_t last_address;              /* of the latest instruction seen */
    uint32_t stretch_start;             /* of the code that has run since the last change of flow */
    uint8_t metric_of[PMU_EVENT_COUNT]; /* the number of metrics, for an event that is not one */
};

/* Without bursts only these two are known, and they come as totals. */
static void advance_to(Probe *probe, uint64_t cycles, uint64_t instructions)
{
    if (!probe->observer.ran) {
        probe->out.unsent[0] += cycles - probe->cycles;
        if (probe->spec.event_count > 1)
            probe->out.unsent[1] += instructions - probe->instructions;
    }
    probe->cycles = cycles;
    probe->instructions = instructions;
}

static void send_code(Probe *probe, TraceCode code)
{
    outlet_send(&probe->out,
                &(TraceEvent){ .kind = TRACE_CODE, .time = probe->cycles, .code = code });
}

static void end_stretch(Probe *probe, uint32_t end, bool taken, uint32_t next)
{
    if (probe->spec.level == TRACE_FLOW && end > probe->stretch_start)
        send_code(probe,
                  (TraceCode){ .address = probe->stretch_start, .end = end, .taken = taken });
    probe->stretch_start = next;
}

typedef struct {
    TraceBurst burst;
    const Probe *probe;
    const SimBurst *source;
    const DataAccess *accesses;
} Burst;

static void expand(const TraceBurst *burst, TraceSink *sink)
{
    const Burst *self = (const Burst *)burst;
    const Probe *probe = self->probe;
    const uint32_t sp = sim_registers(probe->sim)[sim_config(probe->sim)->isa->abi.sp];
    uint64_t spent[TRACE_MAX_METRICS + 1];
    TraceAccess accesses[UINT8_MAX];
    TraceEvent event = { TRACE_CODE, .time = probe->cycles - self->source->events[PMU_CYCLES],
                         .spent = spent };
    trace_clear(spent, probe->spec.event_count);
    for (const SimBurstInsn *it = self->source->insns; it < self->source->insns + burst->count;
         it++) {
        for (size_t i = 0; i < it->count_count; i++)
            spent[probe->metric_of[it->counts[i].event]] = it->counts[i].count;
        for (size_t i = 0; i < it->access_count; i++) {
            uint32_t address = self->accesses[it->first_access + i].address;
            accesses[i] =
                (TraceAccess){ address, it->stores >> i & 1, it->misses >> i & 1,
                               address - sp + NEAR_SP_BELOW < NEAR_SP_BELOW + NEAR_SP_ABOVE };
        }
        event.time += spent[0];
        event.code = (TraceCode){ it->insn->address, insn_end(it->insn), it->taken,
                                  it->access_count, accesses };
        trace_send(sink, &event);
        for (size_t i = 1; i < it->count_count; i++)
            spent[probe->metric_of[it->counts[i].event]] = 0;
    }
}

static void count_burst(void *context, const SimBurst *burst,
                        const DataAccess *accesses G_GNUC_UNUSED, uint64_t cycles)
{
    Probe *probe = context;
    const size_t count = probe->spec.event_count;
    for (size_t i = 0; i < count; i++)
        probe->out.unsent[i] += burst->events[probe->spec.events[i]];
    probe->cycles = cycles;
}

/* Nothing is ever left unsent at this level. */
static void send_burst(void *context, const SimBurst *source, const DataAccess *accesses,
                       uint64_t cycles)
{
    Probe *probe = context;
    uint64_t spent[TRACE_MAX_METRICS];
    for (size_t i = 0; i < probe->spec.event_count; i++)
        spent[i] = source->events[probe->spec.events[i]];
    probe->cycles = cycles;
    probe->last_address = source->insns[source->insn_count - 1].insn->address;
    const Burst burst = { { source->id, source->insn_count, expand }, probe, source, accesses };
    trace_send(probe->out.next,
               &(TraceEvent){ TRACE_BURST, .time = cycles, .spent = spent, .burst = &burst.burst });
}

static bool wants(void *context, const Insn *insn)
{
    const Probe *probe = context;
    if (probe->spec.level == TRACE_FLOW)
        return insn->control != CONTROL_NEXT;
    return tracker_wants(probe->tracker, insn);
}

static void retired(void *context, const SimStep *step)
{
    Probe *probe = context;
    advance_to(probe, step->cycles, step->instructions);
    if (!step->taken)
        return;
    end_stretch(probe, insn_end(step->insn), true, step->next_pc);
    if (!step->leaves_exception && tracker_wants(probe->tracker, step->insn))
        tracker_transfer(probe->tracker, step->insn, step->next_pc, step->sp);
}

/* The same, where only calls and their cycles are wanted. */
static void retired_call(void *context, const SimStep *step)
{
    Probe *probe = context;
    probe->out.unsent[0] += step->cycles - probe->cycles;
    probe->cycles = step->cycles;
    if (step->taken && !step->leaves_exception)
        tracker_transfer(probe->tracker, step->insn, step->next_pc, step->sp);
}

static void spend_pause(Probe *probe, const SimPause *pause, uint32_t address)
{
    advance_to(probe, pause->cycles, pause->instructions);
    if (probe->observer.ran)
        for (size_t i = 0; i < probe->spec.event_count; i++)
            probe->out.unsent[i] += pause->events->of[probe->spec.events[i]];
    if (probe->spec.level == TRACE_INSTRUCTIONS)
        send_code(probe, (TraceCode){ .address = address, .end = address });
}

/* A handler pays for its own entry and return. */
static void paused(void *context, const SimPause *pause)
{
    Probe *probe = context;
    advance_to(probe, pause->cycles - pause->events->of[PMU_CYCLES], pause->instructions);
    if (pause->sleep || pause->phase == EXCEPTION_LAZY_SAVE) {
        spend_pause(probe, pause, probe->last_address);
    } else if (pause->phase == EXCEPTION_RETURN) {
        spend_pause(probe, pause, probe->last_address);
        tracker_resume(probe->tracker, pause->next_pc, pause->sp);
        probe->stretch_start = pause->next_pc;
    } else {
        if (pause->phase == EXCEPTION_ENTRY) {
            end_stretch(probe, pause->from_pc, false, pause->next_pc);
            tracker_interrupt(probe->tracker, pause->next_pc, pause->sp_before);
        } else {
            tracker_chain(probe->tracker, pause->next_pc);
        }
        probe->stretch_start = pause->next_pc;
        spend_pause(probe, pause, pause->next_pc);
    }
}

/* ---- Variables ---- */

static uint32_t word_of(ProbeVariable variable)
{
    return variable.address & ~3U;
}

static uint32_t value_in(ProbeVariable variable, uint32_t word)
{
    return word >> 8 * (variable.address & 3) & UINT32_MAX >> (32 - 8 * variable.bytes);
}

/* The string at `value` if that is in a read-only section, or else the number. */
static char *marker_label(const Image *image, uint32_t value)
{
    const ImageSection *section = image_section_at(image, value);
    const ImageSymbol *symbol = image_symbol_at(image, value);
    size_t size = 0;
    const char *text = (const char *)image_bytes_at(image, value, &size);
    size_t length = text ? strnlen(text, MIN(size, MAX_LABEL_BYTES)) : 0;
    bool is_text = length > 0 && !section->writable && (!symbol || symbol->kind != SYMBOL_FUNCTION);
    for (size_t i = 0; is_text && i < length; i++)
        is_text = !g_ascii_iscntrl(text[i]);
    if (is_text && g_utf8_validate_len(text, length, NULL))
        return g_strndup(text, length);
    return g_strdup_printf("%" PRIu32, value);
}

static void stored(void *context, uint32_t address, uint32_t value)
{
    Probe *probe = context;
    const ProbeSpec *spec = &probe->spec;
    if (spec->task.bytes > 0 && address == word_of(spec->task))
        tracker_set_task(probe->tracker, value_in(spec->task, value));
    if (spec->marker.bytes > 0 && address == word_of(spec->marker)) {
        g_autofree char *label = marker_label(sim_config(probe->sim)->image, value);
        advance_to(probe, sim_cycles(probe->sim), sim_instructions(probe->sim));
        outlet_send(&probe->out,
                    &(TraceEvent){ .kind = TRACE_MARK, .time = probe->cycles, .label = label });
    }
}

/* ---- The run ---- */

static void observe(Probe *probe)
{
    const ProbeSpec *spec = &probe->spec;
    bool calls_only = spec->level == TRACE_CALLS && spec->event_count == 1;
    bool totals_suffice =
        spec->event_count == 1 || (spec->event_count == 2 && spec->events[1] == PMU_INSTRUCTIONS);
    probe->observer.ran = spec->level == TRACE_INSTRUCTIONS ? send_burst
                          : totals_suffice                  ? NULL
                                                            : count_burst;
    probe->observer.retired = calls_only ? retired_call : retired;
    sim_add_observer(probe->sim, &probe->observer);
}

Probe *probe_attach(Arena *arena, Sim *sim, const ProbeSpec *spec, TraceSink *sink)
{
    Probe *probe = ARENA_NEW(arena, Probe, 1);
    *probe = (Probe){
        .sim = sim,
        .asked = *spec,
        .spec = *spec,
        .observer = { .context = probe,
                      .wants = wants,
                      .paused = paused,
                      .stored = stored,
                      .watched = probe->watched },
        .out = { .next = sink, .metric_count = spec->event_count },
        .tracker = tracker_new(arena, sim_config(sim)->image, &probe->out, &probe->cycles),
        .cycles = sim_cycles(sim),
        .instructions = sim_instructions(sim),
        .stretch_start = sim_pc(sim),
    };
    memset(probe->metric_of, (int)spec->event_count, sizeof probe->metric_of);
    for (size_t i = 0; i < spec->event_count; i++)
        probe->metric_of[spec->events[i]] = (uint8_t)i;
    uint32_t task = 0;
    if (spec->task.bytes > 0 && sim_read(sim, spec->task.address, &task, spec->task.bytes)) {
        probe->watched[probe->observer.watched_count++] = word_of(spec->task);
        tracker_set_task(probe->tracker, GUINT32_FROM_LE(task));
    }
    if (spec->marker.bytes > 0)
        probe->watched[probe->observer.watched_count++] = word_of(spec->marker);
    tracker_start(probe->tracker, sim_pc(sim));
    observe(probe);
    return probe;
}

/* Accounts for all that has run since the last instruction seen. */
static void catch_up(Probe *probe)
{
    advance_to(probe, sim_cycles(probe->sim), sim_instructions(probe->sim));
    end_stretch(probe, sim_pc(probe->sim), false, sim_pc(probe->sim));
}

void probe_skim(Probe *probe, bool skim)
{
    catch_up(probe);
    outlet_send(
        &probe->out,
        &(TraceEvent){ .kind = TRACE_POINT, .time = probe->cycles, .point = TRACE_NO_POINT });
    sim_remove_observer(probe->sim, &probe->observer);
    probe->spec.level = skim ? TRACE_CALLS : probe->asked.level;
    probe->spec.event_count = skim ? 1 : probe->asked.event_count;
    observe(probe);
}

void probe_finish(Probe *probe, Diag *diag)
{
    sim_remove_observer(probe->sim, &probe->observer);
    catch_up(probe);
    tracker_finish(probe->tracker);
    if (tracker_overflowed(probe->tracker))
        diag_add(diag, DIAG_WARNING, (DiagPlace){ 0 }, "look for endless recursion",
                 "calls nested over %d deep count as their callers' own work", TRACE_MAX_DEPTH);
}
