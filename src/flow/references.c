#include "flow/references.h"

struct References {
    const Image *image;
    const Isa *isa;
    const DirectTransfer *transfers;
    size_t transfer_count;
    GHashTable *taken; /* functions whose address some code works out, or that it runs on into */
    GHashTable *behind_calls; /* functions that follow a call, with its callee */
};

typedef struct {
    References *found;
    GArray *transfers;
    /* Of the function being swept. The halves of an address may be far apart in it. */
    GHashTable *constants, *addends, *upper_halves;
} Sweep;

static void note_address(Sweep *s, uint32_t address)
{
    if (image_function_starting_at(s->found->image, address & ~1U))
        g_hash_table_add(s->found->taken, GUINT_TO_POINTER(address & ~1U));
}

static void end_function(Sweep *s)
{
    const ImageSymbol *gp = image_symbol_named(s->found->image, "__global_pointer$");
    if (gp)
        g_hash_table_add(s->constants, GUINT_TO_POINTER(gp->address));
    GHashTableIter constants;
    GHashTableIter others;
    gpointer constant = NULL;
    gpointer other = NULL;
    for (g_hash_table_iter_init(&constants, s->constants);
         g_hash_table_iter_next(&constants, &constant, NULL);) {
        uint32_t word = GPOINTER_TO_UINT(constant);
        const ImageSection *below = image_section_at(s->found->image, word - 4096);
        const ImageSection *above = image_section_at(s->found->image, word + 4095);
        bool near_code = below || above || image_section_at(s->found->image, word) ||
                         image_section_at(s->found->image, word + 2048) ||
                         image_section_at(s->found->image, word - 2048);
        for (g_hash_table_iter_init(&others, s->addends);
             near_code && g_hash_table_iter_next(&others, &other, NULL);)
            note_address(s, word + GPOINTER_TO_UINT(other));
        for (g_hash_table_iter_init(&others, s->upper_halves);
             g_hash_table_iter_next(&others, &other, NULL);)
            note_address(s, (word & 0xffff) | GPOINTER_TO_UINT(other));
    }
    g_hash_table_remove_all(s->constants);
    g_hash_table_remove_all(s->addends);
    g_hash_table_remove_all(s->upper_halves);
}

static void note_insn(Sweep *s, const Insn *insn)
{
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        bool is_constant = uop->op == OP_ADD && uop->a == REG_ZERO && uop->b == REG_IMM;
        if (is_constant && insn->control == CONTROL_NEXT) {
            note_address(s, uop->imm);
            g_hash_table_add(s->constants, GUINT_TO_POINTER(uop->imm));
        } else if (uop->op == OP_JUMP_REG || (uop->op == OP_ADD && uop->b == REG_IMM &&
                                              !is_constant && uop->a != s->found->isa->abi.sp)) {
            g_hash_table_add(s->addends, GUINT_TO_POINTER(uop->imm));
        } else if (uop->op == OP_OR && uop->b == REG_IMM) {
            g_hash_table_add(uop->imm & 0xffff ? s->addends : s->upper_halves,
                             GUINT_TO_POINTER(uop->imm));
        }
    }
}

static void note_fall_through(Sweep *s, const Insn *before, bool paired)
{
    gpointer next = GUINT_TO_POINTER(insn_end(before));
    if (before->control == CONTROL_CALL || (before->control == CONTROL_CALL_REG && paired))
        g_hash_table_insert(s->found->behind_calls, next, GUINT_TO_POINTER(before->target));
    else if (before->guarded || before->control == CONTROL_NEXT ||
             before->control == CONTROL_BRANCH || before->control == CONTROL_CALL_REG ||
             before->control == CONTROL_SERVICE)
        g_hash_table_add(s->found->taken, next);
}

/* Padding and literal pools lie behind the end of a function's symbol, or behind its last jump. */
static bool runs_on(const Insn *insn, bool reachable)
{
    bool stops = !insn->guarded &&
                 (insn->control == CONTROL_JUMP || insn->control == CONTROL_JUMP_REG ||
                  insn->control == CONTROL_RETURN || insn->control == CONTROL_RETURN_FROM_TRAP);
    bool is_padding = insn->writes == 0 && insn->access_count == 0 && insn->control == CONTROL_NEXT;
    return !stops && (reachable || !is_padding);
}

static void sweep_section(Sweep *s, const ImageSection *section)
{
    const Image *image = s->found->image;
    const Isa *isa = s->found->isa;
    g_autoptr(Arena) scratch = arena_new();
    Insn before = { 0 };
    bool reachable = false;
    bool paired = false;
    for (uint64_t at = section->address; at < (uint64_t)section->address + section->size;) {
        uint32_t address = (uint32_t)at;
        if (image_function_starting_at(image, address)) {
            if (reachable)
                note_fall_through(s, &before, paired);
            end_function(s);
        }
        Insn insn;
        if (image_content_at(image, address) == IMAGE_CONTENT_DATA ||
            cfg_decode(scratch, image, isa, address, before.next_mode, &insn) != DECODE_OK ||
            (insn.bytes > isa->code_align &&
             image_function_starting_at(image, address + isa->code_align))) {
            before = (Insn){ 0 };
            reachable = false;
            at += isa->code_align;
            continue;
        }
        paired = cfg_paired_target(&before, &insn, &insn.target);
        if (paired || insn.control == CONTROL_CALL || insn.control == CONTROL_JUMP ||
            insn.control == CONTROL_BRANCH)
            g_array_append_val(s->transfers, ((DirectTransfer){ address, insn.target }));
        if (!paired)
            note_insn(s, &insn);
        reachable = runs_on(&insn, reachable);
        before = insn;
        at += MAX(insn.bytes, isa->code_align); /* Zero padding decodes as a short trap. */
    }
    end_function(s);
}

static gint compare_transfers(gconstpointer left, gconstpointer right)
{
    const DirectTransfer *a = left;
    const DirectTransfer *b = right;
    return (a->target > b->target) - (a->target < b->target);
}

const References *references_find(Arena *arena, const Image *image, const Isa *isa)
{
    References *found = ARENA_NEW(arena, References, 1);
    *found = (References){ image, isa, .taken = g_hash_table_new(NULL, NULL),
                           .behind_calls = g_hash_table_new(NULL, NULL) };
    arena_adopt(arena, found->taken, (GDestroyNotify)g_hash_table_unref);
    arena_adopt(arena, found->behind_calls, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) addends = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) upper_halves = g_hash_table_new(NULL, NULL);
    Sweep s = { found, g_array_new(FALSE, FALSE, sizeof(DirectTransfer)), constants, addends,
                upper_halves };
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (sections[i].executable && sections[i].bytes)
            sweep_section(&s, &sections[i]);
    g_array_sort(s.transfers, compare_transfers);
    found->transfers = arena_take_array(arena, s.transfers, &found->transfer_count);
    return found;
}

const DirectTransfer *references_into(const References *references, uint32_t first, uint32_t last,
                                      size_t *count)
{
    const DirectTransfer *start = references->transfers;
    const DirectTransfer *end = start + references->transfer_count;
    while (start < end && start->target < first)
        start++;
    for (*count = 0; start + *count < end && start[*count].target <= last;)
        ++*count;
    return start;
}

bool references_hide_callers(const References *references, Cfg *cfg, uint32_t function,
                             uint32_t exempt)
{
    gpointer key = GUINT_TO_POINTER(function);
    gpointer callee = NULL;
    if (g_hash_table_contains(references->taken, key) ||
        (g_hash_table_lookup_extended(references->behind_calls, key, NULL, &callee) &&
         cfg_function(cfg, GPOINTER_TO_UINT(callee))->blocks[0].can_return))
        return true;
    const uint32_t pointer = GUINT32_TO_LE(function | references->isa->abi.code_address_tag);
    size_t count = 0;
    const ImageSection *sections = image_sections(references->image, &count);
    for (const ImageSection *s = sections; s < sections + count; s++)
        for (uint32_t at = 0; s->bytes && s->size >= 4 && at <= s->size - 4; at++)
            if (memcmp(s->bytes + at, &pointer, 4) == 0 && s->address + at != exempt &&
                (!s->executable || (s->address + at) % 4 == 0))
                return true;
    return false;
}
