/* sim/chip.h - The devices that a target names: its control register, and its regions' models. */
#pragma once
#include "target/target.h"

/* Plain data, which starts zeroed. */
typedef struct {
    bool control_written;
    uint32_t control;

    /* The RP2040's SIO. */
    uint32_t spinlocks; /* a bit for each that is held */
    uint32_t dividend, divisor, quotient, remainder;
    uint64_t ready_at; /* the cycle from which the divider's results stand */
    bool dirty;
} Chip;

/* Aligned accesses at cycle `now`. False if nothing is modelled at the address. */
bool chip_read(Chip *chip, const Target *target, uint32_t address, uint64_t now, uint32_t *word);
bool chip_write(Chip *chip, const Target *target, uint32_t address, uint64_t now, uint32_t word);
/* Sees every store to a device, whatever answers it. */
void chip_watch_control(Chip *chip, const Target *target, uint32_t address, uint32_t bytes,
                        uint32_t value);

typedef enum { CHIP_PLAIN, CHIP_XOR, CHIP_SET, CHIP_CLEAR } ChipAlias;

/* What a store to `*address` does to a register, whose address it is then set to. */
ChipAlias chip_resolve_alias(const Target *target, uint32_t *address);
