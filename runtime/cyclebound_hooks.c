/* Define CYCLEBOUND_HOOKS_TIME() to read a 32-bit timer of your own that counts up, and
 * CYCLEBOUND_HOOKS_NO_MASKING if the hooks need not, or cannot, mask interrupts. */
#include "cyclebound_hooks.h"

#define UNSEEN __attribute__((no_instrument_function))
#define INLINE static inline __attribute__((always_inline)) UNSEEN
#define REGISTER(address) (*(volatile uint32_t *)(address))

enum { KIND_EXIT, KIND_ENTRY, KIND_CALIBRATION, KIND_TASK };
enum { COST_OF_ENTRY = 1, COST_OF_EXIT = 2 };
/* A calibration record names its timer by this, plus the timer's width in bits. */
enum { TIMER_TAG = 0xcb00 };

/* ---- The timer ---- */

#if defined(CYCLEBOUND_HOOKS_TIME)

enum { TIMER_BITS = 32 };

INLINE bool start_timer(void)
{
    return true;
}

INLINE uint32_t read_timer(void)
{
    return CYCLEBOUND_HOOKS_TIME();
}

#elif defined(__riscv)

enum { TIMER_BITS = 32 };

INLINE bool start_timer(void)
{
    return true;
}

/* CSR instructions are spelled as .insn, so that -march need not name Zicsr. */
INLINE uint32_t read_timer(void)
{
    uint32_t cycles;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, 0xb00 - 0x1000" : "=r"(cycles)); /* csrr mcycle */
    return cycles;
}

#elif defined(__ARM_ARCH_6M__)

#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
enum { TIMER_BITS = 24, SYST_ENABLE = 1, SYST_CORE_CLOCK = 4, SYST_LONGEST = 0xffffff };

/* SysTick serves only if it runs through its whole range. */
INLINE bool start_timer(void)
{
    if (!(SYST_CSR & SYST_ENABLE)) {
        SYST_RVR = SYST_LONGEST;
        SYST_CVR = 0;
        SYST_CSR = SYST_ENABLE | SYST_CORE_CLOCK;
    }
    return SYST_RVR == SYST_LONGEST;
}

INLINE uint32_t read_timer(void)
{
    return ~SYST_CVR;
}

#else

#define DEMCR REGISTER(0xe000edfc)
#define DWT_CTRL REGISTER(0xe0001000)
#define DWT_CYCCNT REGISTER(0xe0001004)
enum { TIMER_BITS = 32, DEMCR_TRCENA = 1 << 24, DWT_CYCCNTENA = 1, DWT_NOCYCCNT = 1 << 25 };

INLINE bool start_timer(void)
{
    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CYCCNTENA;
    return !(DWT_CTRL & DWT_NOCYCCNT);
}

INLINE uint32_t read_timer(void)
{
    return DWT_CYCCNT;
}

#endif

/* ---- Interrupts ---- */

INLINE uint32_t mask_interrupts(void)
{
    uint32_t before = 0;
#if !defined(CYCLEBOUND_HOOKS_NO_MASKING) && defined(__riscv)
    /* csrrci mstatus, MIE */
    __asm__ volatile(".insn i 0x73, 7, %0, x8, 0x300" : "=r"(before) : : "memory");
#elif !defined(CYCLEBOUND_HOOKS_NO_MASKING)
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(before) : : "memory");
#endif
    return before;
}

INLINE void restore_interrupts(uint32_t before)
{
#if defined(CYCLEBOUND_HOOKS_NO_MASKING)
    (void)before;
#elif defined(__riscv)
    /* csrs mstatus */
    __asm__ volatile(".insn i 0x73, 2, x0, %0, 0x300" : : "r"(before & 8) : "memory");
#else
    __asm__ volatile("msr primask, %0" : : "r"(before) : "memory");
#endif
}

/* ---- The log ---- */

static struct {
    CycleboundRecord *start, *volatile next, *volatile end;
    uint32_t task;
} recorder;

/* Entries and exits run the same code, so that each gap between two records holds one hook. */
INLINE void record(uint32_t kind, uintptr_t function, uintptr_t site)
{
    if (!recorder.end)
        return;
    uint32_t before = mask_interrupts();
    CycleboundRecord *next = recorder.next;
    if (recorder.end && next != recorder.end) {
        next->kind = kind;
        next->function = function;
        next->site = site;
        next->time = read_timer();
        recorder.next = next + 1;
    }
    restore_interrupts(before);
}

__attribute__((noinline, used)) UNSEEN void __cyg_profile_func_enter(void *function, void *site)
{
    record(KIND_ENTRY, (uintptr_t)function, (uintptr_t)site);
}

__attribute__((noinline, used)) UNSEEN void __cyg_profile_func_exit(void *function, void *site)
{
    record(KIND_EXIT, (uintptr_t)function, (uintptr_t)site);
}

UNSEEN void cyclebound_hooks_task(uint32_t id)
{
    if (id != recorder.task)
        record(KIND_TASK, id, recorder.task);
    recorder.task = id;
}

/* The time between the two records of a call that does nothing, once the caches are warm. */
static UNSEEN uint32_t measure_hooks(CycleboundRecord *buffer)
{
    uint32_t before = mask_interrupts();
    recorder.end = buffer + 2;
    for (int round = 0; round < 2; round++) {
        recorder.next = buffer;
        __cyg_profile_func_enter(buffer, buffer);
        __cyg_profile_func_exit(buffer, buffer);
    }
    restore_interrupts(before);
    return (buffer[1].time - buffer[0].time) & UINT32_MAX >> (32 - TIMER_BITS);
}

UNSEEN bool cyclebound_hooks_arm(CycleboundRecord *buffer, size_t count)
{
    cyclebound_hooks_disarm();
    if (count <= 2 || !start_timer())
        return false;
    for (size_t i = 0; i < count; i++)
        buffer[i] = (CycleboundRecord){ 0 };
    uint32_t cost = measure_hooks(buffer);
    buffer[0] = (CycleboundRecord){ KIND_CALIBRATION, TIMER_TAG + TIMER_BITS, COST_OF_ENTRY, cost };
    buffer[1] = (CycleboundRecord){ KIND_CALIBRATION, TIMER_TAG + TIMER_BITS, COST_OF_EXIT, cost };
    recorder.start = buffer;
    recorder.end = buffer + count;
    return true;
}

UNSEEN size_t cyclebound_hooks_disarm(void)
{
    recorder.end = NULL;
    return recorder.start ? (size_t)(recorder.next - recorder.start) : 0;
}
