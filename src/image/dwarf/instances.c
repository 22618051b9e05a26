/* Functions and their inlined copies. */
#include <string.h>

#include "image/dwarf/loader.h"

typedef struct {
    DebugLoader *loader;
    SourceInstance *instances;
    FunctionVariables *variables;
    uint32_t count;
} InstanceList;

/* A function that the linker dropped is left at address 0, so only a symbol can vouch for one. */
static bool is_live_at_zero(const Image *image, const Die *die)
{
    while (die->parent && die->tag != DW_TAG_subprogram)
        die = die->parent;
    const char *name = die_string(die, DW_AT_linkage_name);
    name = name ? name : die_name(die);
    size_t count = 0;
    const ImageSymbol *symbols = symbols_starting_at(image, 0, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == SYMBOL_FUNCTION && symbol_is_named_for(&symbols[i], name))
            return true;
    return false;
}

const AddressRange *live_ranges(const DebugLoader *loader, Arena *arena, const Die *die,
                                size_t *count)
{
    const DieAttribute *listed = die_attribute(die, DW_AT_ranges);
    const DieAttribute *low = die_attribute(die, DW_AT_low_pc);
    const DieAttribute *high = die_attribute(die, DW_AT_high_pc);
    AddressRange single = { 0 };
    const AddressRange *stated = &single;
    size_t stated_count = 1;
    *count = 0;
    if (listed && listed->form == DIE_RANGES) {
        stated = listed->ranges;
        stated_count = listed->count;
    } else if (low && low->form == DIE_ADDRESS && high) {
        single.address = (uint32_t)low->number & ~1U; /* the assembler leaves the Thumb bit in */
        single.end = (uint32_t)high->number + (high->form == DIE_ADDRESS ? 0 : single.address);
        /* It also states a function's length as it was before the linker relaxed it. */
        const ImageSymbol *symbol = image_function_starting_at(loader->image, single.address);
        if (symbol && symbol->size > 0 && !die->unit->has_types && die->tag == DW_TAG_subprogram &&
            strcmp(symbol->name, die_name(die)) == 0)
            single.end = MIN(single.end, single.address + symbol->size);
    } else {
        return NULL;
    }
    AddressRange *live = ARENA_NEW(arena, AddressRange, stated_count);
    for (size_t i = 0; i < stated_count; i++) {
        AddressRange range = { stated[i].address & ~1U, stated[i].end & ~1U };
        if (range.address < range.end && image_section_at(loader->image, range.address) &&
            (range.address != 0 || is_live_at_zero(loader->image, die)))
            live[(*count)++] = range;
    }
    return live;
}

static const SourceInstance *add_instance(InstanceList *list, const Die *die, const Scope *scope)
{
    const SourceInstance *caller = scope->instance;
    const DieAttribute *entry = die_attribute(die, DW_AT_entry_pc);
    SourceInstance *instance = &list->instances[list->count];
    *instance = (SourceInstance){
        .id = list->count++,
        .name = arena_strdup(list->loader->arena, die_name(die)),
        .declared = die_declared(die),
        .caller = caller,
        .call = die_call(die),
        .depth = caller ? caller->depth + 1 : 0,
        .entry = entry && entry->form == DIE_ADDRESS ? (uint32_t)entry->number
                                                     : scope->ranges[0].address,
        .ranges = scope->ranges,
        .range_count = scope->range_count,
    };
    return instance;
}

static void read_scope(InstanceList *list, FrameBuilder *frame, const Die *parent,
                       const Scope *scope)
{
    for (const Die *die = parent->child; die; die = die->sibling) {
        if (die->tag == DW_TAG_variable || die->tag == DW_TAG_formal_parameter) {
            frame_add_variable(frame, die, scope);
        } else if (die->tag == DW_TAG_lexical_block || die->tag == DW_TAG_inlined_subroutine) {
            Scope inner = { .instance = scope->instance, .depth = scope->depth + 1 };
            inner.ranges = live_ranges(list->loader, list->loader->arena, die, &inner.range_count);
            if (die->tag == DW_TAG_inlined_subroutine && inner.range_count > 0) {
                inner.instance = add_instance(list, die, &inner);
                frame_add_inlined(frame, die);
            }
            read_scope(list, frame, die, &inner);
        }
    }
}

static void read_function(InstanceList *list, const Die *die)
{
    Scope scope = { 0 };
    scope.ranges = live_ranges(list->loader, list->loader->arena, die, &scope.range_count);
    if (scope.range_count == 0)
        return;
    scope.instance = add_instance(list, die, &scope);
    FrameBuilder frame = frame_begin(list->loader, die, scope.instance->entry);
    read_scope(list, &frame, die, &scope);
    list->variables[scope.instance->id] = frame_finish(&frame);
}

static int compare_deepest_first(const void *left, const void *right)
{
    const SourceInstance *a = ((const Span *)left)->owner;
    const SourceInstance *b = ((const Span *)right)->owner;
    return compare_numbers(b->depth, a->depth);
}

void instances_load(DebugLoader *loader)
{
    const DieTree *tree = &loader->tree;
    size_t most = 0;
    for (size_t i = 0; i < tree->die_count; i++)
        most += tree->dies[i]->tag == DW_TAG_subprogram ||
                tree->dies[i]->tag == DW_TAG_inlined_subroutine;
    InstanceList list = { loader, ARENA_NEW(loader->arena, SourceInstance, most),
                          ARENA_NEW(loader->arena, FunctionVariables, most), 0 };
    for (size_t i = 0; i < tree->die_count; i++)
        if (tree->dies[i]->tag == DW_TAG_subprogram)
            read_function(&list, tree->dies[i]);

    GArray *claims = span_claims_new();
    for (const SourceInstance *each = list.instances; each < list.instances + list.count; each++)
        for (size_t i = 0; i < each->range_count; i++)
            span_claim(claims, each->ranges[i].address, each->ranges[i].end, each);
    g_array_sort(claims, compare_deepest_first);
    loader->debug.instance_spans = span_map_new(loader->arena, claims);
    loader->debug.instances = list.instances;
    loader->debug.variables = list.variables;
    loader->debug.instance_count = list.count;
}
