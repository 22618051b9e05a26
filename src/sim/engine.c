#include "sim/engine.h"

#include "sim/machine.h"
#include "sim/optimize.h"

#define OUT_OF_LINE __attribute__((noinline))
#define IN_LINE inline __attribute__((always_inline))
/* A file of this size would otherwise exhaust the budget for inlining. */
#define FLAT __attribute__((flatten))

/* Defines do_NAME(), which goes on to `next`; then_NAME(), which goes on to whatever follows in the
 * block; and the handler run_NAME(). Putting the first two together makes a handler for a pair. */
#define HANDLER(name)                                                                              \
    static IN_LINE uint32_t do_##name(Sim *sim, const Code *op, Node *node, Handler next);         \
    static IN_LINE uint32_t then_##name(Sim *sim, const Code *op, Node *node)                      \
    {                                                                                              \
        return do_##name(sim, op, node, dispatch);                                                 \
    }                                                                                              \
    static FLAT uint32_t run_##name(Sim *sim, const Code *op, Node *node)                          \
    {                                                                                              \
        return then_##name(sim, op, node);                                                         \
    }                                                                                              \
    static IN_LINE uint32_t do_##name(Sim *sim, const Code *op, Node *node,                        \
                                      Handler next G_GNUC_UNUSED)
#define R(field) sim->machine.registers[op->field]
#define NEXT() return next(sim, op + 1, node)

static inline uint32_t dispatch(Sim *sim, const Code *op, Node *node)
{
    return op->run(sim, op, node);
}

/* ---- Leaving a block ---- */

static OUT_OF_LINE uint32_t arrive(Sim *sim, Path *path)
{
    machine_arrive(sim, path);
    observers_ran(sim, path);
    if (path->exit->observers != 0)
        observers_retired(sim, path, 0);
    const Code *code = path->observed_code;
    if (code != NULL && sim->machine.cycles < sim->horizon)
        return code->run(sim, code, path->next[BLOCK_FAST]);
    return ENGINE_DONE;
}

static IN_LINE uint32_t go_on(Sim *sim, Path *path)
{
    machine_charge(sim, path);
    const Code *code = path->code;
    if (G_LIKELY(code != NULL && sim->machine.cycles < sim->horizon))
        return code->run(sim, code, path->next[BLOCK_FAST]);
    return arrive(sim, path);
}

static OUT_OF_LINE uint32_t resolve_and_go_on(Sim *sim, uint32_t exit, Node *node, uint32_t next_pc)
{
    return go_on(sim, timing_resolve(sim, node, exit, next_pc));
}

static OUT_OF_LINE uint32_t check_and_go_on(Sim *sim, const Code *op, Node *node, Path *path)
{
    if (G_LIKELY(timing_confirm(sim, path)))
        return go_on(sim, path);
    return resolve_and_go_on(sim, op->c, node, path->next_pc);
}

/* On a Cortex-M without caches, nearly every path has these checks and no others. */
static OUT_OF_LINE uint32_t check_regions(Sim *sim, const Code *op, Node *node, Path *path)
{
    if (!path->only_regions)
        return check_and_go_on(sim, op, node, path);
    const Check *check = path->quiet;
    const Check *end = check + path->group_ends[GROUP_REGION];
    for (; check < end; check++)
        if (G_UNLIKELY(!check_in_region(check, sim->accesses)))
            return resolve_and_go_on(sim, op->c, node, path->next_pc);
    return go_on(sim, path);
}

static IN_LINE uint32_t leave(Sim *sim, const Code *op, Node *node)
{
    Path *path = node->exits[op->c];
    if (G_UNLIKELY(path == NULL))
        return resolve_and_go_on(sim, op->c, node, node->block->exits[op->c].next_pc);
    return path->needs_checks ? check_regions(sim, op, node, path) : go_on(sim, path);
}

static IN_LINE uint32_t leave_to(Sim *sim, const Code *op, Node *node, uint32_t next_pc)
{
    Path **root = &node->exits[op->c];
    Path *path = sim->translations.jump_cache[jump_cache_index(root, next_pc)];
    if (G_UNLIKELY(path == NULL || path->root != root || path->next_pc != next_pc))
        return resolve_and_go_on(sim, op->c, node, next_pc);
    return path->needs_checks ? check_regions(sim, op, node, path) : go_on(sim, path);
}

HANDLER(exit)
{
    return leave(sim, op, node);
}

/* `dst` is how far down the call stack it may return, less 1. */
HANDLER(jump_reg)
{
    const uint32_t next_pc = (R(a) + op->imm) & ~UINT32_C(1);
    callstack_pop(&sim->machine.calls, next_pc, op->dst + 1U);
    return leave_to(sim, op, node, next_pc);
}

/* `dst` is the instruction's size. */
HANDLER(call)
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
    HANDLER(name)                                                                                  \
    {                                                                                              \
        R(dst) = op_apply(OP_##name, R(a), R(b));                                                  \
        NEXT();                                                                                    \
    }                                                                                              \
    HANDLER(name##_imm)                                                                            \
    {                                                                                              \
        R(dst) = op_apply(OP_##name, R(a), op->imm);                                               \
        NEXT();                                                                                    \
    }
OPERATORS(OPERATOR_HANDLERS)

HANDLER(select)
{
    R(dst) = R(c) ? R(a) : R(b);
    NEXT();
}

HANDLER(pure)
{
    R(dst) = sim->config.isa->pure(op->imm, R(a), R(b), R(c));
    NEXT();
}

HANDLER(keep_operands)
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
        observers_ran(sim, path);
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
    return dispatch(sim, op, node);
}

static OUT_OF_LINE uint32_t store_with_care(Sim *sim, const Code *op, Node *node)
{
    const DataAccess access = sim->accesses[op->c];
    Page *page = memory_find_plain(&sim->memory, access.address, access.bytes, true);
    if (page == NULL)
        return bail_out(sim, node, op->c);
    page_write(page, access.address, access.bytes, R(b));
    return dispatch(sim, op + 1, node);
}

/* The variables next to a watched word, such as tohost, are often the busiest. */
#define GUARDED_STORE(bytes)                                                                       \
    static OUT_OF_LINE uint32_t store_guarded_##bytes(Sim *sim, const Code *op, Node *node)        \
    {                                                                                              \
        const uint32_t address = sim->accesses[op->c].address;                                     \
        Page *page = tlb_find(sim->memory.guarded_tlb, address, bytes);                            \
        if (page == NULL || page->marks != NULL || (page->watched & page_word_bit(address)))       \
            return store_with_care(sim, op, node);                                                 \
        page_write(page, address, bytes, R(b));                                                    \
        return dispatch(sim, op + 1, node);                                                        \
    }
GUARDED_STORE(1)
GUARDED_STORE(2)
GUARDED_STORE(4)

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
            return store_guarded_##bytes(sim, op, node);                                           \
        page_write(page, address, bytes, R(b));                                                    \
        NEXT();                                                                                    \
    }
STORE_HANDLER(store_8, 1)
STORE_HANDLER(store_16, 2)
STORE_HANDLER(store_32, 4)

/* ---- Choosing handlers ---- */

#define OPERATOR_ROW(name) [OP_##name] = { run_##name, run_##name##_imm },
#define BRANCH_ROW(name) [OP_##name] = { run_exit_if_##name, run_exit_if_##name##_imm },

static Handler handler_of(const Action *action)
{
    static const Handler operators[OP_OPERATOR_COUNT][2] = { OPERATORS(OPERATOR_ROW) };
    static const Handler branches[][2] = { COMPARISONS(BRANCH_ROW) };
    static const Handler loads[] = { [1] = run_load_u8, [2] = run_load_u16, [4] = run_load_32 };
    static const Handler signed_loads[] = {
        [1] = run_load_s8, [2] = run_load_s16, [4] = run_load_32
    };
    static const Handler stores[] = { [1] = run_store_8, [2] = run_store_16, [4] = run_store_32 };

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

/* An indirect jump costs more than most operations, so common ones are dispatched in pairs. */
/* clang-format off */
#define FIRSTS(X)                                                                                  \
    X(ADD) X(ADD_imm) X(SUB) X(AND) X(AND_imm) X(OR) X(XOR) X(SHL_imm) X(SHR_imm) X(SAR_imm)       \
    X(MUL) X(load_u8) X(load_s16) X(load_32) X(store_32) X(exit_if_EQ) X(exit_if_NE)               \
    X(exit_if_LT) X(exit_if_GE) X(exit_if_LTU) X(exit_if_GEU) X(exit_if_EQ_imm) X(exit_if_NE_imm)  \
    X(SUB_imm) X(LT_imm) X(EQ_imm) X(GEU) X(EQ) X(pure)
#define SECONDS(X, first)                                                                          \
    X(first, ADD) X(first, ADD_imm) X(first, SUB) X(first, AND) X(first, AND_imm) X(first, OR)     \
    X(first, XOR) X(first, SHL_imm) X(first, SHR_imm) X(first, SAR_imm) X(first, MUL)              \
    X(first, load_u8) X(first, load_s16) X(first, load_32) X(first, store_16) X(first, store_32)   \
    X(first, exit_if_EQ) X(first, exit_if_NE) X(first, exit_if_EQ_imm) X(first, exit_if_NE_imm)    \
    X(first, exit_if_LT) X(first, exit_if_GE) X(first, exit_if_LTU) X(first, exit_if_GEU)          \
    X(first, exit) X(first, jump_reg) X(first, SUB_imm) X(first, LT_imm) X(first, EQ_imm)          \
    X(first, GEU) X(first, LT) X(first, EQ) X(first, pure)
/* clang-format on */
#define PAIR_HANDLER(first, second)                                                                \
    static FLAT uint32_t run_##first##_then_##second(Sim *sim, const Code *op, Node *node)         \
    {                                                                                              \
        return do_##first(sim, op, node, then_##second);                                           \
    }
#define PAIR_HANDLERS(first) SECONDS(PAIR_HANDLER, first)
FIRSTS(PAIR_HANDLERS)

#define FIRST_CELL(first) run_##first,
#define SECOND_CELL(first, second) run_##second,
#define PAIR_CELL(first, second) run_##first##_then_##second,
#define PAIR_ROW(first) { SECONDS(PAIR_CELL, first) },

/* NULL if there is none. */
static Handler pair_of(Handler first, Handler second)
{
    static const Handler firsts[] = { FIRSTS(FIRST_CELL) };
    static const Handler seconds[] = { SECONDS(SECOND_CELL, ) };
    static const Handler pairs[][G_N_ELEMENTS(seconds)] = { FIRSTS(PAIR_ROW) };
    for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
        for (size_t j = 0; firsts[i] == first && j < G_N_ELEMENTS(seconds); j++)
            if (seconds[j] == second)
                return pairs[i][j];
    return NULL;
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
    for (guint i = 0; i + 1 < actions->len; i++) {
        const Handler pair = pair_of(code[i].run, code[i + 1].run);
        if (pair != NULL)
            code[i++].run = pair;
    }
    return code;
}
