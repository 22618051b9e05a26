#include "core/riscv.h"

void riscv_require_isa(const Core *core, uint32_t extensions, Arena *arena, Diag *diag)
{
    const Target *target = core->target;
    const char *unknown = NULL;
    const Isa *isa = rv32_isa(arena, target->isa, &unknown);
    if (isa == NULL)
        diag_add(diag, DIAG_BAD_INPUT, target->core_place,
                 "give core.isa a value such as rv32imc_zicsr",
                 "'%s' is not supported in the instruction set '%s'", unknown, target->isa);
    else if ((isa->extensions & ~extensions) != 0)
        diag_add(diag, DIAG_BAD_INPUT, target->core_place,
                 "leave out the extensions that it lacks, or extend generic-rv32",
                 "the model of %s cannot time all of %s", core->model->name, target->isa);
}

bool riscv_looks_long(const Step *step, uint32_t address)
{
    uint16_t halfword = 0;
    if (step->code->read(step->code->context, address, &halfword))
        return halfword % 4 == 3;
    return step_ask_uncertain(step, 0, 0, 1);
}
