/* target/conventions.h - What the names of registers suggest that they do. Device descriptions do
 * not say which flag follows which, so these are guesses, for drafts that a user then reviews. */
#pragma once
#include "target/device_map.h"

typedef struct {
    uint32_t mask; /* of the bits that are copied */
    int32_t shift; /* to the left */
} FlagMirror;

typedef struct {
    uint32_t always_set;          /* such as "the transmitter is empty" */
    uint32_t write_zero_clears;   /* the flags of a status register */
    GArray *mirrors;              /* FlagMirror: a ready flag follows its enable */
    const DeviceRegister *clears; /* whose bits a write of 1 to this one clears, or NULL */
    bool console;
} RegisterGuess;

RegisterGuess conventions_guess(Arena *arena, const DeviceMap *map, const DeviceRegister *word);
