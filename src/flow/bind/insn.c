/* Facts about single instructions. */
#include "flow/bind/binder.h"

static bool is_indirect(const Binder *binder G_GNUC_UNUSED, const Insn *insn)
{
    return insn->control == CONTROL_JUMP_REG || insn->control == CONTROL_CALL_REG;
}

static bool is_through_register(const Binder *binder, const Insn *insn)
{
    return is_indirect(binder, insn) || insn->control == CONTROL_RETURN;
}

static bool is_control(const Binder *binder G_GNUC_UNUSED, const Insn *insn)
{
    return insn->control != CONTROL_NEXT;
}

static bool is_conditional(const Binder *binder, const Insn *insn)
{
    return insn->control == CONTROL_BRANCH || (insn->guarded && is_control(binder, insn));
}

static bool is_access(const Binder *binder G_GNUC_UNUSED, const Insn *insn)
{
    return insn->access_count > 0;
}

static bool runs_other_code(const Binder *binder G_GNUC_UNUSED, const Insn *insn)
{
    return insn_is_call(insn) || insn->control == CONTROL_SERVICE ||
           insn->control == CONTROL_JUMP_REG;
}

static bool is_any(const Binder *binder G_GNUC_UNUSED, const Insn *insn G_GNUC_UNUSED)
{
    return true;
}

/* An address is decoded with no knowledge of an IT block around it, and says what it means. */
static const struct {
    const char *noun;
    InsnFilter *on_line, *at_address;
} subjects[] = {
    [FACT_COST] = { "call or system call", runs_other_code, is_control },
    [FACT_RETURN] = { "jump", is_through_register, is_control },
    [FACT_TARGETS] = { "indirect jump or call", is_indirect, is_through_register },
    [FACT_ALWAYS_TAKEN] = { "branch", is_conditional, is_control },
    [FACT_NEVER_TAKEN] = { "branch", is_conditional, is_control },
    [FACT_INFEASIBLE] = { "instruction", is_any, is_any },
    [FACT_ACCESS] = { "load or store", is_access, is_access },
};

/* Each inlined copy of the line must have one such instruction, and all from one column. */
static bool are_copies(const GArray *found)
{
    g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < found->len; i++) {
        const CodeInsn *item = &g_array_index(found, CodeInsn, i);
        if (!g_hash_table_add(instances, (SourceInstance *)item->instance) ||
            item->position.column != g_array_index(found, CodeInsn, 0).position.column)
            return false;
    }
    return true;
}

static void offer(Binder *binder, const Fact *fact, const char *problem, const GArray *found)
{
    enum { MAX_OFFERED = 8 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, MAX_OFFERED); i++)
        g_string_append_printf(
            text, "%s %s", i ? " or" : "; locate it by",
            bind_address_attributes(binder, g_array_index(found, CodeInsn, i).insn.address));
    bind_reject(binder, fact, "%s%s", problem, text->str);
}

bool bind_line_names_insn(Binder *binder, FactKind kind, SourcePosition line, uint32_t address)
{
    g_autoptr(GArray) found = bind_insns_on_line(binder, line, subjects[kind].on_line);
    for (guint i = 0; i < found->len; i++)
        if (g_array_index(found, CodeInsn, i).insn.address == address)
            return are_copies(found);
    return false;
}

/* An access that stays within a variable starts early enough to end there too. */
static void attach(Binder *binder, const Claim *claim, const Insn *insn)
{
    const Fact *fact = claim->fact;
    bool whole_variables = fact->kind == FACT_ACCESS;
    for (size_t i = 0; whole_variables && i < fact->access.count; i++)
        whole_variables =
            fact->access.areas[i].end.kind == LOCATOR_NONE && fact->access.areas[i].size == 0;
    uint32_t bytes = whole_variables ? 4 : 1;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
        bytes = uop_is_access(uop) ? MIN(bytes, uop->bytes) : bytes;
    Claim *own = ARENA_COPY(binder->arena, Claim, claim, 1);
    if (bytes > 1 && claim->addresses.span >= bytes - 1)
        own->addresses = range_strided(claim->addresses.lo, claim->addresses.span - (bytes - 1), 1);
    bind_attach(binder, own, insn->address);
}

static void attach_by_line(Binder *binder, const Claim *claim)
{
    const Fact *fact = claim->fact;
    g_autoptr(GArray) found =
        bind_insns_on_line(binder, claim->site.line, subjects[fact->kind].on_line);
    if (found->len == 0 || !are_copies(found)) {
        offer(binder, fact,
              arena_printf(binder->arena, "that line has %s %s",
                           found->len ? "more than one" : "no", subjects[fact->kind].noun),
              found);
        return;
    }
    for (guint i = 0; i < found->len; i++)
        attach(binder, claim, &g_array_index(found, CodeInsn, i).insn);
}

static bool starts_statement(const Binder *binder, Site site, uint32_t address)
{
    size_t count = 0;
    const SourceRow *rows = image_rows_at(binder->image, address, &count);
    for (size_t i = 0; i < count; i++)
        if (rows[i].address == address && rows[i].is_statement &&
            site_holds_position(site, rows[i].position))
            return true;
    return false;
}

/* Whether the `count` instructions of a straight run are the line's own. Compilers hoist plain
 * arithmetic out of a branch, but neither calls nor stores. */
static bool run_belongs_to_line(const Binder *binder, Site site, const CodeInsn *run, guint count)
{
    bool all_on_line = true;
    bool starts = false;
    for (const CodeInsn *item = run; item < run + count; item++) {
        const bool on_line = site_holds_position(site, item->position);
        if (on_line && !item->insn.guarded &&
            (insn_is_call(&item->insn) || insn_stores_off_stack(binder, &item->insn)))
            return true;
        all_on_line &= on_line && !item->insn.guarded;
        starts |= starts_statement(binder, site, item->insn.address);
    }
    return all_on_line && starts;
}

/* Equal code from two lines is often merged under one of them, and then has several ways in. */
static void attach_infeasible_line(Binder *binder, const Claim *claim)
{
    g_autoptr(GArray) code = bind_decode_around_line(binder, claim->site.line);
    g_autoptr(GArray) shared = g_array_new(FALSE, FALSE, sizeof(CodeInsn));
    bool attached = false;
    for (guint first = 0, end = 1; first < code->len; first = end++) {
        const CodeInsn *run = &g_array_index(code, CodeInsn, first);
        while (end < code->len && !g_array_index(code, CodeInsn, end).starts_run)
            end++;
        if (!run_belongs_to_line(binder, claim->site, run, end - first))
            continue;
        if (run->ways_in > 1) {
            g_array_append_vals(shared, run, 1);
        } else {
            bind_attach(binder, claim, run->insn.address);
            attached = true;
        }
    }
    if (!attached)
        offer(binder, claim->fact,
              shared->len ? "several branches lead to that line's code, which other lines may share"
                          : "no block of the binary belongs to that line alone",
              shared);
}

static bool find_targets(Binder *binder, Claim *claim)
{
    const Fact *fact = claim->fact;
    uint32_t *targets = ARENA_NEW(binder->arena, uint32_t, fact->targets.count);
    claim->targets = targets;
    for (size_t i = 0; i < fact->targets.count; i++) {
        if (!bind_find_address(binder, fact, fact->targets.items[i], &targets[i]))
            return false;
        targets[i] &= ~binder->isa->abi.code_address_tag;
    }
    return true;
}

static bool find_addresses(Binder *binder, Claim *claim)
{
    const AccessFact *access = &claim->fact->access;
    FlowExtent all = { UINT32_MAX, 0 };
    for (size_t i = 0; i < access->count; i++) {
        FlowExtent extent;
        if (!bind_find_extent(binder, claim->fact, access->areas[i], &extent))
            return false;
        all = (FlowExtent){ MIN(all.first, extent.first), MAX(all.last, extent.last) };
    }
    claim->addresses = range_between(all.first, all.last);
    return true;
}

static void attach_to_code(Binder *binder, const Claim *claim)
{
    const AccessFact *access = &claim->fact->access;
    for (const AddressRange *range = access->code; range < access->code + access->code_count;
         range++)
        for (uint32_t at = range->address; at < range->end; at += binder->isa->code_align)
            bind_attach(binder, claim, at);
}

void bind_claim_insn(Binder *binder, Claim *claim)
{
    const Fact *fact = claim->fact;
    if (fact->at.kind == LOCATOR_FILES) {
        if (find_addresses(binder, claim))
            attach_to_code(binder, claim);
        return;
    }
    if (!bind_find_code(binder, fact, fact->at, &claim->site) ||
        (fact->kind == FACT_TARGETS && !find_targets(binder, claim)) ||
        (fact->kind == FACT_ACCESS && !find_addresses(binder, claim)))
        return;
    Insn insn;
    const uint32_t address = claim->site.address;
    if (!claim->site.has_address && fact->kind == FACT_INFEASIBLE)
        attach_infeasible_line(binder, claim);
    else if (!claim->site.has_address)
        attach_by_line(binder, claim);
    else if (cfg_decode(binder->arena, binder->image, binder->isa, address, 0, &insn) ==
                 DECODE_OK &&
             subjects[fact->kind].at_address(binder, &insn))
        attach(binder, claim, &insn);
    else
        bind_reject(binder, fact, "there is no %s at %s", subjects[fact->kind].noun,
                    image_address_name(binder->image, binder->arena, address));
}

bool bind_touches(Binder *binder, const CfgBlock *block)
{
    for (uint32_t i = 0; i < block->insn_count && g_hash_table_size(binder->insn_claims); i++)
        if (g_hash_table_contains(binder->insn_claims, GUINT_TO_POINTER(block->insns[i].address)))
            return true;
    return false;
}

/* Lists of targets add up, since leaving one out would be unsafe. */
static void apply(const Claim *claim, BindInsn *known, GArray *values, GArray *targets)
{
    const Fact *fact = claim->fact;
    switch (fact->kind) {
    case FACT_VALUE:
        g_array_append_val(values, claim->value);
        break;
    case FACT_TARGETS:
        g_array_append_vals(targets, claim->targets, (guint)fact->targets.count);
        known->targets_fact = fact;
        break;
    case FACT_ACCESS:
        if (fact->at.kind == LOCATOR_FILES) {
            known->unknown_addresses = known->unknown_addresses_fact
                                           ? range_join(known->unknown_addresses, claim->addresses)
                                           : claim->addresses;
            known->unknown_addresses_fact = fact;
            break;
        }
        known->addresses = known->addresses_fact ? range_join(known->addresses, claim->addresses)
                                                 : claim->addresses;
        known->addresses_fact = fact;
        break;
    case FACT_COST:
        if (!known->cost_fact || fact->cost.max_cycles < known->max_cycles) {
            known->min_cycles = fact->cost.min_cycles;
            known->max_cycles = fact->cost.max_cycles;
            known->cost_fact = fact;
        }
        break;
    case FACT_INFEASIBLE:
        known->infeasible_fact = fact;
        break;
    case FACT_RETURN:
        known->return_fact = fact;
        break;
    case FACT_ALWAYS_TAKEN:
        known->always_taken_fact = fact;
        break;
    default:
        known->never_taken_fact = fact;
    }
}

const BindInsn *bind_insn(Binder *binder, uint32_t address, BindPath path)
{
    const GPtrArray *claims = g_hash_table_lookup(binder->insn_claims, GUINT_TO_POINTER(address));
    if (!claims)
        return NULL;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(BindValue));
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const SourceInstance *instance = image_instance_at(binder->image, address);
    BindInsn *known = NULL;
    for (guint i = 0; i < claims->len; i++) {
        const Claim *claim = g_ptr_array_index(claims, i);
        if ((claim->outermost_only && (path.partial || path.length > 1)) ||
            !bind_in_context(binder, claim->context, path, instance))
            continue;
        known = known ? known : ARENA_NEW(binder->arena, BindInsn, 1);
        bind_hand_over(binder, claim->fact);
        apply(claim, known, values, targets);
    }
    if (known) {
        known->values = ARENA_COPY(binder->arena, BindValue, values->data, values->len);
        known->value_count = values->len;
        known->targets = ARENA_COPY(binder->arena, uint32_t, targets->data, targets->len);
        known->target_count = targets->len;
    }
    return known;
}
