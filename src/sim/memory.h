/* sim/memory.h - The simulated address space: sparse pages, found through translation buffers.
 * Pages are kept by backing address, so aliases share them. A page is in the store buffer only if
 * nobody needs to hear of a store to it, which is what lets the usual access be a single test. */
#pragma once
#include "image/image.h"
#include "target/target.h"

enum {
    PAGE_BITS = 8,
    PAGE_BYTES = 1 << PAGE_BITS,
    TLB_ENTRIES = 4096,
    MEMORY_MAX_BYTES = 512 << 20,
};

/* What the translated code relies on a halfword for. */
typedef enum {
    MARK_NONE,
    MARK_RESTLESS, /* data that the fetch unit passes over and the program changes: nothing */
    MARK_PEEKED,   /* timing */
    MARK_DECODED,
} CodeMark;

typedef struct {
    uint8_t bytes[PAGE_BYTES];
    uint64_t unset;   /* words that may be a device's, and that nothing has written or read yet */
    uint64_t watched; /* words */
    uint8_t *marks;   /* a CodeMark for each halfword, or NULL */
    uint32_t number;
    bool filled; /* by the loader or by a store */
} Page;

typedef struct {
    uint32_t tag; /* the page's address plus TLB_VALID */
    Page *page;
} TlbEntry;
enum { TLB_VALID = 4 };

typedef struct {
    TlbEntry load_tlb[TLB_ENTRIES], store_tlb[TLB_ENTRIES];
    TlbEntry guarded_tlb[TLB_ENTRIES]; /* for stores to pages with marks or watches */

    Arena *arena;
    const Target *target;
    const Image *image;
    GHashTable *by_number;
    GPtrArray *pages; /* oldest first */
    bool code_changed;

    const uint32_t *sp;
    const void *context;
    bool (*has_device)(const void *context, uint32_t first, uint32_t last);
} Memory;

/* Needs all from `sp` on to be set. False, with the reason in `diag`, if the image does not fit. */
bool memory_load(Memory *memory, Arena *arena, const Target *target, const Image *image,
                 Diag *diag);

/* The page that an access can use with no further ado, or NULL. A misaligned one never can. */
static inline Page *tlb_find(const TlbEntry *tlb, uint32_t address, uint32_t bytes)
{
    const TlbEntry *entry = &tlb[address >> PAGE_BITS & (TLB_ENTRIES - 1)];
    const uint32_t tag = (address & (-(uint32_t)PAGE_BYTES | (bytes - 1))) | TLB_VALID;
    if (G_UNLIKELY(entry->tag != tag))
        return NULL;
    if (entry->page == NULL)
        __builtin_unreachable();
    return entry->page;
}

static inline uint32_t page_read(const Page *page, uint32_t address, uint32_t bytes)
{
    uint32_t value = 0;
    __builtin_memcpy(&value, &page->bytes[address % PAGE_BYTES], bytes);
    return GUINT32_FROM_LE(value);
}

static inline void page_write(Page *page, uint32_t address, uint32_t bytes, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    __builtin_memcpy(&page->bytes[address % PAGE_BYTES], &value, bytes);
}

static inline uint64_t page_word_bit(uint32_t address)
{
    return UINT64_C(1) << (address % PAGE_BYTES / 4);
}

/* Like tlb_find(), but fills the buffers. NULL if the access is to more than plain memory: it is
 * misaligned, faults, reaches a device, or stores to code or a watched word. */
Page *memory_find_plain(Memory *memory, uint32_t address, uint32_t bytes, bool store);

typedef struct {
    Page *page; /* NULL once MEMORY_MAX_BYTES are in use */
    uint32_t backing;
    const Region *region; /* NULL in a gap, where the page serves a modelled device */
} Location;

Location memory_locate(Memory *memory, uint32_t address);
/* An aligned store, which sets `code_changed` if it must. */
void memory_store(Memory *memory, Location location, uint32_t bytes, uint32_t value);
/* As sim_read() and sim_write(). */
bool memory_read(Memory *memory, uint32_t address, uint8_t *bytes, size_t count);
bool memory_write(Memory *memory, uint32_t address, const uint8_t *bytes, size_t count);
void memory_watch(Memory *memory, uint32_t address);
/* The next load from its page asks `has_device` again. */
void memory_forget_loads(Memory *memory, uint32_t address);

/* False if no code can be there. */
bool memory_fetch(Memory *memory, uint32_t address, uint16_t *halfword);
/* Asks for `code_changed` when the halfword does. Returns its mark, which peeking does not lift
 * from MARK_RESTLESS. */
CodeMark memory_mark(Memory *memory, uint32_t address, CodeMark mark);
void memory_unmark_all(Memory *memory);

typedef struct MemorySnapshot MemorySnapshot;
const MemorySnapshot *memory_snapshot(const Memory *memory, Arena *arena);
void memory_restore(Memory *memory, const MemorySnapshot *snapshot);
