/* search/space.h - The inputs of an entry, as far as they have been found.
 * A *genome* gives each a value: it is the bytes of all input objects, one after another. Objects
 * are only ever added, so an older genome is the start of a newer one. */
#pragma once
#include "bound/bound.h"
#include "validate/arguments.h"
#include "validate/stage.h"

#define SPACE_NONE UINT32_MAX

typedef enum { CELL_INTEGER, CELL_FLOAT, CELL_POINTER, CELL_CODE_POINTER } CellKind;

/* One number in an object. */
typedef struct {
    uint32_t first_bit; /* in the genome */
    uint8_t bits;
    bool is_signed;
    CellKind kind;
    bool limited; /* to `range`, which is of the value extended to a word */
    Range range;
    const DataType *type; /* NULL if it has none */
    uint32_t series, position;
} Cell;

/* Cells that play one part, such as the same member of each element of an array. */
typedef struct {
    GArray *cells;   /* their indices */
    uint32_t used;   /* the cells from this position on were never seen to be read */
    uint32_t object; /* of the first */
} Series;

/* One of PATCH_READS is a *feed*: a cell for each read, and a last one that says how many of them
 * apply. That starts at 0, so a new feed changes no run. */
typedef struct {
    PatchKind kind;
    uint32_t at, size;
    uint32_t offset;        /* in the genome */
    uint32_t element_bytes; /* if it is an array, else 0 */
    uint32_t first_cell, cell_count;
    uint32_t read_bytes; /* of a feed */
    bool annotated;
} InputObject;

enum { SPACE_BUFFER_COUNT = 8 };

typedef struct {
    Arena *arena;
    Sim *sim; /* rests at the stage */
    const Stage *stage;
    const Image *image;
    const Isa *isa;
    const BoundResult *bound;
    const Argument *arguments;
    size_t argument_count;
    const BindMemory *stated_memory;
    size_t stated_memory_count;
    GArray *stated_values; /* BindValue, of the start of the call */

    GArray *objects, *cells, *series;
    GArray *by_address;  /* the objects in memory */
    GArray *feeds;       /* and those that are feeds */
    GHashTable *untyped; /* the series that a load instruction reads */
    GArray *used_series;
    GByteArray *base; /* the genome of what the stage holds, brought into the annotated ranges */

    GArray *constants; /* that the code mentions */
    GArray *functions; /* addresses, as a pointer has them */
    uint32_t spare, buffer_bytes, buffer_count, buffers_given;
    uint32_t buffer_owners[SPACE_BUFFER_COUNT]; /* the cell that was given each first */
} InputSpace;

InputSpace *space_new(Arena *arena, const SimConfig *config, const Stage *stage,
                      const BoundResult *bound);

/* The cell that holds the lowest bits of that byte or register, or SPACE_NONE. */
uint32_t space_memory_cell(const InputSpace *space, uint32_t address, uint32_t *object);
uint32_t space_register_cell(const InputSpace *space, Reg reg);

/* Whether the entry is not known to take an argument in that register. */
bool space_lacks_argument(const InputSpace *space, Reg reg);

/* The run read this before writing it. Each makes it an input if it can be one. Memory that belongs
 * to nothing is taken only if `trusted`, since a wild index can reach any. */
void space_note_load(InputSpace *space, uint32_t address, uint32_t bytes, uint32_t load,
                     bool trusted);
void space_note_register(InputSpace *space, Reg reg);
/* Whether the bounds let these bytes change between two reads. */
bool space_may_change(const InputSpace *space, uint32_t address, uint32_t bytes);
/* The run's time depended on what such a place gave when it was read for the `count`th time. */
void space_note_reread(InputSpace *space, uint32_t address, uint32_t bytes, uint32_t count);
/* The run used the cell's value as an address of this kind. */
void space_note_pointer(InputSpace *space, uint32_t index, CellKind kind);
void space_note_constant(InputSpace *space, uint32_t word);

static inline Cell *space_cell(const InputSpace *space, uint32_t index)
{
    return &g_array_index(space->cells, Cell, index);
}

static inline InputObject *space_object(const InputSpace *space, uint32_t index)
{
    return &g_array_index(space->objects, InputObject, index);
}

static inline Series *space_series(const InputSpace *space, uint32_t index)
{
    return &g_array_index(space->series, Series, index);
}

static inline uint64_t cell_get(const Cell *cell, const uint8_t *genome)
{
    return bits_get(genome, cell->first_bit, cell->bits);
}

/* A value outside the cell's range is replaced by one inside. */
void cell_set(const Cell *cell, uint8_t *genome, uint64_t value);

static inline InputObject *space_feed(const InputSpace *space, uint32_t index)
{
    return space_object(space, g_array_index(space->feeds, uint32_t, index));
}

static inline const Cell *space_feed_length(const InputSpace *space, const InputObject *feed)
{
    return space_cell(space, feed->first_cell + feed->cell_count - 1);
}

/* Lets all the values of a feed apply. Other objects are left alone. */
void space_open_feed(const InputSpace *space, const InputObject *object, uint8_t *genome);

/* One patch for each object, pointing into the genome. */
void space_patches(const InputSpace *space, const uint8_t *genome, Patch *patches);
/* Gives an older genome the first values of the objects that it lacks. */
void space_extend(const InputSpace *space, GByteArray *genome);
const char *space_object_name(const InputSpace *space, Arena *arena, const InputObject *object);
