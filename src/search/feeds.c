/* Inputs that change from one read to the next. */
#include "search/space_parts.h"

enum { MAX_FEEDS = 16, MIN_FEED_READS = 16, MAX_FEED_READS = 2048 };

static bool is_volatile_input(const InputSpace *space, uint32_t address)
{
    uint32_t object = 0;
    const uint32_t cell = space_memory_cell(space, address, &object);
    const DataType *type = cell == SPACE_NONE ? NULL : space_cell(space, cell)->type;
    return type && type->is_volatile;
}

bool space_may_change(const InputSpace *space, uint32_t address, uint32_t bytes)
{
    const ImageSection *section = image_section_at(space->image, address);
    const Region *region = target_region_at(space->bound->request.target, address);
    const bool is_buffer = (address - space->spare) / space->buffer_bytes < space->buffer_count;
    bool changes = section ? section->writable && image_any_volatile(space->image, address, address)
                   : is_buffer ? is_volatile_input(space, address)
                               : region && region->kind != REGION_RAM;
    for (size_t i = 0; i < space->stated_memory_count; i++) {
        const BindMemory *area = &space->stated_memory[i];
        if (area->extent.first <= address && address <= area->extent.last &&
            (area->kind == BIND_MEMORY_STABLE || area->kind == BIND_MEMORY_VOLATILE))
            changes = area->kind == BIND_MEMORY_VOLATILE;
    }
    return changes && address % bytes == 0 && space_may_vary(space, address);
}

/* How often the worst path may read the address. */
static uint64_t predicted_reads(const BoundResult *bound, uint32_t address)
{
    uint64_t reads = 0;
    for (size_t index = 0; bound->bounded && index < bound->flow->node_count; index++) {
        const FlowNode *node = &bound->flow->nodes[index];
        const FlowAccess *access = node->data.accesses;
        for (uint32_t i = 0; bound->worst.nodes[index].runs > 0 && i < node->block->insn_count; i++)
            for (uint32_t n = 0; n < node->block->insns[i].access_count; n++, access++)
                if (!access->address.on_stack && range_contains(access->address.range, address))
                    reads = count_add(reads, bound->worst.nodes[index].runs);
    }
    return reads;
}

static const InputObject *add_feed(InputSpace *space, uint32_t address, uint32_t bytes)
{
    const uint64_t predicted = predicted_reads(space->bound, address);
    const uint32_t count = (uint32_t)CLAMP(predicted, MIN_FEED_READS, MAX_FEED_READS);
    InputObject *feed = space->feeds->len < MAX_FEEDS
                            ? space_add_object(space, PATCH_READS, address, count * bytes + 2)
                            : NULL;
    if (!feed)
        return NULL;
    feed->read_bytes = bytes;
    uint32_t object = 0;
    const uint32_t plain = space_memory_cell(space, address, &object);
    Cell cell = { .bits = (uint8_t)(8 * bytes) };
    if (plain != SPACE_NONE && space_cell(space, plain)->bits == cell.bits &&
        space_cell(space, plain)->type)
        cell = cell_of_type((DataPart){ .size = bytes, .type = space_cell(space, plain)->type });
    g_autoptr(GHashTable) series_of = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++) {
        cell.first_bit = 8 * (feed->offset + i * bytes);
        space_add_cell(space, cell, series_of, NULL);
    }
    const Cell length = { .first_bit = 8 * (feed->offset + count * bytes), .bits = 16 };
    space_add_cell(space, length, series_of, feed);
    Cell *added = space_cell(space, space->cells->len - 1);
    added->limited = added->is_signed = false; /* what is stated of the values is not of it */
    cell_limit(added, range_between(0, count));
    cell_set(added, space->base->data, 0);
    return feed;
}

void space_note_reread(InputSpace *space, uint32_t address, uint32_t bytes, uint32_t count)
{
    const InputObject *feed = NULL;
    for (guint i = 0; i < space->feeds->len; i++)
        if (space_feed(space, i)->at / 4 == address / 4 &&
            space_feed(space, i)->at < address + bytes &&
            address < space_feed(space, i)->at + space_feed(space, i)->read_bytes)
            feed = space_feed(space, i);
    feed = feed ? feed : add_feed(space, address, bytes);
    if (feed)
        space_note_use(space,
                       space_cell(space, feed->first_cell + MIN(count, feed->cell_count - 1) - 1));
}

void space_open_feed(const InputSpace *space, const InputObject *object, uint8_t *genome)
{
    if (object->kind == PATCH_READS)
        cell_set(space_feed_length(space, object), genome, object->cell_count - 1);
}
