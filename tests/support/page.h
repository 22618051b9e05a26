/* support/page.h - Reads the HTML and XML that the tool writes. A failure fails the test. */
#pragma once
#include <libxml/tree.h>

#include "support/tool.h"

/* Runs cyclebound with these arguments and `--format html`; it must exit with `status`. The page
 * must stand alone: one script, nothing to load, no id twice, and no link that leads nowhere. */
xmlDoc *run_tool_page(Arena *arena, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* It must be well-formed. */
xmlDoc *parse_xml(Arena *arena, const char *text);

/* The text of each node that an XPath finds, up to a NULL. */
const char *const *page_texts(Arena *arena, xmlDoc *page, const char *xpath);
/* That of the first, which must exist. */
const char *page_text(Arena *arena, xmlDoc *page, const char *xpath);
size_t page_count(xmlDoc *page, const char *xpath);
/* Of the numbers that those nodes start with, which may hold commas. */
int64_t page_sum(xmlDoc *page, const char *xpath);
/* The text of the element to which the first link that an XPath finds leads. */
const char *page_follow(Arena *arena, xmlDoc *page, const char *xpath);
