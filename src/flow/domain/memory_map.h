/* flow/domain/memory_map.h - How far a read of an address can be trusted, and what constant memory
 * holds.
 */
#pragma once
#include "flow/bind.h"
#include "flow/domain/alias.h"
#include "flow/domain/term.h"

typedef enum {
    MEMORY_CHANGING, /* between any two reads */
    MEMORY_STABLE,   /* only by this call's own stores */
    MEMORY_CONSTANT,
} MemoryKind;

typedef struct MemoryMap MemoryMap;

MemoryMap *memory_map_new(Arena *arena, const FlowRequest *request);

/* These speak of the bytes from `first` to `last`. */
MemoryKind memory_map_kind(const MemoryMap *map, uint32_t first, uint32_t last);
/* Whether they lie in one global object, or are few and fixed, and so cannot be a local's. */
bool memory_map_is_off_stack(const MemoryMap *map, uint32_t first, uint32_t last);
/* Whether memory that is stated to change may hold the stack, and so the locals that escape. */
bool memory_map_shares_stack(const MemoryMap *map);
const MemoryAlias *memory_map_aliases(const MemoryMap *map, size_t *count);
/* Narrows `range`, of a read extended to 32 bits, to what an annotation states. */
void memory_map_narrow(const MemoryMap *map, Range addresses, uint32_t bytes, bool is_signed,
                       Range *range);

/* What reads of constant memory give. */
uint32_t memory_map_read(const MemoryMap *map, uint32_t address, uint32_t bytes, bool is_signed);

/* The ImageSymbols of the objects that such reads have been made of, by address. */
GPtrArray *memory_map_objects_read(const MemoryMap *map, Arena *arena);

typedef struct {
    Range range;
    const WordSet *choices; /* NULL if there are too many */
} TableContents;

TableContents memory_map_table(MemoryMap *map, Range addresses, uint32_t bytes, bool is_signed);

/* Everything that a load of this width can give. */
Range memory_any_value(uint32_t bytes, bool is_signed);
