/* cli/check_clock.h - Finds a system's lowest clock by analyzing it again at others, at which wait
 * states, and the waits and costs that are stated as times, take other numbers of cycles. */
#pragma once
#include "cli/cli.h"
#include "sched/check.h"

/* Replaces the estimate of a result that is bounded. What it finds has passed a whole analysis, and
 * a clock at most half a percent lower has not. */
void check_search_clock(const Cli *cli, CheckResult *result);
