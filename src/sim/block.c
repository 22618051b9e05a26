#include "sim/block.h"

#include "sim/engine.h"
#include "sim/machine.h"
#include "sim/rehearsal.h"

enum { FETCH_BYTES = 8 }; /* a decoder may look at the next instruction too */

DecodeStatus block_decode(Sim *sim, uint32_t address, IsaMode mode, Insn *insn)
{
    const Insn *known =
        g_hash_table_lookup(sim->translations.insns, &(Insn){ .address = address, .mode = mode });
    if (known != NULL) {
        *insn = *known;
        return DECODE_OK;
    }
    uint8_t bytes[FETCH_BYTES] = { 0 };
    uint32_t size = 0;
    for (uint16_t half = 0; size < FETCH_BYTES && memory_fetch(&sim->memory, address + size, &half);
         size += 2) {
        bytes[size] = (uint8_t)half;
        bytes[size + 1] = (uint8_t)(half >> 8);
    }
    const Isa *isa = sim->config.isa;
    const DecodeStatus status =
        isa->decode(isa, sim->translations.arena, address, bytes, size, mode, insn);
    if (status != DECODE_OK)
        return status;
    for (uint32_t offset = 0; offset < insn->bytes; offset += 2)
        memory_mark(&sim->memory, address + offset, MARK_DECODED);
    sim->translations.bytes += insn->uop_count * sizeof(Uop);
    g_hash_table_add(sim->translations.insns, TRANSLATION_COPY(sim, Insn, insn, 1));
    return DECODE_OK;
}

typedef struct {
    Sim *sim;
    BlockInsn insns[BLOCK_MAX_INSNS];
    Exit exits[BLOCK_MAX_EXITS];
    uint8_t insn_count, exit_count;
    uint32_t next_slot;
    Exit here; /* what leaving at this point would be */
    bool runs_first;
    Rehearsal rehearsal;
} Builder;

static uint8_t add_exit(Builder *builder, Exit exit)
{
    builder->exits[builder->exit_count] = exit;
    return builder->exit_count++;
}

static bool makes_request(const Insn *insn)
{
    for (size_t i = 0; i < insn->uop_count; i++)
        if (insn->uops[i].op == OP_SYSTEM)
            return true;
    return false;
}

/* Whether the block can leave from its guard as if it had not begun. */
static bool guard_comes_first(const Insn *insn)
{
    const Uop *uop = insn->uops;
    while (uop->op < OP_OPERATOR_COUNT && uop->dst >= REG_TEMP)
        uop++;
    return uop->op == OP_GUARD;
}

/* Appends the next instruction, and says whether the block may go on after it. */
static bool add_insn(Builder *builder, const Insn *insn)
{
    BlockInsn *item = &builder->insns[builder->insn_count++];
    *item = (BlockInsn){ .insn = *insn, .first_slot = (uint8_t)builder->next_slot };
    builder->next_slot += insn->access_count;
    const Guess guess = rehearse(&builder->rehearsal, insn);
    item->skipped = guess.skipped && guard_comes_first(insn) &&
                    !(builder->runs_first && builder->insn_count == 1);
    if (insn->access_count > 0 && !item->skipped)
        item->bail_exit = add_exit(builder, builder->here);

    const Exit next = {
        .next_pc = insn_end(insn),
        .insn_count = builder->insn_count,
        .next_mode = insn->next_mode,
        .observers = observers_wanting(builder->sim, insn),
    };
    Exit skipped = next;
    skipped.skipped = true;
    if (item->skipped) {
        builder->here.runs_next = true;
        item->guard_exit = add_exit(builder, builder->here);
        builder->here = skipped;
        return next.observers == 0;
    }
    if (insn->guarded)
        item->guard_exit = add_exit(builder, skipped);
    builder->here = next;
    const Uop *transfer = insn_transfer(insn);
    if (transfer == NULL)
        return next.observers == 0;

    Exit taken = next;
    taken.next_pc = transfer->imm;
    taken.next_mode = 0;
    taken.taken = true;
    taken.dynamic = transfer->op == OP_JUMP_REG;
    item->taken = transfer->op != OP_BRANCH || taken.next_pc <= insn->address || guess.taken;
    if (item->taken)
        builder->here = taken;
    if (transfer->op == OP_BRANCH)
        item->side_exit = add_exit(builder, item->taken ? next : taken);
    return next.observers == 0 && !taken.dynamic && taken.next_pc != insn->address;
}

static bool decode_next(Builder *builder, Insn *insn)
{
    const uint32_t address = builder->here.next_pc;
    return address % builder->sim->config.isa->code_align == 0 &&
           !sim_intercepts(builder->sim, address) &&
           block_decode(builder->sim, address, builder->here.next_mode, insn) == DECODE_OK;
}

static void build_fast(Builder *builder)
{
    Insn insn;
    rehearsal_start(&builder->rehearsal, &builder->sim->memory, builder->sim->machine.registers);
    while (builder->insn_count < BLOCK_MAX_INSNS && decode_next(builder, &insn) &&
           !makes_request(&insn) && builder->next_slot + insn.access_count <= SLOT_COUNT &&
           add_insn(builder, &insn))
        ;
    add_exit(builder, builder->here);
}

static void build_single(Builder *builder)
{
    Insn insn;
    if (!decode_next(builder, &insn))
        return;
    builder->insns[builder->insn_count++] = (BlockInsn){ .insn = insn, .first_slot = FIRST_SLOT };
    const uint8_t observers = observers_wanting(builder->sim, &insn);
    for (int way = EXIT_NEXT; way <= EXIT_SKIPPED; way++)
        add_exit(builder, (Exit){ .insn_count = 1,
                                  .next_mode = way == EXIT_TAKEN ? 0 : insn.next_mode,
                                  .taken = way == EXIT_TAKEN,
                                  .skipped = way == EXIT_SKIPPED,
                                  .dynamic = true,
                                  .observers = observers });
}

const Block *block_find(Sim *sim, BlockKind kind, bool runs_first)
{
    Translations *translations = &sim->translations;
    const Block key = { sim->machine.pc, sim->machine.mode, kind, .runs_first = runs_first };
    Block *block = g_hash_table_lookup(translations->blocks, &key);
    if (block != NULL)
        return block;

    Builder builder = { .sim = sim, .next_slot = FIRST_SLOT, .runs_first = runs_first };
    builder.here = (Exit){ .next_pc = key.address, .next_mode = key.mode };
    if (kind == BLOCK_FAST)
        build_fast(&builder);
    else
        build_single(&builder);

    block = TRANSLATION_COPY(sim, Block, &key, 1);
    block->insns = TRANSLATION_COPY(sim, BlockInsn, builder.insns, builder.insn_count);
    block->insn_count = builder.insn_count;
    block->exits = TRANSLATION_COPY(sim, Exit, builder.exits, builder.exit_count);
    block->exit_count = builder.exit_count;
    if (kind == BLOCK_FAST && block->insn_count > 0)
        block->code = engine_compile(sim, block);
    /* What cannot be decoded now may be code later. */
    if (kind == BLOCK_FAST || block->insn_count > 0)
        g_hash_table_add(translations->blocks, block);
    return block;
}

static guint hash_block(gconstpointer key)
{
    const Block *block = key;
    return block->address + block->kind + ((guint)block->mode << 24);
}

static gboolean blocks_equal(gconstpointer first, gconstpointer second)
{
    const Block *a = first;
    const Block *b = second;
    return a->address == b->address && a->mode == b->mode && a->kind == b->kind &&
           a->runs_first == b->runs_first;
}

static guint hash_insn(gconstpointer key)
{
    return ((const Insn *)key)->address;
}

static gboolean insns_equal(gconstpointer first, gconstpointer second)
{
    const Insn *a = first;
    const Insn *b = second;
    return a->address == b->address && a->mode == b->mode;
}

GHashTable *block_insn_table_new(void)
{
    return g_hash_table_new(hash_insn, insns_equal);
}

GHashTable *block_table_new(void)
{
    return g_hash_table_new(hash_block, blocks_equal);
}
