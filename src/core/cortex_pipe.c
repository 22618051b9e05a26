#include "core/cortex_pipe.h"

/* ---- Time ---- */

void pipe_tick(Pipe *pipe, uint32_t cycles)
{
    for (uint32_t i = 0; i < cycles; i++)
        fetch_tick(&pipe->fetch);
    pipe->after.draining = (uint16_t)(pipe->after.draining - MIN(pipe->after.draining, cycles));
    pipe->after.dividing = (uint8_t)(pipe->after.dividing - MIN(pipe->after.dividing, cycles));
}

/* Returns how many of the cycles are still to be paid for. */
static uint32_t take_credit(Pipe *pipe, uint32_t cycles)
{
    const uint32_t covered = MIN(pipe->credit, cycles);
    pipe->credit -= covered;
    return cycles - covered;
}

void pipe_pay(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    step_spend(pipe->step, cause, take_credit(pipe, cycles));
}

void pipe_stall(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    pipe_tick(pipe, cycles);
    pipe_pay(pipe, cause, cycles);
}

void pipe_allow(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    cortex_spend_range(pipe->step, cause, (CortexRange){ 0, 0, cycles });
}

void pipe_pay_in_doubt(Pipe *pipe, CycleCause cause, uint32_t cycles, uint32_t doubt)
{
    const uint32_t owed = take_credit(pipe, cycles);
    cortex_spend_range(pipe->step, cause, (CortexRange){ owed - MIN(owed, doubt), owed, owed });
}

/* The cases in which silicon has been seen to take a cycle less than the rules. */
static bool may_be_quicker(const Pipe *pipe)
{
    const Insn *insn = pipe->insn;
    return fetch_uses_system_bus(insn->address) ||
           (pipe->step->skipped && insn->access_count > 0) ||
           (!pipe_is_m4(pipe) && pipe_follows_multiply(pipe) &&
            (pipe->step->taken || pipe->operation == THUMB_MLA)) ||
           (pipe->operation == THUMB_BLX && (insn->reads & REG_BIT(THUMB_LR))) ||
           pipe->operation == THUMB_VLDR || pipe->operation == THUMB_VSTR; /* unmeasured */
}

/* Executes for `cycles`, and leaves the last `overlap` of them for the next step to run. */
static void execute(Pipe *pipe, CycleCause cause, uint32_t cycles, uint32_t overlap)
{
    pipe_tick(pipe, cycles - overlap);
    pipe_pay(pipe, cause, cycles - 1);
    pipe_pay_in_doubt(pipe, CAUSE_ISSUE, 1, may_be_quicker(pipe));
    pipe->after.paid = (uint8_t)overlap;
}

/* ---- Memory ---- */

/* Waits until the bus and the memory are free, and starts the first transfer. */
static void begin_transfers(Pipe *pipe)
{
    if (pipe->after.draining > 0)
        step_count(pipe->step, CORE_EVENT_STORE_QUEUE_FULL);
    pipe_stall(pipe, CAUSE_DATA, pipe->after.draining);
    if (!fetch_shares_memory(&pipe->fetch, pipe->data.timing))
        return;
    uint32_t blocked = 0;
    for (; fetch_blocks_data(&pipe->fetch); blocked++)
        pipe_tick(pipe, 1);
    pipe_pay_in_doubt(pipe, CAUSE_DATA, blocked, blocked);
    fetch_yield(&pipe->fetch, &pipe->data);
}

static uint32_t transfer_cycles(const Pipe *pipe)
{
    return pipe->data.transfers + pipe->data.waits;
}

static void store(Pipe *pipe)
{
    const bool indexed = (pipe->insn->opcode & THUMB_REGISTER_OFFSET) != 0;
    const uint32_t last_waits = pipe->data.waits / pipe->data.transfers;
    const uint32_t cycles = transfer_cycles(pipe) - last_waits + indexed;
    execute(pipe, CAUSE_DATA, cycles, indexed ? 2 : 1);
    pipe->after.draining = (uint16_t)(last_waits > 0 ? last_waits + 1 : 0);
    pipe->after.after = indexed ? AFTER_INDEXED_STORE : AFTER_STORE;
}

static void access_memory(Pipe *pipe)
{
    const ThumbOperation operation = pipe->operation;
    if (pipe->before.after == AFTER_STORE && !pipe->waited && !cortex_stores(pipe->insn))
        pipe_stall(pipe, CAUSE_DATA, 1);
    begin_transfers(pipe);
    pipe->after.bus = (uint8_t)pipe->data.timing->bus;
    if (operation == THUMB_STR) {
        store(pipe);
    } else if (pipe_loads_once(pipe)) {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe), 2);
        pipe->after.after = AFTER_LOAD;
    } else if (pipe->step->taken) {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe) + (operation == THUMB_TB), 0);
    } else {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe), 1);
    }
}

/* ---- Arithmetic ---- */

static void compute_float(Pipe *pipe)
{
    enum { DIVIDE_CYCLES = 14 };
    const ThumbOperation operation = pipe->operation;
    const bool accumulates = operation == THUMB_VMLA || operation == THUMB_VFMA;
    execute(pipe, CAUSE_UNIT, accumulates ? 3 : operation == THUMB_VMOV_PAIR ? 2 : 1, 1);
    if (operation == THUMB_VDIV || operation == THUMB_VSQRT)
        pipe->after.dividing = DIVIDE_CYCLES;
    if (operation >= THUMB_VADD && operation != THUMB_VDIV && operation != THUMB_VSQRT)
        pipe->after.float_results = (uint32_t)(pipe->insn->writes >> THUMB_S0);
    pipe_allow(pipe, CAUSE_UNIT, operation >= THUMB_VMOV_CORE && operation <= THUMB_VMSR);
}

/* Special operands may end a division early. An addend is read a cycle later than a factor. */
static void await_fpu(Pipe *pipe)
{
    const uint32_t dividing = pipe->after.dividing;
    pipe_tick(pipe, dividing);
    cortex_spend_range(pipe->step, CAUSE_UNIT, (CortexRange){ 0, dividing, dividing });

    const uint32_t awaited = (uint32_t)(pipe->insn->reads >> THUMB_S0) & pipe->before.float_results;
    const bool accumulates = pipe->operation == THUMB_VMLA || pipe->operation == THUMB_VFMA;
    if (accumulates && awaited == pipe->insn->writes >> THUMB_S0)
        pipe_allow(pipe, CAUSE_INTERLOCK, 1);
    else
        pipe_stall(pipe, CAUSE_INTERLOCK, awaited != 0);
}

/* The M3's long multiplies end early by rules that are known only roughly. */
static void multiply(Pipe *pipe)
{
    enum { FASTEST_LONG = 3 };
    uint32_t cycles = 1;
    if (!pipe_is_m4(pipe) && pipe->insn->timing_class == CLASS_MULTIPLY_HIGH) {
        const uint32_t extra = step_ask_operands(pipe->step) - FASTEST_LONG;
        pipe_tick(pipe, extra);
        pipe_pay_in_doubt(pipe, CAUSE_UNIT, extra, 2);
        cycles = FASTEST_LONG;
    } else if (!pipe_is_m4(pipe) && pipe->operation == THUMB_MLA) {
        cycles = 2;
    }
    execute(pipe, CAUSE_UNIT, cycles, 1);
    pipe->after.after = cycles > 1                       ? AFTER_SLOW_MULTIPLY
                        : pipe->operation >= THUMB_UMAAL ? AFTER_DSP_MULTIPLY
                                                         : AFTER_MULTIPLY;
}

/* The likeliest reason that the M4 is slower than its manual on dense multiplies: a product of the
 * DSP extension reaches anything but the multiplier a cycle late. Any other product may too. */
static void await_product(Pipe *pipe)
{
    const InsnClass kind = pipe->insn->timing_class;
    if (!pipe_is_m4(pipe) || !pipe_follows_multiply(pipe) || pipe->waited ||
        !(pipe->insn->reads & pipe->before.results))
        return;
    if (kind == CLASS_MULTIPLY || kind == CLASS_MULTIPLY_HIGH)
        return;
    const uint32_t typical = pipe->before.after == AFTER_DSP_MULTIPLY;
    cortex_spend_range(pipe->step, CAUSE_INTERLOCK, (CortexRange){ 0, typical, 1 });
}

static void compute(Pipe *pipe)
{
    const Insn *insn = pipe->insn;
    switch (pipe->step->skipped ? CLASS_ALU : insn->timing_class) {
    case CLASS_MULTIPLY:
    case CLASS_MULTIPLY_HIGH:
        multiply(pipe);
        break;
    case CLASS_DIVIDE:
        execute(pipe, CAUSE_UNIT, step_ask_operands(pipe->step), 1);
        break;
    case CLASS_FLOAT:
        compute_float(pipe);
        break;
    case CLASS_FENCE:
        pipe_stall(pipe, CAUSE_DATA, pipe->after.draining);
        execute(pipe, CAUSE_UNIT, 1, 1);
        cortex_spend_range(pipe->step, CAUSE_UNIT, (CortexRange){ 0, 1, 3 });
        break;
    case CLASS_SYSTEM_REGISTER:
    case CLASS_SYSTEM:
        execute(pipe, CAUSE_UNIT, 1, 1);
        pipe_allow(pipe, CAUSE_UNIT, insn->control == CONTROL_SERVICE ? 3 : 1);
        break;
    default: /* A sum comes too late in its cycle to be fetched from. */
        execute(pipe, CAUSE_FLOW, 1U + (pipe->operation == THUMB_ADD && pipe->step->taken), 1);
    }
}

void pipe_execute(Pipe *pipe)
{
    if (pipe->operation >= THUMB_VLDR)
        await_fpu(pipe);
    await_product(pipe);
    if (pipe->data.timing != NULL)
        access_memory(pipe);
    else
        compute(pipe);
}
