/* A motor drive with three interrupts and one task, which each sample of the currents releases. */
#include "board.h"

enum { PHASES = 3, TAPS = 16, EDGES = 64, FRAME_BYTES = 16, STATES = 12 };

/* Written by the interrupts. */
static uint32_t edge_times[EDGES], edge_count;
static int32_t speed;
static int32_t samples[PHASES][TAPS], currents[PHASES];
static uint8_t command[FRAME_BYTES];
static volatile uint32_t sample_is_ready;

/* The speed is a weighted sum of the times between the encoder's latest edges. */
HANDLER void encoder_edge(void)
{
    ACKNOWLEDGE(ENCODER_LINE);
    edge_times[edge_count++ % EDGES] = ENCODER_CAPTURE;
    uint32_t sum = 0;
    for (uint32_t i = 1; i < EDGES; i++)
        sum += i * (edge_times[i] - edge_times[i - 1]);
    speed = (int32_t)(sum >> 6);
}

HANDLER void currents_sampled(void)
{
    static const int32_t weights[TAPS] = { 3,   9,   21, 40, 66, 94, 118, 132,
                                           132, 118, 94, 66, 40, 21, 9,   3 };
    ACKNOWLEDGE(ADC_LINE);
    for (int phase = 0; phase < PHASES; phase++) {
        int32_t carried = (int32_t)ADC_DATA;
        int32_t sum = 0;
        for (int tap = 0; tap < TAPS; tap++) {
            const int32_t older = samples[phase][tap];
            samples[phase][tap] = carried;
            sum += carried * weights[tap];
            carried = older;
        }
        currents[phase] = sum >> 10;
    }
    sample_is_ready = 1;
}

HANDLER void frame_received(void)
{
    ACKNOWLEDGE(LINK_LINE);
    uint32_t check = 0xff;
    for (int i = 0; i < FRAME_BYTES; i++) {
        command[i] = (uint8_t)LINK_DATA;
        check ^= command[i];
        for (int bit = 0; bit < 8; bit++)
            check = check >> 1 ^ (0x8c & -(check & 1));
    }
    LINK_REPLY = check;
}

/* One step of a state-space controller. */
__attribute__((noipa)) void control_step(void)
{
    static Real state[STATES];
    static Real gains[STATES][STATES] = { { 1, 2 }, { 0, 1, 3 } };
    Real inputs[STATES] = { 0 };

    uint32_t saved = mask_all_but_encoder();
    for (int i = 0; i < STATES - PHASES - 1; i++)
        inputs[PHASES + 1 + i] = (Real)(command[2 * i] | command[2 * i + 1] << 8);
    for (int phase = 0; phase < PHASES; phase++)
        inputs[phase] = (Real)currents[phase];
    unmask_all_but_encoder(saved);

    saved = mask_all();
    inputs[PHASES] = (Real)speed;
    unmask_all(saved);

    for (int row = 0; row < STATES; row++)
        for (int column = 0; column < STATES; column++)
            inputs[row] += gains[row][column] * state[column];
    for (int row = 0; row < STATES; row++)
        state[row] = inputs[row] / 64;
    for (int phase = 0; phase < PHASES; phase++)
        PWM_DUTY[phase] = (uint32_t)(int32_t)state[phase];
}

int main(void)
{
    board_start();
    for (;;) {
        /* With interrupts masked, a request that comes just before the sleep still ends it. */
        const uint32_t saved = mask_all();
        const uint32_t ready = sample_is_ready;
        sample_is_ready = 0;
        if (!ready)
            __asm__ volatile("wfi");
        unmask_all(saved);
        if (ready)
            control_step();
    }
}
