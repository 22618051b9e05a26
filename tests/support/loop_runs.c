#include "support/loop_runs.h"

#include <unicorn/unicorn.h>

#include "isa/catalog.h"
#include "support/snippet.h"
#include "support/test.h"

enum { RAM_START = 0x20000000, MEMORY_BYTES = 4 << 20, END_ADDRESS = MEMORY_BYTES - 4 };

typedef struct {
    const CfgFunction *function;
    uint32_t block;
    uint32_t return_address;
    uint64_t *back_edges; /* by loop, since it was entered */
} Frame;

typedef struct {
    Arena *arena;
    Cfg *cfg;
    GArray *frames;
    GHashTable *runs; /* by CfgLoop */
    bool leaving;     /* the last instruction ended its block */
    bool learnt;      /* a jump went somewhere new, so the run must be made again */
} Counter;

static Frame *top(const Counter *counter)
{
    return &g_array_index(counter->frames, Frame, counter->frames->len - 1);
}

static void enter_block(Counter *counter, uint32_t block)
{
    Frame *frame = top(counter);
    const CfgFunction *function = frame->function;
    for (uint32_t l = function->blocks[block].loop; l != CFG_NONE; l = function->loops[l].parent) {
        const CfgLoop *loop = &function->loops[l];
        if (!cfg_loop_holds(loop, frame->block))
            frame->back_edges[l] = 0;
        else if (block == loop->header)
            frame->back_edges[l]++;
        else
            continue;
        LoopRun *run = g_hash_table_lookup(counter->runs, loop);
        if (!run) {
            run = ARENA_COPY(counter->arena, LoopRun, &((LoopRun){ function, loop, 0 }), 1);
            g_hash_table_insert(counter->runs, (CfgLoop *)loop, run);
        }
        run->most = MAX(run->most, frame->back_edges[l]);
    }
    frame->block = block;
}

static void call(Counter *counter, uint32_t address, uint32_t return_address)
{
    const CfgFunction *function = cfg_function(counter->cfg, address);
    const Frame frame = { function, CFG_NONE, return_address,
                          g_new0(uint64_t, function->loop_count) };
    g_array_append_val(counter->frames, frame);
    enter_block(counter, 0);
}

static void leave(Counter *counter)
{
    g_free(top(counter)->back_edges);
    g_array_set_size(counter->frames, counter->frames->len - 1);
}

static bool take_edge(Counter *counter, uint32_t address)
{
    const Frame *frame = top(counter);
    const CfgBlock *block = &frame->function->blocks[frame->block];
    for (uint32_t i = 0; i < block->successor_count; i++) {
        if (frame->function->blocks[block->successors[i].block].address == address) {
            enter_block(counter, block->successors[i].block);
            return true;
        }
    }
    return false;
}

static void go_to(Counter *counter, uint32_t address)
{
    const Frame frame = *top(counter);
    const CfgBlock *block = &frame.function->blocks[frame.block];
    const Insn *last = cfg_last_insn(block);
    if (block->end == BLOCK_CALL && !(last->guarded && address == insn_end(last))) {
        call(counter, address, insn_end(last));
    } else if (block->end == BLOCK_JUMP_REG && address == frame.return_address) {
        leave(counter);
        take_edge(counter, address);
    } else if (take_edge(counter, address)) {
        return;
    } else if (block->end == BLOCK_TAIL_CALL) {
        leave(counter);
        call(counter, address, frame.return_address);
    } else {
        assert_true(cfg_add_target(counter->cfg, last->address, address));
        cfg_forget(counter->cfg, frame.function->address);
        counter->learnt = true;
    }
}

static void on_instruction(uc_engine *engine, uint64_t address, uint32_t size G_GNUC_UNUSED,
                           void *data)
{
    Counter *counter = data;
    const CfgBlock *block = &top(counter)->function->blocks[top(counter)->block];
    /* Unicorn is silent about an instruction that an IT block skips. */
    if (!counter->learnt &&
        (counter->leaving || address < block->address || address > cfg_last_insn(block)->address))
        go_to(counter, (uint32_t)address);
    block = &top(counter)->function->blocks[top(counter)->block];
    counter->leaving = address == cfg_last_insn(block)->address;
    if (counter->learnt)
        uc_emu_stop(engine);
}

static uc_engine *boot(const Image *image)
{
    const bool arm = image_info(image)->machine == IMAGE_ARM;
    uc_engine *engine = NULL;
    assert_int_equal(uc_open(arm ? UC_ARCH_ARM : UC_ARCH_RISCV,
                             arm ? UC_MODE_THUMB | UC_MODE_MCLASS : UC_MODE_RISCV32, &engine),
                     UC_ERR_OK);
    uc_mem_map(engine, 0, MEMORY_BYTES, UC_PROT_ALL);
    uc_mem_map(engine, RAM_START, MEMORY_BYTES, UC_PROT_READ | UC_PROT_WRITE);
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (sections[i].bytes)
            uc_mem_write(engine, sections[i].address, sections[i].bytes, sections[i].size);
    const uint32_t sp = RAM_START + MEMORY_BYTES;
    const uint32_t link = END_ADDRESS | arm;
    uc_reg_write(engine, arm ? UC_ARM_REG_SP : UC_RISCV_REG_SP, &sp);
    uc_reg_write(engine, arm ? UC_ARM_REG_LR : UC_RISCV_REG_RA, &link);
    const ImageSymbol *gp = image_symbol_named(image, "__global_pointer$");
    if (gp && !arm)
        uc_reg_write(engine, UC_RISCV_REG_GP, &gp->address);
    return engine;
}

static void run_once(Counter *counter, const Image *image, size_t max_instructions)
{
    const uint32_t main_address = test_symbol(image, "main");
    uc_engine *engine = boot(image);
    uc_hook hook = 0;
    uc_hook_add(engine, &hook, UC_HOOK_CODE, G_GNUC_EXTENSION(void *) on_instruction, counter, 1,
                0);
    g_hash_table_remove_all(counter->runs);
    counter->leaving = counter->learnt = false;
    call(counter, main_address, END_ADDRESS);
    const bool thumb = image_info(image)->machine == IMAGE_ARM;
    assert_int_equal(uc_emu_start(engine, main_address | thumb, END_ADDRESS, 0, max_instructions),
                     UC_ERR_OK);
    uc_close(engine);
    while (counter->frames->len > 0)
        leave(counter);
}

const Isa *test_isa(Arena *arena, const Image *image)
{
    const Isa *isa = isa_select_widest(arena, image, diag_new(arena));
    assert_non_null(isa);
    return isa;
}

static gint by_header(gconstpointer left, gconstpointer right)
{
    const LoopRun *a = left;
    const LoopRun *b = right;
    const uint32_t first = a->function->blocks[a->loop->header].address;
    const uint32_t second = b->function->blocks[b->loop->header].address;
    return (first > second) - (first < second);
}

const LoopRun *loop_runs(Arena *arena, const Image *image, size_t max_instructions, size_t *count)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    Counter counter = { arena, cfg_new(arena, image, test_isa(arena, image)), frames,
                        .runs = runs };
    do
        run_once(&counter, image, max_instructions);
    while (counter.learnt);

    GArray *sorted = g_array_new(FALSE, FALSE, sizeof(LoopRun));
    g_autoptr(GList) all = g_hash_table_get_values(runs);
    for (const GList *item = all; item; item = item->next)
        g_array_append_vals(sorted, item->data, 1);
    g_array_sort(sorted, by_header);
    return arena_take_array(arena, sorted, count);
}
