/* profile/swo.h - The PC samples in a raw capture of a Cortex-M's SWO pin: the ITM and DWT packets
 * of the ARMv7-M manual's "Debug ITM and DWT Packet Protocol", without the TPIU's formatter. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *next, *end;
    uint64_t overflows; /* so far: each stands for packets that were lost */
} SwoStream;

typedef struct {
    bool asleep;
    uint32_t pc;
} SwoSample;

/* No text holds the header of a PC sample. */
bool swo_has_sample_header(const char *bytes, size_t size);
/* Skips every other kind of packet. False at the end. */
bool swo_next_sample(SwoStream *stream, SwoSample *sample);
