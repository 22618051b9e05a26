#include "sim/devices.h"

#include <inttypes.h>

#include "base/count.h"
#include "image/place.h"
#include "sim/stimulus.h"

typedef struct {
    uint32_t value;
    uint64_t clears_at;
    uint64_t reads;
} RegisterState;

struct DeviceState {
    RegisterState *registers;
    uint64_t *raised; /* how often each interrupt has been */
    bool *high;       /* each line */
    uint64_t *moved;  /* the samples of each transfer */
};

typedef struct {
    uint32_t address, slots;
} Buffer;

struct Devices {
    Sim *sim;
    const Stimulus *stimulus;
    uint32_t line_count;
    Buffer *buffers; /* of each transfer */
    DeviceState state;
    bool *flagged; /* each line; all false between calls */
};

static bool find_buffer(const Sim *sim, const StimulusTransfer *spec, Buffer *buffer, Diag *diag)
{
    const SimConfig *config = sim_config(sim);
    ImageData data = { 0 };
    ImagePlace place = { 0 };
    if (spec->size ? !image_find_place(config->image, spec->buffer, spec->place, diag, &place)
                   : !image_find_data(config->image, spec->buffer, spec->place, diag, &data))
        return false;
    const uint32_t size = spec->size ? spec->size : data.part.size;
    *buffer = (Buffer){ spec->size ? place.address : data.address, size / spec->width };
    const Region *region = target_region_at(core_target(config->core), buffer->address);
    if (buffer->slots > 0 && region && (region->kind == REGION_RAM || region->kind == REGION_ANY) &&
        size - 1 <= region->last - buffer->address)
        return true;
    diag_add(diag, DIAG_BAD_INPUT, spec->place, "name a variable, or give an address and a size",
             "%s is no buffer in RAM that holds a sample", spec->buffer);
    return false;
}

Devices *devices_new(Arena *arena, Sim *sim, uint32_t line_count, Diag *diag)
{
    static const Stimulus nothing;
    const Stimulus *stimulus = sim_config(sim)->stimulus ? sim_config(sim)->stimulus : &nothing;
    for (size_t i = 0; i < stimulus->interrupt_count; i++) {
        const StimulusInterrupt *interrupt = &stimulus->interrupts[i];
        if (interrupt->line < line_count)
            continue;
        diag_add(diag, DIAG_BAD_INPUT, interrupt->place,
                 arena_printf(arena, "its lines are 0 to %" PRIu32, line_count - 1),
                 "the core has no interrupt line %" PRIu32, interrupt->line);
        return NULL;
    }
    Devices *devices = ARENA_NEW(arena, Devices, 1);
    *devices = (Devices){
        .sim = sim,
        .stimulus = stimulus,
        .line_count = line_count,
        .buffers = ARENA_NEW(arena, Buffer, stimulus->transfer_count),
        .state = { ARENA_NEW(arena, RegisterState, stimulus->register_count),
                   ARENA_NEW(arena, uint64_t, stimulus->interrupt_count),
                   ARENA_NEW(arena, bool, line_count),
                   ARENA_NEW(arena, uint64_t, stimulus->transfer_count) },
        .flagged = ARENA_NEW(arena, bool, line_count),
    };
    for (size_t i = 0; i < stimulus->register_count; i++)
        devices->state.registers[i] =
            (RegisterState){ stimulus->registers[i].value, stimulus->registers[i].delay_cycles, 0 };
    for (size_t i = 0; i < stimulus->transfer_count; i++)
        if (!find_buffer(sim, &stimulus->transfers[i], &devices->buffers[i], diag))
            return NULL;
    return devices;
}

/* The index of a register that has a byte in the range, or their count. */
static size_t find_register(const Stimulus *stimulus, uint32_t first, uint32_t last)
{
    size_t low = 0;
    for (size_t high = stimulus->register_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (stimulus->registers[middle].address + 3 < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stimulus->register_count && stimulus->registers[low].address <= last
               ? low
               : stimulus->register_count;
}

bool devices_claim(const Devices *devices, uint32_t first, uint32_t last)
{
    return find_register(devices->stimulus, first, last) < devices->stimulus->register_count;
}

/* Its own bits, as they are by now. */
static uint32_t *settled(Devices *devices, size_t index)
{
    RegisterState *state = &devices->state.registers[index];
    if (sim_cycles(devices->sim) >= state->clears_at) {
        state->value &= ~devices->stimulus->registers[index].self_clearing;
        state->clears_at = SIM_NEVER;
    }
    return &state->value;
}

static uint32_t next_sample(Devices *devices, size_t index)
{
    const StimulusRegister *spec = &devices->stimulus->registers[index];
    const uint64_t position = spec->sample_cycles != 0
                                  ? sim_cycles(devices->sim) / spec->sample_cycles
                                  : devices->state.registers[index].reads++;
    return spec->samples[spec->samples_repeat ? position % spec->sample_count
                                              : MIN(position, spec->sample_count - 1)];
}

static uint32_t shifted(uint32_t bits, int32_t shift)
{
    return shift >= 0 ? bits << shift : bits >> -shift;
}

static uint32_t lanes_of(uint32_t address, uint32_t bytes)
{
    return UINT32_MAX >> (32 - 8 * bytes) << 8 * (address % 4);
}

bool devices_read(Devices *devices, uint32_t address, uint32_t bytes, uint32_t *value)
{
    const size_t index = find_register(devices->stimulus, address, address);
    if (index == devices->stimulus->register_count)
        return false;
    const StimulusRegister *spec = &devices->stimulus->registers[index];
    uint32_t *own = settled(devices, index);
    uint32_t word = spec->sample_count > 0 ? next_sample(devices, index) : *own;
    for (const StimulusMirror *it = spec->mirrors; it < spec->mirrors + spec->mirror_count; it++)
        word = (word & ~shifted(it->mask, it->shift)) |
               shifted(*settled(devices, it->source) & it->mask, it->shift);
    *own &= ~(spec->read_clears & lanes_of(address, bytes));
    *value = (word & lanes_of(address, bytes)) >> 8 * (address % 4);
    return true;
}

bool devices_peek(Devices *devices, uint32_t address, uint32_t *word, uint32_t *flags)
{
    const size_t index = find_register(devices->stimulus, address, address);
    if (index == devices->stimulus->register_count)
        return false;
    *word = *settled(devices, index);
    *flags = devices->stimulus->registers[index].write_one_clears;
    return true;
}

bool devices_write(Devices *devices, uint32_t address, uint32_t bytes, uint32_t value)
{
    const size_t index = find_register(devices->stimulus, address, address);
    if (index == devices->stimulus->register_count)
        return false;
    const StimulusRegister *spec = &devices->stimulus->registers[index];
    const uint32_t lanes = lanes_of(address, bytes);
    const uint32_t bits = value << 8 * (address % 4) & lanes;
    const uint32_t written =
        spec->writable & ~spec->write_one_clears & ~spec->write_zero_clears & lanes;
    const uint32_t cleared =
        (bits & spec->write_one_clears) | (~bits & lanes & spec->write_zero_clears);
    uint32_t *own = settled(devices, index);
    *own = (*own & ~written & ~cleared) | (bits & written);
    if (spec->clears_another)
        *settled(devices, spec->cleared) &= ~bits;
    if (bits & spec->self_clearing)
        devices->state.registers[index].clears_at =
            count_add(sim_cycles(devices->sim), spec->delay_cycles);
    if (spec->console)
        sim_output(devices->sim, &(char){ (char)value }, 1);
    return true;
}

static uint64_t next_raise(const StimulusInterrupt *spec, uint64_t raised)
{
    return raised < spec->count
               ? count_add(spec->first_cycle, count_mul(raised, spec->period_cycles))
               : SIM_NEVER;
}

/* Returns when one is next due. */
static uint64_t raise_interrupts(Devices *devices, const SystemModel *system, void *system_state)
{
    const uint64_t now = sim_cycles(devices->sim);
    uint64_t due = SIM_NEVER;
    for (size_t i = 0; i < devices->stimulus->interrupt_count; i++) {
        const StimulusInterrupt *spec = &devices->stimulus->interrupts[i];
        uint64_t *raised = &devices->state.raised[i];
        if (next_raise(spec, *raised) <= now) {
            *raised =
                spec->period_cycles != 0 ? (now - spec->first_cycle) / spec->period_cycles + 1 : 1;
            if (spec->flags != 0)
                *settled(devices, spec->flag_register) |= spec->flags;
            else
                system->signal(devices->sim, system_state, spec->line, SIGNAL_PULSE);
        }
        due = MIN(due, next_raise(spec, *raised));
    }
    return due;
}

/* Returns when one is next due. */
static uint64_t make_transfers(Devices *devices)
{
    uint64_t due = SIM_NEVER;
    for (size_t i = 0; i < devices->stimulus->transfer_count; i++) {
        const StimulusTransfer *spec = &devices->stimulus->transfers[i];
        const Buffer *buffer = &devices->buffers[i];
        for (uint64_t *moved = &devices->state.moved[i];; ++*moved) {
            const uint64_t next =
                count_add(spec->first_cycle, count_mul(*moved, spec->period_cycles));
            if (next > sim_cycles(devices->sim) || next == SIM_NEVER) {
                due = MIN(due, next);
                break;
            }
            const uint32_t sample = GUINT32_TO_LE(spec->samples[*moved % spec->sample_count]);
            sim_write(devices->sim,
                      buffer->address + (uint32_t)(*moved % buffer->slots) * spec->width, &sample,
                      spec->width);
        }
    }
    return due;
}

uint64_t devices_attend(Devices *devices, const SystemModel *system, void *system_state)
{
    const uint64_t next_transfer = make_transfers(devices);
    uint64_t due = raise_interrupts(devices, system, system_state);
    due = MIN(due, next_transfer);
    const StimulusInterrupt *first = devices->stimulus->interrupts;
    const size_t count = devices->stimulus->interrupt_count;
    for (size_t i = 0; i < count; i++) {
        if (first[i].flags == 0 || !(*settled(devices, first[i].flag_register) & first[i].flags))
            continue;
        devices->flagged[first[i].line] = true;
        due = MIN(due, devices->state.registers[first[i].flag_register].clears_at);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t line = first[i].line;
        if (devices->state.high[line] != devices->flagged[line])
            system->signal(devices->sim, system_state, line,
                           devices->flagged[line] ? SIGNAL_RAISE : SIGNAL_LOWER);
        devices->state.high[line] = devices->flagged[line];
    }
    for (size_t i = 0; i < count; i++)
        devices->flagged[first[i].line] = false;
    return due;
}

const DeviceState *devices_snapshot(const Devices *devices, Arena *arena)
{
    const Stimulus *stimulus = devices->stimulus;
    const DeviceState state = {
        ARENA_COPY(arena, RegisterState, devices->state.registers, stimulus->register_count),
        ARENA_COPY(arena, uint64_t, devices->state.raised, stimulus->interrupt_count),
        ARENA_COPY(arena, bool, devices->state.high, devices->line_count),
        ARENA_COPY(arena, uint64_t, devices->state.moved, stimulus->transfer_count),
    };
    return ARENA_COPY(arena, DeviceState, &state, 1);
}

void devices_restore(Devices *devices, const DeviceState *state)
{
    const Stimulus *stimulus = devices->stimulus;
    memcpy(devices->state.registers, state->registers,
           stimulus->register_count * sizeof(RegisterState));
    memcpy(devices->state.raised, state->raised, stimulus->interrupt_count * sizeof(uint64_t));
    memcpy(devices->state.moved, state->moved, stimulus->transfer_count * sizeof(uint64_t));
    memcpy(devices->state.high, state->high, devices->line_count * sizeof(bool));
}
