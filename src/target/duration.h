/* target/duration.h - Lengths of time as people write them, exactly. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* amount / per_second seconds or, where per_second is 0, `amount` cycles. All zeros is no time. */
typedef struct {
    uint64_t amount, per_second;
} Duration;

#define DURATION_FORMS "write a time such as 250us, 1.5ms, 2s or 4000cycles, or a rate such as 8kHz"

/* "250us", "1.5 ms", "4000 cycles", "4000", or "8kHz" for one period of that. */
bool duration_parse(const char *text, Duration *duration);

static inline bool duration_needs_clock(Duration duration)
{
    return duration.per_second != 0 && duration.amount != 0;
}

/* Whether `whole` is exactly some number of `part`, which must not be no time. */
bool duration_divides(Duration part, Duration whole, uint64_t clock_hz);

/* In whole cycles, for a limit and for a cost. Neither gives more than 2^60. */
uint64_t duration_floor(Duration duration, uint64_t clock_hz);
uint64_t duration_ceiling(Duration duration, uint64_t clock_hz);
