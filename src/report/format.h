/* report/format.h - What --format can ask for. Each command offers some of them. */
#pragma once

typedef enum {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_DOT,
    REPORT_XML,
    REPORT_CALLGRIND,
    REPORT_GMON,
    REPORT_CHROME,
    REPORT_FOLDED,
    REPORT_LCOV,
    REPORT_HTML,
    REPORT_JUNIT,
    REPORT_SARIF,
    REPORT_MARKDOWN,
    REPORT_FORMAT_COUNT,
} ReportFormat;

#define REPORT_BIT(format) (1U << (format))
