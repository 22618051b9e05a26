#include "sim/memory.h"

#include <inttypes.h>
#include <string.h>

/* Of a bare core's memory, this much around writable sections and the stack is taken for RAM. */
enum { RAM_AREA_BITS = 24 };

static void forget_stores(Memory *memory, const Page *page)
{
    const Target *target = memory->target;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        const uint32_t address = (page->number << PAGE_BITS) - region->backing + region->first;
        TlbEntry *entry = &memory->store_tlb[address >> PAGE_BITS & (TLB_ENTRIES - 1)];
        if (entry->page == page)
            *entry = (TlbEntry){ 0 };
    }
}

static bool may_be_device(const Memory *memory, const Region *region, uint32_t address)
{
    if (region == NULL || region->kind != REGION_ANY)
        return region == NULL || region->kind == REGION_DEVICE;
    const uint32_t area = address >> RAM_AREA_BITS;
    if (area == (*memory->sp - 1) >> RAM_AREA_BITS)
        return false;
    size_t count = 0;
    const ImageSection *sections = image_sections(memory->image, &count);
    for (const ImageSection *section = sections; section < sections + count; section++) {
        const unsigned bits = section->writable ? RAM_AREA_BITS : PAGE_BITS;
        if (section->address >> bits <= address >> bits &&
            address >> bits <= (section->address + section->size - 1) >> bits)
            return false;
    }
    return true;
}

static Page *add_page(Memory *memory, uint32_t number)
{
    Page *page = ARENA_NEW(memory->arena, Page, 1);
    page->number = number;
    g_hash_table_insert(memory->by_number, GUINT_TO_POINTER(number), page);
    g_ptr_array_add(memory->pages, page);
    return page;
}

Location memory_locate(Memory *memory, uint32_t address)
{
    const Region *region = target_region_at(memory->target, address);
    const uint32_t backing = region != NULL ? region_backing(region, address) : address;
    Page *page = g_hash_table_lookup(memory->by_number, GUINT_TO_POINTER(backing >> PAGE_BITS));
    if (page == NULL && memory->pages->len < MEMORY_MAX_BYTES / PAGE_BYTES) {
        page = add_page(memory, backing >> PAGE_BITS);
        page->unset = may_be_device(memory, region, address) ? UINT64_MAX : 0;
    }
    return (Location){ page, backing, region };
}

static bool is_memory(Location location)
{
    return location.page != NULL && location.region != NULL &&
           location.region->kind != REGION_DEVICE;
}

static bool is_marked(const Page *page, uint32_t address, uint32_t bytes)
{
    return page->marks != NULL &&
           (page->marks[address % PAGE_BYTES / 2] >= MARK_PEEKED ||
            page->marks[(address + bytes - 1) % PAGE_BYTES / 2] >= MARK_PEEKED);
}

static Page *fill_tlb(Memory *memory, uint32_t address, bool store)
{
    const Location location = memory_locate(memory, address);
    const Region *region = location.region;
    Page *page = location.page;
    const uint32_t first = address & -(uint32_t)PAGE_BYTES;
    const uint32_t last = first + PAGE_BYTES - 1;
    if (!is_memory(location) || page->unset != 0 || (store && region->kind == REGION_ROM) ||
        first < region->first || last > region->last ||
        (location.backing - address) % PAGE_BYTES != 0 ||
        memory->has_device(memory->context, first, last))
        return NULL;

    TlbEntry *tlb = memory->load_tlb;
    if (store) {
        page->filled = true;
        tlb = page->marks != NULL || page->watched != 0 ? memory->guarded_tlb : memory->store_tlb;
    }
    tlb[address >> PAGE_BITS & (TLB_ENTRIES - 1)] = (TlbEntry){ first | TLB_VALID, page };
    return page;
}

Page *memory_find_plain(Memory *memory, uint32_t address, uint32_t bytes, bool store)
{
    Page *page = tlb_find(store ? memory->store_tlb : memory->load_tlb, address, bytes);
    if (page != NULL || (address & (bytes - 1)) != 0)
        return page;
    if (store)
        page = tlb_find(memory->guarded_tlb, address, bytes);
    if (page == NULL)
        page = fill_tlb(memory, address, store);
    if (page != NULL && store &&
        ((page->watched & page_word_bit(address)) || is_marked(page, address, bytes)))
        return NULL;
    return page;
}

static void set_byte(Memory *memory, Page *page, uint32_t address, uint8_t value)
{
    const uint32_t offset = address % PAGE_BYTES;
    if (page->bytes[offset] != value && is_marked(page, offset, 1)) {
        uint8_t *mark = &page->marks[offset / 2];
        *mark = *mark == MARK_PEEKED ? MARK_RESTLESS : MARK_NONE;
        memory->code_changed = true;
    }
    page->bytes[offset] = value;
}

void memory_store(Memory *memory, Location location, uint32_t bytes, uint32_t value)
{
    for (uint32_t i = 0; i < bytes; i++)
        set_byte(memory, location.page, location.backing + i, (uint8_t)(value >> 8 * i));
    location.page->unset &= ~page_word_bit(location.backing);
    location.page->filled = true;
}

/* How many of `count` bytes lie in the same page and region as the first. */
static size_t run_length(Location location, uint32_t address, size_t count)
{
    const size_t in_page = PAGE_BYTES - location.backing % PAGE_BYTES;
    return MIN(MIN(count, in_page), (size_t)(location.region->last - address) + 1);
}

bool memory_read(Memory *memory, uint32_t address, uint8_t *bytes, size_t count)
{
    while (count > 0) {
        const Location location = memory_locate(memory, address);
        if (!is_memory(location))
            return false;
        const size_t length = run_length(location, address, count);
        memcpy(bytes, &location.page->bytes[location.backing % PAGE_BYTES], length);
        address += (uint32_t)length;
        bytes += length;
        count -= length;
    }
    return true;
}

bool memory_write(Memory *memory, uint32_t address, const uint8_t *bytes, size_t count)
{
    while (count > 0) {
        Location location = memory_locate(memory, address);
        if (!is_memory(location))
            return false;
        for (size_t left = run_length(location, address, count); left > 0; left--) {
            memory_store(memory, location, 1, *bytes++);
            location.backing++;
            address++;
            count--;
        }
    }
    return true;
}

void memory_forget_loads(Memory *memory, uint32_t address)
{
    memory->load_tlb[address >> PAGE_BITS & (TLB_ENTRIES - 1)] = (TlbEntry){ 0 };
}

void memory_watch(Memory *memory, uint32_t address)
{
    const Location location = memory_locate(memory, address);
    if (location.page == NULL)
        return;
    location.page->watched |= page_word_bit(location.backing);
    forget_stores(memory, location.page);
}

bool memory_fetch(Memory *memory, uint32_t address, uint16_t *halfword)
{
    const Location location = memory_locate(memory, address);
    if (!is_memory(location) || !location.page->filled || location.backing % 2 != 0 ||
        (location.page->unset & page_word_bit(location.backing)))
        return false;
    *halfword = (uint16_t)page_read(location.page, location.backing, 2);
    return true;
}

CodeMark memory_mark(Memory *memory, uint32_t address, CodeMark mark)
{
    const Location location = memory_locate(memory, address);
    if (!is_memory(location))
        return mark;
    Page *page = location.page;
    if (page->marks == NULL) {
        page->marks = ARENA_NEW(memory->arena, uint8_t, PAGE_BYTES / 2);
        forget_stores(memory, page);
    }
    uint8_t *current = &page->marks[location.backing % PAGE_BYTES / 2];
    if (*current == MARK_NONE || mark == MARK_DECODED)
        *current = (uint8_t)mark;
    return *current;
}

void memory_unmark_all(Memory *memory)
{
    for (guint i = 0; i < memory->pages->len; i++) {
        const Page *page = g_ptr_array_index(memory->pages, i);
        for (size_t half = 0; page->marks != NULL && half < PAGE_BYTES / 2; half++)
            if (page->marks[half] != MARK_RESTLESS)
                page->marks[half] = MARK_NONE;
    }
    memory->code_changed = false;
}

/* ---- Loading ---- */

static bool fits(const Target *target, uint32_t address, uint32_t size)
{
    const uint64_t last = (uint64_t)address + size - 1;
    for (;;) {
        const Region *region = target_region_at(target, address);
        if (region == NULL || region->kind == REGION_DEVICE || last > UINT32_MAX)
            return false;
        if (region->last >= last)
            return true;
        address = region->last + 1;
    }
}

/* A section goes where a flash programmer puts it and, as a debugger would do, where it runs. */
static bool load_section(Memory *memory, const ImageSection *section, Diag *diag)
{
    const uint32_t addresses[] = { section->address, section->load_address };
    const bool twice = section->bytes != NULL && section->load_address != section->address;
    for (size_t i = 0; i < (twice ? 2 : 1); i++) {
        if (fits(memory->target, addresses[i], section->size) &&
            (section->bytes == NULL ||
             memory_write(memory, addresses[i], section->bytes, section->size)))
            continue;
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ image_info(memory->image)->path, 0 },
                 "link it for this target, choose a bare core, or change the memory map, as in "
                 "--set sram.size=256K",
                 "section %s (%" PRIu32 " bytes at 0x%08" PRIx32
                 ") does not fit the memory of target '%s'",
                 section->name, section->size, addresses[i], memory->target->name);
        return false;
    }
    const ImageSection stored = { section->name, section->load_address, section->load_address,
                                  section->packed_size, .bytes = section->packed };
    return section->packed == NULL || load_section(memory, &stored, diag);
}

bool memory_load(Memory *memory, Arena *arena, const Target *target, const Image *image, Diag *diag)
{
    memory->arena = arena;
    memory->target = target;
    memory->image = image;
    memory->by_number =
        arena_adopt(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    memory->pages = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);

    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++)
        if (!load_section(memory, &sections[i], diag))
            return false;
    return true;
}

/* ---- Snapshots ---- */

struct MemorySnapshot {
    Page *pages; /* by number */
    size_t count;
};

static int compare_pages(const void *a, const void *b)
{
    const uint32_t first = ((const Page *)a)->number;
    const uint32_t second = ((const Page *)b)->number;
    return (first > second) - (first < second);
}

const MemorySnapshot *memory_snapshot(const Memory *memory, Arena *arena)
{
    MemorySnapshot *snapshot = ARENA_NEW(arena, MemorySnapshot, 1);
    snapshot->count = memory->pages->len;
    snapshot->pages = ARENA_NEW(arena, Page, snapshot->count);
    for (size_t i = 0; i < snapshot->count; i++)
        snapshot->pages[i] = *(const Page *)g_ptr_array_index(memory->pages, i);
    qsort(snapshot->pages, snapshot->count, sizeof(Page), compare_pages);
    return snapshot;
}

static void restore_page(Memory *memory, Page *page, const Page *saved)
{
    if (page->marks == NULL)
        memcpy(page->bytes, saved->bytes, PAGE_BYTES);
    else if (memcmp(page->bytes, saved->bytes, PAGE_BYTES) != 0)
        for (uint32_t offset = 0; offset < PAGE_BYTES; offset++)
            set_byte(memory, page, offset, saved->bytes[offset]);
    page->filled |= saved->filled;
}

void memory_restore(Memory *memory, const MemorySnapshot *snapshot)
{
    static const Page blank;
    for (const Page *saved = snapshot->pages; saved < snapshot->pages + snapshot->count; saved++)
        if (!g_hash_table_contains(memory->by_number, GUINT_TO_POINTER(saved->number)))
            add_page(memory, saved->number)->unset = saved->unset;

    for (guint i = 0; i < memory->pages->len; i++) {
        Page *page = g_ptr_array_index(memory->pages, i);
        const Page *saved =
            bsearch(page, snapshot->pages, snapshot->count, sizeof(Page), compare_pages);
        restore_page(memory, page, saved != NULL ? saved : &blank);
        if (saved != NULL)
            page->unset &= saved->unset;
    }
}
