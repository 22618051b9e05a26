#include "isa/catalog.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "isa/rv32/rv32.h"
#include "isa/thumb/select.h"

static const Isa *select_rv32(Arena *arena, const char *name, const char *target,
                              const Image *image, Diag *diag)
{
    const ImageInfo *info = image_info(image);
    const char *unknown = NULL;
    const Isa *isa = rv32_isa(arena, name, &unknown);
    if (isa == NULL) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 },
                 "use rv32i or rv32e with any of m, a, c, zicsr, zifencei, zmmul, zba, zbb, zbs, "
                 "zbkb, zcb and zcmp",
                 "target '%s' has the instruction set '%s', and '%s' is not supported", target,
                 name, unknown);
        return NULL;
    }
    /* Such code is full of F and D, and some of D's compressed forms would pass for Zcmp. */
    if (info->flags & EF_RISCV_FLOAT_ABI) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ info->path, 0 },
                 "rebuild it with -mabi=ilp32 and an -march without f and d",
                 "the program is built for hardware floating point, and target '%s' lacks F and D",
                 target);
        return NULL;
    }
    if (!(info->flags & EF_RISCV_RVE))
        return isa;
    /* The calling convention is the program's, whatever registers the core has. */
    Isa *embedded = ARENA_COPY(arena, Isa, isa, 1);
    embedded->abi = rv32_isa(arena, "rv32e", &unknown)->abi;
    return embedded;
}

typedef struct {
    const char *prefix; /* of an ISA string */
    const char *title;
    const char *example; /* a built-in target */
    const char *widest;  /* ISA string */
    const Isa *(*select)(Arena *arena, const char *name, const char *target, const Image *image,
                         Diag *diag);
} Family;

static const Family families[] = {
    [IMAGE_RISCV] = { "rv32", "RISC-V", "ibex", "rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb_zcb_zcmp",
                      select_rv32 },
    [IMAGE_ARM] = { "arm", "Arm", "cortex-m4", "armv7e-m+fp", thumb_select },
};

const Isa *isa_select(Arena *arena, const char *name, const char *target, const Image *image,
                      Diag *diag)
{
    const ImageInfo *info = image_info(image);
    const Family *built_for = &families[info->machine];
    for (const Family *family = families; family < families + G_N_ELEMENTS(families); family++) {
        if (g_ascii_strncasecmp(name, family->prefix, strlen(family->prefix)) != 0)
            continue;
        if (family == built_for)
            return family->select(arena, name, target, image, diag);
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ info->path, 0 },
                 arena_printf(arena, "choose a target such as %s; `cyclebound targets` lists them",
                              built_for->example),
                 "the program is built for %s, but target '%s' is %s", built_for->title, target,
                 family->title);
        return NULL;
    }
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 }, "name a 32-bit RISC-V or Arm Cortex-M set",
             "target '%s' has the unknown instruction set '%s'", target, name);
    return NULL;
}

const Isa *isa_select_widest(Arena *arena, const Image *image, Diag *diag)
{
    const Family *family = &families[image_info(image)->machine];
    return family->select(arena, family->widest, family->example, image, diag);
}

const char *isa_explain(Arena *arena, const Isa *isa, const Insn *insn, DecodeStatus status)
{
    if (status == DECODE_TRUNCATED)
        return "there is no code here";
    if (status == DECODE_INVALID)
        return arena_printf(arena, "0x%0*" PRIx32 " is not an instruction", 2 * insn->bytes,
                            insn->encoding);
    g_autoptr(GString) text = g_string_new(NULL);
    isa->disassemble(insn, text);
    return arena_printf(arena, "the target (%s) lacks `%s`, which is in %s", isa->name, text->str,
                        isa->extension_of(insn));
}

const uint8_t *isa_call_stub(const Image *image, size_t *size)
{
    static const uint8_t rv32[] = { 0xe7, 0x00, 0x03, 0x00, 0x13, 0, 0, 0 }; /* jalr t1; nop */
    static const uint8_t thumb[] = { 0xe0, 0x47, 0x00, 0xbf };               /* blx r12; nop */
    const bool arm = image_info(image)->machine == IMAGE_ARM;
    *size = arm ? sizeof thumb : sizeof rv32;
    return arm ? thumb : rv32;
}
