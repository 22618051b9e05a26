/* sim/devices.h - A stimulus as it plays out in one run. */
#pragma once
#include "sim/system.h"

typedef struct Devices Devices;

/* Of the sim's stimulus, if it has one. NULL, with the reason in `diag`, if that names a line which
 * the core lacks. */
Devices *devices_new(Arena *arena, Sim *sim, uint32_t line_count, Diag *diag);

bool devices_claim(const Devices *devices, uint32_t first, uint32_t last);
/* Aligned accesses. False if there is no register at the address. */
bool devices_read(Devices *devices, uint32_t address, uint32_t bytes, uint32_t *value);
bool devices_write(Devices *devices, uint32_t address, uint32_t bytes, uint32_t value);
/* A register's word and its write-one-clears bits, with no effect. False if there is none. */
bool devices_peek(Devices *devices, uint32_t address, uint32_t *word, uint32_t *flags);
/* Signals what is due, and returns the next cycle at which something will be, or SIM_NEVER. */
uint64_t devices_attend(Devices *devices, const SystemModel *system, void *system_state);

typedef struct DeviceState DeviceState;
const DeviceState *devices_snapshot(const Devices *devices, Arena *arena);
void devices_restore(Devices *devices, const DeviceState *state);
