#include "estimate/variables.h"

#include "image/variables.h"

/* Its name is NULL if there is none. */
static Term global_at(const Evaluator *self, uint32_t address, uint32_t bytes)
{
    const ImageSection *section = image_section_at(self->image, address);
    const ImageGlobal *global = image_global_at(self->image, address);
    Term term = { .kind = TERM_VARIABLE };
    if (!section || image_any_volatile(self->image, address, address + bytes - 1))
        return term;
    if (global)
        data_type_path(self->arena, global->type, address - global->address, &term.type);
    term.name = image_data_name(self->image, self->arena, address);
    return term;
}

static Term member_at(const Evaluator *self, const Term *pointer, double offset, uint32_t bytes)
{
    const DataType *whole =
        pointer->type && pointer->type->kind == TYPE_POINTER ? pointer->type->pointee->type : NULL;
    Term term = { TERM_VARIABLE, .function = pointer->function,
                  .function_name = pointer->function_name };
    if (!whole || whole->is_volatile || whole->kind != TYPE_STRUCT || offset < 0 ||
        offset >= whole->size)
        return term;
    const char *path = data_type_path(self->arena, whole, (uint32_t)offset, &term.type);
    if (term.type && term.type->size == bytes && !term.type->is_volatile && *path == '.')
        term.name = arena_printf(self->arena, "%s->%s", pointer->name, path + 1);
    return term;
}

/* 0 if there is none. */
static SymbolId variable_at(const Evaluator *self, const Poly *address, uint32_t bytes)
{
    const double offset = poly_constant_part(address);
    const Poly *base = poly_offset(self->arena, address, -offset);
    Term term = { 0 };
    if (poly_is_constant(address))
        term = global_at(self, (uint32_t)(int64_t)offset, bytes);
    else if (base && base->count == 1 && base->terms[0].factor == 1 && poly_degree(base) == 1)
        term = member_at(self, symbols_at(self->symbols, base->terms[0].symbols[0]), offset, bytes);
    return term.name ? symbols_named(self->symbols, self->arena, term)->terms[0].symbols[0] : 0;
}

const Poly *variables_read(const Evaluator *evaluator, const Poly *address, uint32_t bytes)
{
    const SymbolId id = variable_at(evaluator, address, bytes);
    if (!id)
        return NULL;
    Term read = *symbols_at(evaluator->symbols, id);
    read.alias = id;
    read.stored = g_hash_table_contains(evaluator->stored, GUINT_TO_POINTER(id));
    const SymbolId own = symbols_add(evaluator->symbols, read);
    g_array_append_val(evaluator->reads, own);
    return poly_symbol(evaluator->arena, own);
}

void variables_note_store(const Evaluator *evaluator, const Poly *address, uint32_t bytes)
{
    const SymbolId id = variable_at(evaluator, address, bytes);
    if (!id || !g_hash_table_add(evaluator->stored, GUINT_TO_POINTER(id)))
        return;
    for (guint i = 0; i < evaluator->reads->len; i++) {
        Term *read = symbols_at(evaluator->symbols, g_array_index(evaluator->reads, SymbolId, i));
        read->stored |= read->alias == id;
    }
}
