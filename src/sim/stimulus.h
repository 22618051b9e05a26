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
    uint32_t writable, write_one_clears, write_zero_clears, read_clears, self_clearing;
    uint64_t delay_cycles; /* from the latest write until `self_clearing` clears */
    bool console;
    bool clears_another; /* a 1 that is written clears that bit of the register `cleared` */
    uint32_t cleared;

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

/* Another bus master, which fills a buffer round and round with a sample each period. */
typedef struct {
    const char *buffer; /* a variable, or an address */
    uint32_t size;      /* bytes; 0 for the whole variable */
    uint32_t width;     /* bytes of a sample */
    uint64_t first_cycle, period_cycles;
    const uint32_t *samples;
    size_t sample_count;
    DiagPlace place;
} StimulusTransfer;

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
    const StimulusTransfer *transfers;
    size_t transfer_count;
    const StimulusTimer *timer; /* may be NULL */
} Stimulus;

/* The result lives as long as `arena`. Returns NULL, with the reason in `diag`, on failure. */
const Stimulus *stimulus_load(Arena *arena, const char *path, Diag *diag);
