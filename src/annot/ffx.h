/* annot/ffx.h - What the parts of the FFX reader share. FFX is OTAWA's format of flow facts. */
#pragma once
#include "annot/reader.h"
#include "base/xml.h"

typedef struct FfxLibrary FfxLibrary;

/* What an element passes on to those inside it. */
typedef struct {
    const ContextStep *context;
    const char *justification;
    bool unproven;
    uint32_t include_depth;
    FfxLibrary *library; /* NULL in a user's own file */
} FfxScope;

/* An element being read. Faults are reported as they are met, and make it give no fact. */
typedef struct {
    Reader *reader;
    xmlNode *node;
    FfxScope scope;
    GPtrArray *attributes_read;
    bool broken;
} Element;

/* One use of a library, whose facts and faults are laid to the element that uses it. */
struct FfxLibrary {
    Element *use;
    GHashTable *arguments; /* the text of each parameter that was given, by name */
    bool has_files;        /* some file of the library is in the program */
};

typedef void ElementReader(Element *element);

/* Calls `read` on a child, and then reports the attributes that it did not ask for. */
void ffx_read_element(Element *parent, xmlNode *node, ElementReader *read);
/* For children that are parts of their parent's fact, and so break it if they are wrong. */
Element ffx_open_part(Element *parent, xmlNode *node);
void ffx_close_part(Element *parent, Element *part);

void ffx_fail(Element *element, const char *remedy, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool ffx_is_extension(const xmlNode *node);
/* A fact of this element, with all that its scope says. */
Fact ffx_fact(const Element *element, FactKind kind);
void ffx_add(Element *element, Fact fact);

DiagPlace ffx_place(const Element *element);
bool ffx_has(const Element *element, const char *name);
/* A name that starts with "cb:" is in the extension namespace, whatever its prefix in the file.
 * Each gives NULL, false or `absent` if the attribute is missing, wrong or still "?". */
const char *ffx_text(Element *element, const char *name);
const char *ffx_required(Element *element, const char *name);
bool ffx_integer(Element *element, const char *name, int64_t low, int64_t high, int64_t *value);
uint64_t ffx_count(Element *element, const char *name, uint64_t absent);
/* Cycles, or a time such as "250us", which is rounded outwards. */
uint64_t ffx_cycles(Element *element, const char *name, bool round_up, uint64_t absent);
const Expr *ffx_expr(Element *element, const char *name);
/* LOCATOR_NONE if it has no location, which is a fault if one is `required`. */
Locator ffx_locator(Element *element, bool required);
Area ffx_area(Element *element);
/* Reports what is left over of an attribute, or what was wrong with it. */
void ffx_finish_cursor(Element *element, const char *name, TokenCursor *cursor);
TokenCursor ffx_cursor(Element *element, const char *text);

void ffx_read_register_value(Element *element);
void ffx_read_memory_value(Element *element);
void ffx_read_state(Element *element);
void ffx_read_access(Element *element);
void ffx_read_loops(Element *element);
void ffx_read_pointers(Element *element);
void ffx_read_library(Element *element);
void ffx_read_parameter(Element *element);
void ffx_read_document(Reader *reader, FfxScope scope, const char *path, const char *text);
void ffx_read_extension(Element *element);
