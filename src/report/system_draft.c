#include "report/system_draft.h"

#include <inttypes.h>
#include <string.h>

#include "cfg/cfg.h"
#include "image/place.h"
#include "isa/thumb/thumb.h"
#include "isa/thumb/vectors.h"
#include "report/findings.h"
#include "span/pass.h"

static bool knows_priority_bits(const Target *target, const Isa *isa)
{
    for (size_t i = 0; i < target->parameter_count; i++)
        if (g_ascii_strcasecmp(target->parameters[i].name, "priority-bits") == 0)
            return true;
    return !(isa->extensions & THUMB_V7);
}

static void write_vector_table(FILE *out, Arena *arena, const Image *image, const Isa *isa)
{
    Cfg *cfg = cfg_new(arena, image, isa);
    size_t count = 0;
    const VectorHandler *handlers = vectors_handlers(arena, image, &count);
    for (const VectorHandler *handler = handlers; handler < handlers + count; handler++) {
        const bool is_interrupt =
            handler->number >= VECTOR_SYSTICK || handler->number == VECTOR_NMI;
        if (!cfg_function(cfg, handler->address)->blocks[0].can_return)
            continue;
        if (!is_interrupt) {
            if (handler->number >= VECTOR_SVCALL)
                fprintf(out,
                        "  <!-- %s has a handler. If it switches tasks, its time goes in the "
                        "scheduler's switch. -->\n",
                        handler->name);
            continue;
        }
        fprintf(out, "  <interrupt name=\"%s\" entry=\"%s\"", handler->name,
                xml_text(arena, image_unique_name(image, arena, handler->address)));
        if (handler->number >= VECTOR_IRQ_0)
            fprintf(out, " line=\"%" PRIu32 "\"", handler->number - VECTOR_IRQ_0);
        fprintf(out, " priority=\"%s\" period=\"?\"/>\n",
                handler->number == VECTOR_NMI ? "-2" : "?");
    }
}

static void write_trap_handlers(FILE *out, Arena *arena, const Image *image, const Isa *isa)
{
    fputs("  <!-- If one of these calls the handlers of several interrupts, list those in its "
          "place, and name it in\n"
          "       <interrupts dispatcher=\"...\"/>. -->\n",
          out);
    const GArray *functions = pass_functions(arena, image);
    for (guint f = 0; f < functions->len; f++) {
        const uint32_t address = g_array_index(functions, uint32_t, f);
        g_autoptr(Arena) scratch = arena_new();
        const GArray *code = pass_decode_function(scratch, image, isa, address);
        bool returns_from_trap = false;
        for (guint i = 0; i < code->len; i++)
            returns_from_trap |= g_array_index(code, Insn, i).control == CONTROL_RETURN_FROM_TRAP;
        if (returns_from_trap)
            fprintf(out, "  <interrupt entry=\"%s\" priority=\"?\" period=\"?\"/>\n",
                    xml_text(arena, image_unique_name(image, arena, address)));
    }
}

void report_system_draft(FILE *out, const char *elf, const TargetRequest *request,
                         const Target *target, const Image *image, const Isa *isa)
{
    g_autoptr(Arena) arena = arena_new();
    const bool is_arm = image_info(image)->machine == IMAGE_ARM;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<!-- Replace each ?, and remove the interrupts that are never enabled. A period is "
            "the least time between\n"
            "     two requests, and is the deadline too unless one is given. The lower priority is "
            "the more urgent. -->\n"
            "<system version=\"1\" elf=\"%s\" target=\"%s\"",
            xml_text(arena, elf), xml_text(arena, request->name));
    if (request->clock || target->clock_hz == 0)
        fprintf(out, " clock=\"%s\"", request->clock ? xml_text(arena, request->clock) : "?");
    fputs(">\n", out);
    for (const char *const *setting = request->settings; *setting; setting++) {
        g_auto(GStrv) halves = g_strsplit(*setting, "=", 2);
        fprintf(out, "  <set key=\"%s\" value=\"%s\"/>\n", xml_text(arena, halves[0]),
                xml_text(arena, halves[1]));
    }
    if (target->chip_masters && target->master_count == 0)
        fputs("  <!-- One for each DMA channel or other core that runs; if none does, "
              "<master name=\"none\"/>. -->\n"
              "  <master name=\"dma\" uses=\"?\" cycles=\"?\" writes=\"?\"/>\n",
              out);
    if (is_arm && !knows_priority_bits(target, isa))
        fputs("  <interrupts priority-bits=\"?\"/>\n", out);
    (is_arm ? write_vector_table : write_trap_handlers)(out, arena, image, isa);
    fputs("\n  <!-- As needed:\n"
          "  <task name=\"control\" entry=\"control_step\" priority=\"1\" period=\"1ms\" "
          "stack=\"1K\"/>\n"
          "  <scheduler switch=\"200cycles\" masked=\"100cycles\"/>\n"
          "  <main-stack size=\"2K\" reserved=\"64\"/>\n"
          "  <annotations file=\"firmware.ffx\"/>\n"
          "  -->\n</system>\n",
          out);
}
