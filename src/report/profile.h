/* report/profile.h - The views and exports of `profile`. docs/profile.md describes each. */
#pragma once
#include "image/source_text.h"
#include "profile/history.h"
#include "profile/samples.h"
#include "profile/sites.h"
#include "report/format.h"
#include "report/table.h"

/* A derived column: one weighted sum of the metrics over another, to which `divisor` is added. */
typedef struct {
    const char *key, *title;
    double part[TRACE_MAX_METRICS], whole[TRACE_MAX_METRICS];
    double divisor;
    bool is_share;
} Formula;

/* Of what was gathered, only what the view needs is filled in. */
typedef struct {
    Arena *arena;
    const Image *image;        /* NULL for a program of another machine */
    const SymbolList *symbols; /* NULL unless the data come from a board */
    const Isa *isa;            /* NULL if they do */
    SourceText *sources;
    const char *const *source_dirs; /* ends with NULL */
    const TraceInfo *info;
    size_t shown[TRACE_MAX_METRICS]; /* metrics; the first is the one that rows are ranked by */
    size_t shown_count;
    const Formula *formulas;
    size_t formula_count;

    uint64_t totals[TRACE_MAX_METRICS];
    CallProfile calls;
    SiteProfile sites;
    Timeline timeline;
    Listing listing;
    Samples samples;
    uint64_t sample_period; /* 0 for a board's */
    Counterpoint *counterpoints;
    size_t counterpoint_count;
} ProfileReport;

typedef struct {
    const char *key, *heading;
    Table *table;
    uint64_t rows_seen; /* if there were more than the table holds */
} ProfileTable;

/* CSV holds only the first table, which is also the one that users can sort. */
typedef struct {
    ProfileTable tables[3];
} ProfileView;

ProfileView profile_functions_view(const ProfileReport *report);
ProfileView profile_tree_view(const ProfileReport *report);
ProfileView profile_timeline_view(const ProfileReport *report);
ProfileView profile_counterpoints_view(const ProfileReport *report);
ProfileView profile_listing_view(const ProfileReport *report);
ProfileView profile_lines_view(const ProfileReport *report);
ProfileView profile_code_view(const ProfileReport *report);
ProfileView profile_data_view(const ProfileReport *report);
ProfileView profile_samples_view(const ProfileReport *report);
ProfileView profile_coverage_view(const ProfileReport *report);

/* As text, CSV or JSON. */
void profile_write_view(FILE *out, ReportFormat format, const ProfileReport *report,
                        const ProfileView *view, size_t max_rows);

/* Costs are by instruction and line if the sites were gathered, and else by function. */
void profile_write_callgrind(FILE *out, const ProfileReport *report);
void profile_write_gmon(FILE *out, const ProfileReport *report);
void profile_write_folded(FILE *out, const ProfileReport *report);
void profile_write_lcov(FILE *out, const ProfileReport *report);
/* Writes as the events come. */
TraceSink *profile_chrome_sink(FILE *out, const ProfileReport *report);
