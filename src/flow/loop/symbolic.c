#include "flow/loop/symbolic.h"

enum {
    MAX_SLOTS = 24,
    MAX_TABLE_ENTRIES = 256,
    MAX_CALL_DEPTH = 3,
    MAX_CALLEE_INSNS = 100,
    MAX_FORMULA_SIZE = 40000,
};

typedef struct {
    uint32_t offset; /* from the first sp, and below it */
    Word value;
} Slot;

/* Some of the runs that reach a place. No run is on two Paths at once. */
typedef struct {
    Word taken; /* 1 on those runs, and 0 on others */
    Word registers[REG_COUNT];
    bool exposed; /* an address on the stack may have been given away, so there are no slots */
    uint32_t slot_count;
    Slot slots[MAX_SLOTS];
} Path;

struct Symbolic {
    Arena *arena;
    Formula *formula;
    Cfg *cfg;
    const Image *image;
    const Isa *isa;
    const MemoryMap *map;
    Word first_sp;
    Path path; /* at the start of the next function */
};

/* One activation of a function. */
typedef struct {
    Symbolic *s;
    const CfgFunction *function;
    Path **pending;
    uint32_t depth;

    uint32_t stop_block; /* runs end behind it, in `result` */
    const CfgLoop *unwound;
    bool *guesses;
    Word return_address; /* if not WORD_FALSE, the runs that go there end in `result` */
    Path *result;
    bool lost; /* a callee's run may have gone where its graph does not show */
} Run;

static Word apply(const Symbolic *s, Op op, Word a, Word b)
{
    return formula_apply(s->formula, op, a, b);
}

static Word constant(const Symbolic *s, uint32_t value)
{
    return formula_constant(s->formula, value);
}

static Word any_truth(const Symbolic *s)
{
    return apply(s, OP_NE, formula_unknown(s->formula), WORD_FALSE);
}

/* ---- Paths ---- */

static void expose(Path *path)
{
    path->exposed = true;
    path->slot_count = 0;
}

static void forget(const Symbolic *s, Path *path, RegSet registers)
{
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (registers & REG_BIT(reg))
            path->registers[reg] =
                s->isa->abi.flags & REG_BIT(reg) ? any_truth(s) : formula_unknown(s->formula);
}

static const Slot *find_slot(const Path *path, uint32_t offset)
{
    for (const Slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
        if (slot->offset == offset)
            return slot;
    return NULL;
}

/* Gives `path` the contents of `other` wherever `condition` holds. */
static void blend(const Symbolic *s, Path *path, Word condition, const Path *other)
{
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        path->registers[reg] =
            formula_select(s->formula, condition, other->registers[reg], path->registers[reg]);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < path->slot_count; i++) {
        const Slot *twin = find_slot(other, path->slots[i].offset);
        if (twin)
            path->slots[kept++] = (Slot){
                twin->offset,
                formula_select(s->formula, condition, twin->value, path->slots[i].value),
            };
    }
    path->slot_count = kept;
    path->exposed |= other->exposed;
}

static void merge(const Symbolic *s, Path **into, const Path *path)
{
    if (path->taken == WORD_FALSE)
        return;
    if (!*into) {
        *into = ARENA_COPY(s->arena, Path, path, 1);
        return;
    }
    blend(s, *into, path->taken, path);
    (*into)->taken = apply(s, OP_OR, (*into)->taken, path->taken);
}

/* Moves the runs on which `condition` holds to the result. */
static Path split_off(const Symbolic *s, Path *path, Word condition)
{
    Path part = *path;
    part.taken = apply(s, OP_AND, path->taken, condition);
    path->taken = apply(s, OP_AND, path->taken, apply(s, OP_XOR, condition, WORD_TRUE));
    return part;
}

/* ---- Memory ---- */

static bool is_slot(const Symbolic *s, Word address, const Uop *uop, uint32_t *offset)
{
    return formula_base(s->formula, address, offset) == s->first_sp && uop->bytes == 4 &&
           (int32_t)*offset < 0 && *offset % 4 == 0;
}

static bool is_constant(const Symbolic *s, uint32_t address, const Uop *uop)
{
    return memory_map_kind(s->map, address, address + uop->bytes - 1) == MEMORY_CONSTANT;
}

/* The constant in an address may be that of a table of bytes. Returns a power of two, or 0. */
static uint32_t count_entries(const Symbolic *s, Word index, uint32_t table, const Uop *uop)
{
    if (index == WORD_FALSE)
        return is_constant(s, table, uop);
    uint32_t entries = 0;
    while (uop->bytes == 1 && table >= MAX_TABLE_ENTRIES && entries < MAX_TABLE_ENTRIES &&
           image_content_at(s->image, table + entries) != IMAGE_CONTENT_CODE &&
           is_constant(s, table + entries, uop))
        entries++;
    return entries ? 1U << (g_bit_storage(entries) - 1) : 0;
}

/* Halves the table by each bit of the index in turn, so that runs of equal entries cost nothing. */
static Word look_up(const Symbolic *s, Word index, uint32_t table, uint32_t entries, const Uop *uop)
{
    if (entries == 1)
        return constant(s, memory_map_read(s->map, table, uop->bytes, uop->op == OP_LOAD_SIGNED));
    uint32_t half = entries / 2;
    Word upper = look_up(s, index, table + half, half, uop);
    Word lower = look_up(s, index, table, half, uop);
    return formula_select(s->formula, apply(s, OP_AND, index, constant(s, half)), upper, lower);
}

static Word load(const Symbolic *s, const Path *path, Word address, const Uop *uop)
{
    uint32_t offset = 0;
    const Slot *slot = is_slot(s, address, uop, &offset) ? find_slot(path, offset) : NULL;
    if (slot)
        return slot->value;
    const bool is_signed = uop->op == OP_LOAD_SIGNED;
    Word value = formula_unknown(s->formula);
    if (uop->bytes < 4)
        value = is_signed ? apply(s, OP_SEXT, value, constant(s, 8U * uop->bytes))
                          : apply(s, OP_AND, value, constant(s, word_mask(8U * uop->bytes)));
    Word index = formula_base(s->formula, address, &offset);
    uint32_t entries = count_entries(s, index, offset, uop);
    if (entries == 0)
        return value;
    return formula_select(s->formula, apply(s, OP_LTU, index, constant(s, entries)),
                          look_up(s, index, offset, entries, uop), value);
}

static void store(const Symbolic *s, Path *path, Word address, const Uop *uop)
{
    uint32_t offset = 0;
    if (path->exposed || !is_slot(s, address, uop, &offset)) {
        expose(path);
        return;
    }
    const Slot *slot = find_slot(path, offset);
    if (slot || path->slot_count < MAX_SLOTS)
        path->slots[slot ? slot - path->slots : path->slot_count++] =
            (Slot){ offset, path->registers[uop->b] };
}

/* ---- Instructions ---- */

static void run_uop(const Symbolic *s, Path *path, const Uop *uop)
{
    Word *registers = path->registers;
    Word a = registers[uop->a];
    Word b = uop->b == REG_IMM ? constant(s, uop->imm) : registers[uop->b];
    if (uop->op < OP_OPERATOR_COUNT)
        registers[uop->dst] = apply(s, uop->op, a, b);
    else if (uop->op == OP_SELECT)
        registers[uop->dst] = formula_select(s->formula, registers[uop->c], a, b);
    else if (uop->op == OP_STORE)
        store(s, path, apply(s, OP_ADD, a, constant(s, uop->imm)), uop);
    else if (uop_is_access(uop))
        registers[uop->dst] = load(s, path, apply(s, OP_ADD, a, constant(s, uop->imm)), uop);
    else
        registers[uop->dst] = formula_unknown(s->formula);
    if (uop->op == OP_SYSTEM)
        expose(path);
}

/* Returns the condition under which it transfers control, and sets `*target` to where. */
static Word run_insn(const Symbolic *s, Path *path, const Insn *insn, Word *target)
{
    Word runs = WORD_TRUE;
    Word transfers = WORD_FALSE;
    Path skipped;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        Word a = path->registers[uop->a];
        if (uop->op == OP_GUARD) {
            runs = apply(s, uop->test, a, path->registers[uop->b]);
            skipped = *path;
        } else if (uop->op >= OP_BRANCH) {
            transfers =
                uop->op == OP_BRANCH ? apply(s, uop->test, a, path->registers[uop->b]) : WORD_TRUE;
            *target =
                apply(s, OP_ADD, uop->op == OP_JUMP_REG ? a : WORD_FALSE, constant(s, uop->imm));
        } else {
            run_uop(s, path, uop);
        }
    }
    if (runs != WORD_TRUE)
        blend(s, path, apply(s, OP_XOR, runs, WORD_TRUE), &skipped);
    return apply(s, OP_AND, runs, transfers);
}

/* ---- Blocks and functions ---- */

static void run_blocks(Run *run, uint32_t first, uint32_t end, const CfgLoop *around);

static Run start_run(Symbolic *s, const CfgFunction *function, const Path *path)
{
    Run run = { s, function, ARENA_NEW(s->arena, Path *, function->block_count),
                .stop_block = CFG_NONE };
    merge(s, &run.pending[0], path);
    return run;
}

/* Runs a small callee, if it plainly returns to `*target`. Any other may do anything. */
static void pass_call(const Run *run, const CfgBlock *block, Path *path, Word *target)
{
    Symbolic *s = run->s;
    const CfgFunction *callee = block->end == BLOCK_CALL && block->callee != CFG_NONE
                                    ? cfg_function(s->cfg, block->callee)
                                    : NULL;
    if (callee && callee->insn_count <= MAX_CALLEE_INSNS && run->depth < MAX_CALL_DEPTH) {
        Run inner = start_run(s, callee, path);
        inner.depth = run->depth + 1;
        inner.return_address = *target = constant(s, insn_end(cfg_last_insn(block)));
        run_blocks(&inner, 0, callee->block_count, NULL);
        if (inner.result && !inner.lost) {
            *path = *inner.result;
            return;
        }
    }
    forget(s, path, ~(RegSet)0);
    expose(path);
    *target = formula_unknown(s->formula);
}

/* Only an unwound loop's back edges are followed: any other's first pass stands for them all. */
static void send(Run *run, uint32_t from, uint32_t to, const Path *path)
{
    if (to > from || (run->unwound && to == run->unwound->header))
        merge(run->s, &run->pending[to], path);
}

static bool is_inner_branch(const Run *run, const CfgBlock *block)
{
    return block->end == BLOCK_PLAIN && block->successor_count == 2 &&
           cfg_loop_holds(run->unwound, block->successors[0].block) &&
           cfg_loop_holds(run->unwound, block->successors[1].block);
}

static void run_block(Run *run, uint32_t index)
{
    const Symbolic *s = run->s;
    const CfgBlock *block = &run->function->blocks[index];
    Path *path = g_steal_pointer(&run->pending[index]);
    Word transfers = WORD_FALSE;
    Word target = WORD_FALSE;
    for (uint32_t i = 0; i < block->insn_count; i++)
        transfers = run_insn(s, path, &block->insns[i], &target);
    if (run->guesses && is_inner_branch(run, block)) {
        transfers = any_truth(s);
        *run->guesses = true;
    }
    Path jumped = split_off(s, path, transfers);
    if (index == run->stop_block) {
        merge(s, &run->result, &jumped);
        return;
    }
    if (block->end == BLOCK_CALL)
        pass_call(run, block, &jumped, &target);
    else if (block->end == BLOCK_SERVICE)
        pass_call(run, block, path, &target);
    target = apply(s, OP_AND, target, constant(s, ~1U));

    if (run->return_address != WORD_FALSE && block->end != BLOCK_PLAIN) {
        if (block->end == BLOCK_JUMP_REG && target == run->return_address) {
            merge(s, &run->result, &jumped);
            jumped.taken = WORD_FALSE;
        } else {
            run->lost |= block->end != BLOCK_CALL ||
                         target != constant(s, insn_end(cfg_last_insn(block))) ||
                         block->successor_count == 0;
        }
    }
    for (uint32_t e = 0; e < block->successor_count; e++) {
        const CfgEdge *edge = &block->successors[e];
        Path part = *path;
        if (edge->taken) {
            Word address = constant(s, run->function->blocks[edge->block].address);
            part =
                split_off(s, &jumped,
                          block->end == BLOCK_PLAIN ? WORD_TRUE : apply(s, OP_EQ, target, address));
        }
        send(run, index, edge->block, &part);
    }
}

/* Makes the paths at a loop's header stand for those at the start of any pass. */
static void generalize(Run *run, const CfgLoop *loop)
{
    const Symbolic *s = run->s;
    Path **header = &run->pending[loop->header];
    RegSet changed = 0;
    bool exposes = false;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &run->function->blocks[b];
        if (b > loop->header && run->pending[b]) {
            Path part = split_off(s, run->pending[b], any_truth(s));
            merge(s, header, &part);
        }
        if (block->end == BLOCK_CALL || block->end == BLOCK_SERVICE) {
            changed = ~(RegSet)0;
            exposes = true;
        }
        for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
            changed |= insn->writes;
            for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
                exposes |= uop->op == OP_STORE || uop->op == OP_SYSTEM;
        }
    }
    if (*header)
        forget(s, *header, changed);
    if (*header && exposes)
        expose(*header);
}

static bool has_room(const Symbolic *s)
{
    return formula_size(s->formula) < MAX_FORMULA_SIZE;
}

/* Runs the blocks from `first` up to but not including `end`, once. */
static void run_blocks(Run *run, uint32_t first, uint32_t end, const CfgLoop *around)
{
    const CfgFunction *function = run->function;
    for (uint32_t b = first; b < end && has_room(run->s); b++) {
        uint32_t index = function->blocks[b].loop;
        const CfgLoop *loop = index == CFG_NONE ? NULL : &function->loops[index];
        if (loop && loop != around && loop->header == b)
            generalize(run, loop);
        if (run->pending[b])
            run_block(run, b);
    }
}

Symbolic *symbolic_new(Arena *arena, Formula *formula, Cfg *cfg, const Machine *machine)
{
    const Isa *isa = machine->isa;
    Symbolic *s = ARENA_NEW(arena, Symbolic, 1);
    *s = (Symbolic){
        arena, formula, cfg, machine->image, isa, machine->map, .path = { .taken = WORD_TRUE }
    };
    forget(s, &s->path, ~(RegSet)0);
    s->first_sp = s->path.registers[isa->abi.sp];
    return s;
}

bool symbolic_run_to_call(Symbolic *s, const CfgFunction *function, uint32_t site)
{
    Run run = start_run(s, function, &s->path);
    for (uint32_t b = 0; b < function->block_count; b++) {
        const CfgBlock *block = &function->blocks[b];
        if (block->insn_count == 0 || cfg_last_insn(block)->address != site)
            continue;
        if (run.stop_block != CFG_NONE)
            return false;
        run.stop_block = b;
    }
    if (run.stop_block != CFG_NONE)
        run_blocks(&run, 0, run.stop_block + 1, NULL);
    if (run.result)
        s->path = *run.result;
    return run.result && has_room(s);
}

uint32_t symbolic_unwind(Symbolic *s, const CfgFunction *function, const CfgLoop *loop,
                         Word *rounds, uint32_t count, bool *guesses)
{
    Run run = start_run(s, function, &s->path);
    run_blocks(&run, 0, loop->header, NULL);
    run.unwound = loop;
    run.guesses = guesses;
    for (uint32_t n = 0; n < count; n++) {
        run_blocks(&run, loop->header, loop->end, loop);
        if (!has_room(s))
            return n;
        const Path *back = run.pending[loop->header];
        rounds[n] = back ? back->taken : WORD_FALSE;
    }
    return count;
}
