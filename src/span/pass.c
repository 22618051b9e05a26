#include "span/pass.h"

#include "flow/callers.h"
#include "span/leaves.h"

/* Each register holds anything, a constant, or sp at the function's entry plus a constant. */
typedef struct {
    bool reached;
    RegSet constants, from_sp;
    uint32_t values[REG_ARCH_COUNT];
} Registers;

typedef struct {
    Arena *arena;
    const BoundRequest *request;
    const CfgFunction *function; /* with a block that starts at `from`, if it reaches that */
    const GArray *code;          /* all of its symbol */
    uint32_t from;
    bool has_unknown_jump;
} Pass;

static const ImageSymbol *function_around(const Image *image, uint32_t address)
{
    const ImageSymbol *symbol = image_symbol_at(image, address);
    return symbol && symbol->kind == SYMBOL_FUNCTION ? symbol : NULL;
}

bool pass_is_possible(const Image *image, uint32_t from, uint32_t to)
{
    const ImageSymbol *function = function_around(image, from);
    return function && function == function_around(image, to);
}

GArray *pass_functions(Arena *arena, const Image *image)
{
    GArray *functions = arena_array(arena, sizeof(uint32_t));
    size_t count = 0;
    const ImageSymbol *symbols = image_symbols(image, &count);
    for (const ImageSymbol *symbol = symbols; symbol < symbols + count; symbol++) {
        const ImageSection *section = image_section_at(image, symbol->address);
        if (symbol->kind != SYMBOL_OBJECT && section && section->executable &&
            image_symbol_at(image, symbol->address) == symbol)
            g_array_append_vals(functions, &symbol->address, 1);
    }
    return functions;
}

GArray *pass_decode_function(Arena *arena, const Image *image, const Isa *isa, uint32_t address)
{
    GArray *code = arena_array(arena, sizeof(Insn));
    const ImageSymbol *symbol = image_symbol_at(image, address);
    IsaMode mode = 0;
    for (uint32_t at = address; symbol && image_section_at(image, at) &&
                                (symbol->size ? at - symbol->address < symbol->size
                                              : image_symbol_at(image, at) == symbol);) {
        Insn insn;
        const bool good = image_content_at(image, at) != IMAGE_CONTENT_DATA &&
                          cfg_decode(arena, image, isa, at, mode, &insn) == DECODE_OK;
        if (good)
            g_array_append_val(code, insn);
        mode = good ? insn.next_mode : 0;
        at += good ? insn.bytes : isa->code_align;
    }
    return code;
}

/* ---- Registers ---- */

static void forget(Registers *registers, RegSet set)
{
    registers->constants &= ~set;
    registers->from_sp &= ~set;
}

static bool read_constant(const Registers *registers, Reg reg, uint32_t imm, uint32_t *value)
{
    *value = reg == REG_IMM ? imm : reg < REG_ARCH_COUNT ? registers->values[reg] : 0;
    return reg == REG_IMM || reg == REG_ZERO ||
           (reg < REG_ARCH_COUNT && (registers->constants & REG_BIT(reg)));
}

static void run_uop(const Image *image, const Uop *uop, Registers *registers)
{
    if (uop->dst >= REG_ARCH_COUNT)
        return;
    uint32_t a = 0;
    uint32_t b = 0;
    const bool a_known = read_constant(registers, uop->a, 0, &a);
    const bool b_known = read_constant(registers, uop->b, uop->imm, &b);
    const bool moves_sp = uop->a < REG_ARCH_COUNT && (registers->from_sp & REG_BIT(uop->a)) &&
                          (uop->op == OP_ADD || uop->op == OP_SUB);
    uint32_t *result = &registers->values[uop->dst];
    forget(registers, REG_BIT(uop->dst));
    if (uop->op < OP_OPERATOR_COUNT && b_known && (a_known || moves_sp)) {
        *result = op_apply(uop->op, a, b);
        *(a_known ? &registers->constants : &registers->from_sp) |= REG_BIT(uop->dst);
    } else if (uop->op == OP_LOAD && uop->a == REG_ZERO &&
               image_read(image, uop->imm, uop->bytes, result) &&
               image_section_at(image, uop->imm)->executable &&
               image_content_at(image, uop->imm) == IMAGE_CONTENT_DATA &&
               function_around(image, uop->imm)) {
        registers->constants |= REG_BIT(uop->dst); /* from a literal pool */
    }
}

static RegSet lost_in_calls(const Abi *abi)
{
    return ~(abi->preserved | REG_BIT(abi->sp) | (abi->gp != REG_ZERO ? REG_BIT(abi->gp) : 0));
}

static bool is_helper_call(const Abi *abi, const Insn *insn)
{
    return insn_is_call(insn) && !(insn->writes & REG_BIT(abi->link));
}

static Registers run_block(const Pass *pass, const CfgBlock *block, Registers registers)
{
    const Abi *abi = &pass->request->isa->abi;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
            run_uop(pass->request->image, uop, &registers);
        forget(&registers, is_helper_call(abi, insn) ? ~(RegSet)0
                           : insn->guarded           ? insn->writes
                                                     : 0);
    }
    if (block->end == BLOCK_CALL || block->end == BLOCK_SERVICE)
        forget(&registers, lost_in_calls(abi));
    return registers;
}

static bool join_registers(Registers *into, const Registers *other)
{
    if (!into->reached) {
        *into = *other;
        return true;
    }
    const RegSet before = into->constants | into->from_sp;
    into->constants &= other->constants;
    into->from_sp &= other->from_sp;
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (into->values[reg] != other->values[reg])
            forget(into, REG_BIT(reg));
    return before != (into->constants | into->from_sp);
}

/* Where a jump's targets are not known, neither are the paths. What the function's first run of
 * calls leaves is then kept if nothing else writes it but on the way out. */
static Registers registers_never_changed(const Pass *pass, Registers registers)
{
    const Abi *abi = &pass->request->isa->abi;
    const CfgBlock *block = pass->function->blocks;
    uint32_t end = block->address;
    for (; block->address == end && block->loop == CFG_NONE && block->address != pass->from;
         block = &pass->function->blocks[block->successors[0].block]) {
        const bool goes_on = block->successor_count == 1 && block->end != BLOCK_JUMP_REG;
        if (block->insn_count == 0)
            break;
        registers = run_block(pass, block, registers);
        end = insn_end(cfg_last_insn(block));
        if (!goes_on)
            break;
    }
    RegSet written = lost_in_calls(abi);
    bool leaves = false;
    for (guint i = pass->code->len; i-- > 0;) {
        const Insn *insn = &g_array_index(pass->code, Insn, i);
        if (insn->control != CONTROL_NEXT)
            leaves = insn->control == CONTROL_RETURN && !insn->guarded;
        if (insn->address >= end && !leaves)
            written |= is_helper_call(abi, insn) ? ~(RegSet)0 : insn->writes;
        leaves &= insn->address != pass->from;
    }
    forget(&registers, pass->from < end ? ~(RegSet)0 : written);
    return registers;
}

static Registers registers_at_start(const Pass *pass)
{
    const CfgFunction *function = pass->function;
    const Abi *abi = &pass->request->isa->abi;
    Registers first = { .reached = true, .from_sp = REG_BIT(abi->sp) };
    const FlowRequest flow = { .image = pass->request->image, .isa = pass->request->isa };
    uint32_t gp = 0;
    if (callers_find_gp(&flow, cfg_new(pass->arena, flow.image, flow.isa), &gp)) {
        first.constants = REG_BIT(abi->gp);
        first.values[abi->gp] = gp;
    }
    if (pass->has_unknown_jump)
        return registers_never_changed(pass, first);
    g_autofree Registers *before = g_new0(Registers, function->block_count);
    before[0] = first;
    Registers result = { .reached = false };
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = 0; b < function->block_count; b++) {
            const CfgBlock *block = &function->blocks[b];
            if (!before[b].reached)
                continue;
            if (block->address == pass->from)
                join_registers(&result, &before[b]);
            const Registers after = run_block(pass, block, before[b]);
            for (uint32_t e = 0; e < block->successor_count; e++)
                changed |= join_registers(&before[block->successors[e].block], &after);
        }
    }
    return result;
}

static FlowSpan span_of(const Pass *pass, uint32_t to)
{
    const Reg sp = pass->request->isa->abi.sp;
    const Registers registers = registers_at_start(pass);
    FlowSpan span = { .stop = to, .function = pass->function->address };
    span.frame_known = (registers.from_sp & REG_BIT(sp)) && (int32_t)registers.values[sp] <= 0;
    span.frame_bytes = span.frame_known ? -registers.values[sp] : 0;
    span.constants = registers.constants & ~REG_BIT(sp);
    span.frame_pointers = span.frame_known ? registers.from_sp & ~REG_BIT(sp) : 0;
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        span.values[reg] =
            registers.values[reg] + (span.frame_pointers & REG_BIT(reg) ? span.frame_bytes : 0);
    return span;
}

/* ---- The pipeline ---- */

/* The states before each instruction of the symbol. */
typedef struct {
    const Pass *pass;
    Leaves *leaves;
    StateSet *states;
    guint *stepped;
} Reach;

static StateSet *states_at(const Reach *reach, uint32_t address)
{
    const GArray *code = reach->pass->code;
    guint low = 0;
    for (guint high = code->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(code, Insn, middle).address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < code->len && g_array_index(code, Insn, low).address == address
               ? &reach->states[low]
               : NULL;
}

static void arrive_from_anywhere(const Reach *reach, const Insn *transfer, uint32_t address)
{
    StateSet *states = states_at(reach, address);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(CoreState));
    if (states)
        core_entry_states(reach->leaves->core, transfer, address, &reach->leaves->code, found);
    for (guint i = 0; i < found->len; i++)
        state_set_add(states, &g_array_index(found, CoreState, i));
}

static void step_to(const Reach *reach, const CoreState *state, CoreInsn step)
{
    StateSet *states = states_at(reach, step.next_pc);
    if (states)
        leaves_of_step(reach->leaves, state, &step);
    for (guint i = 0; states && i < reach->leaves->items->len; i++)
        state_set_add(states, &leaves_at(reach->leaves, i)->state);
}

static void step_every_way(const Reach *reach, const Insn *insn, CoreState state)
{
    if (insn->guarded)
        step_to(reach, &state, (CoreInsn){ insn, insn_end(insn), false, true });
    if (insn->control == CONTROL_NEXT || insn->control == CONTROL_BRANCH)
        step_to(reach, &state, (CoreInsn){ insn, insn_end(insn), false, false });
    if (insn->control == CONTROL_JUMP || insn->control == CONTROL_BRANCH)
        step_to(reach, &state, (CoreInsn){ insn, insn->target, true, false });
}

static bool calls_out(const Insn *insn)
{
    return insn_is_call(insn) || insn->control == CONTROL_SERVICE;
}

/* Only what can come to `from` with no call in between is stepped. */
static bool *find_feeders(const Reach *reach)
{
    const GArray *code = reach->pass->code;
    bool *feeds = ARENA_NEW(reach->pass->arena, bool, code->len);
    feeds[states_at(reach, reach->pass->from) - reach->states] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = code->len; i-- > 0;) {
            const Insn *insn = &g_array_index(code, Insn, i);
            const bool jumps = insn->control == CONTROL_JUMP || insn->control == CONTROL_BRANCH;
            const bool goes_on =
                insn->control == CONTROL_NEXT || insn->control == CONTROL_BRANCH || insn->guarded;
            const StateSet *target = jumps ? states_at(reach, insn->target) : NULL;
            if (!feeds[i] && ((goes_on && i + 1 < code->len && feeds[i + 1]) ||
                              (target && feeds[target - reach->states])))
                changed = feeds[i] = true;
        }
    }
    return feeds;
}

static const GArray *states_at_start(Arena *arena, const Pass *pass, const Core *core)
{
    const GArray *code = pass->code;
    Reach reach = { pass, leaves_new(pass->arena, core, pass->request->image),
                    ARENA_NEW(pass->arena, StateSet, code->len),
                    ARENA_NEW(pass->arena, guint, code->len) };
    for (guint i = 0; i < code->len; i++)
        reach.states[i] = state_set_new(pass->arena);
    const bool *feeds = find_feeders(&reach);
    for (guint i = 0; i < code->len; i++) {
        const Insn *insn = &g_array_index(code, Insn, i);
        if (feeds[i] && (i == 0 || calls_out(insn - 1) || pass->has_unknown_jump))
            arrive_from_anywhere(&reach, NULL, insn->address);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 0; i < code->len; i++) {
            const GArray *states = reach.states[i].items;
            for (; feeds[i] && reach.stepped[i] < states->len; changed = true)
                step_every_way(&reach, &g_array_index(code, Insn, i),
                               g_array_index(states, CoreState, reach.stepped[i]++));
        }
    }
    const GArray *found = states_at(&reach, pass->from)->items;
    return g_array_append_vals(arena_array(arena, sizeof(CoreState)), found->data, found->len);
}

/* ---- The request ---- */

static bool check_end(const Pass *pass, uint32_t address, DiagPlace where, Diag *diag)
{
    const char *trouble = "is not the start of an instruction";
    for (guint i = 0; i < pass->code->len; i++) {
        const Insn *insn = &g_array_index(pass->code, Insn, i);
        if (insn->address == address)
            trouble = insn->mode == 0 ? NULL : "lies in an IT block";
    }
    if (trouble)
        diag_add(diag, DIAG_BAD_INPUT, where, "choose a place just before or behind it", "%s %s",
                 image_address_name(pass->request->image, pass->arena, address), trouble);
    return !trouble;
}

bool pass_prepare(Arena *arena, BoundRequest *request, uint32_t from, uint32_t to, DiagPlace where,
                  Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    const Image *image = request->image;
    if (!pass_is_possible(image, from, to)) {
        diag_add(diag, DIAG_BAD_INPUT, where, "name two places in the function that holds the loop",
                 "%s and %s are not in one function", image_address_name(image, scratch, from),
                 image_address_name(image, scratch, to));
        return false;
    }
    const uint32_t address = function_around(image, from)->address;
    Cfg *cfg = cfg_new(scratch, image, request->isa);
    cfg_add_cut(cfg, from);
    Pass pass = { scratch,
                  request,
                  cfg_function(cfg, address),
                  pass_decode_function(scratch, image, request->isa, address),
                  from,
                  false };
    for (guint i = 0; i < pass.code->len; i++)
        pass.has_unknown_jump |= g_array_index(pass.code, Insn, i).control == CONTROL_JUMP_REG;
    for (uint32_t b = 0; b < pass.function->block_count; b++) {
        /* A switch helper returns to a place of its own choosing, and is followed by its table. */
        const CfgBlock *block = &pass.function->blocks[b];
        pass.has_unknown_jump |=
            block->end == BLOCK_CALL && block->successor_count > 0 &&
            image_content_at(image, insn_end(cfg_last_insn(block))) == IMAGE_CONTENT_DATA;
    }
    const Core *core = core_new(scratch, request->target, diag);
    if (!core || !check_end(&pass, from, where, diag) || !check_end(&pass, to, where, diag))
        return false;

    const FlowSpan span = span_of(&pass, to);
    FlowSetting setting = request->setting ? *request->setting : (FlowSetting){ 0 };
    setting.span = ARENA_COPY(arena, FlowSpan, &span, 1);
    request->start_states = states_at_start(arena, &pass, core);
    request->setting = ARENA_COPY(arena, FlowSetting, &setting, 1);
    request->entry = from;
    request->is_handler = false;
    if (!span.frame_known || span.frame_bytes % request->isa->abi.stack_align != 0) {
        Isa *isa = ARENA_COPY(arena, Isa, request->isa, 1);
        isa->abi.stack_align = 4;
        request->isa = isa;
    }
    return true;
}
