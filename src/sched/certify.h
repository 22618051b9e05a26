/* sched/certify.h - The part of a certificate that is about a system: its schedule, as numbers. */
#pragma once
#include <jansson.h>

#include "base/diag.h"
#include "sched/response.h"

/* With the response time and the deadline of each task. */
json_t *certify_schedule(const Schedule *schedule);

/* Solves the schedule again. False, after a DIAG_CHECK_FAILED at `path`, unless that gives the same
 * times, all deadlines are met, and no job costs less than the one of `bounds` that has its name.
 */
bool certify_verify(const json_t *system, const json_t *bounds, const char *path, Diag *diag);
