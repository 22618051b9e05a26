/* The interpreter: one instruction at a time, straight from its micro-operations. */
#include "sim/machine.h"

typedef struct {
    const Insn *insn;
    uint32_t access_count;
    uint32_t exit, next_pc;
} Progress;

void sim_branch(Sim *sim, uint32_t address)
{
    sim->branched = true;
    sim->branch_target = address;
}

void sim_raise(Sim *sim, Fault fault)
{
    sim->raised = true;
    sim->fault = fault;
}

static bool is_abandoned(const Sim *sim)
{
    return sim->raised || sim->outcome.end == SIM_FAULTED;
}

static uint32_t access_memory(Sim *sim, Progress *progress, const Uop *uop)
{
    const uint32_t *registers = sim->machine.registers;
    const uint32_t address = registers[uop->a] + uop->imm;
    const bool store = uop->op == OP_STORE;
    uint32_t value = 0;
    if (store) {
        value = registers[uop->b] & UINT32_MAX >> (32 - 8 * uop->bytes);
        bus_store(sim, progress->insn, address, uop->bytes, value);
    } else {
        value = bus_load(sim, progress->insn, address, uop->bytes);
    }
    sim->accesses[FIRST_SLOT + progress->access_count] = (DataAccess){ address, uop->bytes };
    sim->accessed[progress->access_count++] =
        (SimAccess){ address, uop->bytes, value, store, false };
    return uop->op == OP_LOAD_SIGNED ? op_apply(OP_SEXT, value, 8U * uop->bytes) : value;
}

static void take(Progress *progress, uint32_t address)
{
    progress->exit = EXIT_TAKEN;
    progress->next_pc = address;
}

/* False if the instruction goes no further. */
static bool interpret(Sim *sim, Progress *progress, const Uop *uop)
{
    uint32_t *registers = sim->machine.registers;
    const uint32_t a = registers[uop->a];
    const uint32_t b = uop->b == REG_IMM ? uop->imm : registers[uop->b];
    uint32_t result = 0;
    switch (uop->op) {
    case OP_SELECT:
        result = registers[uop->c] ? a : b;
        break;
    case OP_PURE:
        result = sim->config.isa->pure(uop->imm, a, b, registers[uop->c]);
        break;
    case OP_LOAD:
    case OP_LOAD_SIGNED:
    case OP_STORE:
        result = access_memory(sim, progress, uop);
        break;
    case OP_SYSTEM:
        machine_call_system(sim);
        result = sim->system->request(sim, sim->system_state, progress->insn, uop->imm, a, b);
        break;
    case OP_GUARD:
        progress->exit = op_apply(uop->test, a, b) ? EXIT_NEXT : EXIT_SKIPPED;
        return progress->exit == EXIT_NEXT;
    case OP_BRANCH:
        if (op_apply(uop->test, a, b))
            take(progress, uop->imm);
        break;
    case OP_JUMP:
        take(progress, uop->imm);
        break;
    case OP_JUMP_REG:
        take(progress, (a + uop->imm) & ~UINT32_C(1));
        break;
    default:
        result = op_apply(uop->op, a, b);
    }
    if (is_abandoned(sim))
        return false;
    registers[uop->dst] = result;
    return true;
}

static void deliver(Sim *sim, Fault fault)
{
    machine_call_system(sim);
    if (!sim->system->fault(sim, sim->system_state, fault) && sim->outcome.end != SIM_FAULTED)
        machine_fail(sim, fault);
}

static void miss_instruction(Sim *sim)
{
    const uint32_t pc = sim->machine.pc;
    Insn insn;
    machine_call_system(sim);
    if (sim_intercepts(sim, pc) && sim->system->leave(sim, sim->system_state))
        return;
    if (pc % sim->config.isa->code_align != 0)
        deliver(sim, (Fault){ FAULT_MISALIGNED_FETCH, pc });
    else if (block_decode(sim, pc, sim->machine.mode, &insn) == DECODE_TRUNCATED)
        deliver(sim, (Fault){ FAULT_FETCH, pc });
    else
        deliver(sim, (Fault){ FAULT_INSTRUCTION, insn.encoding });
}

static void track_calls(CallStack *calls, const Insn *insn, uint32_t next_pc)
{
    const Uop *transfer = insn_transfer(insn);
    if (insn_is_call(insn))
        callstack_push(calls, insn->address, insn_end(insn));
    if (transfer != NULL && transfer->op == OP_JUMP_REG)
        callstack_pop(calls, next_pc, callstack_reach(insn));
}

static void retire(Sim *sim, const Progress *progress)
{
    if (progress->exit == EXIT_TAKEN)
        track_calls(&sim->machine.calls, progress->insn, progress->next_pc);
    /* A request may have changed the core's state, and with it the node. */
    Node *node = machine_node(sim, BLOCK_SINGLE);
    Path *path = timing_resolve(sim, node, progress->exit, progress->next_pc);
    machine_charge(sim, path);
    machine_arrive(sim, path);
    observers_ran(sim, path);
    if (path->exit->observers != 0)
        observers_retired(sim, path, progress->access_count);
    if (sim->stored_to_watch)
        observers_stored(sim, progress->access_count);
}

void machine_step(Sim *sim, uint32_t first_uop)
{
    const Block *block = machine_node(sim, BLOCK_SINGLE)->block;
    if (block->insn_count == 0) {
        machine_detach(sim);
        miss_instruction(sim);
        return;
    }
    const Insn *insn = &block->insns[0].insn;
    Progress progress = { .insn = insn, .exit = EXIT_NEXT, .next_pc = insn_end(insn) };
    sim->raised = sim->branched = sim->stored_to_watch = false;
    for (size_t i = 0; first_uop == 0 && i < G_N_ELEMENTS(insn->timed_operands); i++)
        sim->operands[0][i] = sim->machine.registers[insn->timed_operands[i]];
    for (uint32_t i = 0; i < first_uop; i++)
        if (uop_is_access(&insn->uops[i]))
            sim->accessed[progress.access_count++] = (SimAccess){ 0 };

    for (uint32_t i = first_uop; i < insn->uop_count && interpret(sim, &progress, &insn->uops[i]);)
        i++;
    if (sim->branched)
        take(&progress, sim->branch_target);
    if (sim->raised)
        deliver(sim, sim->fault);
    else if (sim->outcome.end != SIM_FAULTED)
        retire(sim, &progress);
}
