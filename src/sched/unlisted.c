/* What the ELF shows of the code that the system file leaves out, on which the result rests too. */
#include "image/source.h"
#include "isa/thumb/vectors.h"
#include "sched/job.h"
#include "sched/masks.h"
#include "span/pass.h"

enum { MAX_NAMES = 8 };

static const char *list_names(const Checker *checker, const GArray *addresses)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(addresses->len, MAX_NAMES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               image_address_name(checker->image, checker->arena,
                                                  g_array_index(addresses, uint32_t, i)));
    if (addresses->len > MAX_NAMES)
        g_string_append_printf(text, " and %u more", addresses->len - MAX_NAMES);
    return arena_strdup(checker->arena, text->str);
}

/* A default handler that only spins is never meant to run. */
static void note_handlers(Checker *checker)
{
    g_autoptr(Arena) scratch = arena_new();
    Cfg *cfg = cfg_new(scratch, checker->image, checker->result->request.isa);
    GArray *unlisted = arena_array(scratch, sizeof(uint32_t));
    const bool has_tick = checker->system->scheduler.tick_cost.amount != 0;
    size_t count = 0;
    const VectorHandler *handlers = vectors_handlers(scratch, checker->image, &count);
    for (const VectorHandler *handler = handlers; handler < handlers + count; handler++) {
        bool listed =
            handler->number < VECTOR_SYSTICK || (handler->number == VECTOR_SYSTICK && has_tick);
        EACH_JOB (job, checker)
            listed |= job->task->bound ? job->task->address == handler->address
                                       : job->spec->line != SYSTEM_NONE &&
                                             job->spec->line + VECTOR_IRQ_0 == handler->number;
        if (listed || !cfg_function(cfg, handler->address)->blocks[0].can_return)
            continue;
        diag_add(checker->diag, DIAG_WARNING, image_diag_place(checker->image, handler->address),
                 "add it as an <interrupt>, unless it is never enabled",
                 "%s, the handler of %s, is not in the system file",
                 image_address_name(checker->image, scratch, handler->address), handler->name);
        g_array_append_vals(unlisted, &handler->address, 1);
    }
    if (unlisted->len > 0)
        checker_assume(checker, "unlisted-handlers",
                       arena_printf(checker->arena,
                                    "These handlers of the vector table never run: %s.",
                                    list_names(checker, unlisted)));
}

static GHashTable *analyzed_instructions(Arena *arena, const Checker *checker)
{
    GHashTable *addresses = arena_hash_table(arena, NULL, NULL);
    EACH_JOB (job, checker) {
        const FlowResult *flow = job_flow(job);
        for (size_t n = 0; flow && n < flow->node_count; n++)
            for (uint32_t i = 0; i < flow->nodes[n].block->insn_count; i++)
                g_hash_table_add(addresses,
                                 GUINT_TO_POINTER(flow->nodes[n].block->insns[i].address));
    }
    return addresses;
}

static void note_masking(Checker *checker)
{
    g_autoptr(Arena) scratch = arena_new();
    GHashTable *analyzed = analyzed_instructions(scratch, checker);
    const GArray *functions = pass_functions(scratch, checker->image);
    GArray *masking = arena_array(scratch, sizeof(uint32_t));
    for (guint f = 0; f < functions->len; f++) {
        g_autoptr(Arena) decoded = arena_new();
        const uint32_t address = g_array_index(functions, uint32_t, f);
        const GArray *code =
            pass_decode_function(decoded, checker->image, checker->result->request.isa, address);
        bool masks = false;
        for (const Insn *insn = (Insn *)code->data; insn < (Insn *)code->data + code->len; insn++)
            masks |= masks_written_by(insn, checker->image) &&
                     !g_hash_table_contains(analyzed, GUINT_TO_POINTER(insn->address));
        if (masks)
            g_array_append_val(masking, address);
    }
    if (masking->len == 0)
        return;
    const char *names = list_names(checker, masking);
    checker_assume(
        checker, "unlisted-masking",
        arena_printf(checker->arena,
                     "The code that changes the interrupt masks, and is not analyzed, is in: %s.",
                     names));
    if (!checker->system->scheduler.masked_given)
        diag_add(checker->diag, DIAG_WARNING, checker->system->scheduler.place,
                 "list it as <background>, or give its longest masked stretch after start-up as\n"
                 "<scheduler masked=\"...\"/>, which may be 0",
                 "code that is not analyzed may mask interrupts, in %s", names);
}

static void note_kernel(const Checker *checker)
{
    bool has_tasks = false;
    EACH_TASK (job, checker)
        has_tasks |= job->spec->kind == TASK_PERIODIC;
    if (has_tasks && !checker->system->scheduler.switch_given)
        diag_add(checker->diag, DIAG_WARNING, checker->system->scheduler.place,
                 "give the kernel's or the main loop's time as <scheduler switch=\"...\"/>",
                 "a switch to or from a task is taken to cost nothing");
}

void unlisted_note(Checker *checker)
{
    note_handlers(checker);
    note_masking(checker);
    note_kernel(checker);
}
