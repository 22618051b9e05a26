#include "flow/bind/nest.h"

static const Nest *intern(Binder *binder, Nest nest)
{
    GPtrArray *known = g_hash_table_lookup(binder->nests, nest.instance);
    if (!known) {
        known = g_ptr_array_new();
        g_hash_table_insert(binder->nests, (SourceInstance *)nest.instance, known);
    }
    for (guint i = 0; i < known->len; i++) {
        const Nest *other = g_ptr_array_index(known, i);
        if (other->region == nest.region)
            return other;
    }
    nest.depth = nest.parent ? nest.parent->depth + 1 : 1;
    Nest *added = ARENA_COPY(binder->arena, Nest, &nest, 1);
    g_ptr_array_add(known, added);
    return added;
}

static const Nest *nest_of_region(Binder *binder, Nest nest)
{
    const CodeRegion *region = nest.region;
    if (region->parent) {
        Nest outer = nest;
        outer.region = region->parent;
        nest.parent = nest_of_region(binder, outer);
    }
    const bool repeats =
        region->kind != CODE_FUNCTION || region->recurs_last || region->holds_label;
    return repeats ? intern(binder, nest) : nest.parent;
}

/* Without a column, a position stands for its line, which must then lie in one region. */
static const CodeRegion *region_at(const Outline *outline, SourcePosition position,
                                   TextPoint *point)
{
    *point = (TextPoint){ position.line, position.column };
    if (position.column > 0 || outline_skips(outline, *point))
        return outline_region_at(outline, *point);
    const Token *first = outline_token_from(outline, *point);
    const CodeRegion *region = outline_region_at(outline, first->at);
    for (const Token *token = first; token->kind != TOKEN_END && token->at.line == position.line;
         token++) {
        if (outline_region_at(outline, token->at) != region)
            return NULL;
        if (point->column == 0 || token_in(token, "if switch while"))
            *point = token->at;
    }
    return region;
}

static bool is_declared_in(const SourceInstance *instance, const SourceFile *file,
                           const CodeRegion *region)
{
    while (region->parent)
        region = region->parent;
    const SourcePosition declared = instance->declared;
    return declared.file == file && region->whole.first.line <= declared.line &&
           declared.line <= region->whole.last.line;
}

NestedPosition bind_nest_at(Binder *binder, const SourceInstance *instance, SourcePosition position)
{
    const Outline *outline = instance ? sources_outline(binder->sources, position.file) : NULL;
    TextPoint point = { 0 };
    const CodeRegion *region =
        outline && position.line ? region_at(outline, position, &point) : NULL;
    /* GCC's ranges of an inlined call can take in an instruction of the caller. */
    const SourceInstance *owner = instance;
    while (region && owner && !is_declared_in(owner, position.file, region))
        owner = owner->caller;
    if (region && owner)
        instance = owner;

    NestedPosition call = { 0 };
    if (instance && instance->caller)
        call = bind_nest_at(binder, instance->caller, instance->call);
    Nest nest = { .parent = call.nest, .instance = instance };
    if (!region || !owner)
        return (NestedPosition){ .nest = intern(binder, nest) };

    nest.region = region;
    nest.file = position.file;
    NestedPosition found = { .nest = nest_of_region(binder, nest) };
    if (found.nest == call.nest) {
        /* A function with no loop here adds nothing to what its call is. */
        found.at_head = call.at_head;
        found.at_test = call.at_test;
    } else {
        found.at_head = region->kind != CODE_FUNCTION && text_span_holds(region->head, point);
        found.at_test = found.at_head || outline_in_test(outline, point);
    }
    return found;
}

NestedPosition bind_nest_of_address(Binder *binder, uint32_t address)
{
    return bind_nest_at(binder, image_instance_at(binder->image, address),
                        image_position_at(binder->image, address));
}

bool nest_holds(const Nest *outer, const Nest *inner)
{
    while (outer && inner && inner->depth > outer->depth)
        inner = inner->parent;
    return !outer || inner == outer;
}
