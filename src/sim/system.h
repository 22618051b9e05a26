/* sim/system.h - An architecture's system side: reset, special registers, exceptions and the
 * devices of its own. To add one, declare it here and list it in sim/sim.c. */
#pragma once
#include "sim/sim.h"

typedef enum {
    FAULT_FETCH,       /* no memory at `address` */
    FAULT_INSTRUCTION, /* invalid, or lacking on this target */
    FAULT_LOAD,        /* no memory at `address` */
    FAULT_STORE,       /* no memory there, or ROM */
    FAULT_MISALIGNED_FETCH,
    FAULT_MISALIGNED_LOAD,
    FAULT_MISALIGNED_STORE,
    FAULT_BREAKPOINT,
} FaultKind;

typedef struct {
    FaultKind kind;
    uint32_t address; /* that was accessed; for FAULT_INSTRUCTION, the encoding */
} Fault;

/* A pulse stays pending until its handler is entered; a level, until it is lowered. */
typedef enum { SIGNAL_PULSE, SIGNAL_RAISE, SIGNAL_LOWER } Signal;

#define SIM_NEVER UINT64_MAX

/* `state` is `state_bytes` of zeroed memory, which snapshots copy, so it holds no pointers.
 * During an instruction, sim_pc() is its address and sim_cycles() the previous one's retirement. */
typedef struct {
    size_t state_bytes;
    uint32_t line_count; /* interrupt lines that a stimulus may name */

    /* Memory is loaded and the registers are 0. Sets them, and calls sim_jump(). */
    void (*reset)(Sim *sim, void *state);
    /* An OP_SYSTEM. All registers are up to date, and it may change any. */
    uint32_t (*request)(Sim *sim, void *state, const Insn *insn, uint32_t request, uint32_t a,
                        uint32_t b);

    /* Whether it has a device anywhere from `first` to `last`; this never changes after reset.
     * Such a device needs no region in the target's memory map. */
    bool (*has_device)(const void *state, uint32_t first, uint32_t last);
    /* Aligned accesses. False for a register that is not modelled, which then reads back. */
    bool (*read)(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t *value);
    bool (*write)(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t value);
    void (*signal)(Sim *sim, void *state, uint32_t line, Signal signal);

    /* Between instructions: takes whatever exception is due, and returns the cycle at which it must
     * next be called, or SIM_NEVER. It is also called at the start, after each instruction that
     * made a request or reached a device, after a signal, and after `fault` and `leave`. */
    uint64_t (*attend)(Sim *sim, void *state);
    /* The instruction at sim_pc() cannot complete, and does not retire; what its earlier
     * micro-operations did stays done. Enters a handler, or returns false to end the run. */
    bool (*fault)(Sim *sim, void *state, Fault fault);

    /* If not NULL: control has reached sim_pc() >= `leave_base`, which is no address but a way to
     * return from an exception. Bit 0 is lost. False if it means nothing now: a FAULT_FETCH. */
    bool (*leave)(Sim *sim, void *state);
    uint32_t leave_base;
} SystemModel;

extern const SystemModel cortex_m_system, rv32_system;

/* ---- For `request`, `read` and `write` ---- */

/* The instruction retires as a taken transfer to `address`. */
void sim_branch(Sim *sim, uint32_t address);
/* Aligned accesses as the instruction's own would be, to devices too, for an alias to pass on. */
uint32_t sim_forward_load(Sim *sim, uint32_t address, uint32_t bytes);
void sim_forward_store(Sim *sim, uint32_t address, uint32_t bytes, uint32_t value);
/* The instruction stops here, and `fault` follows. */
void sim_raise(Sim *sim, Fault fault);
/* Once the instruction has retired, time passes with nothing but `attend` and `signal` being
 * called, until sim_wake() or sim_exception(). Also for `attend` and `leave`. */
void sim_sleep(Sim *sim);

/* ---- For `attend`, `fault` and `leave` ---- */

void sim_wake(Sim *sim);
bool sim_is_asleep(const Sim *sim);
/* Spends the core's time for it, goes to its `next_pc` in `mode`, and tells observers. Call it once
 * the registers and the stack are as the next instruction will find them. EXCEPTION_LAZY_SAVE
 * changes neither pc nor mode, and `request` may use it too. */
void sim_exception(Sim *sim, const CoreException *exception, uint32_t number, IsaMode mode);

/* ---- For any of them ---- */

IsaMode sim_mode(const Sim *sim); /* of the instruction at sim_pc() */
/* Little-endian words by sim_read() and sim_write(). */
bool sim_read_word(Sim *sim, uint32_t address, uint32_t *value);
bool sim_write_word(Sim *sim, uint32_t address, uint32_t value);
void sim_output(Sim *sim, const char *bytes, size_t count);
/* Outputs bytes of simulated memory, and returns how many it could. */
uint32_t sim_print(Sim *sim, uint32_t address, uint32_t count);
/* A warning at the current source line. Only the first few of a run are kept. */
void sim_warn(Sim *sim, const char *remedy, const char *cause_format, ...) G_GNUC_PRINTF(3, 4);
/* These end the run; an instruction under way still retires after the first, but not the second. */
void sim_exit(Sim *sim, int32_t status);
void sim_fail(Sim *sim, const char *cause_format, ...) G_GNUC_PRINTF(2, 3);

/* A semihosting call, as Arm and RISC-V share them. It reaches no file of the host. */
uint32_t sim_semihost(Sim *sim, uint32_t operation, uint32_t argument);
