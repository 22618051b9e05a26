/* validate/claim.h - The things that an analysis asserts, and a record of those that a call broke.
 */
#pragma once
#include "bound/bound.h"

typedef enum {
    CLAIM_BOUND,
    CLAIM_EDGE,
    CLAIM_LOOP,
    CLAIM_RECURSION,
    CLAIM_ROW,
    CLAIM_VISIT,
    CLAIM_REGISTER,
    CLAIM_ADDRESS,
    CLAIM_SWEEP,
    CLAIM_OVERLAP,
    CLAIM_OPERAND,
    CLAIM_GUARD,
    CLAIM_STACK,
    CLAIM_CALLER,
    CLAIM_ANSWER,
    CLAIM_CACHE_CLASS,
    CLAIM_CAP,
    CLAIM_MISSES,
    CLAIM_BLOCK_TIME,
    CLAIM_ANNOTATION,
    CLAIM_ASSUMPTION,
    CLAIM_SETUP, /* the program has chosen the wait states and caches that the target assumes */
    CLAIM_KIND_COUNT,
} ClaimKind;

typedef enum { CULPRIT_TOOL, CULPRIT_ASSUMPTION, CULPRIT_ANNOTATION } Culprit;

/* Stable words, for JSON. */
const char *claim_kind_name(ClaimKind kind);
const char *culprit_name(Culprit culprit);

typedef struct {
    ClaimKind claim;
    Culprit culprit;
    const Fact *fact; /* with CULPRIT_ANNOTATION */
    uint32_t address; /* of the code that the claim speaks of */
    const char *text; /* what was claimed, and what happened */
} Breach;

/* Holds the first breach of each kind in one call, since later ones mostly follow from it. */
typedef struct {
    Arena *arena; /* of the texts */
    uint64_t checked[CLAIM_KIND_COUNT];
    Breach breaches[CLAIM_KIND_COUNT]; /* in the order in which they happened */
    size_t breach_count;
} ClaimLog;

/* `fact` is the annotation that the claim came from, or NULL. */
void claim_breach(ClaimLog *log, ClaimKind claim, const Fact *fact, uint32_t address,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Counts a check, and records it if it fails. The rest is as for claim_breach(). */
#define CLAIM_CHECK(log, claim, holds, ...)                                                        \
    do {                                                                                           \
        (log)->checked[claim]++;                                                                   \
        if (!(holds))                                                                              \
            claim_breach(log, claim, __VA_ARGS__);                                                 \
    } while (0)

/* At the end of a call. A false annotation or assumption explains whatever else went wrong, so only
 * it and a broken bound are kept. A false assumption that did no harm is dropped. */
void claim_log_settle(ClaimLog *log);

/* "0x10..0x40 in steps of 4", in a buffer that lasts to the end of the enclosing block. */
enum { CLAIM_RANGE_BYTES = 96 };
const char *claim_range_text(Range range, char text[CLAIM_RANGE_BYTES]);
#define RANGE_TEXT(range) claim_range_text(range, (char[CLAIM_RANGE_BYTES]){ 0 })
