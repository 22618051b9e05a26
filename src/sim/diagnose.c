/* What to tell the user when a run goes wrong. */
#include <inttypes.h>
#include <stdarg.h>

#include "image/source.h"
#include "isa/catalog.h"
#include "sim/machine.h"

enum { MAX_WARNINGS = 20, MAX_FRAMES_SHOWN = 16 };

void sim_warn(Sim *sim, const char *remedy, const char *cause_format, ...)
{
    if (sim->warning_count > MAX_WARNINGS)
        return;
    if (sim->warning_count++ == MAX_WARNINGS) {
        diag_add(sim->diag, DIAG_NOTE, (DiagPlace){ 0 }, NULL,
                 "further warnings of this run are left out");
        return;
    }
    va_list arguments;
    va_start(arguments, cause_format);
    g_autofree char *cause = g_strdup_vprintf(cause_format, arguments);
    va_end(arguments);
    diag_add(sim->diag, DIAG_WARNING, image_diag_place(sim->config.image, sim->machine.pc), remedy,
             "%s", cause);
}

void machine_fail(Sim *sim, Fault fault)
{
    static const char *const texts[][2] = {
        [FAULT_FETCH] = { "jump to", ", where there is no code" },
        [FAULT_LOAD] = { "load from", ", where there is no memory" },
        [FAULT_STORE] = { "store to", ", where there is no writable memory" },
        [FAULT_MISALIGNED_FETCH] = { "misaligned jump to", "" },
        [FAULT_MISALIGNED_LOAD] = { "misaligned load from", "" },
        [FAULT_MISALIGNED_STORE] = { "misaligned store to", "" },
    };
    if (fault.kind != FAULT_INSTRUCTION && fault.kind != FAULT_BREAKPOINT) {
        sim_fail(sim, "%s 0x%08" PRIx32 "%s", texts[fault.kind][0], fault.address,
                 texts[fault.kind][1]);
        return;
    }
    const Isa *isa = sim->config.isa;
    Insn insn;
    const DecodeStatus status = block_decode(sim, sim->machine.pc, sim->machine.mode, &insn);
    if (status != DECODE_OK) {
        sim_fail(sim, "%s", isa_explain(sim->translations.arena, isa, &insn, status));
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    isa->disassemble(&insn, text);
    sim_fail(sim, "`%s` traps", text->str);
}

static void append_frame(GString *text, Arena *arena, const Image *image, uint32_t address)
{
    g_string_append_printf(text, "%s", image_address_name(image, arena, address));
    const SourcePosition position = image_position_at(image, address);
    if (position.file != NULL && position.line != 0)
        g_string_append_printf(text, " (%s:%" PRIu32 ")", position.file->name, position.line);
}

static void append_call_stack(GString *text, Arena *arena, const Sim *sim)
{
    const CallStack *calls = &sim->machine.calls;
    g_string_append(text, "in ");
    append_frame(text, arena, sim->config.image, sim->machine.pc);
    for (uint32_t i = 0; i < MIN(calls->depth, MAX_FRAMES_SHOWN); i++) {
        const Frame *frame = callstack_frame(calls, i);
        g_string_append(text, frame->return_address == FRAME_EXCEPTION
                                  ? "\nhandling an exception at "
                                  : "\ncalled from ");
        append_frame(text, arena, sim->config.image, frame->site);
    }
    if (calls->depth > MAX_FRAMES_SHOWN)
        g_string_append(text, "\nand so on");
}

void sim_diagnose(Sim *sim, SimOutcome outcome, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = sim->config.image;
    const uint32_t pc = sim->machine.pc;
    if (outcome.end == SIM_EXITED && outcome.exit_status != 0)
        diag_add(diag, DIAG_CHECK_FAILED, (DiagPlace){ image_info(image)->path, 0 }, NULL,
                 "the program exited with status %" PRId32, outcome.exit_status);
    if (outcome.end != SIM_LIMIT && outcome.end != SIM_FAULTED && outcome.end != SIM_STUCK)
        return;

    g_autoptr(GString) remedy = g_string_new(NULL);
    append_call_stack(remedy, arena, sim);
    if (outcome.end == SIM_LIMIT)
        g_string_append(remedy, "\nif it needs longer, raise --max-cycles");
    if (outcome.end == SIM_STUCK)
        g_string_append(remedy, "\na program exits by a store to tohost, by ecall 93 or by "
                                "semihosting; --stimulus raises interrupts");
    diag_add(diag, DIAG_CHECK_FAILED, image_diag_place(image, pc), remedy->str,
             "%s (pc 0x%08" PRIx32 ", cycle %" PRIu64 ")",
             outcome.end == SIM_LIMIT ? "the run reached its limit of cycles" : outcome.cause, pc,
             sim->machine.cycles);
}
