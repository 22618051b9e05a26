/* image/internal.h - What an Image holds. Only src/image includes this. */
#pragma once
#include "image/cursor.h"
#include "image/spans.h"
#include "image/variables.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
} RawSection;

typedef struct {
    uint32_t address;
    ImageContent content;
} ContentMark;

/* Memory with something volatile in it. */
typedef struct {
    uint32_t address, last;
    uint32_t reach;       /* the highest `last` of this object and those before it */
    const DataType *type; /* says which bytes are; NULL for all */
} VolatileObject;

typedef struct {
    AddressRange range;
    VariableLocation location;
} LocalPlacement;

typedef struct {
    ImageLocal local; /* its location is the one that holds where no placement does */
    const AddressRange *scope;
    size_t scope_count;
    uint32_t depth; /* of its scope */
    const LocalPlacement *placements;
    size_t placement_count;
} ScopedLocal;

/* The variables of an out-of-line function and of all that is inlined into it. */
typedef struct {
    const ScopedLocal *locals; /* the deepest first */
    size_t local_count;
    const StackFrame *frame;
} FunctionVariables;

/* All that comes from DWARF. */
typedef struct {
    const SourceFile *const *files;
    const SourceRow *rows;
    const SourceRow *const *rows_by_line;
    size_t file_count, row_count;

    const SourceInstance *instances;
    const FunctionVariables *variables; /* by the id of an out-of-line instance */
    size_t instance_count;
    SpanMap instance_spans;

    const ImageGlobal *globals;
    const VolatileObject *volatiles;
    size_t global_count, volatile_count;
    SpanMap global_spans;
    SpanMap untyped_spans;
} ImageDebug;

struct Image {
    ImageInfo info;
    const char *opened_path; /* may be gone once it is loaded */
    const ImageSection *sections;
    const ImageSegment *segments;
    size_t section_count, segment_count;
    GHashTable *raw_sections; /* name to RawSection */

    const GArray *elf_symbols; /* ElfSymbol: what the next five are made from */
    const ImageSymbol *symbols;
    const ContentMark *marks;
    size_t symbol_count, mark_count;
    GHashTable *symbols_by_name;        /* name to a GPtrArray of ImageSymbol */
    GHashTable *symbols_by_source_name; /* the same, with and without parameters */
    SpanMap symbol_spans;

    ImageDebug debug;
};

static inline uint64_t section_end(const ImageSection *section)
{
    return (uint64_t)section->address + section->size;
}

/* Reads a raw section from `offset` on. One that is absent counts as empty. */
Cursor section_cursor(const Image *image, const char *name, uint64_t offset);

/* The symbols that start exactly at `address`. */
const ImageSymbol *symbols_starting_at(const Image *image, uint32_t address, size_t *count);
/* Whether it is `name`, or that with a suffix of the compiler's such as ".constprop.0". */
bool symbol_is_named_for(const ImageSymbol *symbol, const char *name);

/* Stands for a type that DWARF does not give. */
extern const DataType unknown_data_type;
/* Whether the bytes `first` to `last` of a value of this type hold anything volatile. */
bool data_type_any_volatile(const DataType *type, uint32_t first, uint32_t last);

/* The path as SourceFile has it, to be freed by the caller. `folder` may be NULL. */
char *source_path_join(const char *folder, const char *path);

/* Orders ImageDebug.rows_by_line. */
static inline uint64_t source_line_key(SourcePosition position)
{
    return (position.file ? (uint64_t)position.file->index + 1 : 0) << 32 | position.line;
}
