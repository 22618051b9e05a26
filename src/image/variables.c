#include "image/variables.h"

#include "image/internal.h"

const ImageGlobal *image_globals(const Image *image, size_t *count)
{
    *count = image->debug.global_count;
    return image->debug.globals;
}

const ImageGlobal *image_global_at(const Image *image, uint32_t address)
{
    return span_map_owner(&image->debug.global_spans, address);
}

bool image_any_variable(const Image *image, uint32_t first, uint32_t last)
{
    for (uint64_t at = first; at <= last;) {
        const Span *span = span_map_from(&image->debug.global_spans, at);
        if (!span || span->start > last)
            break;
        if (((const ImageGlobal *)span->owner)->nature == GLOBAL_VARIABLE)
            return true;
        at = span->end;
    }
    return false;
}

bool image_any_volatile(const Image *image, uint32_t first, uint32_t last)
{
    const ImageDebug *debug = &image->debug;
    size_t i =
        FIRST_AT_LEAST(VolatileObject, reach, debug->volatiles, debug->volatile_count, first);
    for (; i < debug->volatile_count && debug->volatiles[i].address <= last; i++) {
        const VolatileObject *object = &debug->volatiles[i];
        if (object->last < first)
            continue;
        if (!object->type ||
            data_type_any_volatile(object->type, MAX(first, object->address) - object->address,
                                   MIN(last, object->last) - object->address))
            return true;
    }
    return false;
}

bool image_any_untyped(const Image *image, uint32_t first, uint32_t last)
{
    const Span *span = span_map_from(&image->debug.untyped_spans, first);
    return span && span->start <= last;
}

static const FunctionVariables *variables_at(const Image *image, uint32_t pc)
{
    const SourceInstance *function = image_out_of_line_at(image, pc);
    return function ? &image->debug.variables[function->id] : NULL;
}

static bool range_holds(AddressRange range, uint32_t pc)
{
    return range.address <= pc && pc < range.end;
}

static bool in_scope(const ScopedLocal *local, uint32_t pc)
{
    for (size_t i = 0; i < local->scope_count; i++)
        if (range_holds(local->scope[i], pc))
            return true;
    return false;
}

const ImageLocal *image_locals_at(const Image *image, Arena *arena, uint32_t pc, size_t *count)
{
    const FunctionVariables *function = variables_at(image, pc);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(ImageLocal));
    for (size_t i = 0; function && i < function->local_count; i++) {
        const ScopedLocal *scoped = &function->locals[i];
        if (!in_scope(scoped, pc))
            continue;
        ImageLocal local = scoped->local;
        for (size_t j = 0; j < scoped->placement_count; j++)
            if (range_holds(scoped->placements[j].range, pc))
                local.location = scoped->placements[j].location;
        g_array_append_val(found, local);
    }
    return arena_take_array(arena, found, count);
}

const StackFrame *image_frame_at(const Image *image, uint32_t pc)
{
    const FunctionVariables *function = variables_at(image, pc);
    return function ? function->frame : NULL;
}
