/* Recognises the location expressions that name a plain place (DWARF 5, 2.6). */
#include "image/dwarf/loader.h"

static bool is_between(const DieOp *op, uint8_t first, uint8_t last)
{
    return first <= op->code && op->code <= last;
}

static VariableLocation moved(VariableLocation location, uint64_t by)
{
    if (location.kind == LOCATION_STATIC)
        location.value += (uint32_t)by;
    else
        location.offset = (int32_t)((uint32_t)location.offset + (uint32_t)by);
    return location;
}

/* The memory that one operation's result points to. */
static VariableLocation memory_at(const DieOp *op, VariableLocation frame_base)
{
    if (is_between(op, DW_OP_breg0, DW_OP_breg31))
        return (VariableLocation){ .kind = LOCATION_BASED,
                                   .reg = (uint32_t)op->code - DW_OP_breg0,
                                   .offset = (int32_t)op->operands[0] };
    switch (op->code) {
    case DW_OP_addr:
        return (VariableLocation){ .kind = LOCATION_STATIC, .value = (uint32_t)op->operands[0] };
    case DW_OP_fbreg:
        return moved(frame_base, op->operands[0]);
    case DW_OP_call_frame_cfa:
        return (VariableLocation){ .kind = LOCATION_CFA };
    default:
        return (VariableLocation){ 0 };
    }
}

static VariableLocation constant_of(const DieOp *op)
{
    if (is_between(op, DW_OP_lit0, DW_OP_lit31))
        return (VariableLocation){ .kind = LOCATION_CONSTANT,
                                   .value = (uint32_t)op->code - DW_OP_lit0 };
    if (is_between(op, DW_OP_const1u, DW_OP_consts) || op->code == DW_OP_addr)
        return (VariableLocation){ .kind = LOCATION_CONSTANT, .value = (uint32_t)op->operands[0] };
    return (VariableLocation){ 0 };
}

static LocationPiece interpret(const DieOp *ops, size_t count, VariableLocation frame_base)
{
    LocationPiece piece = { .understood = true };
    if (count == 0 || ops[0].code == DW_OP_implicit_value ||
        ops[0].code == DW_OP_implicit_pointer || ops[0].code == DW_OP_GNU_implicit_pointer)
        return piece;
    if (ops[count - 1].code == DW_OP_stack_value) {
        if (count == 2)
            piece.location = constant_of(&ops[0]);
        return piece;
    }
    if (ops[0].code == DW_OP_regx || is_between(&ops[0], DW_OP_reg0, DW_OP_reg31)) {
        piece.location.kind = LOCATION_REGISTER;
        piece.location.reg = ops[0].code == DW_OP_regx ? (uint32_t)ops[0].operands[0]
                                                       : (uint32_t)ops[0].code - DW_OP_reg0;
        return piece;
    }
    piece.location = memory_at(&ops[0], frame_base);
    for (size_t i = 1; i < count; i++) {
        if (ops[i].code != DW_OP_plus_uconst)
            return (LocationPiece){ 0 };
        piece.location = moved(piece.location, ops[i].operands[0]);
    }
    piece.understood = piece.location.kind != LOCATION_NONE;
    return piece;
}

LocationPiece location_take_piece(DieExpression *expression, VariableLocation frame_base)
{
    const DieOp *ops = expression->ops;
    size_t count = 0;
    while (count < expression->op_count && ops[count].code != DW_OP_piece &&
           ops[count].code != DW_OP_bit_piece)
        count++;
    bool uninitialised = count > 0 && ops[count - 1].code == DW_OP_GNU_uninit;
    LocationPiece piece = interpret(ops, count - uninitialised, frame_base);
    if (count < expression->op_count) {
        const DieOp *end = &ops[count++];
        uint64_t bits = end->operands[0] + end->operands[1];
        piece.size = (uint32_t)(end->code == DW_OP_piece ? end->operands[0] : (bits + 7) / 8);
    }
    expression->ops += count;
    expression->op_count -= count;
    return piece;
}

VariableLocation location_of_whole(DieExpression expression, VariableLocation frame_base)
{
    LocationPiece piece = location_take_piece(&expression, frame_base);
    return piece.size == 0 ? piece.location : (VariableLocation){ 0 };
}
