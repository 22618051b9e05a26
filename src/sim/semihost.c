/* Arm's "Semihosting for AArch32 and AArch64", which RISC-V has adopted. The only files are the
 * console, which has no input, and the list of features. */
#include <inttypes.h>

#include "sim/machine.h"

enum {
    SYS_OPEN = 0x01,
    SYS_CLOSE = 0x02,
    SYS_WRITEC = 0x03,
    SYS_WRITE0 = 0x04,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_READC = 0x07,
    SYS_ISERROR = 0x08,
    SYS_ISTTY = 0x09,
    SYS_SEEK = 0x0a,
    SYS_FLEN = 0x0c,
    SYS_CLOCK = 0x10,
    SYS_TIME = 0x11,
    SYS_ERRNO = 0x13,
    SYS_GET_CMDLINE = 0x15,
    SYS_HEAPINFO = 0x16,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
    SYS_ELAPSED = 0x30,
    SYS_TICKFREQ = 0x31,
};

enum {
    APPLICATION_EXIT = 0x20026,
    HANDLE_CONSOLE = 1,
    HANDLE_FEATURES = 3,
    ERROR_ACCESS = 13,
    MAX_TEXT_BYTES = 1 << 20,
};
#define FAILED UINT32_MAX

/* The extended exit, and separate standard output and error. */
static const char features[] = { 'S', 'H', 'F', 'B', 3 };

uint32_t sim_print(Sim *sim, uint32_t address, uint32_t count)
{
    uint32_t done = 0;
    for (char byte = 0;
         done < MIN(count, MAX_TEXT_BYTES) && sim_read(sim, address + done, &byte, 1); done++)
        sim_output(sim, &byte, 1);
    return done;
}

static void print_string(Sim *sim, uint32_t address)
{
    char byte = 0;
    for (uint32_t i = 0; i < MAX_TEXT_BYTES && sim_read(sim, address + i, &byte, 1) && byte; i++)
        sim_output(sim, &byte, 1);
}

static uint32_t open_file(Sim *sim, uint32_t address, uint32_t length)
{
    char name[64] = { 0 };
    sim_read(sim, address, name, MIN(length, sizeof name - 1));
    if (strcmp(name, ":tt") == 0)
        return HANDLE_CONSOLE;
    if (strcmp(name, ":semihosting-features") == 0) {
        sim->machine.features_read = 0;
        return HANDLE_FEATURES;
    }
    sim_warn(sim, "link the data into the program, or feed it from a stimulus file",
             "the program may not open the host's file '%s'", name);
    return FAILED;
}

/* Returns how many bytes were not read. */
static uint32_t read_file(Sim *sim, uint32_t handle, uint32_t address, uint32_t count)
{
    uint32_t *position = &sim->machine.features_read;
    const uint32_t length = MIN(count, (uint32_t)sizeof features - *position);
    if (handle != HANDLE_FEATURES || !sim_write(sim, address, features + *position, length))
        return count;
    *position += length;
    return count - length;
}

static uint32_t time_in(const Sim *sim, uint32_t units_a_second)
{
    const uint64_t hertz = core_target(sim->config.core)->clock_hz;
    return hertz >= units_a_second ? (uint32_t)(sim_cycles(sim) / (hertz / units_a_second))
                                   : FAILED;
}

uint32_t sim_semihost(Sim *sim, uint32_t operation, uint32_t argument)
{
    uint32_t block[3] = { 0 };
    for (uint32_t i = 0; i < G_N_ELEMENTS(block); i++)
        sim_read_word(sim, argument + 4 * i, &block[i]);
    const uint64_t hertz = core_target(sim->config.core)->clock_hz;

    switch (operation) {
    case SYS_OPEN:
        return open_file(sim, block[0], block[2]);
    case SYS_CLOSE:
    case SYS_HEAPINFO: /* its zeros leave the heap and stack to the linker script */
        return 0;
    case SYS_WRITEC:
        sim_print(sim, argument, 1);
        return 0;
    case SYS_WRITE0:
        print_string(sim, argument);
        return 0;
    case SYS_WRITE:
        return block[2] - (block[0] < HANDLE_FEATURES ? sim_print(sim, block[1], block[2]) : 0);
    case SYS_READ:
        return read_file(sim, block[0], block[1], block[2]);
    case SYS_READC:
        return FAILED;
    case SYS_ISERROR:
        return (int32_t)block[0] < 0;
    case SYS_ISTTY:
        return block[0] < HANDLE_FEATURES;
    case SYS_SEEK:
        sim->machine.features_read = MIN(block[1], (uint32_t)sizeof features);
        return block[0] == HANDLE_FEATURES ? 0 : FAILED;
    case SYS_FLEN:
        return block[0] == HANDLE_FEATURES ? sizeof features : 0;
    case SYS_CLOCK:
        return time_in(sim, 100);
    case SYS_TIME:
        return time_in(sim, 1);
    case SYS_ERRNO:
        return ERROR_ACCESS;
    case SYS_GET_CMDLINE:
        return block[1] > 0 && sim_write(sim, block[0], "", 1) &&
                       sim_write_word(sim, argument + 4, 0)
                   ? 0
                   : FAILED;
    case SYS_EXIT:
        sim_exit(sim, argument != APPLICATION_EXIT);
        return 0;
    case SYS_EXIT_EXTENDED:
        sim_exit(sim, block[0] == APPLICATION_EXIT || block[1] != 0 ? (int32_t)block[1] : 1);
        return 0;
    case SYS_ELAPSED:
        return sim_write_word(sim, argument, (uint32_t)sim_cycles(sim)) &&
                       sim_write_word(sim, argument + 4, (uint32_t)(sim_cycles(sim) >> 32))
                   ? 0
                   : FAILED;
    case SYS_TICKFREQ:
        return hertz != 0 && hertz < FAILED ? (uint32_t)hertz : FAILED;
    default:
        sim_warn(sim, NULL, "semihosting call 0x%02" PRIx32 " is not supported, and fails",
                 operation);
        return FAILED;
    }
}
