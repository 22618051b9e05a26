/* image/dwarf/die.h - DWARF's debugging information entries as a plain tree.
 * die_reader.c builds it and is the only caller of libdwarf. */
#pragma once
#include <dwarf.h>

#include "image/source.h"

typedef struct Die Die;

typedef struct {
    uint8_t code; /* DW_OP_addrx arrives as DW_OP_addr */
    uint64_t operands[2];
} DieOp;

/* A location, and the code for which it holds. With no operations the value is nowhere. */
typedef struct {
    AddressRange range;
    const DieOp *ops;
    size_t op_count;
} DieExpression;

typedef enum {
    DIE_UNREADABLE, /* present, but in a form that is not understood */
    DIE_NUMBER,
    DIE_ADDRESS,
    DIE_STRING,
    DIE_REFERENCE,
    DIE_RANGES,
    DIE_EXPRESSION, /* one, which holds everywhere */
    DIE_LOCATION_LIST,
} DieForm;

typedef struct {
    uint16_t name;
    DieForm form;
    size_t count; /* of ranges or expressions */
    union {
        uint64_t number; /* a negative one is sign-extended */
        const char *string;
        const Die *target;
        const AddressRange *ranges;
        const DieExpression *expressions;
    };
} DieAttribute;

typedef struct {
    const Die *root;
    bool has_types;                 /* false for assembly and -g1, where variables go undescribed */
    const SourceFile *const *files; /* by their number in its line table; some may be NULL */
    size_t file_count;
} DieUnit;

struct Die {
    uint16_t tag;
    uint32_t attribute_count;
    const DieAttribute *attributes; /* only those that something here reads */
    const Die *parent, *child, *sibling;
    const DieUnit *unit;
};

typedef struct {
    DieUnit **units;
    const Die *const *dies; /* in the file's order */
    size_t unit_count, die_count;
} DieTree;

/* Returns NULL, or why the file's entries cannot be read. */
const char *die_tree_read(Arena *arena, const Image *image, DieTree *tree);

/* Each of these gives NULL where the attribute is absent. */
const DieAttribute *die_attribute(const Die *die, uint16_t name);
/* The entry that has the attribute: this one, or its abstract origin or its specification. */
const Die *die_providing(const Die *die, uint16_t name);
/* These look through origins and specifications too. */
const char *die_string(const Die *die, uint16_t name);
const Die *die_target(const Die *die, uint16_t name);
uint64_t die_number(const Die *die, uint16_t name, uint64_t otherwise);
/* Its name, or "" if it has none. */
const char *die_name(const Die *die);
SourcePosition die_declared(const Die *die);
SourcePosition die_call(const Die *die);
