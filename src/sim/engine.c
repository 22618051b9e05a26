#include "sim/engine.h"

#include "sim/machine.h"
#include "sim/optimize.h"

#define HANDLER(name) static uint32_t name(Sim *sim, const Code *op, Node *node)
#define R(field) sim->machine.registers[op->field]
#define NEXT() return op[1].run(sim, op + 1, node)
#define OUT_OF_LINE __attribute__((noinline))
#define IN_LINE inline __attribute__((always_inline))

/* ---- Leaving a block ---- */

static IN_LINE uint32_t go_on(Sim *sim, Path *path)
{
    machine_charge(sim, path);
    const Code *code = path->code;
    if (G_LIKELY(code != NULL && sim->machine.cycles < sim->horizon))
        return code->run(sim, code, path->next[BLOCK_FAST]);
    machine_arrive(sim, path);
    return ENGINE_DONE;
}

static OUT_OF_LINE uint32_t resolve_and_go_on(Sim *sim, uint32_t exit, Node *node, uint32_t next_pc)
{
    return go_on(sim, timing_resolve(sim, node, exit, next_pc));
}

static IN_LINE uint32_t leave(Sim *sim, const Code *op, Node *node)
{
    Path *path = node->exits[op->c];
    if (G_UNLIKELY(path == NULL || path->needs_checks))
        return resolve_and_go_on(sim, op->c, node, node->block->exits[op->c].next_pc);
    return go_on(sim, path);
}

static IN_LINE uint32_t leave_to(Sim *sim, const Code *op, Node *node, uint32_t next_pc)
{
    Path **root = &node->exits[op->c];
    Path *path = sim->translations.jump_cache[jump_cache_index(root, next_pc)];
    if (G_UNLIKELY(path == NULL || path->root != root || path->next_pc != next_pc ||
                   path->needs_checks))
        return resolve_and_go_on(sim, op->c, node, next_pc);
    return go_on(sim, path);
}

HANDLER(run_exit)
{
    return leave(sim, op, node);
}

/* `dst` is how far down the call stack it may return, less 1. */
HANDLER(run_jump_reg)
{
    const uint32_t next_pc = (R(a) + op->imm) & ~UINT32_C(1);
    callstack_pop(&sim->machine.calls, next_pc, op->dst + 1U);
    return leave_to(sim, op, node, next_pc);
}

/* `dst` is the instruction's size. */
HANDLER(run_call)
{
    callstack_push(&sim->machine.calls, op->imm, op->imm + op->dst);
    NEXT();
}

#define COMPARISONS(X) X(EQ) X(NE) X(LT) X(GE) X(LTU) X(GEU)
#define BRANCH_HANDLERS(name)                                                                      \
    HANDLER(exit_if_##name)                                                                        \
    {                                                                                              \
        if (op_apply(OP_##name, R(a), R(b)))                                                       \
            return leave(sim, op, node);                                                           \
        NEXT();                                                                                    \
    }                                                                                              \
    HANDLER(exit_if_##name##_imm)                                                                  \
    {                                                                                              \
        if (op_apply(OP_##name, R(a), op->imm))                                                    \
            return leave(sim, op, node);                                                           \
        NEXT();                                                                                    \
    }
COMPARISONS(BRANCH_HANDLERS)

/* ---- Computing ---- */

/* clang-format off */
#define OPERATORS(X)                                                                               \
    COMPARISONS(X) X(ADD) X(SUB) X(AND) X(OR) X(XOR) X(SHL) X(SHR) X(SAR) X(ROR) X(MUL) X(MULH)    \
    X(MULHU) X(MULHSU) X(DIV) X(DIVU) X(REM) X(REMU) X(MIN) X(MAX) X(MINU) X(MAXU) X(SEXT) X(CLZ)  \
    X(CTZ) X(POPCOUNT)
/* clang-format on */
#define OPERATOR_HANDLERS(name)                                                                    \
    HANDLER(run_##name)                                                                            \
    {                                                                                              \
        R(dst) = op_apply(OP_##name, R(a), R(b));                                                  \
        NEXT();                                                                                    \
    }                                                                                              \
    HANDLER(run_##name##_imm)                                                                      \
    {                                                                                              \
        R(dst) = op_apply(OP_##name, R(a), op->imm);                                               \
        NEXT();                                                                                    \
    }
OPERATORS(OPERATOR_HANDLERS)

HANDLER(run_select)
{
    R(dst) = R(c) ? R(a) : R(b);
    NEXT();
}

HANDLER(run_pure)
{
    R(dst) = sim->config.isa->pure(op->imm, R(a), R(b), R(c));
    NEXT();
}

HANDLER(run_keep_operands)
{
    sim->operands[op->c][0] = R(a);
    sim->operands[op->c][1] = R(b);
    NEXT();
}

/* ---- Accessing memory ---- */

/* Retires what came before the instruction that owns a slot, and hands that one over. */
static uint32_t bail_out(Sim *sim, Node *node, uint32_t slot)
{
    const Block *block = node->block;
    const BlockInsn *item = block->insns;
    while (item->first_slot + item->insn.access_count <= slot)
        item++;
    if (item == block->insns) {
        sim->via = NULL;
        sim->machine.pc = block->address;
        sim->machine.mode = block->mode;
        sim->machine.core = node->state;
    } else {
        Path *path = timing_resolve(sim, node, item->bail_exit, item->insn.address);
        machine_charge(sim, path);
        machine_arrive(sim, path);
    }

    uint32_t earlier = slot - item->first_slot;
    memmove(&sim->accesses[FIRST_SLOT], &sim->accesses[item->first_slot],
            earlier * sizeof(DataAccess));
    memmove(sim->operands[0], sim->operands[item - block->insns], sizeof sim->operands[0]);
    uint32_t uop = 0;
    while (!uop_is_access(&item->insn.uops[uop]) || earlier-- > 0)
        uop++;
    return uop;
}

static OUT_OF_LINE uint32_t retry_load(Sim *sim, const Code *op, Node *node)
{
    const DataAccess access = sim->accesses[op->c];
    if (memory_find_plain(&sim->memory, access.address, access.bytes, false) == NULL)
        return bail_out(sim, node, op->c);
    return op->run(sim, op, node);
}

static OUT_OF_LINE uint32_t store_with_care(Sim *sim, const Code *op, Node *node)
{
    const DataAccess access = sim->accesses[op->c];
    Page *page = memory_find_plain(&sim->memory, access.address, access.bytes, true);
    if (page == NULL)
        return bail_out(sim, node, op->c);
    page_write(page, access.address, access.bytes, R(b));
    NEXT();
}

#define LOAD_HANDLER(name, Type)                                                                   \
    HANDLER(name)                                                                                  \
    {                                                                                              \
        const uint32_t address = R(a) + op->imm;                                                   \
        const Page *page = tlb_find(sim->memory.load_tlb, address, sizeof(Type));                  \
        sim->accesses[op->c] = (DataAccess){ address, sizeof(Type) };                              \
        if (G_UNLIKELY(page == NULL))                                                              \
            return retry_load(sim, op, node);                                                      \
        R(dst) = (uint32_t)(Type)page_read(page, address, sizeof(Type));                           \
        NEXT();                                                                                    \
    }
LOAD_HANDLER(load_u8, uint8_t)
LOAD_HANDLER(load_s8, int8_t)
LOAD_HANDLER(load_u16, uint16_t)
LOAD_HANDLER(load_s16, int16_t)
LOAD_HANDLER(load_32, uint32_t)

#define STORE_HANDLER(name, bytes)                                                                 \
    HANDLER(name)                                                                                  \
    {                                                                                              \
        const uint32_t address = R(a) + op->imm;                                                   \
        Page *page = tlb_find(sim->memory.store_tlb, address, bytes);                              \
        sim->accesses[op->c] = (DataAccess){ address, bytes };                                     \
        if (G_UNLIKELY(page == NULL))                                                              \
            return store_with_care(sim, op, node);                                                 \
        page_write(page, address, bytes, R(b));                                                    \
        NEXT();                                                                                    \
    }
STORE_HANDLER(store_8, 1)
STORE_HANDLER(store_16, 2)
STORE_HANDLER(store_32, 4)

/* ---- Choosing handlers ---- */

#define OPERATOR_ROW(name) [OP_##name] = { run_##name, run_##name##_imm },
#define BRANCH_ROW(name) [OP_##name] = { exit_if_##name, exit_if_##name##_imm },

static Handler handler_of(const Action *action)
{
    static const Handler operators[OP_OPERATOR_COUNT][2] = { OPERATORS(OPERATOR_ROW) };
    static const Handler branches[][2] = { COMPARISONS(BRANCH_ROW) };
    static const Handler loads[] = { [1] = load_u8, [2] = load_u16, [4] = load_32 };
    static const Handler signed_loads[] = { [1] = load_s8, [2] = load_s16, [4] = load_32 };
    static const Handler stores[] = { [1] = store_8, [2] = store_16, [4] = store_32 };

    const Uop *uop = &action->uop;
    switch (uop->op) {
    case OP_SELECT:
        return run_select;
    case OP_PURE:
        return run_pure;
    case OP_LOAD:
        return loads[uop->bytes];
    case OP_LOAD_SIGNED:
        return signed_loads[uop->bytes];
    case OP_STORE:
        return stores[uop->bytes];
    case OP_BRANCH:
        return branches[uop->test][uop->b == REG_IMM];
    case OP_JUMP:
        return run_exit;
    case OP_JUMP_REG:
        return run_jump_reg;
    case ACTION_CALL:
        return run_call;
    case ACTION_KEEP_OPERANDS:
        return run_keep_operands;
    default:
        return operators[uop->op][uop->b == REG_IMM];
    }
}

const Code *engine_compile(Sim *sim, const Block *block)
{
    g_autoptr(GArray) actions = optimize_block(sim, block);
    sim->translations.bytes += actions->len * sizeof(Code);
    Code *code = ARENA_NEW(sim->translations.arena, Code, actions->len);
    for (guint i = 0; i < actions->len; i++) {
        const Action *action = &g_array_index(actions, Action, i);
        const Uop *uop = &action->uop;
        code[i] = (Code){
            .run = handler_of(action),
            .dst = action_has_result(action) ? uop->dst : action->detail,
            .a = uop->a,
            .b = uop->b,
            .c = uop->op == OP_SELECT || uop->op == OP_PURE ? uop->c : action->number,
            .imm = uop->imm,
        };
    }
    return code;
}
