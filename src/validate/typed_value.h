/* validate/typed_value.h - A variable's bytes from JSON, and back, by its DWARF type.
 * docs/input-files.md has the notation. */
#pragma once
#include <jansson.h>

#include "image/variables.h"
#include "validate/call_input.h"

/* Serves the values of one call. */
typedef struct {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    const char *file;
    Diag *diag;
    GArray *patches; /* gains one for each buffer that a pointer is given */
    uint32_t spare;  /* where the next goes */
} ValueReader;

/* Fills in the `bytes` and `mask` of a patch of `part.size` bytes; `part.offset` is not used.
 * False, with an error that names `path`, if the value does not suit the type. */
bool typed_value_read(ValueReader *reader, const char *path, json_t *value, DataPart part,
                      Patch *patch);
/* Reports an error at `path`, and returns false. */
bool typed_value_refuse(const ValueReader *reader, const char *path, const char *remedy,
                        const char *format, ...) G_GNUC_PRINTF(4, 5);

/* What typed_value_read() takes back to the same bits, padding apart. */
json_t *typed_value_json(const Image *image, const uint8_t *bytes, DataPart part);

/* The member that stands for a whole union: its largest. */
const TypeMember *type_union_member(const DataType *type);
/* Of a part of an array or a structure. `index` counts elements or members. */
DataPart data_part_child(DataPart parent, uint32_t index);
/* How many there are. Whatever has no usable type and is no word counts as an array of bytes. */
uint32_t data_part_child_count(DataPart part);

/* NULL for void, a function, an incomplete type, or what is no pointer. */
static inline const DataType *data_type_pointee(const DataType *type)
{
    const DataType *pointee = type && type->pointee ? type->pointee->type : NULL;
    return pointee && pointee->kind != TYPE_UNKNOWN && pointee->size > 0 ? pointee : NULL;
}

static inline uint32_t data_part_bits(DataPart part)
{
    return part.bit_size ? part.bit_size : 8 * part.size;
}
