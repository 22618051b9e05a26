/* report/device_draft.h - The stimulus and target files that `import` makes of a device map. */
#pragma once
#include <stdio.h>

#include "target/device_map.h"
#include "target/target.h"

/* Leaves out the registers that the simulator models itself on `target`, which may be NULL. */
void report_stimulus_draft(FILE *out, const DeviceMap *map, const Target *target);
/* A file that extends `base`, which it calls `base_name`. `svd` names the registers, or is NULL. */
void report_target_draft(FILE *out, const DeviceMap *map, const Target *base, const char *base_name,
                         const char *svd);
