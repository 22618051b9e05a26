/* The RP2040's devices are as in sections 2.1.2 and 2.3.1 of its datasheet, for core 0. */
#include "sim/chip.h"

#include "isa/uop.h"

enum {
    SIO_CPUID = 0x000,
    SIO_SPINLOCK_ST = 0x05c,
    SIO_UDIVIDEND = 0x060,
    SIO_UDIVISOR = 0x064,
    SIO_SDIVIDEND = 0x068,
    SIO_SDIVISOR = 0x06c,
    SIO_QUOTIENT = 0x070,
    SIO_REMAINDER = 0x074,
    SIO_DIV_CSR = 0x078,
    SIO_SPINLOCKS = 0x100,
    SIO_SPINLOCKS_END = 0x180,
};
enum { DIVIDE_CYCLES = 8, CSR_READY = 1, CSR_DIRTY = 2, ALIAS_SHIFT = 12, ALIAS_MASK = 3 };

static bool find_in_sio(const Target *target, uint32_t address, uint32_t *offset)
{
    const Region *region = target_region_at(target, address);
    *offset = region ? (address & ~UINT32_C(3)) - region->first : 0;
    return region && region->model == REGION_MODEL_RP2040_SIO;
}

static uint32_t spinlock_bit(uint32_t offset)
{
    return SIO_SPINLOCKS <= offset && offset < SIO_SPINLOCKS_END
               ? UINT32_C(1) << (offset - SIO_SPINLOCKS) / 4
               : 0;
}

static bool is_control(const Target *target, uint32_t address)
{
    return target->control.field_count > 0 && (address & ~UINT32_C(3)) == target->control.address;
}

bool chip_read(Chip *chip, const Target *target, uint32_t address, uint64_t now, uint32_t *word)
{
    uint32_t offset = 0;
    if (is_control(target, address)) {
        *word = chip->control_written ? chip->control : target->control.reset;
        return true;
    }
    if (!find_in_sio(target, address, &offset))
        return false;
    switch (offset) {
    case SIO_CPUID:
        *word = 0;
        return true;
    case SIO_SPINLOCK_ST:
        *word = chip->spinlocks;
        return true;
    case SIO_UDIVIDEND:
    case SIO_SDIVIDEND:
        *word = chip->dividend;
        return true;
    case SIO_UDIVISOR:
    case SIO_SDIVISOR:
        *word = chip->divisor;
        return true;
    case SIO_QUOTIENT:
        *word = chip->quotient;
        chip->dirty = false;
        return true;
    case SIO_REMAINDER:
        *word = chip->remainder;
        return true;
    case SIO_DIV_CSR:
        *word = (now >= chip->ready_at ? CSR_READY : 0) | (chip->dirty ? CSR_DIRTY : 0);
        return true;
    default:
        *word = spinlock_bit(offset) & ~chip->spinlocks;
        chip->spinlocks |= *word;
        return spinlock_bit(offset) != 0;
    }
}

/* A division by 0 gives the quotient of the magnitudes, all ones, with the dividend's sign. */
static void divide(Chip *chip, bool is_signed)
{
    chip->quotient = op_apply(is_signed ? OP_DIV : OP_DIVU, chip->dividend, chip->divisor);
    chip->remainder = op_apply(is_signed ? OP_REM : OP_REMU, chip->dividend, chip->divisor);
    if (is_signed && chip->divisor == 0 && (int32_t)chip->dividend < 0)
        chip->quotient = 1;
}

bool chip_write(Chip *chip, const Target *target, uint32_t address, uint64_t now, uint32_t word)
{
    uint32_t offset = 0;
    if (!find_in_sio(target, address, &offset))
        return is_control(target, address);
    if (offset < SIO_UDIVIDEND || offset > SIO_REMAINDER) {
        chip->spinlocks &= ~spinlock_bit(offset);
        return spinlock_bit(offset) != 0;
    }
    chip->dirty = true;
    if (offset >= SIO_QUOTIENT) {
        *(offset == SIO_QUOTIENT ? &chip->quotient : &chip->remainder) = word;
        chip->ready_at = now;
    } else {
        *(offset == SIO_UDIVIDEND || offset == SIO_SDIVIDEND ? &chip->dividend : &chip->divisor) =
            word;
        divide(chip, offset >= SIO_SDIVIDEND);
        chip->ready_at = now + DIVIDE_CYCLES;
    }
    return true;
}

void chip_watch_control(Chip *chip, const Target *target, uint32_t address, uint32_t bytes,
                        uint32_t value)
{
    if (!is_control(target, address))
        return;
    const uint32_t shift = address % 4 * 8;
    const uint32_t lanes = UINT32_MAX >> (32 - 8 * bytes) << shift;
    const uint32_t old = chip->control_written ? chip->control : target->control.reset;
    chip->control = (old & ~lanes) | (value << shift & lanes);
    chip->control_written = true;
}

ChipAlias chip_resolve_alias(const Target *target, uint32_t *address)
{
    const Region *region = target_region_at(target, *address);
    if (!region || region->model != REGION_MODEL_RP2040_ALIASES)
        return CHIP_PLAIN;
    const ChipAlias alias = *address >> ALIAS_SHIFT & ALIAS_MASK;
    *address &= ~((uint32_t)ALIAS_MASK << ALIAS_SHIFT);
    return alias;
}
