/* cyclebound.h - Bounds, estimates and simulated runs of firmware, for a compiler or an IDE.
 * Build with `pkg-config --cflags --libs cyclebound`.
 *
 * Nothing here prints or exits, though running out of memory aborts. A handle is for one thread at
 * a time, and handles are independent. Text that a call returns lasts until the next call on that
 * handle. */
#ifndef CYCLEBOUND_H
#define CYCLEBOUND_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Cyclebound Cyclebound;

/* The same numbers as the program's exit status. */
typedef enum {
    CYCLEBOUND_OK,
    CYCLEBOUND_FAILED, /* a run faulted, hit its limit or exited with a status other than 0 */
    CYCLEBOUND_BAD_INPUT,
    CYCLEBOUND_NO_BOUND /* there is a message for each missing fact */
} CycleboundStatus;

/* Only the first two must be given. Lists end with NULL. */
typedef struct {
    const char *path;               /* an ELF; for estimates alone, also an object or an archive */
    const char *target;             /* a built-in name, or an XML file */
    const char *clock;              /* "168MHz" */
    const char *const *settings;    /* "dcache.size=8K" */
    const char *const *annotations; /* files */
} CycleboundOptions;

/* Gives a handle even if it fails, so that the messages can be read. Always close it. */
CycleboundStatus cyclebound_open(const CycleboundOptions *options, Cyclebound **handle);
void cyclebound_close(Cyclebound *handle);

typedef struct {
    int is_error;     /* else it is a warning or a note */
    const char *file; /* may be NULL */
    unsigned line;    /* may be 0 */
    const char *text;
    const char *remedy; /* may be NULL; for a missing fact, the annotation that would state it */
} CycleboundMessage;

/* Those of the latest call. */
const CycleboundMessage *cyclebound_messages(const Cyclebound *handle, size_t *count);

#define CYCLEBOUND_UNBOUNDED UINT64_MAX

typedef struct {
    uint64_t bcet, wcet;  /* cycles */
    uint64_t stack_bytes; /* may be CYCLEBOUND_UNBOUNDED */
} CycleboundBound;

/* Proven for every call of the function. */
CycleboundStatus cyclebound_analyze(Cyclebound *handle, const char *function,
                                    CycleboundBound *bound);

typedef struct {
    const char *formula; /* "14 + 9*n"; NULL if it is a number */
    uint64_t cycles;     /* of a formula, with 16 for each term */
} CycleboundAmount;

typedef struct {
    const char *name;
    int returns; /* if not, the amounts are 0 */
    CycleboundAmount low, typical, high;
    uint64_t code_bytes, stack_bytes;
} CycleboundEstimate;

/* Quick, for every function, and not proven. */
CycleboundStatus cyclebound_estimate(Cyclebound *handle, const CycleboundEstimate **functions,
                                     size_t *count);

typedef struct {
    uint64_t cycles, instructions; /* of the whole run */
    int exit_status;
    const char *output;                     /* the first megabyte that the program printed */
    uint64_t calls, min_cycles, max_cycles; /* of the function */
} CycleboundRun;

/* Runs the program from reset to its end, or for `max_cycles` unless that is 0. `function` may be
 * NULL. With CYCLEBOUND_FAILED, the result covers the run so far. */
CycleboundStatus cyclebound_simulate(Cyclebound *handle, const char *function, uint64_t max_cycles,
                                     CycleboundRun *run);

const char *cyclebound_version(void);

#ifdef __cplusplus
}
#endif
#endif
