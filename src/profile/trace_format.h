/* profile/trace_format.h - What the writer and the reader of trace files share. */
#pragma once
#include "image/image.h"
#include "profile/trace.h"

#define TRACE_MAGIC "cyclebound-trace"
enum { TRACE_VERSION = 1 };

/* A record's first byte: a TraceKind, and these. */
enum {
    TAG_KIND_MASK = 7,
    TAG_FLAG = 1 << 3,      /* TraceEvent.partial, or TraceCode.taken */
    TAG_GAP = 1 << 4,       /* time passed that the trace does not account for */
    TAG_AS_BEFORE = 1 << 5, /* code with the length and the cost that its slot remembers */
    TAG_JUMPED = 1 << 6,    /* code that does not start where the last ended */
    TAG_ACCESSES = 1 << 7,
};

/* The low bits of an access's number. */
enum { ACCESS_STORE = 1, ACCESS_MISSED = 2, ACCESS_NEAR_SP = 4, ACCESS_FLAG_BITS = 3 };

enum { TRACE_SLOTS = 1 << 12, TRACE_MAX_LABEL_BYTES = 1 << 12 };

/* What both sides remember, so that most instructions take one byte. All is 0 at first. */
typedef struct {
    uint64_t time;
    uint32_t code_end;
    struct {
        uint32_t length, data_address;
        uint64_t spent[TRACE_MAX_METRICS];
    } slots[TRACE_SLOTS];
} TraceMemory;

static inline size_t trace_slot(uint32_t address)
{
    return address / 2 % TRACE_SLOTS;
}

/* A difference of addresses as a small number: 0, -1, 1, -2 and so on. */
static inline uint32_t zigzag(uint32_t difference)
{
    return difference << 1 ^ (0 - (difference >> 31));
}

static inline uint32_t unzigzag(uint64_t number)
{
    return (uint32_t)(number >> 1) ^ (0 - (uint32_t)(number & 1));
}

/* The SHA-256 of what the program loads, which stripping it does not change. */
const char *trace_program_hash(Arena *arena, const Image *image);
