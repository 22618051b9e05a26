/* target/quantity.h - Numbers as people write them. Letter case and outer blanks do not matter. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* "96", "0x2000_0000", "4K", "4 KiB", "1.5MB". K, M and G are powers of 1024. */
bool quantity_parse_size(const char *text, uint64_t *value);
/* "32768", "32.768kHz", "168 MHz". It must come to a whole number of hertz. */
bool quantity_parse_frequency(const char *text, uint64_t *hz);
