#include "isa/thumb/select.h"

#include "isa/thumb/thumb.h"

/* Values of Tag_CPU_arch and Tag_FP_arch. */
enum { ARCH_V7 = 10, ARCH_V7E_M = 13, ARCH_V8_M_BASE = 16, ARCH_V8_M_MAIN, FP_V5 = 7 };

/* What the program is built for, if that is nothing that we model. */
static const char *foreign_machine(const Image *image)
{
    const ImageInfo *info = image_info(image);
    const ImageArmAttributes *arm = &info->arm;
    if (arm->profile == 'A' || arm->profile == 'R')
        return arm->profile == 'A' ? "a Cortex-A core" : "a Cortex-R core";
    if (image_content_at(image, info->entry_point) == IMAGE_CONTENT_A32)
        return "the A32 instruction set, which no Cortex-M core runs";
    if (arm->cpu_arch != 0 && arm->cpu_arch < ARCH_V7)
        return "a classic Arm core (ARM7 to ARM11)";
    if (arm->cpu_arch == ARCH_V8_M_BASE)
        return "ARMv8-M Baseline (Cortex-M23)";
    if (arm->cpu_arch == ARCH_V8_M_MAIN)
        return "ARMv8-M Mainline (Cortex-M33 or M35P)";
    if (arm->cpu_arch > ARCH_V7E_M)
        return "ARMv8.1-M (Cortex-M52, M55 or M85)";
    if (arm->fp_arch >= FP_V5 ||
        (arm->cpu_name != NULL && g_ascii_strcasecmp(arm->cpu_name, "cortex-m7") == 0))
        return "Cortex-M7";
    return NULL;
}

const Isa *thumb_select(Arena *arena, const char *name, const char *target, const Image *image,
                        Diag *diag)
{
    uint32_t extensions = 0;
    if (!thumb_parse_name(name, &extensions)) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 },
                 "use armv6-m, armv7-m, armv7e-m or armv7e-m+fp",
                 "target '%s' has the instruction set '%s', which is not supported", target, name);
        return NULL;
    }
    const char *foreign = foreign_machine(image);
    if (foreign != NULL) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ image_info(image)->path, 0 },
                 "only Cortex-M0, M0+, M3 and M4 are modelled, and their timing does not bound "
                 "another core's; if the chip has one of them, build with its -mcpu and -mthumb",
                 "the program is built for %s", foreign);
        return NULL;
    }
    return thumb_isa(arena, extensions);
}
