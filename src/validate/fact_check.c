/* Checks annotations and assumptions against the run itself. The analysis builds on them silently,
 * so this is how a false one gets the blame for the claims that it spoils. */
#include <inttypes.h>

#include "image/variables.h"
#include "validate/checks.h"

typedef struct {
    uint64_t key; /* the context, then the address */
    const BindInsn *stated;
} Lookup;

struct FactCheck {
    const CheckScene *scene;
    Binder *binder;
    GHashTable *lookups;
    const BindFunction **functions; /* by context, looked up when first needed */
    const BindMemory *memory;
    size_t memory_count;

    uint32_t context, frame_sp, address;
    const BindInsn *stated; /* of the instruction that is about to run */
    GArray *saved;          /* the addresses of saved registers, falling */
    RegSet unsaved;         /* those that the running function has not changed yet */
    uint64_t setup;         /* the control register as last checked in this call, or UINT64_MAX */
};

FactCheck *fact_check_new(const CheckScene *scene)
{
    FactCheck *check = ARENA_NEW(scene->arena, FactCheck, 1);
    check->scene = scene;
    check->binder = scene->bound->binder;
    check->lookups = arena_adopt(scene->arena, g_hash_table_new(g_int64_hash, g_int64_equal),
                                 (GDestroyNotify)g_hash_table_unref);
    check->saved = arena_adopt(scene->arena, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                               (GDestroyNotify)g_array_unref);
    check->functions = ARENA_NEW(scene->arena, const BindFunction *, scene->flow->context_count);
    check->memory = bind_memory(check->binder, &check->memory_count);
    return check;
}

/* ---- Annotations ---- */

/* Appends to `steps` the calls that lead to the context, as far as they are known. */
static BindPath path_to(const FlowResult *flow, uint32_t context, GArray *steps)
{
    bool partial = context == FLOW_NONE;
    while (context != FLOW_NONE) {
        const FlowContext *callee = &flow->contexts[context];
        partial = callee->shared;
        bool first = partial || callee->parent == FLOW_NONE;
        FlowCallStep step = { callee->function->address, first ? FLOW_NONE : callee->call_site };
        g_array_prepend_val(steps, step);
        context = first ? FLOW_NONE : callee->parent;
    }
    return (BindPath){ (const FlowCallStep *)(void *)steps->data, steps->len, partial };
}

static const BindInsn *stated_at(FactCheck *check, uint32_t context, uint32_t address)
{
    /* The multiplier spreads contexts over the low half, which is all that GLib hashes. */
    uint64_t key = (uint64_t)context << 32 | (address + context * 0x9e3779b1U);
    Lookup *lookup = g_hash_table_lookup(check->lookups, &key);
    if (!lookup) {
        g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(FlowCallStep));
        lookup = ARENA_NEW(check->scene->arena, Lookup, 1);
        *lookup = (Lookup){ key, bind_insn(check->binder, address,
                                           path_to(check->scene->flow, context, steps)) };
        g_hash_table_add(check->lookups, lookup);
    }
    return lookup->stated;
}

static uint32_t extend_sign(uint32_t value, uint32_t bytes)
{
    return bytes < 4 ? op_apply(OP_SEXT, value, 8 * bytes) : value;
}

/* False if it needs a device's value, or a frame that is not known. */
static bool evaluate(const FactCheck *check, const BindExpr *expr, uint32_t *value)
{
    uint32_t a = 0;
    uint32_t b = 0;
    uint8_t bytes[4] = { 0 };
    if ((expr->a && !evaluate(check, expr->a, &a)) || (expr->b && !evaluate(check, expr->b, &b)))
        return false;
    switch (expr->kind) {
    case BIND_CONSTANT:
        *value = expr->constant;
        return true;
    case BIND_REGISTER:
        *value = sim_registers(check->scene->sim)[expr->reg];
        return true;
    case BIND_FRAME:
        *value = check->frame_sp + expr->constant;
        return check->context != FLOW_NONE;
    case BIND_LOAD:
        if (!sim_read(check->scene->sim, a, bytes, expr->bytes))
            return false;
        memcpy(&b, bytes, sizeof b);
        *value =
            expr->is_signed ? extend_sign(GUINT32_FROM_LE(b), expr->bytes) : GUINT32_FROM_LE(b);
        return true;
    default:
        *value = op_apply(expr->op, a, b);
        return true;
    }
}

static void check_values(const FactCheck *check, const BindValue *values, size_t count,
                         uint32_t address)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t value = 0;
        if (evaluate(check, values[i].place, &value))
            CLAIM_CHECK(check->scene->log, CLAIM_ANNOTATION, range_contains(values[i].range, value),
                        values[i].fact, address, "the value was 0x%" PRIx32 ", outside %s", value,
                        RANGE_TEXT(values[i].range));
    }
}

static void check_control(const FactCheck *check, const BindInsn *stated, const SimStep *step)
{
    ClaimLog *log = check->scene->log;
    uint32_t address = step->insn->address;
    if (stated->always_taken_fact)
        CLAIM_CHECK(log, CLAIM_ANNOTATION, step->taken, stated->always_taken_fact, address,
                    "the branch was not taken");
    if (stated->never_taken_fact)
        CLAIM_CHECK(log, CLAIM_ANNOTATION, !step->taken, stated->never_taken_fact, address,
                    "the branch was taken");
    if (!stated->targets_fact || !step->taken)
        return;
    bool listed = false;
    for (size_t i = 0; i < stated->target_count; i++)
        listed |= stated->targets[i] == step->next_pc;
    CLAIM_CHECK(log, CLAIM_ANNOTATION, listed, stated->targets_fact, address,
                "control went to %s, which is not among the stated targets",
                image_address_name(check->scene->image, log->arena, step->next_pc));
}

/* The fact holds only of addresses that the analysis did not know, so a miss of both counts. */
static void check_unknown_address(const FactCheck *check, const BindInsn *stated, SimAccess access,
                                  const FlowAccess *claim, uint32_t address)
{
    CLAIM_CHECK(check->scene->log, CLAIM_ANNOTATION,
                claim->address.on_stack || range_contains(claim->address.range, access.address) ||
                    range_contains(stated->unknown_addresses, access.address),
                stated->unknown_addresses_fact, address,
                "the access went to 0x%08" PRIx32 ", outside %s", access.address,
                RANGE_TEXT(stated->unknown_addresses));
}

/* Returns whether an annotation speaks of the memory that was read. */
static bool check_stated_memory(const FactCheck *check, SimAccess load, uint32_t address)
{
    const CheckScene *scene = check->scene;
    bool stated = false;
    for (const BindMemory *area = check->memory; area < check->memory + check->memory_count;
         area++) {
        if (load.address < area->extent.first || load.address + load.bytes - 1 > area->extent.last)
            continue;
        stated = true;
        uint32_t first_value = 0;
        if (area->kind == BIND_MEMORY_CONSTANT &&
            image_read(scene->image, load.address, load.bytes, &first_value))
            CLAIM_CHECK(scene->log, CLAIM_ANNOTATION, load.value == first_value, area->fact,
                        address,
                        "0x%08" PRIx32 " held 0x%" PRIx32 ", not the ELF file's 0x%" PRIx32,
                        load.address, load.value, first_value);
        if (area->kind == BIND_MEMORY_RANGE && load.bytes == area->element_bytes)
            CLAIM_CHECK(scene->log, CLAIM_ANNOTATION,
                        range_contains(area->range, area->is_signed
                                                        ? extend_sign(load.value, load.bytes)
                                                        : load.value),
                        area->fact, address, "0x%08" PRIx32 " held 0x%" PRIx32 ", outside %s",
                        load.address, load.value, RANGE_TEXT(area->range));
    }
    return stated;
}

/* ---- Assumptions ---- */

static void check_load(const FactCheck *check, SimAccess load, uint32_t address)
{
    const CheckScene *scene = check->scene;
    if (check_stated_memory(check, load, address))
        return;
    const ImageSection *section = image_section_at(scene->image, load.address);
    uint32_t first_value = 0;
    if (!section || section->writable ||
        !image_read(scene->image, load.address, load.bytes, &first_value) ||
        image_any_volatile(scene->image, load.address, load.address + load.bytes - 1))
        return;
    CLAIM_CHECK(scene->log, CLAIM_ASSUMPTION, load.value == first_value, NULL, address,
                "0x%08" PRIx32 " is in the read-only section %s, but no longer holds what the ELF "
                "file says",
                load.address, section->name);
}

static void check_store(const FactCheck *check, SimAccess store, const FlowAccess *claim,
                        uint32_t address)
{
    enum { KNOWN_SPAN = 1 << 24 };
    if (!claim || claim->address.range.span < KNOWN_SPAN)
        return;
    bool overwrites = false;
    for (guint i = 0; i < check->saved->len; i++)
        overwrites |= accesses_overlap((DataAccess){ g_array_index(check->saved, uint32_t, i), 4 },
                                       (DataAccess){ store.address, store.bytes });
    CLAIM_CHECK(check->scene->log, CLAIM_ASSUMPTION, !overwrites, NULL, address,
                "a store through a pointer of unknown value overwrote the saved register at "
                "0x%08" PRIx32,
                store.address);
}

/* The simulator keeps the target's timing whatever the program sets, so only this can show it. */
static void check_setup(FactCheck *check, uint32_t address)
{
    const CheckScene *scene = check->scene;
    const Target *target = scene->bound->request.target;
    uint32_t word = 0;
    if (!sim_control_setting(scene->sim, &word) || word == check->setup)
        return;
    check->setup = word;
    for (size_t i = 0; i < target->control.field_count; i++) {
        const ControlField *field = &target->control.fields[i];
        const uint32_t value = (word & field->mask) >> __builtin_ctz(field->mask);
        CLAIM_CHECK(scene->log, CLAIM_SETUP, value == field->assumed, NULL, address,
                    "the program has set %s to %" PRIu32 " in the register at 0x%08" PRIx32
                    ", but %s assumes %" PRIu32,
                    field->name, value, target->control.address, target->name, field->assumed);
    }
}

/* A register that its function stores on the stack before changing it is being saved. */
static void track_saved_registers(FactCheck *check, const SimStep *step)
{
    const Abi *abi = &check->scene->isa->abi;
    const Insn *insn = step->insn;
    GArray *saved = check->saved;
    while (saved->len > 0 && g_array_index(saved, uint32_t, saved->len - 1) < step->sp)
        g_array_set_size(saved, saved->len - 1);
    size_t access = 0;
    for (const Uop *uop = insn->uops; access < step->access_count; uop++) {
        if (!uop_is_access(uop))
            continue;
        uint32_t address = step->accesses[access++].address;
        if (uop->op != OP_STORE || uop->b >= REG_ARCH_COUNT ||
            !(check->unsaved & REG_BIT(uop->b)) || !(insn->reads & REG_BIT(abi->sp)))
            continue;
        guint at = saved->len;
        while (at > 0 && g_array_index(saved, uint32_t, at - 1) < address)
            at--;
        g_array_insert_val(saved, at, address);
        check->unsaved &= ~REG_BIT(uop->b);
    }
    check->unsaved &= ~insn->writes;
    if (step->taken && insn_is_call(insn))
        check->unsaved = abi->preserved | REG_BIT(abi->link);
    else if (step->taken && insn->control == CONTROL_RETURN)
        check->unsaved = 0;
}

/* ---- A call ---- */

void fact_check_begin(FactCheck *check, uint32_t entry)
{
    const CheckScene *scene = check->scene;
    const Abi *abi = &scene->isa->abi;
    check->context = 0;
    check->frame_sp = scene->entry_sp;
    check->unsaved = abi->preserved | REG_BIT(abi->link);
    g_array_set_size(check->saved, 0);
    size_t count = 0;
    const BindValue *values = bind_initial_values(check->binder, &count);
    check_values(check, values, count, entry);
    check->setup = UINT64_MAX;
    check_setup(check, entry);
    const ImageSymbol *gp = image_symbol_named(scene->image, "__global_pointer$");
    if (gp && abi->gp != REG_ZERO)
        CLAIM_CHECK(scene->log, CLAIM_ASSUMPTION, sim_registers(scene->sim)[abi->gp] == gp->address,
                    NULL, entry, "gp was not __global_pointer$ at the entry");
}

void fact_check_enter(FactCheck *check, uint32_t context, uint32_t frame_sp)
{
    const CheckScene *scene = check->scene;
    uint32_t address = scene->flow->contexts[context].function->address;
    if (!check->functions[context]) {
        g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(FlowCallStep));
        BindFunction stated =
            bind_function(check->binder, address, path_to(scene->flow, context, steps));
        check->functions[context] = ARENA_COPY(scene->arena, BindFunction, &stated, 1);
    }
    check->context = context;
    check->frame_sp = frame_sp;
    check_values(check, check->functions[context]->values, check->functions[context]->value_count,
                 address);
}

void fact_check_arrive(FactCheck *check, uint32_t context, uint32_t address, uint32_t frame_sp)
{
    check->context = context;
    check->frame_sp = frame_sp;
    check->address = address;
    check->stated = stated_at(check, context, address);
    if (!check->stated)
        return;
    check_values(check, check->stated->values, check->stated->value_count, address);
    if (check->stated->infeasible_fact)
        claim_breach(check->scene->log, CLAIM_ANNOTATION, check->stated->infeasible_fact, address,
                     "code ran that is stated never to run");
}

void fact_check_step(FactCheck *check, const SimStep *step, const FlowAccess *accesses)
{
    const BindInsn *stated = check->stated;
    uint32_t address = step->insn->address;
    if (stated)
        check_control(check, stated, step);
    for (size_t i = 0; i < step->access_count; i++) {
        SimAccess access = step->accesses[i];
        if (stated && stated->addresses_fact)
            CLAIM_CHECK(check->scene->log, CLAIM_ANNOTATION,
                        range_contains(stated->addresses, access.address), stated->addresses_fact,
                        address, "the access went to 0x%08" PRIx32 ", outside %s", access.address,
                        RANGE_TEXT(stated->addresses));
        if (stated && stated->unknown_addresses_fact && accesses)
            check_unknown_address(check, stated, access, &accesses[i], address);
        if (access.store)
            check_store(check, access, accesses ? &accesses[i] : NULL, address);
        else
            check_load(check, access, address);
    }
    check_setup(check, address);
    track_saved_registers(check, step);
}

static BindFunction stated_of_callee(const FactCheck *check, uint32_t callee)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(FlowCallStep));
    BindPath path = path_to(check->scene->flow, check->context, steps);
    FlowCallStep call = { callee, check->address };
    g_array_append_val(steps, call);
    path = (BindPath){ (const FlowCallStep *)(void *)steps->data, steps->len, path.partial };
    return bind_function(check->binder, callee, path);
}

const Fact *fact_check_cost(FactCheck *check, uint32_t callee)
{
    const BindInsn *stated = g_steal_pointer(&check->stated);
    return stated && stated->cost_fact ? stated->cost_fact
                                       : stated_of_callee(check, callee).cost_fact;
}

const Fact *fact_check_noreturn(const FactCheck *check, uint32_t callee)
{
    return stated_of_callee(check, callee).noreturn_fact;
}
