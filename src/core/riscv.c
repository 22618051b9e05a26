#include "core/riscv.h"

uint32_t riscv_require_isa(const Core *core, uint32_t extensions, Arena *arena, Diag *diag)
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
    return isa != NULL ? isa->extensions : 0;
}

static int32_t waits_of(const RegionTiming *timing, uint32_t bytes, bool store)
{
    return (int32_t)region_transfer_cycles(timing, bytes, store) - 1;
}

static int32_t longest_wait(const RegionTiming *timing)
{
    return MAX(waits_of(timing, 4, false), waits_of(timing, 4, true));
}

void riscv_require_plain_memory(const Core *core, bool code_waits, Diag *diag)
{
    core_refuse_caches(core, diag);
    core_refuse_predictor(core, diag);
    for (size_t i = 0; i < core->target->region_count; i++) {
        const Region *region = &core->target->regions[i];
        const RegionTiming *timing = region_timing(core->target, region);
        const bool device = region->kind == REGION_DEVICE;
        const char *what = NULL;
        if (longest_wait(timing) > RISCV_MAX_WAITS || timing->unsure_waits > RISCV_MAX_UNSURE_WAITS)
            what = "over 63 wait states a word, or over 31 unsure ones";
        else if (!device && timing->unsure_waits > 0)
            what = "unsure wait states outside a device";
        else if (!device && !code_waits && longest_wait(timing) > 0)
            what = "wait states or narrow memory outside a device";
        if (what != NULL)
            core_refuse(core, diag, region->place, "%s (%s)", what, region->name);
    }
}

int32_t riscv_data_waits(const Step *step, bool store)
{
    const RegionTiming *timing = step_ask_region(step, 0);
    return waits_of(timing, insn_access(step->insn, 0)->bytes, store) +
           (int32_t)step_ask_unsure_waits(step, timing);
}

int32_t riscv_fetch_waits(const Core *core, uint32_t address)
{
    const Region *region = target_region_at(core->target, address);
    if (region == NULL || region->kind == REGION_DEVICE)
        return 0;
    return waits_of(region_timing(core->target, region), 4, false);
}

int32_t riscv_longest_data_wait(const Core *core)
{
    int32_t longest = 0;
    for (uint32_t i = 0; i < core->target->region_class_count; i++) {
        const RegionTiming *timing = &core->target->region_classes[i];
        longest = MAX(longest, longest_wait(timing) + (int32_t)timing->unsure_waits);
    }
    return longest;
}

int32_t riscv_longest_fetch_wait(const Core *core)
{
    int32_t longest = 0;
    for (size_t i = 0; i < core->target->region_count; i++)
        longest = MAX(longest, riscv_fetch_waits(core, core->target->regions[i].first));
    return longest;
}

uint32_t riscv_shift_amount(const Insn *insn, uint32_t b)
{
    if (insn->timing_class != CLASS_SHIFT)
        return 0;
    return (insn_has_timed_operands(insn) ? b : rv32_operands(insn).imm) % 32;
}

AnswerSet riscv_shift_classes(const Core *core, const Insn *insn, Range a G_GNUC_UNUSED, Range b)
{
    const Range amounts = range_apply(OP_AND, b, range_constant(31));
    AnswerSet classes = 0;
    for (uint32_t amount = 0; amount < 32; amount++)
        if (range_contains(amounts, amount))
            classes |= BIT(core_operand_class(core, insn, 0, amount));
    return classes;
}

bool riscv_is_measured(const Core *core G_GNUC_UNUSED, const Insn *insn)
{
    return insn->timing_class != CLASS_SYSTEM || insn->opcode == RV32_MRET;
}

void riscv_spend_unmeasured(const Step *step)
{
    enum { MARGIN_CYCLES = 4 };
    if (!riscv_is_measured(step->core, step->insn))
        step_spend(step, CAUSE_FLOW, step_ask_extremes(step, 0, 0, MARGIN_CYCLES));
}

static RegSet set_of(Reg reg)
{
    return reg < REG_ARCH_COUNT ? REG_BIT(reg) : 0;
}

static RiscvPart access_part(const Insn *insn, uint32_t access)
{
    const Uop *uop = insn_access(insn, access);
    const bool store = uop->op == OP_STORE;
    const RegSet data = store ? set_of(uop->b) : 0;
    return (RiscvPart){
        .reads = set_of(uop->a) | data,
        .stored = data & ~set_of(uop->a),
        .timing_class = store ? CLASS_STORE : CLASS_LOAD,
        .result = riscv_register(set_of(uop->dst)),
        .access = (uint8_t)access,
    };
}

static RiscvPart move_part(Reg to, Reg from)
{
    return (RiscvPart){ .timing_class = CLASS_ALU, .reads = set_of(from), .result = to };
}

static size_t stack_parts(const Insn *insn, bool from_top, RiscvPart *parts)
{
    size_t count = 0;
    for (uint32_t i = 0; i < insn->access_count; i++)
        parts[count++] = access_part(insn, from_top ? insn->access_count - 1 - i : i);
    if (from_top)
        parts[count++] = move_part(RV32_SP, RV32_SP);
    if (insn->opcode == RV32_CM_POPRETZ)
        parts[count++] = move_part(RV32_A0, REG_ZERO);
    if (insn->control == CONTROL_RETURN)
        parts[count++] = (RiscvPart){ .timing_class = CLASS_JUMP_REG, .reads = set_of(RV32_RA) };
    if (!from_top)
        parts[count++] = move_part(RV32_SP, RV32_SP);
    return count;
}

size_t riscv_parts(const Insn *insn, bool from_top, RiscvPart parts[RISCV_MAX_PARTS])
{
    if (insn->timing_class == CLASS_LOAD_MULTIPLE || insn->timing_class == CLASS_STORE_MULTIPLE)
        return stack_parts(insn, from_top, parts);
    if (insn->opcode == RV32_CM_MVSA01 || insn->opcode == RV32_CM_MVA01S) {
        const Rv32Operands saved = rv32_operands(insn);
        const bool to_saved = insn->opcode == RV32_CM_MVSA01;
        parts[0] = to_saved ? move_part(saved.rs1, RV32_A0) : move_part(RV32_A0, saved.rs1);
        parts[1] = to_saved ? move_part(saved.rs2, RV32_A1) : move_part(RV32_A1, saved.rs2);
        return 2;
    }
    if (insn->timing_class == CLASS_STORE)
        parts[0] = access_part(insn, 0);
    else
        parts[0] = (RiscvPart){ .reads = insn->reads,
                                .timing_class = insn->timing_class,
                                .result = riscv_register(insn->writes) };
    return 1;
}

bool riscv_looks_long(const Step *step, uint32_t address)
{
    uint16_t halfword = 0;
    if (step->code->read(step->code->context, address, &halfword))
        return halfword % 4 == 3;
    return step_ask_uncertain(step, 0, 0, 1);
}
