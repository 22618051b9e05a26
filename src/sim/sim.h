/* sim/sim.h - Runs a program on a target, cycle by cycle as its core's model has it.
 * A Sim belongs to one thread, but several may share an Image, an Isa and a Core. Runs repeat
 * exactly, and observers change neither what the program does nor how long it takes. */
#pragma once
#include "core/hardware.h"
#include "image/image.h"
#include "isa/isa.h"
#include "sim/pmu.h"

typedef struct Sim Sim;
typedef struct Stimulus Stimulus;

typedef struct {
    const Image *image;
    const Isa *isa;
    const Core *core;
    const Stimulus *stimulus; /* may be NULL */
    uint32_t seed;            /* of random replacement */

    void *context; /* of these two, which may be NULL */
    /* What the program prints. */
    void (*output)(void *context, const char *bytes, size_t count);
    /* Called about every million cycles. Returning false ends the run with SIM_STOPPED. */
    bool (*progress)(void *context, const Sim *sim);
} SimConfig;

/* A machine just out of reset, which lives as long as `arena`. Its warnings go to `diag` from now
 * on. Returns NULL, with the reason there, if the program does not fit the target's memory. */
Sim *sim_new(Arena *arena, const SimConfig *config, Diag *diag);
const SimConfig *sim_config(const Sim *sim);

/* ---- Running ---- */

typedef enum {
    SIM_RUNNING,
    SIM_EXITED,   /* by tohost, ecall 93 or semihosting */
    SIM_RETURNED, /* from sim_call() */
    SIM_STOPPED,  /* by sim_stop() or `progress` */
    SIM_LIMIT,
    SIM_FAULTED, /* with no handler to take it */
    SIM_STUCK,   /* asleep or in a jump to itself, and no interrupt will come */
} SimEnd;

typedef struct {
    SimEnd end;
    int32_t exit_status; /* of SIM_EXITED */
    const char *cause;   /* of SIM_FAULTED and SIM_STUCK; valid until the next run */
} SimOutcome;

#define SIM_NO_LIMIT UINT64_MAX

/* Runs until the end, or until sim_cycles() has reached `cycle_limit`. May be called again after
 * SIM_STOPPED and SIM_LIMIT, and after sim_restore(), sim_jump() or sim_call(). */
SimOutcome sim_run(Sim *sim, uint64_t cycle_limit);
/* From a callback: ends the run before the next instruction. */
void sim_stop(Sim *sim);
/* Reports a run that faulted, got stuck, hit its limit or exited with a status other than 0, as a
 * DIAG_CHECK_FAILED with the pc, the source line and the call stack. */
void sim_diagnose(Sim *sim, SimOutcome outcome, Diag *diag);

/* ---- State, which callbacks may read and write too ---- */

uint64_t sim_cycles(const Sim *sim);
uint64_t sim_instructions(const Sim *sim);
/* Costs more than those two. The result is valid until the simulation goes on. */
const PmuCounts *sim_counts(Sim *sim);

/* Whether the run has timed an instruction that the target's evidence does not cover, and which. */
bool sim_first_unmeasured(const Sim *sim, uint32_t *address);

uint32_t sim_pc(const Sim *sim); /* of the next instruction, or of the one that faulted */
/* REG_COUNT of them. A flag that nothing will read is up to date only under a detailed observer. */
uint32_t *sim_registers(Sim *sim);
/* Memory as a debugger sees it: no time passes, ROM is writable, and neither devices nor watches
 * notice. False if part of the range is not memory. */
bool sim_read(Sim *sim, uint32_t address, void *bytes, size_t count);
bool sim_write(Sim *sim, uint32_t address, const void *bytes, size_t count);
/* Like those, but they also reach the registers of devices that are not modelled. */
bool sim_peek(Sim *sim, uint32_t address, void *bytes, size_t count);
bool sim_preset(Sim *sim, uint32_t address, const void *bytes, size_t count);
/* A word of the core's own devices, such as the NVIC, as the program would read it. */
bool sim_read_core_device(Sim *sim, uint32_t address, uint32_t *value);

/* Before each load that touches these bytes, the next of `values` is put there. After the last
 * they are memory again. */
typedef struct {
    uint32_t address, bytes;
    const uint8_t *values; /* must outlive the run */
    uint32_t count;
} SimFeed;
/* Holds until sim_restore(), and is no part of a snapshot. A modelled device answers for itself. */
void sim_feed(Sim *sim, SimFeed feed);

/* Whether the stimulus or the core itself answers at this address. */
bool sim_models_device(const Sim *sim, uint32_t address);
/* What the program has put in the target's ControlRegister. False if it has left that alone. */
bool sim_control_setting(const Sim *sim, uint32_t *word);
/* Of simulated memory that has been touched. A snapshot or a restore takes time in proportion. */
size_t sim_memory_bytes(const Sim *sim);
/* Loads and stores so far that went to more than plain memory, and so took far longer to simulate.
 */
uint64_t sim_bus_accesses(const Sim *sim);
/* The caches and predictor tables, to scramble or overwrite. Ask again before each change. */
Hardware *sim_hardware(Sim *sim);
CoreState sim_core_state(const Sim *sim);

/* Where the calls and exceptions that are still open were made, innermost first. */
enum { SIM_MAX_FRAMES = 256 };
size_t sim_call_stack(const Sim *sim, uint32_t sites[SIM_MAX_FRAMES]);

/* The next four are not for callbacks. */

/* Goes on at `address`, with the core in `state`, or idle if that is NULL. */
void sim_jump(Sim *sim, uint32_t address, const CoreState *state);
/* The same, as if a call of `function` had just retired: sets the link register, and ends the run
 * with SIM_RETURNED when control reaches `return_address` with sp no lower than it is now. */
void sim_call(Sim *sim, uint32_t function, uint32_t return_address, const CoreState *state);

/* All of a machine's state. It can be restored, any number of times, into any Sim of the same
 * configuration, which keeps its observers and its translated code. */
typedef struct SimSnapshot SimSnapshot;
const SimSnapshot *sim_snapshot(Sim *sim, Arena *arena);
void sim_restore(Sim *sim, const SimSnapshot *snapshot);

/* ---- Observing ---- */

typedef struct {
    uint32_t address, bytes;
    uint32_t value; /* as in memory: not sign-extended */
    bool store;
    bool missed; /* in the first-level cache */
} SimAccess;

typedef struct {
    Question question;
    uint32_t answer;
} SimAnswer;

/* An instruction that has just retired. Pointers are valid only during the callback. */
typedef struct {
    const Insn *insn;
    uint32_t next_pc;
    bool taken, skipped;
    bool leaves_exception;         /* a pause follows, for the return or a tail chain */
    uint32_t sp;                   /* after it */
    uint64_t cycles, instructions; /* of the run, with this one */
    const CoreCost *cost;

    /* Only for a detailed observer. */
    const uint32_t *events; /* what it added to each PmuEvent */
    const SimAccess *accesses;
    size_t access_count;
    const SimAnswer *answers; /* to the core's questions, in order */
    size_t answer_count;
    uint32_t operands[2]; /* the values of Insn.timed_operands before it */
} SimStep;

typedef struct {
    uint32_t event; /* PmuEvent */
    uint32_t count;
} SimCount;

typedef struct {
    const Insn *insn;
    const SimCount *counts;  /* those that are not 0, PMU_CYCLES first */
    uint64_t stores, misses; /* a bit for each of its accesses */
    uint8_t count_count;
    uint8_t first_access, access_count;
    bool taken;
} SimBurstInsn;

/* Instructions that retired one after the other. Within a Sim, the same id means the same in all.
 */
typedef struct {
    uint64_t id; /* never 0 */
    const SimBurstInsn *insns;
    uint32_t insn_count;
    const uint32_t *events; /* what they added to each PmuEvent */
} SimBurst;

/* Time that passed between two instructions. */
typedef struct {
    bool sleep; /* if so, `phase` and `number` mean nothing */
    ExceptionPhase phase;
    uint32_t number; /* the architecture's: mcause, or an Arm exception number */
    uint32_t from_pc, next_pc;
    uint32_t sp_before, sp;
    uint64_t cycles, instructions; /* of the run, with this */
    const PmuCounts *events;       /* what it added */
} SimPause;

/* Any callback may be NULL. */
typedef struct {
    void *context;
    /* Sees every instruction, in full. The run is then an order of magnitude slower. */
    bool detailed;
    /* Otherwise this picks the instructions that it sees; the others cost nothing. It is asked when
     * code is translated, and must always give the same answer for the same instruction. */
    bool (*wants)(void *context, const Insn *insn);
    void (*retired)(void *context, const SimStep *step);
    void (*paused)(void *context, const SimPause *pause);
    /* After an instruction that stored to a word which this observer watches, and after `retired`:
     * the whole word as it is now. */
    void (*stored)(void *context, uint32_t address, uint32_t value);
    const uint32_t *watched; /* addresses of aligned words */
    size_t watched_count;
    /* Sees what every instruction cost, for far less than `detailed` takes. It comes before
     * `retired`, whose instruction ends a burst. `cycles` are the run's, with the burst. */
    void (*ran)(void *context, const SimBurst *burst, const DataAccess *accesses, uint64_t cycles);
} SimObserver;

enum { SIM_MAX_OBSERVERS = 8 };

/* Neither is for callbacks. The observer must stay where it is until it is removed. */
void sim_add_observer(Sim *sim, const SimObserver *observer);
void sim_remove_observer(Sim *sim, const SimObserver *observer);
