/* search/search.h - Looks for the slowest and the fastest run of an entry.
 * It finds the inputs by tracing, solves the bound's worst path for values of them, and mutates the
 * best it has. Whatever it reports has been run in full and held against every claim. The result
 * follows from the request alone: not from the number of threads or the machine's speed. */
#pragma once
#include <signal.h>

#include "validate/stage.h"
#include "validate/validate.h"

#define SEARCH_DEFAULT_BUDGET UINT64_C(1000000000)

typedef enum {
    SEARCH_EXACT,       /* the slowest run meets the WCET */
    SEARCH_INSENSITIVE, /* no input has a say in the time */
    SEARCH_STALLED,
    SEARCH_SPENT,
    SEARCH_VIOLATED,
    SEARCH_INTERRUPTED,
    SEARCH_MERGED, /* it stands for several shards' */
} SearchEnd;

/* A stable word, for JSON. */
const char *search_end_name(SearchEnd end);

typedef struct {
    const char *name;
    uint32_t bytes;
    bool annotated; /* with a range, which the search kept to */
    bool changes;   /* from one read to the next */
} SearchInput;

/* An annotation that some input breaks. That input is taken to be impossible, and not counted. */
typedef struct {
    Breach breach;
    const CallInput *input;
} SearchExclusion;

typedef struct {
    SearchEnd end;
    uint32_t seed, shard, shard_count; /* `shard` counts from 1 */
    uint64_t budget, work; /* of this shard, in steps of about a simulated instruction */
    uint64_t runs;
    uint64_t questions;   /* put to the solver */
    uint64_t solver_best; /* the cycles of the slowest input that the solver gave; 0 if none */
    uint64_t slowest;     /* so far */
    const char *failure;  /* if it found no run: what became of the first that it tried */
    const SearchInput *inputs;
    size_t input_count;
    const SearchExclusion *exclusions;
    size_t exclusion_count;
} SearchResult;

typedef struct {
    uint32_t seed, shard, shard_count;
    uint64_t budget; /* of all shards together */
    bool patient;    /* it does not give up before the budget is spent */
    uint32_t threads;
    const volatile sig_atomic_t *interrupted;
    void *context;
    void (*progress)(void *context, const ValidatedEntry *entry, const SearchResult *so_far);
} SearchOptions;

/* Adds its runs to `entry`. Every one starts from `stage`. */
const SearchResult *search_entry(Arena *arena, const SimConfig *config, const Stage *stage,
                                 ValidatedEntry *entry, const ValidateOptions *checks,
                                 const SearchOptions *options);
