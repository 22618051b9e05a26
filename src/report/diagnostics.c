#include "report/diagnostics.h"

#include <inttypes.h>

#include "report/text.h"

static const char *severity_of(DiagKind kind)
{
    if (kind == DIAG_NOTE)
        return "note";
    return kind == DIAG_WARNING ? "warning" : "error";
}

void report_diagnostic(FILE *out, const Diagnostic *diagnostic)
{
    g_autoptr(GString) line = g_string_new(NULL);
    DiagPlace place = diagnostic->place;
    text_append_safe(line, place.file ? place.file : "cyclebound");
    if (place.file && place.line > 0)
        g_string_append_printf(line, ":%" PRIu32, place.line);
    g_string_append_printf(line, ": %s: ", severity_of(diagnostic->kind));
    text_append_safe(line, diagnostic->cause);
    fprintf(out, "%s\n", line->str);

    g_auto(GStrv) remedy = g_strsplit(diagnostic->remedy ? diagnostic->remedy : "", "\n", -1);
    for (size_t i = 0; remedy[i]; i++)
        if (*remedy[i])
            text_print(out, "  %s\n", remedy[i]);
}
