/* image/variables.h - Variables, their types and where they are kept, from DWARF. */
#pragma once
#include "image/source.h"

/* ---- Types. Typedefs and qualifiers are folded into the type that they name. ---- */

typedef enum {
    TYPE_UNKNOWN,
    TYPE_INTEGER, /* characters and booleans too */
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_POINTER, /* or a reference */
    TYPE_ARRAY,   /* of one dimension */
    TYPE_STRUCT,
    TYPE_UNION,
} TypeKind;

typedef struct DataType DataType;

typedef struct {
    const char *name; /* NULL for an anonymous member or a base class */
    const DataType *type;
    uint32_t offset;
    uint8_t bit_offset, bit_size; /* of a bit-field, from bit 0 of the byte at `offset`; else 0 */
} TypeMember;

typedef struct {
    const char *name;
    int64_t value;
} TypeEnumerator;

/* What a pointer points to. Unlike the other links between types, these may form cycles. */
typedef struct {
    const DataType *type; /* never NULL; of TYPE_UNKNOWN for void and for code */
    bool is_code;
} Pointee;

struct DataType {
    TypeKind kind;
    const char *name; /* may be NULL */
    uint32_t size;    /* bytes; 0 if unknown */
    bool is_signed, is_boolean;
    bool is_volatile;        /* as a whole; _Atomic counts */
    bool holds_volatile;     /* it or any part of it is, or may be for all that DWARF says */
    const DataType *element; /* of an array */
    const Pointee *pointee;  /* of a pointer */
    uint32_t count;          /* of elements (0 if unknown), members or enumerators */
    const TypeMember *members;
    const TypeEnumerator *enumerators;
};

/* ---- Objects at fixed addresses: globals, and the statics of files and functions ---- */

typedef enum { GLOBAL_UNSTATED, GLOBAL_CONSTANT, GLOBAL_VARIABLE } GlobalNature;

typedef struct {
    const char *name;
    const char *function; /* that it is a static of, or NULL */
    SourcePosition declared;
    uint32_t address, size;
    const DataType *type; /* never NULL */
    GlobalNature nature;  /* as declared in C */
} ImageGlobal;

/* Those that DWARF describes, by address. */
const ImageGlobal *image_globals(const Image *image, size_t *count);
const ImageGlobal *image_global_at(const Image *image, uint32_t address);

/* Whether any of these bytes is in an object that C defines without const. */
bool image_any_variable(const Image *image, uint32_t first, uint32_t last);

/* Both speak of the bytes from `first` to `last`, both included, and err towards true. */
/* Whether any is in an object or a member that DWARF marks volatile or _Atomic. */
bool image_any_volatile(const Image *image, uint32_t first, uint32_t last);
/* Whether any is in a writable section, and neither in an object whose type DWARF gives nor
 * padding next to one. */
bool image_any_untyped(const Image *image, uint32_t first, uint32_t last);

/* A variable, or a member or an element of one. */
typedef struct {
    uint32_t offset; /* from the variable's start */
    uint32_t size;   /* bytes; for a bit-field, those that it touches */
    uint8_t bit_offset, bit_size;
    const DataType *type;
} DataPart;

/* Follows `path`, such as ".b[3]" or "", into a type. Returns NULL, or what is wrong with it. */
const char *data_type_select(Arena *arena, const DataType *type, const char *path, DataPart *part);
/* The way to the innermost part at `offset`: ".b[3]", ".b[3]+1" or "". `*part` is its type, or NULL
 * unless it starts there. */
const char *data_type_path(Arena *arena, const DataType *type, uint32_t offset,
                           const DataType **part);
/* The innermost part that holds the address: "a.b[3]", "a.b[3]+1", else image_address_name(). */
const char *image_data_name(const Image *image, Arena *arena, uint32_t address);

/* ---- Parameters and locals ---- */

typedef enum {
    LOCATION_NONE,     /* optimised away here, or kept in a way that the others cannot express */
    LOCATION_REGISTER, /* in DWARF register `reg` */
    LOCATION_BASED,    /* in memory at DWARF register `reg` + offset */
    LOCATION_CFA,      /* in memory at sp as it was at the function's entry + offset */
    LOCATION_STATIC,   /* in memory at the address `value` */
    LOCATION_CONSTANT, /* is `value` */
} LocationKind;

typedef struct {
    LocationKind kind;
    uint32_t reg;
    int32_t offset;
    uint32_t value;
} VariableLocation;

typedef struct {
    const char *name;
    const DataType *type; /* never NULL */
    const SourceInstance *instance;
    bool is_parameter;
    VariableLocation location;
} ImageLocal;

/* The variables in scope at `pc`: innermost scope first, through every inlined call. */
const ImageLocal *image_locals_at(const Image *image, Arena *arena, uint32_t pc, size_t *count);

/* Stack memory that a variable, or a piece of one, occupies somewhere in its function. */
typedef struct {
    const char *name;
    bool from_cfa; /* the base is sp as it was at the function's entry; else DWARF register `reg` */
    uint32_t reg;  /* sp or a frame pointer, as it is once the prologue has run */
    int32_t offset;
    uint32_t size; /* 0 if unknown */
    bool holds_volatile;
} StackVariable;

typedef struct {
    const StackVariable *variables; /* of all scopes and inlined calls, so they may overlap */
    size_t count;
    /* Some variable may be on the stack and not listed: it has no type, a size known only at run
     * time or a location that is not understood. The second flag is for volatile ones. */
    bool incomplete, unlisted_volatile;
} StackFrame;

/* The frame of the out-of-line function around `pc`. NULL if DWARF does not describe its
 * variables, as with -g1 or assembly. A compiler's temporaries are never listed. */
const StackFrame *image_frame_at(const Image *image, uint32_t pc);
