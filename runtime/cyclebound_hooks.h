/* cyclebound_hooks.h - Logs each entry to and exit from a function, on Cortex-M and RV32.
 * Compile what you want to see with -finstrument-functions, link cyclebound_hooks.c, arm it, dump
 * the buffer with a debugger, and give the dump to `cyclebound profile --log`.
 * Call these from privileged code. Until it is armed, a hook only tests a pointer. */
#ifndef CYCLEBOUND_HOOKS_H
#define CYCLEBOUND_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t kind, function, site, time;
} CycleboundRecord;

/* Clears the buffer, and logs to it until it is full. The first two records are the hooks' own
 * cost. Fails if there is no room for more, or if the timer cannot be used. */
bool cyclebound_hooks_arm(CycleboundRecord *buffer, size_t count);
/* Returns how many records were written. */
size_t cyclebound_hooks_disarm(void);
/* Call it whenever the scheduler has chosen a task, armed or not, with any id for that task. */
void cyclebound_hooks_task(uint32_t id);

#ifdef __cplusplus
}
#endif

#endif
