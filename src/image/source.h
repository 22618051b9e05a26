/* image/source.h - From addresses to source lines and inlined calls, and back.
 * Without DWARF every list is empty. Code that the linker dropped is left out. */
#pragma once
#include "image/image.h"

/* There is one per path, so pointers can be compared. */
typedef struct {
    const char *path; /* joined to the compiler's folder, with '/' and without "." or ".." */
    const char *name; /* for display: the end of `path`, relative to that folder if inside it */
    const char *base_name; /* the last part of `path` */
    uint32_t index;        /* in image_source_files() */
} SourceFile;

typedef struct {
    const SourceFile *file; /* NULL if unknown */
    uint32_t line, column;  /* 0 if unknown */
} SourcePosition;

/* A row of the line table. Of several at one address, all but the last have end == address. */
typedef struct {
    uint32_t address, end;
    SourcePosition position;
    uint32_t discriminator;
    bool is_statement;
} SourceRow;

typedef struct {
    uint32_t address, end; /* `end` is not included */
} AddressRange;

/* The code of one function: out of line, or one copy of it inlined into `caller`. */
typedef struct SourceInstance SourceInstance;
struct SourceInstance {
    uint32_t id; /* its index in image_instances() */
    const char *name;
    SourcePosition declared;
    const SourceInstance *caller; /* NULL if it is out of line */
    SourcePosition call;          /* in `caller` */
    uint32_t depth;               /* callers above it */
    uint32_t entry;
    const AddressRange *ranges;
    size_t range_count;
};

const SourceFile *const *image_source_files(const Image *image, size_t *count);
/* Whether `text` is the file's path or a tail of it made of whole parts; '\\' counts as '/'. */
bool source_file_matches(const SourceFile *file, const char *text);

/* By address. */
const SourceRow *image_rows(const Image *image, size_t *count);
/* The rows that start where the row covering `address` starts, in the table's order. */
const SourceRow *image_rows_at(const Image *image, uint32_t address, size_t *count);
/* The rows of one line, by address. */
const SourceRow *const *image_rows_of_line(const Image *image, const SourceFile *file,
                                           uint32_t line, size_t *count);
/* The position in the row covering `address`. Its line is 0 for code that belongs to no line. */
SourcePosition image_position_at(const Image *image, uint32_t address);
/* For a message: that line or, if it is 0, the last one before it; failing that, the ELF file. */
DiagPlace image_diag_place(const Image *image, uint32_t address);

/* Callers come before what is inlined into them. */
const SourceInstance *image_instances(const Image *image, size_t *count);
/* The innermost instance at an address, or NULL. `caller` leads through the inline stack. */
const SourceInstance *image_instance_at(const Image *image, uint32_t address);
/* The function at the end of that stack, or NULL. */
const SourceInstance *image_out_of_line_at(const Image *image, uint32_t address);
