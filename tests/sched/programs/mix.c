/* Three interrupts and a task. The most urgent sweeps the caches, and the rest run work1() to
 * work3(), which are benchmark programs under other names. */
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noipa))

void work1(void), work2(void), work3(void);
void load1(unsigned index), load2(unsigned index), load3(unsigned index);

static volatile uint32_t swept[SWEEP * 8], released, sink;

#ifdef __arm__
#define HANDLER OUT_OF_LINE
#define MASK() __asm__ volatile("cpsid i" : : : "memory")
#define UNMASK() __asm__ volatile("cpsie i" : : : "memory")
#else
#define MASK() __asm__ volatile("csrci mstatus, 8" : : : "memory")
#define UNMASK() __asm__ volatile("csrsi mstatus, 8" : : : "memory")
#ifdef DISPATCHED
#define HANDLER OUT_OF_LINE
#else
#define HANDLER __attribute__((interrupt))
#endif
#endif

HANDLER void sweep(void)
{
    for (int i = 0; i < SWEEP; i++)
        sink = swept[8 * i];
}

HANDLER void first(void)
{
    work1();
}

HANDLER void second(void)
{
    work2();
    released = 1;
}

OUT_OF_LINE void job(void)
{
    work3();
    MASK();
    for (int i = 0; i < 20; i++)
        swept[3 * i % (SWEEP * 8)] = sink;
    UNMASK();
    work3();
}

#ifdef __arm__
__attribute__((section(".vectors"),
               used)) static void (*const vectors[])(void) = { [14 + 4] = sweep, first, second };

static void start(void)
{
    *(volatile uint32_t *)0xe000e404 = __ARM_ARCH == 6 ? 0xc08040 : 0x302010;
    *(volatile uint32_t *)0xe000e100 = 0x70;
}
#elif defined DISPATCHED
__attribute__((interrupt, aligned(4))) void trap(void)
{
    uint32_t pending;
    __asm__ volatile("csrr %0, 0xfc0" : "=r"(pending));
    if (pending & 0x40)
        second();
    if (pending & 0x10)
        sweep();
    if (pending & 0x20)
        first();
}

static void start(void)
{
    __asm__ volatile("csrw mtvec, %0\n csrw 0xbc0, %1\n csrw mie, %2"
                     :
                     : "r"(trap), "r"(0x70), "r"(1 << 11));
}
#else
__asm__(".text\n.option push\n.option norvc\n.balign 256\nvectors:\n.fill 4, 4, 0\n"
        "j sweep\n j first\n j second\n.option pop");
void vectors(void);

static void start(void)
{
    __asm__ volatile("csrw mtvec, %0\n csrw mie, %1" : : "r"((uint32_t)vectors | 1), "r"(0x70));
}
#endif

int main(void)
{
    load1(0);
    load2(0);
    load3(0);
    start();
    for (;;) {
        MASK();
        const uint32_t ready = released;
        released = 0;
        if (!ready)
            __asm__ volatile("wfi");
        UNMASK();
        if (ready)
            job();
    }
}
