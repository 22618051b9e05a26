/* A command handler that needs one annotation of nearly every kind: see uart.ffx.
   It is built like the programs in benchmarks/programs. */
#include <stdint.h>

#define UART_STATUS (*(volatile uint32_t *)0x40001000)
#define UART_DATA (*(volatile uint32_t *)0x40001004)

struct menu {
    const struct menu *child;
    void (*action)(void);
};

struct {
    uint8_t length;
    uint8_t bytes[64];
} reply;

uint32_t repeats = 2;
uint32_t uptime;
const struct menu *selected;

__attribute__((noinline)) void write_flash(void)
{
    while (UART_STATUS & 4) {
    }
}

void start(void)
{
    uptime = 0;
}

void stop(void)
{
    write_flash();
}

__attribute__((noinline)) static void send(uint8_t byte)
{
    while (!(UART_STATUS & 1)) {
    }
    UART_DATA = byte;
}

__attribute__((noinline)) void send_text(const char *text, uint32_t limit)
{
    for (uint32_t i = 0; i < limit && text[i]; i++)
        send((uint8_t)text[i]);
}

__attribute__((noinline)) static void show(const struct menu *menu)
{
    if (menu->child)
        show(menu->child);
    send('>');
}

void handle(const char *prompt, uint32_t limit)
{
    selected->action();
    show(selected);
    for (uint32_t pass = 0; pass < repeats; pass++)
        for (uint32_t i = 0; i < reply.length; i++)
            send(reply.bytes[i]);
    if (uptime == UINT32_MAX)
        send_text("overflow", 8);
    send_text(prompt, limit);
}
