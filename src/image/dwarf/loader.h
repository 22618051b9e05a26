/* image/dwarf/loader.h - The steps that turn DWARF into an ImageDebug. */
#pragma once
#include "image/dwarf/die.h"
#include "image/internal.h"

typedef struct {
    const Die *die;
    Pointee *pointee; /* still to be filled in */
} PendingPointer;

typedef struct {
    const Image *image; /* has its sections and symbols */
    Arena *arena;       /* the image's */
    Arena *scratch;     /* holds the tree */
    DieTree tree;
    GHashTable *types; /* Die to DataType */
    GArray *pointers;  /* PendingPointer */
    ImageDebug debug;
} DebugLoader;

/* In this order. The first returns NULL, or why the line tables cannot be read. */
const char *lines_load(DebugLoader *loader);
void instances_load(DebugLoader *loader);
void globals_load(DebugLoader *loader);
void pointees_load(DebugLoader *loader);

/* The code of a function, a block or an inlined call, less what the linker dropped. */
const AddressRange *live_ranges(const DebugLoader *loader, Arena *arena, const Die *die,
                                size_t *count);
/* The type of a variable or a member: &unknown_data_type if it has none. */
const DataType *type_of(DebugLoader *loader, const Die *die);

/* ---- Locations ---- */

/* Where `size` bytes of a variable are; 0 stands for all of it. */
typedef struct {
    VariableLocation location;
    uint32_t size;
    bool understood; /* with LOCATION_NONE: it is known not to be in memory */
} LocationPiece;

/* Takes the first piece off an expression that is not empty. `frame_base` serves DW_OP_fbreg. */
LocationPiece location_take_piece(DieExpression *expression, VariableLocation frame_base);
/* LOCATION_NONE unless the whole variable is in one place. */
VariableLocation location_of_whole(DieExpression expression, VariableLocation frame_base);

/* ---- The variables of one out-of-line function ---- */

typedef struct {
    const SourceInstance *instance;
    const AddressRange *ranges;
    size_t range_count;
    uint32_t depth;
} Scope;

typedef struct {
    DebugLoader *loader;
    VariableLocation frame_base;
    GArray *locals, *slots;
    StackFrame frame;
    bool described;
} FrameBuilder;

FrameBuilder frame_begin(DebugLoader *loader, const Die *function, uint32_t entry);
void frame_add_inlined(FrameBuilder *builder, const Die *call);
void frame_add_variable(FrameBuilder *builder, const Die *variable, const Scope *scope);
FunctionVariables frame_finish(FrameBuilder *builder);
