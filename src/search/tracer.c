#include "search/tracer.h"

enum { NEAR_BYTES = 4096, STACK_REACH_BYTES = 1 << 20, MAX_REREADS = 63 };

enum { CELL_MASK = (1 << 23) - 1 };

/* Where a value comes from. */
typedef struct {
    uint32_t cell : 23;  /* 1 + the input that it is, give or take a small offset; or 0 */
    uint32_t reread : 6; /* 1 + the latest of Tracer.rereads that it is made from; or 0 */
    uint32_t varies : 1;
    uint32_t of_stack : 1; /* made from sp */
    uint32_t unread : 1;   /* an argument register that has not been touched */
} Origin;

typedef struct {
    Origin origin;
    uint8_t written; /* a bit for each byte */
    bool steady;     /* it is known not to change between reads */
    uint32_t reads;
} WordOrigin;

/* A place that may have changed since the run last read or wrote it. */
typedef struct {
    uint32_t address, bytes, count;
} Reread;

struct Tracer {
    Sim *sim;
    InputSpace *space;
    SimObserver observer;
    bool learn, trusting;
    Origin registers[REG_COUNT];
    Arena *run_arena;
    GHashTable *words;
    Reread rereads[MAX_REREADS];
    uint32_t reread_count;
    Traced traced;
};

static Origin read_register(Tracer *tracer, Reg reg)
{
    if (reg == REG_IMM)
        return (Origin){ 0 };
    Origin *origin = &tracer->registers[reg];
    if (origin->unread) {
        if (tracer->learn)
            space_note_register(tracer->space, reg);
        *origin = (Origin){ .cell = (space_register_cell(tracer->space, reg) + 1) & CELL_MASK,
                            .varies = true };
    }
    return *origin;
}

static bool is_pointer(const Tracer *tracer, Origin origin)
{
    return origin.cell && space_cell(tracer->space, origin.cell - 1U)->kind == CELL_POINTER;
}

static Origin combine(Tracer *tracer, const Uop *uop)
{
    const Origin a = read_register(tracer, uop->a);
    const Origin b = read_register(tracer, uop->b);
    const Origin c = read_register(tracer, uop->c);
    Origin result = { .varies = a.varies | b.varies | c.varies,
                      .reread = MAX(MAX(a.reread, b.reread), c.reread) & MAX_REREADS,
                      .of_stack = a.of_stack | b.of_stack };
    const bool near =
        uop->b == REG_ZERO || (uop->b == REG_IMM && uop->imm + NEAR_BYTES < 2 * NEAR_BYTES);
    if (uop->op == OP_ADD && (near || is_pointer(tracer, a)))
        result.cell = a.cell;
    else if (uop->op == OP_ADD && (uop->a == REG_ZERO || is_pointer(tracer, b)))
        result.cell = b.cell;
    if (tracer->learn && uop->b == REG_IMM && (a.varies || uop->a == REG_ZERO) &&
        (uop->op < OP_SHL || uop->op > OP_ROR))
        space_note_constant(tracer->space, uop->imm);
    return result;
}

static uint8_t byte_mask(uint32_t address, uint32_t bytes)
{
    return (uint8_t)(((1U << bytes) - 1) << address % 4 & 0xf);
}

static WordOrigin *word_at(const Tracer *tracer, uint32_t address)
{
    gpointer key = GUINT_TO_POINTER(address / 4);
    WordOrigin *word = g_hash_table_lookup(tracer->words, key);
    if (!word) {
        word = ARENA_NEW(tracer->run_arena, WordOrigin, 1);
        g_hash_table_insert(tracer->words, key, word);
    }
    return word;
}

/* What Origin.reread is for this load. */
static uint32_t count_read(Tracer *tracer, const SimAccess *access)
{
    WordOrigin *word = word_at(tracer, access->address);
    word->steady = word->steady || !space_may_change(tracer->space, access->address, access->bytes);
    if (word->steady || (word->reads++ == 0 && !word->written))
        return 0;
    uint32_t index = 0;
    while (index < tracer->reread_count && tracer->rereads[index].address != access->address)
        index++;
    if (index == MAX_REREADS)
        return 0;
    tracer->reread_count = MAX(tracer->reread_count, index + 1);
    tracer->rereads[index] = (Reread){ access->address, access->bytes, word->reads };
    return index + 1;
}

/* The value decided a branch, an address or a latency. */
static void note_say(Tracer *tracer, Origin origin)
{
    tracer->traced.sensitive |= origin.varies;
    if (!origin.reread)
        return;
    const Reread *reread = &tracer->rereads[origin.reread - 1];
    space_note_reread(tracer->space, reread->address, reread->bytes, reread->count);
}

static bool is_in_frames(const Tracer *tracer, const SimStep *step, uint32_t address)
{
    return step->sp <= address && address < tracer->space->stage->place.sp;
}

static Origin load(Tracer *tracer, const SimStep *step, const SimAccess *access, Origin base)
{
    InputSpace *space = tracer->space;
    const WordOrigin *word =
        g_hash_table_lookup(tracer->words, GUINT_TO_POINTER(access->address / 4));
    const uint8_t mask = byte_mask(access->address, access->bytes);
    Origin result = word ? word->origin : (Origin){ 0 };
    uint32_t object = 0;
    const uint32_t below_sp = space->stage->place.sp - 1 - access->address;
    if ((!word || (word->written & mask) != mask) &&
        !(base.of_stack && below_sp < STACK_REACH_BYTES)) {
        if (tracer->learn && !tracer->traced.stray)
            space_note_load(space, access->address, access->bytes, step->insn->address,
                            !base.varies || tracer->trusting);
        const uint32_t cell = space_memory_cell(space, access->address, &object);
        result.cell = (cell + 1) & CELL_MASK;
        result.varies |= object != SPACE_NONE;
    }
    const bool is_meant = !base.varies || tracer->trusting ||
                          space_memory_cell(space, access->address, &object) != SPACE_NONE;
    /* Values are fed to an address, and a local's may later hold a return address. */
    const bool is_local = base.of_stack || is_in_frames(tracer, step, access->address);
    const uint32_t reread = tracer->learn && !is_local && is_meant ? count_read(tracer, access) : 0;
    if (reread)
        result.reread = reread & MAX_REREADS;
    result.varies |= base.varies || reread;
    return result;
}

static void store(Tracer *tracer, const SimStep *step, const SimAccess *access, Origin base,
                  Origin value)
{
    const InputSpace *space = tracer->space;
    const ImageSection *section =
        base.varies ? image_section_at(space->image, access->address) : NULL;
    const bool in_frames = is_in_frames(tracer, step, access->address);
    tracer->traced.stray |=
        (section && !section->writable) || (in_frames && base.varies && !base.of_stack);
    WordOrigin *word = word_at(tracer, access->address);
    word->written |= byte_mask(access->address, access->bytes);
    word->origin = access->bytes == 4 ? value
                                      : (Origin){ .varies = value.varies | word->origin.varies,
                                                  .reread = value.reread };
}

/* The value was used as an address. */
static void follow(Tracer *tracer, Origin base, uint32_t address, CellKind kind)
{
    note_say(tracer, base);
    if (base.cell && tracer->learn)
        space_note_pointer(tracer->space, base.cell - 1U, kind);
    if (is_pointer(tracer, base) && address < NEAR_BYTES) {
        const ImageSymbol *symbol = image_symbol_at(tracer->space->image, address);
        tracer->traced.stray |= !symbol || symbol->kind != SYMBOL_OBJECT || symbol->address == 0;
    }
}

static void decide(Tracer *tracer, const Uop *uop)
{
    const Origin a = read_register(tracer, uop->a);
    const Origin b = read_register(tracer, uop->b);
    note_say(tracer, a);
    note_say(tracer, b);
    if (tracer->learn && a.varies != b.varies && uop->b != REG_IMM)
        space_note_constant(tracer->space, sim_registers(tracer->sim)[a.varies ? uop->b : uop->a]);
}

static Origin reach_memory(Tracer *tracer, const SimStep *step, const Uop *uop,
                           const SimAccess *access)
{
    const Origin base = read_register(tracer, uop->a);
    follow(tracer, base, access->address, CELL_POINTER);
    if (!access->store)
        return load(tracer, step, access, base);
    /* A push keeps sp aligned with whichever register is at hand. */
    const bool is_padding = base.of_stack && uop->b != REG_IMM &&
                            tracer->registers[uop->b].unread &&
                            (step->insn->reads & REG_BIT(tracer->space->isa->abi.link)) &&
                            space_lacks_argument(tracer->space, uop->b);
    store(tracer, step, access, base, is_padding ? (Origin){ 0 } : read_register(tracer, uop->b));
    return (Origin){ 0 };
}

static void retired(void *context, const SimStep *step)
{
    Tracer *tracer = context;
    const Insn *insn = step->insn;
    for (size_t i = 0; i < step->answer_count; i++)
        for (size_t n = 0; step->answers[i].question.kind == ASK_OPERANDS && n < 2; n++)
            note_say(tracer, read_register(tracer, insn->timed_operands[n]));
    /* On another input it may not be skipped, and then no new branch shows that it ran. */
    for (RegSet reads = step->skipped ? insn->reads : 0; reads; reads &= reads - 1)
        read_register(tracer, (Reg)__builtin_ctzll(reads));
    const SimAccess *access = step->accesses;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op == OP_GUARD || uop->op == OP_BRANCH)
            decide(tracer, uop);
        else if (uop->op == OP_JUMP_REG)
            follow(tracer, read_register(tracer, uop->a), UINT32_MAX, CELL_CODE_POINTER);
        else if (uop_is_access(uop))
            tracer->registers[uop->dst] = reach_memory(tracer, step, uop, access++);
        else if (uop->op != OP_JUMP)
            tracer->registers[uop->dst] = combine(tracer, uop);
        if (uop->op == OP_GUARD && step->skipped)
            break;
    }
    /* It may have been restored from a frame pointer whose origin was lost. */
    tracer->registers[tracer->space->isa->abi.sp].of_stack = true;
}

Tracer *tracer_new(Arena *arena, const SimConfig *config, InputSpace *space)
{
    Tracer *tracer = ARENA_NEW(arena, Tracer, 1);
    tracer->sim = stage_quiet_sim(arena, config);
    tracer->space = space;
    tracer->observer = (SimObserver){ .context = tracer, .detailed = true, .retired = retired };
    sim_add_observer(tracer->sim, &tracer->observer);
    return tracer;
}

Traced tracer_run(Tracer *tracer, const uint8_t *genome, uint64_t max_cycles, bool learn)
{
    g_autoptr(Arena) arena = arena_new();
    const InputSpace *space = tracer->space;
    const Abi *abi = &space->isa->abi;
    tracer->learn = learn;
    /* Whatever the program's own values lead to is memory that it means to read. */
    tracer->trusting =
        space->stage->place.call > 0 &&
        (space->base->len == 0 || memcmp(genome, space->base->data, space->base->len) == 0);
    tracer->run_arena = arena;
    tracer->words = arena_hash_table(arena, NULL, NULL);
    tracer->traced = (Traced){ 0 };
    tracer->reread_count = 0;
    for (Reg reg = 0; reg < REG_COUNT; reg++)
        tracer->registers[reg] = (Origin){
            .unread = reg < REG_ARCH_COUNT && (abi->arguments & REG_BIT(reg)),
            .of_stack = reg == abi->sp,
        };
    Patch *patches = ARENA_NEW(arena, Patch, space->objects->len);
    space_patches(space, genome, patches);
    stage_enter(tracer->sim, space->stage, patches, space->objects->len, NULL);
    const uint64_t before = sim_instructions(tracer->sim);
    sim_run(tracer->sim, count_add(sim_cycles(tracer->sim), max_cycles));
    tracer->traced.instructions = sim_instructions(tracer->sim) - before;
    return tracer->traced;
}
