/* target/target.h - A target: a core with its clock, memory map and caches.
 * docs/targets.md has the file format. Whether the core can time what is described here is for
 * core_new() to say. */
#pragma once
#include <stddef.h>

#include "base/diag.h"

/* What a target's timing rests on, weakest first. */
typedef enum {
    EVIDENCE_DESCRIBED, /* a user's description, or a known target that was altered */
    EVIDENCE_MANUAL,
    EVIDENCE_SILICON, /* checked against published measurements */
    EVIDENCE_RTL,     /* cycle-exact */
} Evidence;

/* "described", "manual", "silicon" or "exact". */
const char *evidence_name(Evidence evidence);

/* ---- Memory ---- */

typedef enum {
    REGION_ANY, /* holds whatever the ELF puts there, and devices in the rest */
    REGION_ROM,
    REGION_RAM,
    REGION_DEVICE,
} RegionKind;

const char *region_kind_name(RegionKind kind);

/* The two ways from the core to memory. */
typedef enum { PORT_CODE, PORT_DATA, PORT_COUNT } Port;

/* All that sets the time of an access. Waits are cycles beyond the core's fastest transfer. */
typedef struct {
    uint32_t read_waits, write_waits;
    uint32_t burst_waits;    /* of each transfer of a line after its first */
    uint32_t unsure_waits;   /* an access may take up to this many more */
    uint32_t width_bytes;    /* of one transfer */
    uint32_t bus;            /* a number that the core's model interprets; 0 by default */
    bool cached[PORT_COUNT]; /* false where the port has no cache */
} RegionTiming;

enum { TARGET_MAX_REGION_CLASSES = 32 };

/* Devices that the simulator has built in. */
typedef enum {
    REGION_MODEL_NONE,
    REGION_MODEL_RP2040_SIO,     /* its divider and spinlocks */
    REGION_MODEL_RP2040_ALIASES, /* that toggle, set and clear the bits of each register */
} RegionModel;

typedef struct {
    const char *name;
    uint32_t first, last; /* addresses */
    uint32_t backing;     /* where `first` really is: it differs only in an alias */
    RegionKind kind;
    uint32_t timing_class; /* in Target.region_classes */
    DiagPlace place;
    RegionModel model;
} Region;

/* ---- Caches ---- */

typedef enum { POLICY_LRU, POLICY_FIFO, POLICY_PLRU, POLICY_RANDOM } CachePolicy;

const char *cache_policy_name(CachePolicy policy);

/* A cache is looked up by backing address, in set `address / line_bytes % sets`. A miss fills the
 * lowest invalid way if there is one, under every policy.
 * Locked lines are always present, never dirty, and no flush removes them. Each takes one way of
 * its set; the other lines share the rest, under the policy, and are not cached if none is left. */
typedef struct {
    const char *name;                /* "icache", "dcache", "cache" (unified) or "l2" */
    uint32_t sets, ways, line_bytes; /* sets and line_bytes are powers of two */
    CachePolicy policy;
    bool write_back, write_allocate;
    bool is_shared;             /* other bus masters go through it too */
    bool is_disturbed;          /* it is shared, and a master uses memory behind it */
    uint32_t hit_cycles;        /* of the second level; a first-level hit adds nothing */
    uint32_t write_back_cycles; /* the most, to put one dirty line away */
    uint32_t write_back_unsure; /* how many of those it may do without */
    const uint32_t *locked;     /* the lines' addresses, ascending */
    size_t locked_count;
    DiagPlace place;
} CacheSpec;

enum { CACHE_LEVELS = 2, TARGET_MAX_CACHES = 3 };

/* ---- Branch prediction by tables ---- */

/* Both are indexed by `address / 2 % entries`, and are absent where that is 0. The bimodal table
 * has two-bit counters and no tags. The BTB keeps the whole address and target of the latest taken
 * transfer. Static schemes, and predictors small enough for a timing state, belong to the core. */
typedef struct {
    uint32_t bimodal_entries, btb_entries; /* powers of two */
    DiagPlace place;
} PredictorSpec;

/* ---- The chip around the core ---- */

/* A DMA channel or another core. Its delays are part of its regions' unsure waits. */
typedef struct {
    const char *name;
    const char *const *uses;   /* names of regions; both lists end with NULL */
    const char *const *writes; /* variables, or ADDRESS+SIZE */
    uint32_t cycles;           /* for which it holds the bus at a time */
    bool has_slot;             /* of that length in a fixed schedule, instead of taking turns */
    DiagPlace place;
} BusMaster;

typedef struct {
    const char *name; /* "wait-states", "prefetch", or a cache's */
    uint32_t mask;
    uint32_t assumed; /* the field's value that gives the target's timing */
} ControlField;

/* The register by which a program chooses its flash wait states and caches. */
typedef struct {
    uint32_t address, reset;
    const ControlField *fields;
    size_t field_count; /* 0 if there is no such register */
} ControlRegister;

/* Code that is on the chip and not in the ELF. */
typedef struct {
    const char *path;
    uint32_t address; /* of its region */
} RegionImage;

/* ---- The target ---- */

typedef struct {
    const char *name, *value;
    DiagPlace place;
} TargetParameter;

typedef struct {
    const char *event;
    double picojoules;
    DiagPlace place;
} EnergyCost;

typedef struct Target {
    const char *name;
    const char *summary;
    const char *isa; /* "rv32imc_zicsr_zifencei", "armv7e-m+fp" */
    Evidence evidence;
    const char *evidence_text; /* a sentence for results to repeat */
    uint64_t clock_hz;         /* 0 if unknown */

    const char *core; /* the name of its model */
    DiagPlace core_place;
    const TargetParameter *parameters; /* of the core, each name once */
    size_t parameter_count;

    /* Ascending and apart. A bare core's cover every address; a chip's leave gaps, which fault. */
    const Region *regions;
    size_t region_count;
    RegionTiming region_classes[TARGET_MAX_REGION_CLASSES]; /* no two alike */
    uint32_t region_class_count;

    CacheSpec caches[TARGET_MAX_CACHES];
    uint32_t cache_count;
    /* What each port passes through, nearest first. A unified cache is on both paths. */
    uint8_t cache_path[PORT_COUNT][CACHE_LEVELS];
    uint8_t cache_levels[PORT_COUNT];

    const char *chip_masters; /* the other bus masters that the chip has, in words; or NULL */
    const BusMaster *masters; /* as declared */
    size_t master_count;
    ControlRegister control;
    const RegionImage *images;
    size_t image_count;
    const char *svd; /* the file that names its registers, or NULL */

    PredictorSpec predictor;
    const EnergyCost *energy; /* estimates */
    size_t energy_count;
    const char *xml; /* all of the above as one file that extends nothing */
} Target;

/* Where a file gave the clock and the first settings. The rest come from options. */
typedef struct {
    DiagPlace clock;
    const DiagPlace *settings;
    size_t setting_count;
} TargetPlaces;

typedef struct {
    const char *name;            /* of a built-in target, or the path of a file */
    const char *clock;           /* "168MHz", or NULL */
    const char *const *settings; /* "sram.size=256K", up to a NULL; may itself be NULL */
    TargetPlaces places;
} TargetRequest;

/* The result lives as long as `arena`. Returns NULL, with the reason in `diag`, on failure. */
const Target *target_load(Arena *arena, const TargetRequest *request, Diag *diag);
/* The names of the built-in targets in order, up to a NULL. */
const char *const *target_builtin_names(Arena *arena);

/* Whether no region or master may be called so. */
bool target_reserves_name(const char *name);

/* NULL in a gap. */
const Region *target_region_at(const Target *target, uint32_t address);
/* Bit n: an address from `first` to `last` is in a region of class n. */
uint32_t target_region_classes(const Target *target, uint32_t first, uint32_t last);

/* To move `bytes` in one burst, where the fastest transfer takes a cycle. No unsure waits. */
uint32_t region_transfer_cycles(const RegionTiming *timing, uint32_t bytes, bool write);

static inline const RegionTiming *region_timing(const Target *target, const Region *region)
{
    return &target->region_classes[region->timing_class];
}

static inline uint32_t region_backing(const Region *region, uint32_t address)
{
    return address - region->first + region->backing;
}

/* `level` counts from 0. NULL if the port has no such level. */
static inline const CacheSpec *target_cache(const Target *target, Port port, uint32_t level)
{
    return level < target->cache_levels[port] ? &target->caches[target->cache_path[port][level]]
                                              : NULL;
}
