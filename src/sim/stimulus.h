/* sim/stimulus.h - What the world around a core does: device registers and interrupts.
 * docs/stimulus.md has the file format. */
#pragma once
#include "base/diag.h"

/* Bits that copy those of a register, as a ready flag follows its enable. */
typedef struct {
    uint32_t source; /* in Stimulus.registers */
    uint32_t mask;   /* in the source */
    int32_t shift;   /* to the left */
} StimulusMirror;

typedef struct {
    uint32_t address; /* of a word */
    uint32_t value;   /* at reset */
    uint32_t writable, write_one_clears, read_clears, self_clearing;
    uint64_t delay_cycles; /* from the latest write until `self_clearing` clears */
    bool console;

    const uint32_t *samples;
    size_t sample_count;
    uint64_t sample_cycles; /* 0 if each read takes the next */
    bool samples_repeat;

    const StimulusMirror *mirrors;
    size_t mirror_count;
    const char *name; /* may be NULL */
    DiagPlace place;
} StimulusRegister;

typedef struct {
    uint32_t line;
    uint64_t first_cycle, period_cycles, count;
    /* If not 0, it sets these bits of a register, and the line is high until they are cleared. */
    uint32_t flags, flag_register;
    DiagPlace place;
} StimulusInterrupt;

/* RISC-V's machine timer. */
typedef struct {
    uint32_t mtime, mtimecmp, msip; /* addresses */
    uint32_t divider;               /* cycles a tick */
} StimulusTimer;

/* Where SiFive's CLINT has it. */
#define STIMULUS_USUAL_TIMER ((StimulusTimer){ 0x0200bff8, 0x02004000, 0x02000000, 1 })

typedef struct Stimulus {
    const StimulusRegister *registers; /* by address */
    size_t register_count;
    const StimulusInterrupt *interrupts;
    size_t interrupt_count;
    const StimulusTimer *timer; /* may be NULL */
} Stimulus;

/* The result lives as long as `arena`. Returns NULL, with the reason in `diag`, on failure. */
const Stimulus *stimulus_load(Arena *arena, const char *path, Diag *diag);
