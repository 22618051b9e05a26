/* report/html/table.h - A Table on a page. */
#pragma once
#include "report/html/page.h"
#include "report/table.h"

/* Shows what the text would, and nothing if there are no rows; `heading` may be NULL. The columns'
 * keys say which cells are links: positions, `stated_at`, and names of functions, objects and
 * places. Past 1,000 rows the rest are only counted, unless the page is to have all. */
void html_table(HtmlPage *page, const char *heading, const Table *table);
