#include "base/xml.h"

#include <assert.h>
#include <libxml/parser.h>
#include <libxml/xmlschemas.h>
#include <string.h>

#include "base/embedded.h"
#include "base/file.h"

enum { MAX_SCHEMA_ERRORS = 20 };

typedef struct {
    Diag *diag;
    const char *name, *remedy;
    unsigned count, limit;
} Complaints;

static void complain(Complaints *complaints, int line, const char *message)
{
    if (complaints->count++ >= complaints->limit)
        return;
    g_autofree char *cause = g_strdelimit(g_strchomp(g_utf8_make_valid(message, -1)), "\n", ' ');
    const DiagPlace place = { complaints->name, (uint32_t)MAX(line, 0) };
    diag_add(complaints->diag, DIAG_BAD_INPUT, place, complaints->remedy, "%s", cause);
}

static void on_error(void *complaints, const xmlError *error)
{
    /* libxml2 would tell the user to change an option of the parser. */
    if (error->message != NULL && g_str_has_prefix(error->message, "Excessive depth"))
        complain(complaints, error->line, "elements nest over 256 deep");
    else if (error->level >= XML_ERR_ERROR)
        complain(complaints, error->line, error->message != NULL ? error->message : "bad XML");
}

static void on_parse_error(void *context, const xmlError *error)
{
    Complaints *complaints = ((xmlParserCtxt *)context)->_private;
    if (error->code == XML_NS_ERR_UNDEFINED_NAMESPACE)
        complaints->remedy = "declare it in the outermost element; docs/annotations.md has the "
                             "xmlns:cb of annotations";
    on_error(complaints, error);
}

static void on_doctype(void *context, const xmlChar *name G_GNUC_UNUSED,
                       const xmlChar *public_id G_GNUC_UNUSED,
                       const xmlChar *system_id G_GNUC_UNUSED)
{
    xmlParserCtxt *parser = context;
    Complaints *complaints = parser->_private;
    complaints->remedy = "remove it, and write out any entities that it defines";
    complain(complaints, parser->input->line, "a DOCTYPE is not accepted");
    xmlStopParser(parser);
}

static void free_document(void *document)
{
    xmlFreeDoc(document);
}

xmlDoc *xml_parse(Arena *arena, const char *name, const char *text, size_t size, Diag *diag)
{
    /* Errors after the first mostly follow from it. */
    Complaints complaints = { diag, name, "correct the XML", .limit = 1 };
    if (size == 0 || size > XML_MAX_FILE_BYTES) {
        complain(&complaints, 0, size == 0 ? "the file is empty" : "the file is over 64 MiB");
        return NULL;
    }
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &complaints;
    parser->sax->internalSubset = on_doctype;
    /* libxml2 made the error const in 2.12; the cast serves both. */
    parser->sax->serror = (xmlStructuredErrorFunc)on_parse_error;
    xmlDoc *document = xmlCtxtReadMemory(parser, text, (int)size, NULL, NULL,
                                         XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlFreeParserCtxt(parser);
    if (document == NULL || complaints.count > 0) {
        complain(&complaints, 0, "this is not XML");
        xmlFreeDoc(document);
        return NULL;
    }
    document->_private = arena_strdup(arena, name); /* its URL would be escaped */
    return arena_adopt(arena, document, free_document);
}

xmlDoc *xml_load(Arena *arena, const char *path, Diag *diag)
{
    size_t size = 0;
    const char *text = file_read(arena, path, XML_MAX_FILE_BYTES, &size, diag);
    return text != NULL ? xml_parse(arena, path, text, size, diag) : NULL;
}

bool xml_validate(xmlDoc *document, const char *schema_path, const char *remedy, Diag *diag)
{
    const EmbeddedFile *file = embedded_find(schema_path);
    assert(file != NULL);
    xmlSchemaParserCtxt *parser = xmlSchemaNewMemParserCtxt(file->data, (int)file->size);
    xmlSchema *schema = xmlSchemaParse(parser);
    xmlSchemaFreeParserCtxt(parser);
    assert(schema != NULL);

    Complaints complaints = { diag, document->_private, remedy, .limit = MAX_SCHEMA_ERRORS };
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);
    xmlSchemaSetValidStructuredErrors(validator, (xmlStructuredErrorFunc)on_error, &complaints);
    const bool valid = xmlSchemaValidateDoc(validator, document) == 0;
    xmlSchemaFreeValidCtxt(validator);
    xmlSchemaFree(schema);
    if (!valid && complaints.count == 0)
        complain(&complaints, 0, "the file does not follow its schema");
    return valid;
}

DiagPlace xml_place(const xmlNode *node)
{
    return (DiagPlace){ node->doc->_private, (uint32_t)MAX(xmlGetLineNo(node), 0) };
}

bool xml_is(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE && strcmp((const char *)node->name, name) == 0;
}

const char *xml_attribute(Arena *arena, const xmlNode *element, const char *name)
{
    xmlChar *value = xmlGetNoNsProp(element, (const xmlChar *)name);
    const char *copy = value != NULL ? arena_strdup(arena, (const char *)value) : NULL;
    xmlFree(value);
    return copy;
}
