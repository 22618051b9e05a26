/* base/xml.h - The one way in which XML is read: no DOCTYPE, no entities, no other file or host.
 * Documents and strings live as long as `arena`. Failures are DIAG_BAD_INPUT, with the line. */
#pragma once
#include <libxml/tree.h>

#include "base/diag.h"

enum { XML_MAX_FILE_BYTES = 64 << 20 };

/* `name` is the file that diagnostics and xml_place() give. NULL on failure. */
xmlDoc *xml_parse(Arena *arena, const char *name, const char *text, size_t size, Diag *diag);
xmlDoc *xml_load(Arena *arena, const char *path, Diag *diag);
/* `schema_path` is that of an embedded XSD, which imports no other. */
bool xml_validate(xmlDoc *document, const char *schema_path, const char *remedy, Diag *diag);

/* The line is the one on which the start tag ends. */
DiagPlace xml_place(const xmlNode *node);
/* Whether it is an element of that local name, in any namespace. */
bool xml_is(const xmlNode *node, const char *name);
/* Of an attribute in no namespace. NULL if there is none. */
const char *xml_attribute(Arena *arena, const xmlNode *element, const char *name);

#define XML_EACH_CHILD(child, parent)                                                              \
    for (xmlNode *child = xmlFirstElementChild(parent); (child) != NULL;                           \
         (child) = xmlNextElementSibling(child))
