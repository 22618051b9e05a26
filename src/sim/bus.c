/* Where a load or store goes: to memory, to a device, or nowhere. */
#include <inttypes.h>

#include "sim/machine.h"

/* Single loads and stores, and the read of a jump table of halfwords. */
static bool may_be_misaligned(const Sim *sim, const Insn *insn, uint32_t bytes)
{
    return !core_traps_misaligned(sim->config.core) &&
           (insn->timing_class == CLASS_LOAD || insn->timing_class == CLASS_STORE ||
            (insn->timing_class == CLASS_JUMP_REG && bytes == 2));
}

static bool is_system_device(const Sim *sim, uint32_t address, uint32_t bytes)
{
    return sim->system->has_device(sim->system_state, address, address + bytes - 1);
}

/* False after raising a fault or ending the run. */
static bool locate(Sim *sim, uint32_t address, bool is_device, FaultKind kind, Location *location)
{
    const Region *region = target_region_at(sim->memory.target, address);
    if (!is_device && (region == NULL || (kind == FAULT_STORE && region->kind == REGION_ROM))) {
        sim_raise(sim, (Fault){ kind, address });
        return false;
    }
    *location = memory_locate(&sim->memory, address);
    if (location->page == NULL)
        sim_fail(sim, "the program uses more than the simulator's %d MiB of memory",
                 MEMORY_MAX_BYTES >> 20);
    return location->page != NULL;
}

static const char *register_name(Sim *sim, uint32_t address)
{
    const ImageSymbol *symbol = image_symbol_at(sim->config.image, address);
    return symbol ? arena_printf(sim->arena, "0x%08" PRIx32 " (%s)", address, symbol->name)
                  : arena_printf(sim->arena, "0x%08" PRIx32, address);
}

static uint32_t load_aligned(Sim *sim, uint32_t address, uint32_t bytes)
{
    uint32_t value = 0;
    sim->bus_accesses++;
    chip_resolve_alias(sim->memory.target, &address);
    if (devices_read(sim->devices, address, bytes, &value)) {
        sim->machine.due = 0;
        return value;
    }
    if (chip_read(&sim->machine.chip, sim->memory.target, address, sim_cycles(sim), &value))
        return value >> 8 * (address % 4) & UINT32_MAX >> (32 - 8 * bytes);
    const bool is_device = is_system_device(sim, address, bytes);
    if (is_device) {
        sim->machine.due = 0;
        if (sim->system->read(sim, sim->system_state, address, bytes, &value))
            return value;
    }
    feeds_advance(sim, address, bytes);
    Location location;
    if (!locate(sim, address, is_device, FAULT_LOAD, &location))
        return 0;
    if (location.page->unset & page_word_bit(location.backing)) {
        location.page->unset &= ~page_word_bit(location.backing);
        sim_warn(sim, "give the register its behaviour in a stimulus file (--stimulus)",
                 "no device is modelled at %s: it reads as 0, and then as last written",
                 register_name(sim, address & ~UINT32_C(3)));
    }
    return page_read(location.page, location.backing, bytes);
}

uint32_t bus_load(Sim *sim, const Insn *insn, uint32_t address, uint32_t bytes)
{
    const Page *page = memory_find_plain(&sim->memory, address, bytes, false);
    if (page != NULL)
        return page_read(page, address, bytes);
    if ((address & (bytes - 1)) == 0)
        return load_aligned(sim, address, bytes);
    if (!may_be_misaligned(sim, insn, bytes))
        sim_raise(sim, (Fault){ FAULT_MISALIGNED_LOAD, address });
    uint32_t value = 0;
    for (uint32_t i = 0; i < bytes && !sim->raised; i++) {
        page = memory_find_plain(&sim->memory, address + i, 1, false);
        value |=
            (page != NULL ? page_read(page, address + i, 1) : load_aligned(sim, address + i, 1))
            << 8 * i;
    }
    return value;
}

/* The convention of riscv-tests: (status << 1) | 1. Start-up code may clear the word first. */
static void store_to_host(Sim *sim, uint32_t value)
{
    if (value & 1)
        sim_exit(sim, (int32_t)value >> 1);
    else if (value != 0)
        sim_fail(sim, "the store of 0x%" PRIx32 " to tohost is a host call other than exit", value);
}

/* The plain store that does what one through an alias does. A flag that a 1 clears ignores them. */
static uint32_t apply_alias(Sim *sim, ChipAlias alias, uint32_t address, uint32_t value)
{
    const uint32_t word = address & ~UINT32_C(3);
    uint32_t old = 0;
    uint32_t flags = 0;
    if (!devices_peek(sim->devices, word, &old, &flags) &&
        !chip_read(&sim->machine.chip, sim->memory.target, word, sim_cycles(sim), &old) &&
        sim_peek(sim, word, &old, sizeof old))
        old = GUINT32_FROM_LE(old);
    old >>= 8 * (address % 4);
    flags >>= 8 * (address % 4);
    const uint32_t changed = alias == CHIP_XOR   ? old ^ value
                             : alias == CHIP_SET ? old | value
                                                 : old & ~value;
    return (changed & ~flags) | (value & flags);
}

static void store_aligned(Sim *sim, uint32_t address, uint32_t bytes, uint32_t value)
{
    sim->bus_accesses++;
    const Target *target = sim->memory.target;
    const ChipAlias alias = chip_resolve_alias(target, &address);
    if (alias != CHIP_PLAIN)
        value = apply_alias(sim, alias, address, value);
    chip_watch_control(&sim->machine.chip, target, address, bytes, value);
    if (devices_write(sim->devices, address, bytes, value)) {
        sim->machine.due = 0;
        return;
    }
    if (chip_write(&sim->machine.chip, target, address, sim_cycles(sim), value))
        return;
    const bool is_device = is_system_device(sim, address, bytes);
    if (is_device) {
        sim->machine.due = 0;
        if (sim->system->write(sim, sim->system_state, address, bytes, value))
            return;
    }
    Location location;
    if (!locate(sim, address, is_device, FAULT_STORE, &location))
        return;
    memory_store(&sim->memory, location, bytes, value);
    sim->stored_to_watch |= (location.page->watched & page_word_bit(location.backing)) != 0;
    if (sim->has_tohost && address == sim->tohost)
        store_to_host(sim, value);
}

void bus_store(Sim *sim, const Insn *insn, uint32_t address, uint32_t bytes, uint32_t value)
{
    Page *page = memory_find_plain(&sim->memory, address, bytes, true);
    if (page != NULL)
        page_write(page, address, bytes, value);
    else if ((address & (bytes - 1)) == 0)
        store_aligned(sim, address, bytes, value);
    else if (!may_be_misaligned(sim, insn, bytes))
        sim_raise(sim, (Fault){ FAULT_MISALIGNED_STORE, address });
    else
        for (uint32_t i = 0; i < bytes && !sim->raised; i++)
            store_aligned(sim, address + i, 1, value >> 8 * i & 0xff);
}

uint32_t sim_forward_load(Sim *sim, uint32_t address, uint32_t bytes)
{
    return load_aligned(sim, address, bytes);
}

void sim_forward_store(Sim *sim, uint32_t address, uint32_t bytes, uint32_t value)
{
    store_aligned(sim, address, bytes, value);
}
