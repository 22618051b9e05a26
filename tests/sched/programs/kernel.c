/* A small preemptive kernel for Cortex-M, with two tasks that share a mutex under inheritance. Each
 * is released by an interrupt, and a third interrupt is more urgent than the kernel. */
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noipa))
#define BUSY(passes)                                                                               \
    for (int i = 0; i < (passes); i++)                                                             \
    sink = i
#define ICSR (*(volatile uint32_t *)0xe000ed04)

enum { HIGH, LOW, IDLE, THREADS, STACK_WORDS = 128, KERNEL_MASK = 0x50 };

static uint32_t stacks[THREADS][STACK_WORDS] __attribute__((aligned(8))), *saved[THREADS];
static volatile uint32_t ready = 1 << HIGH | 1 << LOW, running = IDLE, locks, taken, wanted, sink;
uint32_t depth;

OUT_OF_LINE void enter(void)
{
    __asm__ volatile("msr basepri, %0" : : "r"(KERNEL_MASK) : "memory");
    depth++;
}

OUT_OF_LINE void leave(void)
{
    if (--depth == 0)
        __asm__ volatile("msr basepri, %0" : : "r"(0) : "memory");
}

static inline void reschedule(void)
{
    ICSR = 1 << 28;
    __asm__ volatile("isb");
}

uint32_t *choose(uint32_t *sp)
{
    saved[running] = sp;
    if (locks == 0)
        running = wanted ? LOW : ready & 1 << HIGH ? HIGH : ready & 1 << LOW ? LOW : IDLE;
    return saved[running];
}

__attribute__((naked)) static void pend_sv(void)
{
    __asm__("mrs r0, psp\n stmdb r0!, {r4-r11}\n push {r0, lr}\n bl choose\n pop {r1, lr}\n"
            "ldmia r0!, {r4-r11}\n msr psp, r0\n bx lr");
}

OUT_OF_LINE void wait(int thread)
{
    enter();
    ready &= ~(1U << thread);
    reschedule();
    leave();
}

OUT_OF_LINE void take(void)
{
    enter();
    wanted = taken;
    if (wanted)
        reschedule();
    leave();
    taken = 1;
}

OUT_OF_LINE void give(void)
{
    enter();
    if (wanted)
        reschedule();
    taken = wanted = 0;
    leave();
}

OUT_OF_LINE void OSSchedLock(void)
{
    locks++;
}

OUT_OF_LINE void OSSchedUnlock(void)
{
    if (--locks == 0 && ready & 1 << HIGH)
        reschedule();
}

OUT_OF_LINE void urgent(void)
{
    BUSY(10);
}

OUT_OF_LINE void releases_high(void)
{
    ready |= 1 << HIGH;
    reschedule();
}

OUT_OF_LINE void releases_low(void)
{
    ready |= 1 << LOW;
    reschedule();
}

OUT_OF_LINE void high(void)
{
    for (;;) {
        wait(HIGH);
        BUSY(300);
        take();
        BUSY(20);
        give();
    }
}

OUT_OF_LINE void low(void)
{
    for (;;) {
        wait(LOW);
        OSSchedLock();
        OSSchedLock();
        OSSchedUnlock();
        BUSY(60);
        OSSchedUnlock();
        take();
        BUSY(400);
        give();
        enter();
        enter();
        leave();
        BUSY(50);
        leave();
        BUSY(200);
    }
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    [12] = pend_sv, [14] = urgent, releases_high, releases_low
};

int main(void)
{
    for (int thread = HIGH; thread <= LOW; thread++) {
        saved[thread] = &stacks[thread][STACK_WORDS - 16];
        saved[thread][14] = (uint32_t)(thread == HIGH ? high : low) & ~1U;
        saved[thread][15] = 1 << 24;
    }
    *(volatile uint8_t *)0xe000ed22 = 0xf0;
    *(volatile uint32_t *)0xe000e400 = 0x606020;
    *(volatile uint32_t *)0xe000e100 = 7;
    __asm__ volatile("msr psp, %0\n msr control, %1\n isb"
                     :
                     : "r"(stacks[IDLE] + STACK_WORDS), "r"(2));
    reschedule();
    for (;;)
        __asm__ volatile("wfi");
}
