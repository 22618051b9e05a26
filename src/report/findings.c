#include "report/findings.h"

#include <string.h>

#include "base/version.h"
#include "report/text.h"

/* ---- JUnit ---- */

const char *xml_text(Arena *arena, const char *text)
{
    g_autoptr(GString) safe = g_string_new(text_safe(arena, text));
    /* The two characters that are UTF-8 and no control, but that XML still forbids. */
    g_string_replace(safe, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
    g_string_replace(safe, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
    return arena_adopt(arena, g_markup_escape_text(safe->str, -1), g_free);
}

static void write_test_case(FILE *out, Arena *arena, const char *suite, const Finding *finding)
{
    const char *message = xml_text(arena, finding->message);
    const char *kind = finding_kind_name(finding->kind);
    fprintf(out, "    <testcase classname=\"%s.%s\" name=\"%s\" time=\"0\"", suite, kind,
            xml_text(arena, finding->subject));
    if (finding->place.file)
        fprintf(out, " file=\"%s\"", xml_text(arena, finding->place.file));
    if (finding->place.line)
        fprintf(out, " line=\"%u\"", (unsigned)finding->place.line);
    if (finding->passed)
        fprintf(out, ">\n      <system-out>%s</system-out>\n", message);
    else
        fprintf(out, ">\n      <failure type=\"%s\" message=\"%s\">%s\n%s</failure>\n", kind,
                message, message, xml_text(arena, finding->remedy ? finding->remedy : ""));
    fputs("    </testcase>\n", out);
}

void report_findings_junit(FILE *out, const char *suite, Findings findings)
{
    g_autoptr(Arena) arena = arena_new();
    const char *name = xml_text(arena, suite);
    const char *counts =
        arena_printf(arena, "tests=\"%zu\" failures=\"%zu\" errors=\"0\" time=\"0\"",
                     findings.count, findings_failed(findings));
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cyclebound\" %s>\n  "
            "<testsuite name=\"%s\" %s>\n",
            counts, name, counts);
    for (size_t i = 0; i < findings.count; i++)
        write_test_case(out, arena, name, &findings.items[i]);
    fputs("  </testsuite>\n</testsuites>\n", out);
}

/* ---- SARIF ---- */

/* Services match results to a repository's files by paths from the folder in which they ran. */
static json_t *location_json(DiagPlace place)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_autofree char *whole = g_canonicalize_filename(place.file, folder);
    const bool inside = g_str_has_prefix(whole, prefix);
    g_autofree char *path =
        g_uri_escape_string(inside ? whole + strlen(prefix) : whole, "/", FALSE);
    json_t *physical =
        json_pack("{s{ss+}}", "artifactLocation", "uri", inside ? "" : "file://", path);
    if (place.line)
        json_object_set_new(physical, "region", json_pack("{si}", "startLine", (int)place.line));
    return json_pack("{so}", "physicalLocation", physical);
}

/* In a message, brackets make links and braces stand for arguments. */
static json_t *message_json(const Finding *finding)
{
    g_autoptr(GString) text = g_string_new(finding->message);
    if (finding->remedy)
        g_string_append_printf(text, "; %s", finding->remedy);
    g_string_replace(text, "[", "\\[", 0);
    g_string_replace(text, "]", "\\]", 0);
    g_string_replace(text, "{", "{{", 0);
    g_string_replace(text, "}", "}}", 0);
    return json_pack("{so}", "text", json_text(text->str));
}

json_t *report_findings_sarif(Findings findings)
{
    json_t *rules = json_array();
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        json_array_append_new(rules,
                              json_pack("{sss{ss}}", "id", finding_kind_name(kind),
                                        "shortDescription", "text", finding_kind_claim(kind)));
    json_t *results = json_array();
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        if (finding->passed)
            continue;
        json_t *result =
            json_pack("{sssisssos{so}}", "ruleId", finding_kind_name(finding->kind), "ruleIndex",
                      (int)finding->kind, "level", "error", "message", message_json(finding),
                      "partialFingerprints", "subject/v1", json_text(finding->subject));
        if (finding->place.file)
            json_object_set_new(result, "locations",
                                json_pack("[o]", location_json(finding->place)));
        json_array_append_new(results, result);
    }
    return json_pack("{sssss[{s{s{ssssso}}so}]}", "$schema",
                     "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                     "tool", "driver", "name", "cyclebound", "version", CYCLEBOUND_VERSION, "rules",
                     rules, "results", results);
}

/* ---- Markdown ---- */

static const char *escape_markup(Arena *arena, const char *safe)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (const char *at = safe; *at; at++) {
        const bool in_word =
            *at == '_' && at > safe && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        const bool starts_block = at == safe && strchr("+-=", *at) && !g_ascii_isdigit(at[1]);
        if ((strchr("\\`*_[]<>|&~#!$@", *at) && !in_word) || starts_block ||
            g_str_has_prefix(at, "://"))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *at);
    }
    return arena_strdup(arena, escaped->str);
}

const char *markdown_text(Arena *arena, const char *text)
{
    return escape_markup(arena, text_safe(arena, text));
}

void markdown_write_table(FILE *out, const char *heading, const Table *table)
{
    g_autoptr(Arena) arena = arena_new();
    const size_t rows = table_row_count(table);
    size_t count = 0;
    const TableColumn *columns = table_columns(table, &count);
    GString **lines = ARENA_NEW(arena, GString *, rows + 2);
    for (size_t i = 0; i < rows + 2; i++)
        lines[i] = g_string_new("|");
    for (size_t column = 0; column < count; column++) {
        bool blank = true;
        bool numeric = false;
        for (size_t row = 0; row < rows; row++) {
            const TableCell cell = table_cell(arena, table, row, column);
            blank &= !*cell.text;
            numeric |= cell.kind >= TABLE_NUMBER;
        }
        if (blank || !columns[column].title)
            continue;
        g_string_append_printf(lines[0], " %s |", columns[column].title);
        g_string_append(lines[1], numeric ? "--:|" : "---|");
        for (size_t row = 0; row < rows; row++)
            g_string_append_printf(
                lines[row + 2], " %s |",
                escape_markup(arena, table_cell(arena, table, row, column).text));
    }
    if (rows > 0)
        fprintf(out, "\n### %s\n\n", heading);
    for (size_t i = 0; i < rows + 2; i++) {
        if (rows > 0)
            fprintf(out, "%s\n", lines[i]->str);
        g_string_free(lines[i], TRUE);
    }
}

void report_findings_markdown(FILE *out, const char *verdict, Findings findings)
{
    g_autoptr(Arena) arena = arena_new();
    fprintf(out, "## %s\n%s", markdown_text(arena, verdict), findings_failed(findings) ? "\n" : "");
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        if (!finding->passed)
            fprintf(out, "- **%s:** %s.\n", finding_kind_name(finding->kind),
                    markdown_text(arena, finding->message));
    }
}
