#include "board.h"

#ifdef __arm__
/* Follows the two words of platform/start-arm.S, so the first interrupt is its 14th entry. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    [14 + ENCODER_LINE] = encoder_edge,
    [14 + ADC_LINE] = currents_sampled,
    [14 + LINK_LINE] = frame_received,
};

void board_start(void)
{
    for (int line = 0; line < LINES; line++)
        ((volatile uint8_t *)0xe000e400)[line] = (uint8_t)PRIORITY_BYTE(line);
    *(volatile uint32_t *)0xe000e100 = (1 << LINES) - 1;
}
#else
/* All lines share one trap, as in LiteX. CSR 0xfc0 has those that are pending, and 0xbc0 their
 * mask. */
__attribute__((interrupt, aligned(4))) void trap(void)
{
    uint32_t pending;
    __asm__ volatile("csrr %0, 0xfc0" : "=r"(pending));
    if (pending & 1 << ENCODER_LINE)
        encoder_edge();
    else if (pending & 1 << ADC_LINE)
        currents_sampled();
    else if (pending & 1 << LINK_LINE)
        frame_received();
}

void board_start(void)
{
    __asm__ volatile("csrw mtvec, %0" : : "r"(trap));
    __asm__ volatile("csrw 0xbc0, %0" : : "r"((1 << LINES) - 1));
    __asm__ volatile("csrw mie, %0" : : "r"(1 << 11));
    unmask_all(8);
}
#endif
