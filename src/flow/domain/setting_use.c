#include "flow/domain/setting_use.h"

#include "flow/domain/escape.h"

void setting_shape_cfg(const FlowRequest *request, Cfg *cfg)
{
    const FlowSetting *setting = request->setting;
    if (!setting)
        return;
    for (size_t i = 0; i < setting->cut_count; i++)
        cfg_add_cut(cfg, setting->cuts[i]);
    if (setting->cut_at_system_registers)
        cfg_cut_at_system_registers(cfg);
    if (setting->foreign.interrupts)
        cfg_lose_reservations(cfg);
    if (setting->span)
        cfg_set_stop(cfg, request->entry, setting->span->stop);
}

static Value above_sp(const Machine *machine, uint32_t bytes)
{
    return (Value){ machine->stack_base.term, machine->stack_base.offset + bytes };
}

/* Any local may have escaped before the start. Those that DWARF places from the frame's top are
 * found one by one, so that only the volatile ones are taken to change. */
static void escape_frame(const FlowSpan *span, Machine *machine, State *state)
{
    if (!span->frame_known) {
        state_add_escape(state, (Escape){ 0, INT32_MAX, true });
        return;
    }
    if (span->frame_bytes == 0)
        return;
    const StackUser *running = machine->running;
    const StackUser user = { NULL, span->function, running->pc,
                             above_sp(machine, span->frame_bytes), NULL };
    machine->running = &user;
    escape_value(machine, state, machine->forgotten_address);
    machine->running = running;
}

void setting_start(const FlowSetting *setting, Machine *machine, State *state)
{
    machine->escapes_change =
        (setting && setting->foreign.escaped_locals) || memory_map_shares_stack(machine->map);
    const FlowSpan *span = setting ? setting->span : NULL;
    if (!span)
        return;
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        if (span->constants & REG_BIT(reg))
            state_write(state, reg, value_constant(span->values[reg]));
        else if (span->frame_pointers & REG_BIT(reg))
            state_write(state, reg, above_sp(machine, span->values[reg]));
    }
    escape_frame(span, machine, state);
}

MemoryKind setting_default_kind(const FlowSetting *setting, MemoryKind kind)
{
    return setting && setting->foreign.any_global && kind == MEMORY_STABLE ? MEMORY_CHANGING : kind;
}

bool setting_overwrites(const FlowRequest *request, uint32_t first, uint32_t last)
{
    const FlowSetting *setting = request->setting;
    for (size_t i = 0; setting && i < setting->foreign.extent_count; i++) {
        const FlowExtent extent = setting->foreign.extents[i];
        if (memory_alias_touches(request->aliases, request->alias_count,
                                 range_between(extent.first, extent.last),
                                 range_between(first, last)))
            return true;
    }
    return false;
}
