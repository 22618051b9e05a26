/* Loads and stores, the FPU's included. A base that moves down does so before the accesses, so that
 * nothing is ever stored below the stack pointer. */
#include "isa/thumb/lift.h"

typedef struct {
    Reg base;
    uint32_t offset;
} Address;

static void load(Lift *lift, Reg dst, Address address)
{
    const Op op = thumb_has(lift->fields, ROW_SIGNED) ? OP_LOAD_SIGNED : OP_LOAD;
    lift_emit(lift, (Uop){ (uint8_t)op, dst, address.base, REG_ZERO, REG_ZERO,
                           .bytes = (uint8_t)lift->fields->bytes, .imm = address.offset });
}

static void store(Lift *lift, Reg source, Address address)
{
    lift_emit(lift, (Uop){ OP_STORE, REG_SINK, address.base, source, REG_ZERO,
                           .bytes = (uint8_t)lift->fields->bytes, .imm = address.offset });
}

static void move_base(Lift *lift, uint32_t distance)
{
    lift_set(lift, lift->fields->n, OP_ADD, reg(lift->fields->n), imm(distance));
}

/* Moves the base, if that comes before the access. */
static Address begin_access(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t offset = thumb_signed_offset(fields);
    if (thumb_has(fields, ROW_ON_PC))
        return (Address){ REG_ZERO, thumb_literal_base(fields) + offset };
    if (fields->m != THUMB_NO_REG)
        return (Address){ lift_op(lift, OP_ADD, reg(fields->n), lift_shifted(lift)).reg, 0 };
    if (!fields->write_back)
        return (Address){ fields->n, offset };
    lift_require(lift, fields->n != fields->t && fields->n != fields->u);
    if (fields->index)
        move_base(lift, offset);
    return (Address){ fields->n, 0 };
}

static void end_access(Lift *lift)
{
    if (!lift->fields->index)
        move_base(lift, thumb_signed_offset(lift->fields));
}

static void jump_to_loaded(Lift *lift, Reg target)
{
    const ThumbFields *fields = lift->fields;
    const bool pops = fields->n == THUMB_SP && fields->write_back;
    lift_jump_reg(lift, pops ? CONTROL_RETURN : CONTROL_JUMP_REG, reg(target), 0);
}

static void load_single(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const bool jumps = fields->t == THUMB_PC && fields->bytes == 4;
    const Reg dst = jumps ? lift_temp(lift) : fields->t;
    load(lift, dst, begin_access(lift));
    end_access(lift);
    if (jumps)
        jump_to_loaded(lift, dst);
}

/* Moves `count` words between `registers` and ascending addresses. */
static void transfer(Lift *lift, bool loads, const Reg *registers, uint32_t count, Address address)
{
    for (uint32_t i = 0; loads && i + 1 < count; i++) {
        if (registers[i] == address.base) {
            address.base = lift_op(lift, OP_ADD, reg(address.base), imm(0)).reg;
            break;
        }
    }
    for (uint32_t i = 0; i < count; i++, address.offset += 4)
        (loads ? load : store)(lift, registers[i], address);
}

static void transfer_pair(Lift *lift, bool loads)
{
    const Reg pair[] = { lift->fields->t, lift->fields->u };
    lift_require(lift, !loads || pair[0] != pair[1]);
    transfer(lift, loads, pair, 2, begin_access(lift));
    end_access(lift);
}

static void transfer_block(Lift *lift, bool loads, const Reg *registers, uint32_t count)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t bytes = 4 * (count + thumb_has(fields, ROW_PADDED));
    lift_require(lift, count > 0);
    if (fields->write_back && !fields->add)
        move_base(lift, -bytes);
    const Address first = { fields->n, fields->add || fields->write_back ? 0 : -bytes };
    transfer(lift, loads, registers, count, first);
    if (fields->write_back && fields->add)
        move_base(lift, bytes);
}

static void transfer_list(Lift *lift, bool loads)
{
    const ThumbFields *fields = lift->fields;
    Reg registers[16] = { 0 };
    uint32_t count = 0;
    for (Reg number = 0; number <= (Reg)THUMB_PC; number++)
        if (fields->list >> number & 1)
            registers[count++] = number == THUMB_PC ? lift_temp(lift) : number;
    /* Only a narrow STM may name a base that it writes back, and only first. */
    if (fields->write_back && (fields->list >> fields->n & 1))
        lift_require(lift, lift->insn->bytes == 2 && registers[0] == fields->n);
    transfer_block(lift, loads, registers, count);
    if (fields->list >> THUMB_PC & 1)
        jump_to_loaded(lift, registers[count - 1]);
}

static void transfer_floats(Lift *lift, bool loads, bool is_block)
{
    const ThumbFields *fields = lift->fields;
    const bool doubles = thumb_has(fields, ROW_DOUBLE);
    const uint32_t count = is_block ? fields->imm / 4 : doubles ? 2 : 1;
    if (fields->sd + count > REG_ARCH_COUNT) {
        lift_require(lift, false);
        return;
    }
    Reg registers[32] = { 0 };
    for (uint32_t i = 0; i < count; i++)
        registers[i] = (Reg)(fields->sd + i);
    if (is_block)
        transfer_block(lift, loads, registers, count);
    else
        transfer(lift, loads, registers, count, begin_access(lift));
}

/* An instruction has but one guard, which here must cover both its condition and the monitor. */
static void store_exclusive(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    lift_require(lift, fields->d != fields->n && fields->d != fields->t);
    const Uop condition = lift_condition(lift);
    const Operand runs = lift_op(lift, condition.test, reg(condition.a), reg(condition.b));
    const Operand stores = lift_op(lift, OP_AND, runs, reg(THUMB_EXCLUSIVE));
    lift_select(lift, fields->d, runs, lift_op(lift, OP_EQ, stores, imm(0)), reg(fields->d));
    lift_emit(lift, (Uop){ OP_GUARD, REG_SINK, stores.reg, REG_ZERO, REG_ZERO, .test = OP_NE });
    lift_move(lift, THUMB_EXCLUSIVE, imm(0));
    store(lift, fields->t, begin_access(lift));
}

static InsnClass class_of(ThumbOperation operation)
{
    switch (operation) {
    case THUMB_LDR:
    case THUMB_VLDR:
        return CLASS_LOAD;
    case THUMB_STR:
    case THUMB_VSTR:
        return CLASS_STORE;
    case THUMB_LDRD:
    case THUMB_LDM:
    case THUMB_VLDM:
        return CLASS_LOAD_MULTIPLE;
    case THUMB_STRD:
    case THUMB_STM:
    case THUMB_VSTM:
        return CLASS_STORE_MULTIPLE;
    case THUMB_LDREX:
    case THUMB_STREX:
        return CLASS_ATOMIC;
    default:
        return CLASS_ALU;
    }
}

void lift_memory(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const ThumbOperation operation = fields->row->operation;
    lift->insn->timing_class = class_of(operation);
    lift->insn->address_reads = thumb_address_registers(fields);
    switch (operation) {
    case THUMB_LDR:
        load_single(lift);
        break;
    case THUMB_STR:
        store(lift, fields->t, begin_access(lift));
        end_access(lift);
        break;
    case THUMB_LDRD:
    case THUMB_STRD:
        transfer_pair(lift, operation == THUMB_LDRD);
        break;
    case THUMB_LDM:
    case THUMB_STM:
        transfer_list(lift, operation == THUMB_LDM);
        break;
    case THUMB_VLDR:
    case THUMB_VSTR:
        transfer_floats(lift, operation == THUMB_VLDR, false);
        break;
    case THUMB_VLDM:
    case THUMB_VSTM:
        transfer_floats(lift, operation == THUMB_VLDM, true);
        break;
    case THUMB_LDREX:
        load(lift, fields->t, begin_access(lift));
        lift_move(lift, THUMB_EXCLUSIVE, imm(1));
        break;
    case THUMB_STREX:
        store_exclusive(lift);
        break;
    case THUMB_CLREX:
        lift_move(lift, THUMB_EXCLUSIVE, imm(0));
        break;
    default: /* These cores have nothing to preload into. */
        break;
    }
}
