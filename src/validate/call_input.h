/* validate/call_input.h - One call of a function, with all that decides how long it takes. */
#pragma once
#include "flow/flow.h"

/* What the caches and predictor tables hold when a call starts. */
typedef enum {
    START_PROGRAM, /* what the program left there */
    START_COLD,
    START_WARM, /* what the same call leaves */
    START_RANDOM,
    START_ADVERSARIAL,
    START_KIND_COUNT,
} StartKind;

const char *start_kind_name(StartKind kind);

typedef struct {
    StartKind kind;
    uint32_t seed; /* of the last two kinds */
} CacheStart;

/* How the machine comes to the entry. */
typedef struct {
    uint32_t entry;
    /* The program runs up to this call of the entry, counted from 1. With 0 none of it runs: memory
     * is as the ELF says, and the instruction at `site` makes the call. */
    uint64_t call;
    uint32_t site, sp; /* only with call 0; FLOW_NONE leaves the choice to stage_new() */
} CallPlace;

typedef enum {
    PATCH_MEMORY,
    PATCH_STACK,
    PATCH_REGISTER,
    PATCH_READS, /* what a device register or a volatile variable gives, read after read */
} PatchKind;

typedef struct {
    PatchKind kind;
    uint32_t at;   /* an address, an offset from sp, or a Reg */
    uint32_t size; /* 4 for a register, which is little-endian like memory */
    const uint8_t *bytes;
    const uint8_t *mask; /* the bits that are set; NULL for all */
    uint32_t read_bytes; /* of each value of PATCH_READS, which has no mask */
} Patch;

typedef struct {
    const char *origin; /* for messages: "inputs.json, call 2" */
    CallPlace place;
    const Patch *patches; /* made in order, once the call instruction has retired */
    size_t patch_count;
    CacheStart caches;
} CallInput;

/* `count` bits, from 1 to 64, that start `offset` bits into little-endian memory. */
static inline uint64_t bits_get(const uint8_t *bytes, size_t offset, uint32_t count)
{
    uint64_t value = 0;
    if ((offset | count) % 8 == 0)
        for (uint32_t i = 0; i < count; i += 8)
            value |= (uint64_t)bytes[(offset + i) / 8] << i;
    else
        for (uint32_t i = 0; i < count; i++)
            value |= (uint64_t)(bytes[(offset + i) / 8] >> (offset + i) % 8 & 1) << i;
    return value;
}

static inline void bits_set(uint8_t *bytes, size_t offset, uint32_t count, uint64_t value)
{
    const uint32_t step = (offset | count) % 8 == 0 ? 8 : 1;
    for (uint32_t i = 0; i < count; i += step) {
        const uint32_t mask = (step == 8 ? 0xffU : 1U) << (offset + i) % 8;
        uint8_t *byte = &bytes[(offset + i) / 8];
        *byte = (uint8_t)((*byte & ~mask) | ((value >> i << (offset + i) % 8) & mask));
    }
}

static inline uint64_t bits_all(uint32_t count)
{
    return UINT64_MAX >> (64 - count) % 64;
}

static inline int64_t bits_signed(uint64_t value, uint32_t count)
{
    const uint32_t unused = (64 - count) % 64;
    return (int64_t)(value << unused) >> unused;
}
