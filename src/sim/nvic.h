/* sim/nvic.h - Cortex-M's exception priorities, and the system control space that holds them:
 * the NVIC, the system control block and SysTick (Arm DDI 0403E, B1.5 and B3). */
#pragma once
#include "isa/thumb/vectors.h"
#include "sim/system.h"

enum { NVIC_WORDS = VECTOR_COUNT / 32 };

typedef struct {
    uint32_t control, reload;
    uint32_t value; /* at the cycle `stamp` */
    uint64_t stamp;
} SysTick;

/* Sets of exceptions are by exception number. */
typedef struct {
    uint32_t enabled[NVIC_WORDS], pending[NVIC_WORDS], active[NVIC_WORDS], raised[NVIC_WORDS];
    uint8_t priorities[VECTOR_COUNT];
    uint8_t priority_mask; /* the bits that are implemented */
    uint32_t current;      /* IPSR */
    uint32_t primask, faultmask, basepri;
    uint32_t cpuid, vtor, prigroup, scr, ccr, cfsr, hfsr, bfar;
    uint32_t cpacr, fpccr, fpdscr, demcr;
    bool event; /* what WFE waits for */
    SysTick systick;
} Nvic;

enum { SCR_SLEEP_ON_EXIT = 1 << 1, SCR_EVENT_ON_PENDING = 1 << 4, CCR_ALIGN_STACK = 1 << 9 };
#define FPCCR_AUTOMATIC (UINT32_C(1) << 31)
#define FPCCR_LAZY (UINT32_C(1) << 30)
#define FPCCR_LAZY_ACTIVE UINT32_C(1)

void nvic_reset(Nvic *nvic, const SimConfig *config, uint32_t vector_table);

void nvic_pend(Nvic *nvic, uint32_t number);
void nvic_signal(Nvic *nvic, uint32_t number, Signal signal);
void nvic_activate(Nvic *nvic, uint32_t number);
void nvic_deactivate(Nvic *nvic, uint32_t number);

/* The enabled and pending exception that comes first, or 0. */
uint32_t nvic_most_urgent(const Nvic *nvic);
/* Whether it is enabled and outranks what is running. PRIMASK counts only if `masked`. */
bool nvic_can_preempt(const Nvic *nvic, uint32_t number, bool masked);

/* Brings SysTick up to `now`. Returns the cycle of its next interrupt, or SIM_NEVER. */
uint64_t nvic_advance(Nvic *nvic, uint64_t now);

/* Whole words; a write changes only the bits in `lanes`. False if the register is not modelled. */
bool nvic_read(Nvic *nvic, uint32_t address, uint32_t *value);
bool nvic_write(Nvic *nvic, Sim *sim, uint32_t address, uint32_t value, uint32_t lanes);
