/* cli/annotate_startup.h - The part of the annotate command that drafts what start-up has fixed. */
#pragma once
#include "bound/bound.h"
#include "cli/run.h"
#include "report/annotation_file.h"

/* Starts zeroed. */
typedef struct {
    const char *place;
    char **dumps;
} AnnotateStartup;

/* clang-format off */
#define ANNOTATE_STARTUP_OPTIONS(startup)                                                          \
    { "start-up", 0, 0, G_OPTION_ARG_FILENAME, &(startup).place,                                   \
      "Run to this place, and draft what start-up has fixed", "PLACE" },                           \
    { "ram-dump", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(startup).dumps,                             \
      "Draft that from a board's RAM; may be repeated", "FILE@ADDRESS" }
/* clang-format on */

/* Adds the drafts to `file`, and to the annotations of each request. `run` has been started if
 * there is a place to run to. Returns how many it added. */
size_t annotate_startup_add(Cli *cli, const AnnotateStartup *startup, const CliRun *run,
                            AnnotationFile *file, BoundRequest *requests, size_t request_count);
