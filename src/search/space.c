#include "search/space_parts.h"

#include <inttypes.h>

#include "validate/typed_value.h"

enum {
    MAX_GENOME_BYTES = 1 << 18,
    MAX_OBJECT_BYTES = 1 << 16, /* of a larger one, only what is read is taken */
    MAX_OBJECTS = 4096,
    MAX_CONSTANTS = 256,
    MAX_BUFFER_BYTES = 2048,
    MIN_BUFFER_BYTES = 16,
    STACK_GUESS_BYTES = 1024,
    CALLER_STACK_BYTES = 1 << 16,
};

/* ---- Starting ---- */

/* Shares out the memory between the sections and the stack. */
static void plan_buffers(InputSpace *space, const Target *target, const FlowResult *flow)
{
    space->spare = stage_spare_memory(space->image, target);
    const Region *region = target_region_at(target, space->spare);
    const uint32_t sp = space->stage->place.sp;
    uint64_t room = region && region->kind != REGION_ROM ? region->last - space->spare : 0;
    const uint64_t stack =
        flow && flow->stack_bytes != COUNT_UNBOUNDED ? flow->stack_bytes : STACK_GUESS_BYTES;
    if (sp > space->spare)
        room = MIN(room, sp - space->spare - MIN(stack, sp - space->spare));
    space->buffer_bytes = MAX_BUFFER_BYTES;
    while (space->buffer_bytes > MIN_BUFFER_BYTES &&
           space->buffer_bytes > room / SPACE_BUFFER_COUNT)
        space->buffer_bytes /= 2;
    space->buffer_count = (uint32_t)MIN(room / space->buffer_bytes, SPACE_BUFFER_COUNT);
}

InputSpace *space_new(Arena *arena, const SimConfig *config, const Stage *stage,
                      const BoundResult *bound)
{
    InputSpace *space = ARENA_NEW(arena, InputSpace, 1);
    *space = (InputSpace){
        .arena = arena,
        .sim = stage_quiet_sim(arena, config),
        .stage = stage,
        .image = config->image,
        .isa = config->isa,
        .bound = bound,
        .stated_values = arena_array(arena, sizeof(BindValue)),
        .objects = arena_array(arena, sizeof(InputObject)),
        .cells = arena_array(arena, sizeof(Cell)),
        .series = arena_array(arena, sizeof(Series)),
        .by_address = arena_array(arena, sizeof(uint32_t)),
        .feeds = arena_array(arena, sizeof(uint32_t)),
        .untyped = arena_hash_table(arena, NULL, NULL),
        .used_series = arena_array(arena, sizeof(uint32_t)),
        .base = arena_adopt(arena, g_byte_array_new(), (GDestroyNotify)g_byte_array_unref),
        .constants = arena_array(arena, sizeof(uint32_t)),
        .functions = arena_array(arena, sizeof(uint32_t)),
    };
    stage_enter(space->sim, stage, NULL, 0, NULL);
    const uint32_t entry = stage->place.entry;
    space->arguments =
        arguments_find(arena, config->image, config->isa, entry, &space->argument_count);
    space->stated_memory = bind_memory(bound->binder, &space->stated_memory_count);
    size_t count = 0;
    const BindValue *initial = bind_initial_values(bound->binder, &count);
    const FlowCallStep step = { entry, FLOW_NONE };
    const BindFunction stated = bind_function(bound->binder, entry, (BindPath){ &step, 1, false });
    g_array_append_vals(space->stated_values, initial, (guint)count);
    g_array_append_vals(space->stated_values, stated.values, (guint)stated.value_count);

    const FlowResult *flow = bound->bounded ? bound->flow : NULL;
    for (size_t i = 0; flow && i < flow->edge_count; i++) {
        const FlowEdge *edge = &flow->edges[i];
        if (edge->kind != FLOW_EDGE_CALL || edge->from == FLOW_NONE ||
            flow->nodes[edge->from].block->callee != CFG_NONE)
            continue;
        const uint32_t callee =
            flow->nodes[edge->to].block->address | config->isa->abi.code_address_tag;
        g_array_append_val(space->functions, callee);
    }
    plan_buffers(space, core_target(config->core), flow);
    return space;
}

/* ---- Cells ---- */

void cell_set(const Cell *cell, uint8_t *genome, uint64_t value)
{
    const Range range = cell->range;
    const uint32_t word = (uint32_t)(cell->is_signed ? (uint64_t)bits_signed(value, cell->bits)
                                                     : value & bits_all(cell->bits));
    if (cell->limited && !range_contains(range, word)) {
        const uint64_t steps = range.span / MAX(range.stride, 1) + UINT64_C(1);
        value = range.lo + (uint32_t)((word - range.lo) % steps) * range.stride;
    }
    bits_set(genome, cell->first_bit, cell->bits, value);
}

void cell_limit(Cell *cell, Range range)
{
    if (!cell->limited || !range_meet(&cell->range, range))
        cell->range = range;
    cell->limited = true;
}

static uint32_t object_address(const InputSpace *space, const InputObject *object)
{
    return object->at + (object->kind == PATCH_STACK ? space->stage->place.sp : 0);
}

/* False if it depends on an input. */
static bool fixed_address(const InputSpace *space, const BindExpr *expr, uint32_t *address)
{
    uint32_t a = 0;
    uint32_t b = 0;
    if (expr->kind == BIND_OPERATOR && fixed_address(space, expr->a, &a) &&
        (!expr->b || fixed_address(space, expr->b, &b)))
        *address = op_apply(expr->op, a, b);
    else if (expr->kind == BIND_CONSTANT || expr->kind == BIND_FRAME)
        *address = expr->constant + (expr->kind == BIND_FRAME ? space->stage->place.sp : 0);
    else if (expr->kind == BIND_REGISTER && expr->reg == space->isa->abi.sp)
        *address = space->stage->place.sp;
    else
        return false;
    return true;
}

static void apply_annotations(const InputSpace *space, InputObject *object, Cell *cell)
{
    const bool in_memory = object->kind != PATCH_REGISTER;
    const bool is_feed = object->kind == PATCH_READS;
    const uint32_t address =
        object_address(space, object) + (is_feed ? 0 : cell->first_bit / 8 - object->offset);
    for (size_t i = 0; in_memory && i < space->stated_memory_count; i++) {
        const BindMemory *area = &space->stated_memory[i];
        if (address < area->extent.first || address > area->extent.last || cell->bits > 32)
            continue;
        if (area->kind == BIND_MEMORY_CONSTANT) {
            cell->is_signed = false;
            cell_limit(cell, range_constant((uint32_t)cell_get(cell, space->base->data)));
        } else if (area->kind == BIND_MEMORY_RANGE && 8 * area->element_bytes == cell->bits) {
            cell->is_signed = area->is_signed;
            cell_limit(cell, area->range);
            object->annotated = true;
        }
    }
    for (guint i = 0; !is_feed && i < space->stated_values->len; i++) {
        const BindValue *value = &g_array_index(space->stated_values, BindValue, i);
        const BindExpr *place = value->place;
        uint32_t at = 0;
        if (in_memory ? place->kind != BIND_LOAD || 8 * place->bytes != cell->bits ||
                            !fixed_address(space, place->a, &at) || at != address
                      : place->kind != BIND_REGISTER || place->reg != object->at)
            continue;
        cell->is_signed = in_memory ? place->is_signed : cell->is_signed;
        cell_limit(cell, value->range);
        object->annotated = true;
    }
}

void space_add_cell(InputSpace *space, Cell cell, GHashTable *series_of, gconstpointer role)
{
    const uint32_t object = space->objects->len - 1;
    if (!g_hash_table_contains(series_of, role)) {
        const Series series = { arena_array(space->arena, sizeof(uint32_t)), 0, object };
        g_hash_table_insert(series_of, (gpointer)role, GUINT_TO_POINTER(space->series->len));
        g_array_append_val(space->series, series);
    }
    cell.series = GPOINTER_TO_UINT(g_hash_table_lookup(series_of, role));
    GArray *members = space_series(space, cell.series)->cells;
    cell.position = members->len;
    apply_annotations(space, space_object(space, object), &cell);
    cell_set(&cell, space->base->data, cell_get(&cell, space->base->data));
    g_array_append_val(members, space->cells->len);
    g_array_append_val(space->cells, cell);
    space_object(space, object)->cell_count++;
}

Cell cell_of_type(DataPart part)
{
    const DataType *type = part.type;
    Cell cell = { .first_bit = 8 * part.offset + part.bit_offset,
                  .bits = (uint8_t)data_part_bits(part),
                  .is_signed = type->is_signed,
                  .type = type->kind == TYPE_UNKNOWN ? NULL : type };
    if (type->kind == TYPE_FLOAT && (cell.bits == 32 || cell.bits == 64))
        cell.kind = CELL_FLOAT;
    if (type->kind == TYPE_POINTER && cell.bits == 32)
        cell.kind = type->pointee && type->pointee->is_code ? CELL_CODE_POINTER : CELL_POINTER;
    if (type->is_boolean && cell.bits <= 32)
        cell_limit(&cell, range_between(0, 1));
    return cell;
}

/* `role` is the same for the same member of different elements. */
static void add_cells(InputSpace *space, DataPart part, GHashTable *series_of, guintptr role)
{
    const uint32_t count = data_part_child_count(part);
    const bool is_struct = part.type->kind == TYPE_STRUCT;
    for (uint32_t i = 0; i < count; i++)
        add_cells(space, data_part_child(part, i), series_of,
                  is_struct ? role * 131 + i + 1 : role);
    if (count == 0 && part.size > 0 && data_part_bits(part) <= 64)
        space_add_cell(space, cell_of_type(part), series_of, GSIZE_TO_POINTER(role));
}

/* ---- Objects ---- */

/* How many objects in memory start at or below the address. */
static guint rank(const InputSpace *space, uint32_t address)
{
    guint low = 0;
    for (guint high = space->by_address->len; low < high;) {
        const guint middle = (low + high) / 2;
        const uint32_t index = g_array_index(space->by_address, uint32_t, middle);
        if (object_address(space, space_object(space, index)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last object with a byte from `first` to `last`. */
static uint32_t object_in(const InputSpace *space, uint32_t first, uint32_t last)
{
    const guint below = rank(space, last);
    if (below == 0)
        return SPACE_NONE;
    const uint32_t index = g_array_index(space->by_address, uint32_t, below - 1);
    const InputObject *object = space_object(space, index);
    return object_address(space, object) + (object->size - 1) >= first ? index : SPACE_NONE;
}

uint32_t space_memory_cell(const InputSpace *space, uint32_t address, uint32_t *object)
{
    *object = object_in(space, address, address);
    const InputObject *found = *object == SPACE_NONE ? NULL : space_object(space, *object);
    if (!found || found->cell_count == 0)
        return SPACE_NONE;
    const uint32_t bit = 8 * (found->offset + address - object_address(space, found));
    uint32_t low = found->first_cell;
    for (uint32_t high = low + found->cell_count - 1; low < high;) {
        const uint32_t middle = (low + high + 1) / 2;
        if (space_cell(space, middle)->first_bit <= bit)
            low = middle;
        else
            high = middle - 1;
    }
    return bit - space_cell(space, low)->first_bit < space_cell(space, low)->bits ? low
                                                                                  : SPACE_NONE;
}

uint32_t space_register_cell(const InputSpace *space, Reg reg)
{
    for (uint32_t i = 0; i < space->objects->len; i++)
        if (space_object(space, i)->kind == PATCH_REGISTER && space_object(space, i)->at == reg)
            return space_object(space, i)->first_cell;
    return SPACE_NONE;
}

InputObject *space_add_object(InputSpace *space, PatchKind kind, uint32_t at, uint32_t size)
{
    const InputObject object = { kind, at, size, .offset = space->base->len,
                                 .first_cell = space->cells->len };
    const uint32_t address = object_address(space, &object);
    if (size == 0 || size > MAX_OBJECT_BYTES || object.offset + size > MAX_GENOME_BYTES ||
        space->objects->len >= MAX_OBJECTS)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc0(size);
    if (kind == PATCH_REGISTER)
        bits_set(bytes, 0, 32, sim_registers(space->sim)[at]);
    else if (kind == PATCH_READS)
        g_array_append_val(space->feeds, space->objects->len);
    else if (address + (size - 1) < address ||
             object_in(space, address, address + (size - 1)) != SPACE_NONE ||
             !sim_peek(space->sim, address, bytes, size))
        return NULL;
    else
        g_array_insert_val(space->by_address, rank(space, address), space->objects->len);
    g_byte_array_append(space->base, bytes, size);
    g_array_append_val(space->objects, object);
    return space_object(space, space->objects->len - 1);
}

static bool add_variable(InputSpace *space, uint32_t address, uint32_t size, const DataType *type)
{
    InputObject *object = space_add_object(space, PATCH_MEMORY, address, size);
    if (!object)
        return false;
    g_autoptr(GHashTable) series_of = g_hash_table_new(NULL, NULL);
    object->element_bytes = type->kind == TYPE_ARRAY ? type->element->size : 0;
    add_cells(space, (DataPart){ .offset = object->offset, .size = size, .type = type }, series_of,
              0);
    return true;
}

/* As an array of what was just loaded from it. */
static bool add_untyped(InputSpace *space, uint32_t address, uint32_t size, uint32_t element_bytes)
{
    static const DataType elements[] = { { .size = 1 }, { .size = 2 }, { .size = 4 } };
    const DataType array = { .kind = TYPE_ARRAY,
                             .element = &elements[size % element_bytes ? 0 : element_bytes / 2] };
    return add_variable(space, address, size, &array);
}

/* With the type of the pointer that was given it, unless the code reads it as something wider. */
static bool add_buffer(InputSpace *space, uint32_t buffer, uint32_t loaded_bytes)
{
    const uint32_t address = space->spare + buffer * space->buffer_bytes;
    const DataType array = {
        .kind = TYPE_ARRAY,
        .element = buffer < space->buffers_given
                       ? data_type_pointee(space_cell(space, space->buffer_owners[buffer])->type)
                       : NULL,
    };
    const uint32_t size = array.element ? array.element->size : 0;
    if (size == 0 || size < loaded_bytes || size > space->buffer_bytes)
        return add_untyped(space, address, space->buffer_bytes, loaded_bytes);
    return add_variable(space, address, space->buffer_bytes / size * size, &array);
}

static const Argument *argument_at(const InputSpace *space, PatchKind kind, uint32_t at)
{
    for (const Argument *it = space->arguments; it < space->arguments + space->argument_count; it++)
        for (uint32_t word = 0; word < it->word_count; word++)
            if (it->words[word].kind == kind && it->words[word].at == at)
                return it;
    return NULL;
}

bool space_lacks_argument(const InputSpace *space, Reg reg)
{
    return !argument_at(space, PATCH_REGISTER, reg);
}

/* A word that holds an argument, extended as the ABI has it. */
static void add_argument(InputSpace *space, PatchKind kind, uint32_t at)
{
    const Argument *argument = argument_at(space, kind, at);
    const InputObject *object = space_add_object(space, kind, at, 4);
    if (!object)
        return;
    Cell cell = { .first_bit = 8 * object->offset, .bits = 32 };
    if (argument && argument->word_count == 1 && argument->type->kind != TYPE_STRUCT) {
        cell =
            cell_of_type((DataPart){ .offset = object->offset, .size = 4, .type = argument->type });
        const uint32_t most = (uint32_t)bits_all(8 * argument->type->size) >> cell.is_signed;
        if (argument->type->size < 4)
            cell_limit(&cell, range_between(cell.is_signed ? ~most : 0, most));
    }
    g_autoptr(GHashTable) series_of = g_hash_table_new(NULL, NULL);
    space_add_cell(space, cell, series_of, NULL);
    if (cell.kind >= CELL_POINTER && space->stage->place.call == 0)
        space_note_pointer(space, space->cells->len - 1, cell.kind);
}

bool space_may_vary(const InputSpace *space, uint32_t address)
{
    const ImageSection *section = image_section_at(space->image, address);
    const Region *region = target_region_at(core_target(sim_config(space->sim)->core), address);
    bool varies = section ? section->writable || image_any_volatile(space->image, address, address)
                          : region && region->kind != REGION_ROM;
    for (size_t i = 0; i < space->stated_memory_count; i++) {
        const BindMemory *area = &space->stated_memory[i];
        if (area->extent.first > address || address > area->extent.last)
            continue;
        if (area->kind == BIND_MEMORY_CONSTANT)
            return false;
        varies |= area->kind == BIND_MEMORY_VARIABLE || area->kind == BIND_MEMORY_VOLATILE;
    }
    return varies && !sim_models_device(space->sim, address);
}

static void add_memory(InputSpace *space, uint32_t address, uint32_t bytes, uint32_t load,
                       bool trusted)
{
    const ImageGlobal *global = image_global_at(space->image, address);
    const ImageSymbol *symbol = image_symbol_at(space->image, address);
    const uint32_t above_sp = address - space->stage->place.sp;
    const uint32_t buffer = (address - space->spare) / space->buffer_bytes;
    if (!space_may_vary(space, address) ||
        (global && add_variable(space, global->address, global->size, global->type)) ||
        (symbol && symbol->kind == SYMBOL_OBJECT &&
         add_untyped(space, symbol->address, symbol->size, bytes)) ||
        (buffer < space->buffer_count && add_buffer(space, buffer, bytes)))
        return;
    if (argument_at(space, PATCH_STACK, above_sp & ~3U)) {
        add_argument(space, PATCH_STACK, above_sp & ~3U);
        return;
    }
    if (!trusted && !image_section_at(space->image, address) &&
        object_in(space, address - MIN(address, MIN_BUFFER_BYTES), address) == SPACE_NONE)
        return;
    const bool on_stack = above_sp < CALLER_STACK_BYTES && !image_section_at(space->image, address);
    const InputObject *object = space_add_object(space, on_stack ? PATCH_STACK : PATCH_MEMORY,
                                                 on_stack ? above_sp : address, bytes);
    if (object)
        space_add_cell(space,
                       (Cell){ .first_bit = 8 * object->offset, .bits = (uint8_t)(8 * bytes) },
                       space->untyped, GUINT_TO_POINTER(load));
}

void space_note_use(InputSpace *space, const Cell *cell)
{
    Series *series = space_series(space, cell->series);
    if (series->used == 0)
        g_array_append_val(space->used_series, cell->series);
    series->used = MAX(series->used, cell->position + 1);
}

void space_note_load(InputSpace *space, uint32_t address, uint32_t bytes, uint32_t load,
                     bool trusted)
{
    uint32_t index = 0;
    if (object_in(space, address, address) == SPACE_NONE)
        add_memory(space, address, bytes, load, trusted);
    for (uint32_t byte = 0; byte < bytes; byte++) {
        uint32_t cell = space_memory_cell(space, address + byte, &index);
        if (cell == SPACE_NONE)
            continue;
        const InputObject *object = space_object(space, index);
        const uint32_t end =
            8 * (object->offset + address + byte + 1 - object_address(space, object));
        for (; cell < space->cells->len && space_cell(space, cell)->first_bit < end; cell++)
            space_note_use(space, space_cell(space, cell));
    }
}

void space_note_register(InputSpace *space, Reg reg)
{
    if (space_register_cell(space, reg) != SPACE_NONE)
        return;
    const guint known = space->cells->len;
    add_argument(space, PATCH_REGISTER, reg);
    if (space->cells->len > known)
        space_note_use(space, space_cell(space, known));
}

/* ---- What a run does with its inputs ---- */

static uint32_t give_buffer(InputSpace *space, uint32_t cell)
{
    if (space->buffers_given < space->buffer_count)
        space->buffer_owners[space->buffers_given] = cell;
    return space->spare + space->buffers_given++ % space->buffer_count * space->buffer_bytes;
}

void space_note_pointer(InputSpace *space, uint32_t index, CellKind kind)
{
    Cell *cell = space_cell(space, index);
    if (cell->bits != 32 || (cell->type && cell->type->kind != TYPE_POINTER))
        return;
    const GArray *series = space_series(space, cell->series)->cells;
    for (guint i = 0; cell->type && cell->kind != kind && i < series->len; i++)
        if (g_array_index(series, uint32_t, i) != index)
            space_cell(space, g_array_index(series, uint32_t, i))->kind = kind;
    cell->kind = kind;
    if (cell_get(cell, space->base->data) != 0)
        return;
    if (kind == CELL_POINTER && space->buffer_count > 0)
        cell_set(cell, space->base->data, give_buffer(space, index));
    else if (kind == CELL_CODE_POINTER && space->functions->len > 0)
        cell_set(cell, space->base->data, g_array_index(space->functions, uint32_t, 0));
}

void space_note_constant(InputSpace *space, uint32_t word)
{
    for (guint i = 0; i < space->constants->len; i++)
        if (g_array_index(space->constants, uint32_t, i) == word)
            return;
    if (space->constants->len < MAX_CONSTANTS)
        g_array_append_val(space->constants, word);
}

/* ---- Genomes ---- */

void space_patches(const InputSpace *space, const uint8_t *genome, Patch *patches)
{
    for (uint32_t i = 0; i < space->objects->len; i++) {
        const InputObject *object = space_object(space, i);
        patches[i] = (Patch){ object->kind, object->at, object->size, genome + object->offset,
                              .read_bytes = object->read_bytes };
        if (object->kind == PATCH_READS)
            patches[i].size =
                object->read_bytes * (uint32_t)cell_get(space_feed_length(space, object), genome);
    }
}

void space_extend(const InputSpace *space, GByteArray *genome)
{
    if (genome->len < space->base->len)
        g_byte_array_append(genome, space->base->data + genome->len,
                            space->base->len - genome->len);
}

const char *space_object_name(const InputSpace *space, Arena *arena, const InputObject *object)
{
    const Argument *argument = argument_at(space, object->kind, object->at);
    const ImageGlobal *global = image_global_at(space->image, object->at);
    const uint32_t buffer = (object->at - space->spare) / space->buffer_bytes;
    if (object->kind == PATCH_MEMORY && buffer < MIN(space->buffers_given, space->buffer_count)) {
        const InputObject *owner = space_object(
            space,
            space_series(space, space_cell(space, space->buffer_owners[buffer])->series)->object);
        if (owner < object)
            return arena_printf(arena, "*%s", space_object_name(space, arena, owner));
    }
    if (argument && argument->name)
        return arena_strdup(arena, argument->name);
    if (object->kind == PATCH_REGISTER)
        return space->isa->register_name((Reg)object->at);
    if (object->kind == PATCH_STACK)
        return arena_printf(arena, "sp+%" PRIu32, object->at);
    return global && global->size == (object->read_bytes ? object->read_bytes : object->size)
               ? global->name
               : image_data_name(space->image, arena, object->at);
}
