/* From the names in an expression to registers and memory. */
#include "annot/expr.h"
#include "flow/bind/binder.h"
#include "image/place.h"

typedef struct {
    Binder *binder;
    const Fact *fact;
    uint32_t pc;
    bool is_signed; /* a signed variable has been met */
} Lookup;

static const BindExpr *make(const Lookup *lookup, BindExpr expr)
{
    return ARENA_COPY(lookup->binder->arena, BindExpr, &expr, 1);
}

static const BindExpr *constant(const Lookup *lookup, uint32_t value)
{
    return make(lookup, (BindExpr){ .kind = BIND_CONSTANT, .constant = value });
}

static const BindExpr *combine(const Lookup *lookup, Op op, const BindExpr *a, const BindExpr *b)
{
    if (!a || !b)
        return NULL;
    if (a->kind == BIND_CONSTANT && b->kind == BIND_CONSTANT)
        return constant(lookup, op_apply(op, a->constant, b->constant));
    return make(lookup, (BindExpr){ .kind = BIND_OPERATOR, .op = op, .a = a, .b = b });
}

static const BindExpr *load(const Lookup *lookup, const BindExpr *address, uint32_t bytes,
                            bool is_signed)
{
    const BindExpr expr = {
        .kind = BIND_LOAD, .a = address, .bytes = (uint8_t)bytes, .is_signed = is_signed
    };
    return address ? make(lookup, expr) : NULL;
}

static const BindExpr *fail(const Lookup *lookup, const Expr *expr, const char *problem)
{
    bind_reject(lookup->binder, lookup->fact, "%s %s", expr_text(lookup->binder->arena, expr),
                problem);
    return NULL;
}

static const ImageLocal *find_local(const Lookup *lookup, const char *name)
{
    size_t count = 0;
    const ImageLocal *locals =
        image_locals_at(lookup->binder->image, lookup->binder->arena, lookup->pc, &count);
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(locals[i].name, name))
            return &locals[i];
    return NULL;
}

/* Where a variable or a part of one is, with LOCATION_STATIC for a global. */
static bool find_variable(const Lookup *lookup, const Expr *expr, VariableLocation *location,
                          DataPart *part)
{
    Binder *binder = lookup->binder;
    const ImageLocal *local = find_local(lookup, expr->name);
    if (local) {
        *location = local->location;
        const char *problem = data_type_select(binder->arena, local->type, expr->path, part);
        if (problem)
            bind_reject(binder, lookup->fact, "in %s, %s", expr->name, problem);
        return !problem;
    }
    ImageData data;
    Diag *failure = diag_new(binder->arena);
    const char *name = arena_printf(binder->arena, "%s%s", expr->name, expr->path);
    if (!image_find_data(binder->image, name, lookup->fact->stated_at, failure, &data)) {
        Reg reg = 0;
        if (binder->isa->find_register(name, &reg))
            bind_reject(binder, lookup->fact,
                        "there is no variable %s; write reg(%s) for the register", name, name);
        bind_reject_with(binder, lookup->fact, failure);
        return false;
    }
    *location = (VariableLocation){ .kind = LOCATION_STATIC, .value = data.address };
    *part = data.part;
    part->offset = 0;
    return true;
}

static const BindExpr *dwarf_register(const Lookup *lookup, const Expr *expr, uint32_t number)
{
    BindExpr found = { .kind = BIND_REGISTER };
    return lookup->binder->isa->dwarf_register(number, &found.reg)
               ? make(lookup, found)
               : fail(lookup, expr, "is in a register that the analysis does not follow");
}

static const BindExpr *address_of(const Lookup *lookup, const Expr *expr, VariableLocation location,
                                  uint32_t offset)
{
    switch (location.kind) {
    case LOCATION_STATIC:
        return constant(lookup, location.value + offset);
    case LOCATION_CFA:
        return make(lookup, (BindExpr){ .kind = BIND_FRAME,
                                        .constant = (uint32_t)location.offset + offset });
    case LOCATION_BASED:
        return combine(lookup, OP_ADD, dwarf_register(lookup, expr, location.reg),
                       constant(lookup, (uint32_t)location.offset + offset));
    default:
        return fail(lookup, expr, "was optimised away there; name a register, as in reg(a0)");
    }
}

static const BindExpr *variable(Lookup *lookup, const Expr *expr, DataPart *part)
{
    VariableLocation location;
    if (!find_variable(lookup, expr, &location, part))
        return NULL;
    const TypeKind kind = part->type->kind;
    if (part->bit_size || (part->size != 1 && part->size != 2 && part->size != 4) ||
        (kind != TYPE_INTEGER && kind != TYPE_ENUM && kind != TYPE_POINTER && kind != TYPE_UNKNOWN))
        return fail(lookup, expr, "is no integer or pointer of 1, 2 or 4 bytes");
    lookup->is_signed |= part->type->is_signed;
    if (location.kind == LOCATION_REGISTER && part->offset == 0)
        return dwarf_register(lookup, expr, location.reg);
    if (location.kind == LOCATION_CONSTANT && part->offset == 0)
        return constant(lookup, location.value);
    return load(lookup, address_of(lookup, expr, location, part->offset), part->size,
                part->type->is_signed);
}

/* The upper bits of a register that holds a narrow variable may be anything. */
static const BindExpr *variable_value(Lookup *lookup, const Expr *expr)
{
    DataPart part;
    const BindExpr *holder = variable(lookup, expr, &part);
    if (!holder || holder->kind == BIND_LOAD || part.size == 4)
        return holder;
    const uint32_t bits = part.size * 8;
    return part.type->is_signed
               ? combine(lookup, OP_SEXT, holder, constant(lookup, bits))
               : combine(lookup, OP_AND, holder, constant(lookup, (1U << bits) - 1));
}

static const BindExpr *variable_address(const Lookup *lookup, const Expr *expr)
{
    ImagePlace place;
    if (!*expr->path && !find_local(lookup, expr->name) &&
        image_find_place(lookup->binder->image, expr->name, (DiagPlace){ 0 }, NULL, &place))
        return constant(lookup, place.address);
    VariableLocation location;
    DataPart part;
    return find_variable(lookup, expr, &location, &part)
               ? address_of(lookup, expr, location, part.offset)
               : NULL;
}

static Op signed_form(Op op)
{
    switch (op) {
    case OP_DIVU:
        return OP_DIV;
    case OP_REMU:
        return OP_REM;
    case OP_SHR:
        return OP_SAR;
    case OP_MINU:
        return OP_MIN;
    case OP_MAXU:
        return OP_MAX;
    default:
        return op;
    }
}

static const BindExpr *value(Lookup *lookup, const Expr *expr);

/* Unlike C's, an operator is signed if either operand holds a signed variable. */
static const BindExpr *operator_value(Lookup *lookup, const Expr *expr)
{
    Lookup operands = *lookup;
    operands.is_signed = false;
    const BindExpr *a = value(&operands, expr->a);
    const BindExpr *b = value(&operands, expr->b);
    lookup->is_signed |= operands.is_signed;
    return combine(lookup, operands.is_signed ? signed_form(expr->op) : expr->op, a, b);
}

static const BindExpr *value(Lookup *lookup, const Expr *expr)
{
    BindExpr named = { .kind = BIND_REGISTER };
    Lookup address = *lookup;
    switch (expr->kind) {
    case EXPR_NUMBER:
        return constant(lookup, expr->number);
    case EXPR_REGISTER:
        return lookup->binder->isa->find_register(expr->name, &named.reg)
                   ? make(lookup, named)
                   : fail(lookup, expr, "is no register of this processor");
    case EXPR_VARIABLE:
        return variable_value(lookup, expr);
    case EXPR_ADDRESS:
        return variable_address(lookup, expr);
    case EXPR_MEMORY:
        return load(lookup, value(&address, expr->a), expr->number, false);
    case EXPR_OPERATOR:
        break;
    }
    return operator_value(lookup, expr);
}

const BindExpr *bind_holder(Binder *binder, const Fact *fact, const Expr *expr, uint32_t pc,
                            bool is_signed)
{
    Lookup lookup = { binder, fact, pc, false };
    DataPart part;
    const BindExpr *holder =
        expr->kind == EXPR_VARIABLE ? variable(&lookup, expr, &part) : value(&lookup, expr);
    if (holder && holder->kind == BIND_LOAD)
        return load(&lookup, holder->a, holder->bytes, is_signed);
    if (holder && (holder->kind != BIND_REGISTER || holder->reg == REG_ZERO))
        return fail(&lookup, expr, "is a constant there");
    return holder;
}

const BindExpr *bind_count(Binder *binder, const Fact *fact, const Expr *expr, uint32_t pc)
{
    Lookup lookup = { binder, fact, pc, false };
    const BindExpr *count = value(&lookup, expr);
    return lookup.is_signed ? combine(&lookup, OP_MAX, count, constant(&lookup, 0)) : count;
}
