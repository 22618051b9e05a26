/* A pump's pressure controller on an STM32F4. A timer samples the pressure and releases the control
 * step, and a UART brings new set points. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TIM2_SR REGISTER(0x40000010)
#define TIM3_CCR1 REGISTER(0x40000434)
#define USART1_DR REGISTER(0x40011004)
#define ADC1_SR REGISTER(0x40012000)
#define ADC1_CR2 REGISTER(0x40012008)
#define ADC1_DR REGISTER(0x4001204c)
#define NVIC_ISER ((volatile uint32_t *)0xe000e100)
#define NVIC_IPR ((volatile uint8_t *)0xe000e400)

enum { TIM2_LINE = 28, USART1_LINE = 37, END_OF_CONVERSION = 1 << 1, START_CONVERSION = 1 << 30 };
enum { SAMPLES = 32, FULL_DUTY = 1000 };

static int32_t samples[SAMPLES];
static uint32_t sample_count;
static volatile int32_t set_point;
static volatile uint32_t sampled;

void TIM2_IRQHandler(void)
{
    TIM2_SR = 0;
    ADC1_CR2 |= START_CONVERSION;
    while (!(ADC1_SR & END_OF_CONVERSION))
        continue;
    samples[sample_count++ % SAMPLES] = (int32_t)ADC1_DR;
    sampled = 1;
}

void USART1_IRQHandler(void)
{
    set_point = (int32_t)(USART1_DR & 0xff) * 16;
}

__attribute__((noinline)) void control_step(void)
{
    static int32_t integral;
    int32_t sum = 0;
    __asm__ volatile("cpsid i" : : : "memory");
    for (int i = 0; i < SAMPLES; i++)
        sum += samples[i];
    __asm__ volatile("cpsie i" : : : "memory");

    const int32_t error = set_point - sum / SAMPLES;
    int32_t duty = error / 2 + (integral + error) / 64;
    if (duty >= 0 && duty <= FULL_DUTY)
        integral += error;
    else
        duty = duty < 0 ? 0 : FULL_DUTY;
    TIM3_CCR1 = (uint32_t)duty;
}

/* Setting up the clocks and the devices is left out. */
int main(void)
{
    NVIC_IPR[USART1_LINE] = 1 << 4;
    NVIC_IPR[TIM2_LINE] = 2 << 4;
    NVIC_ISER[TIM2_LINE / 32] = 1U << TIM2_LINE % 32;
    NVIC_ISER[USART1_LINE / 32] = 1U << USART1_LINE % 32;
    for (;;) {
        while (!sampled)
            continue;
        sampled = 0;
        control_step();
    }
}

extern uint32_t bss_start[], bss_end[], stack_top[];

void Reset_Handler(void)
{
    for (volatile uint32_t *word = bss_start; word < bss_end; word++)
        *word = 0;
    main();
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {
    stack_top, Reset_Handler, [16 + TIM2_LINE] = TIM2_IRQHandler,
    [16 + USART1_LINE] = USART1_IRQHandler
};
