/* sched/system.h - A system file: the tasks and interrupt handlers of one program.
 * docs/system.md has the format. Names of code and memory are kept as they were written. */
#pragma once
#include "target/duration.h"
#include "target/target.h"

enum { SYSTEM_MAX_TASKS = 256 };
#define SYSTEM_NONE UINT32_MAX

typedef enum { TASK_INTERRUPT, TASK_PERIODIC, TASK_BACKGROUND } TaskKind;
/* "interrupt", "task" or "background". */
const char *task_kind_name(TaskKind kind);

/* A critical section: `length` long, or else `from` one place `to` another. */
typedef struct {
    uint32_t resource; /* in System.resources */
    Duration length;
    const char *from, *to;
    DiagPlace place;
} SystemSection;

/* A job waits, at most `times` times and `length` each, inside the function `in`. */
typedef struct {
    const char *in;
    Duration length;
    uint64_t times;
    DiagPlace place;
} SystemSuspension;

/* A job turns one interrupt off, for at most `length` of elapsed time at a stretch. */
typedef struct {
    const char *interrupt; /* its name; may be NULL if `length` is no time */
    Duration length;
    DiagPlace place;
} SystemDisabling;

enum { ACCESS_FETCH = 1, ACCESS_READ = 2, ACCESS_WRITE = 4 };

/* Memory that a task must leave alone: one of `region`, `section`, `symbol`, or `size` bytes. */
typedef struct {
    unsigned accesses;
    const char *region, *section, *symbol;
    uint32_t start;
    uint64_t size;
    DiagPlace place;
} SystemRule;

typedef struct {
    const char *name;
    TaskKind kind;
    DiagPlace place;

    /* Its code is `entry`, whole or from one call of `waits_in` to the next; or `from` and `to`; or
     * is not analyzed, and takes `wcet` and `stated_stack`. */
    const char *entry, *waits_in, *from, *to;
    Duration wcet;
    uint64_t stated_stack; /* of its code that is not analyzed; UINT64_MAX if it is not given */

    int64_t priority; /* as written */
    bool preemptive;
    Duration period, deadline, jitter; /* not for the background */
    bool jitter_given, masked_given;
    Duration latency;     /* the most that an interrupt may wait; no time if there is no limit */
    Duration masked;      /* its longest stretch with interrupts masked, in place of the analysis */
    uint64_t stack_bytes; /* 0 if it is not given */
    uint32_t released_by; /* a task's interrupt, or SYSTEM_NONE */
    uint32_t line;        /* an interrupt's, or SYSTEM_NONE */

    const SystemSection *sections;
    const SystemSuspension *suspensions;
    const SystemDisabling *disablings;
    const SystemRule *rules;
    size_t section_count, suspension_count, disabling_count, rule_count;
} SystemTask;

typedef enum { SCHEDULER_FIXED_PRIORITY, SCHEDULER_EDF } SchedulerPolicy;
typedef enum { LOCKING_CEILING, LOCKING_INHERITANCE } LockingProtocol;

typedef struct {
    SchedulerPolicy policy;
    bool preemptive; /* what tasks are by default */
    LockingProtocol locking;
    bool higher_first; /* among tasks, the higher number is the more urgent */
    Duration switch_cost, tick_period, tick_cost, masked;
    uint32_t priority; /* the most urgent of the NVIC's that it masks or runs at, or SYSTEM_NONE */
    bool switch_given, masked_given;
    uint64_t context_bytes;
    const char *nesting_counter; /* the variable that counts nested masked stretches, or NULL */
    const char *const *blocking_functions; /* beyond the known ones; ends with NULL */
    DiagPlace place;
} SystemScheduler;

typedef enum { STACKING_LAZY, STACKING_ALWAYS, STACKING_NONE } FloatStacking;

typedef struct {
    uint32_t priority_bits; /* 0 if it is not given */
    uint32_t priority_group;
    FloatStacking float_stacking;
    const char *dispatcher; /* may be NULL */
    bool nested, own_stack; /* RV32 only */
    DiagPlace place;
} SystemInterrupts;

typedef struct {
    const char *path, *name;
    /* Paths are as the file's folder makes them, and lists end with NULL. */
    const char *elf, *stimulus; /* `stimulus` may be NULL */
    TargetRequest target;
    const char *const *annotations, *const *source_dirs;
    bool pragmas;
    Evidence evidence; /* the least that will do */
    DiagPlace place;

    SystemScheduler scheduler;
    SystemInterrupts interrupts;
    uint64_t main_stack_bytes, main_stack_reserved; /* the size is 0 if it is not given */
    DiagPlace main_stack_place;
    bool uses_time;    /* some duration needs the clock */
    Duration start_up; /* of a simulated run, before the first interrupt */

    const char *const *resources;
    size_t resource_count;
    const SystemTask *tasks; /* interrupts, tasks and then the background */
    size_t task_count;
} System;

/* The result lives as long as `arena`. Returns NULL, with the reason in `diag`, on failure. */
const System *system_load(Arena *arena, const char *file, Diag *diag);
