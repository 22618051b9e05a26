/* flow/domain/setting_use.h - Where a FlowSetting takes effect. A NULL one changes nothing. */
#pragma once
#include "flow/domain/state.h"
#include "flow/setting.h"

void setting_shape_cfg(const FlowRequest *request, Cfg *cfg);
/* Adapts the machine and the entry's first state. */
void setting_start(const FlowSetting *setting, Machine *machine, State *state);
/* `kind` is what memory is by default when the entry runs alone. */
MemoryKind setting_default_kind(const FlowSetting *setting, MemoryKind kind);
bool setting_overwrites(const FlowRequest *request, uint32_t first, uint32_t last);
