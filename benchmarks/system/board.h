/* The drive's devices, and what differs between a Cortex-M4 and a VexRiscv. */
#pragma once
#include <stdint.h>

#define HANDLER __attribute__((noipa))
#define DEVICE(offset) (*(volatile uint32_t *)(0xa0000000 + (offset)))
#define ENCODER_CAPTURE DEVICE(0x00)
#define ADC_DATA DEVICE(0x10)
#define LINK_DATA DEVICE(0x20)
#define LINK_REPLY DEVICE(0x24)
#define ACKNOWLEDGE(line) (DEVICE(0x28) = 1 << (line))
#define PWM_DUTY (&DEVICE(0x30))

enum { ENCODER_LINE, ADC_LINE, LINK_LINE, LINES };

void encoder_edge(void);
void currents_sampled(void);
void frame_received(void);
void board_start(void);

#ifdef __arm__
typedef float Real;

/* The encoder has priority 1, the ADC 2 and the link 3, in the top four bits of a byte. */
#define PRIORITY_BYTE(line) (((line) + 1) << 4)

static inline uint32_t mask_all(void)
{
    uint32_t saved;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(saved) : : "memory");
    return saved;
}

static inline void unmask_all(uint32_t saved)
{
    __asm__ volatile("msr primask, %0" : : "r"(saved) : "memory");
}

static inline uint32_t mask_all_but_encoder(void)
{
    uint32_t saved;
    __asm__ volatile("mrs %0, basepri\n msr basepri_max, %1"
                     : "=&r"(saved)
                     : "r"(PRIORITY_BYTE(ADC_LINE))
                     : "memory");
    return saved;
}

static inline void unmask_all_but_encoder(uint32_t saved)
{
    __asm__ volatile("msr basepri, %0" : : "r"(saved) : "memory");
}
#else
typedef int32_t Real;

static inline uint32_t mask_all(void)
{
    uint32_t saved;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(saved) : : "memory");
    return saved & 8;
}

static inline void unmask_all(uint32_t saved)
{
    __asm__ volatile("csrs mstatus, %0" : : "r"(saved) : "memory");
}

#define mask_all_but_encoder mask_all
#define unmask_all_but_encoder unmask_all
#endif
