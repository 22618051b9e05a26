#include "isa/thumb/vectors.h"

#include <inttypes.h>

const char *vectors_name(Arena *arena, uint32_t number)
{
    static const char *const names[VECTOR_IRQ_0] = {
        [VECTOR_RESET] = "Reset",          [VECTOR_NMI] = "NMI",
        [VECTOR_HARD_FAULT] = "HardFault", [VECTOR_MEM_MANAGE] = "MemManage",
        [VECTOR_BUS_FAULT] = "BusFault",   [VECTOR_USAGE_FAULT] = "UsageFault",
        [VECTOR_SVCALL] = "SVCall",        [VECTOR_DEBUG_MONITOR] = "DebugMonitor",
        [VECTOR_PENDSV] = "PendSV",        [VECTOR_SYSTICK] = "SysTick",
    };
    return number < VECTOR_IRQ_0 ? names[number]
                                 : arena_printf(arena, "IRQ %" PRIu32, number - VECTOR_IRQ_0);
}

static bool points_to_code(const Image *image, uint32_t word)
{
    const ImageSection *section = image_section_at(image, word & ~1U);
    return (word & 1) && section != NULL && section->executable &&
           image_content_at(image, word & ~1U) != IMAGE_CONTENT_DATA;
}

static uint32_t vector_at(const Image *image, uint32_t table, uint32_t number)
{
    uint32_t word = 0;
    return image_read(image, table + 4 * number, 4, &word) ? word : 0;
}

/* The reset vector is usually the ELF's entry point. Failing that, the next two must be code. */
static bool looks_like_table(const Image *image, uint32_t table, bool by_entry_point)
{
    const uint32_t stack = vector_at(image, table, 0);
    const uint32_t reset = vector_at(image, table, VECTOR_RESET);
    if (stack == 0 || stack % 4 != 0 || !points_to_code(image, reset))
        return false;
    if (by_entry_point)
        return (reset & ~1U) == image_info(image)->entry_point;
    return image_content_at(image, table) != IMAGE_CONTENT_CODE &&
           ((points_to_code(image, vector_at(image, table, VECTOR_NMI)) &&
             points_to_code(image, vector_at(image, table, VECTOR_HARD_FAULT))) ||
            image_function_starting_at(image, reset & ~1U) != NULL);
}

bool vectors_find(const Image *image, uint32_t *address)
{
    enum { TABLE_ALIGN = 128 };
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (int pass = 0; pass < 2 && image_info(image)->machine == IMAGE_ARM; pass++) {
        for (size_t i = 0; i < count; i++) {
            if (sections[i].address % TABLE_ALIGN == 0 && !sections[i].is_foreign &&
                looks_like_table(image, sections[i].address, pass == 0)) {
                *address = sections[i].address;
                return true;
            }
        }
    }
    return false;
}

/* No more than its section, or its symbol, holds. */
static uint32_t most_vectors(const Image *image, uint32_t table)
{
    size_t bytes = 0;
    image_bytes_at(image, table, &bytes);
    const ImageSymbol *symbol = image_symbol_at(image, table);
    if (symbol != NULL && symbol->address == table && symbol->size > 4 * VECTOR_HARD_FAULT)
        bytes = MIN(bytes, symbol->size);
    return (uint32_t)MIN(bytes / 4, VECTOR_COUNT);
}

static bool is_listed(const GArray *handlers, uint32_t address)
{
    for (guint i = 0; i < handlers->len; i++)
        if (g_array_index(handlers, VectorHandler, i).address == address)
            return true;
    return false;
}

const VectorHandler *vectors_handlers(Arena *arena, const Image *image, size_t *count)
{
    GArray *handlers = g_array_new(FALSE, FALSE, sizeof(VectorHandler));
    uint32_t table = 0;
    const uint32_t limit = vectors_find(image, &table) ? most_vectors(image, table) : 0;
    for (uint32_t number = VECTOR_NMI; number < limit; number++) {
        const uint32_t word = vector_at(image, table, number);
        const VectorHandler handler = { number, vectors_name(arena, number), word & ~1U };
        if (word == 0 || handler.name == NULL)
            continue;
        if (!points_to_code(image, word) ||
            image_content_at(image, table + 4 * number) == IMAGE_CONTENT_CODE)
            break;
        if (word != vector_at(image, table, VECTOR_RESET) && !is_listed(handlers, handler.address))
            g_array_append_val(handlers, handler);
    }
    return arena_take_array(arena, handlers, count);
}
