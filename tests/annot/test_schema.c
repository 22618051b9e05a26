#include <libxml/xmlschemas.h>

#include "base/xml.h"
#include "support/test.h"

static void stay_quiet(void *context G_GNUC_UNUSED, const char *format G_GNUC_UNUSED, ...)
{
}

static bool is_valid(xmlDoc *document)
{
    assert_non_null(document);
    xmlSchemaParserCtxt *parser = xmlSchemaNewParserCtxt("annotations/ffx.xsd");
    xmlSchema *schema = xmlSchemaParse(parser);
    assert_non_null(schema);
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);
    xmlSchemaSetValidErrors(validator, stay_quiet, stay_quiet, NULL);
    const bool valid = xmlSchemaValidateDoc(validator, document) == 0;
    xmlSchemaFreeValidCtxt(validator);
    xmlSchemaFree(schema);
    xmlSchemaFreeParserCtxt(parser);
    return valid;
}

static void the_examples_follow_the_schema(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_true(is_valid(xml_load(arena, "annotations/examples/listwalk.ffx", diag_new(arena))));
    assert_true(is_valid(xml_load(arena, "annotations/examples/uart.ffx", diag_new(arena))));
    assert_true(is_valid(xml_load(arena, "annotations/freertos.ffx", diag_new(arena))));
    assert_true(is_valid(xml_load(arena, "annotations/stm32-hal.ffx", diag_new(arena))));
    assert_true(is_valid(xml_load(arena, "annotations/pico-sdk.ffx", diag_new(arena))));
}

static void the_schema_catches_mistakes(void **state G_GNUC_UNUSED)
{
    static const char *const mistakes[] = {
        "<loop label='f' maxcount='many'/>", "<loop label='f' max='3'/>",      "<lop/>",
        "<cb:cost function='f'/>",           "<cb:memory of='a' is='const'/>",
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const char *text =
            arena_printf(arena, "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'>%s</flowfacts>",
                         mistakes[i]);
        assert_false(is_valid(xml_parse(arena, "a.ffx", text, strlen(text), diag_new(arena))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_examples_follow_the_schema),
        cmocka_unit_test(the_schema_catches_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
